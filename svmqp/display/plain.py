"""Results as values that `json.dumps` accepts."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray


def plain(values: Mapping[str, Any]) -> dict[str, Any]:
    """A copy in which NumPy's arrays are lists and its scalars are Python's, at any depth."""
    return {name: _converted(value, finite=False) for name, value in values.items()}


def strict_json(values: Mapping[str, Any]) -> dict[str, Any]:
    """Like `plain`, and infinity and NaN become None, because standard JSON has neither."""
    return {name: _converted(value, finite=True) for name, value in values.items()}


def _converted(value: Any, finite: bool) -> Any:
    if isinstance(value, np.ndarray) and value.ndim > 0 and not finite:
        return ArrayList(value.tolist())  # type: ignore[abstract]
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {_converted(key, False): _converted(item, finite) for key, item in value.items()}
    if isinstance(value, list):
        return [_converted(item, finite) for item in value]
    if isinstance(value, tuple):
        return tuple(_converted(item, finite) for item in value)
    if finite and isinstance(value, float) and not math.isfinite(value):
        return None
    return value


class ArrayList(NDArrayOperatorsMixin, list[Any]):
    """A list with the arithmetic, indexing and attributes of an array.

    `json` writes only lists, but programs use the values of `to_dict` as arrays. With an ordinary
    list, their ``2 * w`` would silently repeat w.
    """

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # NumPy and pickle probe for such names
            raise AttributeError(name)
        return getattr(self.copy(), name)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, int):
            return list.__getitem__(self, index)
        return _converted(self.copy()[index], finite=False)

    def __eq__(self, other: object) -> Any:
        """One answer against a list, so that two results compare. Otherwise one for each entry."""
        if isinstance(other, list):
            return np.bool_(list.__eq__(self, other))
        return self.copy() == other

    def __ne__(self, other: object) -> Any:
        return np.logical_not(self == other)

    def copy(self) -> NDArray[Any]:  # type: ignore[override]
        return np.array(list(self))
