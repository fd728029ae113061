"""Few columns: find out cheaply which terms will end near their kinks.

Most terms end far from their kinks, with u at a bound. To see which, round each kink off over some
width, take a few Newton steps, narrow the width, and repeat until few terms lie within it.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from svmqp.backends.native.design_matrix import DesignMatrix
from svmqp.backends.native.feasibility import JUST_SHORT, can_absorb
from svmqp.backends.native.newton import Newton
from svmqp.backends.native.solve_limits import SolveLimits
from svmqp.core.terms import Terms
from svmqp.linalg.arrays import Floats, Mask

#: The rounding starts this wide, in units of the margin, and narrows by this factor.
_WIDEST, _NARROWING = 2.0, 3.0
#: From this many terms for each column, the first steps are taken on a sample of one in `_SAMPLE`.
_TALL, _SAMPLE = 400, 16
_MAX_STEPS = 40


@dataclass(frozen=True, eq=False)
class Smoothed:
    """The point x = (w, z), with its values f and multipliers u, at the last `width`."""

    x: Floats
    f: Floats
    u: Floats
    width: float
    #: The last step's change in f.
    moves: Floats


def is_piecewise_linear(terms: Terms) -> Mask:
    """The terms with a kink and a finite box, whose u is at a bound unless they are on the kink."""
    return np.asarray((terms.ridge == 0) & ~terms.is_constraint)


def few_terms(size: int, columns: int) -> int:
    """About how many terms are left near their kinks."""
    return 2 * columns + math.isqrt(size) + 28


def smoothed_start(
    terms: Terms, design: DesignMatrix, floor: float, limits: SolveLimits, start: Floats | None
) -> Smoothed:
    """`start` is a guess at x, and `floor` is the least size of f that matters."""
    width = _WIDEST if start is None else _WIDEST / _NARROWING**2
    if start is None and len(terms) >= _TALL * (design.width + 9):
        first = _on_sample(terms, design, floor, limits)
        if first is not None:
            start, width = first.x, first.width
    method = Newton(
        design, np.zeros(design.width) if start is None else start, JUST_SHORT * terms.q
    )

    # The loss on a constraint is a square so steep that its u could outweigh all the others.
    linear, box = is_piecewise_linear(terms), terms.upper - terms.lower
    box[terms.is_constraint] = box[linear].sum()
    middle = np.where(linear, (terms.lower + terms.upper) / 2, 0) / box
    few = few_terms(len(terms), design.width) + int(np.count_nonzero(~linear))
    moves, settled = np.zeros(len(terms)), True
    for _ in range(_MAX_STEPS):
        if settled:
            slope = 1 / np.maximum(terms.ridge, width / box)
            method.set_loss(terms.target + width * middle, slope, terms.lower, terms.upper)
        if not limits.step():
            break
        inside = method.curved
        moves = method.step(precision=0.1, every=1 + inside // (40 * design.width + 1_000))
        last = inside <= few or width < 1e-4 * floor
        settled = float(moves @ moves) <= len(moves) * (width / (8 if last else 3)) ** 2
        if settled and last:
            break
        if settled:
            width /= min(_NARROWING, 1.5 * inside / few)
    return Smoothed(method.x, method.f, method.u, width, moves)


def _on_sample(
    terms: Terms, design: DesignMatrix, floor: float, limits: SolveLimits
) -> Smoothed | None:
    """The same on a sample, whose terms stand for more. None if it cannot meet Eᵀu = q."""
    linear = is_piecewise_linear(terms)
    drawn = np.random.default_rng(0).integers(0, len(terms), len(terms) // _SAMPLE)
    chosen = np.sort(np.concatenate([drawn[linear[drawn]], np.flatnonzero(~linear)]))
    if 2 * len(chosen) > len(terms):
        return None
    sample, factor = terms.take(chosen), np.where(linear[chosen], _SAMPLE, 1)
    sample = replace(sample, lower=factor * sample.lower, upper=factor * sample.upper)
    if not can_absorb(sample, -terms.q * _SAMPLE / (_SAMPLE - 1)):
        return None
    return smoothed_start(sample, design.take(chosen), floor, limits, None)
