"""Put a point of recognised terms into the problem that the user wrote, and check it there.

The solver and the gap both depend on recognition. This check does not: the point must be feasible
in the user's own problem, and have the value that the terms gave it.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from svmqp.checks import kkt
from svmqp.checks.gap import GapBound
from svmqp.core.backend import Task
from svmqp.core.conic import ConicPoint
from svmqp.core.feature_space import InnerProducts
from svmqp.linalg.arrays import EPS, Floats
from svmqp.recognition.recognise import RecognisedTerms
from svmqp.runner.prediction import weights_along_features
from svmqp.runner.verify_conic import numeric_values

#: Two ways of working out a value may differ by this many times the rounding of its parts.
_ROUNDINGS = 64


class Restored(NamedTuple):
    variables: dict[str, Any]
    multipliers: dict[str, Any]
    objective: float
    #: The larger of the relative miss of a constraint, and the relative difference in value.
    error: float


def restored(task: Task, terms: RecognisedTerms, bound: GapBound) -> Restored:
    """The checked point in the user's own program, whose variables are left holding it."""
    w, z, space = bound.point.w.entries, bound.point.z.copy(), bound.pair.space
    if terms.intercept and isinstance(space, InnerProducts):  # the builder saw K as centred
        z[terms.intercept.column] += terms.intercept.sign * space.shift(w)
    if terms.features is None:
        w = weights_along_features(task.data, bound)
    point = terms.reduction.back(w, z, bound.pair.u)
    if terms.program is None or terms.standard is None:  # the standard form is all there is
        value = point.problem.value(point.x)
        error = _error(terms, bound, point, value, task.tol)
        return Restored({"x": point.x}, {"y": point.y}, value, error)
    terms.standard.restore(point.x, point.y)

    problem, sizes = terms.program.problem, _row_sizes(point)
    value = float(problem.objective.value)
    miss = max((np.max(rule.violation(), initial=0) for rule in problem.constraints), default=0)
    error = max(
        _error(terms, bound, point, value, task.tol),
        kkt.worst_ratio(np.array([miss]), np.array([max(sizes.max(initial=0), terms.unit)])),
    )
    variables, multipliers = map(numeric_values, terms.program.values())
    return Restored(variables, multipliers, value, error)


def _error(
    terms: RecognisedTerms, bound: GapBound, point: ConicPoint, objective: float, tol: float
) -> float:
    """How far `point` is from feasible in the standard form, or `objective` from the terms' own."""
    conic, x = point.problem, np.abs(point.x)
    expected = bound.pair.dual_value if terms.reduction.dualised else bound.point.value
    parts = x @ (abs(conic.P) @ x) + np.abs(conic.q) @ x + np.abs(point.y) @ _row_sizes(point)
    rounding = _ROUNDINGS * EPS * (parts + terms.reduction.largest_constant)
    difference = abs(objective - terms.scale * expected) - rounding
    if math.isnan(difference):
        return math.inf
    # CVXPY rounds a constant such as y − ε, which changes the problem if y is large.
    blur = np.linalg.norm(point.y * np.spacing(np.nan_to_num(conic.b, posinf=0))) / 2
    difference = max(difference, float(blur), _factoring_error(point))
    infeasibility = kkt.infeasibility(point, tol)
    # Constraints that are met to within tol add nothing, so that the gap stays the duality gap.
    return max(
        difference / abs(terms.scale * bound.size), infeasibility if infeasibility > tol else 0
    )


def _factoring_error(point: ConicPoint) -> float:
    """The likely change in ½xᵀPx from the rounding in P's factor. It is large if xᵀPx cancels."""
    P, x = point.problem.P.tocoo(), point.x
    products = (x[P.row] * P.data * x[P.col])[P.row != P.col]
    return EPS * float(np.linalg.norm(products))


def _row_sizes(point: ConicPoint) -> Floats:
    b = np.nan_to_num(point.problem.b, posinf=0)
    return np.asarray(abs(point.problem.A) @ np.abs(point.x) + np.abs(b))
