"""What the methods share: the scaled terms, their points, and a point on the way to the optimum."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from svmqp.backends.native import feasibility, optimality
from svmqp.backends.native.design_matrix import DesignMatrix
from svmqp.backends.native.points import DistinctPoints
from svmqp.backends.native.scaled_terms import TINY, ScaledTerms
from svmqp.core.feature_space import Space
from svmqp.core.terms import NO_ROW, Terms
from svmqp.linalg import loops
from svmqp.linalg.arrays import EPS, Floats, Indices, dense, max_where, min_where


@dataclass(frozen=True, eq=False)
class Iterate:
    """A candidate solution. If it has a w, that is more accurate than recomputing Σ u φ."""

    u: Floats
    w: Floats | None = None
    z: Floats | None = None
    converged: bool = False
    #: A direction in which the dual is unbounded, which shows that the primal is infeasible.
    ray: Floats | None = None
    #: g in single precision, where a method has it already.
    rough: Floats | None = None


class Problem:
    """The terms as `ScaledTerms` restates them. In the solver, g is w·φ + ridge·u by term."""

    def __init__(self, given: Terms, space: Space) -> None:
        self.scaling = ScaledTerms(given, space)
        self.terms, self.groups = self.scaling.terms, self.scaling.groups
        self.points = DistinctPoints(space, self.scaling.rows)
        self.size = len(self.terms)
        #: ‖φ‖² by term.
        self.diagonal = self.terms.by_term(self.points.diagonal)
        self.constrained = bool(self.terms.is_constraint.any())
        #: Whether each intercept is found from its own group alone. A bound on z ties them.
        self.separable = self.groups is not None and not self.terms.E[self.grouped :].any()
        #: The smallest scale assumed for f, so that error estimates do not vanish as f nears 0.
        self.floor = 1.0 if given.unit > 0 else self._floor_without_targets()

    @property
    def grouped(self) -> int:
        """How many terms are in a group. They come first."""
        return int(self.groups[-1].stop) if self.groups else 0

    @cached_property
    def cost(self) -> Floats:
        """Each term's C: the width of its box, or 1/(2·ridge)."""
        terms = self.terms
        return np.divide(0.5, terms.ridge, out=terms.upper - terms.lower, where=terms.ridge > 0)

    @cached_property
    def design(self) -> DesignMatrix:
        return DesignMatrix.of(self.terms, self.points.features)

    def _floor_without_targets(self) -> float:
        total = np.abs(self.terms.q).max(initial=0)
        one_term = float(np.minimum(self.cost, total) @ self.diagonal) / self.size
        floor = max(1e-4 * one_term, float(np.abs(self.terms.target).max()))
        return floor if floor > TINY else 1.0

    def variables(self, u: Floats, g: Floats, z: Floats | None = None) -> Floats:
        """The z that best meets the optimality conditions at u.

        Unless the groups alone determine z, this is the smallest correction to the given z.
        """
        terms = self.terms
        if self.groups is not None and (z is None or self.separable):
            free = optimality.is_free(terms, u)
            z = optimality.group_intercepts(self.groups, *optimality.pulls(terms, u, g), free)
        if z is None:
            z = np.zeros(len(terms.q))
        return z if self.separable else optimality.refitted(terms, u, g, z)

    def balanced(self, u: Floats, g: Floats | None = None, z: Floats | None = None) -> Floats:
        """A feasible point near u, if there is one. g and z show which terms are cheap to move."""
        terms = self.terms
        if self.groups is None:
            s = np.zeros(len(u)) if g is None or z is None else terms.target - g - terms.E.dot(z)
            return feasibility.balanced_by_linear_program(terms, u, s)
        return feasibility.balanced_in_groups(terms, self.groups, u)

    def netted(self, u: Floats) -> Floats:
        """u with at most one nonzero term for each row, and the same w.

        In ν regression at ε = 0, both sides of a row's tube can have a u, and these partly cancel.
        The part that cancels is moved to the multiplier of the bound ε ≥ 0.
        """
        given = self.scaling.given
        if self.separable or self.groups is None or not given.rows_determine_u:
            return u
        before = self.scaling.given_u(np.clip(u, self.terms.lower, self.terms.upper))
        after = given.split(given.by_row(before, given.row.max() + 1))
        return self.scaling.scaled_u(after) if (after != before)[given.has_row].any() else u

    def margin(self, u: Floats, g: Floats) -> float:
        """The scale for tolerances on f: 1, unless the margin is a variable, as ρ is in ν-SVC."""
        terms = self.terms
        if not terms.q.any():
            return 1.0
        level = terms.E.dot(self.variables(u, g))
        if not (terms.lower.any() and terms.upper.any()):  # one class
            b = float(np.abs(level).max())
            return max(min(b, float(np.ptp(g))), b / 100, self.floor)
        s = terms.target - level
        highest = max_where(s, terms.has_row & (terms.upper > 0))
        lowest = min_where(s, terms.has_row & (terms.lower < 0))
        # At the optimum, the margin is at least ‖w‖²/Σ|u|.
        at_least = float(u @ g) / (2 * np.abs(terms.q).max())
        return float(max((highest - lowest) / 2, at_least, 1e-6 * self.floor))

    def block(self, chosen: Indices) -> Floats:
        """K + diag(ridge) on these terms."""
        rows = self.terms.row[chosen]
        K = self.points.block(rows)
        K[rows == NO_ROW], K[:, rows == NO_ROW] = 0, 0
        K.flat[:: len(K) + 1] += self.terms.ridge[chosen]
        return K

    def product(self, u: Floats, chosen: Indices | None = None) -> tuple[Floats, Floats]:
        """g on these terms, or on all, and the likely size of its rounding."""
        terms = self.terms
        coefficients = terms.by_row(u, len(self.points))
        if chosen is None:
            total, noise = map(terms.by_term, self.points.product(coefficients, slice(None)))
            total += terms.ridge * u
        else:
            total, noise = self.points.product(coefficients, terms.row[chosen])
            total = total * terms.has_row[chosen] + terms.ridge[chosen] * u[chosen]
        return total, EPS * (noise + np.abs(total) + self.floor)

    def product_on_block(self, u: Floats, chosen: Indices, block: Floats) -> tuple[Floats, Floats]:
        """As `product`, where `block(chosen)` is at hand."""
        outside = u.copy()
        outside[chosen] = 0
        total, noise = self.product(outside, chosen)
        carry, squares = np.zeros((2, len(chosen)))
        loops.accumulate(block, u[chosen], total, carry, squares)
        rounding = self.points.entry_rounding[self.terms.row[chosen]] * EPS * np.sqrt(squares)
        return total, np.hypot(noise, rounding)

    def equilibrated(self) -> Problem:
        """A copy with each feature scaled to size 1. It is feasible exactly if this one is."""
        features = self.points.features
        assert features is not None
        size = dense(abs(features).max(axis=0)).ravel() if len(self.points) else np.ones(1)
        result = copy.copy(self)
        scaled = features @ sparse.diags_array(1 / np.where(size > 0, size, 1))
        result.design = DesignMatrix.of(self.terms, scaled)
        return result

    def contradiction(self) -> Floats | None:
        """A ray that proves infeasibility, if one point must have f ≥ a and f ≤ b, with a > b.

        That happens with a hard margin when the same point has both labels.
        """
        terms = self.terms
        for group in self.groups or ():
            t, point = terms.target[group], terms.row[group]
            floors = np.where((terms.is_constraint & np.isinf(terms.upper))[group], t, -np.inf)
            ceilings = np.where((terms.is_constraint & np.isinf(terms.lower))[group], t, np.inf)
            lowest = np.full(len(self.points), np.inf)
            np.minimum.at(lowest, point, ceilings)
            worst = int(np.argmax(floors - lowest[point]))
            if floors[worst] > lowest[point[worst]]:
                ray = np.zeros(self.size)
                ray[group][worst] = 1
                ray[group][np.argmin(np.where(point == point[worst], ceilings, np.inf))] = -1
                return ray
        return None

    def start(self, coefficients: Floats, values: Floats | None) -> Iterate:
        """A feasible point near these coefficients of the rows. `values` is K times them."""
        scaling, terms = self.scaling, self.terms
        clipped = scaling.given.split(coefficients)
        unbalanced = scaling.scaled_u(clipped)
        u = self.balanced(unbalanced)
        if values is None or terms.q.any():
            return Iterate(u)
        moved = np.abs(scaling.given.by_row(clipped, len(coefficients)) - coefficients).sum()
        moved += scaling.unit * np.abs(u - unbalanced).sum()
        if moved > 1e-9 * np.abs(coefficients).max():
            return Iterate(u)
        return Iterate(
            u, rough=terms.by_term(values[scaling.rows]) / scaling.unit + terms.ridge * u
        )

    def given_w(self, w: Floats) -> Floats:
        return self.scaling.given_w(self.points.in_all_columns(w))
