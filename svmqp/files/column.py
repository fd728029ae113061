"""One column of cells, read as numbers or as categories."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.core.arrays import Floats, Mask
from svmqp.core.errors import InputError
from svmqp.files.numerals import MISSING, Mark, is_number, squeezed, to_number
from svmqp.files.wording import listed, quoted

# Measurements with a currency or a unit, which would otherwise pass for categories.
_QUANTITY = re.compile(
    r"[-+(]?[$€£¥] ?[-+]?[\d.,]+\)?"  # $1,200
    r"|[-+]?[\d.,]+ ?[%$€£¥]"  # 15 %
    r"|[-+(]?\d+[.,]\d+ ?[^\d\s.,]{1,5}"  # 1.5 kg, or a negative as (1.5) or 1.5-
)


@dataclass(frozen=True)
class Column:
    """Cells as written, with what a message needs to point at one of them."""

    title: str
    cells: Sequence[str]
    lines: Sequence[int]
    #: How to leave the column out, as the end of a message; empty if that is no remedy.
    way_out: str = ""

    def error(self, row: int, fault: str) -> InputError:
        cell = self.cells[row].strip()
        value = quoted(cell) if cell else "the value"
        return InputError(f"line {self.lines[row]}, {self.title}: {value} {fault}")


@dataclass(frozen=True)
class Values:
    """A column's numbers, or its indices into `categories`. Missing cells are NaN."""

    numbers: Floats
    categories: tuple[str, ...] | None = None

    @property
    def missing(self) -> Mask:
        return np.isnan(self.numbers)


def parse(column: Column, mark: Mark, notices: list[str]) -> Values:
    """Read a column. A word among numbers is an error, not a reason to see categories."""
    numbers, words = _numbers(column.cells, mark)
    if words.any():
        _refuse_misspelt_numbers(column, numbers, words)
        return _categories(column, notices)
    if (infinite := np.isinf(numbers)).any():
        raise column.error(int(infinite.argmax()), f"is not finite; correct it{column.way_out}")
    return Values(numbers)


def labels(column: Column, values: Values, notices: list[str]) -> NDArray[Any]:
    """The labels in a column that has no missing cells."""
    if values.categories is not None:
        return np.array(values.categories)[values.numbers.astype(np.intp)]
    spellings = dict(zip(column.cells, values.numbers.tolist(), strict=True))
    groups = defaultdict(list)
    for spelling, number in spellings.items():
        groups[number].append(spelling)
    _note_spellings(column, list(groups.values()), notices)
    return values.numbers


def _numbers(cells: Sequence[str], mark: Mark) -> tuple[Floats, Mask]:
    """The cells' values, and which cells are neither numbers nor missing."""
    # float() alone settles most columns, but it would take the code 1_2 for twelve.
    if mark != "," and "_" not in "".join(cells):
        with suppress(ValueError):
            return np.fromiter(map(float, cells), np.float64), np.zeros(len(cells), np.bool_)
    tidy = {cell: squeezed(cell) for cell in set(cells)}
    value = {cell: to_number(text, mark) for cell, text in tidy.items()}
    numbers = np.array([value[cell] for cell in cells])
    present = np.array([tidy[cell] not in MISSING for cell in cells])
    return numbers, np.isnan(numbers) & present


def _refuse_misspelt_numbers(column: Column, numbers: Floats, words: Mask) -> None:
    """Raise unless the words in a column are categories."""
    rows = np.flatnonzero(words).tolist()
    first_row = {column.cells[row]: row for row in reversed(rows)}
    for cell, row in sorted(first_row.items(), key=lambda item: item[1]):
        if is_number(squeezed(cell)):
            raise column.error(
                row,
                "has no decimal mark that the rest of the file confirms; "
                f"write numbers with a point and no thousands separator{column.way_out}",
            )
    numbers = numbers[~np.isnan(numbers)]
    codes = np.unique(numbers)
    # Categories may include a few whole numbers, as in 2, 3, 4, 5more, if words are common too.
    few_codes = len(codes) <= 10 and np.array_equal(codes, codes.round())
    many_words = len(rows) > len(numbers) or len(rows) >= max(3, len(numbers) / 10)
    quantities = all(_QUANTITY.fullmatch(squeezed(cell)) for cell in first_row)
    if quantities or not (few_codes and many_words):
        raise column.error(rows[0], f"is not a number; correct it{column.way_out}")


def _categories(column: Column, notices: list[str]) -> Values:
    """Index the cells by category, each named by its commonest spelling."""
    by_meaning = defaultdict(list)
    for cell, _ in Counter(column.cells).most_common():
        if squeezed(cell) not in MISSING:
            by_meaning[_canonical(cell).casefold()].append(cell)
    groups = sorted(by_meaning.values(), key=lambda group: _canonical(group[0]))
    _note_spellings(column, groups, notices)
    index = {cell: float(i) for i, group in enumerate(groups) for cell in group}
    numbers = np.array([index.get(cell, np.nan) for cell in column.cells])
    return Values(numbers, tuple(_canonical(group[0]) for group in groups))


def _canonical(cell: str) -> str:
    return unicodedata.normalize("NFC", squeezed(cell))


def _note_spellings(column: Column, groups: list[list[str]], notices: list[str]) -> None:
    merged = [" = ".join(map(quoted, group[:3])) for group in groups if len(group) > 1]
    if merged:
        notices.append(f"{column.title}: spellings of one value were merged: {listed(merged, 3)}")
