"""Which backends take part in a study, and which checks each of them gets.

The reference backend is the one that "auto" stands for. Its classifier fixes the threshold.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from scipy import sparse

from svmqp import backends
from svmqp.backends.cvxpy.solvers import CLARABEL, ECOS, OSQP
from svmqp.core.backend import Backend
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.studies.backend_run import BackendRun
from svmqp.studies.plan import PlannedCheck

BackendNames: TypeAlias = str | Backend | Iterable[str | Backend] | None
Assignment: TypeAlias = tuple[BackendRun, PlannedCheck]

#: The seconds that a backend may spend on a study, unless it is the reference or was asked for.
_SECONDS = 8.0
#: The largest `_work` that a general solver gets through in that time.
_MOST_WORK = 1.2e7


class _UnscaledClarabel(backends.CvxpyBackend):
    """Clarabel without its own rescaling of the problem, which can defeat it on a power's cones."""

    @property
    def name(self) -> str:
        return "clarabel-unscaled"


_UNSCALED = replace(_UnscaledClarabel(**vars(CLARABEL)), fixed={"equilibrate_enable": False})


@dataclass(frozen=True)
class StudyDefaults:
    tol: float
    rtol: float
    #: The backends that take part besides the reference.
    backends: tuple[Backend, ...]
    #: These get only the checks that none of those could settle.
    fallbacks: tuple[Backend, ...] = ()


QUADRATIC = StudyDefaults(1e-8, 1e-5, (OSQP, ECOS, CLARABEL))
CONIC = StudyDefaults(1e-6, 1e-3, (ECOS,), fallbacks=(_UNSCALED,))


def requested_runs(reference: BackendRun, names: BackendNames) -> list[BackendRun] | None:
    """The backends that were asked for, if any were."""
    if names is None:
        return None
    if isinstance(names, str) or not isinstance(names, Iterable):
        names = [names]
    chosen = [reference.backend if name == "auto" else backends.get(name) for name in names]
    if not chosen:
        raise InputError("backends is empty; name at least one, or leave it out.")
    distinct = {id(backend): backend for backend in chosen}.values()
    beside_reference = any(backend is reference.backend for backend in distinct)
    return [_run_of(backend, reference, math.inf, beside_reference) for backend in distinct]


def default_runs(
    reference: BackendRun, chosen: Sequence[Backend], planned: Sequence[PlannedCheck]
) -> tuple[list[BackendRun], dict[str, str]]:
    """These backends with a limit on their time, or else why each is left out."""
    # One subproblem is studied in full. Each of the others needs a fraction of its solves.
    *others, largest = sorted(map(_work, {check.datasets[0] for check in planned}))
    if largest + sum(others) / 8 > _MOST_WORK:
        reason = "the data is too big to finish in time; a backend that you name runs regardless"
        return [], {backend.name: reason for backend in chosen}
    return [_run_of(backend, reference, _SECONDS, beside_reference=True) for backend in chosen], {}


def assign(
    runs: Sequence[BackendRun], planned: Sequence[PlannedCheck]
) -> tuple[list[Assignment], dict[str, str]]:
    """Each backend with each check that it can take, and why any was left out of some."""
    assignments: list[Assignment] = []
    left_out: dict[str, str] = {}
    for run in runs:
        name, objections = run.backend.name, []
        for check in planned:
            if objection := run.objection(check):
                objections.append(objection)
            else:
                assignments.append((run, check))
        if len(objections) == len(planned):
            if math.isinf(run.total_time_limit):  # the study cannot do without it
                raise InputError(f"{name} cannot take part: {objections[0]}.")
            left_out[name] = objections[0]
        elif objections:
            left_out[name] = f"in part, since {objections[0]}"
    return assignments, left_out


def _run_of(
    backend: Backend, reference: BackendRun, seconds: float, beside_reference: bool
) -> BackendRun:
    if backend is reference.backend:
        return reference
    return BackendRun(backend, reference.tol, reference.time_limit, seconds, beside_reference)


def _work(data: Dataset) -> float:
    """Roughly the work of one factorisation by a general solver, in multiplications."""
    rows = len(data)
    if not data.has_coordinates:
        return rows**3 / 3
    points = data.space.points
    entries = points.nnz if sparse.issparse(points) else points.size
    return float(entries * min(rows, points.shape[1]) + 2_000 * sum(points.shape))
