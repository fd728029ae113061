"""Σ_j u_j K[j] for the RBF kernel in single precision, tile by tile, outside the interpreter.

Each entry of K is 2 to the power of an inner product.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from svmqp.linalg.arrays import Indices
from svmqp.linalg.jit import njit
from svmqp.linalg.rbf_loops import short_products, single_power_of_two

TILE = 256


@njit(cache=True, nogil=True)
def dense_product(left: Any, right: Any, u: Any) -> Any:
    """Σ_j u_j 2^(left_j · right_i) for each i."""
    total = np.zeros(len(right), np.float32)
    for first in range(0, len(right), TILE):
        columns = slice(first, first + TILE)
        for start in range(0, len(left), TILE):
            rows = slice(start, start + TILE)
            _add_rows(np.dot(left[rows], right[columns].T), u[rows], total[columns])
    return total


@njit(cache=True, nogil=True)
def sparse_product(A: Any, rows: Indices, offsets: Any, u: Any, strips: Any, B_offsets: Any) -> Any:
    """Likewise, where the exponents are `short_products` of these rows of A with each strip."""
    total = np.zeros(len(B_offsets), np.float32)
    for first in range(0, len(total), TILE):
        columns, strip = slice(first, first + TILE), strips[first // TILE]
        for start in range(0, len(rows), TILE):
            part = slice(start, start + TILE)
            exponents = short_products(A, rows[part], strip, offsets[part], B_offsets[columns])
            _add_rows(exponents, u[part], total[columns])
    return total


@njit(fastmath={"contract"})
def _add_rows(exponents: Any, u: Any, total: Any) -> None:
    """Four rows at a time keep the processor busy. Past the last row, the weights are 0."""
    last, weights = len(u) - 1, np.zeros(len(u) + 3, np.float32)
    for j in range(len(u)):
        weights[j] = u[j]
    for j in range(0, len(u), 4):
        a, b, c, d = weights[j], weights[j + 1], weights[j + 2], weights[j + 3]
        A, B = exponents[j], exponents[min(j + 1, last)]
        C, D = exponents[min(j + 2, last)], exponents[min(j + 3, last)]
        for i in range(len(total)):
            first = a * single_power_of_two(A[i]) + b * single_power_of_two(B[i])
            total[i] += first + c * single_power_of_two(C[i]) + d * single_power_of_two(D[i])
