"""A training table: choose the label and the features, code them, and record how."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.core import limits
from svmqp.core.errors import InputError
from svmqp.display.words import listed, plural, quoted
from svmqp.files import column_kinds
from svmqp.files.column import Column
from svmqp.files.labels import fit_labels
from svmqp.files.recipe import Field, Recipe
from svmqp.files.table import Grid, Missing, ReadOptions, Table
from svmqp.linalg.arrays import Floats

_LABEL_NAMES = {"label", "class", "target", "outcome"}


def fit_encoding(grid: Grid, options: ReadOptions, notices: list[str]) -> tuple[Table, Recipe]:
    """Code a training table, adding to `notices`."""
    forced = grid.find_all(options.categorical, "categorical", notices)
    target, kept = _choose_columns(grid, options, notices)
    *columns, label = grid.read([*kept, target], {target, *forced})
    label = replace(label, remedy=", or choose another `label=...`")
    columns = _features(grid, columns, forced, notices)
    # Decided on all the rows, so that a slip is found even in a row that is to be dropped.
    coded = {c.position for c in columns if _is_categorical(c, forced, options.precomputed)}
    if label.missing.all():
        raise InputError(f"{label.title} has no values; fill it in{label.remedy}")
    *columns, label = handle_missing([*columns, label], options.missing, True, notices)
    y, labels = fit_labels(label, target in forced, options.positive, notices)

    fields = [
        Field(name, "label" if j == target else "dropped") for j, name in enumerate(grid.names)
    ]
    values = []
    for column in columns:
        j = column.position
        fields[j], cells = _fit_field(column, j in coded, notices)
        _check_feature(column, fields[j].categories, j in forced or options.precomputed, notices)
        values.append(cells)
    if coded:
        shown = [f"{grid.title(j)} into {len(fields[j].categories)}" for j in sorted(coded)]
        notices.append(f"categories were one-hot coded: {listed(shown)}")
    X = build_matrix(columns, [field for field in fields if field.means], values)
    if options.precomputed and X.shape[0] != X.shape[1]:
        raise InputError(
            f"a precomputed kernel must be square, but this is {len(X):,} × {X.shape[1]:,} beside "
            "the label; use `drop=...` for other columns, or choose another `kernel=...`"
        )
    return Table(X, y), Recipe(
        "table", X.shape[1], labels, options.precomputed, (*fields,), options.missing, label.mark
    )


def handle_missing(
    columns: list[Column], missing: Missing, last_is_label: bool, notices: list[str]
) -> list[Column]:
    """Refuse missing cells, drop their rows, or leave them for `build_matrix` to fill."""
    if missing == "mean" and last_is_label and columns[-1].missing.any():
        fault = "is a missing label, which no mean can replace; use `missing='drop'`"
        raise columns[-1].error(columns[-1].missing, fault)
    counts = [int(np.count_nonzero(column.missing)) for column in columns]
    if not any(counts):
        return columns
    incomplete = reduce(np.logical_or, (column.missing for column in columns))
    row = int(incomplete.argmax())
    first = next(column for column in columns if column.missing[row])
    extent = f"{plural(sum(counts), 'missing cell')} in {plural(int(incomplete.sum()), 'row')}"
    if missing == "error":
        remedy = "`missing='drop'` or `missing='mean'`" if last_is_label else "`missing='mean'`"
        raise first.error(incomplete, f"is missing ({extent}); use {remedy}")
    if missing == "mean":
        notices.append(f"filled {extent} with training means, the first on {first.place(row)}")
        return columns
    if incomplete.all():
        worst = columns[int(np.argmax(counts))]
        raise InputError(
            f"every row has a missing cell, most often in {worst.title}; "
            f"use `missing='mean'`{worst.remedy}"
        )
    notices.append(
        f"dropped {incomplete.sum():,} of {len(incomplete):,} rows for missing cells, "
        f"the first on {first.place(row)}"
    )
    return [column.select(~incomplete) for column in columns]


def build_matrix(
    columns: list[Column], fields: list[Field], values: Sequence[NDArray[Any]]
) -> Floats:
    """Numbers as they are, indices of categories one-hot coded, and means for missing cells."""
    rows, widths = len(values[0]), [len(field.means) for field in fields]
    if rows * sum(widths) > limits.MAX_DENSE_CELLS:
        widest = columns[int(np.argmax(widths))]
        raise InputError(
            f"one-hot coding would make {rows:,} × {sum(widths):,} cells (the limit is "
            f"{limits.MAX_DENSE_CELLS:,}), most for {widest.title} with values such as "
            f"{quoted(widest.text(0))}; use fewer rows or categories{widest.remedy}"
        )
    X = np.zeros((rows, sum(widths)))
    blocks = np.split(X, np.cumsum(widths)[:-1], axis=1)
    # A band of rows at a time stays in the cache while every column is written.
    for band in (slice(top, top + 4096) for top in range(0, rows, 4096)):
        for block, field, cells in zip(blocks, fields, values, strict=True):
            if field.categories:
                known = np.flatnonzero(cells[band] >= 0)
                block[band][known, cells[band][known]] = 1
            else:
                block[band, 0] = cells[band]
    for block, field, column in zip(blocks, fields, columns, strict=True):
        if column.missing.any():
            block[column.missing] = field.means
    return X


def _choose_columns(grid: Grid, options: ReadOptions, notices: list[str]) -> tuple[int, list[int]]:
    """The positions of the label and of the other columns that are not dropped, from 0."""
    dropped = grid.find_all(options.drop, "drop", notices)
    kept = [j for j in range(grid.width) if j not in dropped]
    if options.label is None:
        likely = [j for j in kept if (grid.names[j] or "").lower() in _LABEL_NAMES]
        if likely and kept[-1] not in likely:
            notices.append(
                f"the label is the last, {grid.title(kept[-1])}; "
                f"`label={likely[0] + 1}` chooses {grid.title(likely[0])}"
            )
        return max(kept, default=0), kept[:-1]
    target = grid.find(options.label, "label", notices)
    if target in dropped:
        raise InputError(f"{grid.title(target)} is the label; take it out of `drop=...`")
    return target, [j for j in kept if j != target]


def _features(
    grid: Grid, columns: list[Column], forced: set[int], notices: list[str]
) -> list[Column]:
    """The columns that are neither empty nor a row index, each with the way to leave it out."""
    kept: list[Column] = []
    # An index may follow an empty margin or, in a frame that was saved twice, another index.
    for skipped, column in enumerate(columns):
        j = column.position
        may_be_index = not kept and j == skipped and j not in forced and column is not columns[-1]
        is_row_names = j == 0 and grid.has_row_names
        if column.missing.all():
            notices.append(f"{column.title} is empty and was left out")
        elif may_be_index and (is_row_names or column_kinds.is_row_index(column)):
            remedy = "" if column.name else "; to keep it, name it in a header"
            notices.append(f"{column.title} is a saved row index and was left out{remedy}")
        else:
            kept.append(replace(column, remedy=f", or leave the column out with `drop={j + 1}`"))
    if not kept:
        raise InputError("no feature is left beside the label; check the columns and `drop=...`")
    return kept


def _is_categorical(column: Column, forced: set[int], precomputed: bool) -> bool:
    """A column that is not categorical must hold numbers."""
    if precomputed:
        column.numbers()
    elif column.position in forced or column_kinds.holds_categories(column):
        return True
    else:
        column_kinds.with_categorical_remedy(column).numbers()
    return False


def _fit_field(column: Column, categorical: bool, notices: list[str]) -> tuple[Field, NDArray[Any]]:
    """How a column is coded, and its numbers or the indices of its categories."""
    if categorical:
        names, codes = column.categories(notices)
        counts = np.bincount(codes[codes >= 0])
        return Field(column.name, "category", names, (*(counts / counts.sum()).tolist(),)), codes
    present = column.values[~column.missing] if column.missing.any() else column.values
    # Dividing first keeps the sum finite. Rounding must not make a constant column vary.
    with np.errstate(over="ignore"):
        mean = min(max((present / len(present)).sum(), present.min()), present.max())
    return Field(column.name, "number", means=(float(mean),)), column.values


def _check_feature(
    column: Column, categories: tuple[str, ...], trusted: bool, notices: list[str]
) -> None:
    """Name a column that is probably no feature, and refuse one with too many categories."""
    number, count = column.position + 1, len(categories)
    if count > limits.MAX_CATEGORIES:
        raise InputError(
            f"{column.title} has {count:,} different values such as {quoted(column.text(0))}, and "
            f"the limit is {limits.MAX_CATEGORIES:,} categories; group them{column.remedy}"
        )
    kind = None if trusted else column_kinds.suspected_kind(column, categories)
    if kind and count > limits.MAX_SUSPECT_CATEGORIES:
        raise InputError(
            f"{column.title} looks like {kind}, with {count:,} different values; leave it out "
            f"with `drop={number}`, or one-hot code it with `categorical={number}`"
        )
    if kind:
        notices.append(f"{column.title} looks like {kind}; `drop={number}` leaves it out")
