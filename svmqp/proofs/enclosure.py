"""What a duality gap proves about the optimum (w*, b*).

For a feasible dual point with v = Σ u_i φ_i, and any feasible w, strong convexity gives

    ‖w − w*‖² + ‖v − w*‖² ≤ 2 (P(w) − D(u)).

That puts w* in a ball about v. The rest follows because the best intercepts are monotone in g.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from flint import fmpq

from svmqp.core.feature_space import Space
from svmqp.linalg.arrays import Floats, Indices
from svmqp.proofs import feasible
from svmqp.proofs.edges import Edges
from svmqp.proofs.kernels import Gram, LinearGram
from svmqp.proofs.rationals import ONE, Rationals, objects, rationals, root_above, total, zeros
from svmqp.proofs.vector import Vector


@dataclass(frozen=True, eq=False)
class Enclosure:
    """The optimum is in [`lower`, `upper`], and ‖v − w*‖ ≤ `radius`, where v = Σ u_i φ_i."""

    edges: Edges
    gram: Gram
    u: Rationals
    v: Vector
    lower: fmpq
    upper: fmpq
    radius: fmpq

    @property
    def b(self) -> tuple[fmpq, fmpq]:
        """Holds every optimal intercept."""
        return self._views[0][1]

    def decision_values(self, points: Gram | None = None) -> tuple[Rationals, Rationals]:
        """Bounds on f(x) at every optimum, for the training rows or for other `points`."""
        if points is None:
            g, errors = self.v.g, [error for error, _ in self._views]
        else:
            g, blur = points.times(self.u)
            errors = self._errors(points, blur)
        ends = [b for _, b in self._views]
        lower = [g - error + low for error, (low, _) in zip(errors, ends, strict=True)]
        upper = [g + error + high for error, (_, high) in zip(errors, ends, strict=True)]
        return np.maximum(*lower), np.minimum(*upper)

    def places(self) -> tuple[Indices, Indices]:
        """The rows that at every optimum have slack, and those strictly clear of their edges."""
        edges, (lower, upper) = self.edges, self.decision_values()
        misses = edges.miss(lower), edges.miss(upper)
        slack, touching = np.minimum(*misses) > 0, np.maximum(*misses) >= 0
        return edges.row[slack], np.setdiff1d(edges.row, edges.row[touching])

    def largest_margins(self) -> tuple[tuple[fmpq, fmpq], tuple[fmpq, fmpq]]:
        """Bounds on a classifier's m_min, and on its m_max."""
        lower = [self.edges.largest_margins(self.v.g, -error) for error, _ in self._views]
        upper = [self.edges.largest_margins(self.v.g, error) for error, _ in self._views]
        m_min, m_max = zip(map(max, *lower), map(min, *upper), strict=True)
        return m_min, m_max

    def distance(self, u: Floats, w: Floats | None) -> fmpq:
        """A bound on ‖w − w*‖, for explicit weights w or else for Σ u_i φ_i."""
        if w is not None and isinstance(self.gram, LinearGram):
            apart = rationals(w) - self.gram.weights(self.u)
            return self.radius + root_above(total(apart * apart))
        change = rationals(u) - self.u
        step = self.gram.vector(change)
        return self.radius + root_above(step.square + step.doubt)

    @cached_property
    def _views(self) -> list[tuple[Rationals, tuple[fmpq, fmpq]]]:
        """Bounds on the error in each g_i, and the range of b that goes with them.

        The first is about the origin. The second is about one training point, for an error common
        to all g_i cancels in f, and most of it is common where the points are far from the origin.
        """
        g, intercepts = self.v.g, self.edges.intercepts
        return [
            (error, (intercepts(g + error)[0], intercepts(g - error)[1]))
            for error in self._errors(self.gram, self.v.blur)
        ]

    def _errors(self, points: Gram, blur: fmpq) -> list[Rationals]:
        indicator = zeros(self.edges.size)
        indicator[self._anchor] = ONE
        column, doubt = points.times(indicator)
        apart = points.diagonal - 2 * column + (self.gram.diagonal[self._anchor] + 2 * doubt)
        return [
            objects(map(root_above, squares)) * self.radius + blur
            for squares in (points.diagonal, apart)
        ]

    @cached_property
    def _anchor(self) -> int:
        """A row nearest to its edge, since such rows decide b."""
        miss = self.edges.miss(self.v.g + self.edges.intercepts(self.v.g)[0])
        return int(self.edges.row[abs(miss).argmin()])


def enclose(
    edges: Edges, gram: Gram, space: Space, u: Floats, w: Floats | None = None
) -> Enclosure | fmpq:
    """From any coefficients u, and any weights w for the linear kernel.

    Where no point is found that meets a hard band, there is only a lower bound on the optimum.
    """
    alpha = edges.repaired(u)
    coefficients = edges.by_row(alpha)
    v = gram.vector(coefficients)
    lower = edges.gain(alpha) - (v.square + v.doubt) / 2

    starts = [v]
    if w is not None and isinstance(gram, LinearGram):
        starts.append(gram.explicit(rationals(w)))
    points = starts + [feasible.stretched(edges, start, alpha) for start in starts]
    values = [feasible.primal_value(edges, point) for point in points]
    upper = min((value for value in values if value is not None), default=None)
    if upper is None:
        upper = feasible.hard_value(edges, gram, space, starts[-1], u)
    if upper is None:
        return lower
    squared = 2 * (upper - lower)
    if values[0] is not None:  # w = v
        squared = min(squared, values[0] - lower)
    return Enclosure(edges, gram, coefficients, v, lower, upper, root_above(squared))


def ray_bound(edges: Edges, gram: Gram, ray: Floats) -> fmpq | None:
    """What a ray of the dual proves the optimum of a hard band to exceed. None for infinity."""
    alpha = edges.repaired(ray)
    v, gain = gram.vector(edges.by_row(alpha)), edges.gain(alpha)
    if gain <= 0:
        return fmpq(0)
    square = v.square + v.doubt
    return gain * gain / (2 * square) if square > 0 else None
