"""Kernel quantile regression, of Takeuchi, Le, Sears and Smola."""

from __future__ import annotations

from dataclasses import dataclass

from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.loss import Loss
from svmqp.core.maps import Map
from svmqp.core.program import Program
from svmqp.core.terms import Terms
from svmqp.formulations._base import BuiltIn
from svmqp.formulations._pieces import hyperplane
from svmqp.formulations.parameters import checked_cost, checked_share, store
from svmqp.formulations.regression import Regression
from svmqp.linalg.arrays import Floats


@dataclass(frozen=True)
class QuantileRegression(BuiltIn):
    """The regressor that leaves the share τ of the weight below f.

    ::

        minimise    ½‖w‖² + C Σ s_i (τ ξ_i + (1 − τ) ξ*_i)
        subject to  y_i − (w·φ_i + b) ≤ ξ_i     [λ_i]
                    (w·φ_i + b) − y_i ≤ ξ*_i    [λ*_i]
                    ξ_i, ξ*_i ≥ 0

    Parameters
    ----------
    C : float
        The cost of slack.
    tau : float
        The quantile, between 0 and 1.
    """

    C: float = 1.0
    tau: float = 0.5

    def __post_init__(self) -> None:
        tau = checked_share("tau", self.tau, with_ends=False)
        store(self, C=checked_cost(self.C, hard=False), tau=tau)

    def build(self, data: Dataset) -> Program:
        import cvxpy as cp

        Phi, y, costs = self._inputs(data, self.C)
        w, b = hyperplane(Phi)
        xi, xi_star = costs.slack("xi"), costs.slack("xi_star")
        f, tau = Phi @ w + b, self.tau
        return Program(
            cp.Minimize(cp.sum_squares(w) / 2 + costs.penalty(tau * xi, (1 - tau) * xi_star)),
            lam=y - f <= xi,
            lam_star=f - y <= xi_star,
        )

    def terms(self, data: Dataset) -> Terms:
        lower, upper = self.C * (self.tau - 1), self.C * self.tau
        pinball = Loss(
            data.targets, lower, upper, multipliers=("lam", "lam_star"), slacks=("xi", "xi_star")
        )
        return Terms.of(data, pinball)

    def targets(self, data: Dataset) -> Floats:
        return data.targets

    def reduction(self, data: Dataset) -> Map:
        """The median is (R) with no tube, at half the cost."""
        if self.tau != 0.5:
            raise InputError(f"tau is {self.tau:g}, and quantile regression is (R) only at 0.5.")
        return Map(self, Regression(self.C / 2, 0))
