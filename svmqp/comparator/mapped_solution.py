"""One side of a comparison: a solution in the common units, with bounds on its errors."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from svmqp.checks.old.intercept import decision_error, settled, widening
from svmqp.core.band import Band, NuBand
from svmqp.core.maps import Map
from svmqp.core.solution import Solution, has_model, model_of
from svmqp.linalg.arrays import EPS, Floats, Mask

#: KKT residuals only estimate a gap, so a formulation without a band gets this much benefit.
_DOUBT = 100


@dataclass(frozen=True, eq=False)
class Side:
    solution: Solution
    #: What takes this side to the common units, unless it is in them already.
    route: Map | None = None

    @property
    def scale(self) -> float:
        return self.route.scale if self.route else 1.0

    @property
    def shift(self) -> float:
        return self.route.shift if self.route else 0.0

    @cached_property
    def stated(self) -> Band | None:
        """The formulation's band, in which a ν form's width is still a variable."""
        return self.solution.formulation.band(self.solution.data)

    @cached_property
    def band(self) -> Band | None:
        """The band at this solution."""
        if self.stated is None or not has_model(self.solution):
            return self.stated
        return settled(self.stated, model_of(self.solution).fitted)

    @cached_property
    def widths(self) -> tuple[float, float]:
        """How much narrower and how much wider the band could be, and still be optimal."""
        if not isinstance(self.stated, NuBand) or self.stated.one_sided:
            return 0.0, 0.0
        found = widening(self.stated, model_of(self.solution).fitted)
        least, most = found.delta_interval
        return (found.delta - least) * self.scale, (most - found.delta) * self.scale

    @cached_property
    def kept(self) -> Mask:
        return self.solution.data.sample_weight > 0

    @property
    def objective(self) -> float:
        if self.route is None:
            return self.solution.objective
        return self.solution.objective * self.route.value_scale + self.route.value_shift

    @cached_property
    def value_error(self) -> float:
        """A bound on the distance from `objective` to the optimum."""
        solution, size = self.solution, abs(self.solution.objective)
        if self.stated is None:
            own = _DOUBT * solution.gap * size if solution.status == "optimal" else math.inf
        else:
            own = solution.gap if self.stated.trivial else solution.w_error**2 / 2
        if self.route is None:
            return own + 16 * EPS * size
        return (own + (self.route.mismatch + 16 * EPS) * size) * self.route.value_scale

    @cached_property
    def w_error(self) -> float:
        return max(math.sqrt(2 * self.value_error), self._own_w_error * self.scale)

    @property
    def _own_w_error(self) -> float:
        return self.solution.w_error if self.band else 0.0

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

    @cached_property
    def g_error(self) -> Floats:
        """For each row, a bound on the error in w·φ."""
        if math.isinf(self.w_error):
            return np.full(len(self.f), np.inf)
        error: Floats = self.w_error * np.sqrt(self.solution.data.space.diagonal)
        return error + 16 * EPS * (np.abs(self.f) + abs(self.shift))

    @cached_property
    def f_error(self) -> Floats:
        """For each row, a bound on the error in f."""
        if self.stated is None:  # its b is the solver's own, and as near as its value suggests
            size = float(np.abs(self.f).max())
            share = math.sqrt(self.value_error / max(abs(self.objective), self.value_error, 1e-300))
            return self.g_error + (float(self.g_error.max()) + share * size)
        fitted = model_of(self.solution).fitted
        return self.scale * decision_error(self.stated, fitted, self.g_error / self.scale)

    @cached_property
    def edges(self) -> Floats:
        assert self.band is not None
        return np.stack([self.band.lo, self.band.hi]) * self.scale + self.shift

    @cached_property
    def unit(self) -> float:
        """The margin, which is 1 in the units of (R″). 0 where there is none."""
        if self.band is None:
            return 0.0
        if math.isinf(self.band.hi.min()):  # one class
            return abs(self.solution.b) * self.scale
        return self.band.unit * self.scale

    def pushes(self) -> Floats:
        """+1 or −1 where a row is proven below or above its band, 0 if inside it, else NaN."""
        below, above = self.edges[0] - self.f, self.f - self.edges[1]
        error = self.f_error
        proven = [below > error, above > error, np.maximum(below, above) < -error]
        return np.select(proven, [1.0, -1.0, 0.0], np.nan)

    def places(self, rtol: float) -> NDArray[np.str_]:
        """Each row's place against the margin, or against the tube if the band has two edges.

        No bound can prove equality, so "on" means within `rtol` of an edge, with a bound of √rtol.
        """
        assert self.band is not None
        pushes, tube = self.pushes(), np.isfinite(self.band.hi - self.band.lo).any()
        unit = abs(self.unit) or 1.0
        on = (np.abs(self.edges - self.f).min(axis=0) <= rtol * unit) & (
            self.f_error <= math.sqrt(rtol) * unit
        )
        slack, no_slack = ("outside", "inside") if tube else ("inside", "outside")
        cases = [~self.kept, np.abs(pushes) == 1, pushes == 0, on]
        return np.select(cases, ["absent", slack, no_slack, "on"], "undecided")
