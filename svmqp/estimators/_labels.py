"""A classifier's labels and their weights."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.core.errors import InputError
from svmqp.linalg.arrays import Floats, Indices, Mask
from svmqp.multiclass.labels import ClassWeight, class_factors, encoded


def classes_of(
    y: NDArray[Any], weight: Floats, class_weight: ClassWeight
) -> tuple[NDArray[Any], Indices, Floats, Mask]:
    """The distinct labels, each row's place among them, their factors, and which have weight."""
    labels, codes = encoded(y)
    totals = np.bincount(codes, weight).astype(float)
    _require_known_keys(class_weight, labels.tolist())
    factors = class_factors(class_weight, labels.tolist(), totals)
    return labels, codes, factors, _weighted(labels, totals * factors)


def _require_known_keys(class_weight: Any, labels: list[Any]) -> None:
    """A fold may lack a class, so an unknown key is a mistake only if some class has no key."""
    if not isinstance(class_weight, Mapping):
        return
    unknown = [key for key in class_weight if key not in labels]
    if unknown and any(label not in class_weight for label in labels):
        raise InputError(
            f"class_weight has the key {unknown[0]!r}, which is not in y; "
            f"its keys must be labels, such as {labels[0]!r}."
        )


def _weighted(labels: NDArray[Any], totals: Floats) -> Mask:
    """The classes that have some weight, of which there must be two."""
    kept = totals > 0
    if kept.sum() < 2:
        found = f"only one class ({labels[kept][0]})" if kept.any() else "no class"
        if not kept.all():
            found += " with a positive weight"
        raise InputError(f"y has {found}; a classifier needs rows of two.")
    return kept
