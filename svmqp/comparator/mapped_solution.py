"""A solution in the units of another formulation, with bounds on its errors."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.checks.intercept import decision_error, optimal_intercepts
from svmqp.core.formulation import overrides
from svmqp.core.maps import Map
from svmqp.core.solution import Solution, has_model, model_of, terms_point
from svmqp.core.terms import Terms
from svmqp.linalg.arrays import EPS, Floats, Mask

#: KKT residuals only estimate a gap, so without terms the error is taken to be this much larger.
_KKT_ALLOWANCE = 100


@dataclass(frozen=True, eq=False)
class MappedSolution:
    """A solution whose f is multiplied by the `scale` of `route`, and then given its `shift`."""

    solution: Solution
    #: None leaves the solution in its own units.
    route: Map | None = None

    @property
    def scale(self) -> float:
        return self.route.scale if self.route else 1.0

    @property
    def shift(self) -> float:
        return self.route.shift if self.route else 0.0

    @cached_property
    def terms(self) -> Terms | None:
        """The terms in their own units, if they are losses on the rows' decision values."""
        solution, point = self.solution, terms_point(self.solution)
        if point is None or not has_model(solution):
            return None
        terms, model = point.terms, model_of(solution)
        if terms.features is not None or not terms.has_row.any():
            return None
        b = terms.intercept.sign * point.z[terms.intercept.column] if terms.intercept else 0.0
        if overrides(solution.formulation, "decision_values") or model.b != b:
            same_w = np.allclose(model.vector, point.w, rtol=1e-9, atol=0)
            return terms if same_w and math.isclose(model.b, b, rel_tol=1e-9) else None
        return terms

    @cached_property
    def has_free_intercepts(self) -> bool:
        """Whether the other variables only give each group of terms an intercept, at no cost.

        Their optimal values are then known exactly, for any w.
        """
        terms = self.terms
        if terms is None or terms.groups is None:
            return False
        without_row = ~terms.has_row
        if terms.intercept and terms.intercept.terms[without_row].any():
            return False
        return bool(terms.is_constraint[without_row].all())

    @property
    def is_stated(self) -> bool:
        """Whether the formulation states such terms itself, so that no builder need be read."""
        return self.has_free_intercepts and overrides(self.solution.formulation, "terms")

    @cached_property
    def kept(self) -> Mask:
        return self.solution.data.sample_weight > 0

    @property
    def named(self) -> dict[str, Any]:
        """The variables and the multipliers together, in their own units."""
        return {**self.solution.variables, **self.solution.multipliers}

    # The objective and the decision values.

    @property
    def objective(self) -> float:
        if self.route is None:
            return self.solution.objective
        return self.solution.objective * self.route.value_scale + self.route.value_shift

    @property
    def value_size(self) -> float:
        """What the solution's own objective is measured against: itself, or 1 where it is 0."""
        solution, point = self.solution, terms_point(self.solution)
        size = abs(solution.objective)
        if solution.witness is not None:
            return 1.0
        if point is not None:
            is_zero = solution.status == "optimal" and size <= point.value_error
            if is_zero or point.terms.trivial:
                return max(size, abs(point.terms.scale))
        return size or 1.0

    @cached_property
    def f(self) -> Floats:
        return model_of(self.solution).fitted * self.scale + self.shift

    @cached_property
    def level(self) -> float:
        """The mean of f. It stands in for b, which a far-off origin would make ill-conditioned."""
        return float(self.f[self.kept].mean())

    def leveled(self, b: float) -> float:
        """The mean of f if the intercept were `b`."""
        return self.level + (b - model_of(self.solution).b) * self.scale

    # Bounds on the distance to the optimum.

    @cached_property
    def value_error(self) -> float:
        solution, point = self.solution, terms_point(self.solution)
        if point is not None:
            own = point.value_error if math.isfinite(point.w_error) else math.inf
        elif solution.status == "optimal":
            own = _KKT_ALLOWANCE * solution.gap * self.value_size
        else:
            own = math.inf
        return (own + self._value_blur) * abs(self.route.value_scale if self.route else 1.0)

    @property
    def _value_blur(self) -> float:
        """What rounding, and the map's `mismatch`, add to the error in the objective."""
        mismatch = self.route.mismatch if self.route else 0.0
        return (mismatch + 16 * EPS) * abs(self.solution.objective)

    @cached_property
    def w_error(self) -> float:
        if self.terms is None:
            return math.inf
        squared = self.solution.w_error**2 + 2 * self._value_blur / abs(self.terms.scale)
        return math.sqrt(squared) * self.scale

    @cached_property
    def g_error(self) -> Floats:
        """For each row, a bound on the error in w·φ."""
        if self.terms is None or math.isinf(self.w_error):
            return np.full(len(self.f), np.inf)
        space = self.terms.space(self.solution.data)
        error: Floats = self.w_error * np.sqrt(space.diagonal)
        return error + 16 * EPS * (np.abs(self.f) + abs(self.shift))

    @cached_property
    def f_error(self) -> Floats:
        """For each row, a bound on the error in f, measured from the row's `edges`."""
        if self.terms is None or not self.has_free_intercepts or math.isinf(self.w_error):
            return np.full(len(self.f), np.inf)
        from_w = self.terms.by_term(self.g_error / self.scale)
        from_intercepts = decision_error(self.terms, self.residuals, from_w) - from_w
        return self.g_error + self.scale * float(from_intercepts.max())

    # Where the losses begin. All of these need terms.

    @cached_property
    def _offsets(self) -> Floats:
        """For each term, its target plus this is the decision value at which its s is 0."""
        terms, point = self.terms, terms_point(self.solution)
        assert terms is not None
        assert point is not None
        z = point.z.copy()
        if terms.intercept is None:
            return np.asarray(terms.offset - terms.E @ z)
        b = terms.intercept.sign * z[terms.intercept.column]
        z[terms.intercept.column] = 0
        return np.asarray(terms.offset - terms.E @ z + b * (terms.has_row & ~terms.intercept.terms))

    @cached_property
    def residuals(self) -> Floats:
        """Each term's s = t − f, in the solution's own units."""
        terms = self.terms
        assert terms is not None
        return terms.target - terms.by_term(model_of(self.solution).fitted) + self._offsets

    @cached_property
    def edges(self) -> Floats:
        """Two arrays, lo and hi. A row has no loss while lo ≤ f ≤ hi. Either may be infinite."""
        terms = self.terms
        assert terms is not None
        kinks = (terms.target + self._offsets) * self.scale + self.shift
        lo, hi = np.full(len(self.kept), -np.inf), np.full(len(self.kept), np.inf)
        up, down = terms.has_row & (terms.upper > 0), terms.has_row & (terms.lower < 0)
        np.maximum.at(lo, terms.row[up], kinks[up])
        np.minimum.at(hi, terms.row[down], kinks[down])
        return np.stack([lo, hi])

    @cached_property
    def has_tube(self) -> bool:
        """Whether some row has a loss on both sides."""
        return bool(np.isfinite(self.edges).all(axis=0).any())

    @cached_property
    def unit(self) -> float:
        """The margin, which is 1 in the units of (R″). 0 where there is none."""
        if self.terms is None:
            return 0.0
        lo, hi = self.edges
        if math.isinf(hi.min()):  # one class, whose margin is its distance from the origin
            return abs(self.solution.b) * self.scale
        if self.margin_column is None:
            return self.terms.unit * self.scale
        return float(lo.max() - hi.min()) / 2

    @cached_property
    def margin_column(self) -> int | None:
        """The column of E whose variable sets the margin, as ρ and ε do in the ν forms."""
        terms = self.terms
        if terms is None or terms.intercept is None or terms.groups is None:
            return None
        pushes_up = terms.upper[terms.has_row] > 0
        in_first = terms.groups.label[terms.has_row] == 0
        by_direction = len(terms.groups) == 2 and np.array_equal(
            in_first, pushes_up == pushes_up[0]
        )
        return 1 - terms.intercept.column if by_direction else None

    @cached_property
    def unit_interval(self) -> tuple[float, float]:
        """The margins that are optimal for this w."""
        terms, column = self.terms, self.margin_column
        if terms is None or column is None:
            return self.unit, self.unit
        below, above = optimal_intercepts(terms, self.residuals).leeway(column)
        pushing_up = np.argmax(terms.has_row & (terms.upper > 0))
        if terms.E[pushing_up, column] > 0:  # the variable relaxes the terms, as ε does
            below, above = above, below
        return self.unit - below * self.scale, self.unit + above * self.scale

    def pushes(self) -> Floats:
        """+1 or −1 where a row is proven below or above its edges, 0 if between them, else NaN."""
        below, above = self.edges[0] - self.f, self.f - self.edges[1]
        error = self.f_error
        proven = [below > error, above > error, np.maximum(below, above) < -error]
        return np.select(proven, [1.0, -1.0, 0.0], np.nan)

    def places(self, rtol: float) -> NDArray[np.str_]:
        """Each row's place against the margin, or against the tube if there is one.

        No bound can prove equality, so "on" means within `rtol` of an edge, with a bound of √rtol.
        """
        pushes, unit = self.pushes(), abs(self.unit) or 1.0
        near_edge = np.abs(self.edges - self.f).min(axis=0) <= rtol * unit
        on = near_edge & (self.f_error <= math.sqrt(rtol) * unit)
        with_loss, without_loss = ("outside", "inside") if self.has_tube else ("inside", "outside")
        cases = [~self.kept, np.abs(pushes) == 1, pushes == 0, on]
        return np.select(cases, ["absent", with_loss, without_loss, "on"], "undecided")
