"""From the rows' states at one point of a path to a checked `Solution`."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from svmqp.core.backend import Answer, Task
from svmqp.core.solution import Solution
from svmqp.linalg.arrays import Floats
from svmqp.paths.line import ON_LO, States, limits, members_of, pinned, ridge
from svmqp.paths.points import Points
from svmqp.paths.systems import System, system_for
from svmqp.runner.verify import verify

#: How many members may be pinned to a bound that rounding has pushed them past.
_PINS = 8
_SAID = "on the path"


def rebuilt(task: Task, states: States) -> Solution:
    """The point that has these states, by one linear solve, and the judge's word on it."""
    started, solution = time.perf_counter(), verify(task, "path", Answer(outcome="failed"))
    for answer in _answers(task, states):
        solved = time.perf_counter()
        solution = verify(task, "path", answer)
        if solution.status == "optimal":
            timings = {"build": 0, "solve": solved - started, "check": time.perf_counter() - solved}
            return replace(solution, timings=timings)
    return solution


def _answers(task: Task, states: States) -> Iterator[Answer]:
    """The point, and then the same point with its rounding errors pushed to the harmless side."""
    band = task.band
    assert band is not None
    lo, hi, cap = limits(band)
    try:
        system = system_for(Points(task.data), ridge(band), members_of(states), moving=False)
    except np.linalg.LinAlgError:
        return
    on_lo, load = states == ON_LO, pinned(states, cap)
    least, most = np.where(on_lo, 0, -cap), np.where(on_lo, cap, 0)
    # A large C multiplies the rounding in f on an edge, but not a hair's breadth inside it.
    hair = np.where(on_lo, 1, -1) * np.minimum(task.tol / 100 * band.unit, (hi - lo) / 2)
    for _ in range(_PINS):
        members = system.members
        edges = np.where(on_lo, lo, hi)[members]
        u, w = _solved(system, load, edges)
        yield Answer(dual_coef=u, w=w, status=_SAID)
        inner, w = _solved(system, load, edges + hair[members])
        yield Answer(dual_coef=inner if w is None else u, w=w, status=_SAID)
        # At a breakpoint a member is at the end of its range, and nearly dependent members blur it.
        allowed = np.clip(u, least, most)[members]
        worst = int(np.abs(u[members] - allowed).argmax())
        if u[members[worst]] == allowed[worst] or len(members) == 1:
            return
        load[members[worst]] = allowed[worst]
        system.remove(worst)


def _solved(system: System, load: Floats, target: Floats) -> tuple[Floats, Floats | None]:
    """u, and w if the system has coordinates, with one round of iterative refinement."""
    u, members = load.copy(), system.members
    system.set_load(load)
    first = system.solve(target)
    u[members] = first.u
    system.set_load(np.zeros(len(u)))
    second = system.solve(target - first.f[members], math.fsum(u.tolist()))
    u[members] += second.u
    return u, None if first.w is None or second.w is None else first.w + second.w
