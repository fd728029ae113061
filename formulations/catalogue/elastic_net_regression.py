"""The elastic net of Zou and Hastie, with ‖w‖₁ bounded. With no ridge, Tibshirani's Lasso."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.core.dataset import Dataset
from svmqp.core.loss import Loss
from svmqp.core.maps import Map
from svmqp.core.program import Program
from svmqp.core.terms import Terms
from svmqp.formulations._base import BuiltIn
from svmqp.formulations._pieces import hyperplane
from svmqp.formulations.catalogue.weight_terms import (
    require_linear,
    with_terms_on_weights,
    without_ridge,
)
from svmqp.formulations.parameters import checked_cost, checked_penalty, store
from svmqp.linalg.arrays import Floats


@dataclass(frozen=True)
class ElasticNetRegression(BuiltIn):
    """Least squares with a bound on ‖w‖₁. It has no intercept, so centre X and y first.

    ::

        minimise    Σ s_i (y_i − w·x_i)² + ridge ‖w‖²
        subject to  ‖w‖₁ ≤ radius

    Parameters
    ----------
    radius : float
        The bound on ‖w‖₁.
    ridge : float
        At least 0. At 0 this is the Lasso.
    """

    radius: float = 1.0
    ridge: float = 1.0

    def __post_init__(self) -> None:
        radius = checked_cost(self.radius, hard=False, name="radius")
        store(self, radius=radius, ridge=checked_penalty("ridge", self.ridge))

    def build(self, data: Dataset) -> Program:
        import cvxpy as cp

        require_linear(self.label, data)
        X, y, costs = self._inputs(data, 1.0)
        w, _ = hyperplane(X)
        return Program(
            cp.Minimize(costs.s @ (y - X @ w) ** 2 + self.ridge * cp.sum_squares(w)),
            bound=cp.norm1(w) <= self.radius,
        )

    def terms(self, data: Dataset) -> Terms:
        """The bound is v − w ≥ 0, v + w ≥ 0 and −Σ v_j ≥ −radius, with new variables v."""
        require_linear(self.label, data)
        width, scale = data.features.shape[1], 2 * self.ridge or 1.0
        square = Loss(data.targets, -math.inf, math.inf, scale / 2, variables={})
        each, total = sparse.eye_array(width), np.ones((1, width))
        terms = with_terms_on_weights(
            replace(Terms.of(data, square), scale=scale),
            data,
            on_w=sparse.vstack([-each, each, 0 * total]),
            on_new=sparse.vstack([each, each, -total]),
            new_names=[f"v_{j}" for j in range(width)],
            target=np.append(np.zeros(2 * width), -self.radius),
            lower=0,
            upper=math.inf,
        )
        return terms if self.ridge > 0 else without_ridge(terms)

    def name_variables(
        self, data: Dataset, w: Floats | None, z: Floats, u: Floats
    ) -> dict[str, Any]:
        return {"w": w if self.ridge > 0 else z[data.features.shape[1] :]}

    def targets(self, data: Dataset) -> Floats:
        return data.targets

    def reduction(self, data: Dataset) -> Map:
        """A classifier on other data. It carries optima to optima where the bound binds."""
        from svmqp.formulations.catalogue.data_maps import elastic_net_as_classifier

        return elastic_net_as_classifier(self, data)
