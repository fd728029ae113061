"""A band made ready to solve: centred, in units of 1, with repeated rows merged."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from svmqp.backends.native import compiled
from svmqp.core.arrays import EPS, Floats, Indices, Mask, Matrix, dense, squared_norms
from svmqp.core.band import Band
from svmqp.core.space import Coordinates, Rows, Space, blocks

#: Up to this many rows, the finish needs all of K, so it is computed once.
_SMALL = 1_500


@dataclass(frozen=True, eq=False)
class Box:
    """Each row's edges lo ≤ f ≤ hi, and the range lower ≤ u ≤ upper of its coefficient."""

    lo: Floats
    hi: Floats
    lower: Floats
    upper: Floats

    def __getitem__(self, rows: Rows) -> Box:
        return Box(self.lo[rows], self.hi[rows], self.lower[rows], self.upper[rows])

    def pulls(self, u: Floats, g: Floats) -> tuple[Floats, Floats]:
        """The intercepts below which each u_i should rise, and above which it should fall.

        u is optimal when some b is at least all of the first and at most all of the second.
        """
        rising = np.where(u < self.upper, np.where(u >= 0, self.lo, self.hi), -np.inf)
        falling = np.where(u > self.lower, np.where(u <= 0, self.hi, self.lo), np.inf)
        return rising - g, falling - g

    def free(self, u: Floats) -> Mask:
        return np.asarray((u != 0) & (u > self.lower) & (u < self.upper))

    def narrowed(self, margin: Floats) -> Box:
        margin = np.minimum(margin, (self.hi - self.lo) / 2)
        return replace(self, lo=self.lo + margin, hi=self.hi - margin)


@dataclass(frozen=True, eq=False)
class Iterate:
    """A point on the way. Where w is kept, it is more accurate than Σ u_i φ_i."""

    u: Floats
    w: Floats | None = None
    converged: bool = False
    #: A direction in which the dual rises for ever.
    ray: Floats | None = None


