"""What the paper claims, as pairs of formulations and a way to judge their solutions."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from svmqp import formulations as fm
from svmqp.comparator.comparison import Verdict, compare, decide, distrust
from svmqp.comparator.side import Side
from svmqp.comparator.threshold import Threshold
from svmqp.core.display import figure
from svmqp.core.formulation import Formulation
from svmqp.core.solution import Solution, has_model, model_of

#: The kinds of claim, the most important first: a backend may run out of time for the last.
CLAIMS = "theorem", "far slack", "squared slack", "below a", "substitution", "duality", "wide tube"
#: Below this, the values at ε = a_min / 2 differ too little to be told apart from rounding.
_LEAST_TESTABLE = 1e-4


class Finding(NamedTuple):
    verdict: Verdict
    error: float
    reason: str


Judge = Callable[[Solution, Solution, float], Finding]


@dataclass(frozen=True)
class Claim:
    name: str
    left: Formulation
    #: The same as `left` where the claim is about one solution.
    right: Formulation
    epsilon: float | None
    judge: Judge


def default_epsilons(found: Threshold) -> tuple[float, ...]:
    """Below a if there is room, just above it, nearer 1, and 1."""
    below = [float(f"{found.a_min / 2:.2g}")] * (found.a_min > _LEAST_TESTABLE)
    return (*below, just_above(found), _towards_one(found.a, 0.9), 1.0)


def just_above(found: Threshold) -> float:
    return _towards_one(found.a, 0.01)


def claims(
    svc: fm.Classification, found: Threshold, epsilons: tuple[float, ...]
) -> Iterator[Claim]:
    yield Claim("duality", svc, svc.dual(), None, _agree)
    for epsilon in epsilons:
        if epsilon >= 1:
            wide = fm.Regression(svc.C, epsilon, svc.slack)
            yield Claim("wide tube", wide, wide, epsilon, _vanishes)
            continue
        R = svc.as_regression(epsilon)
        settings = R.C, epsilon, svc.slack
        Rp, Rpp = fm.SignedRegression(*settings), fm.ScaledRegression(*settings)
        primals = [R, Rp, Rpp]
        if epsilon >= found.a_min - min(found.a_error, 1e-9):
            primals.append(fm.ScaledClassification(*settings))
            agree, no_far_slack = (_from_a(j, found, epsilon) for j in (_agree, _no_far_slack))
            yield from (Claim("theorem", svc, primal, epsilon, agree) for primal in primals)
            yield Claim("far slack", Rp, Rp, epsilon, no_far_slack)
        else:
            yield Claim("below a", svc, R, epsilon, _differ)
            yield Claim("substitution", R, Rp, epsilon, _agree)
            yield Claim("substitution", Rp, Rpp, epsilon, _agree)
        yield from (Claim("duality", primal, primal.dual(), epsilon, _agree) for primal in primals)


def squared_claim(svc: fm.Classification, found: Threshold) -> Claim:
    """With squared slack the regressor's cost is the classifier's, unchanged."""
    epsilon = just_above(found)
    regressor = fm.Regression(svc.C, epsilon, "squared")
    return Claim("squared slack", svc, regressor, epsilon, _from_a(_agree, found, epsilon))


def _from_a(judge: Judge, found: Threshold, epsilon: float) -> Judge:
    """A claim about ε ≥ a cannot fail at an ε that the error in a could put below it."""

    def guarded(left: Solution, right: Solution, rtol: float) -> Finding:
        finding = judge(left, right, rtol)
        if finding.verdict != "fails" or epsilon >= found.a_min + found.a_error:
            return finding
        reason = f"ε may be below a, which is known only to {figure(found.a_error)}"
        return Finding("inconclusive", finding.error, f"{reason}; use a larger ε, or more time")

    return guarded


def _towards_one(a: float, share: float) -> float:
    """About `share` of the way from a to 1, rounded up to a short number."""
    room = max(1 - a, 1e-12)
    scale = 10.0 ** (2 - math.floor(math.log10(room)))
    return math.ceil((1 - room + share * room) * scale) / scale


def _agree(left: Solution, right: Solution, rtol: float) -> Finding:
    if left.witness is not None and right.witness is not None:
        return Finding("holds", 0.0, "no f fits in this hard tube, and both have a witness of it")
    result = compare(left, right, rtol)
    return Finding(result.verdict, result.error, result.reason)


def _differ(svc: Solution, svr: Solution, rtol: float) -> Finding:
    """Below a_min the regressor's value, in the classifier's units, is above the classifier's.

    It is at most the classifier's plus the cost of the points beyond the far edge.
    """
    doubt = distrust(rtol, svc)
    if svr.witness is not None and not doubt:
        return Finding("holds", math.inf, "no f fits in this hard tube, as predicted")
    if doubt := doubt or distrust(rtol, svr):
        return Finding("inconclusive", math.nan, doubt)
    route = fm.find_map(svr.formulation, svc.formulation, svr.data)
    classifier, regressor = Side(svc), Side(svr, route)
    excess = regressor.objective - classifier.objective
    bound = classifier.value_error + regressor.value_error
    share = excess / classifier.objective
    if excess < -bound or excess > _far_cost(classifier, regressor) + bound:
        return Finding(
            "fails", share, f"R's value is off C's by {figure(share)}, against the theory"
        )
    if excess > bound:
        return Finding("holds", share, f"R's value is above C's by {figure(share)}, as predicted")
    return Finding("inconclusive", share, "the values are too close to tell apart; lower epsilon")


def _far_cost(classifier: Side, regressor: Side) -> float:
    """What the regressor's far edge would add to the classifier's objective."""
    band, tube = classifier.band, regressor.band
    assert band is not None
    assert tube is not None
    if band.hard:
        return math.inf
    y, f = classifier.solution.data.signs, classifier.f
    beyond = np.where(y > 0, f - tube.hi * regressor.scale, tube.lo * regressor.scale - f)
    return float(band.cost @ np.maximum(beyond, 0) ** band.power) * (1 + 1e-9)


def _no_far_slack(solution: Solution, _: Solution, rtol: float) -> Finding:
    """η* = 0: no point lies beyond the far edge of the tube."""
    doubt, side = distrust(rtol, solution), Side(solution)
    if side.band is None or not has_model(solution):
        return Finding("inconclusive", math.nan, doubt or "there is no point to check")
    largest = float(np.max(solution.variables.get("eta_star", 0.0))) / side.band.unit
    verdict = decide(largest, side.f_error.max() / side.band.unit, rtol, trusted=not doubt)
    return _finding(verdict, largest, "the largest η*", doubt)


def _vanishes(solution: Solution, _: Solution, rtol: float) -> Finding:
    """w = 0, measured by how far it moves f. The optimum is 0, so ½‖w‖² is at most the gap."""
    doubt = distrust(rtol, solution)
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
