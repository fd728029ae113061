"""K by term, with a cache of its rows where they are costly."""

from __future__ import annotations

from functools import cached_property, partial

import numpy as np

from svmqp.backends.native.kernel_sources import (
    CHEAP,
    COSTLY,
    KernelSource,
    Product,
    Tile,
    strips_of,
    uncached_source,
)
from svmqp.backends.native.points import DistinctPoints
from svmqp.backends.native.problem import Problem
from svmqp.backends.native.smo import MAX_BLOCK, KernelBlock
from svmqp.core.feature_space import Rows
from svmqp.linalg import loops, threads
from svmqp.linalg.arrays import Floats, Indices, least

#: From this cost on, an entry is quicker to copy from its mirror image than to compute.
_MIRRORED = 300


class TermKernel:
    """K by term. Terms that read the same point share its entries."""

    def __init__(self, problem: Problem, cache_bytes: float) -> None:
        self._terms, self._source = problem.terms, _source(problem.points, cache_bytes)
        #: Whether most points have several terms, as in a tube.
        self._shares_points = len(problem.terms) > 1.5 * len(problem.points)
        self.single_precision = self._source.dtype == np.float32
        self.new_terms, self.one_block = self._source.new_terms, self._source.one_block

    def block(self, chosen: Indices, sum_is_fixed: bool) -> KernelBlock:
        return self._source.block(self._terms.row[chosen], self._terms.ridge[chosen], sum_is_fixed)

    def product_with(self, columns: Indices) -> Product:
        row = self._terms.row
        points = row[columns]
        place: Rows = slice(None)
        if self._shares_points:
            present = np.bincount(points) > 0
            points, place = np.flatnonzero(present), np.cumsum(present)[points] - 1
        product = self._source.product_with(points)
        return lambda chosen, u: product(row[chosen], u)[place]


def _source(points: DistinctPoints, cache_bytes: float) -> KernelSource:
    source, size = uncached_source(points), len(points)
    slots = int(min(size, cache_bytes // (np.dtype(source.dtype).itemsize * size)))
    worthwhile = source.cost > 20 + CHEAP and slots >= min(size, MAX_BLOCK)
    return _Cached(source, size, slots) if worthwhile else source


class _Cached(KernelSource):
    """Keeps whole rows of a source. The least recently used make way for new ones.

    Unless the source is costly, it starts only once the solve has used as many entries as K has.
    """

    def __init__(self, source: KernelSource, size: int, slots: int) -> None:
        self.dtype, self.cost = source.dtype, source.cost
        self._source = source
        self._rows = np.empty((slots, size), source.dtype)
        self._slot = np.full(size, -1)
        self._owner, self._used = np.full(slots, -1), np.arange(-slots, 0, dtype=np.intp)
        self._clock = 0
        self._entries_before_start = size * size if source.cost < COSTLY else 0

    def against(self, columns: Indices) -> Tile:
        if self._entries_before_start > 0:
            return self._source.against(columns)
        return lambda rows: loops.gathered(self._rows, self._slots(rows), columns)

    def product_with(self, columns: Indices) -> Product:
        uncached = self._source.product_with(columns) if self._entries_before_start > 0 else None

        def product(rows: Indices, u: Floats) -> Floats:
            if uncached is None or self._entries_before_start <= 0:
                return self._sum_of_rows(rows, u)[columns]
            self._entries_before_start -= len(rows) * len(columns)
            return uncached(rows, u)

        return product

    def _sum_of_rows(self, rows: Indices, u: Floats) -> Floats:
        total, weights = np.zeros(len(self._slot)), u.astype(self.dtype)
        halves = [(0, len(total) // 2), (len(total) // 2, len(total))]
        for part in (slice(i, i + MAX_BLOCK) for i in range(0, len(rows), MAX_BLOCK)):
            add = partial(loops.add_rows, self._rows, self._slots(rows[part]), weights[part])
            work = 4 * len(weights[part]) * len(total)
            total += np.concatenate(threads.each(add, halves, work))
        return total

    @cached_property
    def _tiles(self) -> list[tuple[Indices, Tile]]:
        return self._cut(np.arange(len(self._slot)))

    def _cut(self, columns: Indices) -> list[tuple[Indices, Tile]]:
        return [
            (columns[cut], self._source.against(columns[cut])) for cut in strips_of(len(columns))
        ]

    def _mirrored(self, rows: Indices, slots: Indices) -> list[tuple[Indices, Tile]]:
        """Copy what the cached rows hold of these, as K is symmetric, and cut up the rest."""
        known = np.flatnonzero(self._slot >= 0)
        mirror = loops.gathered(self._rows, self._slot[known], rows)
        loops.scatter(np.ascontiguousarray(mirror.T), self._rows, slots, known)
        return self._cut(np.flatnonzero(self._slot < 0))

    def _slots(self, rows: Indices) -> Indices:
        self._clock += 1
        self._used[self._slot[rows[self._slot[rows] >= 0]]] = self._clock
        missing = np.unique(rows[self._slot[rows] < 0])
        if len(missing):
            slots = least(self._used, len(missing))
            evicted = self._owner[slots]
            self._slot[evicted[evicted >= 0]] = -1
            tiles = self._mirrored(missing, slots) if self.cost >= _MIRRORED else self._tiles
            self._slot[missing], self._owner[slots], self._used[slots] = slots, missing, self._clock

            def fill(piece: tuple[Indices, Tile]) -> None:
                loops.scatter(piece[1](missing), self._rows, slots, piece[0])

            threads.each(fill, tiles, len(missing) * len(self._slot) * self.cost / 2)
        return self._slot[rows]
