"""Solve with an upper triangular factor R, and update it, in compiled code that never allocates."""

from __future__ import annotations

import math

from svmqp.linalg.arrays import Floats
from svmqp.linalg.jit import njit

# These are called only from compiled code, so they need no wrappers for Python.
_inner = njit(_nrt=False, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
_fast = njit(
    _nrt=False, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, fastmath=True
)


@_inner
def solve_transposed(R: Floats, x: Floats) -> None:
    """Replace x by R⁻ᵀx, for as much of R as x is long."""
    for i in range(len(x)):
        x[i] /= R[i, i]
        add_to(x[i + 1 :], -x[i], R[i, i + 1 :])


@_inner
def solve(R: Floats, x: Floats) -> None:
    """Replace x by R⁻¹x, likewise."""
    for i in range(len(x) - 1, -1, -1):
        x[i] = (x[i] - dot(x[i + 1 :], R[i, i + 1 :])) / R[i, i]


@_inner
def remove_column(R: Floats, Qt: Floats, size: int, position: int) -> None:
    """Take a column out of the product QR, and make R triangular again by Givens rotations.

    For a Cholesky factor, give a Qt with no columns.
    """
    last = size - 1
    for i in range(size):
        for k in range(max(position, i - 1), last):
            R[i, k] = R[i, k + 1]
    for i in range(position, last):
        length = math.hypot(R[i, i], R[i + 1, i])
        cos, sin = R[i, i] / length, R[i + 1, i] / length
        _rotate(R[i, i:last], R[i + 1, i:last], cos, sin)
        _rotate(Qt[i], Qt[i + 1], cos, sin)


@_inner
def project_out(Qt: Floats, along: Floats, vector: Floats) -> None:
    """Take the first rows of Qt out of `vector`, and put how much of each it had in `along`."""
    clear(along)
    for _ in range(2):  # a second pass makes Gram-Schmidt orthogonal to rounding
        for k in range(len(along)):
            part = dot(vector, Qt[k])
            add_to(vector, -part, Qt[k])
            along[k] += part


@_fast
def _rotate(top: Floats, bottom: Floats, cos: float, sin: float) -> None:
    for k in range(len(top)):
        top[k], bottom[k] = cos * top[k] + sin * bottom[k], cos * bottom[k] - sin * top[k]


@_fast
def clear(values: Floats) -> None:
    for i in range(len(values)):
        values[i] = 0.0


@_fast
def dot(first: Floats, second: Floats) -> float:
    """Over the length of the first."""
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@_fast
def add_to(target: Floats, factor: float, source: Floats) -> None:
    """Over the length of the target."""
    for i in range(len(target)):
        target[i] += factor * source[i]
