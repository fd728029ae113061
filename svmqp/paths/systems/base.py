"""What the forms of the free rows' system have in common."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from svmqp.linalg import triangular
from svmqp.linalg.arrays import Floats, Indices
from svmqp.paths.tracked_rows import TrackedRows


@dataclass(frozen=True, eq=False)
class SystemSolution:
    """The free rows' u, and f at every row, whose rounding error is below `noise`."""

    u: Floats
    f: Floats
    noise: float
    w: Floats | None = None


class FreeSystem(ABC):
    """Finds the u of the `free` rows, and b, that put their f on given targets with Σu = 0.

    The other rows' u is *fixed*. The system is linear, so it gives a point from values, and a
    direction from rates. Its factor is updated as each row is added or removed.
    """

    def __init__(self, rows: TrackedRows, free: Indices) -> None:
        self.rows, self.free = rows, free
        self.set_fixed(np.zeros(rows.training))

    def set_fixed(self, u: Floats) -> None:
        """Give the fixed u of every row, with 0 for the free rows. The array is kept."""
        self._fixed = u
        self._fixed_sum = math.fsum(u[u != 0].tolist())
        self._fixed_size = float(np.abs(u).sum())
        self._fixed_vector = self._combine(u)
        self._size_of_updates = 0.0

    def change_fixed(self, row: int, value: float) -> None:
        """Change one row's fixed u, from 0 or to 0."""
        change = value - self._fixed[row]
        self._fixed[row] = value
        self._fixed_size += abs(change) if value else -abs(change)
        self._size_of_updates += abs(change)
        if self._size_of_updates > 4 * self._fixed_size:  # their rounding would swamp the sums
            self.set_fixed(self._fixed)
        else:
            self._fixed_sum += change
            self._fixed_vector += change * self._vector(row)

    @abstractmethod
    def solve(self, target: Floats, excess: float = 0.0) -> SystemSolution:
        """Put the free rows' f at `target`, with Σu = −`excess`."""

    @abstractmethod
    def add(self, row: int) -> SystemSolution | None:
        """Make the row free. If it depends on the others, return the null vector with u_row = 1."""

    def remove(self, position: int) -> None:
        """Take out the row `free[position]`."""
        self.free = np.concatenate((self.free[:position], self.free[position + 1 :]))

    def forget(self, row: int) -> None:  # noqa: B027
        """Release any memory that is held for a row that is not free."""

    def _vector(self, row: int) -> Floats:
        """A row's coordinates, with a last entry of 0 to make room for the intercept."""
        return self.rows.extended(row, 0.0)

    def _combine(self, u: Floats) -> Floats:
        """Σ u_i `_vector(i)`."""
        return np.append(u @ self.rows.space.points, 0.0)


class TriangularSystem(FreeSystem):
    """Keeps an upper triangular R with RᵀR = K + σ, on the free rows.

    Adding σ > 0 to every inner product turns affine independence into linear independence, so R is
    invertible whenever the system has one solution. R fills the corner of a larger array. The last
    column of `_Qt` holds R⁻ᵀ1, which a rotation of R's rows changes just as it does Qᵀ.
    """

    def __init__(self, rows: TrackedRows, free: Indices, R: Floats, Qt: Floats) -> None:
        super().__init__(rows, free)
        self._R = np.array(R, order="C")
        ones = triangular.forward_substitute(self._R, np.ones(len(R)))
        self._Qt = np.ascontiguousarray(np.column_stack([Qt, ones]))

    @property
    def _solved_ones(self) -> Floats:
        """R⁻ᵀ1."""
        return self._Qt[: len(self.free), -1]

    def remove(self, position: int) -> None:
        triangular.delete_column(self._R, self._Qt, len(self.free), position)
        super().remove(position)

    def _append(self, row: int, column: Floats, pivot: float, rest: Floats | float = 0.0) -> None:
        """Give R the new column (`column`, `pivot`), and Q the new column `rest` / `pivot`."""
        size = len(self.free)
        if size == len(self._R):
            more = size // 4 + 16
            self._R = np.pad(self._R, (0, more))
            self._Qt = np.pad(self._Qt, ((0, more), (0, 0)))
        self._R[:size, size] = column
        self._R[size, :size] = 0
        self._R[size, size] = pivot
        self._Qt[size, :-1] = rest / pivot
        self._Qt[size, -1] = (1 - column @ self._solved_ones) / pivot
        self.free = np.concatenate((self.free, (row,)))
