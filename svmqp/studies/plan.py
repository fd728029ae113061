"""Which claims a study checks, and on which of its two-class problems."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from svmqp import formulations as fm
from svmqp.comparator.threshold import NuThreshold, measure
from svmqp.core.dataset import Dataset
from svmqp.multiclass import Split
from svmqp.studies import claim_tests, claims
from svmqp.studies.backend_run import Bench
from svmqp.studies.claims import CLAIMS, Claim
from svmqp.studies.classifiers import Part, common, strictness
from svmqp.studies.votes import same_votes


@dataclass(frozen=True, eq=False)
class Item:
    """A claim, and the data that it is about: one subproblem's or, for the votes, each one's."""

    claim: Claim
    sets: tuple[Dataset, ...]
    subproblem: str | None = None


def agenda(
    split: Split, parts: Sequence[Part], settings: tuple[float, ...] | None, reference: Bench
) -> list[Item]:
    """Every claim on the part that sets the threshold, and the theorem and votes on them all.

    `settings` are the values of ε or, for a ν classifier, of C, if the caller chose any.
    """
    deciding, several = max(parts, key=strictness), len(parts) > 1
    own = list(_in_full(deciding, settings, reference))
    name = deciding.name if several else None
    items = [Item(claim, (deciding.classifier.data,), name) for claim in own]
    if several:
        shared, sets = common(parts), tuple(part.classifier.data for part in parts)
        for claim in own:
            setting = claim.C or claim.epsilon or 0.0
            if not (is_main(claim) and claims.applies(shared, setting)):
                continue
            for part in parts:
                if part is not deciding:
                    judge = claims.guarded(claim_tests.agree, part.threshold, setting)
                    items.append(
                        Item(replace(claim, judge=judge), (part.classifier.data,), part.name)
                    )
            judge = claims.guarded(partial(same_votes, split), shared, setting)
            items.append(Item(replace(claim, name="votes", judge=judge), sets))
    return sorted(items, key=lambda item: CLAIMS.index(item.claim.name))


def is_main(claim: Claim) -> bool:
    """Whether it is the theorem itself, between the classifier and the plain or ν regressor."""
    return claim.name == "theorem" and isinstance(claim.right, fm.Regression | fm.NuRegression)


def _in_full(part: Part, settings: tuple[float, ...] | None, reference: Bench) -> Iterator[Claim]:
    svc, data, found = part.classifier.formulation, part.classifier.data, part.threshold
    if isinstance(svc, fm.NuClassification):
        assert isinstance(found, NuThreshold)
        yield from claims.nu_claims(svc, found, settings or claims.default_costs(found))
        return
    assert isinstance(svc, fm.Classification)
    yield from claims.claims(svc, found, settings or claims.default_epsilons(svc, found))
    if svc.power == 1 and math.isfinite(svc.C) and settings is None:
        squared = fm.Classification(svc.C, "squared")
        yield claims.squared_claim(squared, measure(reference.solution(squared, data)))
