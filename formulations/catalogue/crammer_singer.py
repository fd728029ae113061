"""The classifier of Crammer and Singer, for any number of classes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.core.dataset import Dataset, sorted_labels
from svmqp.core.errors import InputError
from svmqp.core.maps import Map
from svmqp.core.program import Program
from svmqp.core.terms import Terms
from svmqp.formulations._base import BuiltIn
from svmqp.formulations.catalogue.maps import SubtractClasses
from svmqp.formulations.catalogue.no_intercept import NoInterceptClassification
from svmqp.formulations.parameters import checked_cost, store
from svmqp.linalg.arrays import Floats, Matrix


@dataclass(frozen=True)
class CrammerSinger(BuiltIn):
    """One w for each class, and no intercept. A row's own class should lead every other by 1.

    ::

        minimise    ½Σ_k ‖w_k‖² + C Σ s_i ξ_i
        subject to  w_{y_i}·φ_i − w_k·φ_i ≥ Δ_{ik} − ξ_i    [α_{ik}]
        where       Δ_{ik} = 0 for k = y_i, else 1

    A solution's ``variables["w"]`` has a row for each class, in sort order, and its
    `decision_function` has a column for each.

    Parameters
    ----------
    C : float
        The cost of slack.
    """

    C: float = 1.0

    def __post_init__(self) -> None:
        store(self, C=checked_cost(self.C, hard=False))

    def build(self, data: Dataset) -> Program:
        import cvxpy as cp

        Phi, y, costs = self._inputs(data, self.C)
        is_own = _indicators(y)
        w = cp.Variable((is_own.shape[1], Phi.shape[1]), name="w")
        xi = cp.Variable(len(y), name="xi")
        f = Phi @ w.T
        own = cp.sum(cp.multiply(is_own, f), axis=1)
        return Program(
            cp.Minimize(cp.sum_squares(w) / 2 + costs.penalty(xi)),
            alpha=own[:, None] - f >= (1 - is_own) - xi[:, None],
        )

    def terms(self, data: Dataset) -> Terms:
        """One constraint for each row and class, on all the w_k laid end to end. z is ξ."""
        Phi, y, costs = self._inputs(data, self.C)
        is_own = _indicators(y)
        rows, classes = is_own.shape
        row, rival = np.repeat(np.arange(rows), classes), np.tile(np.arange(classes), rows)
        points, signs = sparse.csr_array(Phi)[row], is_own[row] - np.eye(classes)[rival]
        features = sparse.hstack([sparse.diags_array(s) @ points for s in signs.T], format="csr")
        features.eliminate_zeros()
        zeros = np.zeros(len(row))
        return Terms(
            row=np.arange(len(row)),
            target=1 - is_own.ravel(),
            offset=zeros,
            lower=zeros,
            upper=zeros + math.inf,
            ridge=zeros,
            weight=zeros + 1,
            features=features,
            E=sparse.eye_array(rows, format="csr")[row],
            q=self.C * costs.s,
            names=tuple(f"xi_{i}" for i in range(rows)),
        )

    def name_variables(
        self, data: Dataset, w: Floats | None, z: Floats, u: Floats
    ) -> dict[str, Any]:
        assert w is not None
        xi = np.zeros(len(data))
        xi[data.sample_weight > 0] = z
        return {"w": w.reshape(-1, data.features.shape[1]), "xi": xi}

    def decision_values(self, variables: Mapping[str, Any], features: Matrix) -> Floats:
        return np.asarray(features @ variables["w"].T)

    def targets(self, data: Dataset) -> Floats:
        """±1 for two classes. For more, each row's class by its place in sort order."""
        classes = sorted_labels(data.y[data.sample_weight > 0])
        if len(classes) <= 2:
            return data.signs
        places = {label: float(place) for place, label in enumerate(classes)}
        return np.array([places.get(label, 0.0) for label in data.y.tolist()])

    def reduction(self, data: Dataset) -> Map:
        """With two classes, w₊ − w₋ is the classifier with no intercept at twice the cost."""
        if data.class_names is None:
            raise InputError("Crammer and Singer's classifier is another's only for two classes.")
        return SubtractClasses(self, NoInterceptClassification(2 * self.C), value_scale=2.0)


def _indicators(y: Floats) -> Floats:
    """1 where row i is of class k, and otherwise 0."""
    return np.equal.outer(y, np.unique(y)).astype(np.float64)
