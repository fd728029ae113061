"""Where the theorem applies: from ε = a on or, for a ν classifier, up to C = C*."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

from svmqp.comparator.threshold import NuThreshold, Threshold
from svmqp.core.maps import MATCH


@dataclass(frozen=True)
class Names:
    """How a theorem is put into words."""

    #: The regressor's parameter, and its threshold.
    parameter: str
    threshold: str
    #: Where the theorem applies, and where it does not. The latter also names a claim.
    inside: str
    outside: str
    #: The regressor is the classifier times this.
    factor: str


PAPER = Names("ε", "a", inside="from a on", outside="below a", factor="(1 − ε)")
NU = Names("C", "C*", inside="up to C*", outside="above C*", factor="C")


@dataclass(frozen=True)
class Scope:
    """The values of the regressor's parameter at which it is the classifier, rescaled."""

    names: Names
    threshold: float
    error: float
    #: The values that count as within the scope. They allow for rounding in the threshold.
    low: float
    high: float
    #: Of several subproblems, the one for which this is largest sets the common threshold.
    strictness: float

    def __contains__(self, value: float) -> bool:
        return self.low <= value <= self.high

    def is_near_threshold(self, value: float) -> bool:
        """Whether the threshold's error could put the value on its other side."""
        return abs(value - self.threshold) < self.error


def scope_of(found: Threshold) -> Scope:
    if isinstance(found, NuThreshold):
        high = found.C_star * (1 + MATCH)
        return Scope(NU, found.C_star, found.C_error, 0, high, strictness=-found.C_star)
    low = found.a_min - min(found.a_error, 1e-9)
    return Scope(PAPER, found.a_min, found.a_error, low, 1, strictness=found.a)


def common_threshold(thresholds: Sequence[Threshold]) -> Threshold:
    """The threshold from which, or up to which, the theorem holds for every subproblem."""
    largest = {
        field.name: max(getattr(found, field.name) for found in thresholds)
        for field in fields(Threshold)
    }
    of_nu = [found for found in thresholds if isinstance(found, NuThreshold)]
    if not of_nu:
        return Threshold(**largest)
    least = min(of_nu, key=lambda found: found.C_star)
    error = max(found.C_error - (found.C_star - least.C_star) for found in of_nu)
    return replace(least, **largest, C_all=min(found.C_all for found in of_nu), C_error=error)
