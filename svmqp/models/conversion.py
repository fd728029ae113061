"""The parts of a model, from a fitted estimator. This imports scikit-learn."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svmqp.core.errors import InputError
from svmqp.core.kernels import Precomputed
from svmqp.estimators._base import Estimator
from svmqp.estimators._one_class import ON_BOUNDARY, OneClassSVM
from svmqp.files.recipe import Field, Labels, Recipe
from svmqp.models import fitting
from svmqp.models.tasks import Task
from svmqp.multiclass import Predictor


def parts_of(estimator: Any, label: str) -> tuple[Task, dict[str, Any], Recipe, Predictor]:
    if not isinstance(estimator, Estimator):
        kind = type(estimator)
        raise InputError(
            f"estimator is a {kind.__module__.partition('.')[0]} {kind.__name__}; give one from "
            "svmqp.estimators, or use svmqp.models.train for a model that also scales."
        )
    if not estimator.__sklearn_is_fitted__():
        raise InputError(f"this {type(estimator).__name__} is not fitted; call fit first.")
    machine, labels = estimator._machine, Labels(numeric=True)
    training = fitting.record(estimator._solutions, machine) | {"rows": estimator.shape_fit_[0]}
    task: Task = "regression"
    if machine.classes is not None:
        task, labels = "classification", _labels(estimator.classes_)
        machine = replace(machine, classes=np.array(labels.values or labels.classes))
    elif isinstance(estimator, OneClassSVM):
        # The estimator counts a row as inside if it is on the boundary but for rounding.
        nudged = machine.intercepts + ON_BOUNDARY * np.abs(machine.b) + np.finfo(float).tiny
        task, machine = "one-class", replace(machine, intercepts=nudged)
    return task, training, _recipe(estimator, labels, label), machine


def _labels(classes: NDArray[Any]) -> Labels:
    given = classes.tolist()
    if all(isinstance(label, int | float) and abs(label) <= 2**53 for label in given):
        return Labels(True, tuple(str(int(label)) for label in given), tuple(map(float, given)))
    return Labels(False, tuple(map(str, classes)))


def _recipe(estimator: Estimator, labels: Labels, label: str) -> Recipe:
    """As if the estimator's X had been a file, with the label last."""
    data, names = estimator._parts.data, getattr(estimator, "feature_names_in_", None)
    width, precomputed = data.X.shape[1], isinstance(data.kernel, Precomputed)
    if sparse.issparse(data.X) and not precomputed:
        return Recipe("libsvm", width, labels)
    means = np.asarray(data.X.mean(axis=0)).tolist()
    if names is not None and label in names:
        raise InputError(f"label is {label!r}, which is the name of a feature; give another.")
    columns = [None] * (width + 1) if names is None else [*map(str, names), label]
    fields = [
        Field(name, "number", means=(mean,)) for name, mean in zip(columns, means, strict=False)
    ]
    return Recipe("table", width, labels, precomputed, (*fields, Field(columns[-1], "label")))
