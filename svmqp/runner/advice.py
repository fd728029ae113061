"""The reason why a solve ended, with the remedy where it fell short."""

from __future__ import annotations

import math

import numpy as np

from svmqp import backends
from svmqp.checks.gap import GapBound
from svmqp.checks.least_nu import no_margin
from svmqp.core.backend import Answer, Task
from svmqp.core.feature_space import Coordinates
from svmqp.core.solution import Solution
from svmqp.linalg.arrays import EPS
from svmqp.recognition.recognise import RecognisedTerms

#: `dual_coef` should give f to this share of its range.
_FAITHFUL = 1e-6


def within(gap: float, tol: float) -> str:
    return f"the gap, {gap:.1e}, is within {tol:g}"


def optimal(task: Task, solution: Solution, bound: GapBound) -> str:
    if solution.witness is not None:
        nu = getattr(task.formulation, "nu", None)
        if nu is None or isinstance(bound.pair.terms, RecognisedTerms):
            return "w = 0 is optimal, so there is no classifier"
        return no_margin(nu, bound.pair.terms, task.data, task.seconds_left)
    reason = within(solution.gap, task.tol)
    if solution.w is None and solution.dual_coef is not None and (error := _expansion_error(bound)):
        reason += (
            f"; but in float64 dual_coef and b give f only to about {error:.0e}, so predict with "
            "decision_function, or scale the features"
        )
    return reason


def missed(task: Task, backend: str, answer: Answer, bound: GapBound) -> str:
    miss, better = f"the gap is {bound.gap:.1e}, above {task.tol:g}", _better(task, backend)
    if answer.outcome == "limit":
        remedy = f"raise it, or {better}" if better else "raise it"
        return f"{backend} stopped at a limit ({answer.status}) and {miss}; {remedy}"
    if bound.at_rounding:
        if bound.pair.intercept_spacing(bound.point) > 16 * bound.point.noise.max() > 0:
            return (
                f"{miss}, because float64 cannot hold so large an intercept finely enough; "
                "centre the features and the targets, or accept a larger tol"
            )
        why = "float64 rounding hides the rest"
    elif better:
        return f"{backend} said {answer.status!r}, but {miss}; {better}, or scale the features"
    else:
        why = "the solver can get no closer"
    return f"{miss}, and {why}; {_easier(task)}, or accept a larger tol"


def no_point(task: Task, backend: str, answer: Answer) -> str:
    better = _better(task, backend)
    gave_up = better is None and answer.outcome == "solved"
    if task.terms and task.terms.hard and (answer.ray is not None or gave_up):
        remedy = "give a finite C" if hasattr(task.formulation, "C") else "scale the features"
        return f"float64 cannot tell whether any f meets this hard margin or tube; {remedy}"
    remedy = better or _easier(task)
    if answer.outcome == "infeasible":
        return f"{backend} said {answer.status!r}, but no witness bears that out; {remedy}"
    return f"{backend} ended with {answer.status!r} and no usable point; {remedy}"


def not_restored(task: Task, solution: Solution) -> str:
    return (
        f"the point is optimal for the terms, but in the problem as written it is off by "
        f"{solution.gap:.1e}, above {task.tol:g}; centre and scale the data, or accept a larger tol"
    )


def infeasible(task: Task, is_dual: bool) -> str:
    if task.band is None and is_dual:
        return "the objective improves without end, since its dual has no feasible point"
    if task.band is None:
        return "no point meets all the constraints; relax one of them"
    if np.isinf(task.band.hi - task.band.lo).all():
        return (
            "the classes are not separable: one point lies in both of their convex hulls; "
            "give a finite C"
        )
    return "no f keeps every point in the tube; give a finite C or a larger epsilon"


def _better(task: Task, backend: str) -> str | None:
    """The advice to change backend, unless this is the one that "auto" would choose."""
    default = backends.default_for(task).name
    return None if default == backend else f"use the {default} backend"


def _easier(task: Task) -> str:
    advice = "scale the features (`scale='standard'`)"
    if hasattr(task.formulation, "C"):
        return f"{advice} or lower C"
    return f"{advice} or raise nu" if hasattr(task.formulation, "nu") else advice


def _expansion_error(bound: GapBound) -> float:
    """How far Σ u_i K(x_i, x) + b may be from f, in float64. 0 if that is too little to matter."""
    pair, w, space = bound.pair, bound.point.w, bound.pair.space
    radii = np.sqrt(space.diagonal)
    error = float(np.abs(w.g - pair.v.g).max())
    if isinstance(space, Coordinates):
        radii = radii + np.linalg.norm(space.origin)
        error += abs(float(space.origin @ (w.entries - pair.v.entries)))
    error += EPS * float(radii.max()) * math.sqrt(radii**2 @ pair.coefficients**2)
    spread = max(float(np.abs(w.g).max()), pair.terms.unit)
    return error if error > _FAITHFUL * spread > 0 else 0.0
