"""Test a claim on its solutions. Each test takes the solutions, and then `rtol`."""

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
from svmqp.studies.scope import Scope


class Outcome(NamedTuple):
    verdict: Verdict
    error: float
    reason: str


ClaimTest = Callable[..., Outcome]


def not_tested(reason: str | None) -> Outcome:
    return Outcome("inconclusive", math.nan, reason or "there is no point to check")


def inconclusive_near_threshold(test: ClaimTest, scope: Scope, value: float) -> ClaimTest:
    """A claim cannot fail at an ε or C that the threshold's error could put on its other side."""
    if not scope.is_near_threshold(value):
        return test
    reason = (
        f"{scope.names.parameter} may be on the other side of {scope.names.threshold}, which is "
        f"known only to {figure(scope.error)}; move it further away, or allow more time"
    )

    def test_that_cannot_fail(*solutions: Solution, rtol: float) -> Outcome:
        outcome = test(*solutions, rtol=rtol)
        if outcome.verdict == "fails":
            return Outcome("inconclusive", outcome.error, reason)
        return outcome

    return test_that_cannot_fail


def agree(left: Solution, right: Solution, rtol: float) -> Outcome:
    """The two are the same solution, under the map between their formulations."""
    if all(side.status in {"infeasible", "unbounded"} for side in (left, right)):
        return Outcome("holds", 0.0, "no f fits in this hard tube, and both have a witness of it")
    result = compare(left, right, rtol)
    return Outcome(result.verdict, result.error, result.reason)


def agree_at_rho(nu_form: Solution, plain: Solution, rtol: float) -> Outcome:
    """(νC) is (C) with the cost 1/ρ. That ρ is the study's, which this backend may have missed."""
    try:
        return agree(nu_form, plain, rtol)
    except InputError:
        reason = f"{nu_form.backend} found another ρ than the study's; use a smaller tol"
        return not_tested(why_unreliable(rtol, nu_form) or reason)


def differ(svc: Solution, svr: Solution, rtol: float) -> Outcome:
    """Outside the theorem's scope, the regressor's value in the classifier's units is the larger.

    The excess is at most what the tube's far edge would cost the classifier's own solution.
    """
    if svr.witness is not None and not why_unreliable(rtol, svc):
        return Outcome("holds", math.inf, "no f fits in this hard tube, as predicted")
    if doubt := why_unreliable(rtol, svc, svr):
        return not_tested(doubt)
    route = fm.find_map(svr.formulation, svc.formulation, svr.data)
    classifier, regressor = MappedSolution(svc), MappedSolution(svr, route)
    excess = regressor.objective - classifier.objective
    error = classifier.value_error + regressor.value_error
    share = excess / (abs(classifier.objective) or 1.0)
    subject = f"{svr.formulation.label}'s value"
    amount = f"{svc.formulation.label}'s by {figure(share)}"
    if excess < -error or excess > _cost_of_far_edge(classifier, route.scale) + error:
        return Outcome("fails", share, f"{subject} is off {amount}, against the theory")
    if excess > error:
        return Outcome("holds", share, f"{subject} is above {amount}, as predicted")
    reason = "the values are too close to tell apart; move further from the threshold"
    return Outcome("inconclusive", share, reason)


def _cost_of_far_edge(classifier: MappedSolution, centre: float) -> float:
    """The classifier's loss on the points beyond a tube that is centred on the margin `centre`."""
    terms = classifier.terms
    assert terms is not None
    if terms.hard:
        return math.inf
    far_edge = 2 * centre - classifier.unit
    margins = classifier.solution.data.signs * classifier.f
    slack = np.maximum(terms.by_term(margins) - far_edge, 0)
    if terms.ridge.any():
        costs = slack**terms.power / (terms.power * terms.ridge)
    else:
        costs = slack * (terms.upper - terms.lower)
    return float(costs.sum()) * (1 + 1e-9)


def no_far_slack(solution: Solution, _: Solution, rtol: float) -> Outcome:
    """η* = 0: no point lies beyond the far edge of the tube."""
    doubt = why_unreliable(rtol, solution)
    if not has_model(solution):
        return not_tested(doubt)
    own = MappedSolution(solution)
    largest = float(np.max(solution.variables.get("eta_star", 0.0))) / own.unit
    return _is_zero("the largest η*", largest, own.f_error.max() / own.unit, rtol, doubt)


def w_is_zero(solution: Solution, _: Solution, rtol: float) -> Outcome:
    """w = 0, measured by how far it moves f. The optimum is 0, so ½‖w‖² is at most the gap."""
    doubt = why_unreliable(rtol, solution)
    if not has_model(solution):
        return not_tested(doubt)
    radius = math.sqrt(solution.data.space.diagonal.max())
    effect = model_of(solution).norm * radius
    error = 1.01 * math.sqrt(2 * solution.gap) * radius
    return _is_zero("the effect of w on f", effect, error, rtol, doubt)


def _is_zero(what: str, value: float, error: float, rtol: float, doubt: str | None) -> Outcome:
    verdict = decide(value, error, rtol, trusted=not doubt)
    reason = f"{what} is {figure(value)}"
    if verdict == "inconclusive":
        reason = doubt or f"{reason}, which could be solver error; use a smaller tol"
    return Outcome(verdict, value, reason)
