"""Which formulations are scored on which data."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from svmqp import formulations as fm
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError, Notice
from svmqp.core.formulation import Formulation
from svmqp.scorecard import suite as built_in
from svmqp.sweeps import arguments, plan


class NamedProblem(NamedTuple):
    """A formulation on a data set, with the names that the scorecard and a baseline give them."""

    name: str
    group: str
    data: Dataset
    label: str
    formulation: Formulation


def chosen_problems(
    data: Dataset | Mapping[str, Dataset] | None,
    formulations: Formulation | Iterable[Formulation] | None,
    suite: built_in.Suite,
    parameters: Mapping[str, Any],
) -> list[NamedProblem]:
    """From the arguments of `run`. `parameters` has whichever of C, epsilon and slack it got."""
    given = None if formulations is None else arguments.checked_formulations(formulations)
    if parameters and (data is None or given):
        owner = "the formulations given" if given else "the built-in problems"
        raise InputError(f"{owner} have their own {next(iter(parameters))}; leave it out.")
    labels = built_in.LABELS[suite]
    problems = []
    if data is None:
        for case in built_in.cases(suite):
            family = given or built_in.family(case.classifier, case.epsilon, labels)
            problems += _named(case.name, case.group, case.data, family)
        return problems
    for name, dataset in arguments.checked_datasets(data).items():
        if given:
            problems += _named(name, name, dataset, given)
        else:
            problems += _default_problems(name, dataset, labels, parameters)
    return problems


def _default_problems(
    name: str, data: Dataset, labels: tuple[str, ...], parameters: Mapping[str, Any]
) -> list[NamedProblem]:
    """The suite's formulations for two classes, and (R) with its dual for real targets."""
    classifier = fm.Classification(parameters.get("C", 1.0), parameters.get("slack", "linear"))
    if data.class_names is None and data.y.dtype.kind == "f" and np.ptp(data.y) > 0:
        message = f"{name} does not have two classes, so it is scored as a regression."
        warnings.warn(message, Notice, stacklevel=4)
        regressor = fm.Regression(classifier.C, parameters.get("epsilon", 0.1), classifier.slack)
        return _named(name, name, data, [regressor, regressor.dual()])
    family = built_in.family(classifier, parameters.get("epsilon", 0.9), labels)
    return _named(name, name, data.signed(), family)


def _named(
    name: str, group: str, data: Dataset, formulations: list[Formulation]
) -> list[NamedProblem]:
    """Each formulation goes by its label, with its parameters added where a label comes twice."""
    uses = Counter(formulation.label for formulation in formulations)
    by_label = {}
    for formulation in formulations:
        label = formulation.label
        if uses[label] > 1:
            values = [f"{key}={value}" for key, value in plan.parameters(formulation).items()]
            label = f"{label}({', '.join(values)})"
        if label in by_label:
            raise InputError(f"two formulations are both {label}; give each once, or relabel one.")
        by_label[label] = NamedProblem(name, group, data, label, formulation)
    return list(by_label.values())
