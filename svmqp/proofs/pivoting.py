"""An active-set method on the dual, in rationals.

The free multipliers are those strictly between their bounds. Each step moves them towards the best
point of their face, and either reaches it or puts one of them on a bound. At the best point, the
multiplier that breaks its optimality condition most is released. Since the free ones have room on
both sides, the next step has a positive length and raises the dual. So no face's best point is
visited twice, and the method ends, however degenerate the data.
"""

from __future__ import annotations

import math
import time
from dataclasses import dataclass
from typing import Literal

import numpy as np
from flint import fmpq, fmpq_mat

from svmqp.linalg.arrays import Indices
from svmqp.proofs.edges import Edges
from svmqp.proofs.kernels import RationalGram
from svmqp.proofs.rationals import ONE, ZERO, Rationals, array, total, zeros


@dataclass(frozen=True, eq=False)
class Outcome:
    """`alpha` is the optimum, a ray along which the dual has no end, or the last point reached."""

    kind: Literal["optimum", "ray", "limit"]
    alpha: Rationals
    steps: int


def pivot(
    edges: Edges,
    gram: RationalGram,
    alpha: Rationals,
    deadline: float = math.inf,
    most_steps: float = math.inf,
) -> Outcome:
    """Maximise the dual from any feasible α. The deadline is on the `time.perf_counter` clock."""
    alpha, steps = alpha.copy(), 0
    g = gram.times(edges.by_row(alpha))[0]
    moving = _free(edges, alpha)
    while time.perf_counter() < deadline and steps < most_steps:
        if len(moving) > 1:
            steps += 1
            direction, longest = _direction(edges, gram, moving, _slopes(edges, alpha, g)[moving])
            length = _step_length(edges, alpha, moving, direction, longest)
            change = zeros(len(alpha))
            change[moving] = direction if length is None else direction * length
            if length is None:
                return Outcome("ray", change, steps)
            alpha += change
            g = g + gram.times(edges.by_row(change))[0]
            moving = _free(edges, alpha)
            if length != longest:
                continue
        released = _released(edges, alpha, _slopes(edges, alpha, g), moving)
        if not released:
            return Outcome("optimum", alpha, steps)
        moving = np.append(moving, released)
    return Outcome("limit", alpha, steps)


def _free(edges: Edges, alpha: Rationals) -> Indices:
    return np.flatnonzero((alpha > 0) & (alpha < edges.cost) if edges.capped else alpha > 0)


def _slopes(edges: Edges, alpha: Rationals, g: Rationals) -> Rationals:
    """The gradient of the dual."""
    return edges.miss(g) - alpha / (2 * edges.cost) if edges.power == 2 else edges.miss(g)


def _released(edges: Edges, alpha: Rationals, slopes: Rationals, free: Indices) -> list[int]:
    """At the best point of a face: the multiplier to release, two if none is free, or none."""
    wanted = edges.sign * slopes  # the b at which each multiplier is content to stay
    rises, falls = (alpha < edges.cost) | (not edges.capped), alpha > 0
    floors = np.flatnonzero(np.where(edges.sign > 0, rises, falls))
    ceilings = np.flatnonzero(np.where(edges.sign > 0, falls, rises))
    highest, lowest = floors[wanted[floors].argmax()], ceilings[wanted[ceilings].argmin()]
    if wanted[highest] <= wanted[lowest]:
        return []
    if not len(free):
        return [highest, lowest]
    b = wanted[free[0]]
    return [highest if wanted[highest] - b >= b - wanted[lowest] else lowest]


def _direction(
    edges: Edges, gram: RationalGram, moving: Indices, slopes: Rationals
) -> tuple[Rationals, fmpq | None]:
    """Newton's step and the length 1 or, if the face is flat some way, that way and no length."""
    size, rows, sign = len(moving), edges.row[moving], edges.sign[moving]
    # The unknowns are the changes in u and b/unit, which keeps K's entries whole.
    entries = np.ones((size + 1, size + 1), dtype=object)
    entries[:size, :size], entries[size, size] = gram.block(rows, rows), 0
    if edges.power == 2:
        entries[range(size), range(size)] += 1 / (2 * gram.unit * edges.cost[moving])
    system = fmpq_mat(entries.tolist())
    try:
        step = system.solve(fmpq_mat(size + 1, 1, [*(slopes / gram.unit * sign), ZERO]))
    except ZeroDivisionError:
        flat = sign * array(system.numer_denom()[0].nullspace()[0])[:size, 0] * ONE
        rise = total(flat * slopes)
        # Where the dual is level too, go a way on which some multiplier falls to 0.
        return -flat if rise < 0 or (rise == 0 and (flat >= 0).all()) else flat, None
    return sign * array(step)[:size, 0], ONE


def _step_length(
    edges: Edges, alpha: Rationals, moving: Indices, direction: Rationals, longest: fmpq | None
) -> fmpq | None:
    """As far as the bounds and `longest` allow. None if nothing ends the step."""
    falling, rising = direction < 0, (direction > 0) & edges.capped
    room = edges.cost[moving] - alpha[moving]
    ends = [*(alpha[moving][falling] / -direction[falling]), *(room[rising] / direction[rising])]
    return min(ends if longest is None else [*ends, longest], default=None)
