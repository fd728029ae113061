"""Linear slack with few features: find out cheaply which rows are in doubt.

Most rows end far from their edges, with u at 0 or at its bound. A few Newton steps on a loss whose
corner is rounded, and then narrowed, show which.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from svmqp.backends.native.box import Box
from svmqp.backends.native.design_matrix import Design, design_of
from svmqp.backends.native.newton import Newton
from svmqp.backends.native.solve_limits import SolveLimits
from svmqp.linalg.arrays import Floats, Matrix

#: The rounded corner starts this wide, in units of the margin, and narrows by this factor.
_WIDEST, _NARROWING = 3.0, 3.0
#: From this many rows for each feature, the first steps are taken on a sample.
_TALL = 1_000
_MAX_STEPS = 40


@dataclass(frozen=True, eq=False)
class Scouted:
    """The point x, as `design_of` orders it, with its values f and coefficients u."""

    x: Floats
    f: Floats
    u: Floats
    corner: float
    #: The last step's change in f.
    moves: Floats


def few_rows(size: int, width: int) -> int:
    """About how many rows the scouting leaves in the corner."""
    return 2 * width + math.isqrt(size) + 30


def scout(
    Phi: Matrix,
    design: Design,
    box: Box,
    cost: Floats,
    floor: float,
    limits: SolveLimits,
    start: Floats | None,
) -> Scouted:
    """Narrow the loss's corner until few rows lie in it. `start` is a guess at x."""
    (size, width), corner = Phi.shape, _WIDEST if start is None else _WIDEST / _NARROWING**2
    few = few_rows(size, width)
    if start is None and size >= _TALL * (width + 10):
        rows = np.sort(np.random.default_rng(0).integers(0, size, size // 16))
        sample, near = Phi[rows], box[rows]
        if near.can_absorb([-total / 15 for total in box.totals]):
            first = scout(
                sample, design_of(sample, near), near, 16 * cost[rows], floor, limits, None
            )
            start, corner = first.x, first.corner
    demand = box.demand(width)
    method = Newton(design, np.zeros(len(demand)) if start is None else start, -demand)
    moves, settled = np.zeros(size), True
    for _ in range(_MAX_STEPS):
        if settled:
            rounded = box.narrowed(corner / 2)
            method.set_loss(rounded.lo, rounded.hi, cost / corner, cost)
        if not limits.step():
            break
        inside = method.curved
        moves = method.step(precision=0.1, every=1 + inside // (40 * width + 1_000))
        last = inside <= few or corner < 1e-4 * floor
        settled = float(moves @ moves) <= len(moves) * (corner / (8 if last else 3)) ** 2
        if settled and last:
            break
        if settled:
            corner /= min(_NARROWING, 1.5 * inside / few)
    return Scouted(method.x, method.f, method.u, corner, moves)
