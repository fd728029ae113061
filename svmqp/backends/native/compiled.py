"""The inner loops of linear algebra. Each is short, so Python sees Ctrl-C and the time limit."""

from __future__ import annotations

import math

import numpy as np
from numba import njit

from svmqp.core.arrays import Floats, Indices


@njit(cache=True, nogil=True)
def accumulate(K: Floats, u: Floats, total: Floats, carry: Floats, squares: Floats) -> None:
    """Add Σ_j u_j K[j] to `total`, with Kahan's `carry`, and the terms' squares to `squares`."""
    for j in range(K.shape[0]):
        row, weight = K[j], u[j]
        for i in range(len(row)):
            term = weight * row[i]
            squares[i] += term * term
            term += carry[i]
            new = total[i] + term
            carry[i] = term - (new - total[i])
            total[i] = new


@njit(cache=True)
def compensated_sum(u: Floats) -> float:
    """Σu, with an error far below one rounding of its largest term."""
    total = lost = 0.0
    for value in u:
        new = total + value
        part = new - total
        lost += (total - (new - part)) + (value - part)
        total = new
    return total + lost


@njit(cache=True)
def pulls(
    lo: Floats, hi: Floats, lower: Floats, upper: Floats, u: Floats, g: Floats
) -> tuple[Floats, Floats]:
    rising, falling = np.empty(len(u)), np.empty(len(u))
    for i in range(len(u)):
        low, high = lo[i] - g[i], hi[i] - g[i]
        rising[i] = (low if u[i] >= 0 else high) if u[i] < upper[i] else -np.inf
        falling[i] = (high if u[i] <= 0 else low) if u[i] > lower[i] else np.inf
    return rising, falling


@njit(cache=True)
def gathered(K: Floats, rows: Indices, columns: Indices) -> Floats:
    """K[rows, columns], several times faster than NumPy's."""
    result = np.empty((len(rows), len(columns)), K.dtype)
    for i in range(len(rows)):
        source, target = K[rows[i]], result[i]
        for j in range(len(columns)):
            target[j] = source[np.uint64(columns[j])]
    return result


@njit(cache=True, nogil=True, fastmath=True)
def add_rows(K: Floats, rows: Indices, u: Floats) -> Floats:
    """Σ_j u_j K[rows_j], without gathering the rows."""
    total = np.zeros(K.shape[1], K.dtype)
    for j in range(len(rows)):
        row, weight = K[rows[j]], u[j]
        for i in range(len(total)):
            total[i] += weight * row[i]
    return total


@njit(cache=True, fastmath=True)
def solve_transposed(R: Floats, b: Floats) -> Floats:
    """x with Rᵀx = b, for the leading upper triangle of R."""
    x, size = b.copy(), len(b)
    for i in range(size):
        x[i] /= R[i, i]
        row, rest, value = R[i, i + 1 : size], x[i + 1 :], x[i]
        for k in range(len(rest)):
            rest[k] -= value * row[k]
    return x


@njit(cache=True, fastmath=True)
def solve_upper(R: Floats, b: Floats) -> Floats:
    """x with Rx = b, for the leading upper triangle of R."""
    x, size = b.copy(), len(b)
    for i in range(size - 1, -1, -1):
        row, rest, total = R[i, i + 1 : size], x[i + 1 :], 0.0
        for k in range(len(rest)):
            total += row[k] * rest[k]
        x[i] = (x[i] - total) / R[i, i]
    return x


@njit(cache=True)
def delete_column(R: Floats, Qt: Floats, size: int, column: int) -> None:
    """Remove a column from the product QR, and rotate R back to triangular form."""
    for i in range(size):
        for k in range(max(column, i - 1), size - 1):
            R[i, k] = R[i, k + 1]
    for i in range(column, size - 1):
        length = math.hypot(R[i, i], R[i + 1, i])
        cos, sin = R[i, i] / length, R[i + 1, i] / length
        for top, bottom in ((R[i, i : size - 1], R[i + 1, i : size - 1]), (Qt[i, :], Qt[i + 1, :])):
            for k in range(len(top)):
                top[k], bottom[k] = cos * top[k] + sin * bottom[k], cos * bottom[k] - sin * top[k]
