"""An active-set method on the dual, in rationals.

This is the textbook method for a convex quadratic program (Nocedal and Wright, "Numerical
Optimization", chapter 16). The free multipliers are those strictly between their bounds.

1. With the others held, find Newton's step for the free multipliers.
2. If a bound stops that step short, hold the multiplier that met it, and repeat.
3. Otherwise release the multiplier that breaks its optimality condition most. If none does, stop.

The free multipliers have room on both sides, so the step after a release has a positive length and
raises the dual. So no set's best point is visited twice, and the method ends on any data.
"""

from __future__ import annotations

import math
import time
from dataclasses import dataclass
from typing import Literal

import numpy as np
from flint import fmpq, fmpq_mat

from svmqp.linalg.arrays import Indices
from svmqp.proofs.exact_terms import ExactTerms
from svmqp.proofs.kernels import RationalGram
from svmqp.proofs.rationals import ONE, ZERO, Rationals, array, total, zeros


@dataclass(frozen=True, eq=False)
class PivotResult:
    """`alpha` is the optimum, a ray along which the dual has no end, or the last point reached."""

    kind: Literal["optimum", "ray", "limit"]
    alpha: Rationals
    steps: int


def pivot(
    terms: ExactTerms,
    gram: RationalGram,
    alpha: Rationals,
    deadline: float = math.inf,
    max_steps: float = math.inf,
) -> PivotResult:
    """Maximise the dual from any feasible α. The deadline is on the `time.perf_counter` clock."""
    alpha, steps = alpha.copy(), 0
    g = gram.times(terms.coefficients(alpha))[0]
    moving = _free(terms, alpha)
    while time.perf_counter() < deadline and steps < max_steps:
        if len(moving) > 1:
            steps += 1
            direction, longest = _direction(terms, gram, moving, _slopes(terms, alpha, g)[moving])
            length = _step_length(terms, alpha, moving, direction, longest)
            change = zeros(len(alpha))
            change[moving] = direction if length is None else direction * length
            if length is None:
                return PivotResult("ray", change, steps)
            alpha += change
            g = g + gram.times(terms.coefficients(change))[0]
            moving = _free(terms, alpha)
            if length != longest:
                continue
        released = _released(terms, alpha, _slopes(terms, alpha, g), moving)
        if not released:
            return PivotResult("optimum", alpha, steps)
        moving = np.append(moving, released)
    return PivotResult("limit", alpha, steps)


def _free(terms: ExactTerms, alpha: Rationals) -> Indices:
    return np.flatnonzero(
        (alpha > 0) & (alpha < terms.cost) if terms.has_upper_bounds else alpha > 0
    )


def _slopes(terms: ExactTerms, alpha: Rationals, g: Rationals) -> Rationals:
    """The gradient of the dual."""
    return terms.miss(g) - alpha / (2 * terms.cost) if terms.power == 2 else terms.miss(g)


def _released(terms: ExactTerms, alpha: Rationals, slopes: Rationals, free: Indices) -> list[int]:
    """The multiplier to release, or two if none is free. At the optimum, none."""
    # Each term is on its target at one b. Optimality makes that a floor on b, a ceiling, or both.
    kink = terms.sign * slopes
    can_rise, can_fall = (alpha < terms.cost) | (not terms.has_upper_bounds), alpha > 0
    floors = np.flatnonzero(np.where(terms.sign > 0, can_rise, can_fall))
    ceilings = np.flatnonzero(np.where(terms.sign > 0, can_fall, can_rise))
    highest, lowest = floors[kink[floors].argmax()], ceilings[kink[ceilings].argmin()]
    if kink[highest] <= kink[lowest]:
        return []
    if not len(free):
        return [highest, lowest]
    b = kink[free[0]]
    return [highest if kink[highest] - b >= b - kink[lowest] else lowest]


def _direction(
    terms: ExactTerms, gram: RationalGram, moving: Indices, slopes: Rationals
) -> tuple[Rationals, fmpq | None]:
    """Newton's step, and 1 as its longest length.

    If the system is singular, the result is a direction in which the dual is linear, and None.
    """
    size, rows, sign = len(moving), terms.row[moving], terms.sign[moving]
    # The unknowns are the changes in u and b/unit, which keeps K's entries whole.
    entries = np.ones((size + 1, size + 1), dtype=object)
    entries[:size, :size], entries[size, size] = gram.block(rows, rows), 0
    if terms.power == 2:
        entries[range(size), range(size)] += 1 / (2 * gram.unit * terms.cost[moving])
    system = fmpq_mat(entries.tolist())
    try:
        step = system.solve(fmpq_mat(size + 1, 1, [*(slopes / gram.unit * sign), ZERO]))
    except ZeroDivisionError:
        null_vectors = array(system.numer_denom()[0].nullspace()[0])
        flat = sign * null_vectors[:size, 0] * ONE
        rise = total(flat * slopes)
        # Where the dual is level too, go a way on which some multiplier falls to 0.
        if rise < 0 or (rise == 0 and (flat >= 0).all()):
            flat = -flat
        return flat, None
    return sign * array(step)[:size, 0], ONE


def _step_length(
    terms: ExactTerms, alpha: Rationals, moving: Indices, direction: Rationals, longest: fmpq | None
) -> fmpq | None:
    """As far as the bounds and `longest` allow. None if nothing ends the step."""
    falling, rising = direction < 0, (direction > 0) & terms.has_upper_bounds
    now, cost = alpha[moving], terms.cost[moving]
    limits = [*(now[falling] / -direction[falling]), *((cost - now)[rising] / direction[rising])]
    if longest is not None:
        limits.append(longest)
    return min(limits, default=None)
