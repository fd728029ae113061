"""Tell the header, titles and comments from the data, at the top of delimited text.

A header is a row that is unlike the columns below it: it has words where they hold numbers, and
none of the words that recur in them. In a file to predict, it has the names of training.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from svmqp.files.column import MISSING, folded, is_number, squeezed, to_number
from svmqp.files.dialect import FEW_ROWS, TextRow, is_blank
from svmqp.files.recipe import Recipe
from svmqp.files.table import Reading


class _Evidence(NamedTuple):
    """How the cells of a row compare with their columns."""

    #: Its numbers that stand above numbers.
    numbers: list[float]
    #: How many words stand above numbers. They speak for a header.
    words: int
    #: How many cells recur in their column of text. They speak for data.
    familiar: int
    #: How many cells do not recur in their column of text.
    novel: int


def find_header(
    top: list[TextRow], width: int, separator: str, reading: Reading
) -> tuple[list[TextRow], TextRow | None]:
    """The rows above the data, and which of them is the header."""
    sample = _Sample(top, width, reading.recipe)
    wanted = reading.header  # True, False, or None to detect it
    above, comments, headers = _scan(top, sample, separator, may_have_header=wanted is not False)
    if headers:
        header = max(headers, key=sample.header_rank)
        if wanted is None and sample.is_doubtful(header.names(width)):
            reading.notice(
                f"line {header.line} was taken for the header: {header.excerpt}; "
                "`header=False` reads it as data"
            )
        return above, header
    # NumPy writes its header as a comment. Among other comments, prose may just happen to fit.
    if comments and comments[-1] is above[-1] and wanted is not False:
        last, names = comments[-1], comments[-1].names(width)
        is_lone = len(comments) == 1 and reading.recipe is None
        is_list = separator != " " and separator + " " not in last.text  # "# a,b,y"
        is_meant = wanted or is_lone or is_list or sample.has_training_names(names)
        if is_meant and len(names) == width and sample.is_header(last):
            return above, last
    if wanted and len(above) < len(top):
        header = top[len(above)]
        if len(header.names(width)) not in (width, width - 1):
            raise header.wrong_length(width)
        return [*above, header], header
    # With no header below it, anything but a lone phrase or a comment may be a damaged row.
    above = list(takewhile(lambda row: row.text.startswith("#") or _is_phrase(row), above))
    first = top[min(len(above), len(top) - 1)]
    if wanted is None and sample.may_be_header(first.names(width)):
        reading.notice(
            f"line {first.line} was taken for data: {first.excerpt}; "
            "`header=True` reads it as the header"
        )
    return above, None


def _scan(
    top: list[TextRow], sample: _Sample, separator: str, may_have_header: bool
) -> tuple[list[TextRow], list[TextRow], list[TextRow]]:
    """The rows down to the first that looks like data, and the comments and headers among them."""
    above, comments, width = [], [], sample.width
    headers: list[TextRow] = []
    for row in top:
        names = row.names(width)
        is_lone_phrase = width > 1 and not any(names[1:])
        is_header = not is_lone_phrase and sample.is_header(row, below_header=bool(headers))
        is_prose = len(names) != width or (separator == " " and is_header)
        if row.is_comment or (row.text.startswith("#") and is_prose):
            comments.append(row)
        elif is_header and may_have_header:
            headers.append(row)
        elif headers or not _may_be_title(names, width) or sample.has_training_value(names):
            break
        above.append(row)
    return above, comments, headers


def _is_phrase(row: TextRow) -> bool:
    return all(map(is_blank, row.cells[1:])) and not is_number(squeezed(row.cells[0]))


def _may_be_title(cells: list[str], width: int) -> bool:
    """Whether a row could be a title, or a detail of the export such as ``Rows:,150``."""
    filled = [cell for cell in cells if cell]
    if not filled or filled[0] in MISSING or (is_number(filled[0]) and len(cells) > 1):
        return False
    return len(cells) != width or (len(filled) < width and not any(cells[2:]))


class _Sample:
    """What the columns hold in the first rows and, for a file to predict, held in training."""

    def __init__(self, top: list[TextRow], width: int, recipe: Recipe | None) -> None:
        self.width, self.recipe = width, recipe
        self.rows = [row for row in top if not row.is_comment and row.fits(width)]
        self.cells = [list(map(str.strip, row.cells[:width])) for row in self.rows]
        columns = list(zip(*self.cells, strict=True))
        #: For each column, how often each cell occurs.
        self.counts = [Counter(column) for column in columns]
        #: Whether each column holds numbers. Whatever stands above the data is in its first half.
        self.numeric = [_mostly_numbers(column[len(column) // 2 :]) for column in columns]
        fields = recipe.fields if recipe else ()
        self.all_names = {folded(field.name) for field in fields if field.name}
        self.feature_names = {folded(field.name) for field in fields if field.name and field.means}
        values = [name for field in fields for name in field.categories]
        values += recipe.labels.classes if recipe else ()
        self.training_values = {folded(value) for value in values if not is_number(value)}

    def is_header(self, row: TextRow, below_header: bool = False) -> bool:
        """Whether a row has names or, if it is below such a row, more names or units."""
        names = row.names(self.width)
        if len(names) == self.width - 1 and self._has_row_names(row):
            names = ["", *names]
        if len(names) != self.width:
            return False
        numbers, words, familiar, novel = self._compare(names)
        may_be_data = bool(numbers) or self.has_training_value(names)
        if below_header:  # One word may be a typo in a row of data.
            all_words = words > 1 and not familiar
            return not may_be_data and (all_words or self.has_training_names(names))
        if self.has_training_names(names):
            return True
        if self.recipe and (may_be_data or (not words and novel <= 2)):
            return False  # A row to predict must not be lost to a guess.
        if not numbers:
            # An index with no name says nothing, and may be the only column of numbers.
            numeric = self.numeric if names[0] else self.numeric[1:]
            return words > familiar if any(numeric) else not familiar
        # Numbers may be names too, as in "age,2023,2024" or "0,1,2".
        if familiar:
            return False
        if words:
            return words + novel > len(numbers) or _is_sequence(numbers)
        return self._is_numbering(names, numbers)

    def header_rank(self, row: TextRow) -> tuple[bool, bool, int, int]:
        """Of several rows of a header, the one that ranks highest has the names.

        Group names above it and units below it have gaps and repeats. A title with as many words
        as there are columns has none, but comes earlier.
        """
        names = row.names(self.width)
        all_words = not any(map(is_number, names))
        different = {name for name in names if name[:1] not in "-=_([/"}  # no gap, rule or unit
        return self.has_training_names(names), all_words, len(different) - len(names), row.line

    def is_doubtful(self, names: list[str]) -> bool:
        """Whether a row that was taken for the header might be data after all."""
        unsure = len(names) < self.width or not any(self.numeric)
        return any(map(is_number, names)) or (unsure and not self.has_training_names(names))

    def may_be_header(self, names: list[str]) -> bool:
        """Whether a row that was taken for data might be the header after all."""
        if len(names) != self.width or len(self.rows) < FEW_ROWS or self.has_training_value(names):
            return False
        numbers, _, familiar, _ = self._compare(names)
        # It may have the only word that does not recur in some column.
        has_odd_word = any(
            [cell for cell, count in counts.items() if count == 1] == [name]
            for name, numeric, counts in zip(names, self.numeric, self.counts, strict=True)
            if not (numeric or name in MISSING or is_number(name))
        )
        return not familiar and (has_odd_word or self._is_numbering(names, numbers))

    def has_training_value(self, cells: list[str]) -> bool:
        return not self.training_values.isdisjoint(map(folded, cells))

    def has_training_names(self, names: list[str]) -> bool:
        if not self.feature_names:
            return False
        given = [folded(name) for name in names if name]
        shared = self.feature_names.intersection(given) - self.training_values
        if 2 * sum(not is_number(name) for name in shared) >= len(self.feature_names):
            return True
        # Names that could be data count only if the whole row is made of them.
        return self.feature_names <= set(given) <= self.all_names and len(set(given)) == len(given)

    def _compare(self, names: list[str]) -> _Evidence:
        # Files that were joined repeat their header, which must not make it look like data.
        copies = max(1, self.cells.count(names)) if any(self.numeric) else 1
        numbers, words, novel, familiar = [], 0, 0, 0
        for name, numeric, counts in zip(names, self.numeric, self.counts, strict=True):
            if name in MISSING:
                continue
            if numeric and is_number(name):
                numbers.append(to_number(name, "."))
            elif numeric:
                words += 1
            elif counts[name] > copies:
                familiar += 1
            else:
                novel += 1
        return _Evidence(numbers, words, familiar, novel)

    def _has_row_names(self, header: TextRow) -> bool:
        """R and aligned text have no name above the row names, which all differ."""
        below = [row for row in self.rows if row.line > header.line]
        first = {row.cells[0] for row in below}
        if len(first) < len(below) or any(map(is_number, header.names(self.width))):
            return False
        # A row that R drew twice is named "17.1", but a column of fractions is a measurement.
        fractions = sum(is_number(cell) and not cell.isdigit() for cell in first)
        return 2 * fractions < len(first) or all(row.text.startswith('"') for row in below)

    def _is_numbering(self, names: list[str], numbers: list[float]) -> bool:
        """Whether a row of numbers runs as names do, and is also unlike the rows of data."""
        if not _is_sequence(numbers):
            return False
        if len(numbers) >= 4 and _is_sequence(self._compare(self.cells[-1]).numbers):
            return False  # The rows of data run in the same way.
        # Count the columns in which the name stands out: as the only whole number, or as the only
        # one of its value among a few classes.
        above_fractions = above_classes = 0
        for name, counts in zip(names, self.counts, strict=True):
            if counts[name] == 1:
                if name.isdigit() and sum(cell.lstrip("-").isdigit() for cell in counts) == 1:
                    above_fractions += 1
                if len(counts) <= min(20, len(self.rows) / 3):
                    above_classes += 1
        if len(self.rows) < FEW_ROWS:
            return len(self.rows) > 2 and above_fractions > 1 and numbers[0] == 0
        is_long_count = len(numbers) >= 5 and numbers[0] in (0, 1)
        return above_fractions > 0 or above_classes > 0 or is_long_count


def _mostly_numbers(column: Sequence[str]) -> bool:
    present = Counter([cell for cell in column if cell not in MISSING][-25:])
    numbers = sum(count for cell, count in present.items() if is_number(squeezed(cell)))
    return 2 * numbers >= present.total() > 0


def _is_sequence(numbers: list[float]) -> bool:
    """Whether numbers run as names do: 1, 2, 3, or years, or the wavelengths of a spectrum."""
    if len(numbers) < 2 or not np.all(np.abs(numbers) < 1e9):
        return False
    steps = np.diff(numbers)
    if len(numbers) >= 10:
        return bool(np.all(steps > 0) or np.all(steps < 0))
    evenly_spaced = len(numbers) > 3 and steps[0] != 0 and np.all(steps == steps[0])
    return bool(evenly_spaced or np.all(steps == 1))
