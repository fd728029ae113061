"""Solve the jobs of a plan in this process."""

from __future__ import annotations

import functools
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from svmqp.core.backend import Answer, Backend, Task
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.kernels import RBF
from svmqp.core.solution import Solution
from svmqp.formulations import Classification
from svmqp.runner.solve import backend_for, run, solve, started_from
from svmqp.sweeps.job_result import JobResult, result_of
from svmqp.sweeps.plan import Job, Plan


class Worker:
    """Keeps compilations, and the last solution, from one job to the next."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._cache: dict[Any, Any] = {}
        self._last: Solution | None = None

    def prepare(self, position: int) -> None:
        """Pay for imports and Numba's compilation, so that they count against no job's time."""
        job = self.plan.jobs[position]
        if job.uses_cvxpy:
            _warm_up("clarabel")
        _warm_up(job.backend if isinstance(job.backend, str) else _ONLY_CHECKS)

    def run(self, position: int, *, warm: bool) -> JobResult:
        """Solve a job, starting from the last solution if `warm`. An exception becomes a result."""
        start = self._last if warm else None
        self._last = None
        try:
            self._last = self._solve(self.plan.jobs[position], start)
        except InputError as error:
            return JobResult(status="unsupported", reason=str(error).rstrip("."))
        except Exception as error:
            self._cache.clear()
            return JobResult(status="failed", reason=f"the solve raised {error!r}")
        return result_of(self._last, with_model=self.plan.with_models)

    def _solve(self, job: Job, start: Solution | None) -> Solution:
        plan, data = self.plan, self.plan.datasets[job.data]
        deadline = time.perf_counter() + plan.time_limit
        task = Task.of(job.formulation, data, job.tol, deadline=deadline, cache=self._cache)
        solver = backend_for(replace(task, options=plan.options or None), job.backend)
        if plan.options is not None:
            task = replace(task, options={**solver.options_for(job.tol), **plan.options})
        if start is not None and start.status == "optimal":
            task = started_from(start, task)
        return run(task, solver, automatic=job.backend == "auto" and plan.options is None)


class _OnlyChecks(Backend):
    """Stands in for a user's backend, which must not be run on other problems than theirs."""

    def answers(self, task: Task) -> Iterator[Answer]:
        yield Answer(dual_coef=task.data.signs)


_ONLY_CHECKS = _OnlyChecks()


@functools.cache
def _warm_up(backend: str | Backend) -> None:
    """Solve two tiny problems, once in each process."""
    x = np.arange(16.0)
    for kernel in (None, RBF(0.1)):
        solve(Classification(10), Dataset(x, x % 3 > 0, kernel), backend=backend)
