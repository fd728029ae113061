"""The least-squares classifier of Suykens and Vandewalle."""

from __future__ import annotations

import math
from dataclasses import dataclass

from svmqp.core.dataset import Dataset
from svmqp.core.loss import Loss
from svmqp.core.maps import Map
from svmqp.core.program import Program
from svmqp.core.terms import Terms
from svmqp.formulations._base import BuiltIn
from svmqp.formulations._pieces import hyperplane
from svmqp.formulations.catalogue.maps import SplitBySign
from svmqp.formulations.parameters import checked_cost, store
from svmqp.formulations.signed_regression import SignedRegression


@dataclass(frozen=True)
class LeastSquaresClassification(BuiltIn):
    """The least-squares classifier, which asks for every margin to be exactly 1.

    ::

        minimise    ½‖w‖² + C Σ s_i ξ_i²
        subject to  y_i (w·φ_i + b) = 1 − ξ_i    [α_i]

    Parameters
    ----------
    C : float
        The cost of slack. scikit-learn's ``RidgeClassifier`` has ``alpha`` = 1/(2C).
    """

    C: float = 1.0

    def __post_init__(self) -> None:
        store(self, C=checked_cost(self.C, hard=False))

    @property
    def power(self) -> float:
        return 2

    def build(self, data: Dataset) -> Program:
        import cvxpy as cp

        Phi, y, costs = self._inputs(data, self.C)
        w, b = hyperplane(Phi)
        xi = cp.Variable(len(y), name="xi")
        return Program(
            cp.Minimize(cp.sum_squares(w) / 2 + costs.penalty(xi)),
            alpha=1 - xi == cp.multiply(y, Phi @ w + b),
        )

    def terms(self, data: Dataset) -> Terms:
        y, ridge = data.signs, 1 / (2 * self.C)
        square = Loss(y, -math.inf, math.inf, ridge, sign=y, multipliers=("alpha",), slacks=("xi",))
        return Terms.of(data, square)

    def reduction(self, data: Dataset) -> Map:
        """It is ridge regression on the labels."""
        return SplitBySign(self, SignedRegression(self.C, 0, "squared"))
