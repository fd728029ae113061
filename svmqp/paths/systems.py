"""The members' linear system, with a factor that one row can join or leave.

Given the u of the other rows (the *load*), it finds the members' u and the b for which Σu = 0 and
each member's f meets a target. It is linear, so it gives a point from values and a direction from
rates. Adding σ to every inner product turns affine independence into plain independence, so that
K_EE + σ = RᵀR for as long as the system has one solution.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from svmqp.core.feature_space import blocks
from svmqp.linalg.arrays import EPS, Floats, Indices, dense
from svmqp.paths import compiled
from svmqp.paths.budget import LimitError
from svmqp.paths.points import Points

#: Up to this many coordinates, or this many cells, a factor of the features beats one of K.
_NARROW, _FEW_CELLS = 1_000, 2_000_000
#: K is formed whole up to this many entries (32 MB). Beyond that, only the members' rows are kept.
_WHOLE_KERNEL = 4_000_000
#: The most entries of K that are kept: 2 GB.
_MOST_ENTRIES = 250_000_000


@dataclass(frozen=True, eq=False)
class Response:
    """The members' u, and f at every row, whose rounding error is below `noise`."""

    u: Floats
    f: Floats
    noise: float
    w: Floats | None = None


def system_for(points: Points, ridge: Floats, members: Indices, *, moving: bool = True) -> System:
    """The system on affinely independent members. One that is not `moving` is solved only once."""
    if points.width is not None:
        if ridge.any() and points.width <= _NARROW:
            return RidgeSystem(points, ridge, members)
        if not ridge.any() and points.width <= max(_NARROW, _FEW_CELLS / points.training):
            return FeatureSystem(points, members)
    return GramSystem(points, ridge, members, moving)


class System(ABC):
    def __init__(self, points: Points, members: Indices) -> None:
        self.points, self.members = points, members
        self.set_load(np.zeros(points.training))

    def set_load(self, load: Floats) -> None:
        self._load, self._total = load, math.fsum(load[load != 0].tolist())
        self._mass, self._churn = float(np.abs(load).sum()), 0.0
        self._image = self._image_of_load()

    def change_load(self, row: int, value: float) -> None:
        """Set one member's entry of the load."""
        change, self._load[row] = value - self._load[row], value
        self._mass += abs(change) if value else -abs(change)
        self._churn += abs(change)
        if self._churn > 4 * self._mass:  # rounding from rows long gone would swamp those left
            self.set_load(self._load)
        else:
            self._total += change
            self._image += change * self._image_of(row)

    @abstractmethod
    def solve(self, target: Floats, excess: float = 0.0) -> Response:
        """Put the members' f at `target`, with Σu = −`excess`."""

    @abstractmethod
    def add(self, row: int) -> Response | None:
        """Make the row a member. If it depends on the members, give their answer to u_row = 1."""

    def remove(self, position: int) -> None:
        self.members = np.concatenate((self.members[:position], self.members[position + 1 :]))

    def release(self, row: int) -> None:  # noqa: B027
        """Forget a row that is not a member."""

    def _image_of_load(self) -> Floats:
        return np.append(self._load @ self.points.space.points, 0.0)

    def _image_of(self, row: int) -> Floats:
        """A row as the system sees it: its coordinates and a 0, unless it works with K."""
        return np.append(dense(self.points.features[row : row + 1]), 0.0)


class _Triangular(System):
    """Keeps R, and 1 = Rᵀ·`_ones`. Rotations of R's rows carry over to the rows of `_Qt`."""

    def __init__(self, points: Points, members: Indices, R: Floats, Qt: Floats) -> None:
        super().__init__(points, members)
        self._R = np.array(R, order="C")
        ones = compiled.forward(self._R, np.ones(len(R)))
        self._Qt = np.ascontiguousarray(np.column_stack([Qt, ones]))

    @property
    def _ones(self) -> Floats:
        return self._Qt[: len(self.members), -1]

    def remove(self, position: int) -> None:
        compiled.drop_column(self._R, self._Qt, len(self.members), position)
        super().remove(position)

    def _append(self, row: int, along: Floats, pivot: float, rest: Floats | float = 0.0) -> None:
        size = len(self.members)
        if size == len(self._R):
            more = size // 4 + 16
            self._R, self._Qt = np.pad(self._R, (0, more)), np.pad(self._Qt, ((0, more), (0, 0)))
        self._R[:size, size], self._R[size, :size], self._R[size, size] = along, 0, pivot
        self._Qt[size, :-1], self._Qt[size, -1] = rest / pivot, (1 - along @ self._ones) / pivot
        self.members = np.concatenate((self.members, (row,)))

    def _balanced(self, target: Floats, lag: float) -> tuple[Floats, float]:
        """y = R⁻ᵀ(target − b) and b, such that `_ones`·y + lag = 0."""
        level, ones = target[0], self._ones  # equal targets then give exactly y = 0
        y = compiled.forward(self._R, target - level)
        b = (ones @ y + lag) / (ones @ ones)
        return y - b * ones, float(b + level)


