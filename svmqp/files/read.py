"""Read a training file, and read other data in the same way."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from scipy import sparse

from svmqp.core import validation
from svmqp.core.errors import InputError, Notice
from svmqp.files.builtin import BUILT_IN
from svmqp.files.delimited import learn_table, table_like
from svmqp.files.layout import Grid, find_grid
from svmqp.files.libsvm import is_libsvm, learn_libsvm, libsvm_like
from svmqp.files.recipe import Recipe
from svmqp.files.records import split_records
from svmqp.files.scaling import Scale, fit_scaling
from svmqp.files.table import Missing, Table
from svmqp.files.text import read_lines


def read_training(
    source: str | os.PathLike[str],
    *,
    precomputed: bool = False,
    label: str | int | None = None,
    positive: str | float | None = None,
    drop: Sequence[str | int] = (),
    missing: Missing = "error",
    scale: Scale = "none",
) -> tuple[Table, Recipe]:
    """The table in a file, and how it was made. The arguments are those of `load`."""
    validation.choice("scale", scale, get_args(Scale))
    validation.choice("missing", missing, get_args(Missing))
    if precomputed and scale != "none":
        raise InputError(f"scale is {scale!r}, but a kernel matrix has no features; leave it out.")
    drop = [drop] if isinstance(drop, str | int) else drop
    with _reading(source) as notices:
        content = _open(source, notices)
        if isinstance(content, Grid):
            table, recipe = learn_table(
                content,
                notices,
                label=label,
                positive=positive,
                drop=drop,
                missing=missing,
                precomputed=precomputed,
            )
        elif label is not None or drop:
            raise InputError("LIBSVM text has no columns to choose; leave out --label and --drop")
        else:
            table, recipe = learn_libsvm(
                content, notices, positive=positive, precomputed=precomputed
            )
        recipe = replace(recipe, scaling=fit_scaling(table.X, scale))
        return _scaled(table, recipe), recipe


def read_like(
    source: str | os.PathLike[str],
    recipe: Recipe,
    *,
    held_out: bool = False,
    missing: Missing | None = None,
) -> Table:
    """Read a file as the training file was read.

    Parameters
    ----------
    held_out
        Whether the file is for scoring, so that it must have labels and may lose incomplete rows.
        Otherwise labels are optional, and the table has one row for each row of the file.
    missing
        By default as in training, except that rows to predict are filled and never dropped.
    """
    with _reading(source) as notices:
        content = _open(source, notices)
        if isinstance(content, Grid):
            table = table_like(content, recipe, missing or recipe.missing, held_out, notices)
        else:
            table = libsvm_like(content, recipe, notices)
        if held_out and table.y is None:
            raise InputError("there are no labels to score against; add the label's column")
        return _scaled(table, recipe)


def code_like(data: Any, recipe: Recipe, *, missing: Missing | None = None) -> Table:
    """Treat a DataFrame, array or sparse matrix of raw columns as `read_like` treats a file."""
    if recipe.format == "libsvm" or sparse.issparse(data):
        return _scaled(Table(validation.matrix("X", data), None), recipe)
    import pandas as pd

    frame = pd.DataFrame(data)
    names = [*map(str, frame.columns)] if hasattr(data, "columns") else None
    columns = [tuple(map(str, column)) for _, column in frame.items()]
    grid = Grid(names, columns, list(range(1, len(frame) + 1)))
    with _reading("X") as notices:
        return _scaled(table_like(grid, recipe, missing or recipe.missing, False, notices), recipe)


def _scaled(table: Table, recipe: Recipe) -> Table:
    return Table(recipe.scaling.apply(table.X), table.y) if recipe.scaling else table


def _open(source: str | os.PathLike[str], notices: list[str]) -> Grid | list[str]:
    path = os.fspath(source)
    built_in = BUILT_IN.get(path.replace("_", "-"))
    if built_in and not Path(path).is_file():
        return built_in()
    lines = read_lines(path, notices)
    return lines if is_libsvm(lines) else find_grid(split_records(lines), notices)


@contextmanager
def _reading(source: str | os.PathLike[str]) -> Iterator[list[str]]:
    """Put the file's name on any error, and give the notices once it has been read."""
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"source is {type(source).__name__}; give a path, or use svmqp.Dataset.")
    path = os.fspath(source)
    name = "standard input" if path == "-" else path if path.isprintable() and path else repr(path)
    notices: list[str] = []
    try:
        yield notices
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except MemoryError:
        raise InputError(f"{name}: there is not enough memory to read it; use fewer rows") from None
    for notice in notices:
        warnings.warn(notice, Notice, stacklevel=5)
