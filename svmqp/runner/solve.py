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
from svmqp.backends.cvxpy.rays import RaySearch
from svmqp.backends.cvxpy.solvers import CLARABEL
from svmqp.core import validation
from svmqp.core.backend import Answer, Backend, Task
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError, NoMargin, Notice, Unsupported
from svmqp.core.formulation import Formulation, overrides
from svmqp.core.solution import Solution, model_of, terms_point, updated
from svmqp.core.terms import Terms
from svmqp.linalg import threads
from svmqp.linalg.arrays import max_where
from svmqp.recognition.recognise import RecognisedTerms
from svmqp.runner.notices import notices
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
        "auto" is native where the formulation has terms that suit it, and otherwise Clarabel.
        For terms that were recognised, Clarabel also takes over if `options` are given, or if
        native falls short. A CVXPY backend solves the problem as written.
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
    solution = solve_allowing_no_margin(
        formulation,
        data,
        backend=backend,
        tol=tol,
        time_limit=time_limit,
        options=options,
        start=start,
        n_jobs=n_jobs,
    )
    if solution.witness is not None and solution.status == "optimal":
        warnings.warn(f"{solution.reason}.", NoMargin, stacklevel=2)
    return solution


def solve_allowing_no_margin(
    formulation: Formulation,
    data: Dataset,
    *,
    backend: str | Backend,
    tol: float,
    time_limit: float | None,
    options: Mapping[str, Any] | None = None,
    start: Solution | None = None,
    n_jobs: int | None = None,
) -> Solution:
    """`solve` with no `NoMargin` warning, for a caller that reports w = 0 in its own way.

    Filtering the warning would change the whole process, and is not safe on several threads.
    """
    started = time.perf_counter()
    validation.instance("formulation", formulation, Formulation, "fm.Classification(C=1)")
    validation.instance("data", data, Dataset, "svmqp.Dataset(X, y)")
    if options is not None:
        validation.instance("options", options, Mapping, "{'max_iter': 100}")
    task = Task.of(
        formulation,
        data,
        tol=validation.positive("tol", tol),
        deadline=started + validation.time_limit(time_limit),
        options=options,
    )
    task = task if start is None else started_from(start, task)
    solver = backend_for(task, backend)
    if start is not None and not solver.warm_starts:
        message = f"{solver.name} cannot start from a given point, so start is ignored."
        warnings.warn(message, Notice, stacklevel=3)
    with threads.limited(validation.n_jobs(n_jobs)):
        solution = run(task, solver, automatic=backend == "auto")
    for message in notices(task, solution):
        warnings.warn(message, Notice, stacklevel=3)
    return solution


def backend_for(task: Task, backend: str | Backend) -> Backend:
    """The backend that is meant, once it has agreed to take the task."""
    solver = backends.default_for(task) if backend == "auto" else backends.get(backend)
    if objection := solver.objection(task):
        raise Unsupported(f"{solver.name} cannot solve {task.formulation.label}: {objection}.")
    return solver


def run(task: Task, solver: Backend, *, automatic: bool = False) -> Solution:
    """Solve a task whose arguments have been checked. `automatic` lets another backend step in."""
    best = _best(task, solver)
    if best.status in _SETTLED or task.terms is None:
        return best
    # A solver's word for infeasibility, or for w = 0, proves nothing, and its silence no more.
    for searcher in _witness_searchers(task, task.terms, solver, best):
        search = _best(replace(task, options=None), searcher)
        if search.witness is not None:
            own = ("backend", "backend_status", "options", "iterations", "timings")
            return updated(search, **{name: getattr(best, name) for name in own})
    may_step_in = automatic and isinstance(task.terms, RecognisedTerms) and task.seconds_left > 0
    if may_step_in and solver is not CLARABEL:
        second = _best(task, CLARABEL)
        return second if second.gap < best.gap else best
    return best


def _witness_searchers(task: Task, terms: Terms, solver: Backend, best: Solution) -> list[Backend]:
    """The backends that might show why `solver` did not reach an optimum."""
    if isinstance(terms, RecognisedTerms):
        stopped_as_asked = task.options is not None and math.isfinite(best.gap)
        return (
            [] if stopped_as_asked or task.seconds_left <= 0 else [RaySearch(terms.reduction.conic)]
        )
    default = backends.default_for(task)
    return [default] if default is not solver and _may_need_witness(terms) else []


def _may_need_witness(terms: Terms) -> bool:
    """Whether the constraints could be infeasible, or w could be 0 for want of any target."""
    return bool((terms.is_constraint & terms.has_row).any() or not terms.target.any())


def _best(task: Task, backend: Backend) -> Solution:
    with threads.team() if backend._own_threads else contextlib.nullcontext():
        return _first_settled(task, backend)


def _first_settled(task: Task, backend: Backend) -> Solution:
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
            best = updated(best, status="limit", reason=reason)
            break
    best = best or verify(task, backend.name, Answer(status="no answer", outcome="failed"))
    spent = time.perf_counter() - started
    timings = {"build": task.build_time + build, "solve": spent - build - check, "check": check}
    return updated(best, timings=timings)


def started_from(start: Solution, task: Task) -> Task:
    """The task, with the coefficients of `start` in its own units."""
    data = task.data
    validation.instance("start", start, Solution, "the result of svmqp.solve")
    if len(start.data) != len(data):
        raise InputError(
            f"start was solved on {len(start.data)} rows but the data has {len(data)}; "
            "give a solution on the same rows."
        )
    factor = _conversion(start, task.terms)
    if factor is None or start.dual_coef is None:
        return task
    values = None
    if start.data.space is data.space and not overrides(start.formulation, "decision_values"):
        model = model_of(start)
        values = factor * (model.roughly_fitted - model.intercept)
    return replace(task, start=factor * start.dual_coef, start_values=values)


def _conversion(start: Solution, new: Terms | None) -> float | None:
    """What takes coefficients to the new terms' units, with those at a bound kept at the bound."""
    point = terms_point(start)
    if start.dual_coef is None or new is None or point is None:
        return None
    old = point.terms
    if old.trivial or new.features is not None:
        return None
    old_cost, new_cost = _largest_cost(old), _largest_cost(new)
    by_cost = new_cost / old_cost if old_cost and new_cost else None
    if old.q.any() or new.q.any():  # Σu is then fixed, in proportion to the cost
        return by_cost
    u = old.split(start.dual_coef)
    at_bound = (u != 0) & ((u >= (1 - 1e-6) * old.upper) | (u <= (1 - 1e-6) * old.lower))
    return by_cost if by_cost and at_bound.any() else new.unit / old.unit


def _largest_cost(terms: Terms) -> float:
    """The widest finite box for a row of weight 1, which is C for a hinge. 0 if there is none."""
    costs = (terms.upper - terms.lower) / terms.weight
    return max_where(costs, np.isfinite(costs), 0)
