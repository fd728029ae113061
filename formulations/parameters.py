"""The values that the built-in formulations' parameters may take."""

from __future__ import annotations

import math
import numbers
from typing import Literal, TypeAlias

from svmqp.core import validation
from svmqp.core.errors import InputError

Slack: TypeAlias = Literal["linear", "squared"] | float

#: The objective goes as ν², which must stay clear of underflow.
LEAST_NU = 1e-50


def checked_cost(value: object, *, hard: bool, name: str = "C") -> float:
    C = validation.positive(name, value, infinite=hard)
    if not 1e-100 <= C <= 1e100 and math.isfinite(C):
        remedy = "give 1e-100 to 1e100"
        if hard:
            remedy += ", or inf for a hard margin"
        raise InputError(f"{name} is {C:g}; {remedy}.")
    return C


def checked_slack(slack: object) -> object:
    if isinstance(slack, str) and slack in {"linear", "squared"}:
        return slack
    if (
        isinstance(slack, bool)
        or not isinstance(slack, numbers.Real)
        or not 1 <= float(slack) < math.inf
    ):
        raise InputError(f"slack is {slack!r}; choose from linear, squared, or a power p ≥ 1.")
    return {1.0: "linear", 2.0: "squared"}.get(float(slack), float(slack))


def checked_epsilon(value: object, below: float = math.inf) -> float:
    epsilon = validation.number("epsilon", value)
    if not 0 <= epsilon < below:
        limit = f"0 ≤ ε < {below:g} (from {below:g} on, w = 0)"
        limit = "a finite ε ≥ 0" if math.isinf(below) else limit
        raise InputError(f"epsilon is {epsilon:g}; give {limit}.")
    return epsilon


def checked_share(name: str, value: object, *, with_ends: bool) -> float:
    share = validation.number(name, value)
    if not (0 <= share <= 1 if with_ends else 0 < share < 1):
        sign = "≤" if with_ends else "<"
        raise InputError(f"{name} is {share:g}; give 0 {sign} {name} {sign} 1.")
    return share


def checked_penalty(name: str, value: object) -> float:
    """The multiple of a penalty, which 0 leaves out."""
    penalty = validation.number(name, value)
    if not 0 <= penalty < math.inf:
        raise InputError(f"{name} is {penalty:g}; give a finite {name} ≥ 0.")
    return checked_cost(penalty, hard=False, name=name) if penalty > 0 else 0.0


def store(formulation: object, **checked: object) -> None:
    """Put the checked values in place of those that a frozen dataclass was given."""
    for name, value in checked.items():
        object.__setattr__(formulation, name, value)


def power_of(slack: Slack) -> float:
    if isinstance(slack, str):
        return 2 if slack == "squared" else 1
    return slack
