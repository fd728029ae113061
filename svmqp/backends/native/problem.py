"""A band made ready to solve: centred, in units of 1, with repeated rows merged."""

from __future__ import annotations

import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from svmqp.backends.native import compiled
from svmqp.backends.native.design import Design, design_of
from svmqp.backends.native.repeats import equal_rows
from svmqp.core import threads
from svmqp.core.arrays import EPS, Floats, Indices, Mask, Matrix, dense
from svmqp.core.band import Band
from svmqp.core.kernels import RBF, gamma_of
from svmqp.core.space import Coordinates, InnerProducts, Rows, Space, tiles

#: Up to this many rows, K is computed once from wide features.
_SMALL = 1_500
#: Up to this many sparse columns, the empty ones are not worth removing.
_NARROW = 500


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
        return compiled.pulls(self.lo, self.hi, self.lower, self.upper, u, g)

    def free(self, u: Floats) -> Mask:
        return np.asarray((u != 0) & (u > self.lower) & (u < self.upper))

    def narrowed(self, margin: Floats | float) -> Box:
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
    #: (K + diag(ridge)) u in single precision, where a method has it already.
    rough: Floats | None = None


class Problem:
    """min ½‖w‖² + Σ cost_i miss_i^power, with max lo = 1 and min hi = −1.

    In these units (R) is (R″), whatever ε is, so no tolerance in the solver depends on scale.
    """

    def __init__(self, band: Band, space: Space) -> None:
        self._band, self._space = band, space
        self._kept = np.flatnonzero(band.weight > 0)
        lo, hi = ((edge[self._kept] - band.centre) / band.unit for edge in (band.lo, band.hi))
        first, self._group = equal_rows(space.points, self._kept, lo, hi)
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
        return points if isinstance(self._columns, slice) else points[:, self._columns]

    @cached_property
    def design(self) -> Design:
        return design_of(self.features)

    @cached_property
    def _columns(self) -> Rows:
        points = self._space.points
        if not sparse.issparse(points) or points.shape[1] <= _NARROW:
            return slice(None)
        return np.union1d(points.indices, [0])

    @cached_property
    def rbf(self) -> tuple[Matrix, float] | None:
        """The rows and γ, if the kernel is RBF."""
        space = self._space
        if isinstance(space, InnerProducts) and isinstance(space.kernel, RBF):
            return space.points[self._rows], gamma_of(space.kernel)
        return None

    def gram(self, rows: Rows, columns: Rows) -> Floats:
        if self.features is not None and self.size <= _SMALL:
            return np.array(self._whole[rows][:, columns], order="C")
        return np.ascontiguousarray(self._space.gram(self._rows[rows], self._rows[columns]))

    @cached_property
    def _whole(self) -> Floats:
        assert self.features is not None
        return dense(self.features @ self.features.T)

    def block(self, rows: Indices) -> Floats:
        """K + diag(ridge) on these rows."""
        K = np.empty((len(rows), len(rows)))

        def fill(cut: slice) -> None:  # a strip of the upper triangle, and its mirror image
            K[cut, cut.start :] = strip = self.gram(rows[cut], rows[cut.start :])
            K[cut.start :, cut] = strip.T

        height = max(len(rows) // 6, 256)
        threads.each(fill, [slice(i, i + height) for i in range(0, len(rows), height)], 10 * K.size)
        K[np.diag_indices_from(K)] += self.ridge[rows]
        return K

    def product(self, u: Floats, rows: Rows = slice(None)) -> tuple[Floats, Floats]:
        """(K + diag(ridge)) u on these rows, and the likely size of its rounding."""
        total = self.ridge[rows] * u[rows]
        if isinstance(self._space, InnerProducts):
            noise = self._add_kernel_product(self._space, u, self._rows[rows], total)
            noise *= self._rounding[rows]
        else:
            assert self.features is not None
            w = self.features.T @ u
            total += (self.features @ w)[rows]
            noise = np.sqrt(self.diagonal[rows] * (self.diagonal @ u**2 + w @ w) / len(w))
        return total, EPS * (noise + np.abs(total) + 1)

    def product_on_block(self, u: Floats, rows: Indices, block: Floats) -> tuple[Floats, Floats]:
        """As `product`, where `block(rows)` is at hand."""
        outside = u.copy()
        outside[rows] = 0
        (total, noise), (carry, squares) = self.product(outside, rows), np.zeros((2, len(rows)))
        compiled.accumulate(block, u[rows], total, carry, squares)
        rounding = self._rounding[rows] * EPS * np.sqrt(squares)
        return total, np.hypot(noise, rounding)

    @cached_property
    def _rounding(self) -> Floats:
        space = self._space
        each = space.entry_rounding if isinstance(space, InnerProducts) else 1.0
        return np.broadcast_to(each, len(space.diagonal))[self._rows]

    def _add_kernel_product(
        self, space: InnerProducts, u: Floats, rows: Indices, total: Floats
    ) -> Floats:
        support, (carry, squares) = np.flatnonzero(u), np.zeros((2, len(rows)))
        support_cuts, row_cuts = tiles(len(support), len(rows), space.entry_cost)

        def add(cut: slice) -> None:
            tile = space.against(rows[cut])
            for part in (support[support_cut] for support_cut in support_cuts):
                K = np.ascontiguousarray(tile(self._rows[part]))
                compiled.accumulate(K, u[part], total[cut], carry[cut], squares[cut])

        if len(support):
            threads.each(add, row_cuts, len(support) * len(rows) * space.entry_cost)
        return np.sqrt(squares)

    def equilibrated(self) -> Problem:
        """The problem with every column scaled to size 1. A hard band is as feasible as before."""
        assert self.features is not None
        size = dense(abs(self.features).max(axis=0)).ravel()
        twin = copy.copy(self)
        twin.features = self.features @ sparse.diags_array(1 / np.where(size > 0, size, 1))
        twin.design = design_of(twin.features)
        return twin

    def balanced(self, u: Floats) -> Floats:
        """u inside the box, with Σu = 0 restored by the free rows first."""
        u = np.clip(u, self.box.lower, self.box.upper)
        excess = compiled.compensated_sum(u)
        if abs(excess) > EPS * np.linalg.norm(u):
            heavy = np.flatnonzero(u * excess > 0)
            heavy = heavy[np.lexsort((-np.abs(u[heavy]), ~self.box.free(u)[heavy]))]
            size = np.abs(u[heavy])
            u[heavy] -= np.sign(excess) * np.clip(abs(excess) - (np.cumsum(size) - size), 0, size)
        return u

    def contradiction(self) -> Floats | None:
        """A ray from one point that is asked to lie in two bands with nothing in common."""
        _, point = equal_rows(self._space.points, self._rows, *np.zeros((2, self.size)))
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


def intercept(free: Mask, rising: Floats, falling: Floats) -> float:
    """The b that the free rows ask for, or with none, the b that violates least."""
    asked = np.sort(rising[free])
    return float(asked[len(asked) // 2] if len(asked) else (rising.max() + falling.min()) / 2)


def least(values: Floats | Indices, count: int) -> Indices:
    """The positions of the `count` least values, in no order."""
    return np.argpartition(values, count)[:count] if count < len(values) else np.arange(len(values))
