"""Digests of a sweep's arguments, by which a checkpoint knows its own sweep.

Stored checkpoints hold these digests, so what goes into them must never change. That includes the
class names and the dataclass fields of the built-in formulations, kernels and backends.
"""

from __future__ import annotations

import hashlib
import inspect
import json
import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.core.dataset import Dataset
from svmqp.core.feature_space import InnerProducts
from svmqp.sweeps.plan import Plan, attributes

#: Objects are followed this far into their attributes, which also ends any cycle.
_DEPTH = 8


def fingerprint(plan: Plan) -> dict[str, str]:
    """A digest of each part of the plan, by the name of the argument that it came from."""
    # A formulation need not be hashable, and many jobs share each one.
    formulations = {id(job.formulation): job.formulation for job in plan.jobs}
    digests = {key: _digest([f.label, attributes(f)]) for key, f in formulations.items()}
    parts = {
        "data": [[name, _contents(data)] for name, data in plan.datasets.items()],
        "formulations": _distinct(digests.values()),
        "backends": _distinct(_digest(job.backend) for job in plan.jobs),
        "tols": _distinct(job.tol for job in plan.jobs),
        "time_limit": plan.time_limit,
        "options": plan.options,
        "warm_start": plan.warm_start,
        "rows": [
            (job.data, digests[id(job.formulation)], job.backend_name, job.tol) for job in plan.jobs
        ],
    }
    return {name: _digest(part) for name, part in parts.items()}


def _distinct(values: Iterable[Any]) -> list[Any]:
    return list(dict.fromkeys(values))


def _contents(data: Dataset) -> list[Any]:
    """A function's name does not say what it computes, so a user's kernel is also sampled."""
    sample = []
    if isinstance(data.space, InnerProducts) and data.space.matrix is not None:
        sample = data.space.gram(slice(0, 8), slice(0, 8)).ravel().tolist()
    return [data.X, data.y, data.sample_weight, data.kernel, sample]


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(_as_json(value, _DEPTH)).encode()).hexdigest()[:16]


def _as_json(value: Any, depth: int) -> Any:
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, numbers.Real):
        # The last digits of a derived number, such as γ, may differ on another machine.
        return f"{float(value):.14g}"
    if sparse.issparse(value):
        entries = value.tocoo()
        return _as_json([entries.shape, *entries.coords, entries.data], depth)
    if isinstance(value, np.ndarray):
        if value.dtype.kind not in "biuf":
            return _as_json(value.tolist(), depth)
        return [value.shape, hashlib.sha256(value.astype("<f8").tobytes()).hexdigest()]
    if inspect.isroutine(value) or inspect.isclass(value):
        return value.__qualname__
    if depth == 0:
        return None
    if isinstance(value, Mapping):
        return {str(name): _as_json(value[name], depth - 1) for name in sorted(value, key=str)}
    if isinstance(value, list | tuple):
        return [_as_json(item, depth - 1) for item in value]
    return [type(value).__name__, _as_json(attributes(value), depth - 1)]
