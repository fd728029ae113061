"""A dual active-set method on a few rows, with every other u held.

One row moves at a time: moving all violators at once diverges on real data. An entering row keeps
its turn until it is on its edge or at a bound, so the dual rises between any two choices and the
method cannot cycle.
"""

from __future__ import annotations

import numpy as np

from svmqp.backends.native.basis import Basis, Direction
from svmqp.backends.native.budget import Budget
from svmqp.backends.native.problem import Box
from svmqp.core.arrays import EPS, Floats, Indices


class ActiveSet:
    """Optimises `u` in place. `excess` is Σu over the whole problem."""

    def __init__(
        self, basis: Basis, box: Box, u: Floats, excess: float, tolerance: Floats, hard: bool
    ) -> None:
        self._basis, self._box, self._u, self._excess = basis, box, u, excess
        self._tolerance, self._hard = tolerance.copy(), hard
        self._b = 0.0
        #: +1 while a row moves in [0, upper] against lo, and −1 in [lower, 0] against hi.
        self._side = np.sign(u)
        self.ray: Floats | None = None

    def run(self, budget: Budget, max_steps: int) -> None:
        last = budget.iterations + max_steps
        self._settle(budget)
        while budget.iterations < last and self.ray is None:
            row, sign, violation = self._worst()
            if violation <= self._tolerance[row]:
                break
            if not self._enter(row, sign, budget):
                return
        self._settle(budget)

    def _worst(self) -> tuple[int, float, float]:
        rising, falling = self._box.pulls(self._u, self._basis.g + self._b)
        violation = np.maximum(rising, -falling)
        violation[self._basis.members] = -np.inf
        row = int(np.argmax(violation - self._tolerance))
        return row, 1.0 if rising[row] >= -falling[row] else -1.0, float(violation[row])

    def _settle(self, budget: Budget) -> None:
        """Newton steps that put the members on their edges. The second refines the first."""
        basis, full_steps = self._basis, 0
        while full_steps < 2 and not budget.overrun:
            direction = basis.newton(self._residual(basis.members), self._excess)
            step, blocker = self._ratio_test(direction) if len(basis.members) > 1 else (1.0, 0)
            if step >= 1:
                self._move(direction, 1.0, None)
                full_steps += 1
            else:
                self._move(direction, step, blocker)
                basis.remove(blocker)
                budget.step()

    def _enter(self, row: int, sign: float, budget: Budget) -> bool:
        """Move u_row until it is on its edge or at a bound. False if the budget ran out."""
        basis = self._basis
        self._side[row] = np.sign(self._u[row]) or sign
        while budget.step():
            if not len(basis.members):
                basis.add(row)
                self._b += float(self._residual(basis.members)[0])
                return True
            direction = basis.entering(row, sign)
            residual = self._residual(direction.rows)
            slope, violation = float(direction.du @ residual), sign * float(residual[-1])
            doubt = float(np.linalg.norm(direction.du)) if direction.dependent else 0.5
            if min(slope, violation) <= doubt * self._tolerance[row]:
                self._tolerance[row] = max(2 * violation, self._tolerance[row])  # only rounding
                return True
            room, blocker = self._ratio_test(direction)
            if self._hard and direction.dependent and room == np.inf:
                self.ray = np.zeros(len(self._u))
                self.ray[direction.rows] = direction.du
                return True
            if violation / direction.curvature < room:
                self._move(direction, violation / direction.curvature, None)
                basis.add(row)
                return True
            self._move(direction, room, blocker)
            if blocker == len(basis.members):
                return True
            basis.remove(blocker)
        return False

    def _residual(self, rows: Indices) -> Floats:
        edge = np.where(self._side[rows] > 0, self._box.lo[rows], self._box.hi[rows])
        return edge - self._basis.g[rows] - self._b

    def _ends(self, direction: Direction) -> tuple[Floats, Floats]:
        rows, positive = direction.rows, self._side[direction.rows] > 0
        box = self._box
        return np.where(positive, 0, box.lower[rows]), np.where(positive, box.upper[rows], 0)

    def _ratio_test(self, direction: Direction) -> tuple[float, int]:
        """The longest step that keeps every moving u in its range, and the one that stops it."""
        du, (bottom, top) = direction.du, self._ends(direction)
        distance = np.where(du > 0, top, bottom) - self._u[direction.rows]
        moving = np.abs(du) > 64 * EPS * np.abs(du).max()
        steps = np.divide(distance, du, out=np.full(len(du), np.inf), where=moving)
        blocker = int(np.argmin(steps))
        return max(float(steps[blocker]), 0.0), blocker

    def _move(self, direction: Direction, step: float, blocker: int | None) -> None:
        bottom, top = self._ends(direction)
        u = np.clip(self._u[direction.rows] + step * direction.du, bottom, top)
        if blocker is not None:
            u[blocker] = (top if direction.du[blocker] > 0 else bottom)[blocker]
        self._excess += float((u - self._u[direction.rows]).sum())
        self._u[direction.rows] = u
        self._b += step * direction.db
        self._basis.move(direction, step)
