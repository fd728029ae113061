"""The answer that others are measured against, and how far they are from it.

The reference is a tight solve on the default backend: native, or Clarabel for a conic problem.

- An answer's objective is recomputed. For a primal it is P at the solver's w and the best b, and
  for a dual it is D at the solver's multipliers, once they are made feasible.
- The error in w is ‖w − w*‖ / ‖w*‖ in feature space. A dual's w comes from its multipliers.
- The error in a compares the thresholds that follow from the two decision functions. A regressor's
  f is first divided by 1 − ε. Real targets have no a.

Where w need not be unique, as with a penalty ‖w‖₁, another w is right if its own gap is small.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svmqp.checks import products
from svmqp.comparator.mapped_solution import MappedSolution
from svmqp.core.dataset import Dataset
from svmqp.core.formulation import Formulation
from svmqp.core.solution import DecisionFunction, Solution, has_model, model_of
from svmqp.runner.advice import scale_or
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
        """Its own error in w is at most this, relatively. NaN where w need not be unique."""
        bounded = has_model(self.solution) and math.isfinite(self.solution.w_error)
        return self.solution.w_error / self._w_size if bounded else math.nan

    def why_unreliable(self, accuracy: float) -> str | None:
        """Why it cannot judge errors of this size, if it cannot."""
        solution = self.solution
        if not math.isfinite(solution.gap):
            return solution.reason
        if solution.gap * _FAR_BELOW > accuracy:
            remedy = scale_or(solution.data, "give a larger accuracy")
            if solution.status == "limit":
                remedy = "allow more time, or give a larger accuracy"
            return (
                f"the reference has a gap of {solution.gap:.0e}, too large to judge an accuracy of "
                f"{accuracy:g}; {remedy}"
            )
        return None

    def missed(self, outcome: JobResult, accuracy: float) -> bool:
        """Whether an answer is further than `accuracy` from every optimum."""
        objective, w, a = self.errors(outcome)
        if objective > accuracy or a > accuracy:
            return True
        if not w > accuracy:
            return False
        if math.isfinite(self.w_bound):  # the reference's own error is held against no one
            return w > self.w_bound
        # Nothing shows that w is unique, so another w is right if its own gap says so.
        return not outcome.gap <= accuracy

    def errors(self, outcome: JobResult) -> tuple[float, float, float]:
        """Relative in the objective and w, absolute in a. Infinite with no point."""
        solution = self.solution
        objective = abs(outcome.objective - solution.objective) / self._own.value_size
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
    def _own(self) -> MappedSolution:
        return MappedSolution(self.solution)

    @cached_property
    def _w_size(self) -> float:
        """‖w*‖. Where that may be 0, the least ‖w‖ that moves some f by a whole margin."""
        solution, norm = self.solution, model_of(self.solution).norm
        terms = self._own.terms
        if terms is None or norm > solution.w_error:
            return norm or 1.0
        radius = math.sqrt(solution.data.space.diagonal.max())
        return (abs(terms.unit) or 1.0) / (radius or 1.0)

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
        terms, targets = self._own.terms, formulation.targets(data)
        if terms is None or terms.unit <= 0 or targets is None:
            return None
        return terms.unit if set(targets[data.sample_weight > 0].tolist()) == {-1, 1} else None
