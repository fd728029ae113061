"""(C), the support vector classifier, and its dual (CD)."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING

from svmqp.core import validation
from svmqp.core.dataset import Dataset
from svmqp.core.loss import Loss
from svmqp.core.program import Program
from svmqp.core.rational import rounded
from svmqp.core.terms import Terms
from svmqp.formulations._base import Dual, Primal
from svmqp.formulations._pieces import hyperplane
from svmqp.formulations.parameters import Slack, checked_epsilon

if TYPE_CHECKING:
    from svmqp.formulations.regression import Regression


@dataclass(frozen=True)
class Classification(Primal):
    """(C): the classifier.

    ::

        minimise    ½‖w‖² + Σ C_i ξ_i^p
        subject to  y_i (w·φ_i + b) ≥ 1 − ξ_i    [α_i]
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

    _label = "C"

    def build(self, data: Dataset) -> Program:
        import cvxpy as cp

        Phi, y, costs = self._inputs(data, self.C)
        w, b = hyperplane(Phi)
        xi = costs.slack("xi")
        return Program(
            cp.Minimize(cp.sum_squares(w) / 2 + costs.penalty(xi)),
            alpha=cp.multiply(y, Phi @ w + b) >= 1 - xi,
        )

    def terms(self, data: Dataset) -> Terms:
        y = data.signs
        margin = Loss.hinge(y, y, self.C, self.power, multipliers=("alpha",), slacks=("xi",))
        return Terms.of(data, margin)

    def dual(self) -> ClassificationDual:
        return ClassificationDual(self)

    def as_regression(self, epsilon: float, h: float = 1.0) -> Regression:
        """The theorem's partner on targets μ ± h: (R) with the cost C (h − ε)^(2 − p).

        On labels ±1 that is (1 − ε)C for linear slack, and C for squared.
        """
        from svmqp.formulations.regression import Regression

        h = validation.positive("h", h)
        k = Fraction(h) - Fraction(checked_epsilon(epsilon, below=h))
        exact = self.power == 1 and math.isfinite(self.C)  # so that `solve_exact` finds no mismatch
        cost = rounded(Fraction(self.C) * k) if exact else self.C * float(k) ** (2 - self.power)
        return Regression(cost, epsilon, self.slack)


class ClassificationDual(Dual[Classification]):
    """(CD): the dual of the classifier.

    ::

        maximise    Σ α_i − ½‖Σ y_i α_i φ_i‖² − H(α)
        subject to  Σ y_i α_i = 0    [b]
                    α_i ≤ C_i        [ξ_i]    for linear slack
                    α_i ≥ 0
    """

    _label = "CD"

    def build(self, data: Dataset) -> Program:
        import cvxpy as cp

        Phi, y, costs = self.primal._inputs(data, self.primal.C)
        alpha = costs.multiplier("alpha")
        w = Phi.T @ cp.multiply(y, alpha)
        return Program(
            cp.Maximize(cp.sum(alpha) - cp.sum_squares(w) / 2 - costs.H(alpha)),
            b=y @ alpha == 0,
            xi=costs.box(alpha),
        )
