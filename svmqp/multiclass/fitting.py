"""Solve every subproblem, within one time limit and on as many threads as is safe."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any

from svmqp import backends
from svmqp.core import validation
from svmqp.core.backend import Backend, Task
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.core.solution import Solution
from svmqp.linalg import threads
from svmqp.linalg.jit import clock
from svmqp.multiclass.solutions import Solutions
from svmqp.multiclass.subproblems import Split, naming
from svmqp.multiclass.together import solve_together, suits_a_batch
from svmqp.runner.solve import solve_allowing_no_margin


def solve_each(
    formulation: Formulation,
    parts: Split,
    *,
    backend: str | Backend = "auto",
    tol: float = 1e-8,
    time_limit: float | None = None,
    n_jobs: int | None = None,
    start: Sequence[Solution] | None = None,
    options: Mapping[str, Any] | None = None,
) -> Sequence[Solution]:
    """One solution for each subproblem. `start` has one for each too.

    The native backend first takes the small ones together, in up to half of the time.

    `time_limit` is for them all. Each gets an equal share, so that none is left with nothing.
    Time that the quick ones do not use is then shared among those that were cut short.
    """
    subproblems = parts.subproblems
    if start is not None and len(start) != len(subproblems):
        raise InputError(
            f"start has {len(start)} solutions for {len(subproblems)} subproblems; "
            "give solutions for the same classes and scheme."
        )
    validation.positive("tol", tol)  # here, so that the error does not name a subproblem
    deadline = clock() + validation.time_limit(time_limit)
    # To choose the backend means building a subproblem, so it waits until it is needed.
    solver = cache(partial(chosen_backend, formulation, parts, backend))
    solve_data = partial(
        solve_allowing_no_margin, formulation, backend=backend, tol=tol, options=options
    )
    best: dict[int, Solution] = {}
    cut_short: set[int] = set()

    def solve_one(position: int, share: float) -> None:
        subproblem, previous, began = subproblems[position], best.get(position), clock()
        seconds = max(min(share, deadline - began), 1e-9)
        initial = None if start is None else start[position]
        if previous and solver().warm_starts:
            initial = previous
        with naming(parts, subproblem):
            solution = solve_data(subproblem.data, time_limit=seconds, start=initial)
        subproblem.release()
        best[position] = previous if previous and previous.gap < solution.gap else solution
        if solution.status == "limit" and clock() - began >= seconds:
            cut_short.add(position)

    with threads.limited(validation.n_jobs(n_jobs)):
        checked = {}
        batched = options is None and suits_a_batch(formulation, parts)
        if batched and solver() is backends.get("native"):
            checked = solve_together(formulation, parts, tol, (deadline - clock()) / 2, start)
        waiting = [position for position in range(len(subproblems)) if position not in checked]
        while waiting:
            share = (deadline - clock()) / len(waiting)
            work = {position: len(subproblems[position].rows) ** 2 for position in waiting}
            parallel = len(work) > 1 and is_thread_safe(solver())
            _largest_first(partial(solve_one, share=share), work, parallel)
            waiting = sorted(cut_short) if clock() < deadline else []
            cut_short.clear()
    return Solutions(tuple(checked.get(p) or best[p] for p in range(len(subproblems))))


def chosen_backend(formulation: Formulation, parts: Split, backend: str | Backend) -> Backend:
    """The backend that `solve` will use. For "auto", that depends on the formulation."""
    if backend != "auto":
        return backends.get(backend)
    data = parts.subproblems[0].data
    try:
        return backends.default_for(Task.of(formulation, data, tol=1.0))
    except InputError:  # `solve` will raise it too, and then the subproblem is named
        return backends.get("native")


def is_thread_safe(backend: Backend) -> bool:
    """Whether the backend is made for svmqp's threads. CVXPY is not, nor need a user's be."""
    return backend._own_threads


def _largest_first(run: Callable[[int], None], work: Mapping[int, int], parallel: bool) -> None:
    """Run each position of `work`.

    One that is more than a thread's share of the remaining work runs alone, with every thread.
    The others take a thread each, if `parallel`.
    """
    order = deque(sorted(work, key=lambda position: -work[position]))
    remaining = sum(work.values())
    while order and (not parallel or work[order[0]] * threads.count() > remaining):
        remaining -= work[order[0]]
        run(order.popleft())
    threads.each(run, order, math.inf)