class FeatureSystem(_Triangular):
    """QR of the members' coordinates. It finds w itself, where Σ u_i φ_i would cancel."""

    def __init__(self, points: Points, members: Indices) -> None:
        self._root = math.sqrt(points.typical)
        A = np.column_stack([dense(points.features[members]), np.full(len(members), self._root)])
        Q, R = np.linalg.qr(A.T)
        if len(members) > len(R) or not R.diagonal().all():
            raise linalg.LinAlgError("the members are not independent")
        super().__init__(points, members, R, Q.T)

    def solve(self, target: Floats, excess: float = 0.0) -> Response:
        Qt, radius = self._Qt[: len(target), :-1], math.sqrt(self.points.largest)
        if self._mass or excess:
            self._image[-1] = self._root * (self._total + excess)
            along, rest = self._split(self._image)
            if math.sqrt(rest @ rest) <= 8 * EPS * radius * self._mass:
                rest[:] = 0
            y, b = self._balanced(target, rest[-1] / self._root)
            u, v = compiled.backward(self._R, y - along), y @ Qt + rest
        else:
            y, b = self._balanced(target, 0.0)
            u, v = compiled.backward(self._R, y), y @ Qt
        w, b = v[:-1], b + self._root * v[-1]  # v[-1] is 0 but for rounding
        noise = 256 * EPS * (radius * math.sqrt(w @ w) + abs(b))
        return Response(u, self.points.features @ w + b, noise, w)

    def add(self, row: int) -> Response | None:
        vector = self._image_of(row)
        vector[-1] = self._root
        along, rest = self._split(vector)
        c, pivot = compiled.backward(self._R, along), math.sqrt(rest @ rest)
        floor = 32 * EPS * math.sqrt(self.points.largest * (1 + c @ c))
        if pivot <= floor or len(c) == len(vector):
            return Response(-c, np.zeros(self.points.count), 0.0)
        self._append(row, along, pivot, rest)
        return None

    def _split(self, vector: Floats) -> tuple[Floats, Floats]:
        """Its coefficients along Q, and the rest. Two passes leave the rest orthogonal."""
        Qt = self._Qt[: len(self.members), :-1]
        first = Qt @ vector
        rest = vector - first @ Qt
        second = Qt @ rest
        return first + second, rest - second @ Qt


