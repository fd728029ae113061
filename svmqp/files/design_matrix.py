"""From a table's columns to the matrix X and the labels y.

`fit_recipe` decides how a training table is coded. `apply_recipe` then codes any table by that
recipe, the training table included.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.core import limits
from svmqp.core.errors import InputError
from svmqp.core.feature_space import blocks
from svmqp.display.words import listed, plural, quoted
from svmqp.files.column import Column, Mark, meaning
from svmqp.files.column_kinds import holds_categories, is_row_index, suspected_kind
from svmqp.files.labels import code_labels, fit_labels
from svmqp.files.recipe import Field, Recipe
from svmqp.files.table import Grid, Reading, Table
from svmqp.linalg.arrays import Indices

_LABEL_NAMES = {"label", "class", "target", "outcome"}


def fit_recipe(grid: Grid, reading: Reading) -> tuple[list[Column], Column, Recipe]:
    """A training table's features and label, and how to code them."""
    forced = grid.find_all(reading, "categorical")
    target, kept = _choose_columns(grid, reading)
    *columns, label = grid.read([*kept, target], {target, *forced})
    label = replace(label, remedy=", or choose another `label=...`")
    columns = _features(grid, columns, forced, reading)
    # Decided on all the rows, so that a typo is found even in a row that is to be dropped.
    one_hot = []
    for column in columns:
        if not reading.precomputed and (column.position in forced or holds_categories(column)):
            one_hot.append(column.position)
        else:
            column.numbers(may_be_categories=not reading.precomputed)
    if label.is_empty:
        raise InputError(f"{label.title} has no values; fill it in{label.remedy}")
    *columns, label = handle_missing([*columns, label], reading)
    labels = fit_labels(label, target in forced, reading)

    fields = [Field(name, "dropped") for name in grid.names]
    fields[target] = Field(label.name, "label")
    for column in columns:
        j = column.position
        counts = column.categories(reading.notice) if j in one_hot else {}
        column.require_few(len(counts), limits.MAX_CATEGORIES, "categories")
        if j not in forced and not reading.precomputed:
            _check_is_feature(column, tuple(counts), reading)
        fields[j] = _fit_field(column, counts)
    if one_hot:
        shown = [f"{grid.title(j)} into {len(fields[j].categories)}" for j in one_hot]
        reading.notice(f"categories were one-hot coded: {listed(shown)}")
    rows, width = len(label.cells), sum(len(field.means) for field in fields)
    if reading.precomputed and rows != width:
        raise InputError(
            f"a precomputed kernel must be square, but this is {rows:,} × {width:,} beside "
            "the label; use `drop=...` for other columns, or choose another `kernel=...`"
        )
    recipe = Recipe("table", width, labels, reading.precomputed, tuple(fields), reading.missing)
    return columns, label, replace(recipe, decimal=label.mark)


def handle_missing(columns: list[Column], reading: Reading) -> list[Column]:
    """Refuse missing cells, drop their rows, or leave them for `apply_recipe` to fill.

    If the file needs labels, they are the last column.
    """
    with_gaps = [column for column in columns if column.missing_count]
    if not with_gaps:
        return columns
    if reading.missing == "mean" and reading.needs_labels:
        fault = "is a missing label, which no mean can replace; use `missing='drop'`"
        columns[-1].refuse(columns[-1].missing, fault)
    incomplete = np.any([column.missing for column in with_gaps], axis=0)
    first = min(with_gaps, key=lambda column: int(column.missing.argmax()))
    place = first.place(incomplete)
    lost = int(np.count_nonzero(incomplete))
    cells = sum(column.missing_count for column in with_gaps)
    extent = f"{plural(cells, 'missing cell')} in {plural(lost, 'row')}"
    if reading.missing == "error":
        other = "`missing='drop'` or " if reading.needs_labels else ""
        first.refuse(incomplete, f"is missing ({extent}); use {other}`missing='mean'`")
    if reading.missing == "mean":
        reading.notice(f"filled {extent} with training means, the first on {place}")
        return columns
    if incomplete.all():
        worst = max(with_gaps, key=lambda column: column.missing_count)
        raise InputError(
            f"every row has a missing cell, most often in {worst.title}; "
            f"use `missing='mean'`{worst.remedy}"
        )
    rows = len(incomplete)
    reading.notice(f"dropped {lost:,} of {rows:,} rows for missing cells, the first on {place}")
    kept = np.flatnonzero(~incomplete)
    lines = first.lines.take(kept)
    return [column.select(kept, lines) for column in columns]


