"""Blocks of the RBF kernel's matrix, computed to the last few digits."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from svmqp.linalg.arrays import (
    Floats,
    Indices,
    Matrix,
    dense,
    has_short_rows,
    is_dense_enough,
    rows_of,
    squared_norms,
)
from svmqp.linalg.rbf_loops import (
    LOG2_E,
    gaussians,
    gaussians_from_products,
    powers_of_two,
    short_products,
    short_rows,
)

#: ‖a‖² + ‖b‖² − 2a·b cancels for close points. Where both γ‖x‖² pass this, differences are taken.
_FAR = 32
_DIRECT_WIDTH = 20  # up to this many features, differences cost no more than a matrix product
_PAIRS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class RBFPoints:
    """The rows of a matrix, with what every block of K needs from them."""

    matrix: Matrix
    gamma: float

    def __reduce__(self) -> tuple[Any, ...]:
        return RBFPoints, (self.matrix, self.gamma)  # a pickle need not hold what is derived

    @cached_property
    def norms(self) -> Floats:
        """γ‖x‖²."""
        return self.gamma * squared_norms(self.matrix)

    @cached_property
    def short_rows(self) -> tuple[Any, Indices, Indices]:
        return short_rows(self.matrix, np.float64)

    @cached_property
    def rounding(self) -> Floats:
        """For each point, the likely relative error in its entries of K, in units of rounding."""
        return np.clip(self.norms, 1, _FAR)


#: (A, rows) ↦ a block with these rows of A, and with columns that were fixed beforehand.
Block: TypeAlias = Callable[[RBFPoints, Indices | slice], Floats]


def rbf_against(B: RBFPoints) -> Block:
    """(A, rows) ↦ K(A[rows], B), with the work on B done once."""
    if B.matrix.shape[1] <= _DIRECT_WIDTH:
        Bt = np.array(dense(B.matrix).T, dtype=np.float64, order="C")
        return lambda A, rows: gaussians(
            np.array(dense(rows_of(A.matrix, rows)), np.float64, order="C"), Bt, -B.gamma * LOG2_E
        )
    far, products = np.flatnonzero(B.norms > _FAR), _products(B.matrix)

    def block(A: RBFPoints, rows: Indices | slice) -> Floats:
        K, norms = np.ascontiguousarray(products(A, rows)), A.norms[rows]
        gaussians_from_products(K, 2 * B.gamma, norms, B.norms)
        if len(far) and len(far_rows := np.flatnonzero(norms > _FAR)):
            distances = _squared_distances(rows_of(A.matrix, rows)[far_rows], B.matrix[far])
            powers = np.ravel(distances)
            powers_of_two(powers, -B.gamma * LOG2_E)
            K[np.ix_(far_rows, far)] = powers.reshape(distances.shape)
        return K

    return block


def uncompiled_rbf(A: Floats, B: Floats, gamma: float) -> Floats:
    """K(A, B) by NumPy alone, for so few points that they are not worth starting Numba for."""
    differences = A[:, None] - B
    distances = np.einsum("ijk,ijk->ij", differences, differences)
    with np.errstate(over="ignore"):
        return np.asarray(np.exp(-gamma * distances))


def _products(B: Matrix) -> Block:
    """a·b, by the method that suits rows like B's."""
    if not is_dense_enough(B):
        return lambda A, rows: dense(A.matrix[rows] @ B.T)
    if has_short_rows(B):
        Bt = np.ascontiguousarray(dense(B).T)

        def products(A: RBFPoints, rows: Indices | slice) -> Floats:
            chosen = np.arange(*rows.indices(len(A.norms))) if isinstance(rows, slice) else rows
            no_offsets = np.zeros(len(chosen)), np.zeros(B.shape[0])
            return np.asarray(short_products(A.short_rows, chosen, Bt, *no_offsets))

        return products
    right = dense(B).T
    return lambda A, rows: dense(rows_of(A.matrix, rows)) @ right


def _squared_distances(A: Matrix, B: Matrix) -> Floats:
    """‖a − b‖² with a small relative error, however far the points are from the origin."""
    A, B = (dense(points) if is_dense_enough(points) else points for points in (A, B))
    norms = squared_norms(A)[:, None] + squared_norms(B)
    distances = norms - 2 * dense(A @ B.T)
    left, right = np.nonzero(distances < norms / 16)
    for start in range(0, len(left), _PAIRS_AT_ONCE):
        i, j = left[start : start + _PAIRS_AT_ONCE], right[start : start + _PAIRS_AT_ONCE]
        distances[i, j] = squared_norms(A[i] - B[j])
    return distances
