"""Give a solution its decision function, and the w, b and interval that go with it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.checks import products
from svmqp.checks.gap import GapBound
from svmqp.core import limits
from svmqp.core.dataset import Dataset
from svmqp.core.feature_space import Coordinates, InnerProducts, Space, blocks
from svmqp.core.formulation import Formulation, author_of, overrides
from svmqp.core.solution import DecisionFunction, Solution, primal_values, updated
from svmqp.linalg.arrays import Floats, frozen
from svmqp.recognition.recognise import RecognisedTerms

#: Slopes are read this far out along each axis, where the intercept costs them no digits.
_FAR = 2.0**200
#: Decision values are linear if they are within this share of their parts' sizes of a plane.
_LINEAR = 1e-12


def with_decision_function(solution: Solution, bound: GapBound | None = None) -> Solution:
    """The solution as it is, if its decision function is not known or is not linear in φ."""
    data, variables = solution.data, primal_values(solution)
    if bound is not None and _is_the_checked_function(solution, bound):
        model = _checked_function(data, bound)
        w = padded_weights(data, model.vector)
    else:
        if "w" not in variables and "w" in solution.variables:  # in a dual that a user wrote
            variables = solution.variables
        plane = _hyperplane(solution.formulation, data, variables, bound)
        if plane is None:
            return solution
        model, w = _function_of(data, *plane), padded_weights(data, plane[0])
    interval = (model.b, model.b) if bound is None else _interval(model.b, bound)
    return updated(solution, w=w, b=model.b, b_interval=interval, _model=model)


def padded_weights(data: Dataset, vector: Floats) -> Floats | None:
    """w with an entry for each column of X, for the linear kernel."""
    space = data.space
    if not (isinstance(space, Coordinates) and space.linear):
        return None
    if space.columns is None:
        return vector
    width = data.X.shape[1]
    if width > limits.MAX_PADDED_WEIGHTS:
        return None
    w = np.zeros(width)
    w[space.columns] = vector
    return frozen(w)


def weights_along_features(data: Dataset, bound: GapBound) -> Floats:
    """The checked w as a builder sees it, with an entry for each column of `data.features`."""
    space, w = bound.pair.space, bound.point.w
    if data.has_coordinates:
        return w.entries
    if isinstance(space, Coordinates):
        return np.asarray(np.linalg.lstsq(data.features, w.g + products.at_origin(space, w))[0])
    return np.asarray(data.features.T @ w.entries)


def _is_the_checked_function(solution: Solution, bound: GapBound) -> bool:
    """Whether the formulation predicts with the terms' own f, which was found about the centre."""
    terms = bound.pair.terms
    if terms.features is not None or not terms.has_row.any():
        return False
    if overrides(solution.formulation, "decision_values"):
        return False
    if not isinstance(terms, RecognisedTerms):
        return True
    # A builder's variables are read by name: f is w·φ + b, whatever its constraints do with them.
    if terms.intercept is None:
        return "b" not in primal_values(solution)
    return terms.names[terms.intercept.column] == "b" and terms.intercept.sign > 0


def _checked_function(data: Dataset, bound: GapBound) -> DecisionFunction:
    terms, point, w = bound.pair.terms, bound.point, bound.point.w
    b = in_space = 0.0
    if terms.intercept:
        column, sign, _ = terms.intercept
        b = float(sign * point.z[column]) + 0.0
        in_space = float(terms.centre + sign * point.centred_z[column])
    fitted, intercept = w.g + in_space, in_space
    if bound.pair.space is not data.space:  # it was checked about the true origin
        intercept += products.at_origin(data.space, w)
    recompute = None if w.error is None else partial(_in_full, data.space, w)
    return DecisionFunction(w.entries, intercept, b, fitted, math.sqrt(w.squared_norm), recompute)


def _in_full(space: Space, w: products.Vector) -> Floats:
    assert isinstance(space, InnerProducts)
    assert w.error is not None
    return products.recomputed(space, w, np.flatnonzero(w.error)).g


def _function_of(data: Dataset, w: Floats, b: float) -> DecisionFunction:
    vector = products.vector(data.space, data.vector(w))
    if not isinstance(data.space, Coordinates):  # the builder saw K as centred
        b -= data.space.shift(vector.entries)
    intercept, norm = b + products.at_origin(data.space, vector), math.sqrt(vector.squared_norm)
    return DecisionFunction(vector.entries, intercept, b, vector.g + intercept, norm)


def _hyperplane(
    formulation: Formulation, data: Dataset, variables: Mapping[str, Any], bound: GapBound | None
) -> tuple[Floats, float] | None:
    """The w and b for which the decision values are `data.features` @ w + b, if there are any."""
    if not variables:
        return None
    if overrides(formulation, "decision_values"):
        if bound is not None and bound.pair.terms.features is None and "w" not in variables:
            variables = {**variables, "w": weights_along_features(data, bound)}
        return _measured_hyperplane(author_of(formulation), data, variables)
    w, b = variables.get("w"), variables.get("b", 0.0)
    if w is None or np.size(w) != data.features.shape[1] or np.size(b) != 1:
        return None
    return np.array(w, dtype=np.float64).ravel(), float(np.sum(b))


@np.errstate(all="ignore")
def _measured_hyperplane(
    formulation: Formulation, data: Dataset, variables: Mapping[str, Any]
) -> tuple[Floats, float] | None:
    """Read b at the origin and w along the axes, and test them on the data and its mirror image."""
    Phi = data.features
    width, is_sparse = Phi.shape[1], sparse.issparse(Phi)

    def values(points: Any) -> Floats:
        given = points if is_sparse or not sparse.issparse(points) else points.toarray()
        return np.asarray(formulation.decision_values(variables, given), dtype=np.float64)

    at_origin = values(sparse.csr_array((1, width)))
    if at_origin.size != 1:
        return None
    b, axes = at_origin.item(), _FAR * sparse.eye_array(width, format="csr")
    slopes = [values(axes[rows]).ravel() for rows in blocks(width, 1 if is_sparse else width)]
    w = (np.concatenate(slopes) - b) / _FAR
    allowed = _LINEAR * (abs(Phi) @ np.abs(w) + abs(b))
    for points in (Phi, -Phi):
        if not (np.abs(values(points).ravel() - (points @ w + b)) <= allowed).all():
            return None
    return w, b


def _interval(b: float, bound: GapBound) -> tuple[float, float]:
    """The intercepts that are optimal for w, if b is the terms' intercept or its negative."""
    intercept, (below, above) = bound.pair.terms.intercept, bound.leeway
    if intercept is None or abs(b) != abs(bound.point.z[intercept.column]):
        return b, b
    same_sign = b == bound.point.z[intercept.column] if b else intercept.sign > 0
    return (b - below, b + above) if same_sign else (b - above, b + below)
