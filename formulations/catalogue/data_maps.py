"""Maps between problems on different data. Each map's `data` holds the two data sets."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from svmqp.core import validation
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.maps import Map, Point, Valued
from svmqp.formulations.catalogue.no_intercept import NoInterceptClassification
from svmqp.formulations.classification import Classification
from svmqp.formulations.regression import Regression
from svmqp.linalg.arrays import Floats, dense

if TYPE_CHECKING:
    from svmqp.core.solution import Solution
    from svmqp.formulations.catalogue.elastic_net_regression import ElasticNetRegression

#: The elastic net's classifier has dense points, with at most this many entries in all.
_MOST_ENTRIES = 50_000_000


def squared_as_hard_margin(classifier: Classification, data: Dataset) -> Map:
    """The map from (C) with squared slack to the hard margin on the kernel K + diag(1/(2C s_i)).

    Each row gets a feature of its own, whose weight stands for the row's slack.
    """
    validation.instance("classifier", classifier, Classification, "fm.Classification(1, 'squared')")
    if classifier.power != 2:
        raise InputError(f"{classifier!r} is no hard margin; give a finite C and squared slack.")
    used = data.sample_weight > 0
    own = np.zeros(len(data))
    own[used] = 1 / np.sqrt(2 * classifier.C * data.sample_weight[used])
    X = sparse.hstack([sparse.csr_array(data.features), sparse.diags_array(own)])
    separable = Dataset(X, data.y, sample_weight=used.astype(np.float64))
    return SlackAsFeatures(classifier, Classification(math.inf), data=(data, separable), own=own)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SlackAsFeatures(Map):
    """Squared slack → hard margin: b and α stay. ξ_i is y_i × `own`_i × the row's own weight."""

    own: Floats

    def forward(self, point: Valued) -> Point:
        assert self.data is not None
        data, alpha = self.data[0], point.multipliers["alpha"]
        u = data.signs * alpha
        w = np.append(_weights(point, data, u), u * self.own)
        return Point({"w": w, "b": point.variables["b"]}, {"alpha": alpha}, point.objective)

    def backward(self, point: Valued) -> Point:
        assert self.data is not None
        data = self.data[0]
        w, of_rows = np.split(point.variables["w"], [-len(data)])
        variables = {"w": w, "b": point.variables["b"], "xi": data.signs * self.own * of_rows}
        return Point(variables, point.multipliers, point.objective)


def shifted_copies(data: Dataset, h: float) -> Dataset:
    """Regression data as two classes: (φ, y + h) with the label +1, and then (φ, y − h) with −1."""
    h = validation.positive("h", h)
    Phi, y = sparse.csr_array(data.features), data.targets[:, None]
    X = sparse.block_array([[Phi, y + h], [Phi, y - h]])
    labels, weights = np.repeat([1.0, -1.0], len(data)), np.tile(data.sample_weight, 2)
    return Dataset(X if sparse.issparse(data.features) else dense(X), labels, None, weights)


def classifier_as_regression(classifier: Solution, data: Dataset, h: float) -> Map:
    """The map from (C), solved on ``shifted_copies(data, h)``, to the regressor that it is.

    With weights (v, δ) and intercept b, −(v, b)/δ solves (R) at C/δ and ε = h − 1/δ.

    Raises
    ------
    InputError
        If δh < 1, which would make ε negative.
    """
    source, copies = classifier.formulation, shifted_copies(data, h)
    is_plain = type(source) is Classification and source.power == 1
    if not is_plain or classifier.w is None or classifier.data.difference(copies):
        raise InputError(
            "give a solution of fm.Classification with linear slack on fm.shifted_copies(data, h)."
        )
    assert isinstance(source, Classification)
    delta = float(classifier.w[-1])
    if delta * h < 1:
        raise InputError(f"δh is {delta * h:.3g}, and must be at least 1; raise h or C.")
    return DivideByLastWeight(
        source,
        Regression(source.C / delta, max(h - 1 / delta, 0.0)),
        scale=-1 / delta,
        value_scale=1 / delta**2,
        value_shift=-0.5,
        data=(classifier.data, data),
    )


