"""From the terms' states at one point of a path to a checked `Solution`."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from svmqp.core.backend import Answer, Task
from svmqp.core.solution import Solution
from svmqp.core.terms import Terms
from svmqp.linalg.arrays import Floats, Indices
from svmqp.paths.parametric_problem import (
    FREE,
    NO_TERM,
    States,
    at_bounds,
    directions,
    partners,
    ridge_by_row,
)
from svmqp.paths.systems import FreeSystem, system_for
from svmqp.paths.tracked_rows import TrackedRows
from svmqp.runner.verify import verify

#: How many free terms may be clipped to a bound that rounding has pushed them past.
_MAX_CLIPPED = 8
_STATUS = "on the path"


def solution_from_states(task: Task, states: States) -> Solution:
    """The point that has these states, found by one linear solve and checked like any answer."""
    started = time.perf_counter()
    solution = verify(task, "path", Answer(outcome="failed"))
    for answer in _answers(task, states):
        solved = time.perf_counter()
        solution = verify(task, "path", answer)
        if solution.status == "optimal":
            timings = {"build": 0, "solve": solved - started, "check": time.perf_counter() - solved}
            return replace(solution, timings=timings)
    return solution


def _answers(task: Task, states: States) -> Iterator[Answer]:
    """The point, and then variants of it whose rounding errors cost less in the objective."""
    terms, rows = task.terms, TrackedRows(task.data)
    assert terms is not None
    free = np.flatnonzero(states == FREE)
    try:
        system = system_for(rows, ridge_by_row(terms, rows.training), terms.row[free], once=True)
    except np.linalg.LinAlgError:
        return
    target, inset = terms.target + terms.offset, _insets(terms, task.tol)
    fixed = at_bounds(states, terms.lower, terms.upper)
    for _ in range(_MAX_CLIPPED):
        u, w = _solve(system, terms, fixed, free, target)
        yield Answer(u=u, w=w, status=_STATUS)
        inner_u, w = _solve(system, terms, fixed, free, target + inset)
        yield Answer(u=inner_u if w is None else u, w=w, status=_STATUS)

        # At a breakpoint some free u is on a bound, and an ill-conditioned system can overshoot it.
        clipped = np.clip(u, terms.lower, terms.upper)
        overshoot = np.abs(u - clipped)[free]
        if not overshoot.any() or len(free) == 1:
            return
        worst = int(overshoot.argmax())
        fixed[free[worst]] = clipped[free[worst]]
        system.remove(worst)
        free = np.delete(free, worst)


def _insets(terms: Terms, tol: float) -> Floats:
    """A small move of each target to the side with no loss, where C cannot multiply f's error."""
    partner = partners(terms)
    half_width = np.abs(terms.offset - terms.offset[partner]) / 2
    room = np.where(partner == NO_TERM, np.inf, half_width)
    return np.asarray(directions(terms) * np.minimum(tol / 100 * terms.unit, room))


def _solve(
    system: FreeSystem, terms: Terms, fixed: Floats, free: Indices, target: Floats
) -> tuple[Floats, Floats | None]:
    """u, and w if the system has coordinates, with one round of iterative refinement."""
    u, training = fixed.copy(), system.rows.training
    system.set_fixed(terms.by_row(fixed, training))
    first = system.solve(target[free])
    u[free] = first.u

    system.set_fixed(np.zeros(training))
    correction = system.solve(target[free] - first.f[system.free], math.fsum(u.tolist()))
    u[free] += correction.u
    if first.w is None or correction.w is None:
        return u, None
    return u, first.w + correction.w
