"""What a sweep solves, and in which batches."""

from __future__ import annotations

import contextlib
import dataclasses
import numbers
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from svmqp import backends as known
from svmqp.backends import Backend, CvxpyBackend
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation, overrides

#: The positions of jobs that one process runs in order, each starting from the one before.
Batch: TypeAlias = tuple[int, ...]

#: The most solves in a chain of warm starts. It is fixed, so that no value depends on how many
#: workers there are, and small, so that chains can be shared out and little is lost with one.
_CHAIN_LENGTH = 24


class Job(NamedTuple):
    """One solve. `data` is a key of `Plan.datasets`."""

    data: str
    formulation: Formulation
    backend: str | Backend
    tol: float

    @property
    def backend_name(self) -> str:
        return self.backend if isinstance(self.backend, str) else self.backend.name

    @property
    def uses_cvxpy(self) -> bool:
        """Whether the problem is built in CVXPY, to be solved or to have its terms recognised."""
        if not overrides(self.formulation, "terms"):
            return True
        return self.backend != "auto" and isinstance(known.get(self.backend), CvxpyBackend)


@dataclass(frozen=True, eq=False)
class Plan:
    """Everything a worker needs. It is sent once, and after that a job is named by its position."""

    datasets: Mapping[str, Dataset]
    jobs: tuple[Job, ...]
    time_limit: float
    #: None for the runner's retries. Otherwise one attempt at the job's tolerance, with these.
    options: Mapping[str, Any] | None = None
    warm_start: bool = False
    #: Whether a job's result also carries the solution's decision function.
    with_models: bool = False

    def batches(self) -> Iterator[Batch]:
        """Every job once, with those that can share a compilation or a start side by side."""
        groups: dict[tuple[object, ...], list[int]] = {}
        for position, job in enumerate(self.jobs):
            slack = str(getattr(job.formulation, "slack", None))
            tol = job.tol if self._starts_warm(job) else None  # a compilation serves every tol
            kind = job.data, type(job.formulation), slack, job.backend_name, tol
            groups.setdefault(kind, []).append(position)
        for positions in groups.values():
            size = _CHAIN_LENGTH if self._starts_warm(self.jobs[positions[0]]) else 1
            for first in range(0, len(positions), size):
                yield tuple(positions[first : first + size])

    def factor_kernels(self) -> None:
        """Factor each kernel that CVXPY will need. The `Dataset` takes it along to the workers."""
        for job in self.jobs:
            with contextlib.suppress(InputError):  # the job's own row will say so
                if job.uses_cvxpy:
                    _ = self.datasets[job.data].features

    def _starts_warm(self, job: Job) -> bool:
        return self.warm_start and (job.backend == "auto" or known.get(job.backend).warm_starts)


def parameters(formulation: Formulation) -> dict[str, Any]:
    """The formulation's public attributes that are numbers or words. A dual has its primal's."""
    source = getattr(formulation, "primal", formulation)
    return {
        name: value
        for name, value in attributes(source).items()
        if isinstance(value, str | numbers.Real) and not name.startswith("_")
    }


def attributes(value: object) -> dict[str, Any]:
    """A dataclass's fields, or whatever another object holds."""
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return dict(getattr(value, "__dict__", {}))
