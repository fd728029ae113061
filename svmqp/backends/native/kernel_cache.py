"""Rows of K, as fast as decomposition can use them."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from svmqp.backends.native.points import DistinctPoints
from svmqp.backends.native.problem import Problem
from svmqp.backends.native.rbf_products import TILE, dense_product, sparse_product
from svmqp.backends.native.smo import MAX_BLOCK, KernelBlock
from svmqp.core.feature_space import Rows
from svmqp.linalg import loops, threads
from svmqp.linalg.arrays import (
    Floats,
    Indices,
    Matrix,
    dense,
    extended,
    has_short_rows,
    is_dense_enough,
    least,
    rows_of,
    squared_norms,
)
from svmqp.linalg.rbf_loops import in_strips, short_products, short_rows, single_powers_of_two

#: Past this median γ‖x‖², single precision leaves too few digits of the exponent.
_MAX_NORM = 200
#: The most cells in a dense copy of sparse points.
_MAX_CELLS = 1e8
#: Up to this many features, an entry costs less to compute again than to store and fetch.
_CHEAP = 24
#: Below this cost, a cache pays only in a long solve, since each entry is used few times.
_COSTLY = 100
#: From this cost on, an entry is quicker to copy from its mirror image than to compute.
_MIRRORED = 300


#: rows ↦ K[rows, columns], for columns fixed beforehand.
Tile = Callable[[Indices], Any]
#: (rows, u) ↦ Σ_j u_j K[rows_j, columns], likewise.
Product = Callable[[Indices, Floats], Floats]

#: Columns are cut to this width, at which a row of a tile stays in the first cache.
_WIDTH = 2048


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


class KernelSource(ABC):
    """Entries of K, by point."""

    dtype: Any
    #: Roughly the multiplications in one entry.
    cost: int
    #: How many terms join each block. With those that stay, it must be within `MAX_BLOCK`.
    new_terms = 384
    #: Up to this many terms are solved as one block.
    one_block = MAX_BLOCK // 2

    @abstractmethod
    def against(self, columns: Indices) -> Tile: ...

    def block(self, rows: Indices, ridge: Floats, sum_is_fixed: bool) -> KernelBlock:
        K, scale = self.against(rows)(rows), 1.0
        K.flat[:: len(K) + 1] += np.minimum(ridge, 1e30)
        if K.dtype != np.float32:
            if sum_is_fixed:  # centring then changes nothing but the digits that float32 keeps
                means = K.mean(axis=0)
                K -= means[:, None] + (means - means.mean())
            scale = float(np.abs(K).max()) or 1.0
            K = (K / scale).astype(np.float32)
        return KernelBlock(K, np.arange(len(K) + 1), K.diagonal().copy(), scale, K[:0], K[:0])

    def product_with(self, columns: Indices) -> Product:
        tiles = [self.against(columns[cut]) for cut in _strips(len(columns))]
        height = max(128, min(2 * self.cost, 1024))

        def product(rows: Indices, u: Floats) -> Floats:
            parts = [slice(i, i + height) for i in range(0, len(rows), height)]
            weights = u.astype(self.dtype)

            def strip(tile: Tile) -> Any:
                return sum(weights[part] @ tile(rows[part]) for part in parts)

            strips = threads.each(strip, tiles, len(rows) * len(columns) * self.cost / 2)
            return np.concatenate(strips, dtype=np.float64)

        return product


def _strips(columns: int) -> list[slice]:
    """Cuts of equal width, and an even number of them, so that threads finish together."""
    width = max(math.ceil(columns / (2 * math.ceil(columns / _WIDTH / 2))), min(columns, 512))
    return [slice(start, start + width) for start in range(0, columns, width)]


def _source(points: DistinctPoints, cache_bytes: float) -> KernelSource:
    source, size = uncached_source(points), len(points)
    slots = int(min(size, cache_bytes // (np.dtype(source.dtype).itemsize * size)))
    worthwhile = source.cost > 20 + _CHEAP and slots >= min(size, MAX_BLOCK)
    return _Cached(source, size, slots) if worthwhile else source


def uncached_source(distinct: DistinctPoints) -> KernelSource:
    if distinct.rbf:
        points, gamma = distinct.rbf
        fits = is_dense_enough(points) and math.prod(points.shape) <= _MAX_CELLS
        norms = gamma * squared_norms(points)
        if fits and 2 * np.count_nonzero(norms > _MAX_NORM) <= len(norms) and norms.max() <= 1e6:
            points, offsets = points * math.sqrt(2 * gamma / math.log(2)), -norms / math.log(2)
            if has_short_rows(points):
                return _SparseRBF(points, offsets)
            return _DenseRBF(dense(points), offsets)
    return _Exact(distinct)


class _Exact(KernelSource):
    dtype, cost = np.float64, _COSTLY

    def __init__(self, points: DistinctPoints) -> None:
        self._points = points

    def against(self, columns: Indices) -> Tile:
        return partial(self._points.gram, columns=columns)


class _DenseRBF(KernelSource):
    """The exponent, to base 2, is one matrix product of the points extended by their norms."""

    dtype = np.float32

    def __init__(self, points: Floats, offsets: Floats) -> None:
        self._left = extended(points, 1.0, offsets, dtype=np.float32)
        self.cost = 20 + points.shape[1]
        self._lazy = points.shape[1] <= _CHEAP
        if self._lazy:  # a row that SMO never uses then costs nothing
            self.new_terms, self.one_block = 1024, MAX_BLOCK

    def block(self, rows: Indices, ridge: Floats, sum_is_fixed: bool) -> KernelBlock:
        if not self._lazy:
            return super().block(rows, ridge, sum_is_fixed)
        size, width = len(rows), self._left.shape[1]
        left = np.zeros((size, width + -width % 4), np.float32)
        left[:, :width] = rows_of(self._left, rows)
        right, slots = left.T.copy(), np.full(size + 1, -1)
        right[[width - 2, width - 1]], slots[-1] = right[[width - 1, width - 2]], 0
        diagonal = (1 + np.minimum(ridge, 1e30)).astype(np.float32)
        return KernelBlock(np.empty((size, size), np.float32), slots, diagonal, 1.0, left, right)

    def against(self, columns: Indices) -> Tile:
        right = self._right(columns)
        return lambda rows: _powers(rows_of(self._left, rows) @ right.T)

    def product_with(self, columns: Indices) -> Product:
        parts = np.array_split(self._right(columns), 3 * threads.count() - 2)

        def product(rows: Indices, u: Floats) -> Floats:
            strip = partial(dense_product, rows_of(self._left, rows), u=u.astype(np.float32))
            strips = threads.each(strip, parts, len(rows) * len(columns) * self.cost / 2)
            return np.concatenate(strips, dtype=np.float64)

        return product

    def _right(self, columns: Indices) -> Any:
        right = rows_of(self._left, columns)
        right[:, -2:] = right[:, :-3:-1].copy()
        return right


class _SparseRBF(KernelSource):
    """Likewise, from each row's non-zeros."""

    dtype = np.float32

    def __init__(self, points: Matrix, offsets: Floats) -> None:
        self._points, self._offsets = points.astype(np.float32), offsets.astype(np.float32)
        self._rows = short_rows(points, np.float32)
        self.cost = 20 + _CHEAP + math.ceil(3 * points.nnz / points.shape[0])

    def against(self, columns: Indices) -> Tile:
        points, offsets = self._points, self._offsets
        Bt = np.ascontiguousarray(dense(points[columns]).T)
        return lambda rows: _powers(
            short_products(self._rows, rows, Bt, offsets[rows], offsets[columns])
        )

    def product_with(self, columns: Indices) -> Product:
        points, offsets = self._points, self._offsets
        parts = [
            (in_strips(dense(points[part]), TILE), offsets[part])
            for part in np.array_split(columns, 3 * threads.count() - 2)
        ]

        def product(rows: Indices, u: Floats) -> Floats:
            strip = partial(sparse_product, self._rows, rows, offsets[rows], u.astype(np.float32))
            work = len(rows) * len(columns) * self.cost / 2
            strips = threads.each(lambda part: strip(*part), parts, work)
            return np.concatenate(strips, dtype=np.float64)

        return product


def _powers(exponents: Any) -> Any:
    single_powers_of_two(exponents.reshape(-1))
    return exponents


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
        self._entries_before_start = size * size if source.cost < _COSTLY else 0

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
        return [(columns[cut], self._source.against(columns[cut])) for cut in _strips(len(columns))]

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
