"""What prediction needs, as plain arrays."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svmqp.core import validation
from svmqp.core.embedding import Monomials, narrowed, shifted, used_columns, widened
from svmqp.core.errors import InputError
from svmqp.core.feature_space import kernel_sums, row_blocks
from svmqp.core.kernels import (
    RBF,
    Kernel,
    Linear,
    Polynomial,
    Precomputed,
    gamma_of,
    kernel_diagonal,
)
from svmqp.linalg.arrays import Floats, Indices, Matrix, dense
from svmqp.linalg.rbf import uncompiled_rbf
from svmqp.multiclass import voting
from svmqp.multiclass.subproblems import Scheme, sides

#: A one-class f below this share of ρ is rounding. Many training rows have f = 0 exactly, and
#: would otherwise be called outliers at random.
ON_BOUNDARY = 1e-11
#: Up to this many multiplications, K is not worth cutting into tiles.
_LITTLE_WORK = 60_000


@dataclass(frozen=True, eq=False, kw_only=True)
class Predictor:
    """The decision functions of all the subproblems, over one set of support vectors.

    Attributes
    ----------
    kernel : Kernel
        With γ worked out.
    scheme, classes : "ovo" or "ovr", and the labels in sort order
        Both None for a regression or one class. Two classes are always "ovo".
    support : (m,) array
        The training rows that are support vectors of some subproblem, grouped by class.
    support_counts : (classes,) or (1,) array
        The size of each group.
    support_vectors : (m, features) array or CSR matrix
        Those rows of X. It has no columns if the kernel is precomputed.
    coefficients : (classes − 1, m) array for "ovo", else (subproblems, m)
        The u of each subproblem. For "ovo" the layout is LIBSVM's, with the opposite sign: the
        column of a vector holds its u against each other class in turn.
    centre : (features,) array
        The point about which features are taken, so that an offset costs no digits.
    weights : (subproblems, coordinates) array, CSR matrix or None
        Where the feature space has coordinates, f = `weights`·(φ(x) − φ(`centre`)) + `intercepts`.
        Otherwise f = Σ u_j K(x_j, x) + `intercepts`.
    intercepts : (subproblems,) array
    diagonal_coefficient : float
        The multiple of K(x, x) that is added to each f.
    """

    kernel: Kernel
    scheme: Scheme | None
    classes: NDArray[Any] | None
    support: Indices
    support_counts: Indices
    support_vectors: Matrix
    coefficients: Floats
    centre: Floats
    weights: Matrix | None
    intercepts: Floats
    diagonal_coefficient: float = 0.0

    def __getstate__(self) -> dict[str, Any]:
        """The fields, without what has been cached."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def b(self) -> Floats:
        """The intercepts about the true origin: f = Σ u_j K(x_j, x) + b, for every kernel."""
        if self.weights is None:
            return self.intercepts
        origin = self.centre if self._monomials is None else self._monomials.origin
        return np.asarray(self.intercepts - self.weights @ origin)

    @cached_property
    def sides(self) -> list[tuple[int | None, int]]:
        """Each subproblem's negative and positive class, by position. None stands for the rest."""
        if self.classes is None or self.scheme is None:
            raise InputError("this model has no classes; use its decision values.")
        return sides(len(self.classes), self.scheme)

    def decisions(self, X: Any) -> Floats:
        """f(x) for each row of X, in one column for each subproblem."""
        points = validation.matrix("X", X)
        if points.shape[1] != len(self.centre):
            raise InputError(
                f"X has {points.shape[1]} columns but the training data has {len(self.centre)}; "
                "give the same features in the same order."
            )
        f = self._without_diagonal(points)
        if self.diagonal_coefficient:
            f = f + self.diagonal_coefficient * kernel_diagonal(self.kernel, points)[:, None]
        return f

    def _without_diagonal(self, points: Matrix) -> Floats:
        if self._narrow is not None:
            predictor, narrow = self._narrow
            return predictor._without_diagonal(narrow(points))
        if self.weights is None:
            return self._by_kernel(points) + self.intercepts
        blocks = row_blocks(points, self.weights.shape[1])
        parts = [dense(self._embed(points[rows]) @ self.weights.T) for rows in blocks]
        return np.asarray(np.concatenate(parts) + self.intercepts)

    def predict(self, X: Any) -> NDArray[Any]:
        """One of `classes` for each row of X, or f(x) if there are none."""
        if self.classes is None:
            return self.decisions(X)[:, 0]
        return self.classes[voting.winners(self.decisions(X), self.sides)]

    def precomputed(self, rows: int) -> Predictor:
        """The same predictor, for K(new, training) in place of X. It was fitted on so many rows."""
        return replace(self, kernel=Precomputed(), centre=np.zeros(rows))

    def scaled(self, factors: Floats) -> Predictor:
        """The same predictor, with each subproblem's decision function multiplied by its factor."""
        coefficients = self.coefficients.copy()
        for vectors, subproblems in self._groups():
            coefficients[:, vectors] *= factors[subproblems, None]
        weights = None if self.weights is None else sparse.diags_array(factors) @ self.weights
        intercepts = self.intercepts * factors
        return replace(self, coefficients=coefficients, weights=weights, intercepts=intercepts)

    @cached_property
    def _narrow(self) -> tuple[Predictor, Callable[[Matrix], Matrix]] | None:
        """For wide, sparse data: this predictor on the few columns that it uses.

        It comes with the function that takes those columns from X.
        """
        basis = self.support_vectors if self.weights is None else self.weights
        if not (isinstance(self.kernel, Linear | RBF | Polynomial) and sparse.issparse(basis)):
            return None
        moved = np.flatnonzero(self.centre)
        centre = widened(self.centre[None, moved], moved, len(self.centre))
        columns = used_columns(basis, centre)
        if columns is None:
            return None
        narrow = partial(narrowed, columns=columns, with_rest=isinstance(self.kernel, RBF))
        predictor = replace(
            self,
            support_vectors=narrow(self.support_vectors),
            centre=dense(narrow(centre))[0],
            weights=None if self.weights is None else dense(narrow(self.weights)),
        )
        return predictor, narrow

    def _groups(self) -> list[tuple[slice, Indices]]:
        """Ranges of support vectors, each with the subproblems that its coefficients are for."""
        if self.scheme != "ovo" or len(self.intercepts) == 1:
            return [(slice(0, len(self.support)), np.arange(len(self.intercepts)))]
        ends, pairs = np.cumsum(self.support_counts), np.array(self.sides)
        return [
            (slice(end - count, end), np.flatnonzero((pairs == code).any(axis=1)))
            for code, (count, end) in enumerate(zip(self.support_counts, ends, strict=True))
        ]

    @cached_property
    def _by_subproblem(self) -> Matrix:
        """`coefficients` with a row for each subproblem, so that one product predicts them all."""
        subproblem = np.empty(self.coefficients.shape, dtype=np.intp)
        for vectors, subproblems in self._groups():
            subproblem[:, vectors] = subproblems[:, None]
        lines, columns = np.nonzero(self.coefficients)
        entries = self.coefficients[lines, columns], (subproblem[lines, columns], columns)
        return sparse.csr_array(entries, shape=(len(self.intercepts), len(self.support)))

    def _by_kernel(self, X: Matrix) -> Floats:
        """Σ u_j K(x_j, x) for each subproblem."""
        is_little = X.shape[0] == 1 or X.shape[0] * self.support_vectors.size <= _LITTLE_WORK
        if is_little and isinstance(self.kernel, RBF) and not sparse.issparse(self.support_vectors):
            K = uncompiled_rbf(self.support_vectors, dense(X), gamma_of(self.kernel))
            return np.asarray((self._by_subproblem @ K).T)
        if isinstance(self.kernel, Precomputed):
            vectors = self.support
        else:
            vectors = self._centred(self.support_vectors)
        groups = self._groups()
        return kernel_sums(self.kernel, vectors, self.coefficients, X, self._centred, groups)

    def _centred(self, X: Matrix) -> Matrix:
        """Only the RBF kernel is unchanged by a shift of the origin."""
        return shifted(X, self.centre) if isinstance(self.kernel, RBF) else X

    def _embed(self, X: Matrix) -> Matrix:
        """φ(x) − φ(centre), where the feature space has coordinates."""
        return shifted(X, self.centre) if self._monomials is None else self._monomials(X)

    @cached_property
    def _monomials(self) -> Monomials | None:
        return Monomials(self.kernel, self.centre) if isinstance(self.kernel, Polynomial) else None
