"""What the theory claims, as pairs of formulations and a test of their solutions."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from svmqp import formulations as fm
from svmqp.comparator.threshold import NuThreshold, Threshold
from svmqp.core.formulation import Formulation
from svmqp.studies.claim_tests import (
    ClaimTest,
    agree,
    agree_at_rho,
    differ,
    inconclusive_near_threshold,
    no_far_slack,
    w_is_zero,
)
from svmqp.studies.scope import scope_of

#: The kinds of claim, the most important first: a backend may run out of time for the last.
CLAIMS = (
    "theorem",
    "votes",
    "far slack",
    "squared slack",
    "below a",
    "above C*",
    "link",
    "substitution",
    "duality",
    "wide tube",
)
#: Below this, the values at ε = a_min / 2 differ too little to be told apart from rounding.
_LEAST_TESTABLE = 1e-4


@dataclass(frozen=True)
class Claim:
    name: str
    left: Formulation
    #: The same as `left` where the claim is about one solution.
    right: Formulation
    test: ClaimTest
    epsilon: float | None = None
    #: The ν regressor's cost, which takes the place of ε.
    C: float | None = None


def paper_claims(
    svc: fm.Classification, found: Threshold, epsilons: Iterable[float]
) -> Iterator[Claim]:
    """What the paper says of this classifier's regressors, at each ε."""
    scope = scope_of(found)
    yield Claim("duality", svc, svc.dual(), agree)
    for epsilon in epsilons:
        if epsilon >= 1:
            wide = fm.Regression(svc.C, epsilon, svc.slack)
            yield Claim("wide tube", wide, wide, w_is_zero, epsilon)
            continue
        plain = svc.as_regression(epsilon)
        signed = fm.SignedRegression(plain.C, epsilon, svc.slack)
        scaled = fm.ScaledRegression(plain.C, epsilon, svc.slack)
        primals = [plain, signed, scaled]
        if epsilon in scope:
            primals.append(fm.ScaledClassification(plain.C, epsilon, svc.slack))
            test = inconclusive_near_threshold(agree, scope, epsilon)
            for primal in primals:
                yield Claim("theorem", svc, primal, test, epsilon)
            test = inconclusive_near_threshold(no_far_slack, scope, epsilon)
            yield Claim("far slack", signed, signed, test, epsilon)
        else:
            test = inconclusive_near_threshold(differ, scope, epsilon)
            yield Claim("below a", svc, plain, test, epsilon)
            yield Claim("substitution", plain, signed, agree, epsilon)
            yield Claim("substitution", signed, scaled, agree, epsilon)
        for primal in primals:
            yield Claim("duality", primal, primal.dual(), agree, epsilon)


def squared_slack_claim(svc: fm.Classification, found: Threshold) -> Claim:
    """With squared slack the regressor's cost is the classifier's, unchanged."""
    epsilon = just_above(found)
    test = inconclusive_near_threshold(agree, scope_of(found), epsilon)
    return Claim("squared slack", svc, fm.Regression(svc.C, epsilon, "squared"), test, epsilon)


def nu_claims(
    svc: fm.NuClassification, found: NuThreshold, costs: Iterable[float]
) -> Iterator[Claim]:
    """The ν theorem on both sides of C*, and the link to the classifier with cost 1/ρ."""
    scope = scope_of(found)
    yield Claim("duality", svc, svc.dual(), agree)
    yield Claim("link", svc, fm.Classification(1 / found.rho), agree_at_rho)
    for C in costs:
        svr = svc.as_regression(C)
        if C in scope:
            test = inconclusive_near_threshold(agree, scope, C)
            yield Claim("theorem", svc, svr, test, C=C)
            yield Claim("theorem", svc.dual(), svr.dual(), test, C=C)
        else:
            yield Claim("above C*", svc, svr, inconclusive_near_threshold(differ, scope, C), C=C)
        yield Claim("duality", svr, svr.dual(), agree, C=C)


def is_conic(svc: Formulation) -> bool:
    """Whether its slack has a power that makes it no quadratic program."""
    return getattr(svc, "power", 1) not in {1, 2}


def default_epsilons(svc: fm.Classification, found: Threshold) -> list[float]:
    """Below a if there is room, just above it, nearer 1, and 1."""
    epsilons = [just_above(found), 1.0]
    if found.a_min > _LEAST_TESTABLE:
        epsilons.append(_two_digits(found.a_min / 2))
    if not is_conic(svc):  # near 1, (R)'s cost C(1 − ε)^(2 − p) is too extreme for conic solvers
        epsilons.append(_towards_one(found.a, 0.9))
    return sorted(epsilons)


def default_costs(found: NuThreshold) -> tuple[float, ...]:
    """About half of C*, C* itself, and about twice C*."""
    return _two_digits(found.C_star / 2), found.C_star, _two_digits(found.C_star * 2)


def just_above(found: Threshold) -> float:
    return _towards_one(found.a, 0.01)


def _two_digits(value: float) -> float:
    return float(f"{value:.2g}")


def _towards_one(a: float, share: float) -> float:
    """About `share` of the way from a to 1, rounded up to a short number."""
    room = max(1 - a, 1e-12)
    scale = 10.0 ** (2 - math.floor(math.log10(room)))
    return math.ceil((1 - room + share * room) * scale) / scale
