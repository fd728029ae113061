"""A band made ready to solve: centred, in units of 1, with repeated rows merged."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from svmqp.backends.native.box import Box
from svmqp.backends.native.design_matrix import Design, design_of
from svmqp.backends.native.duplicate_rows import equal_rows
from svmqp.core.band import Band, NuBand
from svmqp.core.feature_space import Coordinates, InnerProducts, Rows, Space, tiles
from svmqp.core.kernels import RBF, gamma_of
from svmqp.linalg import loops, threads
from svmqp.linalg.arrays import EPS, Floats, Indices, Matrix, dense, rows_of

#: Up to this many rows, K is computed once from wide features.
_SMALL = 1_500
#: Up to this many sparse columns, the empty ones are not worth removing.
_NARROW = 500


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

    In these units (R) is (R″), whatever ε is, so no tolerance in the solver depends on scale. A ν
    form's margin is not known beforehand: see `margin`. Each of its edges is a row of its own.
    """

    def __init__(self, band: Band, space: Space) -> None:
        self._band, self._space = band, space
        self._kept, lo, hi = _edges(band)
        self._unit, self._offset, totals = band.unit, None, [0.0]
        if isinstance(band, NuBand):
            self._unit = band.unit if band.tube else _likely_margin(band, space)
            totals = [band.total / self._unit, -band.total / self._unit][: 2 - band.one_sided]
        lo, hi = ((edge - band.centre) / self._unit for edge in (lo, hi))
        first, self._group = equal_rows(space.points, self._kept, lo, hi)
        self._rows = self._kept[first]

        weight = np.bincount(self._group, band.weight[self._kept])
        self._share = band.weight[self._kept] / weight[self._group]
        self.hard, self.power, self.size = band.hard, band.power, len(first)
        self.cost: Floats = band.C * self._unit ** (band.power - 2) * weight.astype(np.float64)
        #: Squared slack is a hard margin with this added to the diagonal of K.
        self.ridge: Floats = 1 / (2 * self.cost) if band.power == 2 else np.zeros(self.size)
        self.diagonal: Floats = space.diagonal[self._rows]

        lo, hi, cap = lo[first], hi[first], self.cost if band.power == 1 else np.inf
        #: The size of f below which rounding is not worth chasing.
        self.floor = 1.0
        if isinstance(band, NuBand) and not band.tube:
            if band.one_sided and isinstance(space, Coordinates):
                # Σu is not 0, so w holds a multiple of the origin. That part goes into the edges.
                self._offset = band.total * space.origin
                lo = lo - (space.points @ self._offset)[self._rows] / self._unit
            term = float(np.minimum(self.cost, totals[0]) @ self.diagonal) / self.size
            self.floor = max(1e-4 * term, float(np.abs(lo[lo > -np.inf]).max())) or 1.0
        lower, upper = np.where(hi < np.inf, -cap, 0.0), np.where(lo > -np.inf, cap, 0.0)
        cut = int(np.isfinite(lo).sum()) if len(totals) == 2 else 0
        self.box = Box(lo, hi, lower, upper, tuple(totals), cut)

    def margin(self, u: Floats, g: Floats) -> float:
        """The size of f that tolerances are shares of: 1, or for a ν form its present margin."""
        band, box = self._band, self.box
        if not isinstance(band, NuBand):
            return 1.0
        b = box.intercepts(*box.pulls(u, g), box.free(u))
        if band.one_sided:
            return max(min(abs(b[0]), float(np.ptp(g))), abs(b[0]) / 100, self.floor)
        # At the optimum, the margin is at least ‖w‖²/Σ|u|.
        least = max(float(u @ g) / (2 * box.totals[0]), 1e-6 * self.floor)
        return max(band.unit / self._unit - (b[0] - b[1]) / 2, least)

    @cached_property
    def features(self) -> Matrix | None:
        """The rows' coordinates, if the space has any, without sparse columns that are empty."""
        if not isinstance(self._space, Coordinates):
            return None
        points = self._space.points
        every = np.arange(points.shape[0])
        points = points if np.array_equal(self._rows, every) else rows_of(points, self._rows)
        return points if isinstance(self._columns, slice) else points[:, self._columns]

    @cached_property
    def design(self) -> Design:
        return design_of(self.features)

    def design_on(self, Phi: Matrix) -> Design:
        """A, with a column for each of this problem's intercepts."""
        return (
            self.design if Phi is self.features and not self.box.cut else design_of(Phi, self.box)
        )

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
            return rows_of(space.points, self._rows), gamma_of(space.kernel)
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
        K.flat[:: len(K) + 1] += self.ridge[rows]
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
        return total, EPS * (noise + np.abs(total) + self.floor)

    def product_on_block(self, u: Floats, rows: Indices, block: Floats) -> tuple[Floats, Floats]:
        """As `product`, where `block(rows)` is at hand."""
        outside = u.copy()
        outside[rows] = 0
        (total, noise), (carry, squares) = self.product(outside, rows), np.zeros((2, len(rows)))
        loops.accumulate(block, u[rows], total, carry, squares)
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
        support, (carry, squares) = np.flatnonzero(u != 0), np.zeros((2, len(rows)))
        support_cuts, row_cuts = tiles(len(support), len(rows), space.entry_cost)

        def add(cut: slice) -> None:
            tile = space.against(rows[cut])
            for part in (support[support_cut] for support_cut in support_cuts):
                K = np.ascontiguousarray(tile(self._rows[part]))
                loops.accumulate(K, u[part], total[cut], carry[cut], squares[cut])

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

    def start(self, u: Floats, values: Floats | None) -> Iterate:
        """A feasible point near the band's coefficients u, and its g if `values` still gives it."""
        given = total = np.bincount(self._group, u[self._kept]) / self._unit
        if self.power == 1 and not self.hard:
            at_bound = np.abs(total) > (1 - 1e-12) * self.cost
            total = np.where(at_bound, np.copysign(np.inf, total), total)
        total = self.box.balanced(total)
        moved = np.abs(total - given).sum() > 1e-9 * np.abs(given).max()
        if values is None or moved or any(self.box.totals) or u[self._band.weight == 0].any():
            return Iterate(total)
        return Iterate(total, rough=values[self._rows] / self._unit + self.ridge * total)

    def coefficients(self, u: Floats) -> Floats:
        """This problem's u, shared among the band's rows. One at its bound stays exactly so."""
        shares = self._unit * self._share * u[self._group]
        if self.power == 1:
            bound = (np.abs(u) == self.cost)[self._group]
            shares[bound] = np.sign(shares[bound]) * self._band.cost[self._kept[bound]]
        return np.bincount(self._kept, shares, len(self._band.weight)).astype(np.float64)

    def weights(self, w: Floats) -> Floats:
        """This problem's w, in the band's units and the space's columns."""
        result = np.zeros(self._space.points.shape[1])
        result[self._columns] = self._unit * w
        return result if self._offset is None else result + self._offset


def _edges(band: Band) -> tuple[Indices, Floats, Floats]:
    """The rows that take part, with their edges."""
    if not isinstance(band, NuBand):
        rows = np.flatnonzero(band.weight > 0)
        return rows, band.lo[rows], band.hi[rows]
    low, high = (np.flatnonzero(np.isfinite(edge)) for edge in (band.lo, band.hi))
    lo = np.append(band.lo[low], np.full(len(high), -np.inf))
    return np.append(low, high), lo, np.append(np.full(len(low), np.inf), band.hi[high])


def _likely_margin(band: NuBand, space: Space) -> float:
    """A guess at ρ, on the high side."""
    radius = math.sqrt(np.average(space.diagonal, weights=band.weight))
    far = band.one_sided and isinstance(space, Coordinates) and np.linalg.norm(space.origin)
    return band.total * radius * (radius + float(far)) / 10 or 1.0


def least(values: Floats | Indices, count: int) -> Indices:
    """The positions of the `count` least values, in no order."""
    return np.argpartition(values, count)[:count] if count < len(values) else np.arange(len(values))
