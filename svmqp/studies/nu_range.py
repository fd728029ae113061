"""The values of ν at which every subproblem of a study has a classifier."""

from __future__ import annotations

import time

from svmqp import formulations as fm
from svmqp.checks.least_nu import least_nu
from svmqp.core.errors import InputError
from svmqp.formulations.nu_classification import largest_nu
from svmqp.multiclass import Split
from svmqp.proofs.wording import above, below

#: The least ν only goes into a message, so it is not worth a long wait.
_SECONDS = 20.0


def nu_classifier(split: Split, nu: float) -> fm.NuClassification:
    """Raises `InputError`, with the valid range, if ν is too large for some subproblem."""
    if nu <= 0:
        raise InputError(f"nu is {nu:g}; {_remedy(split)}.")
    if nu > 1:
        raise _too_large(split, nu)
    classifier = fm.NuClassification(nu)
    try:
        for subproblem in split.subproblems:
            classifier.terms(subproblem.data)  # it knows which ν the data allows
    except InputError:
        raise _too_large(split, nu) from None
    # The limit is accepted as a message prints it, which may be a little above the true limit.
    return fm.NuClassification(min(nu, _largest(split)))


def too_small(split: Split, nu: float) -> InputError:
    """The error for a ν at which some subproblem has w = 0."""
    return InputError(
        f"nu is {nu:g}, for which the classes overlap too much{_where(split)}, so there is no "
        f"classifier; {_remedy(split, 'a larger nu, with ')}."
    )


def _too_large(split: Split, nu: float) -> InputError:
    return InputError(
        f"nu is {nu:.15g}, which is more than twice the smaller class's share{_where(split)}; "
        f"{_remedy(split)}."
    )


def _where(split: Split) -> str:
    return " in some subproblem" if len(split.subproblems) > 1 else ""


def _remedy(split: Split, hint: str = "") -> str:
    """The valid range, rounded inward. `hint` is added where its lower end is not known."""
    least, most = _least(split), _largest(split)
    top = below(most * (1 + 1e-13), 6)
    if least is None:
        return f"give {hint}0 < nu ≤ {top}"
    if least >= most * (1 - 1e-9):
        return f"no nu up to the limit of {top} gives a classifier, so use another kernel"
    return f"give {above(least * (1 - 1e-13), 6)} < nu ≤ {top}"


def _largest(split: Split) -> float:
    return min(largest_nu(subproblem.data) for subproblem in split.subproblems)


def _least(split: Split) -> float | None:
    """None if it is not found in time."""
    deadline, least = time.perf_counter() + _SECONDS, 0.0
    for subproblem in split.subproblems:
        data, seconds = subproblem.data, deadline - time.perf_counter()
        if seconds <= 0:
            return None
        own = least_nu(fm.NuClassification(largest_nu(data)).terms(data), data, seconds)
        if own is None:
            return None
        least = max(least, own)
    return least
