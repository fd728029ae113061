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

_REMEDY = "try another backend, or scale the features"


def verify_conic(unchecked: Solution, answer: Answer) -> Solution:
    """Fill in `unchecked` with the answer's values, and with the status that they bear out."""
    if answer.conic_ray is not None:
        witnessed = _by_witness(unchecked, answer.conic_ray)
        if witnessed is not None:
            return witnessed
    if answer.conic is None:
        return replace(unchecked, reason=_why_no_point(unchecked.backend, answer))
    objective, gap = kkt.residual(answer.conic)
    variables, multipliers = numeric_values(answer.variables), numeric_values(answer.multipliers)
    if isinstance(unchecked.formulation, DerivedDual):  # the answer is a point of its primal
        variables, multipliers = {"y": answer.conic.y, **multipliers}, variables
    solution = replace(
        unchecked, objective=objective, gap=gap, variables=variables, multipliers=multipliers
    )
    backend, tol = solution.backend, solution.tol
    if gap <= tol:
        return replace(solution, status="optimal", reason=f"the gap, {gap:.1e}, is within {tol:g}")
    missed = f"the gap is {gap:.1e}, above {tol:g}"
    if answer.outcome == "limit":
        stopped = f"{backend} stopped at a limit ({answer.status})"
        reason = f"{stopped} and {missed}; raise it, or try another backend"
        return replace(solution, status="limit", reason=reason)
    reason = f"{backend} said {answer.status!r}, but {missed}; {_REMEDY}"
    return replace(solution, status="inaccurate", reason=reason)


def numeric_values(values: Mapping[str, Any]) -> dict[str, Any]:
    """Floats and arrays. Leaves out a cone's multipliers, which are a list of unlike parts."""
    numeric: dict[str, Any] = {}
    for name, value in values.items():
        if value is None or isinstance(value, list):
            continue
        numeric[name] = float(value) if np.ndim(value) == 0 else np.asarray(value, dtype=float)
    return numeric


def _by_witness(unchecked: Solution, ray: FarkasRay | UnboundedRay) -> Solution | None:
    status: Status
    if isinstance(ray, FarkasRay):
        status, least, witness = "infeasible", math.inf, infeasibility_witness(ray)
        reason = "no point meets all the constraints; relax one, or add slack variables"
    else:
        status, least, witness = "unbounded", -math.inf, unboundedness_witness(ray, unchecked.tol)
        reason = "the objective improves without end; add a constraint or a penalty"
    if witness is None:
        return None
    if isinstance(unchecked.formulation, DerivedDual):  # the ray is its primal's
        reason = f"its primal is {status}: {reason}"
        status = "unbounded" if status == "infeasible" else "infeasible"
    objective = -least if ray.problem.maximised else least
    return replace(unchecked, status=status, reason=reason, objective=objective, witness=witness)


def _why_no_point(backend: str, answer: Answer) -> str:
    if answer.outcome == "infeasible":
        return f"{backend} said {answer.status!r}, but no witness bears that out; {_REMEDY}"
    return f"{backend} ended with {answer.status!r} and no usable point; {_REMEDY}"