def apply_recipe(
    columns: list[Column], label: Column | None, recipe: Recipe, reading: Reading
) -> Table:
    """Numbers as they are, categories one-hot coded, and means for missing cells."""
    y = code_labels(label, recipe.labels, reading) if label else None
    fields = [field for field in recipe.fields if field.means]
    rows, widths = len(columns[0].cells), [len(field.means) for field in fields]
    if rows * recipe.width > limits.MAX_DENSE_CELLS:
        widest = columns[int(np.argmax(widths))]
        raise InputError(
            f"one-hot coding would make {rows:,} × {recipe.width:,} cells (the limit is "
            f"{limits.MAX_DENSE_CELLS:,}), most for {widest.title} with values such as "
            f"{quoted(widest.text(0))}; use fewer rows or categories{widest.remedy}"
        )
    starts = [0, *accumulate(widths[:-1])]
    values: list[NDArray[Any]] = [
        _codes(column, field, recipe.decimal, reading) if field.categories else column.numbers()
        for field, column in zip(fields, columns, strict=True)
    ]
    X = np.zeros((rows, recipe.width))
    # A block of rows stays in the processor's cache while it is filled.
    for block in blocks(rows, recipe.width):
        for start, field, cells in zip(starts, fields, values, strict=True):
            if field.categories:
                known = block.start + np.flatnonzero(cells[block] >= 0)
                X[known, start + cells[known]] = 1
            else:
                X[block, start] = cells[block]
    for start, field, column in zip(starts, fields, columns, strict=True):
        if column.missing_count:
            X[column.missing, start : start + len(field.means)] = field.means
    return Table(X, y)


def _codes(column: Column, field: Field, mark: Mark, reading: Reading) -> Indices:
    """Each cell's place among training's categories, or −1."""
    codes = column.codes([meaning(name, mark) for name in field.categories])
    unseen = (codes < 0) & ~column.missing
    if unseen.any():
        count, first = plural(int(unseen.sum()), "row"), column.text(int(unseen.argmax()))
        reading.notice(
            f"{column.title} has a category that training did not have in {count}, first "
            f"{quoted(first)} on {column.place(unseen)}; it counts as none of the known ones"
        )
    return codes


def _choose_columns(grid: Grid, reading: Reading) -> tuple[int, list[int]]:
    """The positions of the label and of the other columns that are not dropped, from 0."""
    dropped = grid.find_all(reading, "drop")
    kept = [j for j in range(grid.width) if j not in dropped]
    if reading.label is None:
        likely = [j for j in kept if (grid.names[j] or "").lower() in _LABEL_NAMES]
        if likely and kept[-1] not in likely:
            reading.notice(
                f"the label is the last, {grid.title(kept[-1])}; "
                f"`label={likely[0] + 1}` chooses {grid.title(likely[0])}"
            )
        return max(kept, default=0), kept[:-1]
    target = grid.find(reading.label, reading, "label")
    if target in dropped:
        raise InputError(f"{grid.title(target)} is the label; take it out of `drop=...`")
    return target, [j for j in kept if j != target]


def _features(
    grid: Grid, columns: list[Column], forced: set[int], reading: Reading
) -> list[Column]:
    """The columns that are neither empty nor a row index, each with the way to leave it out."""
    kept: list[Column] = []
    for rank, column in enumerate(columns):
        j = column.position
        column = replace(column, remedy=f", or leave the column out with `drop={j + 1}`")
        # An index may follow an empty margin or, in a frame that was saved twice, another index.
        comes_first = not kept and j == rank
        may_be_index = comes_first and j not in forced and j < columns[-1].position
        if column.is_empty:
            reading.notice(f"{column.title} is empty and was left out")
        elif may_be_index and ((j == 0 and grid.has_row_names) or is_row_index(column)):
            remedy = "" if column.name else "; to keep it, name it in a header"
            reading.notice(f"{column.title} is a saved row index and was left out{remedy}")
        else:
            kept.append(column)
    if not kept:
        raise InputError("no feature is left beside the label; check the columns and `drop=...`")
    return kept


def _check_is_feature(column: Column, categories: tuple[str, ...], reading: Reading) -> None:
    """Point out ids, dates and free text, and refuse those that have very many categories."""
    kind = suspected_kind(column, categories)
    number = column.position + 1
    if kind and len(categories) > limits.MAX_SUSPECT_CATEGORIES:
        raise InputError(
            f"{column.title} looks like {kind}, with {len(categories):,} different values; leave "
            f"it out with `drop={number}`, or one-hot code it with `categorical={number}`"
        )
    if kind:
        reading.notice(f"{column.title} looks like {kind}; `drop={number}` leaves it out")


def _fit_field(column: Column, counts: dict[str, int]) -> Field:
    """`counts` has the size of each category, and is empty for a column of numbers."""
    if counts:
        total = sum(counts.values())
        frequencies = tuple(count / total for count in counts.values())
        return Field(column.name, "category", tuple(counts), frequencies)
    present = column.values[~column.missing] if column.missing_count else column.values
    # Dividing first keeps the sum finite. Rounding must not make a constant column vary.
    low, high = column.extremes
    with np.errstate(over="ignore"):
        mean = min(max((present / len(present)).sum(), low), high)
    return Field(column.name, "number", means=(float(mean),))
