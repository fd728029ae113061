"""SMO on a block of K in single precision, in a form that the compiler vectorises."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from svmqp.linalg.argmax_keys import LEAST_KEY, MOST_POSITIONS, POSITION, argmax_key, positive_key
from svmqp.linalg.arrays import Floats, Indices
from svmqp.linalg.jit import njit
from svmqp.linalg.rbf_loops import single_power_of_two

MAX_BLOCK = MOST_POSITIONS

_F, _I = np.float32, np.int32
_NEVER, _FLAT = _F(1e15), _F(1e-6)


class KernelBlock(NamedTuple):
    """K + diag(ridge) on some terms, in single precision, divided by `scale`.

    A row that has no slot yet is computed when it is first used, as 2^(left · right).
    """

    #: Row i is `rows[slots[i]]`, unless that slot is −1. The last of `slots` is the next one free.
    rows: Any
    slots: Indices
    diagonal: Any
    scale: float
    left: Any
    right: Any


@njit(cache=True, nogil=True, fastmath={"contract", "nsz"}, error_model="numpy")
def smo(
    block: KernelBlock,
    s: Floats,
    u: Floats,
    lower: Floats,
    upper: Floats,
    ends: Indices,
    tolerance: float,
    max_steps: int,
) -> int:
    """Platt's SMO, with the second-order working-set selection of Fan, Chen and Lin.

    Updates u in place, and returns the steps taken. `s` holds the present residuals, so that single
    precision is spent on what is left to correct. `ends` cuts the terms into groups, which take
    turns. A step in a group moves two terms in opposite ways. The terms past the last end are in no
    group, and a step there moves only one.
    """
    size = len(u)
    diagonal, scale, g = block.diagonal, block.scale, np.zeros(size, _F)
    # Each term's residual if its u can rise, and if it can fall.
    rising, falling = np.empty(size, _F), np.empty(size, _F)
    for k in range(size):
        rising[k] = s[k] if u[k] < upper[k] else -_NEVER
        falling[k] = s[k] if u[k] > lower[k] else _NEVER
    parts, part, idle, steps = len(ends), 0, 0, 0
    while steps < max_steps and idle < parts:
        part, idle = (part + 1) % parts, idle + 1
        first, end = ends[part], ends[part + 1] if part + 1 < parts else size
        if first == end:
            continue
        i = first + _hardest(rising[first:end], g[first:end], _F(1))
        if part + 1 < parts:
            row = _row(block, i)
            j, worst = _partner(
                rising[i] - g[i], diagonal[i],
                falling[first:end], g[first:end], diagonal[first:end], row[first:end],
            )  # fmt: skip
            j += first
            slope = (rising[i] - g[i]) - (falling[j] - g[j])
            if worst <= tolerance or not slope > 0:
                continue
            curvature = max(diagonal[i] + diagonal[j] - _F(2) * row[j], _FLAT)
            rise = fall = min(slope / (scale * curvature), upper[i] - u[i], u[j] - lower[j])
        else:
            j = first + _hardest(falling[first:end], g[first:end], _F(-1))
            up, down = rising[i] - g[i], g[j] - falling[j]
            if 2 * max(up, down) <= tolerance:
                continue
            if up >= down:
                j, fall = i, 0.0
                rise = min(up / (scale * max(diagonal[i], _FLAT)), upper[i] - u[i])
            else:
                i, rise = j, 0.0
                fall = min(down / (scale * max(diagonal[j], _FLAT)), u[j] - lower[j])
        idle, steps = 0, steps + 1
        u[i] = upper[i] if rise == upper[i] - u[i] else u[i] + rise
        u[j] = lower[j] if fall == u[j] - lower[j] else u[j] - fall
        for m in (i, j):
            rising[m] = s[m] if u[m] < upper[m] else -_NEVER
            falling[m] = s[m] if u[m] > lower[m] else _NEVER
        risen, fallen, plus, minus = (
            _row(block, i),
            _row(block, j),
            _F(rise * scale),
            _F(fall * scale),
        )
        if rise == fall:  # the difference of two like rows is exact, and their multiples are not
            for k in range(size):
                g[k] += plus * (risen[k] - fallen[k])
        else:
            for k in range(size):
                g[k] += (plus - minus) * risen[k]
    return steps


@njit(fastmath={"contract"})
def _row(block: KernelBlock, i: int) -> Any:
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
        row[k] = single_power_of_two(row[k])
    row[i] = block.diagonal[i]
    return row


@njit(fastmath={"contract", "nsz"})
def _hardest(s: Any, g: Any, way: Any) -> Any:
    """The term that pulls hardest to rise, or with `way` −1, to fall."""
    best = LEAST_KEY
    for k in range(len(g)):
        best = max(best, argmax_key(way * (s[k] - g[k]), k))
    return best & POSITION


@njit(fastmath={"contract", "nsz"}, error_model="numpy")
def _partner(pull: Any, own: Any, falling: Any, g: Any, diagonal: Any, row: Any) -> Any:
    """The term whose fall gains most with that one's rise, and the worst violation."""
    best, worst = _I(0), _I(0)
    for k in range(len(g)):
        slope = pull - (falling[k] - g[k])
        slope = slope if slope > _F(0) else _F(0)
        curvature = own + diagonal[k] - _F(2) * row[k]
        gain = slope * slope / (curvature if curvature > _FLAT else _FLAT)
        best = max(best, positive_key(gain, k))
        worst = max(worst, _F(slope).view(_I))
    return best & POSITION, _I(worst).view(_F)
