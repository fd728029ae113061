"""A study's two-class subproblems, each with its classifier and its threshold."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from svmqp import formulations as fm
from svmqp.comparator.threshold import Threshold, measure
from svmqp.core import limits
from svmqp.core.dataset import Dataset, sorted_labels
from svmqp.core.errors import InputError
from svmqp.core.solution import Solution
from svmqp.multiclass import Scheme, Split, naming, split
from svmqp.multiclass.labels import look_like_classes
from svmqp.studies import nu_range
from svmqp.studies.scope import scope_of


@dataclass(frozen=True, eq=False)
class SolvedSubproblem:
    """One two-class problem of a study, with its own classifier and threshold."""

    name: str
    classifier: Solution
    threshold: Threshold


def split_classes(data: Dataset, multiclass: Scheme | None) -> Split:
    """Real targets would make a subproblem of every pair of rows, so they are refused."""
    y = data.y[data.sample_weight > 0]
    count = len(sorted_labels(y))
    if count > limits.MAX_CLASSES:
        raise InputError(
            f"y has {count:,} different values, and the limit is {limits.MAX_CLASSES:,} classes; "
            "group them."
        )
    if multiclass is None and not look_like_classes(y):
        raise InputError(
            f"y has {count:,} different values that look like a regression's targets, and a study "
            "needs classes; choose another `label=...`, or give `multiclass='ovo'` if they are "
            "classes."
        )
    return split(data, "ovo" if multiclass is None else multiclass)


def with_thresholds(parts: Split, classifiers: Sequence[Solution]) -> list[SolvedSubproblem]:
    """Raises `InputError` if some subproblem has no classifier."""
    solved = []
    for subproblem, svc in zip(parts.subproblems, classifiers, strict=True):
        if isinstance(svc.formulation, fm.NuClassification) and svc.witness is not None:
            raise nu_range.too_small(parts, svc.formulation.nu)
        with naming(parts, subproblem):
            solved.append(SolvedSubproblem(subproblem.name, svc, measure(svc)))
    return solved


def strictest_first(subproblems: Sequence[SolvedSubproblem]) -> list[SolvedSubproblem]:
    """The first is the one that sets the common threshold."""
    return sorted(subproblems, key=lambda each: -scope_of(each.threshold).strictness)
