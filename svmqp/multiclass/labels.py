"""Whether labels can be classes, and how much each class counts."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from svmqp.core import validation
from svmqp.core.errors import InputError
from svmqp.linalg.arrays import Floats, Indices

ClassWeight: TypeAlias = Literal["balanced"] | Mapping[Any, float] | None

#: Up to this many different numbers can be classes, however rare some of them are.
FEW_CLASSES = 20


def look_like_classes(y: NDArray[Any]) -> bool:
    """Whether y holds words, two values, a few whole numbers, or many of which none is rare."""
    values, counts = np.unique(y, return_counts=True)
    if y.dtype != np.float64 or len(values) <= 2:
        return True
    if not np.array_equal(values, values.round()):
        return False
    return bool(len(values) <= FEW_CLASSES or counts.min() >= max(counts.mean() / 4, 2))


def encoded(y: NDArray[Any]) -> tuple[NDArray[Any], Indices]:
    """The distinct labels, with their own type and in scikit-learn's order, and each row's."""
    if y.dtype == object:
        validation.labels(y, len(y))  # which names a missing label
    try:
        labels, codes = np.unique(y, return_inverse=True)
    except TypeError:
        kinds = " and ".join(sorted({type(label).__name__ for label in y}))
        raise InputError(f"y mixes {kinds}; give labels of one type.") from None
    for label in labels.tolist():
        if isinstance(label, float) and not label.is_integer():
            raise InputError(
                f"y holds continuous values such as {label:g}; "
                "use SVR for a regression, or give the classes as whole numbers or text."
            )
    return labels, codes


def class_factors(class_weight: ClassWeight, labels: list[Any], totals: Floats) -> Floats:
    """What multiplies the weight of each class's rows. `totals` are the classes' weights before.

    A class that a mapping does not name gets 1, and a factor of 0 leaves the class out.
    """
    if class_weight is None:
        return np.ones(len(labels))
    if isinstance(class_weight, Mapping):
        return np.array([_factor(label, class_weight.get(label, 1.0)) for label in labels])
    if not (isinstance(class_weight, str) and class_weight == "balanced"):
        raise InputError(f"class_weight is {class_weight!r}; give a dict, 'balanced' or None.")
    equal_share = totals.sum() / np.count_nonzero(totals)
    return np.asarray(equal_share / np.where(totals > 0, totals, np.inf))


def _factor(label: Any, value: Any) -> float:
    name = f"class_weight[{label!r}]"
    factor = validation.number(name, value)
    if not 0 <= factor < np.inf:
        raise InputError(
            f"{name} is {factor:g}; give a finite weight above 0, or 0 to leave the class out."
        )
    return factor
