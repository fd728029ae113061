"""From a file or a built-in name to a `Dataset`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Literal

import numpy as np

from svmqp.core.dataset import Dataset, label_name, sorted_labels
from svmqp.core.kernels import Kernel, Precomputed
from svmqp.files.read import read_training
from svmqp.files.recipe import Recipe
from svmqp.files.scaling import Scale
from svmqp.files.table import Missing, Table

__all__ = ["Scale", "load", "to_dataset"]


def load(
    source: str | os.PathLike[str],
    *,
    kernel: Kernel | None = None,
    label: str | int | None = None,
    positive: str | float | None = None,
    drop: Sequence[str | int] = (),
    missing: Missing = "error",
    scale: Scale = "none",
    categorical: Sequence[str | int] = (),
    header: bool | None = None,
    delimiter: str | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    index_base: int | None = None,
) -> Dataset:
    """Read a delimited, LIBSVM, xlsx or Parquet file, compressed or not, or a built-in data set.

    Two classes are coded as ±1, and their names kept in `class_names`. Anything else that is done
    to the data is reported as a `Notice`.

    Parameters
    ----------
    source : path or str
        A file, "-" for standard input, or one of "paper-separable", "paper-nonseparable",
        "breast-cancer", "iris", "wine" and "diabetes".
    kernel : optional
        As for `Dataset`. With `Precomputed()`, the file holds the kernel matrix.
    label : str or int, optional
        The label's column, by name or by position from 1. The default is the last.
    positive : str or float, optional
        The class to code as +1, against all the others.
    drop : sequence of str or int
        Columns to leave out.
    missing : {"error", "drop", "mean"}
        Whether a missing cell is an error, drops its row, or takes its column's mean.
    scale : {"none", "standard", "range"}
        Bring each column to mean 0 and variance 1, or to [−1, 1].
    categorical : sequence of str or int
        Columns to one-hot code even though they hold numbers.
    header : bool, optional
        Whether the table begins with the columns' names. This and the rest are detected by default.
    delimiter : str, optional
        The mark between cells, or "tab" or "space".
    decimal : {".", ","}, optional
        The decimal mark. The other then separates thousands.
    encoding : str, optional
        The text's encoding, such as "cp1252".
    sheet : str or int, optional
        A workbook's sheet, by name or by position from 1. The default is the first with data.
    index_base : {0, 1}, optional
        The index of the first feature in LIBSVM text. The default is 1 unless index 0 occurs.
    """
    table, recipe = read_training(
        source,
        precomputed=isinstance(kernel, Precomputed),
        label=label,
        positive=positive,
        drop=drop,
        missing=missing,
        scale=scale,
        categorical=categorical,
        header=header,
        delimiter=delimiter,
        decimal=decimal,
        encoding=encoding,
        sheet=sheet,
        index_base=index_base,
    )
    return to_dataset(table, recipe, kernel)


def to_dataset(table: Table, recipe: Recipe, kernel: Kernel | None) -> Dataset:
    """A training table as a `Dataset`, with two classes coded as ±1."""
    labels, y, names = recipe.labels, table.y, None
    if labels.positive is not None:
        rest, chosen = recipe.spell([-1.0, 1.0])
        names = rest, chosen
    elif len(labels.classes) == 2:
        first, second = sorted_labels(np.array(labels.values or labels.classes))
        y, names = np.where(y == second, 1.0, -1.0), (label_name(first), label_name(second))
    return Dataset(table.X, y, kernel, class_names=names, feature_names=recipe.feature_names)
