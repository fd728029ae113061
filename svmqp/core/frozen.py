"""A mapping that cannot change and, unlike `types.MappingProxyType`, can be pickled."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from svmqp.linalg.arrays import frozen


class FrozenMapping(Mapping[str, Any]):
    def __init__(self, items: Mapping[str, Any] | None = None) -> None:
        self._items = {name: freeze(value) for name, value in (items or {}).items()}

    def __getitem__(self, name: str) -> Any:
        return self._items[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return repr(self._items)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._items,)


def freeze(value: Any) -> Any:
    """A read-only stand-in for an array or a mapping. Anything else comes back as it is."""
    if isinstance(value, np.ndarray) and value.flags.writeable:
        return frozen(value.copy())
    return FrozenMapping(value) if isinstance(value, dict) else value
