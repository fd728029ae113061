"""The pinball classifier of Huang, Shi and Suykens."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.loss import Loss
from svmqp.core.maps import Map
from svmqp.core.program import Program
from svmqp.core.terms import Terms
from svmqp.formulations._base import BuiltIn
from svmqp.formulations._pieces import hyperplane
from svmqp.formulations.classification import Classification
from svmqp.formulations.parameters import checked_cost, checked_share, store
from svmqp.formulations.signed_regression import SignedRegression


@dataclass(frozen=True)
class PinballClassification(BuiltIn):
    """The classifier that also pays for margins above 1, which steadies it against noise in X.

    ::

        minimise    ½‖w‖² + C Σ s_i (ξ_i + τ ξ*_i)
        subject to  y_i (w·φ_i + b) ≥ 1 − ξ_i     [α_i]
                    y_i (w·φ_i + b) ≤ 1 + ξ*_i    [α*_i]
                    ξ_i, ξ*_i ≥ 0

    Parameters
    ----------
    C : float
        The cost of a margin below 1.
    tau : float
        From 0 to 1: the share of C that a margin above 1 costs. At 0 there is no ξ*.
    """

    C: float = 1.0
    tau: float = 0.5

    def __post_init__(self) -> None:
        tau = checked_share("tau", self.tau, with_ends=True)
        store(self, C=checked_cost(self.C, hard=False), tau=tau)

    def build(self, data: Dataset) -> Program:
        import cvxpy as cp

        Phi, y, costs = self._inputs(data, self.C)
        w, b = hyperplane(Phi)
        xi, xi_star = costs.slack("xi"), costs.slack("xi_star")
        margin = cp.multiply(y, Phi @ w + b)
        objective = cp.sum_squares(w) / 2 + costs.penalty(xi)
        if self.tau == 0:
            return Program(cp.Minimize(objective), alpha=margin >= 1 - xi)
        return Program(
            cp.Minimize(objective + self.tau * costs.penalty(xi_star)),
            alpha=margin >= 1 - xi,
            alpha_star=margin <= 1 + xi_star,
        )

    def terms(self, data: Dataset) -> Terms:
        y, near, far = data.signs, self.C, self.tau * self.C
        lower, upper = np.where(y > 0, -far, -near), np.where(y > 0, near, far)
        multipliers = ("alpha", "alpha_star") if far else ("alpha",)
        slacks = ("xi", "xi_star") if far else ("xi",)
        return Terms.of(data, Loss(y, lower, upper, sign=y, multipliers=multipliers, slacks=slacks))

    def reduction(self, data: Dataset) -> Map:
        """It is (C) at τ = 0, and (R) on the labels with no tube at τ = 1."""
        if self.tau == 0:
            return Map(self, Classification(self.C))
        if self.tau == 1:
            names = {"xi": "eta", "xi_star": "eta_star", "alpha": "gamma"}
            names["alpha_star"] = "gamma_star"
            return Map(self, SignedRegression(self.C, 0), names=names)
        raise InputError(
            f"tau is {self.tau:g}, and the pinball classifier is (C) only at 0, and (R) only at 1."
        )
