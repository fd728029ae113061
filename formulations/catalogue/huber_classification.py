"""The classifier with Huber's loss on its slack."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from svmqp.core import validation
from svmqp.core.dataset import Dataset
from svmqp.core.loss import Loss
from svmqp.core.program import Program
from svmqp.core.terms import Terms
from svmqp.formulations._base import BuiltIn
from svmqp.formulations._pieces import hyperplane
from svmqp.formulations.parameters import checked_cost, checked_epsilon, store

if TYPE_CHECKING:
    from svmqp.formulations.catalogue.huber_regression import HuberRegression


@dataclass(frozen=True)
class HuberClassification(BuiltIn):
    """The classifier whose loss is quadratic for small slack, and linear for large.

    ::

        minimise    ½‖w‖² + C Σ s_i H_δ(ξ_i)
        subject to  y_i (w·φ_i + b) ≥ 1 − ξ_i    [α_i]
                    ξ_i ≥ 0
        where       H_δ(ξ) = ½ξ² for ξ ≤ δ, else δ(ξ − ½δ)

    Parameters
    ----------
    C : float
        The cost of slack.
    delta : float
        The slack at which the loss turns linear.
    """

    C: float = 1.0
    delta: float = 1.0

    def __post_init__(self) -> None:
        delta = checked_cost(self.delta, hard=False, name="delta")
        store(self, C=checked_cost(self.C, hard=False), delta=delta)

    def build(self, data: Dataset) -> Program:
        import cvxpy as cp

        Phi, y, costs = self._inputs(data, self.C)
        w, b = hyperplane(Phi)
        xi = costs.slack("xi")
        return Program(
            cp.Minimize(cp.sum_squares(w) / 2 + costs.penalty(cp.huber(xi, self.delta) / 2)),
            alpha=cp.multiply(y, Phi @ w + b) >= 1 - xi,
        )

    def terms(self, data: Dataset) -> Terms:
        y, slope = data.signs, self.C * self.delta
        lower, upper = np.where(y > 0, 0.0, -slope), np.where(y > 0, slope, 0.0)
        margin = Loss(y, lower, upper, 1 / self.C, sign=y, multipliers=("alpha",), slacks=("xi",))
        return Terms.of(data, margin)

    def as_regression(self, epsilon: float, h: float = 1.0) -> HuberRegression:
        """The theorem's partner on targets μ ± h: the same C, and (h − ε)δ for δ."""
        from svmqp.formulations.catalogue.huber_regression import HuberRegression

        h = validation.positive("h", h)
        k = h - checked_epsilon(epsilon, below=h)
        return HuberRegression(self.C, epsilon, k * self.delta)
