"""The inner loops of the checks."""

from __future__ import annotations

import numpy as np
from numba import njit

from svmqp.core.arrays import Floats

_RUN = 128


@njit(cache=True, nogil=True, fastmath=True)
def add_products(matrix: Floats, vector: Floats, total: Floats, squares: Floats) -> None:
    """Add matrix @ vector to `total`, and the squares of its terms to `squares`.

    Terms are summed in short runs, which keeps the partial sums and their rounding small.
    """
    for i in range(matrix.shape[0]):
        for start in range(0, len(vector), _RUN):
            row, weights = matrix[i, start : start + _RUN], vector[start : start + _RUN]
            run = run_squares = 0.0
            for j in range(len(row)):
                term = row[j] * weights[j]
                run += term
                run_squares += term * term
            total[i] += run
            squares[i] += run_squares


@njit(cache=True, nogil=True, fastmath=True)
def column_products(matrix: Floats, vector: Floats) -> Floats:
    """vector @ matrix, above the sums of its terms' squares."""
    sums = np.zeros((2, matrix.shape[1]))
    total, squares = sums[0], sums[1]
    for i in range(len(vector)):
        row, weight = matrix[i], vector[i]
        for j in range(len(row)):
            total[j] += weight * row[j]
            squares[j] += (weight * row[j]) ** 2
    return sums
