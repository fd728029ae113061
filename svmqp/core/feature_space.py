"""The training points in feature space: as coordinates where they exist, else as inner products."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from svmqp.core import gram, limits
from svmqp.core.embedding import Monomials, centre_of, narrowed, shifted, used_columns
from svmqp.core.errors import InputError
from svmqp.core.kernels import (
    RBF,
    Kernel,
    Linear,
    Polynomial,
    Precomputed,
    describe,
    gamma_of,
    is_users,
    kernel_values,
)
from svmqp.linalg import threads
from svmqp.linalg.arrays import Floats, Indices, Matrix, dense, frozen, rows_of, squared_norms
from svmqp.linalg.duplicate_rows import first_equal_rows
from svmqp.linalg.rbf import RBFPoints, rbf_against

Rows: TypeAlias = Indices | slice

_BLOCK_ENTRIES = 1 << 18  # 2 MB, which stays in cache
_TILE_ENTRIES = 1 << 16
_MAX_SQUARED_NORM = 1e150  # so that a product of two such numbers still fits


@dataclass(frozen=True, eq=False)
class _Points:
    points: Matrix

    @cached_property
    def first_equal(self) -> Indices | None:
        """For each point, the first that is equal to it. None if no point is repeated."""
        return first_equal_rows(self.points)


@dataclass(frozen=True, eq=False)
class Coordinates(_Points):
    """Points with explicit features φ(x), held as φ(x) − `origin`.

    The intercept absorbs the shift, and without it an offset of 1e5 costs ten digits.
    """

    origin: Floats
    embed: Callable[[Matrix], Matrix]
    #: Where X is sparse and very wide, the only columns that have a coordinate.
    columns: Indices | None = None
    #: Whether φ(x) is x itself.
    linear: bool = True

    @cached_property
    def diagonal(self) -> Floats:
        return squared_norms(self.points)

    def gram(self, rows: Rows, columns: Rows) -> Floats:
        return dense(rows_of(self.points, rows) @ rows_of(self.points, columns).T)

    def evaluate(self, w: Floats, X: Matrix) -> Floats:
        """w·(φ(x) − origin) for each row of X."""
        return np.concatenate([self.embed(X[rows]) @ w for rows in row_blocks(X, len(w))])


@dataclass(frozen=True, eq=False)
class InnerProducts(_Points):
    """Points known only through K. A vector in this space is a coefficient for each point."""

    kernel: Kernel
    diagonal: Floats
    embed: Callable[[Matrix], Matrix]
    #: The whole of K, where it had to be formed to be checked.
    matrix: Floats | None = None
    #: Where K is convex only on Σu = 0, `matrix` is centred: K less origin_i + origin_j.
    #: As with `Coordinates`, the intercept absorbs the shift.
    origin: Floats | None = None
    #: Whether `matrix` is not convex even there. Only the estimators keep such a space.
    indefinite: bool = False

    def uncentred_rows(self, rows: Rows) -> Floats:
        """These rows of `matrix`, with the centring undone."""
        assert self.matrix is not None
        K = self.matrix[rows]
        return K if self.origin is None else K + np.add.outer(self.origin[rows], self.origin)

    def shift(self, coefficients: Floats) -> float:
        """What the centring takes off Σ coefficients_j K(x_j, x), if the coefficients sum to 0."""
        return 0.0 if self.origin is None else float(self.origin @ coefficients)

    def against(self, columns: Indices) -> Callable[[Rows], Floats]:
        """rows ↦ K[rows, columns], for many blocks of rows."""
        if self.rbf is None:
            return partial(self.gram, columns=columns)
        fixed = RBFPoints(rows_of(self.points, columns), self.rbf.gamma)
        return partial(rbf_against(fixed), self.rbf)

    @cached_property
    def rbf(self) -> RBFPoints | None:
        """The points, if the kernel is RBF."""
        if not isinstance(self.kernel, RBF):
            return None
        return RBFPoints(self.points, gamma_of(self.kernel))

    @property
    def entry_rounding(self) -> Floats | float:
        """For each row, the likely relative error in its entries of K, in units of rounding."""
        return 1.0 if self.rbf is None else self.rbf.rounding

    @property
    def entry_cost(self) -> int:
        """Roughly the multiplications in one entry of K."""
        if self.matrix is not None:
            return 1
        points = self.points
        return int(
            20 + (points.nnz / points.shape[0] if sparse.issparse(points) else points.shape[1])
        )

    def gram(self, rows: Rows, columns: Rows) -> Floats:
        if self.matrix is None:
            return kernel_values(
                self.kernel, rows_of(self.points, rows), rows_of(self.points, columns)
            )
        if isinstance(rows, slice) or isinstance(columns, slice):
            return self.matrix[rows, columns].copy()
        return self.matrix[np.ix_(rows, columns)]

    def evaluate(self, coefficients: Floats, X: Matrix) -> Floats:
        """Σ coefficients_j K(x_j, x), less `shift`, for each row of X."""
        if isinstance(self.kernel, Precomputed):
            return np.asarray(X @ coefficients - self.shift(coefficients))
        support = np.flatnonzero(coefficients)
        vectors, u = rows_of(self.points, support), coefficients[None, support]
        return kernel_sums(self.kernel, vectors, u, X, self.embed)[:, 0] - self.shift(coefficients)


Space: TypeAlias = Coordinates | InnerProducts


def kernel_sums(
    kernel: Kernel,
    vectors: Matrix,
    coefficients: Floats,
    X: Matrix,
    embed: Callable[[Matrix], Matrix],
    groups: Sequence[tuple[slice, Indices]] | None = None,
) -> Floats:
    """Σ_j u_j K(v_j, embed(x)) for each row x of X, in a column for each row u of `coefficients`.

    K is computed one tile at a time, and each tile only once. For a precomputed kernel, `vectors`
    are positions among the columns of X. Each of `groups` is a range of the vectors, with the
    column of the result to which each row of their coefficients adds.
    """
    count = vectors.shape[0]
    groups = groups or [(slice(0, count), np.arange(len(coefficients)))]
    sums = np.zeros((X.shape[0], 1 + max(outputs.max() for _, outputs in groups)))
    cost = 20 + int(X.nnz / max(X.shape[0], 1) if sparse.issparse(X) else X.shape[1])
    row_cuts, column_cuts = tiles(X.shape[0], count, cost)
    # A user's kernel may not be safe to call from several threads.
    work = X.shape[0] * count * cost if isinstance(kernel, RBF | Polynomial) else 0

    def add_tile(against: Callable[[Matrix], Floats], parts: list[Any], rows: slice) -> None:
        K = against(embed(X[rows]))
        for part, outputs, u in parts:
            sums[rows, outputs] += K[:, part] @ u

    for cut in column_cuts:
        parts = []
        for group, outputs in groups:
            start, stop = max(group.start, cut.start), min(group.stop, cut.stop)
            if start < stop:
                within_tile = slice(start - cut.start, stop - cut.start)
                parts.append((within_tile, outputs, coefficients[:, start:stop].T.copy()))
        add = partial(add_tile, _against(kernel, vectors[cut]), parts)
        threads.each(add, row_cuts, work / len(column_cuts))
    return sums


def _against(kernel: Kernel, vectors: Matrix) -> Callable[[Matrix], Floats]:
    """X ↦ K(X, vectors)."""
    if isinstance(kernel, Precomputed):
        return lambda X: dense(X[:, vectors])
    if isinstance(kernel, RBF):
        return kernel.against(vectors)
    return partial(kernel_values, kernel, B=vectors)


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Slices that cut a rows × width matrix into pieces of bounded size."""
    step = max(64, _BLOCK_ENTRIES // max(width, 1))
    return (slice(start, start + step) for start in range(0, max(rows, 1), step))


def tiles(rows: int, columns: int, entry_cost: int) -> tuple[list[slice], list[slice]]:
    """Cuts of the rows and the columns of K into tiles that stay in cache, or suit a wide GEMM."""
    width = max(min(columns, 512), 1)
    # Threads pass the interpreter's lock around for every tile, so they get larger ones.
    entries = _TILE_ENTRIES * (1 if threads.count() == 1 else 4)
    height = max(entries // width, min(2 * entry_cost, 1024))
    return (
        [slice(start, start + height) for start in range(0, rows, height)],
        [slice(start, start + width) for start in range(0, columns, width)],
    )


def space_of(X: Matrix, kernel: Kernel, weight: Floats) -> Space:
    with np.errstate(over="ignore", invalid="ignore"):
        space = _narrow_space(X, kernel, weight) or _space(X, kernel, weight)
        largest = (squared_norms(space.points) if isinstance(kernel, RBF) else space.diagonal).max()
    if not largest < _MAX_SQUARED_NORM:
        raise InputError(
            f"the {describe(kernel)} overflows on values as large as {abs(X).max():.3g}; "
            "scale the features."
        )
    return space


def cannot_overflow(X: Matrix) -> bool:
    """A quick test that is enough for `space_of` to accept X with the linear kernel."""
    entries = X.data if sparse.issparse(X) else X.ravel()
    # The centre is an average of the rows, so taking it off at most doubles the longest.
    with np.errstate(over="ignore"):
        return bool(entries @ entries < _MAX_SQUARED_NORM / 5)


def _narrow_space(X: Matrix, kernel: Kernel, weight: Floats) -> Space | None:
    """The space on the columns in use, if those are few of many."""
    valid = isinstance(kernel, Linear | RBF) or (
        isinstance(kernel, Polynomial) and kernel.coef0 >= 0
    )
    if not valid or (columns := used_columns(X)) is None:
        return None
    narrow = partial(narrowed, columns=columns, with_rest=isinstance(kernel, RBF))
    if isinstance(kernel, Polynomial):
        return InnerProducts(narrow(X), kernel, kernel.of_products(squared_norms(X)), narrow)
    space = _space(narrow(X), kernel, weight)
    space = replace(space, embed=partial(_composed, space.embed, narrow))
    return replace(space, columns=columns) if isinstance(space, Coordinates) else space


def _composed(second: Any, first: Any, X: Matrix) -> Matrix:
    return second(first(X))


def uncentred(X: Matrix) -> Coordinates:
    """The rows of X as they are."""
    return Coordinates(X, np.zeros(X.shape[1]), _unchanged)


def centred(X: Matrix, weight: Floats) -> Coordinates:
    """The rows of X about their weighted mean."""
    centre = centre_of(X, weight)
    if not sparse.issparse(X) and _is_centred(X, centre):  # which saves a copy of X
        return uncentred(X)
    return Coordinates(shifted(X, centre), centre, partial(shifted, centre=centre))


def _space(X: Matrix, kernel: Kernel, weight: Floats) -> Space:
    if isinstance(kernel, Linear):
        return centred(X, weight)
    centre = centre_of(X, weight)
    shift = partial(shifted, centre=centre)
    if isinstance(kernel, RBF):
        return InnerProducts(shift(X), kernel, np.ones(X.shape[0]), shift)
    if isinstance(kernel, Polynomial) and kernel.coef0 >= 0:
        if not _worth_expanding(kernel, *X.shape):
            return InnerProducts(X, kernel, kernel.of_products(squared_norms(X)), _unchanged)
        monomials = Monomials(kernel, centre)
        return Coordinates(monomials(X), monomials.origin, monomials, linear=False)
    # Nothing guarantees that the other kernels are positive semidefinite.
    if isinstance(kernel, Precomputed):
        if X.shape[0] != X.shape[1]:
            raise InputError(f"a precomputed kernel has shape {X.shape}; give the square K(X, X).")
        K = dense(X)
    else:
        purpose = f"checking the {describe(kernel)}"
        gram.require_room(X.shape[0], limits.MAX_KERNEL_ROWS, purpose, "use a built-in kernel")
        K = kernel_values(kernel, X, X)
    return matrix_space(X, kernel, K)


def matrix_space(X: Matrix, kernel: Kernel, K: Floats) -> InnerProducts:
    """The space of a whole kernel matrix: as it is if that is convex, or else centred."""
    name, size = describe(kernel), float(np.abs(K).max())
    maybe_rounded = isinstance(kernel, Precomputed) or is_users(kernel)
    K, origin = gram.symmetric(K, name), None
    convex = gram.semidefinite(K, size, name, maybe_rounded=maybe_rounded)
    if convex is None:
        centred_K, origin = gram.centred(K)
        convex = gram.semidefinite(centred_K, size, name, maybe_rounded=maybe_rounded)
    if convex is None:
        return InnerProducts(X, kernel, abs(K.diagonal()), _unchanged, frozen(K), indefinite=True)
    diagonal = np.maximum(convex.diagonal(), 0)
    return InnerProducts(X, kernel, diagonal, _unchanged, frozen(convex), origin)


def row_blocks(X: Matrix, width: int) -> Iterator[slice]:
    stays_sparse = sparse.issparse(X) and width <= X.shape[1]
    return blocks(X.shape[0], 1 if stays_sparse else width)


def _is_centred(X: Floats, centre: Floats) -> bool:
    return bool((np.abs(centre) <= X[:: 1 + len(X) // 200].std(axis=0) / 4).all())


def _unchanged(X: Matrix) -> Matrix:
    return X


def _worth_expanding(kernel: Polynomial, rows: int, width: int) -> bool:
    """Coordinates keep digits that a polynomial's K rounds away, so use them where affordable."""
    count = math.comb(width + (kernel.coef0 > 0) + kernel.degree - 1, kernel.degree)
    cheap = count <= 500 or (count <= 50_000 and rows * rows * count <= 5e9)
    return cheap and rows * count <= 5e7 and kernel.degree <= 20
