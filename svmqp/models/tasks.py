"""What the labels ask for: classes or a quantity, and how much each class counts."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from svmqp.core import limits
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError, Notice
from svmqp.core.formulation import Formulation
from svmqp.display.words import listed, quoted
from svmqp.files.column import meaning
from svmqp.files.recipe import Recipe
from svmqp.linalg.arrays import Floats
from svmqp.multiclass.labels import FEW_CLASSES, ClassWeight, class_factors, look_like_classes

Task: TypeAlias = Literal["classification", "regression", "one-class"]
TASKS: tuple[Task, ...] = get_args(Task)

#: The square of a larger target would overflow.
_LARGEST = 1e150


def inferred(y: NDArray[Any]) -> Task:
    """The task that the labels suggest. Where they could be either, a notice says so.

    The first rule that applies decides:

    1. Words, or only two values, are classes.
    2. Numbers with fractions are a quantity.
    3. So are whole numbers that never repeat, or that take more than 1,000 values.
    4. Up to 20 whole numbers are classes. So are more, if the rarest occurs twice or more, and is
       at least a quarter as common as the average.
    5. Other whole numbers are a quantity if one of them occurs only once.
    6. Anything else is an error that asks for the task.
    """
    values, counts = np.unique(y, return_counts=True)
    if y.dtype != np.float64 or len(values) <= 2:
        return "classification"
    whole = np.array_equal(values, values.round())
    if not whole and (len(values) > FEW_CLASSES or counts.mean() < 4):
        return "regression"
    kind = "whole numbers" if whole else "numbers"
    seen = f"the labels are {len(values):,} {kind} from {values[0]:g} to {values[-1]:g}"
    too_many = len(values) > limits.MAX_CLASSES
    task: Task
    if look_like_classes(y) and counts.max() > 1 and not too_many:
        task, otherwise = "classification", "`task='regression'` takes them as a quantity"
    elif not whole or counts.min() == 1 or too_many:
        task, otherwise = "regression", "`task='classification'` takes them as classes"
    else:
        raise InputError(
            f"{seen}, which may be classes or a quantity; "
            "give `task='classification'` or `task='regression'`."
        )
    warnings.warn(f"{seen}, so the task is {task}; {otherwise}.", Notice, stacklevel=2)
    return task


def stated_by(formulation: Formulation) -> Task | None:
    """The task that a formulation is for, by the targets that it makes of the labels 2 and 3."""
    targets = formulation.targets(Dataset([0.0, 1.0], [2.0, 3.0]))
    meanings: dict[tuple[float, ...], Task] = {
        (-1, 1): "classification",
        (2, 3): "regression",
        (1, 1): "one-class",
    }
    return None if targets is None else meanings.get(tuple(np.ravel(targets).tolist()))


def require_suitable(task: Task, y: NDArray[Any], recipe: Recipe) -> None:
    values = np.unique(y)
    if task != "classification" and y.dtype != np.float64:
        raise InputError(
            f"a {task} model needs numbers, but the labels are words such as {quoted(str(y[0]))}; "
            "choose another `label=...`, or code one class as +1 with `positive=...`."
        )
    if task == "regression" and np.abs(y).max() > _LARGEST:
        largest = np.abs(y).max()
        raise InputError(f"a label is as large as {largest:.3g}; give the labels in larger units.")
    if task == "classification" and len(values) == 1:
        raise InputError(
            f"there is only one class, {quoted(recipe.spell(values)[0])}; "
            "a classifier needs rows of two."
        )
    if task == "classification" and len(values) > limits.MAX_CLASSES:
        raise InputError(
            f"the labels have {len(values):,} different values, and a classifier takes up to "
            f"{limits.MAX_CLASSES:,}; choose another `label=...`, or use `task='regression'`."
        )


def row_weights(class_weight: ClassWeight, y: NDArray[Any], recipe: Recipe) -> Floats | None:
    """What multiplies each row's cost. A class that is not named keeps the weight 1."""
    if class_weight is None:
        return None
    classes, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    names = recipe.spell(classes)
    if isinstance(class_weight, Mapping):
        class_weight = {_class_named(key, names): value for key, value in class_weight.items()}
    factors = class_factors(class_weight, names, counts.astype(float))
    if np.count_nonzero(factors) < 2:
        raise InputError(
            "`class_weight=...` leaves fewer than two classes; give two of them a weight above 0."
        )
    return factors[codes]


def _class_named(key: object, names: list[str]) -> str:
    """As in a file, letter case and the spelling of a number make no difference."""
    wanted = meaning(str(key), ".")
    for name in names:
        if meaning(name, ".") == wanted:
            return name
    raise InputError(
        f"`class_weight=...` names {quoted(str(key))}, which no row has; "
        f"choose from {listed(names, 12)}."
    )
