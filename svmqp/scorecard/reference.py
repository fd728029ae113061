"""The answer that others are measured against, and how far they are from it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svmqp.checks import products
from svmqp.core.dataset import Dataset
from svmqp.core.formulation import Formulation
from svmqp.core.solution import DecisionFunction, Solution, has_model, model_of
from svmqp.core.terms import Terms
from svmqp.runner.solve import solve
from svmqp.sweeps.job_result import JobResult

_TOL = 1e-13
#: A reference's gap must be this many times below the accuracy that it judges.
_FAR_BELOW = 1000


@dataclass(frozen=True, eq=False)
class Reference:
    """Whichever solver found it, it is trusted only as far as its recomputed gap goes."""

    solution: Solution

    @classmethod
    def of(cls, formulation: Formulation, data: Dataset, time_limit: float) -> Reference:
        return cls(solve(formulation, data, tol=_TOL, time_limit=time_limit))

    @property
    def w_bound(self) -> float:
        """Its own error in w is at most this, relatively. Without terms there is no bound."""
        bounded = has_model(self.solution) and self.solution.dual_coef is not None
        return self.solution.w_error / self._w_size if bounded else math.nan

    def why_unreliable(self, accuracy: float) -> str | None:
        """Why it cannot judge errors of this size, if it cannot."""
        solution = self.solution
        if not math.isfinite(solution.gap):
            return solution.reason
        if solution.gap * _FAR_BELOW > accuracy:
            remedy = "allow more time" if solution.status == "limit" else "scale the features"
            return (
                f"the reference has a gap of {solution.gap:.0e}, too large to judge an accuracy of "
                f"{accuracy:g}; {remedy}, or give a larger accuracy"
            )
        return None

    def missed(self, errors: tuple[float, float, float], accuracy: float) -> bool:
        """A distance in w that the reference's own error could explain is held against no one."""
        objective, w, a = errors
        return objective > accuracy or a > accuracy or (w > accuracy and not w <= self.w_bound)

    def errors(self, outcome: JobResult) -> tuple[float, float, float]:
        """Relative in the objective and w, absolute in a. Infinite with no point."""
        solution = self.solution
        objective = abs(outcome.objective - solution.objective) / self._objective_size
        objective = objective if math.isfinite(objective) else math.inf
        if not has_model(solution):
            return objective, math.nan, math.nan
        if outcome.model is None:
            return objective, math.inf, math.inf if math.isfinite(self._a) else math.nan
        with np.errstate(over="ignore", invalid="ignore"):
            step = outcome.model.vector - model_of(solution).vector
            w = math.sqrt(products.vector(solution.data.space, step).squared_norm) / self._w_size
        a = abs(self._threshold(outcome.model, outcome.b_width) - self._a)
        return objective, w if math.isfinite(w) else math.inf, a

    @cached_property
    def _terms(self) -> Terms | None:
        return self.solution.formulation.terms(self.solution.data)

    @cached_property
    def _objective_size(self) -> float:
        return 1.0 if self._terms and self._terms.trivial else abs(self.solution.objective) or 1.0

    @cached_property
    def _w_size(self) -> float:
        """‖w*‖. Where that may be 0, the least ‖w‖ that moves some f by a whole margin."""
        solution, norm = self.solution, model_of(self.solution).norm
        if self._terms is None or norm > solution.w_error:
            return norm or 1.0
        radius = math.sqrt(solution.data.space.diagonal.max())
        return (abs(self._terms.unit) or 1.0) / (radius or 1.0)

    @cached_property
    def _a(self) -> float:
        low, high = self.solution.b_interval
        return self._threshold(model_of(self.solution), high - low)

    def _threshold(self, model: DecisionFunction, b_width: float) -> float:
        """The a that follows from a model, once its f is in the classifier's units."""
        if self._unit is None:
            return math.nan
        data = self.solution.data
        margins = (data.signs * model.fitted)[data.sample_weight > 0]
        m = (float(margins.max()) + b_width / 2) / self._unit
        return 0.0 if m <= 1 else 1 - 2 / (m + 1)

    @cached_property
    def _unit(self) -> float | None:
        """The margin at which slack begins, if the problem is one on labels ±1."""
        formulation, data = self.solution.formulation, self.solution.data
        terms, targets = self._terms, formulation.targets(data)
        if terms is None or terms.unit <= 0 or targets is None:
            return None
        return terms.unit if set(targets[data.sample_weight > 0].tolist()) == {-1, 1} else None
