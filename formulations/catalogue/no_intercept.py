"""The classifier with no intercept, as in LIBLINEAR."""

from __future__ import annotations

import math
from dataclasses import dataclass

from svmqp.core.dataset import Dataset
from svmqp.core.loss import Loss
from svmqp.core.program import Program
from svmqp.core.terms import Terms
from svmqp.formulations._base import BuiltIn
from svmqp.formulations._pieces import hyperplane
from svmqp.formulations.parameters import Slack, checked_cost, checked_slack, power_of, store


@dataclass(frozen=True)
class NoInterceptClassification(BuiltIn):
    """(C) with b = 0, so that its dual has no equality.

    ::

        minimise    ½‖w‖² + Σ C_i ξ_i^p
        subject to  y_i w·φ_i ≥ 1 − ξ_i    [α_i]
                    ξ_i ≥ 0

    Parameters
    ----------
    C : float
        The cost of slack. ``math.inf`` is the hard margin.
    slack : {"linear", "squared"} or float
        The power p: 1, 2, or any other from 1 up, which needs a conic backend.
    """

    C: float = 1.0
    slack: Slack = "linear"

    def __post_init__(self) -> None:
        store(self, C=checked_cost(self.C, hard=True), slack=checked_slack(self.slack))

    @property
    def power(self) -> float:
        return 1 if math.isinf(self.C) else power_of(self.slack)

    def build(self, data: Dataset) -> Program:
        import cvxpy as cp

        Phi, y, costs = self._inputs(data, self.C)
        w, _ = hyperplane(Phi)
        xi = costs.slack("xi")
        return Program(
            cp.Minimize(cp.sum_squares(w) / 2 + costs.penalty(xi)),
            alpha=cp.multiply(y, Phi @ w) >= 1 - xi,
        )

    def terms(self, data: Dataset) -> Terms:
        y, C, p = data.signs, self.C, self.power
        margin = Loss.hinge(y, y, C, p, variables={}, multipliers=("alpha",), slacks=("xi",))
        return Terms.of(data, margin)
