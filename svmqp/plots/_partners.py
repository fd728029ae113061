"""The regressors that a plot holds against a classifier."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from svmqp.comparator.comparison import compare
from svmqp.comparator.mapped_solution import MappedSolution
from svmqp.core import validation
from svmqp.core.errors import InputError
from svmqp.core.solution import Solution, has_model


def with_settings(
    classifier: Solution, regressors: Iterable[Solution]
) -> list[tuple[float, Solution]]:
    """Each regressor with its ε or, for a ν classifier, its C. On targets μ ± h it is over h."""
    if not isinstance(regressors, Iterable):
        raise InputError(f"regressors is {type(regressors).__name__}; give a list of solutions.")
    pairs = [(_setting(classifier, regressor), regressor) for regressor in regressors]
    if not pairs:
        raise InputError("regressors is empty; give at least one solution.")
    return pairs


def _setting(classifier: Solution, regressor: Solution) -> float:
    validation.instance("a regressor", regressor, Solution, "the result of svmqp.solve")
    formulation, data = regressor.formulation, regressor.data
    is_nu = hasattr(classifier.formulation, "nu")
    name, symbol = ("C", "C") if is_nu else ("epsilon", "ε")
    remedy = (
        "give the classifier first, and then solutions of "
        f"classifier.formulation.as_regression({name})."
    )
    if not hasattr(formulation, name):
        raise InputError(f"{formulation.label} has no {symbol}; {remedy}")
    if hasattr(formulation, "nu") != is_nu:
        raise InputError(f"{formulation.label} is not this classifier's partner; {remedy}")
    targets = formulation.targets(data)
    h = 1 if targets is None else np.ptp(targets[data.sample_weight > 0]) / 2
    return float(getattr(formulation, name) / (h or 1))


def relative_distance(classifier: Solution, regressor: Solution) -> float:
    """The largest difference in f at a row, over the largest |f|. NaN if the regressor has no f."""
    route = compare(regressor, classifier).map
    if not has_model(regressor):
        return math.nan
    first, second = MappedSolution(classifier), MappedSolution(regressor, route)
    kept = classifier.data.sample_weight > 0
    f = first.f[kept]
    difference = second.f[kept] - f
    # Each f takes one b of its interval, and any other is as good. Take the nearest pair.
    first_low, first_high = np.subtract(classifier.b_interval, classifier.b)
    second_low, second_high = np.subtract(regressor.b_interval, regressor.b) * route.scale
    middle = (difference.max() + difference.min()) / 2
    shift = np.clip(middle, first_low - second_high, first_high - second_low)
    return float(np.abs(difference - shift).max() / max(np.abs(f).max(), first.unit))
