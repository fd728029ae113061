"""Check an answer to a problem that is known only in its standard conic form."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from svmqp.checks import kkt
from svmqp.checks.conic_witness import infeasibility_witness, unboundedness_witness
from svmqp.core.backend import Answer
from svmqp.core.conic import FarkasRay, UnboundedRay
from svmqp.core.formulation import DerivedDual
from svmqp.core.solution import Solution, Status
from svmqp.runner import advice


def verify_conic(unchecked: Solution, answer: Answer) -> Solution:
    """Copy the answer's values into `unchecked`, and set its status by checking them.

    A ray is checked as a proof of infeasibility or unboundedness, and a point by its KKT residual.
    """
    if answer.conic_ray is not None:
        proven = _proven_by_ray(unchecked, answer.conic_ray)
        if proven is not None:
            return proven
    if answer.conic is None:
        return replace(unchecked, reason=_why_no_point(unchecked, answer))
    objective, gap = kkt.residual(answer.conic)
    variables, multipliers = numeric_values(answer.variables), numeric_values(answer.multipliers)
    if isinstance(unchecked.formulation, DerivedDual):
        # The backend solved the primal, so variables and multipliers change places.
        variables, multipliers = {"y": answer.conic.y, **multipliers}, variables
    solution = replace(
        unchecked, objective=objective, gap=gap, variables=variables, multipliers=multipliers
    )
    backend, tol = solution.backend, solution.tol
    if gap <= tol:
        return replace(solution, status="optimal", reason=advice.within(gap, tol))
    missed = f"the gap is {gap:.1e}, above {tol:g}"
    if answer.outcome == "limit":
        stopped = f"{backend} stopped at a limit ({answer.status})"
        reason = f"{stopped} and {missed}; raise it, or try another backend"
        return replace(solution, status="limit", reason=reason)
    reason = f"{backend} said {answer.status!r}, but {missed}; {_remedy(solution)}"
    return replace(solution, status="inaccurate", reason=reason)


def numeric_values(values: Mapping[str, Any]) -> dict[str, Any]:
    """The values as floats and arrays.

    A cone constraint's multiplier is left out: it is a list of arrays of different shapes.
    """
    numeric: dict[str, Any] = {}
    for name, value in values.items():
        if value is None or isinstance(value, list):
            continue
        numeric[name] = float(value) if np.ndim(value) == 0 else np.asarray(value, dtype=float)
    return numeric


def _proven_by_ray(unchecked: Solution, ray: FarkasRay | UnboundedRay) -> Solution | None:
    """The solution marked infeasible or unbounded, or None if the ray does not prove that."""
    status: Status
    if isinstance(ray, FarkasRay):
        status, minimum = "infeasible", math.inf
        witness = infeasibility_witness(ray)
        reason = "no point meets all the constraints; relax one, or add slack variables"
    else:
        status, minimum = "unbounded", -math.inf
        witness = unboundedness_witness(ray, unchecked.tol)
        reason = "the objective improves without end; add a constraint or a penalty"
    if witness is None:
        return None
    if isinstance(unchecked.formulation, DerivedDual):
        # The backend solved the primal, so infeasible and unbounded change places.
        reason = f"its primal is {status}: {reason}"
        status = "unbounded" if status == "infeasible" else "infeasible"
    objective = -minimum if ray.problem.maximised else minimum
    return replace(unchecked, status=status, reason=reason, objective=objective, witness=witness)


def _why_no_point(unchecked: Solution, answer: Answer) -> str:
    backend, remedy = unchecked.backend, _remedy(unchecked)
    if answer.outcome == "infeasible":
        return f"{backend} said {answer.status!r}, but no witness bears that out; {remedy}"
    return f"{backend} ended with {answer.status!r} and no usable point; {remedy}"


def _remedy(solution: Solution) -> str:
    return advice.scale_or(solution.data, "try another backend")
