"""One column of cells, read as numbers or as categories."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.core.errors import InputError
from svmqp.display.words import column_title, listed, quoted
from svmqp.files.numerals import MISSING, Mark, is_number, key, spelt, squeezed, to_number
from svmqp.linalg.arrays import Floats, Indices, Mask

# Measurements with a currency or a unit, which would otherwise pass for categories.
_QUANTITY = re.compile(
    r"[-+(]?[$€£¥] ?[-+]?[\d.,]+\)?"  # $1,200
    r"|[-+]?[\d.,]+ ?[%$€£¥]"  # 15 %
    r"|[-+(]?\d+[.,]\d+ ?[^\d\s.,]{1,5}"  # 1.5 kg, or a negative as (1.5) or 1.5-
)
_WITH_UNIT = re.compile(r"[-+(]?\d[\d.,]*+(\D++)")
_OPEN_ENDED = re.compile(r"[<>≤≥]=? ?\d+|\d+ ?(\+|(or )?more)")
_NO_NUMBER = re.compile(
    r"[-–—._*?]+|#.+[!?]|n[./]?[ad]\.?|nan|nil|null|missing|unknown|error", re.IGNORECASE
)


@dataclass(frozen=True)
class Column:
    """Cells as written, with what a message needs to point at one of them.

    Attributes
    ----------
    position
        From 0, or −1 for the labels of LIBSVM text.
    cells
        Indices into `spellings` or, without those, the numbers themselves, with NaN for a gap.
    remedy
        What else to do about a bad cell, as the end of a message.
    """

    position: int
    name: str | None
    cells: NDArray[Any]
    spellings: list[str] | None
    lines: Indices
    mark: Mark = "."
    unit: str = "line"
    remedy: str = ""

    @property
    def title(self) -> str:
        return "label" if self.position < 0 else column_title(self.position, self.name)

    @cached_property
    def missing(self) -> Mask:
        if self.spellings is None:
            return np.asarray(np.isnan(self.cells))
        return np.take([cell.strip() in MISSING for cell in self.spellings], self.cells)

    @cached_property
    def values(self) -> Floats:
        """Each cell's number, or NaN if it is not one."""
        if self.spellings is None:
            return self.cells
        return np.take([to_number(squeezed(c), self.mark) for c in self.spellings], self.cells)

    @property
    def words(self) -> Mask:
        """Which cells are neither numbers nor missing."""
        return np.asarray(np.isnan(self.values) & ~self.missing)

    def text(self, row: int) -> str:
        cell = self.cells[row]
        if self.spellings is None:
            return "" if np.isnan(cell) else spelt(cell, self.mark)
        return squeezed(self.spellings[int(cell)])

    def place(self, row: int) -> str:
        return f"{self.unit} {self.lines[row]}"

    def error(self, row: int, fault: str) -> InputError:
        value = quoted(self.text(row)) if self.text(row) else "the value"
        return InputError(f"{self.place(row)}, {self.title}: {value} {fault}")

    def select(self, rows: Mask) -> Column:
        return replace(self, cells=self.cells[rows], lines=self.lines[rows])

    def distinct(self) -> tuple[Indices, list[str]]:
        """An index for each cell, into the different spellings that occur."""
        if self.spellings is None:
            numbers, codes = np.unique(self.cells, return_inverse=True)
            return codes, [spelt(number, self.mark) for number in numbers.tolist()]
        used = np.bincount(self.cells, minlength=len(self.spellings)) > 0
        return (np.cumsum(used) - 1)[self.cells], [*compress(self.spellings, used)]

    def numbers(self) -> Floats:
        """The values, with NaN for a gap. Anything else that is not finite is an error."""
        if self.spellings is not None and (words := self.words).any():
            row = int(words.argmax())
            if not is_number(self.text(row)):
                raise self.error(row, f"is not a number; correct it{self.remedy}")
            if self.mark is None:
                raise self.error(
                    row, "may have a decimal mark or a thousands separator; give --decimal , or ."
                )
            fault = "does not have the decimal mark of the other numbers; correct it"
            raise self.error(row, fault + self.remedy)
        if (infinite := np.isinf(self.values)).any():
            raise self.error(int(infinite.argmax()), f"is not finite; correct it{self.remedy}")
        return self.values


