"""What the rows of LIBSVM text mean: features counted from 0 or 1, or a kernel matrix."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from svmqp.core import limits
from svmqp.core.embedding import narrowed
from svmqp.core.errors import InputError
from svmqp.display.words import plural
from svmqp.files.column import Column
from svmqp.files.labels import apply_labels, fit_labels
from svmqp.files.libsvm_syntax import parse_rows
from svmqp.files.recipe import Recipe
from svmqp.files.table import ReadOptions, Table
from svmqp.linalg.arrays import Floats, Matrix, dense

# scikit-learn writes this if it is given a comment to write.
_DECLARED_ZERO_BASED = re.compile(rb"(?:#.*\n)*?# Column indices are zero-based")
_LABELLED_LINE = re.compile(rb"(?m)^[ \t]*[^\s:#]+[\s#]")


def fit_libsvm(data: bytes, options: ReadOptions, notices: list[str]) -> tuple[Table, Recipe]:
    """Read a training file, adding to `notices`."""
    X, column = parse_rows(data)
    if column.missing.any():
        row = int(column.missing.argmax())
        if column.text(row):
            raise column.error(column.missing, "is missing; fill it in or delete the row")
        raise InputError(f"{column.place(row)}: the label is missing; begin the line with it")
    y, labels = fit_labels(column, False, options.positive, notices)
    if options.precomputed:
        points = _points(X, column)
        recipe = Recipe("libsvm", len(points), labels, precomputed=True, points=points)
        return Table(_kernel(X, points), y), recipe
    if X.nnz == 0:
        raise InputError("no row has a feature; write index:value pairs after each label")
    given = options.index_base
    if given is None and _DECLARED_ZERO_BASED.match(data):
        given = 0
    base = _index_base(X, column, given, notices)
    width = X.shape[1] - base
    return Table(_features(X, base, width).X, y), Recipe("libsvm", width, labels, index_base=base)


def apply_libsvm(
    data: bytes, recipe: Recipe, base: int | None, held_out: bool, notices: list[str]
) -> Table:
    """Read LIBSVM text so that each index means what it did in training."""
    if recipe.precomputed:  # What follows "0:" may be anything.
        data = re.sub(rb"(?<!\S)0:\S+", b"0:0", data)
    # With no labels, a row of zeros is an empty line.
    X, column = parse_rows(data, keep_empty=not _LABELLED_LINE.search(data))
    without_pairs = np.flatnonzero(np.diff(X.indptr) == 0).tolist()
    empty = [row for row in without_pairs if not column.text(row)]
    if empty:
        count = plural(len(empty), "empty line")
        notices.append(f"{count} read as zeros, first {column.place(empty[0])}")
    y = apply_labels(column, recipe.labels, held_out, notices)
    if recipe.precomputed:
        return Table(_kernel(X, recipe.points or range(1, recipe.width + 1)), y)
    if base is not None or recipe.format == "table":
        base = _index_base(X, column, base, notices)
    else:
        base = recipe.index_base
        if base == 1 and (X.indices == 0).any():
            notices.append(
                "index 0 occurs, which training did not use; if only this file counts from 0, "
                "use `index_base=0`"
            )
    return replace(apply_sparse(X, recipe, notices, base), y=y)


def apply_sparse(X: Matrix, recipe: Recipe, notices: list[str], base: int = 0) -> Table:
    """A sparse matrix, which is overwritten, at the width of training."""
    if any(field.categories for field in recipe.fields):
        raise InputError("these rows are sparse, but training had categories; give a table like it")
    if recipe.precomputed and X.shape[1] != recipe.width:
        raise InputError(f"there are {X.shape[1]:,} columns; give one for each training row")
    table = _features(X, base, recipe.width)
    if table.beyond is not None:
        count = plural(int(np.count_nonzero(table.beyond)), "row")
        notices.append(f"features outside the {recipe.width:,} of training occur in {count}")
    return table


def _index_base(X: Matrix, labels: Column, given: int | None, notices: list[str]) -> int:
    zeros = X.indices == 0
    if not zeros.any():
        return 1 if given is None else given
    if given == 1:
        row = int(np.searchsorted(X.indptr, zeros.argmax(), side="right")) - 1
        raise InputError(f"{labels.place(row)} has index 0; use `index_base=0`")
    if given is None and np.array_equal(X.data[zeros], np.arange(1, X.shape[0] + 1)):
        notices.append(
            "index 0 numbers the rows, as in a kernel matrix; if this is one, "
            "use `kernel=Precomputed()`"
        )
    elif given is None:
        notices.append("index 0 occurs, so features are counted from 0")
    return 0


def _features(X: Matrix, base: int, width: int) -> Table:
    """`width` columns from `base` on, and the sums of squares outside them. X is overwritten."""
    X.indices -= base
    outside = np.flatnonzero((X.indices < 0) | (X.indices >= width))
    with np.errstate(over="ignore"):
        squares = X.data[outside] ** 2
    beyond = np.bincount(np.searchsorted(X.indptr, outside, "right") - 1, squares, X.shape[0])
    X.data[outside], X.indices[outside] = 0, 0
    X.eliminate_zeros()
    inside = sparse.csr_array((X.data, X.indices, X.indptr), shape=(X.shape[0], width))
    return Table(inside, None, beyond.astype(np.float64) if beyond.any() else None)


def _points(X: Matrix, labels: Column) -> tuple[int, ...]:
    """Index 0 names the column of each row's own point."""
    numbers, last = dense(narrowed(X, np.array([0]))).ravel(), X.shape[1] - 1
    wrong = (numbers < 1) | (numbers > last) | (numbers != numbers.round())
    if wrong.any():
        raise InputError(
            f"{labels.place(int(wrong.argmax()))}: a row of a precomputed kernel must begin with "
            f"0:N, where N is its number from 1 to {last}; add that or choose another `kernel=...`"
        )
    return tuple(map(int, numbers))


def _kernel(X: Matrix, points: Sequence[int]) -> Floats:
    """Each row's kernel values against the training points."""
    rows, most = X.shape[0], limits.MAX_KERNEL_ROWS
    if rows * len(points) > most**2:
        raise InputError(
            f"the kernel matrix would be {rows:,} × {len(points):,}, and the limit is "
            f"{most:,} × {most:,}; use fewer rows, or features with a built-in kernel"
        )
    if max(points) >= X.shape[1]:
        raise InputError(
            f"no row has index {max(points):,}, a training point; give each row's kernel value "
            "against every training point, zeros included"
        )
    columns, order = np.unique(points, return_inverse=True)
    return dense(narrowed(X, columns)[:, order])
