"""Ways to compute entries of K, as fast as decomposition can use them."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from svmqp.backends.native.points import DistinctPoints
from svmqp.backends.native.rbf_products import TILE, dense_product, sparse_product
from svmqp.backends.native.smo import MAX_BLOCK, KernelBlock
from svmqp.linalg import threads
from svmqp.linalg.arrays import (
    Floats,
    Indices,
    Matrix,
    dense,
    extended,
    has_short_rows,
    is_dense_enough,
    rows_of,
)
from svmqp.linalg.rbf_loops import in_strips, short_products, short_rows, single_powers_of_two

#: Past this median γ‖x‖², single precision leaves too few digits of the exponent.
_MAX_NORM = 200
#: The most cells in a dense copy of sparse points.
_MAX_CELLS = 1e8
#: Up to this many features, an entry costs less to compute again than to store and fetch.
CHEAP = 24
#: Below this cost, a cache pays only in a long solve, since each entry is used few times.
COSTLY = 100

#: rows ↦ K[rows, columns], for columns fixed beforehand.
Tile = Callable[[Indices], Any]
#: (rows, u) ↦ Σ_j u_j K[rows_j, columns], likewise.
Product = Callable[[Indices, Floats], Floats]

#: Columns are cut to this width, at which a row of a tile stays in the first cache.
_WIDTH = 2048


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
        tiles = [self.against(columns[cut]) for cut in strips_of(len(columns))]
        height = max(128, min(2 * self.cost, 1024))

        def product(rows: Indices, u: Floats) -> Floats:
            parts = [slice(i, i + height) for i in range(0, len(rows), height)]
            weights = u.astype(self.dtype)

            def strip(tile: Tile) -> Any:
                return sum(weights[part] @ tile(rows[part]) for part in parts)

            strips = threads.each(strip, tiles, len(rows) * len(columns) * self.cost / 2)
            return np.concatenate(strips, dtype=np.float64)

        return product


def strips_of(columns: int) -> list[slice]:
    """Cuts of equal width, and an even number of them, so that threads finish together."""
    width = max(math.ceil(columns / (2 * math.ceil(columns / _WIDTH / 2))), min(columns, 512))
    return [slice(start, start + width) for start in range(0, columns, width)]


def _thread_cuts(columns: int) -> list[slice]:
    """A few cuts for each thread. They fall between tiles, so that they change no digit."""
    width = TILE * max(math.ceil(columns / TILE / (3 * threads.count() - 2)), 1)
    return [slice(start, start + width) for start in range(0, max(columns, 1), width)]


def uncached_source(distinct: DistinctPoints) -> KernelSource:
    if distinct.rbf:
        points, gamma, norms = distinct.rbf.matrix, distinct.rbf.gamma, distinct.rbf.norms
        fits = is_dense_enough(points) and math.prod(points.shape) <= _MAX_CELLS
        if fits and 2 * np.count_nonzero(norms > _MAX_NORM) <= len(norms) and norms.max() <= 1e6:
            points, offsets = points * math.sqrt(2 * gamma / math.log(2)), -norms / math.log(2)
            if has_short_rows(points):
                return _SparseRBF(points, offsets)
            return _DenseRBF(dense(points), offsets)
    return _Exact(distinct)


class _Exact(KernelSource):
    dtype, cost = np.float64, COSTLY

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
        self._lazy = points.shape[1] <= CHEAP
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
        right = self._right(columns)
        parts = [right[cut] for cut in _thread_cuts(len(columns))]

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
        self.cost = 20 + CHEAP + math.ceil(3 * points.nnz / points.shape[0])

    def against(self, columns: Indices) -> Tile:
        points, offsets = self._points, self._offsets
        Bt = np.ascontiguousarray(dense(points[columns]).T)
        return lambda rows: _powers(
            short_products(self._rows, rows, Bt, offsets[rows], offsets[columns])
        )

    def product_with(self, columns: Indices) -> Product:
        points, offsets = self._points, self._offsets
        pieces = [columns[cut] for cut in _thread_cuts(len(columns))]
        parts = [(in_strips(dense(points[piece]), TILE), offsets[piece]) for piece in pieces]

        def product(rows: Indices, u: Floats) -> Floats:
            strip = partial(sparse_product, self._rows, rows, offsets[rows], u.astype(np.float32))
            work = len(rows) * len(columns) * self.cost / 2
            strips = threads.each(lambda part: strip(*part), parts, work)
            return np.concatenate(strips, dtype=np.float64)

        return product


def _powers(exponents: Any) -> Any:
    single_powers_of_two(exponents.reshape(-1))
    return exponents
