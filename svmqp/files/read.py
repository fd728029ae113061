"""Read a training file, and read other data in the same way."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from scipy import sparse

from svmqp.core import validation
from svmqp.core.dataset import Dataset, label_name, sorted_labels
from svmqp.core.errors import InputError, Notice
from svmqp.core.kernels import Kernel, Precomputed
from svmqp.display.words import plural
from svmqp.files import frames
from svmqp.files.delimited import text_grid
from svmqp.files.design_matrix import apply_recipe, fit_recipe
from svmqp.files.libsvm import code_sparse, is_libsvm, read_libsvm
from svmqp.files.matching import match_columns
from svmqp.files.recipe import Field, Missing, Recipe, Scale, fit_scaling
from svmqp.files.source import as_utf8, read_bytes
from svmqp.files.table import Grid, Reading, Table

_FORMAT_OPTIONS = ("header", "delimiter", "decimal", "encoding", "sheet", "index_base")
_COLUMN_OPTIONS = ("label", "drop", "categorical")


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
    """A training table as a `Dataset` that shares its X, with two classes coded as ±1."""
    labels, y, names = recipe.labels, table.y, None
    if labels.positive is not None:
        rest, chosen = recipe.spell([-1.0, 1.0])
        names = rest, chosen
    elif len(labels.classes) == 2:
        first, second = sorted_labels(np.array(labels.values or labels.classes))
        y, names = np.where(y == second, 1.0, -1.0), (label_name(first), label_name(second))
    features = recipe.feature_names
    return Dataset(table.X, y, kernel, class_names=names, feature_names=features, copy=False)


def read_training(source: str | os.PathLike[str], **arguments: Any) -> tuple[Table, Recipe]:
    """The table in a file, and how it was made. The arguments are the fields of `Reading`."""
    reading = Reading(**arguments)
    with _reporting(source, reading):
        table, recipe = _code(_open(os.fspath(source), reading), reading)
        recipe = replace(recipe, scaling=fit_scaling(table.X, reading.scale))
        return _scaled(table, recipe), recipe


def read_like(
    source: str | os.PathLike[str],
    recipe: Recipe,
    *,
    held_out: bool = False,
    missing: Missing | None = None,
    **arguments: Any,
) -> Table:
    """Read a file as the training file was read.

    Parameters
    ----------
    held_out
        Whether the file is for scoring, so that it must have labels and may lose incomplete rows.
        Otherwise labels are optional, and the table has one row for each row of the file.
    missing
        By default as in training, except that rows to predict are filled and never dropped.
    **arguments
        `label` and `drop`, for columns that cannot be told from training's, and the arguments of
        `load` that say how this file is written.
    """
    reading = _reading_like(recipe, held_out, missing, arguments)
    with _reporting(source, reading):
        table, _ = _code(_open(os.fspath(source), reading), reading)
        return _scaled(table, recipe)


def code_like(
    data: Any, recipe: Recipe, *, missing: Missing | None = None, **arguments: Any
) -> Table:
    """Treat a DataFrame, array or sparse matrix of raw columns as `read_like` treats a file.

    A vector is one feature, as in `Dataset`. A sparse matrix may be of any width.
    """
    reading = _reading_like(recipe, False, missing, arguments)
    with _reporting("X", reading):
        if sparse.issparse(data):
            reading.refuse("a sparse matrix", _COLUMN_OPTIONS)
            table = code_sparse(validation.matrix("X", data).copy(), 0, recipe, reading)
        else:
            table, _ = _code(frames.memory_grid(data, recipe.decimal), reading)
        return _scaled(table, recipe)


def _open(path: str, reading: Reading) -> Grid | bytes:
    """A table's grid, or LIBSVM text. The content tells which, and the name does not matter."""

    def accept(kind: str, *used: str) -> None:
        # The options for a training file also reach a held-out file, which may be of another kind.
        if reading.recipe is None:
            reading.refuse(kind, [name for name in _FORMAT_OPTIONS if name not in used])

    built_in = frames.BUILT_IN.get(path.replace("_", "-"))
    if built_in and not Path(path).is_file():
        accept("a built-in data set")
        return built_in()
    data = read_bytes(path)
    if data.startswith(b"PAR1\x15"):
        accept("Parquet", "decimal")
        return frames.parquet_grid(data, reading.decimal)
    if data.startswith(b"PK\x03\x04"):
        accept("a workbook", "header", "decimal", "sheet")
        data, mark = frames.sheet_text(data, reading)
        return text_grid(data, replace(reading, delimiter="tab", decimal=mark))
    data = as_utf8(data, reading.encoding, reading.notice)
    if reading.delimiter is None and (is_libsvm(data) or _has_only_labels(data, reading.recipe)):
        accept("LIBSVM text", "encoding", "index_base")
        reading.refuse("LIBSVM text", _COLUMN_OPTIONS)
        return data
    accept("delimited text", "header", "delimiter", "decimal", "encoding")
    if reading.recipe and reading.recipe.width == 1:
        data = re.sub(rb'(?m)^""$', b"?", data)  # how pandas writes a lone missing cell
    return text_grid(data, reading)


