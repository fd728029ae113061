"""Solve one formulation on one data set."""

from __future__ import annotations

import contextlib
import math
import time
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from svmqp import backends
from svmqp.core import validation
from svmqp.core.backend import Answer, Backend, Task
from svmqp.core.band import Band, NuBand
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError, NoMargin, Notice
from svmqp.core.formulation import Formulation
from svmqp.core.solution import Solution, model_of
from svmqp.linalg import threads
from svmqp.runner.verify import verify

_SETTLED = {"optimal", "infeasible", "unbounded"}


def solve(
    formulation: Formulation,
    data: Dataset,
    *,
    backend: str | Backend = "auto",
    tol: float = 1e-8,
    time_limit: float | None = None,
    options: Mapping[str, Any] | None = None,
    start: Solution | None = None,
    n_jobs: int | None = None,
) -> Solution:
    """Solve a formulation, and check the answer against the data.

    Parameters
    ----------
    backend : str or Backend
        "auto" is native for a built-in formulation with linear or squared slack, and otherwise
        Clarabel. A CVXPY backend solves the problem as written.
    tol : float
        The relative duality gap to reach. A backend that misses it is tightened and run again.
    time_limit : float, optional
        Seconds, after which the best point so far is returned with its gap.
    options : mapping, optional
        Raw options for the solver. It then runs once, and `tol` only judges the result.
    start : Solution, optional
        A solution on the same rows, from which the native backend starts.
    n_jobs : int, optional
        Threads for the native backend and the checks; -1 is one for each core. By default, as many
        as BLAS is allowed, which follows threadpoolctl and ``OMP_NUM_THREADS``.

    Returns
    -------
    Solution
        What the solver did is its `status`, never an exception.
    """
    started = time.perf_counter()
    validation.instance("formulation", formulation, Formulation, "fm.Classification(C=1)")
    validation.instance("data", data, Dataset, "svmqp.Dataset(X, y)")
    if options is not None:
        validation.instance("options", options, Mapping, "{'max_iter': 100}")
    band = formulation.band(data)
    task = Task(
        formulation,
        data,
        band,
        tol=validation.positive("tol", tol),
        deadline=started + validation.time_limit(time_limit),
        options=options,
    )
    task = task if start is None else started_from(start, task)
    solver = backend_for(task, backend)
    if start is not None and not solver.warm_starts:
        message = f"{solver.name} cannot start from a given point, so start is ignored."
        warnings.warn(message, Notice, stacklevel=2)
    with threads.limited(validation.n_jobs(n_jobs)):
        solution = run(task, solver)
    if solution.witness is not None and solution.status == "optimal":
        warnings.warn(f"{solution.reason}.", NoMargin, stacklevel=2)
    return solution


def backend_for(task: Task, backend: str | Backend) -> Backend:
    """The backend that is meant, once it has agreed to take the task."""
    if backend == "auto":
        backend = "clarabel" if backends.get("native").objection(task) else "native"
    solver = backends.get(backend)
    if objection := solver.objection(task):
        raise InputError(f"{solver.name} cannot solve {task.formulation.label}: {objection}.")
    return solver


def run(task: Task, solver: Backend) -> Solution:
    """Solve a task whose arguments have been checked."""
    with threads.team() if solver.name == "native" else contextlib.nullcontext():
        best, band = _best(task, solver), task.band
    may_be_void = band and (band.hard or (isinstance(band, NuBand) and not band.tube))
    if may_be_void and best.status not in _SETTLED and solver.name != "native":
        # A solver's word for infeasibility, or for w = 0, proves nothing, and its silence no more.
        search = _best(replace(task, options=None), backends.get("native"))
        if search.witness is not None:
            own = ("backend", "backend_status", "options", "iterations", "timings")
            best = replace(search, **{name: getattr(best, name) for name in own})
    return best


def _best(task: Task, backend: Backend) -> Solution:
    """Check the backend's answers until one settles the matter, and return the best."""
    started, build, check = time.perf_counter(), 0.0, 0.0
    best = None
    for answer in backend.answers(task):
        answered = time.perf_counter()
        solution = verify(task, backend.name, answer)
        build, check = build + answer.build_time, check + time.perf_counter() - answered
        if best is None or solution.status in _SETTLED or solution.gap < best.gap:
            best = solution
        if best.status in _SETTLED:
            break
        if task.seconds_left <= 0:
            reached = (
                f"with a gap of {best.gap:.1e}" if math.isfinite(best.gap) else "with no point"
            )
            reason = f"the time limit passed {reached}; allow more time"
            best = replace(best, status="limit", reason=reason)
            break
    best = best or verify(task, backend.name, Answer(status="no answer", outcome="failed"))
    spent = time.perf_counter() - started
    return replace(best, timings={"build": build, "solve": spent - build - check, "check": check})


def started_from(start: Solution, task: Task) -> Task:
    """The task, with the coefficients of `start` in its own units."""
    data = task.data
    validation.instance("start", start, Solution, "the result of svmqp.solve")
    if len(start.data) != len(data):
        raise InputError(
            f"start was solved on {len(start.data)} rows but the data has {len(data)}; "
            "give a solution on the same rows."
        )
    factor = _conversion(start, task.band)
    if factor is None or start.dual_coef is None:
        return task
    model, same = model_of(start), start.data.space is data.space
    values = factor * (model.fitted - model.intercept) if same else None
    return replace(task, start=factor * start.dual_coef, start_values=values)


def _conversion(start: Solution, band: Band | None) -> float | None:
    """What takes coefficients to this band's units, with rows at a bound kept at the bound."""
    old = start.formulation.band(start.data)
    if start.dual_coef is None or band is None or old is None or old.trivial:
        return None
    if isinstance(old, NuBand) or isinstance(band, NuBand):
        return None if old.hard or band.hard else band.C / old.C
    bounded = old.power == band.power == 1 and not (old.hard or band.hard)
    if bounded and (np.abs(start.dual_coef) >= (1 - 1e-6) * old.cost)[old.weight > 0].any():
        return band.C / old.C
    return band.unit / old.unit
