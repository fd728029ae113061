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
from svmqp.sweeps import plan as planning


class Problem(NamedTuple):
    name: str
    group: str
    data: Dataset
    #: The formulation's name in the scorecard.
    label: str
    formulation: Formulation


def chosen(
    data: Dataset | Mapping[str, Dataset] | None,
    formulations: Formulation | Iterable[Formulation] | None,
    suite: built_in.Suite,
    setting: Mapping[str, Any],
) -> list[Problem]:
    given = None if formulations is None else planning.checked_formulations(formulations)
    labels = built_in.LABELS[suite]
    if setting and (data is None or given):
        owner = "the formulations given" if given else "the built-in problems"
        raise InputError(f"{owner} have their own {next(iter(setting))}; leave it out.")
    if data is None:
        sets = [
            (c.name, c.group, c.data, given or built_in.family(c.classifier, c.epsilon, labels))
            for c in built_in.cases(suite)
        ]
    else:
        sets = [
            (name, name, own, given) if given else (name, name, *_usual(name, own, labels, setting))
            for name, own in planning.checked_datasets(data).items()
        ]
    return [
        Problem(name, group, dataset, label, formulation)
        for name, group, dataset, family in sets
        for label, formulation in _labelled(family).items()
    ]


def _usual(
    name: str, data: Dataset, labels: tuple[str, ...], setting: Mapping[str, Any]
) -> tuple[Dataset, list[Formulation]]:
    """The suite's formulations for two classes, and (R) with its dual for real targets."""
    classifier = fm.Classification(setting.get("C", 1.0), setting.get("slack", "linear"))
    if data.class_names is None and data.y.dtype.kind == "f" and np.ptp(data.y) > 0:
        message = f"{name} does not have two classes, so it is scored as a regression."
        warnings.warn(message, Notice, stacklevel=2)
        regressor = fm.Regression(classifier.C, setting.get("epsilon", 0.1), classifier.slack)
        return data, [regressor, regressor.dual()]
    return data.signed(), built_in.family(classifier, setting.get("epsilon", 0.9), labels)


def _labelled(formulations: list[Formulation]) -> dict[str, Formulation]:
    """By label, with the parameters added where a label comes twice."""
    counts, named = Counter(f.label for f in formulations), {}
    for formulation in formulations:
        label = formulation.label
        if counts[label] > 1:
            label += (
                f"({', '.join(f'{k}={v}' for k, v in planning.parameters(formulation).items())})"
            )
        if label in named:
            raise InputError(f"two formulations are both {label}; give each once, or relabel one.")
        named[label] = formulation
    return named
