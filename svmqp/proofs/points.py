"""Rows of floats as whole numbers, and their inner products with no rounding."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq, fmpz_mat
from scipy import sparse

from svmqp.core import limits
from svmqp.core.embedding import narrowed, used_columns
from svmqp.linalg.arrays import Indices, Matrix
from svmqp.proofs.rationals import Integers, integers, matrix, unit_of

#: A product of two entries in Python costs about as much as this many inside FLINT.
_PYTHON_COST = 40


@dataclass(frozen=True, eq=False)
class Points:
    """X = `unit` × `values`[`places`], where `places` is sparse and `values`[0] is 0."""

    places: Matrix
    values: Integers
    unit: fmpq

    def __len__(self) -> int:
        return int(self.places.shape[0])

    @cached_property
    def squared_norms(self) -> Integers:
        """In units of `unit`²."""
        return self._sums(self._rows, self.values[1:] ** 2, len(self))

    def spelling(self, row: int) -> tuple[Any, ...]:
        """The same for two rows only if they are equal."""
        entries = self.places[[row]]
        return (*entries.indices, *self.values[entries.data])

    def times(self, w: Integers) -> Integers:
        """Xw, in units of `unit`."""
        return self._sums(self._rows, self.values[1:] * w[self.places.indices], len(self))

    def combined(self, u: Integers) -> Integers:
        """Xᵀu, in units of `unit`."""
        terms = self.values[1:] * u[self._rows]
        return self._sums(self.places.indices, terms, self.places.shape[1])

    def products(self, rows: Indices, other: Points, columns: Indices) -> fmpz_mat:
        """Each of these `rows` times each of the other's, in units of `unit`²."""
        A, B = self.places[rows].tocsc(), other.places[columns].tocsc()
        pairs = np.diff(A.indptr).astype(np.int64) * np.diff(B.indptr)
        common = _PYTHON_COST * pairs >= len(rows) * len(columns)
        left, right = self.values[A[:, common].toarray()], other.values[B[:, common].toarray()]
        result = matrix(left) * matrix(right.T)
        if len(rare := np.flatnonzero((pairs > 0) & ~common)):
            rest = np.zeros((len(rows), len(columns)), dtype=object)
            for feature in rare:
                a, b = slice(*A.indptr[feature:][:2]), slice(*B.indptr[feature:][:2])
                terms = np.outer(self.values[A.data[a]], other.values[B.data[b]])
                rest[A.indices[a, None], B.indices[b]] += terms
            result += matrix(rest)
        return result

    @cached_property
    def _rows(self) -> Indices:
        return np.repeat(np.arange(len(self)), np.diff(self.places.indptr))

    @staticmethod
    def _sums(groups: Any, terms: Integers, size: int) -> Integers:
        result = np.zeros(size, dtype=object)
        np.add.at(result, groups, terms)
        return result


def points_of(*matrices: Matrix) -> list[Points]:
    """The matrices, all with the same unit. Past the width of a `Solution.w`, empty columns go."""
    stored = [sparse.csr_array(X) for X in matrices]
    if (
        stored[0].shape[1] > limits.MAX_PADDED_WEIGHTS
        and (used := used_columns(*stored)) is not None
    ):
        stored = [narrowed(X, used) for X in stored]
    exponent = unit_of(*(X.data for X in stored))
    return [
        Points(
            sparse.csr_array((np.arange(1, X.nnz + 1), X.indices, X.indptr), shape=X.shape),
            integers(np.append(0.0, X.data), exponent),
            fmpq(2) ** exponent,
        )
        for X in stored
    ]
