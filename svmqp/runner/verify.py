"""Turn a backend's answer into a `Solution`, believing only what the checks recompute."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from svmqp.checks.gap import GapBound, bound_at, gap_bound
from svmqp.checks.witness import witness
from svmqp.checks.zero_optimum import allowing_for_zero
from svmqp.core.backend import Answer, Task
from svmqp.core.errors import InputError
from svmqp.core.formulation import DerivedDual, author_of
from svmqp.core.naming import named_multipliers, named_slacks
from svmqp.core.solution import Solution, TermsPoint, updated
from svmqp.core.terms import Terms
from svmqp.linalg.arrays import Floats, frozen
from svmqp.recognition.recognise import RecognisedTerms
from svmqp.runner import advice
from svmqp.runner.prediction import padded_weights, with_decision_function
from svmqp.runner.restore import restored
from svmqp.runner.verify_conic import verify_conic

Values: TypeAlias = dict[str, Any]


def verify(task: Task, backend: str, answer: Answer) -> Solution:
    unchecked = _unchecked(task, backend, answer)
    if answer.terms is not None:
        task = replace(task, terms=answer.terms)
    solution = None
    if task.terms is not None:
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            if answer.ray is not None:
                solution = _by_witness(unchecked, task, task.terms, answer.ray)
            else:
                solution = _by_gap(unchecked, task, task.terms, answer)
    if solution is not None:
        return solution
    # Where recognised terms give no feasible dual point, the residuals are still evidence.
    if task.terms is None or answer.conic is not None or answer.conic_ray is not None:
        return with_decision_function(verify_conic(unchecked, answer))
    return updated(unchecked, reason=advice.no_point(task, backend, answer))


def describe_checked(task: Task, backend: str, answer: Answer, b: float, gap: float) -> Solution:
    """The solution at exactly the answer's u and this b, whose `gap` a check has found already."""
    assert task.terms is not None
    assert answer.u is not None
    bound = bound_at(task.terms, task.space, answer.u.copy(), np.array([b]))
    solution = _with_values(_unchecked(task, backend, answer), task, task.terms, bound)
    return updated(solution, status="optimal", gap=gap, reason=advice.within(gap, task.tol))


def _unchecked(task: Task, backend: str, answer: Answer) -> Solution:
    return Solution(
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


def _by_witness(unchecked: Solution, task: Task, terms: Terms, ray: Floats) -> Solution | None:
    if len(ray) != len(terms):  # it has an entry for each row
        ray = np.where(terms.by_term(ray) > 0, terms.upper > 0, terms.lower < 0) * terms.by_term(
            ray
        )
    found = witness(terms, task.space, ray)
    if found is None:
        return None
    reads_data = terms.features is None and not found[~terms.has_row].any()
    return updated(
        unchecked,
        status="unbounded" if _is_dual_of(task, terms) else "infeasible",
        reason=advice.infeasible(task, _is_dual_of(task, terms)),
        objective=math.copysign(math.inf, terms.scale),
        witness=terms.by_row(found, len(task.data)) if reads_data else found,
    )


def _is_dual_of(task: Task, terms: Terms) -> bool:
    """Whether the formulation is the dual of the terms, and not their primal."""
    if isinstance(terms, RecognisedTerms):
        return terms.reduction.dualised != isinstance(task.formulation, DerivedDual)
    return task.formulation.is_dual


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
    if isinstance(terms, RecognisedTerms):
        constant = terms.reduction.largest_constant / abs(terms.scale)
        bound = allowing_for_zero(terms, space, bound, z, task.tol, constant)
    elif not terms.q.any():  # a ν form needs a witness for its optimum of 0
        bound = allowing_for_zero(terms, space, bound, z, task.tol)
    if bound is None or not math.isfinite(bound.gap):
        return None

    solution = _with_values(unchecked, task, terms, bound)
    if solution.gap <= task.tol:
        return updated(solution, status="optimal", reason=advice.optimal(task, solution, bound))
    if bound.gap <= task.tol:
        return updated(solution, status="inaccurate", reason=advice.not_restored(task, solution))
    return updated(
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


def _with_values(unchecked: Solution, task: Task, terms: Terms, bound: GapBound) -> Solution:
    """The checked point, in the formulation's own names and units."""
    pair, point = bound.pair, bound.point
    objective = terms.scale * (pair.dual_value if _is_dual_of(task, terms) else point.value)
    gap, w_error = bound.gap, bound.w_error
    if isinstance(terms, RecognisedTerms):
        primal, dual, value, error = restored(task, terms, bound)
        gap, swapped = max(gap, error), isinstance(task.formulation, DerivedDual)
        if not swapped and terms.reduction.largest_constant > abs(value):
            objective = value  # the terms' own has lost digits to a constant that cancels
        w_error = w_error if terms.bounds_w else math.inf
        terms = terms.plain()
    else:
        primal, dual = _stated_values(task, terms, bound)
        swapped = task.formulation.is_dual
        if "w" in primal and not _is_penalised(primal["w"], terms, bound):
            w_error = math.inf
    if isinstance(task.formulation, DerivedDual):
        dual = {"u": frozen(pair.u), **dual}

    has_coefficients = terms.features is None and terms.has_row.any()
    value_error = abs(terms.scale) * max(gap * bound.size, bound.safe_difference)
    solution = updated(
        unchecked,
        objective=objective,
        gap=gap,
        w_error=w_error,
        witness=pair.coefficients if bound.no_margin and has_coefficients else None,
        dual_coef=frozen(pair.coefficients) if has_coefficients else None,
        variables=dual if swapped else primal,
        multipliers=primal if swapped else dual,
        _point=TermsPoint(terms, point.w.entries, point.z, pair.u, bound.w_error, value_error),
    )
    return with_decision_function(solution, bound)


def _stated_values(task: Task, terms: Terms, bound: GapBound) -> tuple[Values, Values]:
    """The primal's variables and multipliers, under the names that the terms give them."""
    data, point, u = task.data, bound.point, bound.pair.u
    w = padded_weights(data, point.w.entries) if terms.features is None else point.w.entries
    primal = author_of(task.formulation).name_variables(data, w, point.z, u)
    if primal is None:
        primal = {} if w is None else {"w": w}
        if terms.intercept:
            primal["b"] = float(terms.intercept.sign * point.z[terms.intercept.column]) + 0.0
        primal |= dict(zip(terms.names, (point.z + 0.0).tolist(), strict=True))
    slacks = named_slacks(terms, point.s, len(data))
    return {**primal, **slacks}, named_multipliers(terms, abs(terms.scale) * u, len(data))


def _is_penalised(w: Any, terms: Terms, bound: GapBound) -> bool:
    """Whether what a formulation calls w is the terms' own w, perhaps in another shape."""
    if terms.features is None:
        return bool(terms.has_row.any())
    return any(np.array_equal(np.ravel(w, order), bound.point.w.entries) for order in ("C", "F"))
