"""Find a matrix's repeated rows, in one pass over it."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from svmqp.linalg import threads
from svmqp.linalg.arrays import Indices, Matrix, read_only
from svmqp.linalg.jit import njit

_MIX = 0x5851F42D4C957F2D
_ROWS_AT_ONCE = 65_536


def first_equal_rows(matrix: Matrix) -> Indices | None:
    """For each row, the first row that is equal to it. None if all the rows differ."""
    count, width = matrix.shape
    if sparse.issparse(matrix):
        values, columns, starts = matrix.data, matrix.indices, matrix.indptr.astype(np.intp)
    else:
        values, columns = np.ascontiguousarray(matrix).reshape(-1), np.zeros(0, np.int32)
        starts = np.arange(count + 1) * width
    bits, columns = read_only(values.view(np.int64)), columns.astype(np.int32)
    hashes = np.empty(count, np.int64)
    threads.each(
        lambda first: _hash(bits, columns, starts[first:], hashes[first : first + _ROWS_AT_ONCE]),
        range(0, count, _ROWS_AT_ONCE),
        work=4 * len(bits),
    )
    first, repeats = _first_equal(bits, columns, starts, hashes)
    return first if repeats else None


@njit(cache=True)
def _first_equal(bits: Any, columns: Any, starts: Indices, hashes: Any) -> tuple[Any, int]:
    """A hash table with linear probing. Rows with equal hashes are compared in full."""
    mask = 2 ** int(np.log2(len(hashes) + 1) + 2) - 1
    table, first, repeats = np.full(mask + 1, -1, np.int32), np.full(len(hashes), -1, np.intp), 0
    for i in range(len(hashes)):
        slot = (hashes[i] >> 24) & mask
        while first[i] < 0:
            j = table[slot]
            if j < 0:
                table[slot] = first[i] = i
            elif hashes[j] == hashes[i] and _equal(bits, columns, starts, i, j):
                first[i], repeats = j, repeats + 1
            slot = (slot + 1) & mask
    return first, repeats


@njit(cache=True, nogil=True)
def _hash(bits: Any, columns: Any, starts: Indices, hashes: Any) -> None:
    for i in range(len(hashes)):
        total, start = 0, starts[i]
        row = bits[start : starts[i + 1]]
        for p in range(len(row)):
            odd = 2 * (columns[start + p] if len(columns) else p) + 1001
            mixed = (row[p] ^ (row[p] >> 31)) * odd * _MIX
            total += mixed ^ (mixed >> 29)
        hashes[i] = (total ^ (total >> 32)) * _MIX


@njit
def _equal(bits: Any, columns: Any, starts: Indices, first: int, second: int) -> bool:
    a, b, size = starts[first], starts[second], starts[first + 1] - starts[first]
    if size != starts[second + 1] - b:
        return False
    for p in range(size):
        if bits[a + p] != bits[b + p] or (len(columns) and columns[a + p] != columns[b + p]):
            return False
    return True
