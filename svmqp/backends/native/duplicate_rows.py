"""Find a matrix's repeated rows, in one pass over it."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from svmqp.core.feature_space import blocks
from svmqp.linalg import threads
from svmqp.linalg.arrays import Indices, Matrix, read_only
from svmqp.linalg.jit import njit

_MIX = 0x5851F42D4C957F2D


def equal_rows(matrix: Matrix, rows: Indices) -> tuple[Indices, Indices]:
    """Number the distinct ones among `rows`: the position of each one's first, and every number."""
    if sparse.issparse(matrix):
        values, columns, starts = matrix.data, matrix.indices, matrix.indptr.astype(np.intp)
    else:
        values, columns = np.ascontiguousarray(matrix).reshape(-1), np.zeros(0, np.int32)
        starts = np.arange(len(matrix) + 1) * matrix.shape[1]
    bits = read_only(values.view(np.int64))
    entries, hashes = (bits, columns.astype(np.int32), starts), np.empty(len(rows), np.int64)
    cuts = blocks(len(rows), 4)
    threads.each(lambda cut: _hash(*entries, rows[cut], hashes[cut]), cuts, 4 * len(bits))
    numbers = _number(*entries, rows, hashes)
    first = np.empty(numbers.max() + 1, dtype=np.intp)
    first[numbers[::-1]] = np.arange(len(numbers))[::-1]
    return first, numbers


@njit(cache=True)
def _number(bits: Any, columns: Any, starts: Indices, rows: Indices, hashes: Any) -> Any:
    """A hash table with linear probing. Rows with equal hashes are compared in full."""
    mask = 2 ** int(np.log2(len(rows)) + 2) - 1
    table, numbers, count = np.full(mask + 1, -1, np.int32), np.full(len(rows), -1, np.intp), 0
    for i, row in enumerate(rows):
        slot = (hashes[i] >> 24) & mask
        while numbers[i] < 0:
            j = table[slot]
            if j < 0:
                table[slot], numbers[i], count = i, count, count + 1
            elif hashes[j] == hashes[i] and _equal(bits, columns, starts, row, rows[j]):
                numbers[i] = numbers[j]
            slot = (slot + 1) & mask
    return numbers


@njit(cache=True, nogil=True)
def _hash(bits: Any, columns: Any, starts: Indices, rows: Indices, hashes: Any) -> None:
    for i in range(len(rows)):
        total, start = 0, starts[rows[i]]
        row = bits[start : starts[rows[i] + 1]]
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
