"""The inner loops of the RBF kernel, in forms that the compiler vectorises."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.linalg.arrays import Floats, Indices, Matrix
from svmqp.linalg.jit import njit

LOG2_E = 1 / math.log(2)
#: Adding this rounds to a whole number k, and leaves k + 1023 in the lowest bits.
_ROUNDER = 1.5 * 2.0**52 + 1023
#: (2^r − 1)/r, interpolated at the Chebyshev points of [−½, ½]. That gives 2^r to 2e-17.
_C = (
    0.6931471805599453, 0.24022650695910097, 0.0555041086648216, 0.009618129107606888,
    0.0013333558146416936, 0.0001540353044173605, 1.525273382983612e-05, 1.321544258792169e-06,
    1.0178062445845774e-07, 7.072585949269223e-09, 4.4549605981865186e-10,
)  # fmt: skip
#: The rounder and the coefficients for single precision. They give 2^r to 3e-7.
_SINGLE_ROUNDER = np.float32(1.5 * 2.0**23)
_S = tuple(map(np.float32, (0.69314718, 0.24022349, 0.05550381, 0.00966637, 0.00133813)))


@njit(fastmath={"contract"})  # reassociation would undo the rounding
def _power_of_two(x: float) -> Any:
    """2^x for x ≤ 0, to within an ulp. NumPy's needs AVX-512 to be as fast."""
    shifted = x + _ROUNDER
    r = x - (shifted - _ROUNDER)
    r2 = r * r
    r4 = r2 * r2
    low = (_C[0] + _C[1] * r) + r2 * (_C[2] + _C[3] * r)
    middle = (_C[4] + _C[5] * r) + r2 * (_C[6] + _C[7] * r)
    high = (_C[8] + _C[9] * r) + r2 * _C[10]
    power = np.int64(np.float64(shifted).view(np.int64) << 52).view(np.float64)
    result = power + (power * r) * (low + r4 * (middle + r4 * high))
    return result if x > -430 else 0.0  # so that no square is subnormal


@njit(fastmath={"contract"})
def single_power_of_two(x: Any) -> Any:
    """2^x in single precision, with x kept between −60 and 0."""
    x = x if x > np.float32(-60) else np.float32(-60)
    x = x if x < np.float32(0) else np.float32(0)
    shifted = x + _SINGLE_ROUNDER
    r = x - (shifted - _SINGLE_ROUNDER)
    fraction = np.float32(1) + r * (_S[0] + r * (_S[1] + r * (_S[2] + r * (_S[3] + r * _S[4]))))
    exponent = np.int32(np.float32(shifted).view(np.int32) << np.int32(23))
    return np.int32(np.float32(fraction).view(np.int32) + exponent).view(np.float32)


@njit(cache=True, nogil=True, fastmath={"contract"})
def single_powers_of_two(values: Any) -> None:
    """Replace each x of a flat float32 array by 2^x, but by at most 1."""
    for i in range(len(values)):
        values[i] = single_power_of_two(values[i])


@njit(cache=True, nogil=True, fastmath={"contract"})
def powers_of_two(values: Floats, factor: float) -> None:
    """Replace each x of a flat array by 2^(factor × x), but by at most 1."""
    for i in range(len(values)):
        x = factor * values[i]
        values[i] = _power_of_two(x if x < 0 else 0.0)


@njit(cache=True, nogil=True, fastmath={"contract"})
def gaussians_from_products(K: Floats, factor: float, left: Floats, right: Floats) -> None:
    """Replace each K[i, j] by exp(factor × K[i, j] − left[i] − right[j]), but by at most 1."""
    for i in range(len(K)):
        row = K[i]
        for j in range(len(row)):
            row[j] = factor * row[j] - (left[i] + right[j])
        powers_of_two(row, LOG2_E)


@njit(cache=True, nogil=True, fastmath={"contract"})
def gaussians(A: Floats, Bt: Floats, factor: float) -> Floats:
    """2^(factor ‖a − b‖²) for each row a of A and column b of Bt."""
    K = np.empty((len(A), Bt.shape[1]))
    for i in range(len(A)):
        fill_gaussians(K[i], A[i], Bt, factor)
    return K


@njit(fastmath={"contract"})
def fill_gaussians(row: Floats, x: Floats, Bt: Floats, factor: float) -> None:
    """One row of `gaussians`, from the differences themselves, four features at a time."""
    for j in range(len(row)):
        row[j] = 0.0
    k = 0
    while k + 4 <= len(Bt):
        a, b, c, d = x[k], x[k + 1], x[k + 2], x[k + 3]
        P, Q, R, S = Bt[k], Bt[k + 1], Bt[k + 2], Bt[k + 3]
        for j in range(len(row)):
            p, q, r, s = P[j] - a, Q[j] - b, R[j] - c, S[j] - d
            row[j] = row[j] + p * p + q * q + r * r + s * s
        k += 4
    for rest in range(k, len(Bt)):
        a, P = x[rest], Bt[rest]
        for j in range(len(row)):
            row[j] += (P[j] - a) * (P[j] - a)
    powers_of_two(row, factor)


def short_rows(A: Matrix, dtype: Any) -> tuple[Any, Indices, Indices]:
    """A's values, columns and starts, for `short_products`."""
    A = A if sparse.issparse(A) else sparse.csr_array(A)
    return A.data.astype(dtype), A.indices.astype(np.intp), A.indptr.astype(np.intp)


def in_strips(B: Any, width: int) -> Any:
    """Bᵀ cut into strips of this width, for `short_products`. Zeros fill up the last one."""
    padded = np.zeros((len(B) + -len(B) % width, B.shape[1]), B.dtype)
    padded[: len(B)] = B
    return np.ascontiguousarray(padded.reshape(-1, width, B.shape[1]).transpose(0, 2, 1))


@njit(cache=True, nogil=True, fastmath={"contract"})
def short_products(A: Any, rows: Indices, Bt: Any, row_offsets: Any, column_offsets: Any) -> Any:
    """A[rows] @ Bt plus the offsets, for an A that is mostly zeros.

    There is an offset for each of `rows`, and for each column wanted. Bt may have more columns.
    """
    (values, columns, starts), result = A, np.empty((len(rows), len(column_offsets)), Bt.dtype)
    for k, i in enumerate(rows):
        row, offset, p = result[k], row_offsets[k], starts[i]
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
