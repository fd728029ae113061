"""(C′), what is left of (R″) without its far edge, and its dual (CD″)."""

from __future__ import annotations

from dataclasses import dataclass

from svmqp.core.dataset import Dataset
from svmqp.core.loss import Loss
from svmqp.core.maps import Map
from svmqp.core.program import Program
from svmqp.core.terms import Terms
from svmqp.formulations._base import Dual, Scaled
from svmqp.formulations._pieces import hyperplane
from svmqp.formulations.classification import Classification
from svmqp.formulations.parameters import Slack


@dataclass(frozen=True)
class ScaledClassification(Scaled):
    """(C′): the classifier at the cost that the regressor implies.

    ::

        minimise    ½‖w‖² + Σ C″_i ξ_i^p
        subject to  y_i (w·φ_i + b) ≥ 1 − ξ_i    [β_i]
                    ξ_i ≥ 0

    Parameters
    ----------
    C, epsilon, slack
        Those of the `Regression` that it comes from, with ε below 1. C″ is `scaled_cost`.
    """

    C: float = 1.0
    epsilon: float = 0.1
    slack: Slack = "linear"

    _label = "C'"

    def build(self, data: Dataset) -> Program:
        import cvxpy as cp

        Phi, y, costs = self._inputs(data, self.scaled_cost)
        w, b = hyperplane(Phi)
        xi = costs.slack("xi")
        return Program(
            cp.Minimize(cp.sum_squares(w) / 2 + costs.penalty(xi)),
            beta=cp.multiply(y, Phi @ w + b) >= 1 - xi,
        )

    def terms(self, data: Dataset) -> Terms:
        y, C = data.signs, self.scaled_cost
        margin = Loss.hinge(y, y, C, self.power, multipliers=("beta",), slacks=("xi",))
        return Terms.of(data, margin)

    def dual(self) -> ScaledClassificationDual:
        return ScaledClassificationDual(self)

    def reduction(self, data: Dataset) -> Map:
        return Map(self, Classification(self.scaled_cost, self.slack), names={"beta": "alpha"})


class ScaledClassificationDual(Dual[ScaledClassification]):
    """(CD″): the dual of (C′), which is (RD″) with β* = 0.

    ::

        maximise    Σ β_i − ½‖Σ y_i β_i φ_i‖² − H(β)
        subject to  Σ y_i β_i = 0    [b]
                    β_i ≤ C″_i       [ξ_i]    for linear slack
                    β_i ≥ 0
    """

    _label = "CD''"

    def build(self, data: Dataset) -> Program:
        import cvxpy as cp

        Phi, y, costs = self.primal._inputs(data, self.primal.scaled_cost)
        beta = costs.multiplier("beta")
        w = Phi.T @ cp.multiply(y, beta)
        return Program(
            cp.Maximize(cp.sum(beta) - cp.sum_squares(w) / 2 - costs.H(beta)),
            b=y @ beta == 0,
            xi=costs.box(beta),
        )
