"""The inner loops of the RBF kernel, in forms that the compiler vectorises."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numba import njit
from scipy import sparse

from svmqp.core.arrays import Floats, Matrix

_LOG2_E = 1 / math.log(2)
#: log 2 in two parts, the first short enough that k times it is exact.
_LOG_2_HIGH, _LOG_2_LOW = 0.6931471803691238, 1.9082149292705877e-10
#: Adding this rounds to a whole number k, and leaves k + 1023 in the lowest bits.
_ROUNDER = 1.5 * 2.0**52 + 1023
_C = tuple(1 / math.factorial(k) for k in range(14))


@njit(cache=True, nogil=True, fastmath={"contract"})
def exponentiate(values: Floats) -> None:
    """Replace each x ≤ 0 of a flat array by exp(x), to within an ulp.

    It is 2^k exp(x − k log 2). NumPy's exp needs AVX-512 to be as fast.
    """
    for i in range(len(values)):
        x = values[i]
        x = x if x < 0 else 0.0
        shifted = x * _LOG2_E + _ROUNDER
        k = shifted - _ROUNDER
        r = (x - k * _LOG_2_HIGH) - k * _LOG_2_LOW
        r2 = r * r
        r4 = r2 * r2
        low = (_C[2] + _C[3] * r) + r2 * (_C[4] + _C[5] * r)
        middle = (_C[6] + _C[7] * r) + r2 * (_C[8] + _C[9] * r)
        high = (_C[10] + _C[11] * r) + r2 * (_C[12] + _C[13] * r)
        series = 1 + (r + r2 * (low + r4 * (middle + r4 * high)))
        power = np.int64(np.float64(shifted).view(np.int64) << 52).view(np.float64)
        values[i] = series * power if x > -300 else 0.0  # so that no square is subnormal


def short_products(A: Matrix, Bt: Any, row_offsets: Any, column_offsets: Any) -> Any:
    """A @ Bt plus the offsets, for an A that is mostly zeros."""
    A = A if sparse.issparse(A) else sparse.csr_array(A)
    values, columns, starts = A.data, A.indices.astype(np.intp), A.indptr.astype(np.intp)
    return _short_products(
        values.astype(Bt.dtype), columns, starts, Bt, row_offsets, column_offsets
    )


@njit(cache=True, nogil=True, fastmath={"contract"})
def _short_products(
    values: Any, columns: Any, starts: Any, Bt: Any, row_offsets: Any, column_offsets: Any
) -> Any:
    result = np.empty((len(row_offsets), len(column_offsets)), Bt.dtype)
    for i in range(len(result)):
        row, offset, p = result[i], row_offsets[i], starts[i]
        for j in range(len(row)):
            row[j] = column_offsets[j] + offset
        while p + 4 <= starts[i + 1]:  # four at a time, so that the row is stored less often
            a, b, c, d = values[p], values[p + 1], values[p + 2], values[p + 3]
            A, B, C, D = Bt[columns[p]], Bt[columns[p + 1]], Bt[columns[p + 2]], Bt[columns[p + 3]]
            for j in range(len(row)):
                row[j] = row[j] + a * A[j] + b * B[j] + c * C[j] + d * D[j]
            p += 4
        for q in range(p, starts[i + 1]):
            a, A = values[q], Bt[columns[q]]
            for j in range(len(row)):
                row[j] += a * A[j]
    return result
