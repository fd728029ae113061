"""svmqp's own solver for bands. Numba and the methods are imported on the first solve."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from svmqp.backends.native.solve_limits import SolveLimits
from svmqp.core import validation
from svmqp.core.backend import Answer, Backend, Task
from svmqp.core.band import Band, NuBand


class Native(Backend):
    """Interior point, Newton or decomposition, then an active-set finish.

    The raw options are ``max_iter``, counted over all the methods, and ``cache_mb`` for rows of K.
    """

    name = "native"
    warm_starts = True

    def objection(self, task: Task) -> str | None:
        if task.band and task.band.power not in {1, 2}:
            return "it has only linear and squared slack; use a conic backend such as clarabel"
        return super().objection(task)

    def answers(self, task: Task) -> Iterator[Answer]:
        assert task.band is not None
        options = {"max_iter": 1_000_000 + 2_000 * len(task.data), "cache_mb": 1_000.0}
        for name, value in (task.options or {}).items():
            validation.choice("the native backend's option", name, options)
            options[name] = validation.positive(name, value)
        if task.band.trivial:
            yield Answer(dual_coef=np.zeros(len(task.data)), options=options)
            return

        band, limits = task.band, SolveLimits(task.deadline, int(options["max_iter"]))
        bands = [band]
        if isinstance(band, NuBand) and band.tube:
            # At ε = 0 a row's two multipliers cancel, which the plain band avoids. ν = 1 has ε = 0.
            bands.insert(int(band.nu < 1), band.at(0))
        for each in bands:
            for answer in _answers(each, task, limits, options):
                yield answer
                if answer.outcome == "limit":
                    return


def _answers(
    band: Band, task: Task, limits: SolveLimits, options: dict[str, float]
) -> Iterator[Answer]:
    from svmqp.backends.native.problem import Problem
    from svmqp.backends.native.strategy import Strategy

    problem = Problem(band, task.data.space)
    strategy = Strategy(problem, limits, 1e6 * options["cache_mb"])
    start = None if task.start is None else problem.start(task.start, task.start_values)
    for iterate in strategy.iterates(start):
        if iterate.ray is not None:
            ray = problem.coefficients(iterate.ray)
            yield Answer(ray=ray, status="found a ray", outcome="infeasible", options=options)
            continue
        overrun = None if iterate.converged else limits.overrun
        yield Answer(
            dual_coef=problem.coefficients(iterate.u),
            w=None if iterate.w is None else problem.weights(iterate.w),
            status=overrun or ("converged" if iterate.converged else "stalled"),
            outcome="limit" if overrun else "solved",
            iterations=limits.iterations,
            options=options,
        )
