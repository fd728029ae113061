"""Solve with an upper triangular factor R, and update it. R may fill the corner of a larger array.

The first few functions are for calls from Python. The rest are for compiled code, and never
allocate.
"""

from __future__ import annotations

import math

import numpy as np

from svmqp.linalg.arrays import Floats
from svmqp.linalg.jit import njit

# For functions that are called only from compiled code, and so need no wrappers for Python.
_inner = njit(_nrt=False, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
_fast = njit(
    _nrt=False, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, fastmath=True
)


@njit(cache=True)
def forward_substitute(R: Floats, right: Floats) -> Floats:
    """R⁻ᵀ right."""
    x = right.copy()
    solve_transposed(R, x)
    return x


@njit(cache=True)
def back_substitute(R: Floats, right: Floats) -> Floats:
    """R⁻¹ right."""
    x = right.copy()
    solve(R, x)
    return x


@njit(cache=True)
def delete_column(R: Floats, Qt: Floats, size: int, position: int) -> None:
    """See `remove_column`."""
    remove_column(R, Qt, size, position)


@njit(cache=True)
def orthogonalise(Qt: Floats, count: int, vector: Floats) -> tuple[Floats, Floats]:
    """The vector's coefficients along the first `count` rows of Qt, and what is left of it."""
    along, rest = np.empty(count), vector.copy()
    project_out(Qt, along, rest)
    return along, rest


@njit(cache=True)
def add_outer_product(R: Floats, x: Floats) -> None:
    """RᵀR += xxᵀ, by Givens rotations that fold x into R. It overwrites x."""
    for i in range(len(x)):
        length = math.hypot(R[i, i], x[i])
        _rotate(R[i, i : len(x)], x[i:], R[i, i] / length, x[i] / length)


@njit(cache=True)
def subtract_outer_product(R: Floats, x: Floats) -> bool:
    """RᵀR −= xxᵀ, unless that would cancel six digits. Returns whether it did so.

    This is LINPACK's Cholesky downdate. Solve Rᵀp = x, and apply to R the rotations that fold p
    into √(1 − ‖p‖²).
    """
    p = forward_substitute(R, x)
    left = 1 - dot(p, p)
    if left < 1e-6:
        return False
    length, removed = math.sqrt(left), np.zeros(len(x))
    for i in range(len(x) - 1, -1, -1):
        longer = math.hypot(length, p[i])
        _rotate(removed[i:], R[i, i:], length / longer, p[i] / longer)
        length = longer
    return True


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
        row = R[i, max(position, i - 1) : size]
        for k in range(len(row) - 1):
            row[k] = row[k + 1]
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
