"""A training table: choose the label and the features, and record how they were coded."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.core import limits
from svmqp.core.errors import InputError
from svmqp.display.words import listed, quoted
from svmqp.files import features, suspects
from svmqp.files.column import Categories, Column, categories, holds_categories
from svmqp.files.grid import Grid
from svmqp.files.labels import learn_labels
from svmqp.files.recipe import Field, Recipe
from svmqp.files.table import Choices, Table
from svmqp.linalg.arrays import Floats


def learn_table(grid: Grid, choices: Choices, notices: list[str]) -> tuple[Table, Recipe]:
    """Code a training table, adding to `notices`."""
    forced = grid.find_each(choices.categorical, "--categorical", notices)
    target, kept = _positions(grid, choices, notices)
    *columns, label = grid.read([*kept, target], {target, *forced})
    label = replace(label, remedy=", or choose another --label")
    columns = _features(columns, forced, notices)
    # Decided on all the rows, so that a slip is found even in a row that is to be dropped.
    coded = [_is_coded(column, forced, choices.precomputed) for column in columns]
    if label.missing.all():
        raise InputError(f"{label.title} has no values; fill it in{label.remedy}")
    if choices.missing == "mean":
        features.require_labels(label)
    *columns, label = features.complete(
        [*columns, label], choices.missing, "--missing drop or --missing mean", notices
    )
    y, labels = learn_labels(label, target in forced, choices.positive, notices)

    trusted = set(range(grid.width)) if choices.precomputed else forced
    X, used = _encoded(columns, coded, trusted, notices)
    fields = tuple(
        used.get(j) or Field(name, "label" if j == target else "dropped")
        for j, name in enumerate(grid.names)
    )
    if choices.precomputed and X.shape[0] != X.shape[1]:
        raise InputError(
            f"a precomputed kernel must be square, but this is {len(X):,} × {X.shape[1]:,} beside "
            "the label; use --drop for other columns, or choose another --kernel"
        )
    recipe = Recipe(
        "table", X.shape[1], labels, choices.precomputed, fields, choices.missing, label.mark
    )
    return Table(X, y), recipe


def _positions(grid: Grid, choices: Choices, notices: list[str]) -> tuple[int, list[int]]:
    """The positions of the label and of the other columns that are not dropped, from 0."""
    dropped = grid.find_each(choices.drop, "--drop", notices)
    kept = [j for j in range(grid.width) if j not in dropped]
    if choices.label is None:
        named = [j for j in kept if suspects.is_label_name(grid.names[j])]
        if named and kept[-1] not in named:
            notices.append(
                f"the label is the last, {grid.title(kept[-1])}; "
                f"--label {named[0] + 1} chooses {grid.title(named[0])}"
            )
        return max(kept, default=0), kept[:-1]
    target = grid.find(choices.label, "--label", notices)
    if target in dropped:
        raise InputError(f"{grid.title(target)} is the label; take it out of --drop")
    return target, [j for j in kept if j != target]


def _features(columns: list[Column], forced: set[int], notices: list[str]) -> list[Column]:
    """The columns that are neither empty nor a row index, each with the way to leave it out."""
    kept: list[Column] = []
    # An index may follow an empty margin or, in a frame that was saved twice, another index.
    for skipped, column in enumerate(columns):
        j = column.position
        may_be_index = not kept and j == skipped and j not in forced and column is not columns[-1]
        if column.missing.all():
            notices.append(f"{column.title} is empty and was left out")
        elif may_be_index and suspects.is_row_index(column):
            keep = "; to keep it, name it in a header" * (not column.name)
            notices.append(f"{column.title} is a saved row index and was left out{keep}")
        else:
            kept.append(replace(column, remedy=f", or leave the column out with --drop {j + 1}"))
    if not kept:
        raise InputError("no feature is left beside the label; check the columns and --drop")
    return kept


def _is_coded(column: Column, forced: set[int], precomputed: bool) -> bool:
    if not precomputed and (column.position in forced or holds_categories(column)):
        return True
    if column.spellings is not None and column.words.sum() > 1 and not precomputed:
        remedy = f", use --categorical {column.position + 1}{column.remedy}"
        column = replace(column, remedy=remedy)
    column.numbers()
    return False


def _encoded(
    columns: list[Column], coded: list[bool], trusted: set[int], notices: list[str]
) -> tuple[Floats, dict[int, Field]]:
    """The matrix, and the field at each column's position."""
    fields, values, shown = {}, [], []
    for column, is_coded in zip(columns, coded, strict=True):
        found = categories(column, notices) if is_coded else None
        _examine(column, found, column.position in trusted, notices)
        fields[column.position], cells = _field(column, found)
        values.append(cells)
        if found:
            shown.append(f"{column.title} into {len(found.names)}")
    if shown:
        notices.append(f"categories were one-hot coded: {listed(shown)}")
    return features.encode(columns, [*fields.values()], values), fields


def _examine(column: Column, found: Categories | None, trusted: bool, notices: list[str]) -> None:
    """Name a column that is probably no feature, and refuse one with too many categories."""
    number = column.position + 1
    kind = None if trusted else suspects.suspicion(column, found)
    count = len(found.names) if found else 0
    if count > limits.MAX_CATEGORIES:
        raise InputError(
            f"{column.title} has {count:,} different values such as {quoted(column.text(0))}, and "
            f"the limit is {limits.MAX_CATEGORIES:,} categories; group them{column.remedy}"
        )
    if kind and count > limits.MAX_SUSPECT_CATEGORIES:
        raise InputError(
            f"{column.title} looks like {kind}, with {count:,} different values; leave it out "
            f"with --drop {number}, or one-hot code it with --categorical {number}"
        )
    if kind:
        notices.append(f"{column.title} looks like {kind}; --drop {number} leaves it out")


def _field(column: Column, found: Categories | None) -> tuple[Field, NDArray[Any]]:
    if found:
        counts = np.bincount(found.codes[found.codes >= 0])
        means = tuple((counts / counts.sum()).tolist())
        return Field(column.name, "category", found.names, means), found.codes
    present = column.values[~column.missing]
    # Dividing first keeps the sum finite. Rounding must not make a constant column vary.
    with np.errstate(over="ignore"):
        mean = min(max((present / len(present)).sum(), present.min()), present.max())
    return Field(column.name, "number", means=(float(mean),)), column.values
