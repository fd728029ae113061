"""Which claims a study checks, and on which of its two-class subproblems."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

from svmqp import formulations as fm
from svmqp.comparator.threshold import NuThreshold, measure
from svmqp.core.dataset import Dataset
from svmqp.core.formulation import Formulation
from svmqp.core.solution import Solution
from svmqp.multiclass import Split
from svmqp.studies import claims
from svmqp.studies.claim_tests import agree, inconclusive_near_threshold
from svmqp.studies.claims import CLAIMS, Claim
from svmqp.studies.classifiers import SolvedSubproblem, strictest_first
from svmqp.studies.scope import common_threshold, scope_of
from svmqp.studies.votes import same_votes

_Solve: TypeAlias = Callable[[Formulation, Dataset], Solution]


@dataclass(frozen=True, eq=False)
class PlannedCheck:
    """A claim, and the data that it is about: one subproblem's or, for the votes, each one's."""

    claim: Claim
    datasets: tuple[Dataset, ...]
    subproblem: str | None = None

    @property
    def problems(self) -> list[tuple[Formulation, Dataset]]:
        """What the claim's test needs solved: both sides on the first data set, then the next."""
        sides = self.claim.left, self.claim.right
        return [(formulation, data) for data in self.datasets for formulation in sides]


def plan_checks(
    split: Split,
    subproblems: Sequence[SolvedSubproblem],
    settings: Sequence[float] | None,
    solve: _Solve,
) -> list[PlannedCheck]:
    """Every claim on the subproblem that sets the threshold; the theorem and votes on them all.

    `settings` are the values of ε or, for a ν classifier, of C, if the caller chose any.
    """
    strictest = strictest_first(subproblems)[0]
    every_claim, data = _every_claim(strictest, settings, solve), strictest.classifier.data
    if len(subproblems) == 1:
        planned = [PlannedCheck(claim, (data,)) for claim in every_claim]
    else:
        planned = [PlannedCheck(claim, (data,), strictest.name) for claim in every_claim]
        for claim in filter(_is_main_theorem, every_claim):
            planned += _on_other_subproblems(claim, split, subproblems, strictest)
    return sorted(planned, key=lambda check: CLAIMS.index(check.claim.name))


def _every_claim(
    subproblem: SolvedSubproblem, settings: Sequence[float] | None, solve: _Solve
) -> list[Claim]:
    svc, found = subproblem.classifier.formulation, subproblem.threshold
    if isinstance(svc, fm.NuClassification):
        assert isinstance(found, NuThreshold)
        return list(claims.nu_claims(svc, found, settings or claims.default_costs(found)))
    assert isinstance(svc, fm.Classification)
    made = list(claims.paper_claims(svc, found, settings or claims.default_epsilons(svc, found)))
    if settings is None and svc.power == 1 and math.isfinite(svc.C):
        squared = fm.Classification(svc.C, "squared")
        its_threshold = measure(solve(squared, subproblem.classifier.data))
        made.append(claims.squared_slack_claim(squared, its_threshold))
    return made


def _is_main_theorem(claim: Claim) -> bool:
    """Whether it holds the classifier against the regressor itself, and not a restatement."""
    return claim.name == "theorem" and isinstance(claim.right, fm.Regression | fm.NuRegression)


def _on_other_subproblems(
    theorem: Claim,
    split: Split,
    subproblems: Sequence[SolvedSubproblem],
    strictest: SolvedSubproblem,
) -> Iterator[PlannedCheck]:
    """The theorem on each other subproblem, and then the votes, if it applies to them all."""
    setting = theorem.C or theorem.epsilon or 0.0
    common_scope = scope_of(common_threshold([each.threshold for each in subproblems]))
    if setting not in common_scope:
        return
    for each in subproblems:
        if each is not strictest:
            test = inconclusive_near_threshold(agree, scope_of(each.threshold), setting)
            yield PlannedCheck(replace(theorem, test=test), (each.classifier.data,), each.name)
    test = inconclusive_near_threshold(partial(same_votes, split), common_scope, setting)
    datasets = tuple(each.classifier.data for each in subproblems)
    yield PlannedCheck(replace(theorem, name="votes", test=test), datasets)
