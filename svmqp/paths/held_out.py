"""Choose rows to hold out, or check those that the user gives against the training data."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp.core import validation
from svmqp.core.dataset import Dataset, label_name, sorted_labels
from svmqp.core.errors import InputError
from svmqp.linalg.arrays import Floats, Mask, Matrix

#: A decision value this near 0 counts as 0, which predicts the class −1.
ZERO = 1e-9


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Rows that take no part in training, on which the error of sign(f) is measured."""

    X: Matrix
    #: Whether each row's class is +1.
    positive: Mask
    #: Each row's share of the weight.
    share: Floats
    #: Each row's squared length in features that the training rows lack, if it has any.
    beyond: Floats | None = None

    def wrong(self, f: Floats) -> Mask:
        return np.asarray((f > ZERO) != self.positive)

    def error(self, f: Floats) -> float:
        return float(rounded_error(self.share @ self.wrong(f)))


def checked_held_out(held_out: Any, data: Dataset) -> HeldOut | None:
    """The held-out rows, with their labels read as the training data's."""
    if held_out is None or isinstance(held_out, HeldOut):
        return held_out
    if isinstance(held_out, Dataset):
        _require_same_names(held_out, data)
        X, y, weight = held_out.X, held_out.y, held_out.sample_weight
        if held_out.class_names == data.class_names:  # even if only one of the two is coded as ±1
            y, data = held_out.signs, data.signed()
    elif isinstance(held_out, tuple | list) and len(held_out) == 2:
        X = validation.points("held_out X", held_out[0], data.X.shape[1], data.feature_names)
        y, weight = validation.labels(held_out[1], X.shape[0]), np.ones(X.shape[0])
    else:
        raise InputError(f"held_out is {type(held_out).__name__}; give a Dataset or a pair (X, y).")
    if X.shape[1] != data.X.shape[1] or not X.shape[0]:
        raise InputError(
            f"held_out has shape {X.shape} and the training data {data.X.shape[1]} columns; "
            "give at least one row, with the same features in the same order."
        )
    kept = np.flatnonzero(weight)
    signs = signs_like(y[kept], data.y[data.sample_weight > 0], data.class_names)
    return HeldOut(X[kept], signs > 0, weight[kept] / weight.sum())


def _require_same_names(held_out: Dataset, data: Dataset) -> None:
    class_names = {held_out.class_names, data.class_names} - {None, ("-1", "1")}
    if len(class_names) > 1:
        raise InputError(
            f"held_out has the classes {held_out.class_names} and the training data "
            f"{data.class_names}; give rows with the same labels."
        )
    given, wanted = held_out.feature_names or (), data.feature_names or ()
    if given != wanted and sorted(given) == sorted(wanted):
        raise InputError(
            "held_out has the training data's columns in another order; "
            "give the same features in the same order."
        )


def signs_like(y: Any, training: Any, names: tuple[str, str] | None = None) -> Floats:
    """Labels as ±1, given the training labels, and the `names` by which their classes also go."""
    own = tuple(map(label_name, sorted_labels(training)))
    labels, index = np.unique(y, return_inverse=True)
    given = [label_name(label) for label in labels.tolist()]
    for known in (own, names or own):
        if set(given) <= set(known):
            return np.array([1.0 if name == known[1] else -1.0 for name in given])[index]
    unknown = next(name for name in given if name not in own)
    raise InputError(f"a held-out label is {unknown!r}; give only {own[0]!r} and {own[1]!r}.")


def split(data: Dataset, share: float, seed: int) -> tuple[Dataset, tuple[Matrix, Any]]:
    """Hold out a share of each class. Those rows stay in the data with a weight of 0."""
    if not 0 < share < 1:
        raise InputError(f"the share to hold out is {share:g}; give a number between 0 and 1.")
    if seed < 0:
        raise InputError(f"the seed is {seed}; give a whole number of 0 or more.")
    rng, held = np.random.default_rng(seed), np.zeros(len(data), bool)
    for sign in (-1, 1):
        rows = rng.permutation(np.flatnonzero((data.signs == sign) & (data.sample_weight > 0)))
        count = min(round(share * len(rows)), len(rows) - 1)  # the class keeps at least one row
        held[rows[:count]] = True
    if not held.any():
        raise InputError(f"a share of {share:g} holds out none of {len(data)} rows; give more.")
    weight = data.sample_weight * ~held
    rest = Dataset(data.X, data.y, data.kernel, weight, class_names=data.class_names)
    return rest, (data.X[np.flatnonzero(held)], data.y[held])


def rounded_error(error: Any) -> Any:
    """So that equal errors compare equal, in whatever order their rows were added."""
    return np.round(error, 12) + 0.0
