"""The free rows' system for linear slack, where the points have few coordinates."""

from __future__ import annotations

import math

import numpy as np

from svmqp.linalg.arrays import EPS, Floats, Indices, dense
from svmqp.linalg.triangular import back_substitute, orthogonalise
from svmqp.paths.loops import eliminate_intercept
from svmqp.paths.systems.base import SystemSolution, TriangularSystem
from svmqp.paths.tracked_rows import TrackedRows


class FeatureSystem(TriangularSystem):
    """A QR factorisation of the matrix whose columns are the free rows' (φ, √σ).

    It finds w directly, where the sum Σ u_i φ_i would lose digits by cancellation. A row is added
    by Gram-Schmidt with reorthogonalisation, and removed by Givens rotations.
    """

    def __init__(self, rows: TrackedRows, free: Indices) -> None:
        self._root_sigma = math.sqrt(rows.typical)
        A = np.column_stack([dense(rows.features[free]), np.full(len(free), self._root_sigma)])
        Q, R = np.linalg.qr(A.T)
        if len(free) > len(R) or not R.diagonal().all():
            raise np.linalg.LinAlgError("the rows on the edges are not independent")
        super().__init__(rows, free, R, Q.T)

    def solve(self, target: Floats, excess: float = 0.0) -> SystemSolution:
        Qt, radius = self._Qt[: len(target), :-1], math.sqrt(self.rows.largest)
        if self._fixed_size or excess:
            self._fixed_vector[-1] = self._root_sigma * (self._fixed_sum + excess)
            along, rest = orthogonalise(self._Qt, len(self.free), self._fixed_vector)
            if math.sqrt(rest @ rest) <= 8 * EPS * radius * self._fixed_size:
                rest[:] = 0
            y, b = eliminate_intercept(
                self._R, self._solved_ones, target, rest[-1] / self._root_sigma
            )
            u, extended_w = back_substitute(self._R, y - along), y @ Qt + rest
        else:
            y, b = eliminate_intercept(self._R, self._solved_ones, target, 0.0)
            u, extended_w = back_substitute(self._R, y), y @ Qt
        w = extended_w[:-1]
        b += self._root_sigma * extended_w[-1]  # which is 0 but for rounding
        noise = 256 * EPS * (radius * math.sqrt(w @ w) + abs(b))
        return SystemSolution(u, self.rows.features @ w + b, noise, w)

    def add(self, row: int) -> SystemSolution | None:
        vector = self.rows.extended(row, self._root_sigma)
        along, rest = orthogonalise(self._Qt, len(self.free), vector)
        combination, pivot = back_substitute(self._R, along), math.sqrt(rest @ rest)
        rounding = 32 * EPS * math.sqrt(self.rows.largest * (1 + combination @ combination))
        if pivot <= rounding or len(self.free) == len(vector):
            return SystemSolution(-combination, np.zeros(self.rows.count), 0.0)
        self._append(row, along, pivot, rest)
        return None
