"""Check the arguments of a sweep or a scorecard. Most may be one value or several."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from svmqp import backends as known
from svmqp.backends import Backend, CvxpyBackend
from svmqp.core import validation
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.formulations import Classification
from svmqp.runner.solve import solve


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
    items = _as_list("formulations", formulations)
    for item in items:
        validation.instance("a formulation", item, Formulation, "fm.Classification(C=1)")
    return items


def checked_backends(backends: str | Backend | Iterable[str | Backend]) -> list[str | Backend]:
    """The built-in backends by name, and any other as it is."""
    return [_checked_backend(item) for item in _as_list("backends", backends)]


def checked_tols(tols: float | Iterable[float]) -> list[float]:
    return [validation.positive("tol", tol) for tol in _as_list("tols", tols)]


def checked_options(
    options: Mapping[str, Any] | None, backends: Iterable[str | Backend]
) -> dict[str, Any]:
    """Try the options on two points, so that a misspelt one is one error and not many bad rows."""
    if options is None:
        return {}
    validation.instance("options", options, Mapping, "{'max_iter': 100}")
    for backend in backends:
        if options and isinstance(backend, str) and backend != "auto":
            data = Dataset([0.0, 1.0], [-1, 1])
            solve(Classification(), data, backend=backend, time_limit=5, options=options)
    return dict(options)


def _checked_backend(given: str | Backend) -> str | Backend:
    if given == "auto":
        return given
    backend = known.get(given)
    if isinstance(backend, CvxpyBackend) and not backend.installed:
        raise InputError(f"{backend.name} is not installed; run pip install {backend.package}.")
    for name in known.NAMES:
        if known.get(name) is backend:
            return name
    return backend


def _as_list(name: str, values: Any) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        return [values]
    items = list(values)
    if not items:
        raise InputError(f"{name} is empty; give at least one.")
    return items
