"""What the labels ask for: classes or a quantity, and how much each class counts."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from svmqp.core import limits, validation
from svmqp.core.errors import InputError, Notice
from svmqp.display.words import listed, quoted
from svmqp.files.column import meaning
from svmqp.files.recipe import Recipe
from svmqp.linalg.arrays import Floats

Task: TypeAlias = Literal["classification", "regression", "one-class"]
TASKS: tuple[Task, ...] = get_args(Task)
ClassWeight: TypeAlias = Literal["balanced"] | Mapping[Any, float] | None

#: Up to this many different whole numbers are taken for classes.
_FEW = 20
#: The square of a larger target would overflow.
_LARGEST = 1e150


def inferred(y: NDArray[Any]) -> Task:
    """Whole or few numbers may be either, so a notice says what they were taken for."""
    values, counts = np.unique(y, return_counts=True)
    if y.dtype != np.float64 or len(values) <= 2:
        return "classification"
    whole, many = np.array_equal(values, values.round()), len(values) > _FEW
    if not whole and (many or counts.mean() < 4):
        return "regression"
    kind = "whole numbers" if whole else "numbers"
    seen = f"the labels are {len(values):,} {kind} from {values[0]:g} to {values[-1]:g}"
    rare = counts.max() == 1 or (many and counts.min() == 1) or len(values) > limits.MAX_CLASSES
    task: Task
    if rare or not whole:
        task, other = "regression", "classification takes them as classes"
    elif not many or 4 * counts.min() >= counts.mean():
        task, other = "classification", "regression takes them as a quantity"
    else:
        raise InputError(
            f"{seen}, which may be classes or a quantity; "
            "give --task classification or --task regression."
        )
    warnings.warn(f"{seen}, so the task is {task}; --task {other}.", Notice, stacklevel=2)
    return task


def require_suitable(task: Task, y: NDArray[Any], recipe: Recipe) -> None:
    values = np.unique(y)
    if task == "regression" and y.dtype != np.float64:
        raise InputError(
            f"a regression needs numbers, but the labels are words such as {quoted(str(y[0]))}; "
            "choose another --label, or code one class as +1 with --positive."
        )
    if task == "regression" and (largest := np.abs(y).max()) > _LARGEST:
        raise InputError(f"a label is as large as {largest:.3g}; give the labels in larger units.")
    if task == "classification" and len(values) == 1:
        raise InputError(
            f"there is only one class, {quoted(recipe.spell(values)[0])}; "
            "a classifier needs rows of two."
        )
    if task == "classification" and len(values) > limits.MAX_CLASSES:
        raise InputError(
            f"the labels have {len(values):,} different values, and a classifier takes up to "
            f"{limits.MAX_CLASSES:,}; choose another --label, or use --task regression."
        )


def row_weights(class_weight: ClassWeight, y: NDArray[Any], recipe: Recipe) -> Floats | None:
    """What multiplies each row's cost. A class that is not named keeps the weight 1."""
    if class_weight is None:
        return None
    classes, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    if not isinstance(class_weight, Mapping):
        validation.choice("class_weight", class_weight, ["balanced"])
        return np.asarray(len(y) / (len(classes) * counts[codes]))
    names, weights = recipe.spell(classes), np.ones(len(classes))
    places = {_key(name): place for place, name in enumerate(names)}
    for label, weight in class_weight.items():
        if _key(label) not in places:
            raise InputError(
                f"--class-weight names {quoted(str(label))}, which no row has; "
                f"choose from {listed(names, 12)}."
            )
        weights[places[_key(label)]] = validation.positive(f"the weight of {label}", weight)
    return weights[codes]


def _key(label: object) -> object:
    """As in a file, letter case and the spelling of a number make no difference."""
    return meaning(str(label), ".")
