"""The data sets that `load` knows by name."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

import numpy as np

from svmqp.files.column import Column
from svmqp.files.grid import Grid


def _grid(names: list[str], X: Any, y: Any, classes: list[str] | None = None) -> Grid:
    rows = np.arange(1, len(y) + 1)
    columns = [Column(j, names[j], x, None, rows, unit="row") for j, x in enumerate(X.T * 1.0)]
    labels = np.array(y, int if classes else float)
    columns.append(Column(len(columns), names[-1], labels, classes, rows, unit="row"))

    def read(positions: Sequence[int], spelled: Collection[int]) -> list[Column]:
        return [columns[j] for j in positions]

    return Grid(names, rows, read, lambda positions: read(positions, ()))


def _line(x: list[int], signs: str) -> Grid:
    return _grid(["x", "y"], np.c_[x], [1 if sign == "+" else -1 for sign in signs])


def _bundled(name: str) -> Grid:
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")()
    classes = [*map(str, bunch.get("target_names", ()))] or None
    return _grid([*map(str, bunch.feature_names), "target"], bunch.data, bunch.target, classes)


BUILT_IN: dict[str, Callable[[], Grid]] = {
    # The paper publishes no data. These are reconstructed to fit what it says of them at C = 5.
    "paper-separable": partial(_line, [-9, -6, -4, -2, 5, 8, 12, 17], "----++++"),
    "paper-nonseparable": partial(_line, [-6, -5, -4, -2, -1, 1, 3, 4, 6], "--+--++-+"),
    "breast-cancer": partial(_bundled, "breast_cancer"),
    "iris": partial(_bundled, "iris"),
    "wine": partial(_bundled, "wine"),
    "diabetes": partial(_bundled, "diabetes"),
}
