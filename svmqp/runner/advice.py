"""The reason why a solve ended, with the remedy where it fell short."""

from __future__ import annotations

import math

import numpy as np
from scipy import sparse

from svmqp import backends
from svmqp.checks.gap import GapBound
from svmqp.checks.least_nu import no_margin
from svmqp.core.backend import Answer, Task
from svmqp.core.dataset import Dataset
from svmqp.core.feature_space import Coordinates
from svmqp.core.kernels import Precomputed
from svmqp.core.solution import Solution
from svmqp.linalg.arrays import EPS
from svmqp.recognition.recognise import RecognisedTerms

#: `dual_coef` should give f to this share of its range.
_FAITHFUL = 1e-6


def is_scaled(data: Dataset) -> bool:
    """Whether the largest feature's root mean square is within a factor of 10 of 1.

    The values are tested, since they may have been scaled by anything. The range is wide enough for
    a fold or a pair of classes, taken from data that was scaled as a whole.
    """
    X = data.X
    with np.errstate(over="ignore"):
        if sparse.issparse(X):  # it may have far more columns than entries
            _, column = np.unique(X.indices, return_inverse=True)
            squares = np.bincount(column, X.data**2)
        else:
            squares = np.einsum("ij,ij->j", X, X)
    return 0.1 <= math.sqrt(squares.max(initial=0) / len(data)) <= 10


def scale_or(data: Dataset, *others: str) -> str:
    """The advice to scale the features, unless they are scaled already, and the other remedies."""
    remedies = list(others)
    if not is_scaled(data):
        if isinstance(data.kernel, Precomputed):
            remedies.insert(0, "scale the features before computing the kernel")
        else:
            remedies.insert(0, "scale the features (`scale='standard'`)")
    return ", or ".join(remedies)


def without_remedy(reason: str) -> str:
    """Each reason says what went wrong, and gives the remedy after a semicolon."""
    return reason.partition("; ")[0]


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
        remedy = scale_or(task.data, "predict with decision_function")
        reason += f"; but in float64 dual_coef and b give f only to about {error:.0e}, so {remedy}"
    return reason


def missed(task: Task, backend: str, answer: Answer, bound: GapBound) -> str:
    miss, better = f"the gap is {bound.gap:.1e}, above {task.tol:g}", _better(task, backend)
    if answer.outcome == "limit":
        remedy = f"raise it, or {better}" if better else "raise it"
        return f"{backend} stopped at a limit ({answer.status}) and {miss}; {remedy}"
    if bound.at_rounding:
        if bound.pair.intercept_spacing(bound.point) > 16 * bound.point.noise.max() > 0:
            what = "the targets" if is_scaled(task.data) else "the features and the targets"
            return (
                f"{miss}, because float64 cannot hold so large an intercept finely enough; "
                f"centre {what}, or accept a larger tol"
            )
        why = "float64 rounding hides the rest"
    elif better:
        return f"{backend} said {answer.status!r}, but {miss}; {scale_or(task.data, better)}"
    else:
        why = "the solver can get no closer"
    return f"{miss}, and {why}; {_easier(task, 'accept a larger tol')}"


def no_point(task: Task, backend: str, answer: Answer) -> str:
    better = _better(task, backend)
    gave_up = better is None and answer.outcome == "solved"
    if task.terms and task.terms.hard and (answer.ray is not None or gave_up):
        if getattr(task.formulation, "C", None) == math.inf:
            remedy = "give a finite C"
        else:
            remedy = scale_or(task.data, "add slack variables")
        return f"float64 cannot tell whether any f meets this hard margin or tube; {remedy}"
    remedy = better or _easier(task, "try another backend")
    if answer.outcome == "infeasible":
        return f"{backend} said {answer.status!r}, but no witness bears that out; {remedy}"
    return f"{backend} ended with {answer.status!r} and no usable point; {remedy}"


def not_restored(task: Task, solution: Solution) -> str:
    remedy = scale_or(task.data, "centre the targets if they are large", "accept a larger tol")
    return (
        f"the point is optimal for the terms, but in the problem as written it is off by "
        f"{solution.gap:.1e}, above {task.tol:g}; {remedy}"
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


def _easier(task: Task, last_resort: str) -> str:
    """The ways to make the problem better conditioned."""
    if hasattr(task.formulation, "C"):
        return scale_or(task.data, "lower C", last_resort)
    if hasattr(task.formulation, "nu"):
        return scale_or(task.data, "raise nu", last_resort)
    return scale_or(task.data, last_resort)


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
