"""The solves that a report's plots need beyond those of the study, in a bounded time."""

from __future__ import annotations

import contextlib
import itertools
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp import formulations as fm
from svmqp.backends import get as get_backend
from svmqp.comparator.threshold import NuThreshold
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.core.solution import Solution, has_model
from svmqp.runner.solve import solve
from svmqp.studies.claims import just_above
from svmqp.studies.findings import names_of, setting_of
from svmqp.studies.result import Study

Progress = Callable[[int, int, str], object]

#: Seconds for each of the three kinds of plot. What is not solved by then is left out.
SECONDS = 8.0
_BELOW, _ABOVE, _DECADES = 16, 6, 6


@dataclass(frozen=True)
class Curves:
    """Solutions of the regressors that the report draws beside the classifier."""

    #: The regressor at `checked_setting`, if it could be solved.
    tubes: Sequence[Solution]
    #: On both sides of the threshold.
    across: Sequence[Solution]
    #: (R) and (R″) as ε nears 1, on each backend at its own default settings.
    near_one: Sequence[Solution]
    #: Whether time ran out before all were solved.
    cut_short: bool


@dataclass(frozen=True)
class _Job:
    formulation: Formulation
    backend: str = "auto"
    options: dict[str, Any] | None = None


def gather(study: Study, progress: Progress | None = None, seconds: float = SECONDS) -> Curves:
    """Every solve starts cold, so that a curve is independent of the classifier's solution."""
    plans = _tubes(study), _across_threshold(study), _near_one(study)
    names = "tubes", "distance from the classifier", "error as ε nears 1"
    total, done = sum(map(len, plans)), itertools.count()
    results: list[list[Solution | None]] = []
    for name, jobs in zip(names, plans, strict=True):
        deadline, solutions = time.perf_counter() + seconds, []
        for job in jobs:
            if progress:
                progress(next(done), total, f"report: {name}")
            with contextlib.suppress(InputError):  # a backend that the study took only in part
                solutions.append(_solve(job, study, deadline - time.perf_counter()))
        results.append(solutions)
    cut_short = any(solution is None for solutions in results for solution in solutions)
    tubes, across, near_one = ([*filter(None, solutions)] for solutions in results)
    return Curves([*filter(has_model, tubes)], across, near_one, cut_short)


def checked_setting(study: Study) -> float:
    """The ε, or for the ν theorem the C, of the regressor that the report draws and states.

    It is one that the study checked: within the theorem's scope if there is one, or else outside.
    If it checked only ε ≥ 1, where there is nothing to draw, it is just above a.
    """
    for claim in ("theorem", names_of(study).outside):
        for check in study.checks:
            if check.claim == claim:
                return setting_of(check)
    return min(just_above(study.threshold), 1 - 1e-12)


def regressor(study: Study, setting: float) -> Formulation:
    svc = study.classifier.formulation
    assert isinstance(svc, fm.Classification | fm.NuClassification)
    return svc.as_regression(setting)


def _tubes(study: Study) -> list[_Job]:
    return [_Job(regressor(study, checked_setting(study)))]


def _across_threshold(study: Study) -> list[_Job]:
    found = study.threshold
    if isinstance(found, NuThreshold):
        eighths = sorted(range(1, 25), key=lambda step: -math.gcd(step, 8))  # coarse to fine
        settings = [found.C_star * step / 8 for step in eighths]
    else:
        settings = [epsilon for epsilon in _epsilons(found.a) if epsilon < 1]
    return [_Job(regressor(study, setting)) for setting in settings]


def _solve(job: _Job, study: Study, seconds: float) -> Solution | None:
    """None if time ran out, which says nothing about the solver's accuracy."""
    known = study.correspondence.second if study.correspondence else None
    if known and job == _Job(known.formulation):
        return known
    if seconds <= 0:
        return None
    started, svc = time.perf_counter(), study.classifier
    solution = solve(
        job.formulation,
        svc.data,
        backend=job.backend,
        tol=svc.tol,
        time_limit=seconds,
        options=job.options,
    )
    late = time.perf_counter() - started > seconds / 2
    return None if solution.status == "limit" and late else solution


def _epsilons(a: float) -> list[float]:
    """Values of ε up to a and beyond it, coarse to fine, so that any first few span the range."""
    if a > 0.9:  # the plot's axis is then logarithmic in 1 − ε
        room = max(1 - a, 1e-12)
        below = 1 - np.geomspace(room, 1, _BELOW + 1)
        above = 1 - np.geomspace(room, room / 4, _ABOVE + 1)
    else:
        below, above = np.linspace(a, 0, _BELOW + 1), np.linspace(a, 0.98, _ABOVE + 1)
    # The gcd ranks the ends of a range first, then its middle, then its quarters, and so on.
    ranked = [(float(math.gcd(i, _BELOW)), float(e)) for i, e in enumerate(below)]
    ranked += [(_BELOW * math.gcd(i, _ABOVE) / _ABOVE, float(e)) for i, e in enumerate(above)][1:]
    return list(dict.fromkeys(e for _, e in sorted(ranked, reverse=True)))


def _near_one(study: Study) -> list[_Job]:
    """(R) and (R″) at ε = 0.9, 0.99 and so on, from the first of those that is above a."""
    svc = study.classifier.formulation
    if not isinstance(svc, fm.Classification):
        return []
    first = math.floor(-math.log10(max(1 - study.threshold.a, 1e-16))) + 1
    jobs = []
    for nines in range(first, min(max(first + 3, _DECADES + 1), 16)):
        R = svc.as_regression(1 - 10.0**-nines)
        scaled = fm.ScaledRegression(R.C, R.epsilon, R.slack)
        for backend in study.backends:
            # Empty options make a backend run once, at its solver's own default tolerances.
            # A backend with no tolerances to set runs as it always does.
            options: dict[str, Any] | None = {} if get_backend(backend).options_for(1.0) else None
            jobs += [_Job(R, backend, options), _Job(scaled, backend, options)]
    return jobs
