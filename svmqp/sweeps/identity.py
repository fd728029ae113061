"""What makes two sweeps the same sweep, in a form that outlasts the process."""

from __future__ import annotations

import hashlib
import inspect
import json
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.core.dataset import Dataset
from svmqp.core.feature_space import InnerProducts
from svmqp.sweeps.plan import Plan, attributes

#: Objects are followed this far into their attributes, which also ends any cycle.
_DEPTH = 8


def identity(plan: Plan) -> dict[str, str]:
    """A digest of each part of the plan, by the name of the argument that it came from."""
    formulations = {id(job.formulation): job.formulation for job in plan.jobs}
    names = {key: _digest([f.label, attributes(f)]) for key, f in formulations.items()}
    parts = {
        "data": [[name, _dataset(data)] for name, data in plan.datasets.items()],
        "formulations": list(dict.fromkeys(names.values())),
        "backends": list(dict.fromkeys(_digest(job.backend) for job in plan.jobs)),
        "tols": list(dict.fromkeys(job.tol for job in plan.jobs)),
        "time_limit": plan.time_limit,
        "options": plan.options,
        "warm_start": plan.warm_start,
        "rows": [(j.data, names[id(j.formulation)], j.backend_name, j.tol) for j in plan.jobs],
    }
    return {name: _digest(part) for name, part in parts.items()}


def _dataset(data: Dataset) -> list[Any]:
    """A function's name does not say what it computes, so a user's kernel is also sampled."""
    known = isinstance(data.space, InnerProducts) and data.space.matrix is not None
    sample = data.space.gram(slice(0, 8), slice(0, 8)).ravel().tolist() if known else []
    return [data.X, data.y, data.sample_weight, data.kernel, sample]


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(_plain(value, _DEPTH)).encode()).hexdigest()[:16]


def _plain(value: Any, depth: int) -> Any:
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(
        value, numbers.Real
    ):  # a derived number, such as γ, may round otherwise elsewhere
        return f"{float(value):.14g}"
    if sparse.issparse(value):
        entries = value.tocoo()
        return _plain([entries.shape, *entries.coords, entries.data], depth)
    if isinstance(value, np.ndarray):
        if value.dtype.kind not in "biuf":
            return _plain(value.tolist(), depth)
        return [value.shape, hashlib.sha256(value.astype("<f8").tobytes()).hexdigest()]
    if inspect.isroutine(value) or inspect.isclass(value):
        return value.__qualname__
    if depth == 0:
        return None
    if isinstance(value, Mapping):
        return {str(name): _plain(value[name], depth - 1) for name in sorted(value, key=str)}
    if isinstance(value, list | tuple):
        return [_plain(item, depth - 1) for item in value]
    return [type(value).__name__, _plain(attributes(value), depth - 1)]
