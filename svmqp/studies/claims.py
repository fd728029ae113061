"""What the theory claims, as pairs of formulations and a way to judge their solutions."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

from svmqp import formulations as fm
from svmqp.comparator.threshold import NuThreshold, Threshold
from svmqp.core.formulation import Formulation
from svmqp.core.maps import MATCH
from svmqp.display.summary import figure
from svmqp.studies import claim_tests
from svmqp.studies.claim_tests import Judge, agree

#: The kinds of claim, the most important first: a backend may run out of time for the last.
CLAIMS = (
    *("theorem", "votes", "far slack", "squared slack", "below a", "above C*", "link"),
    *("substitution", "duality", "wide tube"),
)
#: Below this, the values at ε = a_min / 2 differ too little to be told apart from rounding.
_LEAST_TESTABLE = 1e-4


@dataclass(frozen=True)
class Claim:
    name: str
    left: Formulation
    #: The same as `left` where the claim is about one solution.
    right: Formulation
    judge: Judge
    epsilon: float | None = None
    #: The ν regressor's cost, which takes the place of ε.
    C: float | None = None


def is_conic(svc: Formulation) -> bool:
    """Whether its slack has a power that makes it no quadratic program."""
    return getattr(svc, "power", 1) not in {1, 2}


def default_epsilons(svc: fm.Classification, found: Threshold) -> tuple[float, ...]:
    """Below a if there is room, just above it, nearer 1, and 1.

    Conic solvers lose (R) as its cost C(1 − ε)^(2 − p) runs away, so they are not taken nearer 1.
    """
    below = [float(f"{found.a_min / 2:.2g}")] * (found.a_min > _LEAST_TESTABLE)
    nearer = [_towards_one(found.a, 0.9)] * (not is_conic(svc))
    return (*below, just_above(found), *nearer, 1.0)


def default_costs(found: NuThreshold) -> tuple[float, ...]:
    """About half of C*, C* itself, and about twice C*."""
    return float(f"{found.C_star / 2:.2g}"), found.C_star, float(f"{found.C_star * 2:.2g}")


def just_above(found: Threshold) -> float:
    return _towards_one(found.a, 0.01)


def claims(
    svc: fm.Classification, found: Threshold, epsilons: tuple[float, ...]
) -> Iterator[Claim]:
    """The paper's."""
    yield Claim("duality", svc, svc.dual(), agree)
    for epsilon in epsilons:
        if epsilon >= 1:
            wide = fm.Regression(svc.C, epsilon, svc.slack)
            yield Claim("wide tube", wide, wide, claim_tests.vanishes, epsilon)
            continue
        R = svc.as_regression(epsilon)
        settings = R.C, epsilon, svc.slack
        Rp, Rpp = fm.SignedRegression(*settings), fm.ScaledRegression(*settings)
        primals = [R, Rp, Rpp]
        if applies(found, epsilon):
            primals.append(fm.ScaledClassification(*settings))
            judge = guarded(agree, found, epsilon)
            yield from (Claim("theorem", svc, primal, judge, epsilon) for primal in primals)
            yield Claim(
                "far slack", Rp, Rp, guarded(claim_tests.no_far_slack, found, epsilon), epsilon
            )
        else:
            yield Claim("below a", svc, R, guarded(claim_tests.differ, found, epsilon), epsilon)
            yield Claim("substitution", R, Rp, agree, epsilon)
            yield Claim("substitution", Rp, Rpp, agree, epsilon)
        yield from (Claim("duality", primal, primal.dual(), agree, epsilon) for primal in primals)


def squared_claim(svc: fm.Classification, found: Threshold) -> Claim:
    """With squared slack the regressor's cost is the classifier's, unchanged."""
    epsilon = just_above(found)
    regressor = fm.Regression(svc.C, epsilon, "squared")
    return Claim("squared slack", svc, regressor, guarded(agree, found, epsilon), epsilon)


def nu_claims(
    svc: fm.NuClassification, found: NuThreshold, costs: tuple[float, ...]
) -> Iterator[Claim]:
    """The ν theorem on both sides of C*, and the link to the classifier with cost 1/ρ."""
    yield Claim("duality", svc, svc.dual(), agree)
    yield Claim("link", svc, fm.Classification(1 / found.rho), claim_tests.linked)
    for C in costs:
        svr = svc.as_regression(C)
        if applies(found, C):
            yield Claim("theorem", svc, svr, guarded(agree, found, C), C=C)
            yield Claim("theorem", svc.dual(), svr.dual(), guarded(agree, found, C), C=C)
        else:
            yield Claim("above C*", svc, svr, guarded(claim_tests.differ, found, C), C=C)
        yield Claim("duality", svr, svr.dual(), agree, C=C)


def applies(found: Threshold, setting: float) -> bool:
    """Whether the theorem applies at this ε or, for a ν classifier, at this C."""
    if isinstance(found, NuThreshold):
        return setting <= found.C_star * (1 + MATCH)
    return setting >= found.a_min - min(found.a_error, 1e-9)


def guarded(judge: Judge, found: Threshold, setting: float) -> Judge:
    """A claim cannot fail at an ε or C that the threshold's error could put on its other side."""
    if isinstance(found, NuThreshold):
        name, threshold, value, error = "C", "C*", found.C_star, found.C_error
    else:
        name, threshold, value, error = "ε", "a", found.a_min, found.a_error
    if abs(setting - value) >= error:
        return judge
    return claim_tests.excused(
        judge,
        f"{name} may be on the other side of {threshold}, which is known only to {figure(error)}; "
        "move it further away, or allow more time",
    )


def _towards_one(a: float, share: float) -> float:
    """About `share` of the way from a to 1, rounded up to a short number."""
    room = max(1 - a, 1e-12)
    scale = 10.0 ** (2 - math.floor(math.log10(room)))
    return math.ceil((1 - room + share * room) * scale) / scale
