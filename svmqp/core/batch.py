"""Many small problems on the points of one data set, held as one set of arrays."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svmqp.core.feature_space import InnerProducts
from svmqp.core.terms import Terms
from svmqp.linalg.arrays import Floats, Indices, dense, rows_of
from svmqp.linalg.rbf import uncompiled_rbf

#: Up to this many points and coordinates in all, a batch needs no compiled code.
_TINY_POINTS, _TINY_COORDINATES = 200, 3_000


@dataclass(frozen=True, eq=False)
class Batch:
    """The `terms` of several problems, end to end, on one `space` with an RBF kernel.

    Problem p has the terms from ``starts[p]`` up to ``starts[p + 1]``, and its own w and b. In each
    of them f = w·φ + b, so Σu = 0. Every box holds 0, no term is a constraint, and the power is 2.
    """

    terms: Terms
    starts: Indices
    space: InnerProducts
    #: A label for each point. Work is shared among points with the same one, such as a class.
    labels: Indices

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def problem(self) -> Indices:
        """The problem that each term belongs to."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def sums(self, values: Floats) -> Floats:
        """Each problem's sum of `values`, which has an entry for each term."""
        return np.add.reduceat(values, self.starts[:-1])

    @property
    def is_tiny(self) -> bool:
        count, width = self.space.points.shape
        return bool(count <= _TINY_POINTS and count * width <= _TINY_COORDINATES)

    @property
    def gamma(self) -> float:
        assert self.space.rbf is not None
        return self.space.rbf.gamma

    def gram(self, rows: Indices, columns: Indices) -> Floats:
        if not self.is_tiny:
            return self.space.gram(rows, columns)
        points = dense(self.space.points)
        return uncompiled_rbf(rows_of(points, rows), rows_of(points, columns), self.gamma)
