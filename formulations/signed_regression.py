"""(R′), the regressor written in terms of margins, and its dual (RD′)."""

from __future__ import annotations

from dataclasses import dataclass

from svmqp.core.dataset import Dataset
from svmqp.core.loss import Loss
from svmqp.core.maps import Map
from svmqp.core.program import Program
from svmqp.core.terms import Terms
from svmqp.formulations._base import Dual, Primal
from svmqp.formulations._pieces import hyperplane, parameter
from svmqp.formulations.parameters import Slack, checked_epsilon
from svmqp.formulations.scaled_regression import ScaledRegression


@dataclass(frozen=True)
class SignedRegression(Primal):
    """(R′): the regressor on labels ±1, with slack η on the near side and η* on the far side.

    ::

        minimise    ½‖w‖² + Σ C_i (η_i^p + η*_i^p)
        subject to  y_i (w·φ_i + b) ≥ 1 − ε − η_i     [γ_i]
                    y_i (w·φ_i + b) ≤ 1 + ε + η*_i    [γ*_i]
                    η_i, η*_i ≥ 0

    Parameters
    ----------
    C, epsilon, slack
        Those of the `Regression` that it restates, with ε below 1.
    """

    C: float = 1.0
    epsilon: float = 0.1
    slack: Slack = "linear"

    _label = "R'"

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "epsilon", checked_epsilon(self.epsilon, below=1))

    def build(self, data: Dataset) -> Program:
        import cvxpy as cp

        Phi, y, costs = self._inputs(data, self.C)
        epsilon = parameter("epsilon", self.epsilon)
        w, b = hyperplane(Phi)
        eta, eta_star = costs.slack("eta"), costs.slack("eta_star")
        z = cp.multiply(y, Phi @ w + b)
        return Program(
            cp.Minimize(cp.sum_squares(w) / 2 + costs.penalty(eta, eta_star)),
            gamma=z >= 1 - epsilon - eta,
            gamma_star=z <= 1 + epsilon + eta_star,
        )

    def terms(self, data: Dataset) -> Terms:
        y, C, p, epsilon = data.signs, self.C, self.power, self.epsilon
        near = Loss.hinge(y, y, C, p, offset=-y * epsilon, multipliers=("gamma",), slacks=("eta",))
        far = Loss.hinge(
            -y, y, C, p, offset=y * epsilon, multipliers=("gamma_star",), slacks=("eta_star",)
        )
        return Terms.of(data, near, far)

    def dual(self) -> SignedRegressionDual:
        return SignedRegressionDual(self)

    def reduction(self, data: Dataset) -> Map:
        target = ScaledRegression(self.C, self.epsilon, self.slack)
        names = {"gamma": "beta", "gamma_star": "beta_star"}
        return Map(self, target, scale=1 / (1 - self.epsilon), names=names)


class SignedRegressionDual(Dual[SignedRegression]):
    """(RD′): the dual of (R′).

    ::

        maximise    (1 − ε) Σ γ_i − (1 + ε) Σ γ*_i
                    − ½‖Σ y_i (γ_i − γ*_i) φ_i‖² − H(γ) − H(γ*)
        subject to  Σ y_i (γ_i − γ*_i) = 0    [b]
                    γ_i, γ*_i ≤ C_i           [η_i, η*_i]    for linear slack
                    γ_i, γ*_i ≥ 0
    """

    _label = "RD'"

    def build(self, data: Dataset) -> Program:
        import cvxpy as cp

        Phi, y, costs = self.primal._inputs(data, self.primal.C)
        epsilon = parameter("epsilon", self.primal.epsilon)
        gamma, gamma_star = costs.multiplier("gamma"), costs.multiplier("gamma_star")
        w = Phi.T @ cp.multiply(y, gamma - gamma_star)
        gain = (1 - epsilon) * cp.sum(gamma) - (1 + epsilon) * cp.sum(gamma_star)
        return Program(
            cp.Maximize(gain - cp.sum_squares(w) / 2 - costs.H(gamma, gamma_star)),
            b=y @ (gamma - gamma_star) == 0,
            eta=costs.box(gamma),
            eta_star=costs.box(gamma_star),
        )
