"""Integers that order like floats and end in a position, so that their maximum gives an argmax.

The compiler vectorises a maximum of integers, but not an argmax. A key keeps about four digits.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from svmqp.linalg.jit import njit

MOST_POSITIONS = 2048
#: ``key & POSITION`` is the key's position.
POSITION: Any = np.int32(MOST_POSITIONS - 1)
LEAST_KEY: Any = np.int32(-(2**31))

_I = np.int32  # Numba would otherwise widen each result to 64 bits


@njit(inline="always")
def argmax_key(value: Any, position: int) -> Any:
    bits = np.float32(value).view(_I)
    ordered = _I(bits ^ _I(_I(bits >> _I(31)) & _I(0x7FFFFFFF)))
    return _I(_I(ordered & _I(~POSITION)) | _I(position))


@njit(inline="always")
def positive_key(value: Any, position: int) -> Any:
    """The same key, for a value of at least 0."""
    return _I(_I(np.float32(value).view(_I) & _I(~POSITION)) | _I(position))
