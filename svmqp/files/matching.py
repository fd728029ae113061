"""Find the columns of the training table in another table, by name or else by position."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from svmqp.core.errors import InputError
from svmqp.display.words import column_title, listed, plural, quoted
from svmqp.files.column import Column, folded, is_number
from svmqp.files.column_kinds import is_row_index
from svmqp.files.design_matrix import handle_missing
from svmqp.files.recipe import Field, Labels, Recipe
from svmqp.files.table import Grid, Reading
from svmqp.linalg.arrays import Mask

#: From the position j of a column in training to its position i in the new table.
Places: TypeAlias = dict[int, int]


def match_columns(
    grid: Grid, recipe: Recipe, reading: Reading
) -> tuple[list[Column], Column | None]:
    """The features in training's order, and the label if there is one."""
    features, target = _roles(recipe)
    given: Places = {}
    if reading.label is not None:
        given[target] = grid.find(reading.label, reading, "label")
    taken = grid.find_all(reading, "drop").union(given.values())
    free = [i for i in range(grid.width) if i not in taken]
    places = _match_names(grid, recipe, free, reading)
    positions = _needed(places | given, recipe) if places else sorted([*free, *given.values()])
    found = dict(zip(positions, grid.read(positions, ()), strict=True))
    if not places:
        places = _match_positions({i: found[i] for i in free}, recipe, reading)
        # Without names, a file that lacks a feature looks just like one that lacks the label.
        absent = [_title(recipe, j) for j in range(len(recipe.fields)) if j not in places]
        is_plain_array = grid.in_memory and set(places) == set(features)
        if absent and len(places) == grid.width and not is_plain_array:
            reading.notice(
                f"columns were matched by position, and training's {listed(absent, 3)} was taken "
                "to be absent; a header, `label=...` or `drop=...` would settle it"
            )
    places |= given
    needed = _needed(places, recipe)
    if needed != positions and found[needed[0]].mark not in (None, recipe.decimal):
        # The decimal mark may have come from a column that turned out to be left out.
        found = dict(zip(needed, grid.read(needed, ()), strict=True))
    columns = [found[places[j]] for j in features]
    label = found[places[target]] if target in places else None
    if not reading.needs_labels:
        return handle_missing(columns, reading), label
    if label is None:
        title = _title(recipe, target)
        raise InputError(f"there is no label to score against; add training's {title}")
    *columns, label = handle_missing([*columns, label], reading)
    return columns, label


def _roles(recipe: Recipe) -> tuple[list[int], int]:
    """The positions of training's features, and of its label."""
    features = [j for j, field in enumerate(recipe.fields) if field.means]
    return features, [field.role for field in recipe.fields].index("label")


def _needed(places: Places, recipe: Recipe) -> list[int]:
    """Where the features and the label are in the new table."""
    return sorted(i for j, i in places.items() if recipe.fields[j].role != "dropped")


def _title(recipe: Recipe, j: int) -> str:
    return column_title(j, recipe.fields[j].name)


def _match_names(grid: Grid, recipe: Recipe, free: list[int], reading: Reading) -> Places:
    """Empty unless both tables have names, and some are the same."""
    fields = recipe.fields
    if grid.names[0] is None or fields[0].name is None:
        return {}
    places: Places = {}
    # Names are compared exactly, and then loosely. Columns of one name are paired in order.
    for spelling in (str, folded):
        ours, theirs, matched = defaultdict(list), defaultdict(list), set(places.values())
        for j, field in enumerate(fields):
            if j not in places:
                ours[spelling(field.name or "")].append(j)
        for i in free:
            if i not in matched:
                theirs[spelling(grid.names[i] or "")].append(i)
        for name, namesakes in ours.items():
            if len(namesakes) != len(theirs[name]):
                namesakes = [j for j in namesakes if fields[j].means]
            if len(namesakes) == len(theirs[name]):
                places.update(zip(namesakes, theirs[name], strict=True))
    if not any(fields[j].means for j in places):
        reading.notice("no column has a name from training, so columns were matched by position")
        return {}
    absent = [quoted(f.name or "") for j, f in enumerate(fields) if f.means and j not in places]
    if absent:
        raise InputError(
            f"training's {listed(absent)} must each name one column; add or rename them"
        )
    return places


def _match_positions(columns: dict[int, Column], recipe: Recipe, reading: Reading) -> Places:
    """A shifted column would give wrong predictions, so a doubt is an error."""
    _, target = _roles(recipe)
    possible = _likeliest_arrangements(columns, recipe, reading.label is not None)
    if not possible:
        raise InputError(
            f"there are {plural(len(columns), 'column')} where training had {len(recipe.fields):,};"
            " give the same columns, with or without the label, or use `drop=...` for some"
        )
    if len(possible) > 1:
        raise _ambiguity(possible, len(columns), recipe)
    places = possible[0]
    if target in places and recipe.labels.are_few:
        column = columns[places[target]]
        wrong = _is_no_class(column, recipe.labels)
        if wrong.mean() > 0.5 and len(np.unique(column.cells[wrong])) > len(recipe.labels.classes):
            fault = "is no class of training, nor is most of its column; say where the label is "
            column.refuse(wrong, fault + "with `label=...`, or use `drop=...`")
    if len(places) < len(columns):
        reading.notice(f"{columns[0].title} is a saved row index and was left out")
    return places


