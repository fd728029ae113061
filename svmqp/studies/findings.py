"""What a study found, as data. `wording` puts it into words, and `Study` adds the display."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from svmqp.comparator.comparison import Comparison, Verdict, worst
from svmqp.comparator.threshold import Threshold
from svmqp.core.dataset import Dataset
from svmqp.core.solution import Solution
from svmqp.studies.builder_check import BuilderCheck
from svmqp.studies.classifiers import SolvedSubproblem
from svmqp.studies.geometry import Bounds
from svmqp.studies.proof import Proof
from svmqp.studies.scope import Names, scope_of

_Item = TypeVar("_Item")
_Key = TypeVar("_Key", bound=Hashable)


@dataclass(frozen=True)
class Check:
    """One claim on one backend.

    Attributes
    ----------
    claim : str
        "theorem", "votes", "far slack", "squared slack", "below a", "above C*", "link",
        "substitution", "duality" or "wide tube". For "below a" and "above C*", "holds" means that
        the values differ, as predicted.
    left, right : str
        The formulations' labels, which are the same where the claim is about one solution.
    error : float
        The largest relative difference. Where the values should differ, the relative excess of the
        regressor's. For "votes", the share of rows that are predicted differently.
    C : float or None
        The ν regressor's cost, which in a ν study takes the place of `epsilon`.
    subproblem : str or None
        With more than two classes, which of them the check is about. The votes are about all.
    """

    claim: str
    left: str
    right: str
    backend: str
    epsilon: float | None
    verdict: Verdict
    error: float
    reason: str
    C: float | None = None
    subproblem: str | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Findings:
    """The fields of a `Study`, which documents them."""

    data: Dataset
    classifier: Solution
    threshold: Threshold
    bounds: Bounds | None
    checks: tuple[Check, ...]
    correspondence: Comparison | None
    left_out: Mapping[str, str]
    multiclass: str | None = None
    subproblems: tuple[SolvedSubproblem, ...] = ()
    proof: Proof | None = None
    builders: tuple[BuilderCheck, ...] = ()

    @property
    def verdict(self) -> Verdict:
        """Fails on any contradiction, and holds if some backend confirmed each claim."""
        verdicts = [combined_verdict(checks) for checks in across_backends(self.checks)]
        if self.bounds:
            verdicts.append(self.bounds.verdict)
        if self.proof and self.proof.proven_from is None:
            verdicts.append("inconclusive")
        return worst(verdicts)

    @property
    def backends(self) -> tuple[str, ...]:
        """The names of the backends that took part."""
        return tuple(dict.fromkeys(check.backend for check in self.checks))


def claims_of(study: Findings) -> frozenset[str]:
    """The kinds of claim that were checked."""
    return frozenset(check.claim for check in study.checks)


def names_of(study: Findings) -> Names:
    """The words for its theorem, which is the paper's or the ν theorem."""
    return scope_of(study.threshold).names


def setting_of(check: Check) -> float:
    """Its ε or its C, or 0 if it has neither."""
    return check.C or check.epsilon or 0.0


def across_backends(checks: Iterable[Check]) -> list[list[Check]]:
    """The checks in groups that differ only in their backend."""
    groups = grouped(checks, lambda c: (c.claim, c.left, c.right, c.epsilon, c.C, c.subproblem))
    return list(groups.values())


def combined_verdict(checks: Iterable[Check]) -> Verdict:
    """Of one claim on several backends. One that is inconclusive takes nothing from the others."""
    verdicts = {check.verdict for check in checks}
    if "fails" in verdicts:
        return "fails"
    return "holds" if "holds" in verdicts else "inconclusive"


def grouped(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    groups: dict[_Key, list[_Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups
