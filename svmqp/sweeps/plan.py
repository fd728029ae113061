"""What a sweep solves, and in which batches."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import numbers
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from svmqp import backends as known
from svmqp.backends import Backend, CvxpyBackend
from svmqp.core import validation
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.formulations import Classification
from svmqp.runner.solve import solve

#: The positions of jobs that one process runs in order, each starting from the one before.
Batch: TypeAlias = tuple[int, ...]

#: The most solves in a chain of warm starts. It is fixed, so that no value depends on how many
#: workers there are, and small, so that chains can be shared out and little is lost with one.
_CHAIN = 24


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
        if self.backend == "auto":
            return type(self.formulation).band is Formulation.band
        return isinstance(known.get(self.backend), CvxpyBackend)


@dataclass(frozen=True, eq=False)
class Plan:
    """Everything a worker needs. It is sent once, and after that a job is its position."""

    datasets: Mapping[str, Dataset]
    jobs: tuple[Job, ...]
    time_limit: float
    #: None for the runner's retries. Otherwise one attempt at the job's tolerance, with these.
    options: Mapping[str, Any] | None = None
    warm_start: bool = False
    #: Whether an outcome also carries the solution's model.
    with_models: bool = False

    def batches(self) -> Iterator[Batch]:
        """Every job once, with those that can share a compilation or a start side by side."""
        families: dict[tuple[object, bool], list[int]] = {}
        for position, job in enumerate(self.jobs):
            chained = self.warm_start and _warm_starts(job.backend)
            slack = getattr(job.formulation, "slack", None)
            kind = job.data, type(job.formulation), str(slack), job.backend_name, job.tol * chained
            families.setdefault((kind, chained), []).append(position)
        for (_, chained), positions in families.items():
            size = _CHAIN if chained else 1
            yield from (tuple(positions[i : i + size]) for i in range(0, len(positions), size))

    def factor_kernels(self) -> None:
        """A `Dataset` keeps its factor, and takes it along to the workers."""
        for job in self.jobs:
            with contextlib.suppress(InputError):  # the job's own row will say so
                if job.uses_cvxpy:
                    _ = self.datasets[job.data].features


def grid(
    datasets: Mapping[str, Iterable[Formulation]],
    backends: Iterable[str | Backend],
    tols: Iterable[float],
) -> tuple[Job, ...]:
    """A job for each formulation of each data set, each backend and each tolerance."""
    pairs = [(name, f) for name, formulations in datasets.items() for f in formulations]
    return tuple(
        Job(*pair, backend, tol) for pair, backend, tol in itertools.product(pairs, backends, tols)
    )


def parameters(formulation: Formulation) -> dict[str, Any]:
    """The formulation's public attributes that are numbers or words. A dual has its primal's."""
    source = getattr(formulation, "primal", formulation)
    return {
        name: value
        for name, value in attributes(source).items()
        if isinstance(value, str | numbers.Real) and not name.startswith("_")
    }


def attributes(value: object) -> dict[str, Any]:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return dict(getattr(value, "__dict__", {}))


def checked_datasets(data: Dataset | Mapping[str, Dataset]) -> dict[str, Dataset]:
    if not isinstance(data, Mapping):
        validation.instance("data", data, Dataset, "svmqp.Dataset(X, y), or a dict of them by name")
        return {"data": data}
    if not data:
        raise InputError("data is empty; give at least one Dataset.")
    for name, dataset in data.items():
        validation.instance("the name of a data set", name, str, "'iris'")
        validation.instance(f"data[{name!r}]", dataset, Dataset, "svmqp.Dataset(X, y)")
    return dict(data)


def checked_formulations(formulations: Formulation | Iterable[Formulation]) -> list[Formulation]:
    items = _listed("formulations", formulations)
    for item in items:
        validation.instance("a formulation", item, Formulation, "fm.Classification(C=1)")
    return items


def checked_backends(backends: str | Backend | Iterable[str | Backend]) -> list[str | Backend]:
    """The built-in backends by name, and any other as it is."""
    result: list[str | Backend] = []
    for item in _listed("backends", backends):
        backend = item if item == "auto" else known.get(item)
        if isinstance(backend, CvxpyBackend) and not backend.installed:
            raise InputError(f"{backend.name} is not installed; run pip install {backend.name}.")
        named = (name for name in known.NAMES if known.get(name) is backend)
        result.append(next(named, backend))
    return result


def checked_tols(tols: float | Iterable[float]) -> list[float]:
    return [validation.positive("tol", tol) for tol in _listed("tols", tols)]


def checked_options(
    options: Mapping[str, Any], backends: Iterable[str | Backend]
) -> dict[str, Any]:
    """Try the options on two points, so that a misspelt one is an error and not a sweep of them."""
    validation.instance("options", options, Mapping, "{'max_iter': 100}")
    for backend in backends:
        if options and isinstance(backend, str) and backend != "auto":
            data = Dataset([0.0, 1.0], [-1, 1])
            solve(Classification(), data, backend=backend, time_limit=5, options=options)
    return dict(options)


def _listed(name: str, values: Any) -> list[Any]:
    items = (
        list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    )
    if not items:
        raise InputError(f"{name} is empty; give at least one.")
    return items


def _warm_starts(backend: str | Backend) -> bool:
    return backend == "auto" or known.get(backend).warm_starts
