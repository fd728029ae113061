"""A study's two-class problems, their classifiers, and the threshold that they share."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from svmqp import formulations as fm
from svmqp.checks.least_nu import least_nu
from svmqp.comparator.threshold import NuThreshold, Threshold, measure
from svmqp.core import limits
from svmqp.core.dataset import Dataset, sorted_labels
from svmqp.core.errors import InputError
from svmqp.core.solution import Solution
from svmqp.formulations.parameters import LEAST_NU
from svmqp.multiclass import Scheme, Split, naming, split
from svmqp.multiclass.labels import look_like_classes
from svmqp.proofs.wording import above, below

#: The least ν only goes into a message, so it is not worth a long wait.
_SECONDS = 20.0


@dataclass(frozen=True, eq=False)
class Part:
    """One two-class problem of a study, with its own classifier and threshold."""

    name: str
    classifier: Solution
    threshold: Threshold


def divided(data: Dataset, multiclass: Scheme | None) -> Split:
    """Real targets would make a subproblem of every pair of rows, so they are refused."""
    labels = sorted_labels(data.y[data.sample_weight > 0])
    count = f"y has {len(labels):,} different values"
    if len(labels) > limits.MAX_CLASSES:
        raise InputError(f"{count}, and the limit is {limits.MAX_CLASSES:,} classes; group them.")
    if multiclass is None and not look_like_classes(data.y[data.sample_weight > 0]):
        raise InputError(
            f"{count} that look like a regression's targets, and a study needs classes; "
            "choose another --label, or give --multiclass ovo if they are classes."
        )
    return split(data, "ovo" if multiclass is None else multiclass)


def measured(parts: Split, classifiers: Sequence[Solution]) -> list[Part]:
    result = []
    for subproblem, svc in zip(parts.subproblems, classifiers, strict=True):
        if isinstance(svc.formulation, fm.NuClassification) and svc.witness is not None:
            raise _bad_nu(parts, svc.formulation.nu)
        with naming(parts, subproblem):
            result.append(Part(subproblem.name, svc, measure(svc)))
    return result


def strictness(part: Part) -> float:
    """The part for which this is largest sets the common threshold."""
    found = part.threshold
    return -found.C_star if isinstance(found, NuThreshold) else found.a


def common(parts: Sequence[Part]) -> Threshold:
    """The threshold from which, or up to which, the theorem holds for every part."""
    each, names = [part.threshold for part in parts], Threshold.__annotations__
    largest = {name: max(getattr(found, name) for found in each) for name in names}
    if nus := [found for found in each if isinstance(found, NuThreshold)]:
        least = min(nus, key=lambda found: found.C_star)
        error = max(found.C_error - (found.C_star - least.C_star) for found in nus)
        return replace(least, **largest, C_all=min(found.C_all for found in nus), C_error=error)
    return Threshold(**largest)


def nu_classifier(parts: Split, nu: float) -> fm.NuClassification:
    """Raises `InputError`, with the valid range, if ν is too large for some subproblem."""
    if not 0 < nu <= min(map(_most_nu, (s.data for s in parts.subproblems))) * (1 + 1e-12):
        raise _bad_nu(parts, nu)
    return fm.NuClassification(nu)


def _most_nu(data: Dataset) -> float:
    return fm.NuClassification(LEAST_NU).band(data).most_nu


def _bad_nu(parts: Split, nu: float) -> InputError:
    """The range is the one in which every subproblem has a classifier."""
    sets = [subproblem.data for subproblem in parts.subproblems]
    most, least = min(map(_most_nu, sets)), _least_nu(sets)
    where = " in some subproblem" * (len(sets) > 1)
    problem = f"nu is {nu:g}"
    if nu > most:
        problem += f", which is more than twice the smaller class's share{where}"
    elif nu > 0:
        problem += f", for which the classes overlap too much{where}, so there is no classifier"
    top = below(most * (1 + 1e-13), 6)  # both ends are rounded inward
    if least is None:
        remedy = f"give {'a larger nu, with ' * (0 < nu <= most)}0 < nu ≤ {top}"
    elif least >= most * (1 - 1e-9):
        remedy = f"no nu up to the limit of {top} gives a classifier, so use another kernel"
    else:
        remedy = f"give {above(least * (1 - 1e-13), 6)} < nu ≤ {top}"
    return InputError(f"{problem}; {remedy}.")


def _least_nu(sets: Sequence[Dataset]) -> float | None:
    """None if it is not found in time."""
    deadline, least = time.perf_counter() + _SECONDS, 0.0
    for data in sets:
        band, seconds = (
            fm.NuClassification(_most_nu(data)).terms(data),
            deadline - time.perf_counter(),
        )
        if seconds <= 0 or (own := least_nu(band, data, seconds)) is None:
            return None
        least = max(least, own)
    return least
