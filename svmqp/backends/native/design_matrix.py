"""Products with A = [Φ E], which takes x = (w, z) to each term's f."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from svmqp.backends.native.solve_limits import MOST_DENSE
from svmqp.core.terms import Terms
from svmqp.linalg.arrays import (
    Floats,
    Indices,
    Mask,
    Matrix,
    dense,
    disjoint_columns,
    entries_by_row,
)
from svmqp.linalg.tall_matrix import TallMatrix, tall_matrix

#: From this many unpenalised variables that share no term, it pays to eliminate them.
_MANY = 100
#: From this many variables on, it pays to look for a smaller system on the terms.
_WIDE = 300


@dataclass(frozen=True, eq=False)
class DesignMatrix:
    """Φ has a row for each point, so terms that read the same point share its products."""

    Phi: TallMatrix
    #: Each term's row of Φ.
    row: Indices
    E: Floats
    #: How many entries of x are w. A sparse E is part of `Phi`, after these.
    weights: int
    #: Whether term r reads row r.
    in_order: bool

    @classmethod
    def of(cls, terms: Terms, features: Matrix) -> DesignMatrix:
        row, E, (points, weights) = terms.row, terms.E, features.shape
        if not terms.has_row.all():
            stack = sparse.vstack if sparse.issparse(features) else np.vstack
            features = stack([features, np.zeros((1, weights))])
            row = np.where(terms.has_row, row, points)
        if sparse.issparse(E):
            features = sparse.hstack([sparse.csr_array(features)[row], E], format="csr")
            row, E = np.arange(len(row)), np.zeros((len(row), 0))
        in_order = np.array_equal(row, np.arange(features.shape[0]))
        return cls(tall_matrix(features), row, np.ascontiguousarray(E), weights, in_order)

    @property
    def width(self) -> int:
        return int(self.Phi.matrix.shape[1] + self.E.shape[1])

    @cached_property
    def disjoint(self) -> tuple[Mask, Matrix, Matrix] | None:
        """Where many unpenalised variables share no term: which, and A without and with them."""
        A = self.Phi.matrix
        if A.shape[1] - self.weights < _MANY:
            return None
        own = np.concatenate([np.zeros(self.weights, bool), disjoint_columns(A[:, self.weights :])])
        return (own, A[:, ~own], A[:, own]) if own.sum() >= _MANY else None

    @cached_property
    def few_shared(self) -> tuple[Mask, Matrix, Matrix] | None:
        """Where most variables have a term of their own, and few terms are shared among variables:
        which are shared, their rows of A, and the other rows squared."""
        if self.width < _WIDE or len(self.row) < self.width / 2:
            return None
        counts = entries_by_row(self.Phi.matrix)[self.row] + entries_by_row(self.E)
        shared = counts > 1
        if not 0 < shared.sum() <= min(MOST_DENSE, self.width / 2, np.sum(counts == 1) / 2):
            return None
        A = sparse.hstack([sparse.csr_array(self.Phi.matrix)[self.row], self.E], format="csr")
        return shared, A[shared], A[~shared].power(2)

    def take(self, chosen: Indices) -> DesignMatrix:
        """A on some of the terms."""
        Phi = tall_matrix(self.Phi.matrix[self.row[chosen]])
        return DesignMatrix(Phi, np.arange(len(chosen)), self.E[chosen], self.weights, True)

    def features(self, chosen: Indices) -> Floats:
        """The φ of a few terms."""
        return np.ascontiguousarray(dense(self.Phi.matrix[self.row[chosen]])[:, : self.weights])

    def times(self, x: Floats) -> Floats:
        """Ax."""
        split = self.Phi.matrix.shape[1]
        f = self._by_term(self.Phi.times(x[:split]))
        f += self.E.dot(x[split:])
        return f

    def transposed(self, u: Floats) -> Floats:
        """Aᵀu."""
        by_row = u
        if not self.in_order:
            by_row = np.bincount(self.row, u, self.Phi.matrix.shape[0]).astype(
                np.float64, copy=False
            )
        return np.concatenate([self.Phi.transposed(by_row), u.dot(self.E)])

    def weighted_square(self, theta: Floats) -> Floats:
        """AᵀΘA, for the diagonal Θ."""
        return self.Phi.weighted_square(self.row, self.E, theta)

    def with_squares(self, w: Floats) -> tuple[Floats, Floats]:
        """w·φ for each term, and the sum of the squares of its parts."""
        padded = np.zeros(self.Phi.matrix.shape[1])
        padded[: self.weights] = w
        g, squares = self.Phi.with_squares(padded)
        return self._by_term(g), self._by_term(squares)

    def _by_term(self, values: Floats) -> Floats:
        return values if self.in_order else values.take(self.row)
