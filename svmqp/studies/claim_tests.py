"""Whether some solutions bear a claim out. Each judge takes the solutions, and then `rtol`."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from svmqp import formulations as fm
from svmqp.comparator.comparison import Verdict, compare, decide, why_unreliable
from svmqp.comparator.mapped_solution import MappedSolution
from svmqp.core.errors import InputError
from svmqp.core.solution import Solution, has_model, model_of
from svmqp.display.summary import figure


class Finding(NamedTuple):
    verdict: Verdict
    error: float
    reason: str


Judge = Callable[..., Finding]


def excused(judge: Judge, reason: str) -> Judge:
    """The judge of a claim that may have been made on the wrong side of a threshold."""

    def lenient(*solutions: Solution, rtol: float) -> Finding:
        finding = judge(*solutions, rtol=rtol)
        if finding.verdict == "fails":
            return Finding("inconclusive", finding.error, reason)
        return finding

    return lenient


def agree(left: Solution, right: Solution, rtol: float) -> Finding:
    if all(side.status in {"infeasible", "unbounded"} for side in (left, right)):
        return Finding("holds", 0.0, "no f fits in this hard tube, and both have a witness of it")
    result = compare(left, right, rtol)
    return Finding(result.verdict, result.error, result.reason)


def linked(nu_form: Solution, plain: Solution, rtol: float) -> Finding:
    """The plain form's cost comes from the study's own ρ, which this ν form may not have found."""
    try:
        return agree(nu_form, plain, rtol)
    except InputError:
        reason = f"{nu_form.backend} found another ρ than the study's; use a smaller tol"
        return Finding("inconclusive", math.nan, why_unreliable(rtol, nu_form) or reason)


def differ(svc: Solution, svr: Solution, rtol: float) -> Finding:
    """Past the threshold, the regressor's value in the classifier's units is above its value.

    It is at most the classifier's plus the cost of the points beyond the far edge.
    """
    doubt = why_unreliable(rtol, svc)
    if svr.witness is not None and not doubt:
        return Finding("holds", math.inf, "no f fits in this hard tube, as predicted")
    if doubt := doubt or why_unreliable(rtol, svr):
        return Finding("inconclusive", math.nan, doubt)
    route = fm.find_map(svr.formulation, svc.formulation, svr.data)
    classifier, regressor = MappedSolution(svc), MappedSolution(svr, route)
    excess = regressor.objective - classifier.objective
    bound = classifier.value_error + regressor.value_error
    share = excess / (abs(classifier.objective) or 1.0)
    values = f"{svr.formulation.label}'s value is {{}} {svc.formulation.label}'s by {figure(share)}"
    if excess < -bound or excess > _far_cost(classifier, route.scale) + bound:
        return Finding("fails", share, f"{values.format('off')}, against the theory")
    if excess > bound:
        return Finding("holds", share, f"{values.format('above')}, as predicted")
    remedy = "raise C" if hasattr(svc.formulation, "nu") else "lower epsilon"
    return Finding("inconclusive", share, f"the values are too close to tell apart; {remedy}")


def _far_cost(classifier: MappedSolution, centre: float) -> float:
    """What the far edge of a tube about the margin `centre` adds to the classifier's objective."""
    terms = classifier.terms
    assert terms is not None
    if terms.hard:
        return math.inf
    beyond = classifier.solution.data.signs * classifier.f - (2 * centre - classifier.unit)
    slack = np.maximum(terms.by_term(beyond), 0)
    if terms.ridge.any():
        costs = slack**terms.power / (terms.power * terms.ridge)
    else:
        costs = slack * (terms.upper - terms.lower)
    return float(costs.sum()) * (1 + 1e-9)


def no_far_slack(solution: Solution, _: Solution, rtol: float) -> Finding:
    """η* = 0: no point lies beyond the far edge of the tube."""
    doubt, side = why_unreliable(rtol, solution), MappedSolution(solution)
    if side.terms is None or not has_model(solution):
        return Finding("inconclusive", math.nan, doubt or "there is no point to check")
    largest = float(np.max(solution.variables.get("eta_star", 0.0))) / side.unit
    verdict = decide(largest, side.f_error.max() / side.unit, rtol, trusted=not doubt)
    return _finding(verdict, largest, "the largest η*", doubt)


def vanishes(solution: Solution, _: Solution, rtol: float) -> Finding:
    """w = 0, measured by how far it moves f. The optimum is 0, so ½‖w‖² is at most the gap."""
    doubt = why_unreliable(rtol, solution)
    if not has_model(solution):
        return Finding("inconclusive", math.nan, doubt or "there is no point to check")
    radius = math.sqrt(solution.data.space.diagonal.max())
    size = model_of(solution).norm * radius
    verdict = decide(size, 1.01 * math.sqrt(2 * solution.gap) * radius, rtol, trusted=not doubt)
    return _finding(verdict, size, "the effect of w on f", doubt)


def _finding(verdict: Verdict, error: float, what: str, doubt: str | None) -> Finding:
    reason = f"{what} is {figure(error)}"
    if verdict == "inconclusive":
        reason = doubt or f"{reason}, which could be solver error; use the native backend"
    return Finding(verdict, error, reason)
