"""The data sets that `load` knows by name."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from svmqp.files.layout import Grid


def _line(x: list[int], signs: str) -> Grid:
    columns = [tuple(map(str, x)), tuple("1" if sign == "+" else "-1" for sign in signs)]
    return Grid(["x", "y"], columns, list(range(1, len(x) + 1)))


def _bundled(name: str) -> Grid:
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")()
    y = bunch.target_names[bunch.target] if "target_names" in bunch else bunch.target
    columns = [tuple(map(str, column)) for column in (*bunch.data.T, y)]
    return Grid([*map(str, bunch.feature_names), "target"], columns, list(range(1, len(y) + 1)))


BUILT_IN: dict[str, Callable[[], Grid]] = {
    # The paper publishes no data. These are reconstructed to fit what it says of them at C = 5.
    "paper-separable": partial(_line, [-9, -6, -4, -2, 5, 8, 12, 17], "----++++"),
    "paper-nonseparable": partial(_line, [-6, -5, -4, -2, -1, 1, 3, 4, 6], "--+--++-+"),
    "breast-cancer": partial(_bundled, "breast_cancer"),
    "iris": partial(_bundled, "iris"),
    "wine": partial(_bundled, "wine"),
    "diabetes": partial(_bundled, "diabetes"),
}
