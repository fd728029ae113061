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
from svmqp.files.labels import learn_labels, match_labels
from svmqp.files.pairs import Rows, parse_rows
from svmqp.files.recipe import Recipe
from svmqp.files.table import Table
from svmqp.linalg.arrays import Floats, Matrix, dense

# scikit-learn writes this if it is given a comment to write.
_DECLARED = re.compile(rb"(?:#.*+\n)*?# Column indices are zero-based")
_LABELLED = re.compile(rb"(?m)^[ \t]*+[^\s:#]++(?!:)")


def learn_libsvm(
    data: bytes,
    base: int | None,
    positive: str | float | None,
    precomputed: bool,
    notices: list[str],
) -> tuple[Table, Recipe]:
    """Read a training file, adding to `notices`."""
    rows = parse_rows(data)
    if rows.labels.missing.any():
        row = int(rows.labels.missing.argmax())
        if rows.labels.text(row):
            raise rows.labels.error(row, "is missing; fill it in or delete the row")
        raise InputError(
            f"{rows.labels.place(row)}: the label is missing; begin each line with its label"
        )
    y, labels = learn_labels(rows.labels, False, positive, notices)
    if precomputed:
        points = _points(rows)
        recipe = Recipe("libsvm", len(points), labels, precomputed=True, points=points)
        return Table(_kernel(rows, points), y), recipe
    if rows.X.nnz == 0:
        raise InputError("no row has a feature; write index:value pairs after each label")
    base = _base(rows, 0 if base is None and _DECLARED.match(data) else base, notices)
    width = rows.X.shape[1] - base
    X, _ = _features(rows.X, base, width)
    return Table(X, y), Recipe("libsvm", width, labels, index_base=base)


def libsvm_like(
    data: bytes, recipe: Recipe, base: int | None, held_out: bool, notices: list[str]
) -> Table:
    """Read LIBSVM text so that each index means what it did in training."""
    # With no labels, a row of zeros is an empty line.
    rows = parse_rows(data, blank_rows=not _LABELLED.search(data), serials=not recipe.precomputed)
    if (blank := (np.diff(rows.X.indptr) == 0) & (rows.labels.cells == 0)).any():
        place = rows.labels.place(int(blank.argmax()))
        notices.append(f"{plural(int(blank.sum()), 'empty line')} read as zeros, first {place}")
    y = match_labels(rows.labels, recipe.labels, held_out, notices)
    if recipe.precomputed:
        return Table(_kernel(rows, recipe.points or range(1, recipe.width + 1)), y)
    if base is not None or recipe.format == "table":
        base = _base(rows, base, notices)
    elif (base := recipe.index_base) and (rows.X.indices == 0).any():
        notices.append(
            "index 0 occurs, which training did not use; if only this file counts from 0, "
            "use --index-base 0"
        )
    return replace(sparse_like(rows.X, recipe, notices, base), y=y)


def sparse_like(X: Matrix, recipe: Recipe, notices: list[str], base: int = 0) -> Table:
    """A sparse matrix, which is used up, at the width of training."""
    if any(field.categories for field in recipe.fields):
        raise InputError("these rows are sparse, but training had categories; give a table like it")
    if recipe.precomputed and X.shape[1] != recipe.width:
        raise InputError(f"there are {X.shape[1]:,} columns; give one for each training row")
    X, beyond = _features(X, base, recipe.width)
    if beyond is not None:
        count = plural(int(np.count_nonzero(beyond)), "row")
        notices.append(f"features outside the {recipe.width:,} of training occur in {count}")
    return Table(X, None, beyond)


def _base(rows: Rows, given: int | None, notices: list[str]) -> int:
    X, zeros = rows.X, rows.X.indices == 0
    if not zeros.any():
        return 1 if given is None else given
    if given == 1:
        row = int(np.searchsorted(X.indptr, zeros.argmax(), side="right")) - 1
        raise InputError(f"{rows.labels.place(row)} has index 0; use --index-base 0")
    if given is None and np.array_equal(X.data[zeros], np.arange(1, X.shape[0] + 1)):
        notices.append(
            "index 0 numbers the rows, as in a kernel matrix; if this is one, "
            "use --kernel precomputed"
        )
    elif given is None:
        notices.append("index 0 occurs, so features are counted from 0")
    return 0


def _features(X: Matrix, base: int, width: int) -> tuple[Matrix, Floats | None]:
    """`width` columns from `base` on, and each row's sum of squares outside them. X is used up."""
    X.indices -= base
    outside = np.flatnonzero((X.indices < 0) | (X.indices >= width))
    with np.errstate(over="ignore"):
        squares = X.data[outside] ** 2
    beyond = np.bincount(np.searchsorted(X.indptr, outside, "right") - 1, squares, X.shape[0])
    X.data[outside], X.indices[outside] = 0, 0
    X.eliminate_zeros()
    inside = sparse.csr_array((X.data, X.indices, X.indptr), shape=(X.shape[0], width))
    return inside, beyond.astype(np.float64) if beyond.any() else None


def _points(rows: Rows) -> tuple[int, ...]:
    """Index 0 names the column of each row's own point."""
    serials, last = dense(narrowed(rows.X, np.array([0]))).ravel(), rows.X.shape[1] - 1
    wrong = (serials < 1) | (serials > last) | (serials != serials.round())
    if wrong.any():
        raise InputError(
            f"{rows.labels.place(int(wrong.argmax()))}: a row of a precomputed kernel must begin "
            f"with 0:N, where N is its number from 1 to {last}; add that or choose another --kernel"
        )
    return tuple(map(int, serials))


def _kernel(rows: Rows, points: Sequence[int]) -> Floats:
    """Each row's kernel values against the training points."""
    count, most = rows.X.shape[0], limits.MAX_KERNEL_ROWS
    if count * len(points) > most**2:
        raise InputError(
            f"the kernel matrix would be {count:,} × {len(points):,}, and the limit is "
            f"{most:,} × {most:,}; use fewer rows, or features with a built-in kernel"
        )
    if max(points) >= rows.X.shape[1]:
        raise InputError(
            f"no row has index {max(points):,}, a training point; give each row's kernel value "
            "against every training point, zeros included"
        )
    columns, order = np.unique(points, return_inverse=True)
    return dense(narrowed(rows.X, columns)[:, order])
