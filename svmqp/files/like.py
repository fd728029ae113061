"""Code a table as the training table was: find its columns again, and treat each alike."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.core.errors import InputError
from svmqp.display.words import column_title, plural, quoted
from svmqp.files import features
from svmqp.files.column import Column, meaning
from svmqp.files.grid import Grid
from svmqp.files.header import Expected
from svmqp.files.labels import match_labels
from svmqp.files.matching import Matching
from svmqp.files.numerals import is_number, key
from svmqp.files.recipe import Field, Recipe
from svmqp.files.table import Choices, Table


def expected(recipe: Recipe) -> Expected:
    """What tells a header from a row of data, even in a file of one line."""
    names = frozenset(key(field.name) for field in recipe.fields if field.name)
    used = frozenset(key(field.name) for field in recipe.fields if field.name and field.means)
    values = {name for field in recipe.fields for name in field.categories}
    words = {key(name) for name in (*values, *recipe.labels.classes) if not is_number(name)}
    return Expected(len(recipe.fields) or recipe.width, used, names, frozenset(words))


def table_like(
    grid: Grid, recipe: Recipe, choices: Choices, held_out: bool, notices: list[str]
) -> Table:
    """Only a file that is `held_out` may lose rows, and it must have labels."""
    fields, missing = recipe.fields or _libsvm_fields(grid, recipe), choices.missing
    matching = Matching(grid, fields, recipe.labels, notices)
    used, target = matching.used, matching.target
    place = matching.places(choices.label, choices.drop)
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
    if not recipe.width <= grid.width <= recipe.width + 2:  # a label, and a row index
        raise InputError(
            f"there are {plural(grid.width, 'column')}, but training had "
            f"{plural(recipe.width, 'feature')}; give one column for each, or use LIBSVM text"
        )
    return [Field(None, "number", means=(0.0,))] * recipe.width + [Field(None, "label")]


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
            f"{plural(int(unseen.sum()), 'row')}, first {quoted(column.text(row))} on "
            f"{column.place(row)}; it counts as none of the known ones"
        )
    return codes
