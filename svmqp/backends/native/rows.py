"""Rows of K over a set of active points, as fast as decomposition can use them."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from svmqp.backends.native import compiled
from svmqp.backends.native.problem import Problem, least
from svmqp.backends.native.smo import powers_of_two
from svmqp.core import threads
from svmqp.core.arrays import Floats, Indices, dense, extended, is_dense_enough, squared_norms
from svmqp.core.space import tiles

#: Past this median γ‖x‖², single precision leaves too few digits of the exponent.
_MAX_NORM = 200
#: The most cells in a dense copy of sparse points.
_MAX_CELLS = 1e8
#: Up to this many features, an entry costs less to compute again than to store and fetch.
_CHEAP = 24


class Source(ABC):
    """Entries of K, for rows and columns of the problem."""

    dtype: Any
    #: Roughly the multiplications in one entry.
    cost: int

    @abstractmethod
    def columns(self, columns: Indices) -> Any:
        """Whatever `tile` needs to know of these columns; it can be sliced."""

    @abstractmethod
    def tile(self, rows: Indices, columns: Any) -> Any: ...

    @abstractmethod
    def block(self, rows: Indices) -> tuple[Any, float]:
        """K + diag(ridge) on these rows, as a float32 matrix of size about 1 and its scale."""

    def product(self, rows: Indices, u: Floats, columns: Any) -> Floats:
        """Σ_j u_j K[rows_j, columns]."""
        total, weights = np.zeros(len(columns)), u.astype(self.dtype)
        column_cuts, row_cuts = tiles(len(columns), len(rows), self.cost)

        def add(cut: slice) -> None:
            for part in row_cuts:
                total[cut] += weights[part] @ self.tile(rows[part], columns[cut])

        threads.each(add, column_cuts, len(rows) * len(columns) * self.cost / 2)
        return total


def source_of(problem: Problem) -> Source:
    if problem.rbf:
        points, gamma = problem.rbf
        fits = is_dense_enough(points) and math.prod(points.shape) <= _MAX_CELLS
        norms = gamma * squared_norms(points)
        if fits and np.median(norms) <= _MAX_NORM and norms.max() <= 1e6:
            return _SingleRBF(problem, dense(points), gamma, norms)
    return _Exact(problem)


class _Exact(Source):
    dtype, cost = np.float64, 100

    def __init__(self, problem: Problem) -> None:
        self._problem = problem

    def columns(self, columns: Indices) -> Indices:
        return columns

    def tile(self, rows: Indices, columns: Indices) -> Floats:
        return self._problem.gram(rows, columns)

    def block(self, rows: Indices) -> tuple[Any, float]:
        # Steps keep Σu fixed, so centring changes nothing but the digits that float32 keeps.
        K = self._problem.block(rows)
        K -= (means := K.mean(axis=0))[:, None] + (means - means.mean())
        scale = float(np.abs(K.diagonal()).max()) or 1.0
        return (K / scale).astype(np.float32), scale


class _SingleRBF(Source):
    """The exponent, to base 2, is one matrix product of the points extended by their norms."""

    dtype = np.float32

    def __init__(self, problem: Problem, points: Floats, gamma: float, norms: Floats) -> None:
        norms, points = norms / math.log(2), points * math.sqrt(2 * gamma / math.log(2))
        self._left = extended(points, 1.0, -norms, dtype=np.float32)
        self._ridge, self.cost = problem.ridge, 20 + points.shape[1]

    def columns(self, columns: Indices) -> Any:
        right = self._left[columns]
        right[:, -2:] = right[:, :-3:-1].copy()
        return right

    def tile(self, rows: Indices, columns: Any) -> Any:
        K = self._left[rows] @ columns.T
        powers_of_two(K.reshape(-1))
        return K

    def block(self, rows: Indices) -> tuple[Any, float]:
        K = self.tile(rows, self.columns(rows))
        np.fill_diagonal(K, 1 + np.minimum(self._ridge[rows], 1e20))
        return K, 1.0


class ActiveRows:
    """K over the active columns. Dear rows are cached, and the least recently used make way."""

    def __init__(self, source: Source, active: Indices, cache_bytes: float) -> None:
        self._source, self._active, self._columns = source, active, source.columns(active)
        row_bytes = np.dtype(source.dtype).itemsize * len(active)
        slots = int(min(len(active), cache_bytes // row_bytes)) * (source.cost > 20 + _CHEAP)
        self._rows = np.empty((slots, len(active)), source.dtype)
        self._slot = np.full(len(active), -1)
        self._owner, self._used = np.full(slots, -1), np.arange(slots) - slots
        self._clock = 0

    def product(self, rows: Indices, u: Floats) -> Floats:
        """Σ_j u_j K[rows_j], for positions among the active rows."""
        if len(rows) > len(self._rows):
            return self._source.product(self._active[rows], u, self._columns)
        self._clock += 1
        self._used[self._slot[rows[self._slot[rows] >= 0]]] = self._clock
        if len(missing := rows[self._slot[rows] < 0]):
            self._fetch(missing)
        total = compiled.add_rows(self._rows, self._slot[rows], u.astype(self._source.dtype))
        return total.astype(np.float64)

    def _fetch(self, rows: Indices) -> None:
        slots = least(self._used, len(rows))
        evicted = self._owner[slots]
        self._slot[evicted[evicted >= 0]] = -1
        self._slot[rows], self._owner[slots], self._used[slots] = slots, rows, self._clock

        def fill(cut: slice) -> None:
            self._rows[slots, cut] = self._source.tile(self._active[rows], self._columns[cut])

        cuts, _ = tiles(len(self._active), len(rows), self._source.cost)
        threads.each(fill, cuts, len(rows) * len(self._active) * self._source.cost / 2)
