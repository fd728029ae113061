"""The primal value P and the duality gap P − D, for one feasible dual point and any primal point.

With v = Σ u_r φ_row(r), the residuals s = t − f, and L* the conjugate of the loss L,

    P − D = ½‖w − v‖² + Σ_r [ L_r(s_r) − u_r s_r + L*_r(u_r) ].

Every summand is at least 0, so the sum has none of the cancellation of P − D. Each is taken at the
worse end of its s_r's rounding error, so that a lucky rounding cannot pass for an optimum.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svmqp.checks import products
from svmqp.checks.products import Vector
from svmqp.checks.repair import residuals
from svmqp.checks.screening import screened
from svmqp.checks.targets import centred_targets, exact_products
from svmqp.core.feature_space import Coordinates, Space
from svmqp.core.terms import Terms
from svmqp.linalg.arrays import EPS, Floats, max_where

#: Error bounds allow for this many times the likely rounding.
SAFETY = 16
#: Squares underflow near here, so no gap is known to be smaller.
FLOOR = 1e-300


@dataclass(frozen=True, eq=False)
class PrimalPoint:
    """(w, z) exactly as float64 can hand it back, with its value and its distance from D."""

    w: Vector
    #: The unpenalised variables, such as b, in the user's coordinates.
    z: Floats
    #: The same for the centred points and targets.
    centred_z: Floats
    #: The residuals t − f.
    s: Floats
    #: The likely rounding error in each s.
    noise: Floats
    value: float
    #: P − D, or a little more.
    difference: float
    #: The largest miss of a constraint, as a share of the size of f.
    violation: float


class Pair:
    """A primal-dual pair of problems, with a fixed feasible u. `at` evaluates a primal point."""

    def __init__(self, terms: Terms, space: Space, u: Floats, *, screen: bool = False) -> None:
        """With `screen`, rows that have no loss at v may be computed only roughly."""
        self.terms, self.space, self.u = terms, space, u
        self.t, self._t_rounding = centred_targets(terms)
        self.coefficients = terms.by_row(u, len(space.diagonal))
        v = screened(terms, space, self.coefficients) if screen else None
        if v is None:
            v = products.combination(space, self.coefficients, total=self._total)
        self.v = v

    @property
    def _total(self) -> float:
        """The Σu that the equalities ask for. Only centred points need it, and they have a b."""
        intercept = self.terms.intercept
        return intercept.sign * float(self.terms.q[intercept.column]) if intercept else 0.0

    @cached_property
    def dual_value(self) -> float:
        terms, u = self.terms, self.u
        value = terms.constant + self._total * terms.centre + u @ self.t - self.v.squared_norm / 2
        curved, exponent = terms.ridge > 0, terms.power / (terms.power - 1)
        ridge = terms.ridge[curved]
        return float(value - np.sum(np.abs(ridge * u[curved]) ** exponent / (exponent * ridge)))

    def residuals_without_z(self, w: Vector) -> Floats:
        return self.t - self.terms.by_term(w.g)

    def at(self, w: Vector, centred_z: Floats) -> PrimalPoint:
        terms = self.terms
        z, centred_z = self._rounded(w, centred_z)
        g = terms.by_term(w.g)
        f = g + terms.E.dot(centred_z)
        sizes = np.abs(g) + np.abs(f) * (g != 0)
        if len(z) > 1:
            sizes += abs(terms.E).dot(np.abs(centred_z))
        noise = terms.by_term(w.noise) + EPS / 2 * sizes + self._t_rounding
        s = self.t - f
        loss, difference, violation = self._sums(w, centred_z, s, noise, safety=1)
        value = w.squared_norm / 2 + loss + math.fsum(terms.q * z) + terms.constant
        if violation:
            violation /= terms.unit if terms.unit > 0 else max(np.abs(f).max(), 1)
        return PrimalPoint(w, z, centred_z, s, noise, value, difference, violation)

    def safe_difference(self, point: PrimalPoint) -> float:
        """P − D with a wide allowance for rounding."""
        difference = self._sums(point.w, point.centred_z, point.s, SAFETY * point.noise, SAFETY)[1]
        return difference + SAFETY * EPS * abs(point.value)

    def rounding(self, point: PrimalPoint) -> float:
        """The P − D that rounding would leave even at the optimum."""
        terms, noise = self.terms, SAFETY * (point.noise + self.intercept_spacing(point))
        on_kink = (np.abs(point.s) <= noise) & (terms.ridge == 0)
        slope = np.where(terms.is_constraint, np.abs(self.u), terms.upper - terms.lower)
        curved = (terms.ridge > 0) & (self.u != 0)
        total = slope[on_kink] @ noise[on_kink]
        total += np.sum(noise[curved] ** terms.power / (terms.power * terms.ridge[curved]))
        return float(
            total + (SAFETY * self._v_noise) ** 2 / 2 + SAFETY * self._squared_norm_noise(point.w)
        )

    def intercept_spacing(self, point: PrimalPoint) -> float:
        """The distance from b to the next float."""
        if self.terms.intercept is None:
            return 0.0
        b = self.terms.intercept.sign * point.z[self.terms.intercept.column]
        if not self._predicts_with_reported_b:
            b += products.at_origin(self.space, point.w)
        return math.ulp(b)

    @property
    def _predicts_with_reported_b(self) -> bool:
        """Whether the b that the user receives is the number that predictions add.

        It is not for a polynomial kernel's coordinates, or for a centred K. Those predict with an
        intercept for the centred points, so it is that intercept whose rounding counts.
        """
        if isinstance(self.space, Coordinates):
            return self.space.linear
        return self.space.origin is None

    def _rounded(self, w: Vector, centred_z: Floats) -> tuple[Floats, Floats]:
        """Round b to a float in the user's coordinates, and find where that puts it in ours."""
        z, centred_z = centred_z.copy(), centred_z.copy()
        if self.terms.intercept is None:
            return z, centred_z
        column, sign, _ = self.terms.intercept
        shift = [self.terms.centre]
        if isinstance(self.space, Coordinates) and self.space.linear:
            shift += exact_products(-self.space.origin, w.entries)
        if not np.isfinite([z[column], *shift]).all():
            return z * np.nan, centred_z * np.nan
        b = math.fsum([sign * z[column], *shift])
        centred_z[column] = -sign * math.fsum([-b, *shift])
        if not self._predicts_with_reported_b:
            b -= products.at_origin(self.space, w)
        z[column] = sign * b
        return z, centred_z

    def _sums(
        self, w: Vector, centred_z: Floats, s: Floats, noise: Floats, safety: float
    ) -> tuple[float, float, float]:
        """The loss, P − D or a little more, and the largest violation."""
        from svmqp.checks.compiled import term_sums

        terms = self.terms
        if w.error is not None:
            noise = noise + terms.by_term(w.error)
        loss, gap_of_terms, violation = term_sums(
            terms.row, len(w.g), terms.lower, terms.upper, terms.ridge, terms.power,
            self._penalty, self.u, s, noise,
        )  # fmt: skip
        w_to_v = np.float64(w.distance(self.v) + safety * self._v_noise)
        infeasibility = np.abs(centred_z) @ self._excess
        difference = (
            w_to_v**2 / 2
            + max(gap_of_terms, 0.0)
            + infeasibility
            + safety * self._squared_norm_noise(w)
        )
        return loss, float(difference), violation

    def _squared_norm_noise(self, w: Vector) -> float:
        """The likely error in ‖w‖² and ‖v‖²."""
        floor = 0.0 if self.terms.trivial else FLOOR
        return max(w.squared_norm_noise, self.v.squared_norm_noise, floor)

    @cached_property
    def _v_noise(self) -> float:
        return products.combination_noise(self.space, self.coefficients)

    @cached_property
    def _excess(self) -> Floats:
        """What rounding leaves of Eᵀu − q."""
        return np.abs(residuals(self.terms, self.u)[0])

    @cached_property
    def _penalty(self) -> float:
        """The cost charged for each unit by which a constraint is violated.

        Any cost above the largest optimal multiplier leaves the optimum unchanged (an "exact
        penalty"). Twice the largest |u| is enough, unless u is far from optimal.
        """
        return 2 * max_where(np.abs(self.u), self.terms.is_constraint, 0)