def _code(content: Grid | bytes, reading: Reading) -> tuple[Table, Recipe]:
    """The content coded by training's recipe, which is first made if this is the training file."""
    if isinstance(content, bytes):
        return read_libsvm(content, reading)
    recipe = reading.recipe
    if recipe is None:
        columns, label, recipe = fit_recipe(content, reading)
        return apply_recipe(columns, label, recipe, reading), recipe
    if recipe.format == "libsvm":  # The table stands in for text in which an absent value is 0.
        extra = 0 if content.in_memory else 2  # a label, and a row index
        if not recipe.width <= content.width <= recipe.width + extra:
            raise InputError(
                f"there are {plural(content.width, 'column')}; give {recipe.width:,}, one for each "
                "feature of training, or use LIBSVM text"
            )
        features = (Field(None, "number", means=(0.0,)),) * recipe.width
        recipe = replace(recipe, fields=(*features, Field(None, "label")))
    return apply_recipe(*match_columns(content, recipe, reading), recipe, reading), recipe


def _has_only_labels(data: bytes, recipe: Recipe | None) -> bool:
    """Whether a file to predict is LIBSVM text whose rows are all zero."""
    if recipe is None or recipe.format != "libsvm" or recipe.width == 1:
        return False
    return not re.search(rb"[,;|]|\S[ \t]+\S", data)


def _reading_like(
    recipe: Recipe, held_out: bool, missing: Missing | None, arguments: dict[str, Any]
) -> Reading:
    if missing == "drop" and not held_out:
        raise InputError(
            "`missing='drop'` would leave rows with no prediction; use `missing='mean'`."
        )
    if missing is None:
        missing = "mean" if recipe.missing == "drop" and not held_out else recipe.missing
    return Reading(recipe=recipe, needs_labels=held_out, missing=missing, **arguments)


def _scaled(table: Table, recipe: Recipe) -> Table:
    # A feature that training never used was constant there, and so becomes 0 like any such.
    return Table(recipe.scaling.apply(table.X), table.y) if recipe.scaling else table


@contextmanager
def _reporting(source: str | os.PathLike[str], reading: Reading) -> Iterator[None]:
    """Put the file's name on any error, and give the notices once it has been read."""
    path = os.fspath(source) if isinstance(source, os.PathLike) else source
    if not isinstance(path, str):
        raise InputError(f"source is {type(path).__name__}; give a path, or use svmqp.Dataset.")
    name = path if path and path.isprintable() else repr(path)
    if path == "-":
        name = "standard input"
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except MemoryError:
        raise InputError(f"{name}: there is not enough memory to read it; use fewer rows") from None
    for notice in reading.notices:
        warnings.warn(notice, Notice, stacklevel=5)
