"""Pickle the weights of sparse data sparsely. In memory they have an entry for every column."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import partial
from typing import Any

import numpy as np

from svmqp.core.formulation import Formulation
from svmqp.core.frozen import FrozenMapping
from svmqp.linalg.arrays import Floats, Indices

#: A smaller array is not worth packing.
_LEAST_SIZE = 256


@dataclass(frozen=True, eq=False)
class _Nonzeros:
    shape: tuple[int, ...]
    positions: Indices
    values: Floats
    writeable: bool


def packed(state: dict[str, Any]) -> dict[str, Any]:
    """The state, with each array that is mostly 0 replaced by its other entries."""
    return dict(_converted(state, np.ndarray, _pack, {}))


def unpacked(state: dict[str, Any]) -> dict[str, Any]:
    return dict(_converted(state, _Nonzeros, _unpack, {}))


def _pack(array: Floats) -> Floats | _Nonzeros:
    if array.dtype != np.float64 or array.size < _LEAST_SIZE:
        return array
    positions = np.flatnonzero(array != 0)
    if 4 * len(positions) > array.size:
        return array
    return _Nonzeros(array.shape, positions, array.flat[positions], array.flags.writeable)


def _unpack(nonzeros: _Nonzeros) -> Floats:
    array = np.zeros(nonzeros.shape)
    array.flat[nonzeros.positions] = nonzeros.values
    array.flags.writeable = nonzeros.writeable
    return array


def _converted(value: Any, kind: type, convert: Callable[[Any], Any], done: dict[int, Any]) -> Any:
    """A copy of nested results, with each value of this kind converted. Shared parts stay so."""
    if id(value) in done:
        return done[id(value)]
    if type(value) is kind:
        result = convert(value)
    elif type(value) in (tuple, list):
        result = type(value)(_converted(item, kind, convert, done) for item in value)
    elif type(value) in (dict, FrozenMapping):
        result = type(value)({key: _converted(value[key], kind, convert, done) for key in value})
    elif type(value) is partial:
        keywords = _converted(value.keywords, kind, convert, done)
        result = partial(value.func, *_converted(value.args, kind, convert, done), **keywords)
    elif _is_result(value):
        result = copy.copy(value)
        vars(result).update(_converted(vars(value), kind, convert, done))
    else:
        return value
    done[id(value)] = result
    return result


def _is_result(value: Any) -> bool:
    """Whether this is one of svmqp's records of arrays, and not something that the user gave."""
    is_ours = type(value).__module__.startswith("svmqp.")
    return is_ours and is_dataclass(value) and not isinstance(value, Formulation)
