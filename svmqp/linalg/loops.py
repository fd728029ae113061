"""The inner loops of linear algebra. Each is short, so Python sees Ctrl-C and the time limit."""

from __future__ import annotations

from typing import Any

import numpy as np

from svmqp.linalg.arrays import Floats, Indices
from svmqp.linalg.jit import njit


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
def compensated_sum(u: Floats, total: float) -> float:
    """`total` + Σu, with an error far below one rounding of its largest term."""
    lost = 0.0
    for value in u:
        new = total + value
        part = new - total
        lost += (total - (new - part)) + (value - part)
        total = new
    return total + lost


@njit(cache=True, nogil=True)
def gathered(K: Floats, rows: Indices, columns: Indices) -> Floats:
    """K[rows, columns], several times faster than NumPy's."""
    result = np.empty((len(rows), len(columns)), K.dtype)
    for i in range(len(rows)):
        source, target = K[rows[i]], result[i]
        for j in range(len(columns)):
            target[j] = source[np.uint64(columns[j])]
    return result


@njit(cache=True, nogil=True)
def scatter(block: Any, K: Any, rows: Indices, columns: Indices) -> None:
    """K[rows, columns] = block, likewise."""
    for i in range(len(rows)):
        source, target = block[i], K[rows[i]]
        for j in range(len(columns)):
            target[np.uint64(columns[j])] = source[j]


@njit(cache=True, nogil=True, fastmath=True)
def add_rows(K: Floats, rows: Indices, u: Any, columns: tuple[int, int]) -> Floats:
    """Σ_j u_j K[rows_j] on a range of columns, without gathering the rows."""
    first, end = columns
    total = np.zeros(end - first, K.dtype)
    for j in range(len(rows)):
        row, weight = K[rows[j], first:end], u[j]
        for i in range(len(total)):
            total[i] += weight * row[i]
    return total
