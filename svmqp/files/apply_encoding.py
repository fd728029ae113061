"""Code a table as the training table was: find its columns again, and treat each alike."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from svmqp.core.errors import InputError
from svmqp.display.words import column_title, listed, plural, quoted
from svmqp.files.column import Column, folded, is_number, meaning
from svmqp.files.column_kinds import is_row_index
from svmqp.files.fit_encoding import build_matrix, handle_missing
from svmqp.files.labels import apply_labels
from svmqp.files.recipe import Field, Labels, Recipe
from svmqp.files.table import Grid, ReadOptions, Table
from svmqp.linalg.arrays import Mask

#: From the position of a column in training to its position in the new table.
Places: TypeAlias = dict[int, int]


def apply_encoding(
    grid: Grid, recipe: Recipe, options: ReadOptions, held_out: bool, notices: list[str]
) -> Table:
    """Only a file that is `held_out` may lose rows, and it must have labels."""
    fields = recipe.fields or _libsvm_fields(grid, recipe)
    used, target = _roles(fields)
    named = {} if options.label is None else {target: grid.find(options.label, "label", notices)}
    taken = {*grid.find_all(options.drop, "drop", notices), *named.values()}
    free = [i for i in range(grid.width) if i not in taken]
    places = _match_names(grid, fields, free, notices)
    needed = [i for j, i in places.items() if fields[j].role != "dropped"] or free
    positions = sorted({*needed, *named.values()})
    found = dict(zip(positions, grid.read(positions, ()), strict=True))
    if not places:
        unclaimed = {i: found[i] for i in free}
        places = _match_positions(unclaimed, fields, recipe.labels, bool(named), notices)
        # Without names, a file that lacks a feature looks just like one that lacks the label.
        is_as_usual = grid.in_memory and set(places) == set(used)
        if len(places) == grid.width < len(fields) and not is_as_usual:
            absent = [column_title(j, f.name) for j, f in enumerate(fields) if j not in places]
            notices.append(
                f"columns were matched by position, and training's {listed(absent, 3)} was taken "
                "to be absent; a header, `label=...` or `drop=...` would settle it"
            )
    places |= named

    columns = [found[places[j]] for j in used]
    label = found[places[target]] if target in places else None
    if held_out and label is None:
        title = column_title(target, fields[target].name)
        raise InputError(f"there is no label to score against; add training's {title}")
    if held_out and label:
        *columns, label = handle_missing([*columns, label], options.missing, True, notices)
    else:
        handle_missing(columns, options.missing, False, notices)
    y = apply_labels(label, recipe.labels, held_out, notices) if label else None
    values = [
        _codes(column, fields[j], recipe, notices) if fields[j].categories else column.numbers()
        for j, column in zip(used, columns, strict=True)
    ]
    return Table(build_matrix(columns, [fields[j] for j in used], values), y)


def _roles(fields: Sequence[Field]) -> tuple[list[int], int]:
    """The positions of training's features, and of its label."""
    used = [j for j, field in enumerate(fields) if field.means]
    return used, [field.role for field in fields].index("label")


def _libsvm_fields(grid: Grid, recipe: Recipe) -> list[Field]:
    """The columns of a table that stands in for LIBSVM text, in which an absent value is 0."""
    if not recipe.width <= grid.width <= recipe.width + 2:  # a label, and a row index
        raise InputError(
            f"there are {plural(grid.width, 'column')}, but training had "
            f"{plural(recipe.width, 'feature')}; give one column for each, or use LIBSVM text"
        )
    return [Field(None, "number", means=(0.0,))] * recipe.width + [Field(None, "label")]


def _codes(column: Column, field: Field, recipe: Recipe, notices: list[str]) -> NDArray[Any]:
    """The index of each cell among the categories of training, or −1 if it has none."""
    index = {meaning(name, recipe.decimal): i for i, name in enumerate(field.categories)}
    cells, spellings = column.distinct()
    codes = np.take([index.get(meaning(cell, column.mark), -1) for cell in spellings], cells)
    unseen = (codes < 0) & ~column.missing
    if unseen.any():
        row = int(unseen.argmax())
        notices.append(
            f"{column.title} has a category that training did not have in "
            f"{plural(int(unseen.sum()), 'row')}, first {quoted(column.text(row))} on "
            f"{column.place(row)}; it counts as none of the known ones"
        )
    return codes


def _match_names(
    grid: Grid, fields: Sequence[Field], free: list[int], notices: list[str]
) -> Places:
    """Empty unless both tables have names, and some are the same."""
    if not grid.has_header or fields[0].name is None:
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
        notices.append("no column has a name from training, so columns were matched by position")
        return {}
    absent = [quoted(f.name or "") for j, f in enumerate(fields) if f.means and j not in places]
    if absent:
        raise InputError(
            f"training's {listed(absent)} must each name one column; add or rename them"
        )
    return places


