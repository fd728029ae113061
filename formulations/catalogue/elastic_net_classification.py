"""The classifier with the elastic net penalty, of Wang, Zhu and Zou."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from scipy import sparse

from svmqp.core.dataset import Dataset
from svmqp.core.loss import Loss
from svmqp.core.program import Program
from svmqp.core.terms import Terms
from svmqp.formulations._base import BuiltIn
from svmqp.formulations._pieces import hyperplane
from svmqp.formulations.catalogue.weight_terms import (
    require_linear,
    with_terms_on_weights,
    without_ridge,
)
from svmqp.formulations.parameters import (
    Slack,
    checked_cost,
    checked_penalty,
    checked_slack,
    power_of,
    store,
)
from svmqp.linalg.arrays import Floats


@dataclass(frozen=True)
class ElasticNetClassification(BuiltIn):
    """The linear classifier that sets some weights to 0.

    ::

        minimise    l₁‖w‖₁ + ½l₂‖w‖² + Σ C_i ξ_i^p
        subject to  y_i (w·x_i + b) ≥ 1 − ξ_i    [α_i]
                    ξ_i ≥ 0

    Parameters
    ----------
    C : float
        The cost of slack.
    l1, l2 : float
        The penalties, each at least 0. With ``l2=0`` this is the L1 SVM.
    slack : {"linear", "squared"} or float
        The power p: 1, 2, or any other from 1 up, which needs a conic backend.
    """

    C: float = 1.0
    l1: float = 1.0
    l2: float = 1.0
    slack: Slack = "linear"

    def __post_init__(self) -> None:
        store(self, l1=checked_penalty("l1", self.l1), l2=checked_penalty("l2", self.l2))
        store(self, C=checked_cost(self.C, hard=False), slack=checked_slack(self.slack))

    @property
    def power(self) -> float:
        return power_of(self.slack)

    def build(self, data: Dataset) -> Program:
        import cvxpy as cp

        require_linear(self.label, data)
        X, y, costs = self._inputs(data, self.C)
        w, b = hyperplane(X)
        xi = costs.slack("xi")
        return Program(
            cp.Minimize(
                self.l1 * cp.norm1(w) + self.l2 * cp.sum_squares(w) / 2 + costs.penalty(xi)
            ),
            alpha=cp.multiply(y, X @ w + b) >= 1 - xi,
        )

    def terms(self, data: Dataset) -> Terms:
        require_linear(self.label, data)
        y, scale = data.signs, self.l2 or 1.0
        C, l1 = self.C / scale, self.l1 / scale
        margin = Loss.hinge(y, y, C, self.power, multipliers=("alpha",), slacks=("xi",))
        terms = replace(Terms.of(data, margin), scale=scale)
        if l1 == 0 and self.l2 > 0:
            return terms
        each = sparse.eye_array(data.features.shape[1], format="csr")
        terms = with_terms_on_weights(terms, data, on_w=each, lower=-l1, upper=l1)
        return terms if self.l2 > 0 else without_ridge(terms)

    def name_variables(
        self, data: Dataset, w: Floats | None, z: Floats, u: Floats
    ) -> dict[str, Any] | None:
        return None if self.l2 > 0 else {"w": z[1:], "b": float(z[0])}
