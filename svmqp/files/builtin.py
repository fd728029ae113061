"""The data sets that `load` knows by name."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from svmqp.files.table import Table


def _line(x: list[int], signs: str) -> Table:
    y = np.array([1.0 if sign == "+" else -1.0 for sign in signs])
    return Table(np.array(x, dtype=float)[:, None], y, ("x",), ())


def _bundled(name: str) -> Table:
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")()
    y = bunch.target_names[bunch.target] if "target_names" in bunch else bunch.target
    return Table(bunch.data, y, tuple(map(str, bunch.feature_names)), ())


BUILT_IN: dict[str, Callable[[], Table]] = {
    # The paper publishes no data. These are reconstructed to fit what it says of them at C = 5.
    "paper-separable": partial(_line, [-9, -6, -4, -2, 5, 8, 12, 17], "----++++"),
    "paper-nonseparable": partial(_line, [-6, -5, -4, -2, -1, 1, 3, 4, 6], "--+--++-+"),
    "breast-cancer": partial(_bundled, "breast_cancer"),
    "iris": partial(_bundled, "iris"),
    "wine": partial(_bundled, "wine"),
    "diabetes": partial(_bundled, "diabetes"),
}