class DivideByLastWeight(Map):
    """(C) on the shifted copies → (R). The upper copy's ξ and α give ξ* and λ*."""

    def forward(self, point: Valued) -> Point:
        delta, variables = -1 / self.scale, point.variables
        primal = {"w": -variables["w"][:-1] / delta, "b": -variables["b"] / delta}
        if "xi" in variables:
            primal["xi_star"], primal["xi"] = np.split(variables["xi"] / delta, 2)
        lam_star, lam = np.split(point.multipliers["alpha"] / delta, 2)
        objective = point.objective * self.value_scale + self.value_shift
        return Point(primal, {"lam": lam, "lam_star": lam_star}, objective)

    def backward(self, point: Valued) -> Point:
        assert self.data is not None
        delta, variables = -1 / self.scale, point.variables
        lam, lam_star = point.multipliers["lam"], point.multipliers["lam_star"]
        w = _weights(point, self.data[1], lam - lam_star)
        primal = {"w": np.append(-delta * w, delta), "b": -delta * variables["b"]}
        if "xi" in variables:
            primal["xi"] = delta * np.append(variables["xi_star"], variables["xi"])
        objective = (point.objective - self.value_shift) / self.value_scale
        return Point(primal, {"alpha": delta * np.append(lam_star, lam)}, objective)


def elastic_net_as_classifier(net: ElasticNetRegression, data: Dataset) -> Map:
    """The map from the elastic net to a classifier of X_j − y/radius against X_j + y/radius."""
    if net.ridge == 0:
        raise InputError("ridge is 0, and the elastic net is a classifier only for ridge > 0.")
    rows, width = data.features.shape
    if 2 * rows * width > _MOST_ENTRIES:
        raise InputError(
            f"the elastic net's classifier would have {2 * width:,} dense points in {rows:,} "
            f"dimensions, and the limit is {_MOST_ENTRIES:,} entries; use fewer rows or features."
        )
    root = np.sqrt(data.sample_weight)
    columns, y = dense(data.features).T * root, data.targets * root
    points = np.vstack([columns - y / net.radius, columns + y / net.radius])
    transposed = Dataset(points, np.repeat([1.0, -1.0], width))
    classifier = NoInterceptClassification(1 / (2 * net.ridge), "squared")
    return WeightsAsMultipliers(
        net, classifier, data=(data, transposed), radius=net.radius, ridge=net.ridge
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class WeightsAsMultipliers(Map):
    """The elastic net → its classifier: w = radius (α₊ − α₋)/Σα.

    With V the elastic net's value, Σα is radius²/V, and the classifier's value is half of that.
    """

    radius: float
    ridge: float

    def forward(self, point: Valued) -> Point:
        assert self.data is not None
        data, w = self.data[0], point.variables["w"]
        misses = np.sqrt(data.sample_weight) * (data.features @ w - data.targets)
        factor = self.radius / (misses @ misses + self.ridge * w @ w)
        alpha = factor * np.maximum(np.append(w, -w), 0)
        variables = {"w": factor * misses, "xi": self.ridge * alpha}
        return Point(variables, {"alpha": alpha}, self.radius**2 / (2 * point.objective))

    def backward(self, point: Valued) -> Point:
        alpha = point.multipliers["alpha"]
        positive, negative = np.split(alpha, 2)
        w = self.radius * (positive - negative) / alpha.sum()
        return Point({"w": w}, {}, self.radius**2 / (2 * point.objective))


def _weights(point: Valued, data: Dataset, u: Floats) -> Floats:
    """w along `data.features`. With a kernel, a solution has only each row's coefficient u."""
    if "w" in point.variables and len(point.variables["w"]) == data.features.shape[1]:
        return np.asarray(point.variables["w"])
    return np.asarray(data.features.T @ u)
