"""Solve the jobs of a plan in this process."""

from __future__ import annotations

import functools
import time
from dataclasses import replace
from typing import Any

import numpy as np

from svmqp import runner
from svmqp.core.backend import Task
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.kernels import RBF
from svmqp.core.solution import Solution
from svmqp.formulations import Classification
from svmqp.sweeps.outcome import Outcome, outcome_of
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
        name = "clarabel" if job.uses_cvxpy and job.backend_name == "auto" else job.backend
        if not isinstance(name, str):
            name = "clarabel" if job.uses_cvxpy else ""
        if name:
            _warm_up(name)

    def run(self, position: int, *, follows: bool) -> Outcome:
        """Solve a job, from the last solution if it `follows` that. What it raises is a row."""
        start, self._last = self._last if follows else None, None
        try:
            self._last = self._solve(self.plan.jobs[position], start)
        except InputError as error:
            return Outcome(status="unsupported", reason=str(error).rstrip("."))
        except Exception as error:
            self._cache.clear()
            return Outcome(status="failed", reason=f"the solve raised {error!r}")
        return outcome_of(self._last, with_model=self.plan.with_models)

    def _solve(self, job: Job, start: Solution | None) -> Solution:
        plan, data = self.plan, self.plan.datasets[job.data]
        deadline, band = time.perf_counter() + plan.time_limit, job.formulation.band(data)
        task = Task(job.formulation, data, band, job.tol, deadline, cache=self._cache)
        solver = runner.backend_for(task, job.backend)
        if plan.options is not None:
            task = replace(task, options={**solver.options_for(job.tol), **plan.options})
        if start is not None and start.status == "optimal":
            task = runner.started_from(start, task)
        return runner.run(task, solver)


@functools.cache
def _warm_up(backend: str) -> None:
    x = np.arange(16.0)
    for kernel in (None, RBF(0.1)):
        runner.solve(Classification(10), Dataset(x, x % 3 > 0, kernel), backend=backend)
