"""The single-precision inner loops of decomposition, in forms that the compiler vectorises."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from svmqp.linalg.arrays import Floats, Indices
from svmqp.linalg.jit import njit

#: A block has at most this many rows, so that a row's position fits in a float's lowest bits.
MAX_BLOCK = 2048

_F, _I = np.float32, np.int32
_POSITION = _I(MAX_BLOCK - 1)
_TILE = 256
_NEVER, _FLAT = _F(1e15), _F(1e-6)
#: (2^r − 1)/r, interpolated at the Chebyshev points of [−½, ½]. That gives 2^r to 2e-7.
_C = tuple(map(_F, (0.69314718, 0.24022349, 0.05550381, 0.00966637, 0.00133813)))
#: Adding this rounds to a whole number k, and leaves k + 127 in the lowest bits.
_ROUNDER = _F(1.5 * 2.0**23 + 127)


class Block(NamedTuple):
    """K + diag(ridge) on some rows, in single precision, divided by `scale`.

    A row that has no slot yet is computed when it is first used, as 2^(left · right).
    """

    #: Row i is `rows[slots[i]]`, unless that slot is −1. The last of `slots` is the next one free.
    rows: Any
    slots: Indices
    diagonal: Any
    scale: float
    left: Any
    right: Any


@njit(fastmath={"contract"})  # reassociation would undo the rounding
def _power_of_two(x: Any) -> Any:
    x = x if x > _F(-60) else _F(-60)
    x = x if x < _F(0) else _F(0)
    shifted = x + _ROUNDER
    r = x - (shifted - _ROUNDER)
    r2 = r * r
    power = _I(_F(shifted).view(_I) << _I(23)).view(_F)
    return power + (power * r) * ((_C[0] + _C[1] * r) + r2 * ((_C[2] + _C[3] * r) + r2 * _C[4]))


@njit(cache=True, nogil=True, fastmath={"contract"})
def powers_of_two(values: Any) -> None:
    """Replace each x ≤ 0 of a flat float32 array by 2^x."""
    for i in range(len(values)):
        values[i] = _power_of_two(values[i])


@njit(cache=True, nogil=True, fastmath={"contract"})
def weighted_powers(left: Any, right: Any, u: Any) -> Any:
    """Σ_j u_j 2^(left_j · right_i) for each i, tile by tile, and all outside the interpreter."""
    total, buffer = np.zeros(len(right), _F), np.empty(_TILE * _TILE, _F)
    for first in range(0, len(right), _TILE):
        columns, sums = right[first : first + _TILE], total[first : first + _TILE]
        for start in range(0, len(left), _TILE):
            rows = left[start : start + _TILE]
            flat = buffer[: len(rows) * len(columns)]
            K = np.dot(rows, columns.T, flat.reshape(len(rows), len(columns)))
            for j in range(len(rows)):
                row, weight = K[j], u[start + j]
                for i in range(len(row)):
                    sums[i] += weight * _power_of_two(row[i])
    return total


@njit(inline="always")
def _key(value: Any, position: int) -> Any:
    """An integer that orders like the float and ends in its position, so that max is argmax."""
    bits = _F(value).view(_I)
    ordered = _I(bits ^ _I(_I(bits >> _I(31)) & _I(0x7FFFFFFF)))
    return _I(_I(ordered & _I(~_POSITION)) | _I(position))


@njit(cache=True, nogil=True, fastmath={"contract", "nsz"}, error_model="numpy")
def smo(
    block: Block,
    lo: Floats,
    hi: Floats,
    u: Floats,
    lower: Floats,
    upper: Floats,
    cut: int,
    tolerance: float,
    max_steps: int,
) -> int:
    """Second-order SMO on a block. Updates u in place, and returns the steps taken.

    `lo` and `hi` are the edges less the present f, so that single precision is spent on what is
    left to correct. The rows before `cut` are one group and the rest another, and they take turns.
    """
    size = len(u)
    diagonal, scale, g = block.diagonal, block.scale, np.zeros(size, _F)
    # The edge that pulls on a row if its u rises, and if it falls.
    rising, falling = np.empty(size, _F), np.empty(size, _F)
    for k in range(size):
        rising[k] = (lo[k] if u[k] >= 0 else hi[k]) if u[k] < upper[k] else -_NEVER
        falling[k] = (hi[k] if u[k] <= 0 else lo[k]) if u[k] > lower[k] else _NEVER
    groups, idle, steps, turn = 1 + (0 < cut < size), 0, 0, 0
    while steps < max_steps and idle < groups:
        turn += 1
        first, end = (0, size) if groups == 1 else (0, cut) if turn % 2 else (cut, size)
        i = first + _hardest(rising[first:end], g[first:end])
        pull, row, own = rising[i] - g[i], _row(block, i), diagonal[i]
        j, worst = _partner(
            pull, own, falling[first:end], g[first:end], diagonal[first:end], row[first:end]
        )
        j += first
        slope = pull - (falling[j] - g[j])
        if worst <= tolerance or not slope > 0:
            idle += 1
            continue
        idle, steps = 0, steps + 1
        top = upper[i] if u[i] >= 0 else 0.0
        bottom = lower[j] if u[j] <= 0 else 0.0
        full = slope / (scale * max(own + diagonal[j] - _F(2) * row[j], _FLAT))
        move = min(full, top - u[i], u[j] - bottom)
        u[i] = top if move == top - u[i] else u[i] + move
        u[j] = bottom if move == u[j] - bottom else u[j] - move
        for m in (i, j):
            rising[m] = (lo[m] if u[m] >= 0 else hi[m]) if u[m] < upper[m] else -_NEVER
            falling[m] = (hi[m] if u[m] <= 0 else lo[m]) if u[m] > lower[m] else _NEVER
        other, amount = _row(block, j), _F(move * scale)
        for k in range(size):
            g[k] += amount * (row[k] - other[k])
    return steps


@njit(fastmath={"contract"})
def _row(block: Block, i: int) -> Any:
    slots, right = block.slots, block.right
    if slots[i] >= 0:
        return block.rows[slots[i]]
    row, point = block.rows[slots[-1]], block.left[i]
    slots[i], slots[-1] = slots[-1], slots[-1] + 1
    for k in range(len(row)):
        row[k] = 0
    for j in range(0, len(point), 4):
        a, b, c, d = point[j], point[j + 1], point[j + 2], point[j + 3]
        A, B, C, D = right[j], right[j + 1], right[j + 2], right[j + 3]
        for k in range(len(row)):
            row[k] = row[k] + a * A[k] + b * B[k] + c * C[k] + d * D[k]
    for k in range(len(row)):
        row[k] = _power_of_two(row[k])
    row[i] = block.diagonal[i]
    return row


@njit(fastmath={"contract", "nsz"})
def _hardest(rising: Any, g: Any) -> Any:
    """The row that pulls hardest to rise."""
    best = _I(-(2**31))
    for k in range(len(g)):
        best = max(best, _key(rising[k] - g[k], k))
    return best & _POSITION


@njit(fastmath={"contract", "nsz"}, error_model="numpy")
def _partner(pull: Any, own: Any, falling: Any, g: Any, diagonal: Any, row: Any) -> Any:
    """The row whose fall gains most with that one's rise, and the worst violation."""
    best, worst = _I(0), _I(0)
    for k in range(len(g)):
        slope = pull - (falling[k] - g[k])
        slope = slope if slope > _F(0) else _F(0)
        curvature = own + diagonal[k] - _F(2) * row[k]
        gain = slope * slope / (curvature if curvature > _FLAT else _FLAT)
        best = max(best, _I(_I(_F(gain).view(_I) & _I(~_POSITION)) | _I(k)))
        worst = max(worst, _F(slope).view(_I))
    return best & _POSITION, _I(worst).view(_F)
