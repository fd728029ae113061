"""The solves that a report's plots need beyond those of the study, in a bounded time."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator, Sequence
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
from svmqp.studies.claims import default_costs, just_above
from svmqp.studies.result import Study

Progress = Callable[[int, int, str], object]

#: Seconds for each of the three kinds of plot. What is not solved by then is left out.
SECONDS = 8.0
_BELOW, _ABOVE, _DECADES = 16, 6, 6


@dataclass(frozen=True)
class Curves:
    """Solutions of the regressors that the report draws beside the classifier."""

    #: The regressor just above a, or the ν regressor below C*, if it could be solved.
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
    plans = _plans(study)
    known = study.correspondence.second if study.correspondence else None
    total, done, results, cut_short = sum(map(len, plans.values())), 0, [], False
    for name, jobs in plans.items():
        deadline, solutions = time.perf_counter() + seconds, []
        for job in jobs:
            if progress:
                progress(done, total, f"report: {name}")
            done += 1
            if name == "tubes" and known and known.formulation == job.formulation:
                if has_model(known):
                    solutions.append(known)
                continue
            try:
                solution = _solve(job, study, deadline - time.perf_counter())
            except InputError:  # a backend that the study took only in part
                continue
            cut_short |= solution is None
            if solution and (has_model(solution) or name != "tubes"):
                solutions.append(solution)
        results.append(solutions)
    return Curves(results[0], results[1], results[2], cut_short)


def _plans(study: Study) -> dict[str, list[_Job]]:
    svc, found = study.classifier.formulation, study.threshold
    if isinstance(svc, fm.NuClassification):
        assert isinstance(found, NuThreshold)
        tubes, near_one = [default_costs(found)[0]], []
        eighths = sorted(range(1, 25), key=lambda step: -math.gcd(step, 8))  # coarse to fine
        across = [found.C_star * step / 8 for step in eighths]
    else:
        assert isinstance(svc, fm.Classification)
        tubes = [just_above(found)] if just_above(found) < 1 else []
        across = [epsilon for epsilon in _across(found.a) if epsilon < 1]
        near_one = list(_near_one(svc, found.a, study.backends))
    return {
        "tubes": [_Job(svc.as_regression(setting)) for setting in tubes],
        "distance from the classifier": [_Job(svc.as_regression(setting)) for setting in across],
        "error as ε nears 1": near_one,
    }


def _solve(job: _Job, study: Study, seconds: float) -> Solution | None:
    """None if time ran out, which says nothing about the solver's accuracy."""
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


def _across(a: float) -> list[float]:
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


def _near_one(svc: fm.Classification, a: float, backends: Sequence[str]) -> Iterator[_Job]:
    first = math.floor(-math.log10(max(1 - a, 1e-16))) + 1
    for nines in range(first, min(max(first + 3, _DECADES + 1), 16)):
        R = svc.as_regression(1 - 10.0**-nines)
        for backend in backends:
            for formulation in (R, fm.ScaledRegression(R.C, R.epsilon, R.slack)):
                # Empty options make a backend run once, at its solver's own default tolerances.
                # A backend with no tolerances to set runs as it always does.
                has_tolerances = bool(get_backend(backend).options_for(1.0))
                yield _Job(formulation, backend, {} if has_tolerances else None)
