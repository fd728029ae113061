"""The parts of a model, from a `Solution` or from a fitted estimator."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svmqp import multiclass
from svmqp.core import validation
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.kernels import Precomputed
from svmqp.core.solution import Solution
from svmqp.files.recipe import Field, Labels, Recipe
from svmqp.models import fitting
from svmqp.models.storage import Parts
from svmqp.models.tasks import TASKS, Task
from svmqp.multiclass import Predictor
from svmqp.multiclass.predictor import ON_BOUNDARY


def of_solution(solution: Solution, task: Task | None, label: str) -> Parts:
    validation.instance("solution", solution, Solution, "the result of svmqp.solve")
    task = _task_of(solution) if task is None else task
    validation.choice("task", task, TASKS)
    data, labels = solution.data, Labels(numeric=True)
    if task == "classification":
        parts = multiclass.split(data.signed(), "ovo")
        assert data.class_names is not None
        labels = _two_labels(*data.class_names)
    else:
        parts = multiclass.split(data, None)
    predictor = multiclass.assemble(parts, [solution])
    if task == "one-class":
        predictor = with_boundary_inside(predictor)
    training = fitting.record([solution], predictor, len(data))
    return task, training, _recipe(data, labels, label), predictor, None


def of_estimator(estimator: Any, label: str) -> Parts:
    from svmqp.estimators import OneClassSVM  # here, because scikit-learn is slow to import
    from svmqp.estimators._base import Estimator

    if not isinstance(estimator, Estimator):
        kind = type(estimator)
        raise InputError(
            f"estimator is a {kind.__module__.partition('.')[0]} {kind.__name__}; give one from "
            "svmqp.estimators, or use svmqp.models.train for a model that also scales."
        )
    if not estimator.__sklearn_is_fitted__():
        raise InputError(f"this {type(estimator).__name__} is not fitted; call fit first.")
    data, predictor = estimator._parts.data, estimator._predictor
    training = fitting.record(estimator._solutions, predictor, len(data))
    task: Task = "regression"
    labels, sigmoids = Labels(numeric=True), None
    if predictor.classes is not None:
        sigmoids = getattr(estimator, "_sigmoids", None)
        task, labels = "classification", _labels(estimator.classes_)
        predictor = replace(predictor, classes=np.array(labels.values or labels.classes))
    elif isinstance(estimator, OneClassSVM):
        task, predictor = "one-class", with_boundary_inside(predictor)
    return task, training, _recipe(data, labels, label), predictor, sigmoids


def _task_of(solution: Solution) -> Task:
    """What the numbers that the formulation fitted suggest."""
    data = solution.data
    targets = solution.formulation.targets(data)
    fitted = data.y if targets is None else targets
    values = set(np.unique(fitted[data.sample_weight > 0]).tolist())
    if values == {1}:
        return "one-class"
    if values == {-1, 1} or fitted.dtype != np.float64:
        return "classification"
    if targets is None and len(values) == 2:
        raise InputError(
            f"y has two values, which {solution.formulation.label} may have fitted as classes or "
            "as numbers; give `task='classification'` or `task='regression'`."
        )
    return "regression"


def with_boundary_inside(predictor: Predictor) -> Predictor:
    """A one-class model predicts +1 where f > 0. Raise f enough to take in its boundary."""
    rounding = ON_BOUNDARY * np.abs(predictor.b) + np.finfo(float).tiny
    return replace(predictor, intercepts=predictor.intercepts + rounding)


def _two_labels(negative: str, positive: str) -> Labels:
    """The labels of a data set whose two classes were fitted as −1 and +1."""
    names: Sequence[str] = negative, positive
    try:
        names = sorted(names, key=float)
    except ValueError:
        return Labels(False, tuple(names), positive=positive)
    low, high = map(float, names)
    if -math.inf < low < high < math.inf:
        return Labels(True, tuple(names), (low, high), positive)
    return Labels(False, tuple(names), positive=positive)


def _labels(classes: NDArray[Any]) -> Labels:
    """The labels of an estimator, which are text unless float64 holds them all exactly."""
    given = classes.tolist()
    if all(isinstance(label, int | float) and abs(label) <= 2**53 for label in given):
        return Labels(True, tuple(str(int(label)) for label in given), tuple(map(float, given)))
    return Labels(False, tuple(map(str, classes)))


def _recipe(data: Dataset, labels: Labels, label: str) -> Recipe:
    """As if X had been a file, with the label last."""
    width, names = data.X.shape[1], data.feature_names
    precomputed = isinstance(data.kernel, Precomputed)
    if sparse.issparse(data.X) and not precomputed:
        return Recipe("libsvm", width, labels)
    if names is not None and label in names:
        raise InputError(f"label is {label!r}, which is the name of a feature; give another.")
    means = np.asarray(data.X.mean(axis=0)).tolist()
    fields = [Field(names[j] if names else None, "number", means=(means[j],)) for j in range(width)]
    fields.append(Field(label if names else None, "label"))
    return Recipe("table", width, labels, precomputed, tuple(fields))