class GramSystem(_Triangular):
    """Cholesky of the members' inner products. On a member, f includes the ridge's share."""

    def __init__(self, points: Points, ridge: Floats, members: Indices, moving: bool) -> None:
        self._ridge, self._sigma = ridge, points.typical
        self._whole = moving and points.training * points.count <= _WHOLE_KERNEL
        kept = np.arange(points.training) if self._whole else members
        _require_room(len(kept), points)
        self._K, self._slots = points.kernel(kept), np.full(points.training, -1)
        self._slots[kept], self._free = np.arange(len(kept)), list[int]()
        block = self._K[np.ix_(self._slots[members], members)] + self._sigma
        block[np.diag_indices_from(block)] += ridge[members] + 2 * EPS * block.diagonal()
        R = np.linalg.cholesky(block).T
        super().__init__(points, members, R, np.zeros((len(R), 0)))

    def solve(self, target: Floats, excess: float = 0.0) -> Response:
        return self._respond(target, self._image, self._total + excess, self._mass)

    def add(self, row: int) -> Response | None:
        column, ridge = self._image_of(row), self._ridge[row]
        along = compiled.forward(self._R, column[self.members] + self._sigma)
        length = column[row] + self._sigma
        square = length - along @ along
        if not ridge and square < 1e-4 * length:
            c = compiled.backward(self._R, along)
            if square <= 16 * EPS * (self.points.largest + self._sigma) * (1 + c @ c):
                return self._respond(np.zeros(len(c)), column, 1.0, 1.0)
        self._append(row, along, math.sqrt(max(square, 0) + ridge))
        return None

    def release(self, row: int) -> None:
        if not self._whole and self._slots[row] >= 0:
            self._free.append(self._slots[row])
            self._slots[row] = -1

    def _respond(self, target: Floats, image: Floats, total: float, mass: float) -> Response:
        members = self.members
        y, b = self._balanced(target - image[members], total)
        u = compiled.backward(self._R, y)
        f = image + (b - self._sigma * total)
        compiled.add_rows(f, self._K, self._slots[members], u)
        f[members] += self._ridge[members] * u
        return Response(u, f, 64 * EPS * (self.points.largest * (np.abs(u).sum() + mass) + abs(b)))

    def _image_of_load(self) -> Floats:
        return self.points.values(self._load)

    def _image_of(self, row: int) -> Floats:
        if self._slots[row] < 0:
            if not self._free:
                size = len(self._K)
                grown = min(size + size // 4 + 16, self.points.training)
                _require_room(grown, self.points)
                self._K = np.pad(self._K, ((0, grown - size), (0, 0)))
                self._free += range(size, grown)
            self._slots[row] = self._free.pop()
            self._K[self._slots[row]] = self.points.kernel(np.array([row]))[0]
        return np.asarray(self._K[self._slots[row]])


class RidgeSystem(System):
    """Squared slack on few features: Cholesky of the Hessian in (w, b), however many members.

    Its caps are infinite, so it bears no load.
    """

    def __init__(self, points: Points, ridge: Floats, members: Indices) -> None:
        super().__init__(points, members)
        self._ridge, self._R = ridge, np.zeros((0, 0))

    def solve(self, target: Floats, excess: float = 0.0) -> Response:
        members, Phi, ridge = self.members, self.points.features, self._ridge[self.members]
        if not len(self._R):
            self._R = self._factor()
        pull = np.zeros(self.points.count)
        pull[members] = (target - target[0]) / ridge
        right = np.append(pull @ Phi, pull.sum() + excess)
        v = compiled.backward(self._R, compiled.forward(self._R, right))
        w, f = v[:-1], Phi @ v[:-1] + v[-1]
        u = (target - target[0] - f[members]) / ridge
        f += target[0]
        f[members] = target
        return Response(u, f, 256 * EPS * float(np.abs(f).max()), w)

    def add(self, row: int) -> None:
        self.members = np.concatenate((self.members, (row,)))
        if len(self._R):
            compiled.add_square(self._R, self._scaled(row))

    def remove(self, position: int) -> None:
        if len(self._R) and not compiled.subtract_square(
            self._R, self._scaled(self.members[position])
        ):
            self._R = np.zeros((0, 0))
        super().remove(position)

    def _scaled(self, row: int) -> Floats:
        vector = self._image_of(row)
        vector[-1] = 1
        return vector / math.sqrt(self._ridge[row])

    def _factor(self) -> Floats:
        """By QR, a block of members at a time, which does not square the condition number."""
        size = len(self._image)
        R = np.diag(np.append(np.ones(size - 1), 0.0))
        for cut in blocks(len(self.members), size // 8):
            rows = self.members[cut]
            A = np.column_stack([dense(self.points.features[rows]), np.ones(len(rows))])
            R = linalg.qr(np.vstack([A / np.sqrt(self._ridge[rows, None]), R]), mode="r")[0][:size]
        return np.ascontiguousarray(R * np.sign(R.diagonal())[:, None])


def _require_room(rows: int, points: Points) -> None:
    if rows * points.count > _MOST_ENTRIES:
        raise LimitError(
            f"the kernel between {rows:,} rows on an edge and all {points.count:,} rows would take "
            f"over {8e-9 * _MOST_ENTRIES:g} GB; use fewer rows, or svmqp.sweep on a grid"
        )