def _ambiguity(possible: list[Places], width: int, recipe: Recipe) -> InputError:
    """The error for `width` columns that fit several arrangements."""
    _, target = _roles(recipe)
    label = next((places[target] + 1 for places in possible if target in places), "...")
    if len(possible[-1]) < width:
        doubt = "column 1 counts the rows; give `drop=1` if it is a row index"
    else:
        j, i = next((j, i) for j, i in possible[0].items() if j not in possible[1])
        doubt = f"either the label or training's {_title(recipe, j)} is absent; "
        doubt += f"give `drop={i + 1}` if it is the label"
    return InputError(f"{doubt}, and otherwise `label={label}`")


def _likeliest_arrangements(
    columns: dict[int, Column], recipe: Recipe, label_is_named: bool
) -> list[Places]:
    """The arrangements of the columns that their count allows and their cells bear out.

    Each piece of evidence rules out some arrangements, unless it would rule out all of them.
    """
    fields, labels = recipe.fields, recipe.labels
    features, target = _roles(recipe)

    def fits_kinds(places: Places) -> bool:
        return not any(_differs_in_kind(fields[j], columns[places[j]]) for j in features)

    def has_classes(places: Places) -> bool:
        return target in places and not _is_no_class(columns[places[target]], labels).any()

    def has_ids(places: Places) -> bool:
        dropped = [columns[i] for j, i in places.items() if fields[j].role == "dropped"]
        return bool(dropped) and all(map(_may_be_ids, dropped))

    positions = list(columns)
    possible = _arrangements(recipe, positions, label_is_named)
    evidence: list[Callable[[Places], bool]] = [fits_kinds]
    first = columns.get(0)
    none_fits = not any(map(fits_kinds, possible))
    if first and (is_row_index(first) or (none_fits and _counts_rows(first))):
        possible += filter(fits_kinds, _arrangements(recipe, positions[1:], label_is_named))
        if fields[0].role == "dropped":  # It is the column that training left out.
            evidence.append(lambda places: places.get(0) == 0)
        if first.name is not None or not _may_have_counted_rows(fields[0]):  # It is no feature.
            evidence.append(lambda places: places[features[0]] != 0)
    if not labels.numeric:
        evidence.append(has_classes)
    if labels.are_few:
        evidence.append(lambda places: target not in places or has_classes(places))
    else:
        evidence.append(has_ids)
    for holds in evidence:
        possible = [places for places in possible if holds(places)] or possible
    # Those that differ only in what they call a column that is left out are the same.
    different: dict[tuple[int | None, ...], Places] = {}
    for places in possible:
        different.setdefault(tuple(map(places.get, (*features, target))), places)
    return list(different.values())


def _arrangements(recipe: Recipe, free: list[int], label_is_named: bool) -> list[Places]:
    """All of training's columns or only its features, with or without the label."""
    features, target = _roles(recipe)
    every = list(range(len(recipe.fields)))
    choices = [every, [j for j in every if j != target], sorted([*features, target]), features]
    return [
        dict(zip(chosen, free, strict=True))
        for chosen in choices
        if len(chosen) == len(free) and not (label_is_named and target in chosen)
    ]


def _is_no_class(column: Column, labels: Labels) -> Mask:
    return (column.codes(labels.meanings(column.mark)) < 0) & ~column.missing


def _differs_in_kind(field: Field, column: Column) -> bool:
    """Whether a column has only words where training had only numbers, or the other way round."""
    if column.is_empty or any(map(is_number, field.categories)):
        return False
    has_numbers = column.spellings is None or any(is_number(c.strip()) for c in column.spellings)
    return has_numbers == bool(field.categories)


def _counts_rows(column: Column) -> bool:
    """Whether a column counts from 0 or 1, even over too few rows for `is_row_index`."""
    start = 1 if column.values[0] == 1 and len(column.cells) > 1 else 0
    return np.array_equal(column.values, start + np.arange(len(column.cells)))


def _may_be_ids(column: Column) -> bool:
    all_differ = len(np.unique(column.cells)) == len(column.cells)
    return all_differ and not np.any(np.modf(column.values)[0] > 0)


def _may_have_counted_rows(field: Field) -> bool:
    """Whether a feature's mean in training was that of a run of whole numbers, such as days."""
    return field.role == "number" and field.means[0] > 1 and round(2 * field.means[0], 6) % 1 == 0
