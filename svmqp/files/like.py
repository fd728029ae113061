"""Code a table as the training table was: find its columns again, and treat each alike."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.core.errors import InputError
from svmqp.files import features
from svmqp.files.column import Column, meaning
from svmqp.files.grid import Grid
from svmqp.files.header import Expected
from svmqp.files.labels import match_labels
from svmqp.files.numerals import is_number, key
from svmqp.files.recipe import Field, Recipe
from svmqp.files.table import Missing, Table
from svmqp.files.wording import column_title, counted, listed, quoted


def expected(recipe: Recipe) -> Expected:
    """What tells a header from a row of data, even in a file of one line."""
    names = frozenset(key(field.name) for field in recipe.fields if field.name)
    used = frozenset(key(field.name) for field in recipe.fields if field.name and field.means)
    values = {name for field in recipe.fields for name in field.categories}
    words = {key(name) for name in (*values, *recipe.labels.classes) if not is_number(name)}
    return Expected(len(recipe.fields) or recipe.width, used, names, frozenset(words))


def table_like(
    grid: Grid, recipe: Recipe, missing: Missing, held_out: bool, notices: list[str]
) -> Table:
    """Only a file that is `held_out` may lose rows, and it must have labels."""
    fields = recipe.fields or _libsvm_fields(grid, recipe)
    used = [j for j, field in enumerate(fields) if field.means]
    target = next(j for j, field in enumerate(fields) if field.role == "label")
    place = _by_name(grid, fields, used, notices) or _by_position(
        grid, fields, used, target, notices
    )
    if held_out and target not in place:
        title = column_title(target, fields[target].name)
        raise InputError(f"there is no label to score against; add training's {title}")
    wanted = [*used, target] if target in place else used
    spelled = {place[j] for j in wanted if fields[j].role != "number"}
    columns = grid.read([place[j] for j in wanted], spelled)
    if held_out:
        if missing == "mean":
            features.require_labels(columns[-1])
        columns = features.complete(columns, missing, "--missing drop or --missing mean", notices)
    else:
        features.complete(columns[: len(used)], missing, "--missing mean", notices)
    y = match_labels(columns.pop(), recipe.labels, held_out, notices) if target in place else None
    values = [
        _codes(column, fields[j], recipe, notices) if fields[j].categories else column.numbers()
        for j, column in zip(used, columns, strict=True)
    ]
    return Table(features.encode(columns, [fields[j] for j in used], values), y)


def _libsvm_fields(grid: Grid, recipe: Recipe) -> list[Field]:
    """The columns of a table that stands in for LIBSVM text, in which an absent value is 0."""
    if grid.width - recipe.width not in (0, 1):
        raise InputError(
            f"there are {counted(grid.width, 'column')}, but training had "
            f"{counted(recipe.width, 'feature')}; give one column for each, or use LIBSVM text"
        )
    return [Field(None, "number", means=(0.0,))] * recipe.width + [Field(None, "label")]


def _by_name(
    grid: Grid, fields: Sequence[Field], used: list[int], notices: list[str]
) -> dict[int, int]:
    """Where each field is in the grid. Empty unless both have names, and some are the same."""
    if not grid.has_header or fields[0].name is None:
        return {}
    theirs, ours = defaultdict(list), defaultdict(list)
    for i, name in enumerate(grid.names):
        theirs[key(name or "")].append(i)
    for j, field in enumerate(fields):
        ours[key(field.name or "")].append(j)
    place: dict[int, int] = {}
    for name, js in ours.items():
        # Namesakes are told apart by their exact spelling, and failing that by their order.
        exact: dict[int, int] = {}
        for same in {fields[j].name for j in js}:
            twins = [j for j in js if fields[j].name == same]
            exact |= _paired(twins, [i for i in theirs[name] if grid.names[i] == same], fields)
        place |= exact or _paired(js, theirs[name], fields)
    absent = [j for j in used if j not in place]
    if len(absent) == len(used):
        notices.append("no column has a name from training, so columns were matched by position")
        return {}
    if absent:
        names = listed([quoted(fields[j].name or "") for j in absent])
        raise InputError(f"training's {names} must each name one column; add or rename columns")
    return place


def _paired(js: list[int], positions: list[int], fields: Sequence[Field]) -> dict[int, int]:
    if len(js) != len(positions):
        js = [j for j in js if fields[j].means]
    return dict(zip(js, positions, strict=True)) if len(js) == len(positions) else {}


def _by_position(
    grid: Grid, fields: Sequence[Field], used: list[int], target: int, notices: list[str]
) -> dict[int, int]:
    """A file has all of training's columns or just its features, with or without the label."""
    every = list(range(len(fields)))
    layouts = every, [j for j in every if j != target], sorted([*used, target]), used
    fitting = [layout for layout in layouts if len(layout) == grid.width]
    if not fitting:
        raise InputError(
            f"there are {counted(grid.width, 'column')} where training had {len(fields):,}; "
            "give the same columns, with or without the label"
        )
    dropped = listed([column_title(j, fields[j].name) for j in every if j not in layouts[2]], 3)
    if fitting[0] != fitting[-1]:
        notices.append(f"the label was taken to be absent, and training's {dropped} to be present")
    elif dropped and fitting[0] in layouts[2:]:
        notices.append(f"training's {dropped} was taken to be absent")
    return {j: i for i, j in enumerate(fitting[0])}


def _codes(column: Column, field: Field, recipe: Recipe, notices: list[str]) -> NDArray[Any]:
    """The index of each cell among the categories of training."""
    index = {meaning(name, recipe.decimal): i for i, name in enumerate(field.categories)}
    cells, spellings = column.distinct()
    known = [index.get(meaning(cell, column.mark), features.UNSEEN_CODE) for cell in spellings]
    codes = np.where(column.missing, features.MISSING_CODE, np.array(known)[cells])
    if (unseen := codes == features.UNSEEN_CODE).any():
        row = int(unseen.argmax())
        notices.append(
            f"{column.title} has a category that training did not have in "
            f"{counted(int(unseen.sum()), 'row')}, first {quoted(column.text(row))} on "
            f"{column.place(row)}; it counts as none of the known ones"
        )
    return codes
