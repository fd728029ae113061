"""Ku for the RBF kernel in single precision, with a worst-case bound on its error.

Each entry of K is 2^x, where x = (2γ a·b − γ‖a‖² − γ‖b‖²) / ln 2. Errors are counted in roundings.

- The parts of x ln 2 come to at most 2γ(‖a‖² + ‖b‖²) in size. Each is rounded up to three times,
  and once more for each part that is added to it. K's relative error is the error of that sum.
- The power and the product with u add eight roundings, and a sum adds one for each of its terms.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.linalg import threads
from svmqp.linalg.arrays import (
    Floats,
    Indices,
    dense,
    entries_by_row,
    extended,
    has_short_rows,
    rows_of,
)
from svmqp.linalg.jit import njit
from svmqp.linalg.rbf import RBFPoints
from svmqp.linalg.rbf_loops import in_strips, short_products, short_rows, single_power_of_two

#: The largest relative error of one operation in single precision.
_ROUNDING = 2.0**-24
#: This many terms are summed in single precision, and those sums in double precision.
_RUN = 128
#: The error of each term of a sum, were its exponent exact.
LEAST_ERROR = (8 + _RUN) * _ROUNDING
#: Where no exponent errs by more than this, a factor covers the errors of second order.
LARGEST_ERROR, _SECOND_ORDER = 0.05, 1.1
#: Entries of K below this are not computed.
_TINY = 2.0**-59
_ROWS_AT_ONCE = 512


def exponent_errors(points: RBFPoints) -> Floats:
    """For each point, the most that it adds to the relative error of an entry of K."""
    X = points.matrix
    features = int(entries_by_row(X).max() if sparse.issparse(X) else X.shape[1])
    parts = features + 2  # a product for each feature, and the two norms
    return 2 * (parts + 3) * _ROUNDING * points.norms


def product(points: RBFPoints, u: Floats, rows: Indices) -> tuple[Floats, Floats]:
    """Ku on these rows, and its error. No `exponent_errors` may be above `LARGEST_ERROR`."""
    support, scale, errors = np.flatnonzero(u != 0), np.abs(u).max(), exponent_errors(points)
    weights = u[support] / scale
    # Term (i, j) has a relative error of L + e_i + e_j, where L is `LEAST_ERROR`. That is at most
    # (L + e_i)(1 + e_j / L), so one more weighted sum bounds the error of every row.
    sizes = np.abs(weights) * (1 + errors[support] / LEAST_ERROR)
    total, size = scale * _weighted_sums(
        points, rows, support, np.array([weights, sizes], np.float32)
    )
    error = _SECOND_ORDER * (LEAST_ERROR + errors[rows]) * size
    return total, error + _TINY * scale * len(support)


def _weighted_sums(points: RBFPoints, rows: Indices, columns: Indices, weights: Any) -> Floats:
    """weights @ K[columns, rows], for two rows of weights."""
    offsets: Any = (-points.norms / math.log(2)).astype(np.float32)
    X = (points.matrix * math.sqrt(2 * points.gamma / math.log(2))).astype(np.float32)
    vectors = dense(rows_of(X, columns))
    if has_short_rows(X):
        arrays, strips = short_rows(X, np.float32), in_strips(vectors, _RUN)

        def sums(part: Indices) -> Floats:
            return _sparse_sums(arrays, part, strips, offsets[part], offsets[columns], weights)
    else:
        right = extended(vectors, offsets[columns], 1.0, dtype=np.float32)

        def sums(part: Indices) -> Floats:
            left = extended(dense(rows_of(X, part)), 1.0, offsets[part], dtype=np.float32)
            return _dense_sums(left, right, weights)

    parts = np.array_split(rows, math.ceil(len(rows) / _ROWS_AT_ONCE))
    return np.hstack(threads.each(sums, parts, work=10 * len(rows) * len(columns)))


@njit(cache=True, nogil=True)
def _dense_sums(left: Any, right: Any, weights: Any) -> Floats:
    """The exponents are left @ rightᵀ."""
    sums = np.zeros((2, len(left)))
    for start in range(0, len(right), _RUN):
        _add_powers(np.dot(left, right[start : start + _RUN].T), weights, start, sums)
    return sums


@njit(cache=True, nogil=True)
def _sparse_sums(
    A: Any, rows: Indices, strips: Any, offsets: Any, B_offsets: Any, weights: Any
) -> Floats:
    """The exponents are the `short_products` of these rows of A with each strip."""
    sums = np.zeros((2, len(rows)))
    for start in range(0, len(B_offsets), _RUN):
        run = slice(start, start + _RUN)
        exponents = short_products(A, rows, strips[start // _RUN], offsets, B_offsets[run])
        _add_powers(exponents, weights, start, sums)
    return sums


@njit(fastmath=True)
def _add_powers(exponents: Any, weights: Any, start: int, sums: Floats) -> None:
    signed, sizes = weights[0][start:], weights[1][start:]
    for i in range(len(exponents)):
        row = exponents[i]
        total = size = np.float32(0)
        for j in range(len(row)):
            entry = single_power_of_two(row[j])
            total += signed[j] * entry
            size += sizes[j] * entry
        sums[0, i] += total
        sums[1, i] += size
