"""Delimited text: choose the label and the features, and deal with missing cells."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from itertools import chain, compress

import numpy as np

from svmqp.core.arrays import Mask
from svmqp.core.errors import InputError
from svmqp.files import features
from svmqp.files.column import Column, Values, parse
from svmqp.files.labels import learn_labels, match_labels
from svmqp.files.layout import Grid
from svmqp.files.numerals import MISSING, Mark, decimal_mark, squeezed
from svmqp.files.recipe import Field, Recipe
from svmqp.files.table import Missing, Table
from svmqp.files.wording import counted, listed, quoted


def learn_table(
    grid: Grid,
    notices: list[str],
    *,
    label: str | int | None,
    positive: str | float | None,
    drop: Sequence[str | int],
    missing: Missing,
    precomputed: bool,
) -> tuple[Table, Recipe]:
    """Read a training table, adding to `notices`."""
    target, kept = _choose(grid, label, drop, notices)
    columns = [_column(grid, j, is_label=j == target) for j in (*kept, target)]
    mark = _mark(columns, notices)
    values = [parse(column, mark, notices) for column in columns]
    rows = _usable_rows(columns, values, missing, notices)
    if not rows.all():
        columns = [_select(column, rows) for column in columns]
        values = [_select_values(v, rows) for v in values]
    y, known = learn_labels(columns.pop(), values.pop(), positive, notices)

    if precomputed:
        _check_kernel(columns, values)
    else:
        for j, column, v in zip(kept, columns, values, strict=True):
            if kind := features.suspicion(grid.names[j] if grid.names else None, v, first=j == 0):
                notices.append(f"{column.title} looks like {kind}; --drop {j + 1} leaves it out")
    X = features.encode(columns, values, notices)
    names: Sequence[str | None] = grid.names or (None,) * len(grid.columns)
    fields = [Field(name, "label" if j == target else "dropped") for j, name in enumerate(names)]
    means = iter((X / len(X)).sum(axis=0).tolist())
    for j, v in zip(kept, values, strict=True):
        own = tuple(next(means) for _ in v.categories or [0])
        fields[j] = Field(
            names[j], "category" if v.categories else "number", v.categories or (), own
        )
    return Table(X, y), Recipe("table", X.shape[1], known, precomputed, tuple(fields), missing)


def table_like(
    grid: Grid, recipe: Recipe, missing: Missing, held_out: bool, notices: list[str]
) -> Table:
    """Code a table as the training table was."""
    fields = recipe.fields
    used = [j for j, field in enumerate(fields) if field.means]
    target = next(j for j, field in enumerate(fields) if field.role == "label")
    given = [name.casefold() for name in grid.names or []]
    wanted = [field.name and field.name.casefold() for field in fields]
    if all(wanted[j] in given for j in used):
        place = {j: given.index(name) for j, name in enumerate(wanted) if name and name in given}
    else:
        every = range(len(fields))
        layouts = [every, [j for j in every if j != target], used]
        layout = next((js for js in layouts if len(js) == len(grid.columns)), None)
        if layout is None:
            raise InputError(
                f"there are {len(grid.columns)} columns where training had {len(fields)}; "
                "give the same columns, with or without the label"
            )
        place = {j: i for i, j in enumerate(layout)}
    columns = [_column(grid, place[j]) for j in used]
    mark = _mark(columns, notices)
    blocks = []
    for column, field in zip(columns, (fields[j] for j in used), strict=True):
        cells = [squeezed(cell) for cell in column.cells]
        gaps = np.array([cell in MISSING for cell in cells])
        if field.categories:
            block = np.char.lower(cells)[:, None] == np.char.lower(field.categories)
            if not (block.any(axis=1) | gaps).all():
                notices.append(f"{column.title} has categories that training did not have")
        else:
            values = parse(column, mark, notices)
            if values.categories:
                raise column.error(0, "is not a number; correct it")
            block = values.numbers[:, None]
        if gaps.any() and missing == "error":
            raise column.error(int(gaps.argmax()), "is missing; use --missing mean")
        blocks.append(np.where(gaps[:, None], field.means, block))
    y = None
    if target in place:
        y = match_labels(_column(grid, place[target]), recipe.labels, mark, notices)
    return Table(np.hstack(blocks), y)


def _title(grid: Grid, j: int) -> str:
    name = f" ({quoted(grid.names[j])})" if grid.names and grid.names[j] else ""
    return f"column {j + 1}{name}"


def _column(grid: Grid, j: int, *, is_label: bool = False) -> Column:
    way_out = "choose another --label" if is_label else f"leave the column out with --drop {j + 1}"
    return Column(_title(grid, j), grid.columns[j], grid.lines, f", or {way_out}")


def _choose(
    grid: Grid, label: str | int | None, drop: Sequence[str | int], notices: list[str]
) -> tuple[int, list[int]]:
    """The positions of the label and of the features, from 0."""
    dropped = {_find(grid, key, "--drop", notices) for key in drop}
    kept = [j for j in range(len(grid.columns)) if j not in dropped]
    target = max(kept, default=0) if label is None else _find(grid, label, "--label", notices)
    if label is not None and target in dropped:
        raise InputError(f"{_title(grid, target)} is the label; take it out of --drop")
    kept = [j for j in kept if j != target]
    for j in [j for j in kept if not any(map(str.strip, grid.columns[j]))]:
        notices.append(f"{_title(grid, j)} is empty and was left out")
        kept.remove(j)
    first_name = grid.names[0] if grid.names else None
    if len(kept) > 1 and kept[0] == 0 and features.is_row_index(first_name, _column(grid, 0)):
        notices.append(f"{_title(grid, 0)} is a saved row index and was left out")
        del kept[0]
    if not kept:
        raise InputError("no feature is left beside the label; check the columns and --drop")
    return target, kept


def _find(grid: Grid, key: str | int, flag: str, notices: list[str]) -> int:
    """The column that a name or a position stands for. A position wins over a numeric name."""

    def folded(name: str) -> str:
        return unicodedata.normalize("NFC", squeezed(name)).casefold()

    text, names, width = str(key).strip(), grid.names or [], len(grid.columns)
    named = [j for j, name in enumerate(names) if name == text]
    named = named or [j for j, name in enumerate(names) if folded(name) == folded(text)]
    if text in map(str, range(1, width + 1)):
        if named and int(text) - 1 not in named:
            notices.append(
                f"{flag} {text} was taken as a position, not as {_title(grid, named[0])}"
            )
        return int(text) - 1
    if len(named) == 1:
        return named[0]
    if named:
        positions = listed([str(j + 1) for j in named])
        raise InputError(f"{flag} {quoted(text)} names columns {positions}; give one position")
    known = f"or one of {listed([*map(quoted, names)], 12)}" if names else "as there is no header"
    raise InputError(
        f"{flag} {quoted(text)} is not a column; give a position from 1 to {width}, {known}"
    )


def _mark(columns: list[Column], notices: list[str]) -> Mark:
    if not any("," in "".join(column.cells) for column in columns):
        return "."
    mark = decimal_mark(chain.from_iterable(column.cells for column in columns))
    if mark == ",":
        notices.append("numbers were read with a decimal comma, so 1,5 is one and a half")
    return mark


def _usable_rows(
    columns: list[Column], values: list[Values], missing: Missing, notices: list[str]
) -> Mask:
    """The rows to keep under the policy for missing cells. The label is the last column."""
    gaps = np.column_stack([v.missing for v in values])
    complete: Mask = np.asarray(~gaps.any(axis=1))
    if complete.all():
        return complete
    worst = columns[gaps.sum(axis=0).argmax()]
    if gaps.all(axis=0).any():
        raise InputError(f"{worst.title} has no values; fill it in{worst.way_out}")
    row, j = map(int, np.argwhere(gaps)[0])
    extent = (
        f"{counted(int(gaps.sum()), 'missing cell')} in {counted(int((~complete).sum()), 'row')}"
    )
    if missing == "error":
        raise columns[j].error(row, f"is missing ({extent}); use --missing drop or --missing mean")
    if missing == "mean":
        if gaps[:, -1].any():
            fault = "is a missing label, which no mean can replace; use --missing drop"
            raise columns[-1].error(int(gaps[:, -1].argmax()), fault)
        notices.append(f"filled {extent} with the column's mean")
        return np.ones_like(complete)
    if not complete.any():
        raise InputError(
            f"every row has a missing cell, most often in {worst.title}; "
            f"use --missing mean{worst.way_out}"
        )
    notices.append(
        f"dropped {(~complete).sum():,} of {len(complete):,} rows for missing cells, "
        f"the first on line {columns[j].lines[row]}"
    )
    return complete


def _select(column: Column, rows: Mask) -> Column:
    keep = rows.tolist()
    cells, lines = list(compress(column.cells, keep)), list(compress(column.lines, keep))
    return Column(column.title, cells, lines, column.way_out)


def _select_values(values: Values, rows: Mask) -> Values:
    if values.categories is None:
        return Values(values.numbers[rows])
    # A category that only dropped rows had would become a column of zeros.
    used, indices = np.unique(values.numbers[rows].astype(np.intp), return_inverse=True)
    return Values(indices.astype(np.float64), tuple(values.categories[i] for i in used))


def _check_kernel(columns: list[Column], values: list[Values]) -> None:
    for column, v in zip(columns, values, strict=True):
        if v.categories:
            raise column.error(0, f"is not a kernel value; correct it{column.way_out}")
    rows = len(values[0].numbers)
    if rows != len(columns):
        raise InputError(
            f"a precomputed kernel must be square, but this is {rows:,} x {len(columns):,} beside "
            "the label; use --drop for other columns, or choose another --kernel"
        )
