"""(R), support vector regression, and its dual (RD)."""

from __future__ import annotations

from dataclasses import dataclass

from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.loss import Loss
from svmqp.core.maps import Map
from svmqp.core.program import Program
from svmqp.core.terms import Terms
from svmqp.formulations._base import Dual, Primal
from svmqp.formulations._pieces import hyperplane, parameter
from svmqp.formulations.maps import SortBySign, two_targets
from svmqp.formulations.parameters import Slack, checked_epsilon
from svmqp.formulations.signed_regression import SignedRegression
from svmqp.linalg.arrays import Floats


@dataclass(frozen=True)
class Regression(Primal):
    """(R): the regressor, on y as given.

    ::

        minimise    ½‖w‖² + Σ C_i (ξ_i^p + ξ*_i^p)
        subject to  y_i − (w·φ_i + b) ≤ ε + ξ_i     [λ_i]
                    (w·φ_i + b) − y_i ≤ ε + ξ*_i    [λ*_i]
                    ξ_i, ξ*_i ≥ 0

    Parameters
    ----------
    C : float
        The cost of slack. With ``math.inf``, every point must lie in the tube.
    epsilon : float
        The tube's half-width.
    slack : {"linear", "squared"} or float
        The power p: 1, 2, or any other from 1 up, which needs a conic backend.
    """

    C: float = 1.0
    epsilon: float = 0.1
    slack: Slack = "linear"

    _label = "R"

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "epsilon", checked_epsilon(self.epsilon))

    def build(self, data: Dataset) -> Program:
        import cvxpy as cp

        Phi, y, costs = self._inputs(data, self.C)
        epsilon = parameter("epsilon", self.epsilon)
        w, b = hyperplane(Phi)
        xi, xi_star = costs.slack("xi"), costs.slack("xi_star")
        f = Phi @ w + b
        return Program(
            cp.Minimize(cp.sum_squares(w) / 2 + costs.penalty(xi, xi_star)),
            lam=y - f <= epsilon + xi,
            lam_star=f - y <= epsilon + xi_star,
        )

    def terms(self, data: Dataset) -> Terms:
        y, C, p, epsilon = data.targets, self.C, self.power, self.epsilon
        below = Loss.hinge(1, y, C, p, offset=-epsilon, multipliers=("lam",), slacks=("xi",))
        above = Loss.hinge(
            -1, y, C, p, offset=epsilon, multipliers=("lam_star",), slacks=("xi_star",)
        )
        return Terms.of(data, below, above)

    def dual(self) -> RegressionDual:
        return RegressionDual(self)

    def targets(self, data: Dataset) -> Floats:
        return data.targets

    def reduction(self, data: Dataset) -> Map:
        mu, h = two_targets(data)
        if self.epsilon >= h:
            alternative = "" if h == 1 else ", or solve it on data.signed()"
            raise InputError(
                f"epsilon is {self.epsilon:g}, and from {h:g} on w = 0, which maps to no "
                f"classifier. Give 0 ≤ ε < {h:g}{alternative}."
            )
        target = SignedRegression(self.C * h ** (self.power - 2), self.epsilon / h, self.slack)
        return SortBySign(self, target, scale=1 / h, shift=-mu / h, y=data.signs)


class RegressionDual(Dual[Regression]):
    """(RD): the dual of the regressor.

    ::

        maximise    Σ y_i (λ_i − λ*_i) − ε Σ (λ_i + λ*_i)
                    − ½‖Σ (λ_i − λ*_i) φ_i‖² − H(λ) − H(λ*)
        subject to  Σ (λ_i − λ*_i) = 0    [b]
                    λ_i, λ*_i ≤ C_i       [ξ_i, ξ*_i]    for linear slack
                    λ_i, λ*_i ≥ 0
    """

    _label = "RD"

    def build(self, data: Dataset) -> Program:
        import cvxpy as cp

        Phi, y, costs = self.primal._inputs(data, self.primal.C)
        epsilon = parameter("epsilon", self.primal.epsilon)
        lam, lam_star = costs.multiplier("lam"), costs.multiplier("lam_star")
        w = Phi.T @ (lam - lam_star)
        gain = y @ (lam - lam_star) - epsilon * cp.sum(lam + lam_star)
        return Program(
            cp.Maximize(gain - cp.sum_squares(w) / 2 - costs.H(lam, lam_star)),
            b=cp.sum(lam - lam_star) == 0,
            xi=costs.box(lam),
            xi_star=costs.box(lam_star),
        )
