"""Blocks of the RBF kernel's matrix, computed to the last few digits."""

from __future__ import annotations

import math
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
    extended,
    has_short_rows,
    is_dense_enough,
    rows_of,
    squared_norms,
)
from svmqp.linalg.rbf_loops import gaussians, powers_of_two, short_products, short_rows

#: ‖a‖² + ‖b‖² − 2a·b cancels for close points. Where both γ‖x‖² pass this, differences are taken.
_FAR = 32
_DIRECT_WIDTH = 20  # up to this many features, differences cost no more than a matrix product
_PAIRS_AT_ONCE = 4096
_LOG2_E = 1 / math.log(2)


@dataclass(frozen=True, eq=False)
class RBFPoints:
    """The rows of a matrix, with what every block of K needs from them."""

    matrix: Matrix
    gamma: float

    @cached_property
    def norms(self) -> Floats:
        """γ‖x‖²."""
        return self.gamma * squared_norms(self.matrix)

    @cached_property
    def offsets(self) -> Floats:
        """What each point adds to an exponent."""
        return -self.norms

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
            np.array(dense(rows_of(A.matrix, rows)), np.float64, order="C"), Bt, -B.gamma * _LOG2_E
        )
    far, exponents = np.flatnonzero(B.norms > _FAR), _exponents(B)

    def block(A: RBFPoints, rows: Indices | slice) -> Floats:
        exponent = exponents(A, rows)
        if len(far) and len(far_rows := np.flatnonzero(A.norms[rows] > _FAR)):
            distances = _squared_distances(rows_of(A.matrix, rows)[far_rows], B.matrix[far])
            exponent[np.ix_(far_rows, far)] = -B.gamma * distances
        powers_of_two(exponent.reshape(-1), _LOG2_E)
        return exponent

    return block


def _exponents(B: RBFPoints) -> Block:
    """2γ a·b − γ‖a‖² − γ‖b‖², by the product that suits rows like B's."""
    if not is_dense_enough(B.matrix):
        return lambda A, rows: np.ascontiguousarray(
            2 * B.gamma * dense(A.matrix[rows] @ B.matrix.T) - A.norms[rows, None] - B.norms
        )
    scaled = 2 * B.gamma * dense(B.matrix)
    if has_short_rows(B.matrix):
        Bt = np.ascontiguousarray(scaled.T)
        return lambda A, rows: short_products(
            A.short_rows, _positions(rows, len(A.norms)), Bt, A.offsets, B.offsets
        )
    right = extended(scaled, B.offsets, 1.0)
    return lambda A, rows: extended(dense(rows_of(A.matrix, rows)), 1.0, A.offsets[rows]) @ right.T


def _positions(rows: Indices | slice, count: int) -> Indices:
    return np.arange(*rows.indices(count)) if isinstance(rows, slice) else rows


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
