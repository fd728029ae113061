"""From the rows' states at one point of a path to a checked `Solution`."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from svmqp.core.backend import Answer, Task
from svmqp.core.solution import Solution
from svmqp.judge import judge
from svmqp.paths.line import ON_LO, States, limits, members_of, pinned, ridge
from svmqp.paths.points import Points
from svmqp.paths.systems import system_for

#: How many members may be pinned to a bound that rounding has pushed them past.
_PINS = 8


def rebuilt(task: Task, states: States) -> Solution:
    """The point that has these states, by one linear solve, and the judge's word on it."""
    started, solution = time.perf_counter(), judge(task, "path", Answer(outcome="failed"))
    for answer in _answers(task, states):
        solved = time.perf_counter()
        solution = judge(task, "path", answer)
        if solution.status == "optimal":
            timings = {"build": 0, "solve": solved - started, "check": time.perf_counter() - solved}
            return replace(solution, timings=timings)
    return solution


def _answers(task: Task, states: States) -> Iterator[Answer]:
    assert task.band is not None
    (lo, hi, cap), points = limits(task.band), Points(task.data)
    try:
        system = system_for(points, ridge(task.band), members_of(states), moving=False)
    except np.linalg.LinAlgError:
        return
    load = pinned(states, cap)
    least, most = np.where(states == ON_LO, 0, -cap), np.where(states == ON_LO, cap, 0)
    for _ in range(_PINS):
        members, u = system.members, load.copy()
        system.set_load(load)
        point = system.solve(np.where(states == ON_LO, lo, hi)[members])
        u[members] = point.u
        yield Answer(dual_coef=u, w=point.w, status="on the path")
        # At a breakpoint a member is at the end of its range, and nearly dependent members blur it.
        allowed = np.clip(point.u, least[members], most[members])
        worst = int(np.abs(point.u - allowed).argmax())
        if point.u[worst] == allowed[worst] or len(members) == 1:
            return
        load[members[worst]] = allowed[worst]
        system.remove(worst)
