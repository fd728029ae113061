"""Read a training file, and read other data in the same way."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from scipy import sparse

from svmqp.core import validation
from svmqp.core.errors import InputError, Notice
from svmqp.files import frames
from svmqp.files.apply_encoding import apply_encoding
from svmqp.files.delimited import text_grid
from svmqp.files.fit_encoding import fit_encoding
from svmqp.files.libsvm import apply_libsvm, apply_sparse, fit_libsvm
from svmqp.files.libsvm_syntax import is_libsvm
from svmqp.files.recipe import Recipe
from svmqp.files.scaling import fit_scaling
from svmqp.files.source import as_utf8, read_bytes
from svmqp.files.table import Grid, Missing, ReadOptions, Table

_FORMAT_OPTIONS = ("header", "delimiter", "decimal", "encoding", "sheet", "index_base")
_COLUMN_OPTIONS = ("label", "drop", "categorical")


def read_training(source: str | os.PathLike[str], **arguments: Any) -> tuple[Table, Recipe]:
    """The table in a file, and how it was made. The arguments are the fields of `ReadOptions`."""
    options = ReadOptions(**arguments)
    with _reading(source) as notices:
        content = _open(os.fspath(source), options, None, notices)
        if isinstance(content, Grid):
            table, recipe = fit_encoding(content, options, notices)
        else:
            table, recipe = fit_libsvm(content, options, notices)
        del content  # Scaling needs the room.
        recipe = replace(recipe, scaling=fit_scaling(table.X, options.scale))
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
    options = ReadOptions(missing=_policy(missing, recipe, held_out), **arguments)
    with _reading(source) as notices:
        content = _open(os.fspath(source), options, recipe, notices)
        if isinstance(content, Grid):
            return _scaled(apply_encoding(content, recipe, options, held_out, notices), recipe)
        return _scaled(apply_libsvm(content, recipe, options.index_base, held_out, notices), recipe)


def code_like(
    data: Any, recipe: Recipe, *, missing: Missing | None = None, **arguments: Any
) -> Table:
    """Treat a DataFrame, array or sparse matrix of raw columns as `read_like` treats a file.

    A vector is one feature, as in `Dataset`. A sparse matrix may be of any width.
    """
    options = ReadOptions(missing=_policy(missing, recipe, held_out=False), **arguments)
    with _reading("X") as notices:
        if sparse.issparse(data):
            options.refuse("a sparse matrix", _COLUMN_OPTIONS)
            table = apply_sparse(validation.matrix("X", data).copy(), recipe, notices)
            return _scaled(table, recipe)
        grid = frames.memory_grid(data, recipe.decimal)
        if recipe.format == "libsvm" and grid.width != recipe.width:
            raise InputError(f"there are {grid.width:,} columns; give {recipe.width:,}")
        return _scaled(apply_encoding(grid, recipe, options, False, notices), recipe)


def _open(
    path: str, options: ReadOptions, recipe: Recipe | None, notices: list[str]
) -> Grid | bytes:
    """A table's grid, or LIBSVM text. The content tells which, and the name does not matter."""

    def accept(kind: str, *used: str) -> None:
        # The options for a training file also reach a held-out file, which may be of another kind.
        if recipe is None:
            options.refuse(kind, [name for name in _FORMAT_OPTIONS if name not in used])

    built_in = frames.BUILT_IN.get(path.replace("_", "-"))
    if built_in and not Path(path).is_file():
        accept("a built-in data set")
        return built_in()
    data = read_bytes(path)
    if data.startswith(b"PAR1\x15"):
        accept("Parquet", "decimal")
        return frames.parquet_grid(data, options.decimal)
    if data.startswith(b"PK\x03\x04"):
        accept("a workbook", "header", "decimal", "sheet")
        data, mark = frames.sheet_text(data, options.sheet, options.decimal, notices)
        return text_grid(data, replace(options, delimiter="tab", decimal=mark), recipe, notices)
    data = as_utf8(data, options.encoding, notices)
    if options.delimiter is None and (is_libsvm(data) or _has_only_labels(data, recipe)):
        accept("LIBSVM text", "encoding", "index_base")
        options.refuse("LIBSVM text", _COLUMN_OPTIONS)
        return data
    accept("delimited text", "header", "delimiter", "decimal", "encoding")
    if recipe and recipe.width == 1:
        data = re.sub(rb'(?m)^""$', b"?", data)  # how pandas writes a lone missing cell
    return text_grid(data, options, recipe, notices)


def _has_only_labels(data: bytes, recipe: Recipe | None) -> bool:
    """Whether a file to predict is LIBSVM text whose rows are all zero."""
    if recipe is None or recipe.format != "libsvm" or recipe.width == 1:
        return False
    return not re.search(rb"[,;|]|\S[ \t]+\S", data)


def _policy(missing: Missing | None, recipe: Recipe, held_out: bool) -> Missing:
    if missing is None:
        return "mean" if recipe.missing == "drop" and not held_out else recipe.missing
    if missing == "drop" and not held_out:
        raise InputError(
            "`missing='drop'` would leave rows with no prediction; use `missing='mean'`."
        )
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
    name = path if path and path.isprintable() else repr(path)
    if path == "-":
        name = "standard input"
    notices: list[str] = []
    try:
        yield notices
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except MemoryError:
        raise InputError(f"{name}: there is not enough memory to read it; use fewer rows") from None
    for notice in notices:
        warnings.warn(notice, Notice, stacklevel=5)
