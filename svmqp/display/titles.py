"""A formulation's name with its parameters, for the title of a result or a plot."""

from __future__ import annotations

import math
from numbers import Real

from svmqp.display.statement import symbol_for
from svmqp.display.words import listed

_MOST_PARAMETERS = 4


def with_parameters(name: str, formulation: object, digits: int = 6) -> str:
    """Such as "R with C = 0.5, ε = 0.9"."""
    values = parameters_of(formulation, digits)
    return f"{name} with {listed(values, _MOST_PARAMETERS)}" if values else name


def parameters_of(formulation: object, digits: int = 6) -> list[str]:
    """Each of its public numbers, such as "ε = 0.9". A dual has its primal's."""
    primal = getattr(formulation, "primal", formulation)
    values = [
        _parameter(name, float(value), digits)
        for name, value in vars(primal).items()
        if isinstance(value, Real) and not isinstance(value, bool) and not name.startswith("_")
    ]
    if getattr(primal, "slack", None) == "squared":
        values.append("squared slack")
    return values


def _parameter(name: str, value: float, digits: int) -> str:
    if name == "C" and math.isinf(value):
        return "no slack"
    if name == "slack":
        return f"p = {value:g}"
    symbol = "λ" if name == "lam" else symbol_for(name)
    if 0.9999 < value < 1:  # what matters here is the distance from 1
        return f"{symbol} = 1 − {1 - value:.3g}"
    return f"{symbol} = {value:.{digits}g}"
