"""Tell which rows of sparse matrices are multiples of each other.

The matrices have sorted indices, and no stored zeros.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse

from svmqp.linalg.arrays import EPS, Floats, Indices

#: Entries that differ by this share are taken for one number, rounded in two ways.
_ROUNDING = 8 * EPS


def leading_entries(A: sparse.csr_array) -> Floats:
    """Each row's first entry, or 1 if it has none."""
    leading = np.ones(A.shape[0])
    filled = np.diff(A.indptr) > 0
    leading[filled] = A.data[A.indptr[:-1][filled]]
    return leading


def multiples(A: sparse.csr_array, rows: Indices, B: sparse.csr_array, others: Indices) -> Floats:
    """Each k with A[row] = k·B[other]. It is NaN where there is none, or the rows are empty."""
    result = np.full(len(rows), np.nan)
    length = np.diff(A.indptr)[rows]
    pairs = np.flatnonzero((length == np.diff(B.indptr)[others]) & (length > 0))
    if not len(pairs):
        return result
    left, right = A[rows[pairs]], B[others[pairs]]
    k = leading_entries(left) / leading_entries(right)
    difference = np.abs(np.repeat(k, length[pairs]) * right.data - left.data)
    differs = (difference > _ROUNDING * np.abs(left.data)) | (left.indices != right.indices)
    result[pairs] = np.where(np.logical_or.reduceat(differs, left.indptr[:-1]), np.nan, k)
    return result


def likely_partners(A: sparse.csr_array, B: sparse.csr_array) -> Indices:
    """For each row of A, the row of B that it is a multiple of, if it is a multiple of any.

    Rows are divided by their leading entries, and matched by their projections on one random
    direction. Equal rows of B are handed out in turn.
    """
    size = abs(B).sum(axis=0)
    direction = np.random.default_rng(0).normal(size=B.shape[1]) / np.where(size > 0, size, 1)
    wanted, offered = (_unit_rows(matrix) @ direction for matrix in (A, B))
    order = np.argsort(offered, kind="stable")
    keys, first, count = np.unique(offered[order], return_index=True, return_counts=True)
    nearest = np.searchsorted((keys[:-1] + keys[1:]) / 2, wanted)

    by_key = np.argsort(nearest, kind="stable")
    turn = np.empty(len(wanted), dtype=np.intp)
    turn[by_key] = np.arange(len(wanted)) - np.searchsorted(nearest[by_key], nearest[by_key])
    return np.asarray(order[first[nearest] + turn % count[nearest]])


def divided_rows(A: sparse.csr_array, divisors: Floats) -> sparse.csr_array:
    data = A.data / np.repeat(divisors, np.diff(A.indptr))
    return sparse.csr_array((data, A.indices, A.indptr), shape=A.shape)


def _unit_rows(A: sparse.csr_array) -> sparse.csr_array:
    return divided_rows(A, leading_entries(A))
