"""The formulations and kernels that a search chooses from. With no search, one of each."""

from __future__ import annotations

import inspect
import itertools
import math
import numbers
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from svmqp import formulations as fm
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.core.kernels import RBF, Kernel, Linear, Polynomial, gamma_of
from svmqp.linalg.arrays import Matrix
from svmqp.models import scores, tasks
from svmqp.models.settings import Settings
from svmqp.models.tasks import Task

#: What a search tries, as powers of two. γ is in units of "scale". For a regression, ε and C are
#: in units of the labels' standard deviation (but C has no unit if the slack is squared).
_GAMMAS, _EPSILONS = (-4, -2, 0, 2, 4), (-5, -3, -1)
_COSTS = {"classification": (-3, 0, 3, 6, 9), "regression": (-2, 0, 2, 4, 6)}
_LINEAR_COSTS = -10, -8, -6, -4, -2, 0, 2, 4, 6


class Candidate(NamedTuple):
    """A formulation, and the values that it was made from, which it need not have kept."""

    formulation: Formulation
    values: dict[str, Any]


def stated_task(settings: Settings) -> Task | None:
    """The task that the named formulation is for, if it says."""
    if settings.formulation is None:
        return None
    values = {name: given[0] for name, given in settings.parameters.items()}
    if settings.search:  # which will supply these, if they have no default
        takes = inspect.signature(settings.formulation).parameters
        for name in (takes.keys() & {"C", "epsilon"}) - values.keys():
            if takes[name].default is inspect.Parameter.empty:
                values[name] = 0.5
    return tasks.stated_by(_made(settings.formulation, values))


def formulations(settings: Settings, task: Task, y: NDArray[Any]) -> list[Candidate]:
    """From the simplest model to the most flexible, which is how a search breaks ties."""
    make = settings.formulation or _built_in(task, with_nu="nu" in settings.parameters)
    takes = inspect.signature(make).parameters
    values = dict(settings.parameters)
    if settings.formulation is None and "slack" not in takes:
        values.pop("slack", None)  # it is "linear", which is the ν forms' own
    if settings.search:
        usual = _usual_values(settings, task, y)
        values = {name: usual[name] for name in usual if name in takes} | values
    # C changes fastest, since a fit starts from its neighbour's solution.
    names = sorted(values, key=lambda name: name == "C")
    grid = itertools.product(*(_simplest_first(name, values[name], task) for name in names))
    points = [dict(zip(names, point, strict=True)) for point in grid]
    return [Candidate(_made(make, point), point) for point in points]


def kernels(settings: Settings, X: Matrix) -> list[Kernel]:
    """In a search, a lone γ of "scale" becomes a range of values around it."""
    given: list[Any] = [*settings.kernels]
    if not (settings.search and isinstance(given[0], RBF | Polynomial)):
        return given
    if any(kernel.gamma == "scale" for kernel in given):
        resolved: Any = Dataset(X, np.zeros(X.shape[0]), RBF()).kernel
        scale = gamma_of(resolved)
        if len(given) == 1:
            return [replace(given[0], gamma=gamma) for gamma in _powers_of_two(scale, _GAMMAS)]
        given = [replace(each, gamma=scale) if each.gamma == "scale" else each for each in given]
    return sorted(dict.fromkeys(given), key=gamma_of)


def _built_in(task: Task, *, with_nu: bool) -> Callable[..., Formulation]:
    if task == "classification":
        return fm.NuClassification if with_nu else fm.Classification
    return fm.NuRegression if with_nu else fm.Regression


def _made(make: Callable[..., Formulation], values: dict[str, Any]) -> Formulation:
    signature = inspect.signature(make)
    try:
        signature.bind_partial(**values)
    except TypeError as error:
        raise InputError(f"the formulation {error}; it takes {signature}.") from None
    return make(**values)


def _usual_values(settings: Settings, task: Task, y: NDArray[Any]) -> dict[str, list[float]]:
    """What a search tries for C and ε, unless they are given."""
    powers = _LINEAR_COSTS if isinstance(settings.kernels[0], Linear) else _COSTS[task]
    if task != "regression":
        return {"C": _powers_of_two(1, powers)}
    spread = scores.root_mean_square(y - y.mean()) or 1.0
    linear_slack = settings.parameters.get("slack", ["linear"])[0] == "linear"
    return {
        "epsilon": _powers_of_two(spread, _EPSILONS),
        "C": _powers_of_two(spread if linear_slack else 1, powers),
    }


def _simplest_first(name: str, values: Sequence[Any], task: Task) -> Sequence[Any]:
    """Numbers rise, except for ε and a classifier's ν, whose larger values give simpler models."""
    if not all(isinstance(value, numbers.Real) for value in values):
        return values
    falling = name == "epsilon" or (name == "nu" and task == "classification")
    return sorted(set(values), reverse=falling)


def _powers_of_two(unit: float, powers: Sequence[int]) -> list[float]:
    """`unit`, rounded to a power of two, times 2 to each power. Such numbers print exactly."""
    return [2.0 ** min(round(math.log2(unit)) + power, 1023) for power in powers]
