"""Find repeated rows, in one pass over the data."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from svmqp.core.feature_space import blocks
from svmqp.linalg import threads
from svmqp.linalg.arrays import Floats, Indices, Matrix
from svmqp.linalg.jit import njit

_MIX = 0x5851F42D4C957F2D


def equal_rows(points: Matrix, rows: Indices, lo: Floats, hi: Floats) -> tuple[Indices, Indices]:
    """Group `rows` by point and edges: the position of each group's first, and each one's group."""
    if sparse.issparse(points):
        values, columns, starts = points.data, points.indices, points.indptr.astype(np.intp)
    else:
        values, columns = np.ascontiguousarray(points).reshape(-1), np.zeros(0, np.int32)
        starts = np.arange(len(points) + 1) * points.shape[1]
    bits = values.view(np.int64)
    bits.flags.writeable = False  # one signature, so one compilation
    table, keys = (bits, columns.astype(np.int32), starts), np.empty(len(rows), np.int64)
    seeds, cuts = lo.view(np.int64), blocks(len(rows), 4)
    threads.each(lambda cut: _keys(*table, rows[cut], seeds[cut], keys[cut]), cuts, 4 * len(bits))
    group = _groups(*table, rows, keys, lo, hi)
    first = np.empty(group.max() + 1, dtype=np.intp)
    first[group[::-1]] = np.arange(len(group))[::-1]
    return first, group


@njit(cache=True)
def _groups(
    bits: Any, columns: Any, starts: Indices, rows: Indices, keys: Any, lo: Floats, hi: Floats
) -> Any:
    """A hash table with linear probing. Rows with equal keys are compared in full."""
    mask = 2 ** int(np.log2(len(rows)) + 2) - 1
    table, group, count = np.full(mask + 1, -1, np.int32), np.full(len(rows), -1, np.intp), 0
    for i, row in enumerate(rows):
        slot = (keys[i] >> 24) & mask
        while group[i] < 0:
            j = table[slot]
            if j < 0:
                table[slot], group[i], count = i, count, count + 1
            elif (
                keys[j] == keys[i]
                and lo[j] == lo[i]
                and hi[j] == hi[i]
                and _equal(bits, columns, starts, row, rows[j])
            ):
                group[i] = group[j]
            slot = (slot + 1) & mask
    return group


@njit(cache=True, nogil=True)
def _keys(bits: Any, columns: Any, starts: Indices, rows: Indices, seeds: Any, keys: Any) -> None:
    for i in range(len(rows)):
        key, start = seeds[i], starts[rows[i]]
        row = bits[start : starts[rows[i] + 1]]
        for p in range(len(row)):
            odd = 2 * (columns[start + p] if len(columns) else p) + 1001
            mixed = (row[p] ^ (row[p] >> 31)) * odd * _MIX
            key += mixed ^ (mixed >> 29)
        keys[i] = (key ^ (key >> 32)) * _MIX


@njit(cache=True)
def _equal(bits: Any, columns: Any, starts: Indices, first: int, second: int) -> bool:
    a, b, size = starts[first], starts[second], starts[first + 1] - starts[first]
    if size != starts[second + 1] - b:
        return False
    for p in range(size):
        if bits[a + p] != bits[b + p] or (len(columns) and columns[a + p] != columns[b + p]):
            return False
    return True
