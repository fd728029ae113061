"""The words on a plot: its title, and the names of its axes."""

from __future__ import annotations

import math
from numbers import Real

import numpy as np

from svmqp.core.dataset import Dataset
from svmqp.core.formulation import Formulation
from svmqp.core.solution import Solution
from svmqp.display.words import listed
from svmqp.formulations import LABELS, NU_LABELS
from svmqp.linalg.arrays import dense
from svmqp.plots._style import literal, primed

_GREEK = {"epsilon": "ε", "nu": "ν", "tau": "τ", "delta": "δ", "alpha": "α", "lam": "λ"}
_MOST_PARAMETERS = 4


def is_built_in(formulation: Formulation) -> bool:
    return formulation.label in LABELS + NU_LABELS


def solution_title(solution: Solution) -> str:
    title = formulation_title(solution.formulation)
    return title if solution.status == "optimal" else f"{title}: not optimal"


def formulation_title(formulation: Formulation) -> str:
    """Its label and its parameters, as in "(R) with C = 0.5, ε = 0.9"."""
    name = primed(formulation.label)
    if is_built_in(formulation):
        name = f"({name})"
    primal = formulation.dual() if formulation.is_dual else formulation
    parameters = [
        _parameter(key, float(value))
        for key, value in vars(primal).items()
        if isinstance(value, Real) and not isinstance(value, bool) and not key.startswith("_")
    ]
    if getattr(primal, "slack", None) == "squared":
        parameters.append("squared slack")
    return f"{name} with {listed(parameters, _MOST_PARAMETERS)}" if parameters else name


def _parameter(name: str, value: float) -> str:
    if name == "C" and math.isinf(value):
        return "no slack"
    if name == "slack":
        return f"p = {value:g}"
    symbol = _GREEK.get(name) or literal(name)
    if 0.9999 < value < 1:  # what matters here is the distance from 1
        return f"{symbol} = 1 − {1 - value:.3g}"
    return f"{symbol} = {value:.4g}"


def axis_names(data: Dataset) -> list[str]:
    """A name for each of one or two features.

    A column's name suggests its units. So where its values are those that scaling leaves, the name
    says so. A `Dataset` does not record whether it was scaled.
    """
    if data.feature_names is None:
        return ["x"] if data.X.shape[1] == 1 else ["x₁", "x₂"]
    names = []
    for name, column in zip(data.feature_names, dense(data.X).T, strict=True):
        label = literal(name)
        if np.allclose([column.mean(), column.std()], [0, 1], rtol=0, atol=1e-9):
            label += " (standardised)"
        elif np.allclose([column.min(), column.max()], [-1, 1], rtol=0, atol=1e-9):
            label += " (on a scale of −1 to 1)"
        names.append(label)
    return names
