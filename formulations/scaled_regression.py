"""(R″), the regressor divided through by 1 − ε, and its dual (RD″)."""

from __future__ import annotations

from dataclasses import dataclass

from svmqp.core.dataset import Dataset
from svmqp.core.loss import Loss
from svmqp.core.maps import Map
from svmqp.core.program import Program
from svmqp.core.terms import Terms
from svmqp.formulations._base import Dual, Scaled
from svmqp.formulations._pieces import hyperplane, parameter
from svmqp.formulations.maps import DropFarEdge
from svmqp.formulations.parameters import Slack
from svmqp.formulations.scaled_classification import ScaledClassification


@dataclass(frozen=True)
class ScaledRegression(Scaled):
    """(R″): (R′) in the classifier's units, with t = (1 + ε)/(1 − ε).

    ::

        minimise    ½‖w‖² + Σ C″_i (η_i^p + η*_i^p)
        subject to  y_i (w·φ_i + b) ≥ 1 − η_i     [β_i]
                    y_i (w·φ_i + b) ≤ t + η*_i    [β*_i]
                    η_i, η*_i ≥ 0

    Parameters
    ----------
    C, epsilon, slack
        Those of the `Regression` that it restates, with ε below 1. C″ is `scaled_cost`.
    """

    C: float = 1.0
    epsilon: float = 0.1
    slack: Slack = "linear"

    _label = "R''"

    @property
    def t(self) -> float:
        """The far edge of the tube."""
        return (1 + self.epsilon) / (1 - self.epsilon)

    def build(self, data: Dataset) -> Program:
        import cvxpy as cp

        Phi, y, costs = self._inputs(data, self.scaled_cost)
        t = parameter("t", self.t)
        w, b = hyperplane(Phi)
        eta, eta_star = costs.slack("eta"), costs.slack("eta_star")
        z = cp.multiply(y, Phi @ w + b)
        return Program(
            cp.Minimize(cp.sum_squares(w) / 2 + costs.penalty(eta, eta_star)),
            beta=z >= 1 - eta,
            beta_star=z <= t + eta_star,
        )

    def terms(self, data: Dataset) -> Terms:
        y, C, p = data.signs, self.scaled_cost, self.power
        near = Loss.hinge(y, y, C, p, multipliers=("beta",), slacks=("eta",))
        far = Loss.hinge(-y, y * self.t, C, p, multipliers=("beta_star",), slacks=("eta_star",))
        return Terms.of(data, near, far)

    def dual(self) -> ScaledRegressionDual:
        return ScaledRegressionDual(self)

    def reduction(self, data: Dataset) -> Map:
        target = ScaledClassification(self.C, self.epsilon, self.slack)
        return DropFarEdge(self, target, names={"eta": "xi"})


class ScaledRegressionDual(Dual[ScaledRegression]):
    """(RD″): the dual of (R″), with t = (1 + ε)/(1 − ε).

    ::

        maximise    Σ β_i − t Σ β*_i − ½‖Σ y_i (β_i − β*_i) φ_i‖² − H(β) − H(β*)
        subject to  Σ y_i (β_i − β*_i) = 0    [b]
                    β_i, β*_i ≤ C″_i          [η_i, η*_i]    for linear slack
                    β_i, β*_i ≥ 0
    """

    _label = "RD''"

    def build(self, data: Dataset) -> Program:
        import cvxpy as cp

        Phi, y, costs = self.primal._inputs(data, self.primal.scaled_cost)
        t = parameter("t", self.primal.t)
        beta, beta_star = costs.multiplier("beta"), costs.multiplier("beta_star")
        w = Phi.T @ cp.multiply(y, beta - beta_star)
        gain = cp.sum(beta) - t * cp.sum(beta_star)
        return Program(
            cp.Maximize(gain - cp.sum_squares(w) / 2 - costs.H(beta, beta_star)),
            b=y @ (beta - beta_star) == 0,
            eta=costs.box(beta),
            eta_star=costs.box(beta_star),
        )