def _match_positions(
    columns: dict[int, Column],
    fields: Sequence[Field],
    labels: Labels,
    label_is_named: bool,
    notices: list[str],
) -> Places:
    """A shifted column would give wrong predictions, so a doubt is an error."""
    _, target = _roles(fields)
    possible = _likeliest_arrangements(columns, fields, labels, label_is_named)
    if not possible:
        raise InputError(
            f"there are {plural(len(columns), 'column')} where training had {len(fields):,}; "
            "give the same columns, with or without the label, or use `drop=...` for some"
        )
    places, *others = possible
    if others:
        label = next((p[target] + 1 for p in possible if target in p), "...")
        if len(others[-1]) < len(columns):
            doubt = "column 1 counts the rows; give `drop=1` if it is a row index"
        else:
            j, i = next((j, i) for j, i in places.items() if j not in others[0])
            doubt = f"either the label or training's {column_title(j, fields[j].name)} is absent; "
            doubt += f"give `drop={i + 1}` if it is the label"
        raise InputError(f"{doubt}, and otherwise `label={label}`")
    if target in places and labels.are_few:
        column = columns[places[target]]
        wrong = _is_no_class(column, labels)
        if wrong.mean() > 0.5 and len(np.unique(column.cells[wrong])) > len(labels.classes):
            fault = "is no class of training, nor is most of its column; say where the label is "
            raise column.error(wrong, fault + "with `label=...`, or use `drop=...`")
    if len(places) < len(columns):
        notices.append(f"{columns[0].title} is a saved row index and was left out")
    return places


def _likeliest_arrangements(
    columns: dict[int, Column], fields: Sequence[Field], labels: Labels, label_is_named: bool
) -> list[Places]:
    """The arrangements of the columns that their count allows and their cells bear out.

    Each piece of evidence rules out some arrangements, unless it would rule out all of them.
    """
    used, target = _roles(fields)

    def fits_kinds(places: Places) -> bool:
        return not any(_differs_in_kind(fields[j], columns[places[j]]) for j in used)

    def has_classes(places: Places) -> bool:
        return target in places and not _is_no_class(columns[places[target]], labels).any()

    def has_ids(places: Places) -> bool:
        dropped = [columns[i] for j, i in places.items() if fields[j].role == "dropped"]
        return bool(dropped) and all(map(_may_be_ids, dropped))

    possible = _arrangements(fields, [*columns], label_is_named)
    evidence: list[Callable[[Places], bool]] = [fits_kinds]
    first = columns.get(0)
    if first and (is_row_index(first) or (_counts(first) and not any(map(fits_kinds, possible)))):
        possible += filter(fits_kinds, _arrangements(fields, [*columns][1:], label_is_named))
        if fields[0].role == "dropped":
            evidence.append(lambda places: places.get(0) == 0)
        if first.name is not None or not _may_count(fields[0]):
            evidence.append(lambda places: places[used[0]] != 0)
    if not labels.numeric:
        evidence.append(has_classes)
    if labels.are_few:
        evidence.append(lambda places: target not in places or has_classes(places))
    else:
        evidence.append(has_ids)
    for holds in evidence:
        possible = [*filter(holds, possible)] or possible
    # Those that differ only in what they call a column that is left out are the same.
    different: dict[tuple[int | None, ...], Places] = {}
    for places in possible:
        different.setdefault(tuple(map(places.get, (*used, target))), places)
    return [*different.values()]


def _arrangements(fields: Sequence[Field], free: list[int], label_is_named: bool) -> list[Places]:
    """All of training's columns or only its features, with or without the label."""
    used, target = _roles(fields)
    every = [*range(len(fields))]
    choices = [every, [j for j in every if j != target], sorted([*used, target]), used]
    return [
        dict(zip(chosen, free, strict=True))
        for chosen in choices
        if len(chosen) == len(free) and not (label_is_named and target in chosen)
    ]


def _is_no_class(column: Column, labels: Labels) -> Mask:
    cells, spellings = column.distinct()
    known = {*(labels.values or [meaning(name, column.mark) for name in labels.classes])}
    is_new = [meaning(cell, column.mark) not in known for cell in spellings]
    return np.asarray(np.take(is_new, cells) & ~column.missing)


def _differs_in_kind(field: Field, column: Column) -> bool:
    """Whether a column has only words where training had only numbers, or the other way round."""
    if column.missing.all() or any(map(is_number, field.categories)):
        return False
    has_numbers = column.spellings is None or any(is_number(c.strip()) for c in column.spellings)
    return has_numbers == bool(field.categories)


def _counts(column: Column) -> bool:
    """Whether a column counts from 0 or 1, even over too few rows for `is_row_index`."""
    start = 1 if column.values[0] == 1 and len(column.cells) > 1 else 0
    return np.array_equal(column.values, start + np.arange(len(column.cells)))


def _may_be_ids(column: Column) -> bool:
    all_differ = len(np.unique(column.cells)) == len(column.cells)
    return all_differ and not np.any(np.modf(column.values)[0] > 0)


def _may_count(field: Field) -> bool:
    """Whether a feature's mean in training was that of a run of whole numbers, such as days."""
    return field.role == "number" and field.means[0] > 1 and round(2 * field.means[0], 6) % 1 == 0
