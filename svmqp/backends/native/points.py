"""The distinct points that the terms read, and the products with their kernel matrix K."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy import sparse

from svmqp.core.feature_space import Coordinates, InnerProducts, Rows, Space, tiles
from svmqp.linalg import loops, threads
from svmqp.linalg.arrays import Floats, Indices, Matrix, dense, rows_of
from svmqp.linalg.rbf import RBFPoints

#: Up to this many points, K is computed once from wide features.
_SMALL = 1_500
#: Empty sparse columns are not worth removing from so few, or as a small share of so many.
_NARROW, _WIDE = 500, 10_000


class DistinctPoints:
    """These `rows` of a space, numbered from 0."""

    def __init__(self, space: Space, rows: Indices) -> None:
        self._space, self._rows = space, rows
        self.diagonal: Floats = space.diagonal[rows]

    def __len__(self) -> int:
        return len(self._rows)

    @cached_property
    def features(self) -> Matrix | None:
        """The coordinates, if the space has any, without sparse columns that are empty."""
        if not len(self):  # nothing is penalised
            return np.zeros((0, 1))
        if not isinstance(self._space, Coordinates):
            return None
        points = self._space.points
        if len(self) < points.shape[0]:
            points = rows_of(points, self._rows)
        return points if isinstance(self._columns, slice) else points[:, self._columns]

    def in_all_columns(self, w: Floats) -> Floats:
        """A vector over the columns of `features`, as one over the space's."""
        result = np.zeros(self._space.points.shape[1])
        if len(self):
            result[self._columns] = w
        return result

    @cached_property
    def _columns(self) -> Rows:
        points = self._space.points
        if not sparse.issparse(points) or points.shape[1] <= _NARROW:
            return slice(None)
        used = np.zeros(points.shape[1], dtype=bool)
        used[0] = used[points.indices] = True
        return slice(None) if 2 * used.sum() > len(used) > _WIDE else np.flatnonzero(used)

    @cached_property
    def rbf(self) -> RBFPoints | None:
        """The points, if the kernel is RBF."""
        space = self._space
        if isinstance(space, InnerProducts) and space.rbf is not None:
            return RBFPoints(rows_of(space.points, self._rows), space.rbf.gamma)
        return None

    def gram(self, rows: Rows, columns: Rows) -> Floats:
        if self.features is not None and len(self) <= _SMALL:
            return np.array(self._whole[rows][:, columns], order="C")
        return np.ascontiguousarray(self._space.gram(self._rows[rows], self._rows[columns]))

    @cached_property
    def _whole(self) -> Floats:
        assert self.features is not None
        return dense(self.features @ self.features.T)

    def block(self, rows: Indices) -> Floats:
        """K on these points."""
        K = np.empty((len(rows), len(rows)))

        def fill(cut: slice) -> None:  # a strip of the upper triangle, and its mirror image
            K[cut, cut.start :] = strip = self.gram(rows[cut], rows[cut.start :])
            K[cut.start :, cut] = strip.T

        height = max(len(rows) // 6, 256)
        threads.each(fill, [slice(i, i + height) for i in range(0, len(rows), height)], 10 * K.size)
        return K

    def product(self, coefficients: Floats, rows: Rows) -> tuple[Floats, Floats]:
        """K times the coefficients, on these points; and its likely rounding, in units of EPS."""
        if isinstance(self._space, InnerProducts):
            total, squares = _kernel_product(self._space, self._rows, coefficients, rows)
            return total, np.sqrt(squares) * self.entry_rounding[rows]
        assert self.features is not None
        w = self.features.T @ coefficients
        size = (self.diagonal @ coefficients**2 + w @ w) / len(w)
        return (self.features @ w)[rows], np.sqrt(self.diagonal[rows] * size)

    @cached_property
    def entry_rounding(self) -> Floats:
        """For each point, the likely relative error in its entries of K, in units of EPS."""
        space = self._space
        each = space.entry_rounding if isinstance(space, InnerProducts) else 1.0
        return np.broadcast_to(each, len(space.diagonal))[self._rows]


def _kernel_product(
    space: InnerProducts, points: Indices, coefficients: Floats, rows: Rows
) -> tuple[Floats, Floats]:
    """The product by compensated summation, tile by tile, and the sum of its terms' squares."""
    wanted, support = points[rows], np.flatnonzero(coefficients != 0)
    total, carry, squares = np.zeros((3, len(wanted)))
    support_cuts, row_cuts = tiles(len(support), len(wanted), space.entry_cost)

    def add(cut: slice) -> None:
        tile = space.against(wanted[cut])
        for support_cut in support_cuts:
            part = support[support_cut]
            K = np.ascontiguousarray(tile(points[part]))
            loops.accumulate(K, coefficients[part], total[cut], carry[cut], squares[cut])

    if len(support):
        threads.each(add, row_cuts, len(support) * len(wanted) * space.entry_cost)
    return total, squares
