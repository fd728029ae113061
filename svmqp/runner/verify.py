"""Turn a backend's answer into a `Solution`, believing only what the checks recompute."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from svmqp.checks import products
from svmqp.checks.gap import GapBound, gap_bound
from svmqp.checks.witness import witness
from svmqp.core import limits
from svmqp.core.backend import Answer, Task
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.feature_space import Coordinates
from svmqp.core.naming import named_multipliers, named_slacks
from svmqp.core.solution import DecisionFunction, Solution
from svmqp.core.terms import Terms
from svmqp.linalg.arrays import Floats, frozen
from svmqp.runner import advice
from svmqp.runner.verify_conic import verify_conic


def verify(task: Task, backend: str, answer: Answer) -> Solution:
    unchecked = Solution(
        formulation=task.formulation,
        data=task.data,
        status="limit" if answer.outcome == "limit" else "failed",
        reason="",
        tol=task.tol,
        backend=backend,
        backend_status=answer.status,
        options=dict(answer.options),
        iterations=answer.iterations,
        timings={},
    )
    if task.terms is None or answer.conic is not None or answer.conic_ray is not None:
        return _with_decision_function(verify_conic(unchecked, answer))
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        if answer.ray is not None:
            solution = _by_witness(unchecked, task, task.terms, answer.ray)
        else:
            solution = _by_gap(unchecked, task, task.terms, answer)
    return solution or replace(unchecked, reason=advice.no_point(task, backend, answer))


def _by_witness(unchecked: Solution, task: Task, terms: Terms, ray: Floats) -> Solution | None:
    if len(ray) != len(terms):  # it has an entry for each row
        ray = np.where(terms.by_term(ray) > 0, terms.upper > 0, terms.lower < 0) * terms.by_term(
            ray
        )
    found = witness(terms, task.space, ray)
    if found is None:
        return None
    return replace(
        unchecked,
        status="unbounded" if task.formulation.is_dual else "infeasible",
        reason=advice.infeasible(task),
        objective=math.inf,
        witness=terms.by_row(found, len(task.space.diagonal)),
    )


def _by_gap(unchecked: Solution, task: Task, terms: Terms, answer: Answer) -> Solution | None:
    backend, space = unchecked.backend, task.space
    u = _usable(backend, "u", answer.u, len(terms))
    if u is None:
        coefficients = _usable(backend, "dual_coef", answer.dual_coef, len(space.diagonal))
        if coefficients is None:
            return None
        u = terms.split(coefficients)
    w = _usable(backend, "w", answer.w, space.points.shape[1])
    z = _usable(backend, "z", answer.z, len(terms.q))
    bound = gap_bound(terms, space, u, w, z, task.tol)
    if bound is None or not math.isfinite(bound.gap):
        return None

    solution = _with_values(unchecked, bound)
    if solution.gap <= task.tol:
        return replace(solution, status="optimal", reason=advice.optimal(task, solution, bound))
    return replace(
        solution,
        status="limit" if answer.outcome == "limit" else "inaccurate",
        reason=advice.missed(task, backend, answer, bound),
    )


def _usable(backend: str, name: str, values: Any, size: int) -> Floats | None:
    if values is None:
        return None
    array = np.array(values, dtype=np.float64).ravel()
    if len(array) != size:
        raise InputError(f"{backend} returned {len(array)} values as {name}; it must give {size}.")
    return array if (np.abs(array) < 1e100).all() else None


def _with_values(unchecked: Solution, bound: GapBound) -> Solution:
    """The checked point, in the formulation's own names."""
    data, is_dual = unchecked.data, unchecked.formulation.is_dual
    pair, point, terms = bound.pair, bound.point, bound.pair.terms
    model = _decision_function(data, bound)
    w, rows = _weights(data, model.vector), len(pair.coefficients)

    primal: dict[str, Any] = {} if w is None else {"w": w}
    if terms.intercept:
        primal["b"] = model.b
    primal |= dict(zip(terms.names, (point.z + 0.0).tolist(), strict=True))
    primal |= named_slacks(terms, point.s, rows)
    dual = named_multipliers(terms, pair.u, rows)
    below, above = bound.leeway
    if terms.intercept and terms.intercept.sign < 0:
        below, above = above, below
    return replace(
        unchecked,
        objective=pair.dual_value if is_dual else point.value,
        gap=bound.gap,
        w=w,
        w_error=bound.w_error,
        b=model.b,
        b_interval=(model.b - below, model.b + above),
        witness=pair.coefficients if bound.no_margin else None,
        dual_coef=frozen(pair.coefficients),
        variables=dual if is_dual else primal,
        multipliers=primal if is_dual else dual,
        _model=model,
    )


def _decision_function(data: Dataset, bound: GapBound) -> DecisionFunction:
    terms, point, w = bound.pair.terms, bound.point, bound.point.w
    b = in_space = 0.0
    if terms.intercept:
        column, sign, _ = terms.intercept
        b = float(sign * point.z[column]) + 0.0
        in_space = float(terms.centre + sign * point.centred_z[column])
    fitted, intercept = w.g + in_space, in_space
    if bound.pair.space is not data.space:  # it was checked about the true origin
        intercept += products.at_origin(data.space, w)
    return DecisionFunction(w.entries, intercept, b, fitted, math.sqrt(w.squared_norm))


def _with_decision_function(solution: Solution) -> Solution:
    """Let a solution that was checked in conic form predict, if it has variables named w and b."""
    data, w, b = solution.data, solution.variables.get("w"), solution.variables.get("b", 0.0)
    if w is None or np.size(w) != data.features.shape[1] or np.size(b) != 1:
        return solution
    w, b = np.ravel(w), float(np.sum(b))
    vector = products.vector(data.space, data.vector(w))
    intercept, norm = b + products.at_origin(data.space, vector), math.sqrt(vector.squared_norm)
    model = DecisionFunction(vector.entries, intercept, b, vector.g + intercept, norm)
    return replace(solution, w=_weights(data, w), b=b, b_interval=(b, b), _model=model)


def _weights(data: Dataset, vector: Floats) -> Floats | None:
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
