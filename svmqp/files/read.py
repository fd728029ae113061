"""Read a training file, and read other data in the same way."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, get_args

import numpy as np
from scipy import sparse

from svmqp.core import validation
from svmqp.core.errors import InputError, Notice
from svmqp.files.content import open_source
from svmqp.files.dialect import Dialect
from svmqp.files.grid import Grid, frame_grid
from svmqp.files.learn import learn_table
from svmqp.files.libsvm import learn_libsvm, libsvm_like, sparse_like
from svmqp.files.like import table_like
from svmqp.files.numerals import squeezed
from svmqp.files.recipe import Recipe
from svmqp.files.scaling import Scale, fit_scaling
from svmqp.files.table import Choices, Missing, Table

_NO_COLUMNS = "LIBSVM text has no columns to choose; leave out --label, --drop and --categorical"


def read_training(
    source: str | os.PathLike[str],
    *,
    precomputed: bool = False,
    label: str | int | None = None,
    positive: str | float | None = None,
    drop: Sequence[str | int] = (),
    categorical: Sequence[str | int] = (),
    missing: Missing = "error",
    scale: Scale = "none",
    **written: Any,
) -> tuple[Table, Recipe]:
    """The table in a file, and how it was made. The arguments are those of `load`."""
    validation.choice("scale", scale, get_args(Scale))
    validation.choice("missing", missing, get_args(Missing))
    if precomputed and scale != "none":
        raise InputError(f"scale is {scale!r}, but a kernel matrix has no features; leave it out.")
    dialect = Dialect(**written)
    choices = Choices(
        missing=missing,
        label=label,
        drop=_several(drop),
        positive=positive,
        categorical=_several(categorical),
        precomputed=precomputed,
    )
    with _reading(source) as notices:
        content = open_source(os.fspath(source), dialect, None, notices)
        if isinstance(content, Grid):
            table, recipe = learn_table(content, choices, notices)
        elif choices.name_columns:
            raise InputError(_NO_COLUMNS)
        else:
            table, recipe = learn_libsvm(
                content, dialect.index_base, positive, precomputed, notices
            )
        del content
        recipe = replace(recipe, scaling=fit_scaling(table.X, scale))
        return _scaled(table, recipe), recipe


def read_like(
    source: str | os.PathLike[str],
    recipe: Recipe,
    *,
    held_out: bool = False,
    missing: Missing | None = None,
    label: str | int | None = None,
    drop: Sequence[str | int] = (),
    **written: Any,
) -> Table:
    """Read a file as the training file was read.

    Parameters
    ----------
    held_out
        Whether the file is for scoring, so that it must have labels and may lose incomplete rows.
        Otherwise labels are optional, and the table has one row for each row of the file.
    missing
        By default as in training, except that rows to predict are filled and never dropped.
    label, drop
        Columns of this file, for when they cannot be told from training's.
    **written
        The arguments of `load` that say how this file is written, from `header` on.
    """
    dialect = Dialect(**written)
    choices = Choices(missing=_policy(missing, recipe, held_out), label=label, drop=_several(drop))
    with _reading(source) as notices:
        content = open_source(os.fspath(source), dialect, recipe, notices)
        if isinstance(content, Grid):
            table = table_like(content, recipe, choices, held_out, notices)
        elif choices.name_columns:
            raise InputError(_NO_COLUMNS)
        else:
            table = libsvm_like(content, recipe, dialect.index_base, held_out, notices)
        return _scaled(table, recipe)


def code_like(
    data: Any,
    recipe: Recipe,
    *,
    missing: Missing | None = None,
    label: str | int | None = None,
    drop: Sequence[str | int] = (),
) -> Table:
    """Treat a DataFrame, array or sparse matrix of raw columns as `read_like` treats a file.

    A vector is one feature, as in `Dataset`. A sparse matrix may be of any width.
    """
    policy = _policy(missing, recipe, held_out=False)
    choices = Choices(missing=policy, label=label, drop=_several(drop))
    with _reading("X") as notices:
        if sparse.issparse(data):
            if choices.name_columns:
                raise InputError("a sparse matrix holds only features; leave out label and drop")
            table = sparse_like(validation.matrix("X", data).copy(), recipe, notices)
        else:
            grid = _grid(data, recipe)
            if recipe.format == "libsvm" and grid.width != recipe.width:
                raise InputError(f"there are {grid.width:,} columns; give {recipe.width:,}")
            table = table_like(grid, recipe, choices, False, notices)
        return _scaled(table, recipe)


def _grid(data: Any, recipe: Recipe) -> Grid:
    import pandas as pd

    try:
        if isinstance(data, np.ndarray) and data.dtype == np.bool_:
            data = data.astype(np.float64)
        elif not isinstance(data, pd.DataFrame | pd.Series | np.ndarray | dict):
            names = getattr(data, "columns", None)
            data = pd.DataFrame(np.array(data, dtype=object), columns=names)
        frame = pd.DataFrame(data).infer_objects()
    except (TypeError, ValueError):
        raise InputError("this is not a table; give rows of equal length") from None
    if isinstance(frame.columns, pd.RangeIndex):
        return frame_grid(frame, [None] * frame.shape[1], recipe.decimal)
    return frame_grid(frame, [squeezed(str(name)) for name in frame.columns], recipe.decimal)


def _several(columns: Any) -> list[str | int]:
    if columns is None:
        return []
    return (
        [*columns] if isinstance(columns, Iterable) and not isinstance(columns, str) else [columns]
    )


def _policy(missing: Missing | None, recipe: Recipe, held_out: bool) -> Missing:
    if missing is None:
        return "mean" if recipe.missing == "drop" and not held_out else recipe.missing
    validation.choice("missing", missing, get_args(Missing))
    if missing == "drop" and not held_out:
        raise InputError("--missing drop would leave rows with no prediction; use --missing mean.")
    return missing


def _scaled(table: Table, recipe: Recipe) -> Table:
    # A feature that training never used was constant there, and so becomes 0 like any such.
    return Table(recipe.scaling.apply(table.X), table.y) if recipe.scaling else table


@contextmanager
def _reading(source: str | os.PathLike[str]) -> Iterator[list[str]]:
    """Put the file's name on any error, and give the notices once it has been read."""
    path = os.fspath(source) if isinstance(source, os.PathLike) else source
    if not isinstance(path, str):
        raise InputError(f"source is {type(path).__name__}; give a path, or use svmqp.Dataset.")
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
