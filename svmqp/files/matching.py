"""Find training's columns in another table: by name, or failing that by position."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from svmqp.core.errors import InputError
from svmqp.display.words import column_title, listed, plural, quoted
from svmqp.files import suspects
from svmqp.files.column import Column, meaning
from svmqp.files.grid import Grid
from svmqp.files.labels import has_few_classes
from svmqp.files.numerals import is_number, key
from svmqp.files.recipe import Field, Labels
from svmqp.linalg.arrays import Mask

#: From the positions of fields to the positions of a grid's columns.
Places: TypeAlias = dict[int, int]
_LOOK = 20


@dataclass(frozen=True)
class Matching:
    """Training's `fields` and `labels`, and the grid to find them in."""

    grid: Grid
    fields: Sequence[Field]
    labels: Labels
    notices: list[str]

    @property
    def used(self) -> list[int]:
        return [j for j, field in enumerate(self.fields) if field.means]

    @property
    def target(self) -> int:
        return next(j for j, field in enumerate(self.fields) if field.role == "label")

    def places(self, label: str | int | None, drop: Sequence[str | int]) -> Places:
        """Every feature's place, and the label's if there is one. The arguments name columns."""
        grid, notices = self.grid, self.notices
        named = {} if label is None else {self.target: grid.find(label, "--label", notices)}
        taken = {*grid.find_each(drop, "--drop", notices), *named.values()}
        free = [i for i in range(grid.width) if i not in taken]
        return (self._by_name(free) or self._by_position(free, bool(named))) | named

    def _by_name(self, free: list[int]) -> Places:
        """Empty unless both sides have names, and some are the same."""
        fields, names, used = self.fields, self.grid.names, self.used
        if not self.grid.has_header or fields[0].name is None:
            return {}
        theirs, ours = defaultdict(list), defaultdict(list)
        for i in free:
            theirs[key(names[i] or "")].append(i)
        for j, field in enumerate(fields):
            ours[key(field.name or "")].append(j)
        place: Places = {}
        for name, js in ours.items():
            # Namesakes are told apart by their exact spelling, and failing that by their order.
            exact: Places = {}
            for same in {fields[j].name for j in js}:
                twins = [j for j in js if fields[j].name == same]
                exact |= self._paired(twins, [i for i in theirs[name] if names[i] == same])
            place |= exact or self._paired(js, theirs[name])
        absent = [j for j in used if j not in place]
        if len(absent) == len(used):
            self.notices.append(
                "no column has a name from training, so columns were matched by position"
            )
            return {}
        if absent:
            shown = listed([quoted(fields[j].name or "") for j in absent])
            raise InputError(f"training's {shown} must each name one column; add or rename columns")
        return place

    def _paired(self, js: list[int], positions: list[int]) -> Places:
        if len(js) != len(positions):
            js = [j for j in js if self.fields[j].means]
        return dict(zip(js, positions, strict=True)) if len(js) == len(positions) else {}

    def _by_position(self, free: list[int], label_is_named: bool) -> Places:
        """A shifted column would give wrong predictions, so the cells have to bear a layout out."""
        fitting = self._layouts(free, label_is_named)
        after_index = self._layouts(free[1:], label_is_named) if free[:1] == [0] else []
        if after_index or len(fitting) > 1:
            plausible = self._plausible(fitting)
            (first,) = self.grid.peek([0])
            is_index = suspects.is_row_index(first) or (not plausible and _counts(first))
            fitting = plausible or fitting
            if is_index and free[0] == 0:
                fitting = self._with_index(fitting, self._plausible(after_index))
        if not fitting:
            raise InputError(
                f"there are {plural(len(free), 'column')} where training had "
                f"{len(self.fields):,}; give the same columns, with or without the label, "
                "or leave some out with --drop"
            )
        place = fitting[0] if len(fitting) == 1 else self._either(*fitting)
        if self.target in place and has_few_classes(self.labels):
            self._require_classes(*self.grid.peek([place[self.target]]))
        if len(free) == self.grid.width and (absent := self._dropped(unless=place)):
            self.notices.append(f"training's {absent} was taken to be absent")
        return place

    def _layouts(self, free: list[int], label_is_named: bool) -> list[Places]:
        """All of training's columns or just its features, with or without the label."""
        every, target, used = tuple(range(len(self.fields))), self.target, self.used
        unlabelled = tuple(j for j in every if j != target)
        return [
            dict(zip(layout, free, strict=True))
            for layout in dict.fromkeys([every, unlabelled, (*sorted([*used, target]),), (*used,)])
            if len(layout) == len(free) and not (label_is_named and target in layout)
        ]

    def _plausible(self, layouts: list[Places]) -> list[Places]:
        """Those that put no feature, of the first and last few, on cells of the wrong kind."""
        used = sorted({*self.used[:_LOOK], *self.used[-_LOOK:]})
        positions = sorted({place[j] for place in layouts for j in used})
        columns = dict(zip(positions, self.grid.peek(positions) if layouts else [], strict=True))
        return [
            place
            for place in layouts
            if not any(_clashes(self.fields[j], columns[place[j]]) for j in used)
        ]

    def _with_index(self, fitting: list[Places], after_index: list[Places]) -> list[Places]:
        """The layouts that remain when the first column looks like a saved row index."""
        if alike := [place for place in fitting if 0 in place and self.fields[0].role == "dropped"]:
            return alike
        if not after_index:
            return fitting
        if fitting and not self.grid.has_header and _may_count(self.fields[next(iter(fitting[0]))]):
            if not self.labels.numeric and self._has_classes(fitting[-1]):
                return fitting[-1:]
            if self.target in fitting[-1]:
                raise InputError(
                    "column 1 counts the rows; if it is a row index, give --drop 1, and if it is "
                    f"a feature, give --label {fitting[-1][self.target] + 1}"
                )
            return fitting
        self.notices.append(f"{self.grid.title(0)} is a saved row index and was left out")
        return after_index

    def _either(self, unlabelled: Places, labelled: Places) -> Places:
        """One column is absent: the label, or the one that training left out."""
        (extra,) = (i for j, i in unlabelled.items() if j not in labelled)
        flag, dropped = f"--label {labelled[self.target] + 1}", self._dropped(unless={})
        if has_few_classes(self.labels):
            doubtful = self._has_classes(labelled)
            if doubtful and not self.labels.numeric:
                return labelled
        else:
            doubtful = not _may_be_ids(*self.grid.peek([extra]))
        if doubtful:
            raise InputError(
                f"either the label or training's {dropped} is absent; "
                f"give --drop {extra + 1} if it is the label, and otherwise {flag}"
            )
        self.notices.append(
            f"the label was taken to be absent, and training's {dropped} to be present; "
            f"otherwise give {flag}"
        )
        return unlabelled

    def _dropped(self, unless: Places) -> str:
        titles = [
            column_title(j, field.name)
            for j, field in enumerate(self.fields)
            if field.role == "dropped" and j not in unless
        ]
        return listed(titles, 3)

    def _has_classes(self, place: Places) -> bool:
        if self.target not in place or not has_few_classes(self.labels):
            return False
        (column,) = self.grid.peek([place[self.target]])
        return not (column.missing.all() or self._strangers(column).any())

    def _require_classes(self, column: Column) -> None:
        strangers = self._strangers(column)
        if strangers.mean() > 0.5 and len(set(column.cells[strangers])) > len(self.labels.classes):
            raise column.error(
                int(strangers.argmax()),
                "is no class of training, nor is most of its column; say where the label is with "
                "--label, or which column is extra with --drop",
            )

    def _strangers(self, column: Column) -> Mask:
        """Which cells hold something other than a class of training."""
        labels, (cells, spellings) = self.labels, column.distinct()
        known = {*(labels.values or [meaning(name, column.mark) for name in labels.classes])}
        new = [meaning(cell, column.mark) not in known for cell in spellings]
        return np.asarray(np.take(new, cells) & ~column.missing)


def _clashes(field: Field, column: Column) -> bool:
    """Whether a column has only words where training had only numbers, or the other way round."""
    if column.missing.all() or any(map(is_number, field.categories)):
        return False
    numbers = column.spellings is None or any(is_number(c.strip()) for c in column.spellings)
    return numbers == bool(field.categories)


def _counts(column: Column) -> bool:
    """A row index of too few rows to be sure of."""
    start = int(column.values[0] == 1 and len(column.cells) > 1)
    return np.array_equal(column.values, np.arange(len(column.cells)) + start)


def _may_be_ids(column: Column) -> bool:
    return len(set(column.cells)) == len(column.cells) and not np.any(np.modf(column.values)[0] > 0)


def _may_count(field: Field) -> bool:
    """Whether a feature's mean in training was that of a run of whole numbers, such as days."""
    return field.role == "number" and field.means[0] > 1 and round(2 * field.means[0], 6) % 1 == 0