class Problem:
    """min ½‖w‖² + Σ cost_i miss_i^power, with max lo = 1 and min hi = −1.

    In these units (R) is (R″), whatever ε is, so no tolerance in the solver depends on scale.
    """

    def __init__(self, band: Band, space: Space) -> None:
        self._band, self._space = band, space
        self._kept = np.flatnonzero(band.weight > 0)
        self._point = _point_numbers(space.points)[self._kept]
        lo, hi = ((edge[self._kept] - band.centre) / band.unit for edge in (band.lo, band.hi))
        first, self._group = _groups(self._point, lo, hi)
        self._rows = self._kept[first]

        weight = np.bincount(self._group, band.weight[self._kept])
        self._share = band.weight[self._kept] / weight[self._group]
        self.hard, self.power, self.size = band.hard, band.power, len(first)
        self.cost: Floats = band.C * band.unit ** (band.power - 2) * weight.astype(np.float64)
        lo, hi, cap = lo[first], hi[first], self.cost if band.power == 1 else np.inf
        self.box = Box(lo, hi, np.where(hi < np.inf, -cap, 0.0), np.where(lo > -np.inf, cap, 0.0))
        #: Squared slack is a hard margin with this added to the diagonal of K.
        self.ridge: Floats = 1 / (2 * self.cost) if band.power == 2 else np.zeros(self.size)
        self.diagonal: Floats = space.diagonal[self._rows]

    @cached_property
    def features(self) -> Matrix | None:
        """The rows' coordinates, if the space has any, without sparse columns that are empty."""
        if not isinstance(self._space, Coordinates):
            return None
        points = self._space.points
        points = points if self.size == points.shape[0] else points[self._rows]
        return points[:, self._columns] if sparse.issparse(points) else points

    @cached_property
    def _columns(self) -> Rows:
        points = self._space.points
        return np.union1d(points.indices, [0]) if sparse.issparse(points) else slice(None)

    def gram(self, rows: Rows, columns: Rows) -> Floats:
        if self.size <= _SMALL:
            return np.array(self._whole[rows][:, columns], order="C")
        return np.ascontiguousarray(self._space.gram(self._rows[rows], self._rows[columns]))

    @cached_property
    def _whole(self) -> Floats:
        if self.features is not None:
            return dense(self.features @ self.features.T)
        return self._space.gram(self._rows, self._rows)

    def block(self, rows: Indices) -> Floats:
        """K + diag(ridge) on these rows."""
        K = self.gram(rows, rows)
        K[np.diag_indices_from(K)] += self.ridge[rows]
        return K

    def product(self, u: Floats) -> tuple[Floats, Floats]:
        """(K + diag(ridge)) u, and the likely size of its rounding."""
        total, carry, squares = self.ridge * u, np.zeros(self.size), np.zeros(self.size)
        if self.features is not None:
            w = self.features.T @ u
            total += self.features @ w
            squares = self.diagonal * (self.diagonal @ u**2 + w @ w) / len(w)
        elif len(support := np.flatnonzero(u)):
            for part in blocks(len(support), self.size):
                rows = support[part]
                compiled.accumulate(self.gram(rows, slice(None)), u[rows], total, carry, squares)
        return total, EPS * (np.sqrt(squares) + np.abs(total) + 1)

    def equilibrated(self) -> Problem:
        """The problem with every column scaled to size 1. A hard band is as feasible as before."""
        assert self.features is not None
        size = dense(abs(self.features).max(axis=0)).ravel()
        twin = copy.copy(self)
        twin.features = self.features @ sparse.diags_array(1 / np.where(size > 0, size, 1))
        return twin

    def balanced(self, u: Floats) -> Floats:
        """u inside the box, with Σu = 0 restored by the free rows first."""
        u = np.clip(u, self.box.lower, self.box.upper)
        excess = math.fsum(u.tolist())
        if abs(excess) > EPS * np.linalg.norm(u):
            heavy = np.flatnonzero(u * excess > 0)
            heavy = heavy[np.lexsort((-np.abs(u[heavy]), ~self.box.free(u)[heavy]))]
            size = np.abs(u[heavy])
            u[heavy] -= np.sign(excess) * np.clip(abs(excess) - (np.cumsum(size) - size), 0, size)
        return u

    def contradiction(self) -> Floats | None:
        """A ray from one point that is asked to lie in two bands with nothing in common."""
        point = np.empty(self.size, dtype=np.intp)
        point[self._group] = self._point
        least_hi = np.full(point.max() + 1, np.inf)
        np.minimum.at(least_hi, point, self.box.hi)
        i = int(np.argmax(self.box.lo - least_hi[point]))
        if self.box.lo[i] <= least_hi[point[i]]:
            return None
        ray = np.zeros(self.size)
        ray[i], ray[np.argmin(np.where(point == point[i], self.box.hi, np.inf))] = 1, -1
        return ray

    def merged(self, u: Floats) -> Floats:
        """Coefficients of the band's rows, in this problem's terms."""
        total = np.bincount(self._group, u[self._kept]) / self._band.unit
        if self.power == 1 and not self.hard:
            total = np.where(
                np.abs(total) > (1 - 1e-12) * self.cost, np.copysign(np.inf, total), total
            )
        return self.balanced(total)

    def coefficients(self, u: Floats) -> Floats:
        """This problem's u, shared among the band's rows. One at its bound stays exactly so."""
        result = np.zeros(len(self._band.weight))
        result[self._kept] = self._band.unit * self._share * u[self._group]
        if self.power == 1:
            bound = self._kept[(np.abs(u) == self.cost)[self._group]]
            result[bound] = np.sign(result[bound]) * self._band.cost[bound]
        return result

    def weights(self, w: Floats) -> Floats:
        """This problem's w, in the band's units and the space's columns."""
        result = np.zeros(self._space.points.shape[1])
        result[self._columns] = self._band.unit * w
        return result


def _groups(*keys: Floats | Indices) -> tuple[Indices, Indices]:
    """The first row of each group of rows with equal keys, in row order, and each row's group."""
    order = np.lexsort(keys)
    starts = np.ones(len(order), dtype=bool)
    starts[1:] = np.any([key[order[1:]] != key[order[:-1]] for key in keys], axis=0)
    leader = np.empty(len(order), dtype=np.intp)
    leader[order] = order[starts][np.cumsum(starts) - 1]
    first, group = np.unique(leader, return_inverse=True)
    return first, group


def _point_numbers(points: Matrix) -> Indices:
    """For each row, the first row that equals it."""
    multipliers = np.random.default_rng(0).integers(0, 2**63, 4093, dtype=np.uint64) * 2 + 1

    def mixed(values: Floats, columns: Indices) -> np.ndarray[tuple[int, ...], np.dtype[np.uint64]]:
        bits = np.ascontiguousarray(values).view(np.uint64)
        return (bits ^ (bits >> 29)) * multipliers[columns % len(multipliers)]

    rows, width = points.shape
    if sparse.issparse(points):
        sums = np.append(np.uint64(0), np.cumsum(mixed(points.data, points.indices)))
        hashes = np.diff(sums[points.indptr])
    else:
        parts = [mixed(points[part], np.arange(width)).sum(axis=1) for part in blocks(rows, width)]
        hashes = np.concatenate(parts)
    _, first, group = np.unique(hashes, return_index=True, return_inverse=True)
    numbers = first[group]
    repeats = np.flatnonzero(numbers != np.arange(rows))
    collisions = repeats[squared_norms(points[repeats] - points[numbers[repeats]]) > 0]
    numbers[collisions] = collisions
    return np.asarray(numbers, dtype=np.intp)
