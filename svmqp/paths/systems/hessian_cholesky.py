"""The free rows' system for squared slack, where the points have few coordinates."""

from __future__ import annotations

import math

import numpy as np
from scipy import linalg

from svmqp.core.feature_space import blocks
from svmqp.linalg import triangular
from svmqp.linalg.arrays import EPS, Floats, Indices, dense
from svmqp.paths.systems.base import FreeSystem, SystemSolution
from svmqp.paths.tracked_rows import TrackedRows


class HessianSystem(FreeSystem):
    """A Cholesky factor of the primal's Hessian in (w, b), however many rows are free.

    This is ridge regression on the free rows. A row is added or removed by an update of rank one.
    A squared hinge has 0 as its only finite bound, so every fixed u is 0.
    """

    def __init__(self, rows: TrackedRows, ridge: Floats, free: Indices) -> None:
        super().__init__(rows, free)
        self._ridge = ridge
        #: None until it is needed, and again after an update that would have lost accuracy.
        self._R: Floats | None = None

    def solve(self, target: Floats, excess: float = 0.0) -> SystemSolution:
        free, Phi, ridge = self.free, self.rows.features, self._ridge[self.free]
        if self._R is None:
            self._R = self._factor()
        level = target[0]  # equal targets then give exactly w = 0
        weighted = np.zeros(self.rows.count)
        weighted[free] = (target - level) / ridge
        right = np.append(weighted @ Phi, weighted.sum() + excess)
        w_and_b = triangular.back_substitute(self._R, triangular.forward_substitute(self._R, right))
        w, b = w_and_b[:-1], w_and_b[-1]

        f = Phi @ w + b
        u = (target - level - f[free]) / ridge
        f += level
        f[free] = target
        return SystemSolution(u, f, 256 * EPS * float(np.abs(f).max()), w)

    def add(self, row: int) -> None:
        self.free = np.concatenate((self.free, (row,)))
        if self._R is not None:
            triangular.add_outer_product(self._R, self._weighted_vector(row))

    def remove(self, position: int) -> None:
        if self._R is not None:
            vector = self._weighted_vector(self.free[position])
            if not triangular.subtract_outer_product(self._R, vector):
                self._R = None
        super().remove(position)

    def _weighted_vector(self, row: int) -> Floats:
        """(φ, 1)/√ridge, whose outer product is the row's part of the Hessian."""
        return self.rows.extended(row, 1.0) / math.sqrt(self._ridge[row])

    def _factor(self) -> Floats:
        """By QR, a block of rows at a time, which does not square the condition number."""
        size = self.rows.features.shape[1] + 1
        R = np.diag(np.append(np.ones(size - 1), 0.0))
        for block in blocks(len(self.free), size // 8):
            rows = self.free[block]
            A = np.column_stack([dense(self.rows.features[rows]), np.ones(len(rows))])
            R = linalg.qr(np.vstack([A / np.sqrt(self._ridge[rows, None]), R]), mode="r")[0][:size]
        return np.ascontiguousarray(R * np.sign(R.diagonal())[:, None])
