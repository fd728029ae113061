"""svmqp's own solver for `Terms`. Numba and the methods are imported on the first solve."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from svmqp.backends.native.solve_limits import MOST_DENSE, SolveLimits
from svmqp.core import validation
from svmqp.core.backend import Answer, Backend, Task
from svmqp.core.terms import Terms
from svmqp.linalg.arrays import disjoint_columns, entries_by_row
from svmqp.linalg.jit import clock


class Native(Backend):
    """Interior point, Newton or decomposition, and then an active-set method to make it exact.

    The raw options are ``max_iter``, counted over all the methods, and ``cache_mb`` for rows of K.
    """

    name = "native"
    warm_starts = True
    _own_threads = True

    def objection(self, task: Task) -> str | None:
        if task.terms is None:
            return "it has no terms; use a CVXPY backend such as clarabel"
        if task.terms.power != 2:
            return "it has only linear and squared slack; use a conic backend such as clarabel"
        E = task.terms.E
        if E.shape[1] > MOST_DENSE and np.count_nonzero(entries_by_row(E) > 1) > MOST_DENSE:
            coupled = np.count_nonzero(~disjoint_columns(E))
            if coupled > MOST_DENSE:
                return f"it has {coupled:,} unpenalised variables that share terms; use clarabel"
        return None

    def answers(self, task: Task) -> Iterator[Answer]:
        terms = task.terms
        assert terms is not None
        options = {"max_iter": 1_000_000 + 2_000 * len(task.data), "cache_mb": 1_000.0}
        for name, value in (task.options or {}).items():
            validation.choice("the native backend's option", name, options)
            options[name] = validation.positive(name, value)
        if terms.trivial:
            yield Answer(u=terms.completed(np.zeros(len(terms))), options=options)
            return

        answers = _answers(task, terms, options)
        while True:
            try:
                with np.errstate(all="ignore"):  # the checks catch whatever an overflow spoils
                    answer = next(answers)
            except (StopIteration, FloatingPointError, np.linalg.LinAlgError):
                return
            yield answer
            if answer.outcome == "limit":
                return


def _answers(task: Task, terms: Terms, options: dict[str, float]) -> Iterator[Answer]:
    from svmqp.backends.native.problem import Problem
    from svmqp.backends.native.strategy import Strategy

    limits = SolveLimits(clock() + task.seconds_left, int(options["max_iter"]))
    problem = Problem(terms, task.space)
    scaling = problem.scaling
    start = None if task.start is None else problem.start(task.start, task.start_values)
    strategy = Strategy(problem, limits, 1e6 * options["cache_mb"], task.tol)
    for iterate in strategy.iterates(start):
        if iterate.ray is not None:
            ray = scaling.given_u(iterate.ray)
            yield Answer(ray=ray, status="found a ray", outcome="infeasible", options=options)
            continue
        u, w, z = scaling.given_u(iterate.u), None, None
        if iterate.w is not None:
            w = problem.given_w(iterate.w)
        if iterate.z is not None and (w is not None or problem.points.features is None):
            z = scaling.given_z(iterate.z, w)
        overrun = None if iterate.converged else limits.overrun
        yield Answer(
            u=u,
            w=w,
            z=z,
            status=overrun or ("converged" if iterate.converged else "stalled"),
            outcome="limit" if overrun else "solved",
            iterations=limits.iterations,
            options=options,
        )