@dataclass(frozen=True)
class Categories:
    """The groups of cells that mean the same, and each cell's group: −1 if it is missing."""

    names: tuple[str, ...]
    codes: Indices


def holds_categories(column: Column) -> bool:
    """A stray word among numbers is a slip, and no reason to see categories."""
    texts, count, numbers = _mixture(column)
    if not texts or _are_quantities(texts):
        return False
    codes = np.unique(numbers)
    if len(codes) > 10 or not np.array_equal(codes, codes.round()):
        return False
    # Categories may include a few whole numbers, as in 1, 2, 3, more, if words are common too.
    if all(map(_OPEN_ENDED.fullmatch, texts)):
        return count > min(1, len(numbers))
    least = max(3, len(numbers) / (5 if len(texts) == 1 else 10))
    return count > len(numbers) or count >= least


def holds_classes(column: Column) -> bool:
    """Labels may mix any words and numbers, if the words are common and the numbers recur."""
    if holds_categories(column):
        return True
    texts, count, numbers = _mixture(column)
    recur = 2 * (len(texts) + len(np.unique(numbers))) <= count + len(numbers)
    varied = len(texts) > 1 and count >= max(3, len(numbers) / 10)
    return recur and varied and not (len(texts) > 10 and _are_quantities(texts))


def _mixture(column: Column) -> tuple[list[str], int, Floats]:
    """A column's different words, how many cells hold them, and its numbers.

    There are no words if they are only numbers gone wrong, or marks for numbers that are absent.
    """
    if column.spellings is None or not (words := column.words).any():
        return [], 0, np.empty(0)
    texts = [squeezed(cell) for cell in column.select(words).distinct()[1]]
    numbers = column.values[~np.isnan(column.values)]
    if any(map(is_number, texts)) or (len(numbers) and all(map(_NO_NUMBER.fullmatch, texts))):
        return [], 0, numbers
    return texts, int(words.sum()), numbers


def _are_quantities(texts: list[str]) -> bool:
    if 2 * sum(bool(_QUANTITY.fullmatch(text)) for text in texts) > len(texts):
        return True
    # "36 months" and "60 months" are categories, but a dozen such are measurements.
    units = {match and match[1] for match in map(_WITH_UNIT.fullmatch, texts)}
    return len(texts) > 10 and len(units) == 1 and None not in units


def meaning(cell: str, mark: Mark) -> float | str:
    """What the spellings of one category or class have in common."""
    number = to_number(squeezed(cell), mark)
    # The test files of C4.5, and so of the Adult data, end each row with a full stop.
    return number if abs(number) < np.inf else key(cell).removesuffix(".")


def categories(column: Column, notices: list[str]) -> Categories:
    """Group the cells by meaning, in sort order, and name each group by its commonest spelling."""
    codes, spellings = column.distinct()
    groups = defaultdict(list)
    for i in np.argsort(-np.bincount(codes), kind="stable").tolist():
        if spellings[i].strip() not in MISSING:
            groups[meaning(spellings[i], column.mark)].append(i)
    names = {m: unicodedata.normalize("NFC", squeezed(spellings[g[0]])) for m, g in groups.items()}
    numeric = all(isinstance(m, float) for m in groups)
    order = sorted(groups) if numeric else sorted(groups, key=names.__getitem__)
    index = np.full(len(spellings), -1)
    for position, m in enumerate(order):
        index[groups[m]] = position
    merged = [[spellings[i] for i in groups[m][:3]] for m in order if len(groups[m]) > 1]
    if merged:
        shown = listed([" = ".join(map(quoted, group)) for group in merged], 3)
        notices.append(f"{column.title}: spellings of one value were merged: {shown}")
    return Categories(tuple(names[m] for m in order), index[codes])
