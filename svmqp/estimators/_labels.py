"""A classifier's labels and their weights."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.core import validation
from svmqp.core.errors import InputError
from svmqp.linalg.arrays import Floats, Indices, Mask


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


def class_factors(class_weight: Any, labels: NDArray[Any], totals: Floats) -> Floats:
    """What `class_weight` multiplies each class by, given the classes' total weights."""
    if class_weight is None:
        return np.ones(len(labels))
    if not isinstance(class_weight, Mapping):
        if not (isinstance(class_weight, str) and class_weight == "balanced"):
            raise InputError(f"class_weight is {class_weight!r}; give a dict, 'balanced' or None.")
        share = totals.sum() / np.count_nonzero(totals)
        return np.asarray(share / np.where(totals > 0, totals, np.inf))
    known = labels.tolist()
    # A fold may lack a class, so a key with no rows is a slip only if some class has no key.
    strays = [key for key in class_weight if key not in known]
    if strays and any(label not in class_weight for label in known):
        raise InputError(
            f"class_weight has the key {strays[0]!r}, which is not in y; "
            f"its keys must be labels, such as {known[0]!r}."
        )
    factors = np.empty(len(known))
    for position, label in enumerate(known):
        name = f"class_weight[{label!r}]"
        factors[position] = factor = validation.number(name, class_weight.get(label, 1.0))
        if not 0 <= factor < np.inf:
            raise InputError(f"{name} is {factor:g}; give a finite weight of 0 or more.")
    return factors


def weighted(labels: NDArray[Any], totals: Floats) -> Mask:
    """The classes that have some weight, of which there must be two."""
    kept = totals > 0
    if kept.sum() < 2:
        found = f"only one class ({labels[kept][0]})" if kept.any() else "no class"
        which = " with a positive weight" * (not kept.all())
        raise InputError(f"y has {found}{which}; a classifier needs rows of two.")
    return kept
