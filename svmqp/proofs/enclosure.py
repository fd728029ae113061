"""What a duality gap proves about the optimum (w*, b*).

For a feasible dual point with v = Σ u_i φ_i, and any feasible w, strong convexity gives

    ‖w − w*‖² + ‖v − w*‖² ≤ 2 (P(w) − D(u)).

That puts w* within a known radius of v, and so each w*·φ_i in an interval around g_i = v·φ_i. The
best intercepts are monotone in g, so the ends of those intervals bound b, f and the margins.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from flint import fmpq

from svmqp.core.feature_space import Space
from svmqp.linalg.arrays import Floats, Indices
from svmqp.proofs import primal_bound
from svmqp.proofs.exact_terms import ExactTerms
from svmqp.proofs.intercepts import best_intercepts, largest_margins
from svmqp.proofs.kernels import Gram, LinearGram
from svmqp.proofs.rationals import ONE, Rationals, objects, rationals, root_above, total, zeros
from svmqp.proofs.vector import BoundedVector


@dataclass(frozen=True, eq=False)
class Enclosure:
    """The optimum is in [`lower`, `upper`], and ‖v − w*‖ ≤ `radius`, where v = Σ u_i φ_i."""

    terms: ExactTerms
    gram: Gram
    u: Rationals
    v: BoundedVector
    lower: fmpq
    upper: fmpq
    radius: fmpq

    @property
    def b(self) -> tuple[fmpq, fmpq]:
        """Holds every optimal intercept."""
        return self._intercepts[0]

    def decision_values(self, points: Gram | None = None) -> tuple[Rationals, Rationals]:
        """Bounds on f(x) at every optimum, for the training rows or for other `points`."""
        if points is None:
            g, errors = self.v.g, self._training_errors
        else:
            g, g_error = points.times(self.u)
            errors = self._errors(points, g_error)
        lower, upper = [], []
        for error, (least_b, most_b) in zip(errors, self._intercepts, strict=True):
            lower.append(g - error + least_b)
            upper.append(g + error + most_b)
        return np.maximum(*lower), np.minimum(*upper)

    def decided_rows(self) -> tuple[Indices, Indices]:
        """The rows that at every optimum have slack, and those strictly clear of their edges."""
        terms, (lower, upper) = self.terms, self.decision_values()
        misses = terms.miss(lower), terms.miss(upper)
        must_miss, may_touch = np.minimum(*misses) > 0, np.maximum(*misses) >= 0
        return np.sort(terms.row[must_miss]), np.setdiff1d(terms.row, terms.row[may_touch])

    def margin_bounds(self) -> tuple[tuple[fmpq, fmpq], tuple[fmpq, fmpq]]:
        """Bounds on a classifier's m_min, and on its m_max."""
        terms, g, errors = self.terms, self.v.g, self._training_errors
        least_m_min, least_m_max = map(max, *(largest_margins(terms, g, -e) for e in errors))
        most_m_min, most_m_max = map(min, *(largest_margins(terms, g, e) for e in errors))
        return (least_m_min, most_m_min), (least_m_max, most_m_max)

    def distance(self, u: Floats, w: Floats | None) -> fmpq:
        """A bound on ‖w − w*‖, for explicit weights w or else for Σ u_i φ_i."""
        if w is not None and isinstance(self.gram, LinearGram):
            difference = rationals(w) - self.gram.weights(self.u)
            return self.radius + root_above(total(difference * difference))
        change = rationals(u) - self.u
        step = self.gram.vector(change)
        return self.radius + root_above(step.square_above)

    def _errors(self, points: Gram, g_error: fmpq) -> list[Rationals]:
        """Two bounds on the error in each g_i. Either is valid, with its own range of b.

        The first is radius × ‖φ_i‖. The second is radius × ‖φ_i − φ_anchor‖, which leaves out an
        error common to all rows that b absorbs. It is the better one far from the origin.
        """
        indicator = zeros(self.terms.rows)
        indicator[self._anchor] = ONE
        products, product_error = points.times(indicator)
        anchor_square = self.gram.diagonal[self._anchor]
        squared_distances = points.diagonal - 2 * products + (anchor_square + 2 * product_error)
        return [
            objects(map(root_above, squares)) * self.radius + g_error
            for squares in (points.diagonal, squared_distances)
        ]

    @cached_property
    def _training_errors(self) -> list[Rationals]:
        return self._errors(self.gram, self.v.g_error)

    @cached_property
    def _intercepts(self) -> list[tuple[fmpq, fmpq]]:
        """The range of b that goes with each of the two bounds on the error."""
        terms, g = self.terms, self.v.g
        return [
            (best_intercepts(terms, g + error)[0], best_intercepts(terms, g - error)[1])
            for error in self._training_errors
        ]

    @cached_property
    def _anchor(self) -> int:
        """A row nearest to its edge, since such rows decide b."""
        miss = self.terms.miss(self.v.g + best_intercepts(self.terms, self.v.g)[0])
        return int(self.terms.row[abs(miss).argmin()])


def enclose(
    terms: ExactTerms, gram: Gram, space: Space, u: Floats, w: Floats | None = None
) -> Enclosure | fmpq:
    """From any coefficients u, and any weights w for the linear kernel.

    Where no point is found that meets hard constraints, the result is only a lower bound.
    """
    alpha = terms.repaired(u)
    coefficients = terms.coefficients(alpha)
    v = gram.vector(coefficients)
    lower = terms.gain(alpha) - v.square_above / 2

    starts = [v]
    if w is not None and isinstance(gram, LinearGram):
        starts.append(gram.explicit(rationals(w)))
    points = starts + [primal_bound.stretched(terms, start, alpha) for start in starts]
    values = [primal_bound.primal_value(terms, point) for point in points]
    upper = min((value for value in values if value is not None), default=None)
    if upper is None:
        upper = primal_bound.hard_value(terms, gram, space, starts[-1], u)
    if upper is None:
        return lower
    squared = 2 * (upper - lower)
    if values[0] is not None:  # with w = v, the two distances in the inequality are equal
        squared = min(squared, values[0] - lower)
    return Enclosure(terms, gram, coefficients, v, lower, upper, root_above(squared))


def ray_bound(terms: ExactTerms, gram: Gram, ray: Floats) -> fmpq | None:
    """What a ray of the dual proves a hard problem's optimum to exceed. None for infinity."""
    alpha = terms.repaired(ray)
    v, gain = gram.vector(terms.coefficients(alpha)), terms.gain(alpha)
    if gain <= 0:
        return fmpq(0)
    square = v.square_above
    return gain * gain / (2 * square) if square > 0 else None
