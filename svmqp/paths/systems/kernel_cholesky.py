"""The free rows' system for a kernel, or for points with many coordinates."""

from __future__ import annotations

import math

import numpy as np

from svmqp.linalg.arrays import EPS, Floats, Indices
from svmqp.linalg.triangular import back_substitute, forward_substitute
from svmqp.paths import loops
from svmqp.paths.limits import PathLimitError
from svmqp.paths.systems.base import SystemSolution, TriangularSystem
from svmqp.paths.tracked_rows import TrackedRows

#: K is formed whole up to this many entries (32 MB). Beyond that, only its free rows are kept.
_WHOLE_KERNEL = 4_000_000
#: The most entries of K that are kept: 2 GB.
_MAX_ENTRIES = 250_000_000
_NOT_KEPT = -1


class KernelSystem(TriangularSystem):
    """A Cholesky factorisation of K + σ on the free rows, with the ridge on its diagonal.

    A row is added by bordering the factor, and removed by Givens rotations. Here a row's "vector"
    is its row of K, which is kept at `_K[_slot[row]]`.
    """

    def __init__(self, rows: TrackedRows, ridge: Floats, free: Indices, once: bool) -> None:
        self._ridge, self._sigma = ridge, rows.typical
        self._keeps_all = not once and rows.training * rows.count <= _WHOLE_KERNEL
        kept = np.arange(rows.training) if self._keeps_all else free
        _require_memory(len(kept), rows.count)
        self._K = rows.kernel(kept)
        self._slot = np.full(rows.training, _NOT_KEPT)
        self._slot[kept] = np.arange(len(kept))
        self._unused_slots: list[int] = []

        block = self._K[np.ix_(self._slot[free], free)] + self._sigma
        block[np.diag_indices_from(block)] += ridge[free] + 2 * EPS * block.diagonal()
        R = np.linalg.cholesky(block).T
        super().__init__(rows, free, R, np.zeros((len(R), 0)))

    def solve(self, target: Floats, excess: float = 0.0) -> SystemSolution:
        return self._solve(target, self._fixed_vector, self._fixed_sum + excess, self._fixed_size)

    def add(self, row: int) -> SystemSolution | None:
        products, ridge = self._vector(row), self._ridge[row]
        column = forward_substitute(self._R, products[self.free] + self._sigma)
        diagonal = products[row] + self._sigma
        squared_pivot = diagonal - column @ column
        if not ridge and squared_pivot < 1e-4 * diagonal:
            combination = back_substitute(self._R, column)
            size = (self.rows.largest + self._sigma) * (1 + combination @ combination)
            if squared_pivot <= 16 * EPS * size:
                return self._solve(np.zeros(len(self.free)), products, 1.0, 1.0)
        self._append(row, column, math.sqrt(max(squared_pivot, 0) + ridge))
        return None

    def forget(self, row: int) -> None:
        if not self._keeps_all and self._slot[row] != _NOT_KEPT:
            self._unused_slots.append(self._slot[row])
            self._slot[row] = _NOT_KEPT

    def _solve(
        self, target: Floats, fixed_f: Floats, fixed_sum: float, fixed_size: float
    ) -> SystemSolution:
        """For fixed multipliers v with Kv = `fixed_f`, Σv = `fixed_sum` and Σ|v| = `fixed_size`."""
        free = self.free
        remaining = target - fixed_f[free]
        y, b = loops.eliminate_intercept(self._R, self._solved_ones, remaining, fixed_sum)
        u = back_substitute(self._R, y)
        f = fixed_f + (b - self._sigma * fixed_sum)
        loops.add_rows(f, self._K, self._slot[free], u)
        f[free] += self._ridge[free] * u
        noise = 64 * EPS * (self.rows.largest * (np.abs(u).sum() + fixed_size) + abs(b))
        return SystemSolution(u, f, noise)

    def _combine(self, u: Floats) -> Floats:
        return self.rows.kernel_times(u)

    def _vector(self, row: int) -> Floats:
        if self._slot[row] == _NOT_KEPT:
            if not self._unused_slots:
                self._add_slots()
            self._slot[row] = self._unused_slots.pop()
            self._K[self._slot[row]] = self.rows.kernel(np.array([row]))[0]
        return np.asarray(self._K[self._slot[row]])

    def _add_slots(self) -> None:
        size = len(self._K)
        new_size = min(size + size // 4 + 16, self.rows.training)
        _require_memory(new_size, self.rows.count)
        self._K = np.pad(self._K, ((0, new_size - size), (0, 0)))
        self._unused_slots += range(size, new_size)


def _require_memory(rows: int, columns: int) -> None:
    if rows * columns > _MAX_ENTRIES:
        raise PathLimitError(
            f"the kernel between {rows:,} rows on an edge and all {columns:,} rows would take "
            f"over {8e-9 * _MAX_ENTRIES:g} GB; use fewer rows, or svmqp.sweep on a grid"
        )
