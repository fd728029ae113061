"""Ku for the RBF kernel in single precision, and a worst-case bound on its error.

Each entry of K is 2^x, where x = (2γ a·b − γ‖a‖² − γ‖b‖²) / ln 2. `norms` holds each row's γ‖a‖².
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
    Matrix,
    dense,
    entries_by_row,
    extended,
    has_short_rows,
    rows_of,
)
from svmqp.linalg.jit import njit
from svmqp.linalg.rbf_loops import short_products, short_rows, single_power_of_two

#: The largest relative error of one operation in single precision.
_ROUNDING = 2.0**-24
#: This many terms are summed in single precision, and those sums in double precision.
_RUN = 128
_ROWS_AT_ONCE = 512


def worst_error(points: Matrix, norms: Floats, u: Floats) -> Floats:
    """For each row, a bound on the error of `product`.

    An exponent's parts come to at most 2γ(‖a‖² + ‖b‖²) in size. Each is rounded up to three times,
    and once more for each part that is added to it. K errs by no more than its exponent does, since
    K ≤ 1. The power and the weight add eight roundings, and the sum adds one for each term.
    """
    features = entries_by_row(points).max() if sparse.issparse(points) else points.shape[1]
    sizes = np.abs(u)
    of_exponents = 2 * (features + 5) * (norms * sizes.sum() + norms @ sizes)
    return np.asarray(_ROUNDING * (of_exponents + (8 + _RUN) * sizes.sum()))


def product(points: Matrix, gamma: float, norms: Floats, u: Floats, rows: Indices) -> Floats:
    """Ku on these rows."""
    support, scale = np.flatnonzero(u != 0), np.abs(u).max()
    weights = (u[support] / scale).astype(np.float32)
    offsets = (-norms / math.log(2)).astype(np.float32)
    points = (points * math.sqrt(2 * gamma / math.log(2))).astype(np.float32)
    vectors = dense(rows_of(points, support))

    if has_short_rows(points):
        arrays = short_rows(points, np.float32)
        given = vectors.T.copy(), offsets, offsets[support], weights

        def sums(part: Indices) -> Floats:
            return _sparse_sums(arrays, part, *given)
    else:
        right = extended(vectors, offsets[support], 1.0, dtype=np.float32)

        def sums(part: Indices) -> Floats:
            left = extended(dense(rows_of(points, part)), 1.0, offsets[part], dtype=np.float32)
            return _dense_sums(left, right, weights)

    parts = np.array_split(rows, math.ceil(len(rows) / _ROWS_AT_ONCE))
    found = threads.each(sums, parts, work=10 * len(rows) * len(weights))
    return np.asarray(scale * np.concatenate(found))


@njit(cache=True, nogil=True)
def _dense_sums(left: Any, right: Any, weights: Any) -> Floats:
    """Σ_j weights_j 2^(left_i · right_j), for each i."""
    sums = np.zeros(len(left))
    for start in range(0, len(right), _RUN):
        run = slice(start, start + _RUN)
        _add_powers(np.dot(left, right[run].T), weights[run], sums)
    return sums


@njit(cache=True, nogil=True)
def _sparse_sums(
    arrays: Any, rows: Indices, columns: Any, offsets: Any, column_offsets: Any, weights: Any
) -> Floats:
    """The same, where the exponents come from `short_products`."""
    sums = np.zeros(len(rows))
    for start in range(0, len(weights), _RUN):
        run = slice(start, start + _RUN)
        strip = columns[:, run].copy()
        exponents = short_products(arrays, rows, strip, offsets, column_offsets[run])
        _add_powers(exponents, weights[run], sums)
    return sums


@njit(fastmath=True)
def _add_powers(exponents: Any, weights: Any, sums: Floats) -> None:
    for i in range(len(sums)):
        row, total = exponents[i], np.float32(0)
        for j in range(len(weights)):
            total += weights[j] * single_power_of_two(row[j])
        sums[i] += total
