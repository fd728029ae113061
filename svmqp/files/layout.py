"""Find the table in delimited text: its width, its header, and the line where its data begins.

A header is told from a row of data by how it differs from a sample of the columns below it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from svmqp.core.errors import InputError
from svmqp.display.words import listed
from svmqp.files.column import MISSING, folded, is_number, squeezed, to_number
from svmqp.files.dialect import FEW_ROWS, Dialect, TextRow, is_blank
from svmqp.files.recipe import Recipe


@dataclass(frozen=True)
class TextLayout:
    """Where the table is.

    Attributes
    ----------
    names
        The name of each column, or None for each if there is no header.
    length
        The usual number of cells in a row. Those beyond the last name are blank.
    header
        The row that has the names.
    preamble_lines
        How many lines stand above the data.
    sample
        Some of the cells of each column.
    """

    names: Sequence[str | None]
    length: int
    header: TextRow | None
    preamble_lines: int
    sample: list[tuple[str, ...]]


def find_layout(
    data: bytes, dialect: Dialect, header: bool | None, recipe: Recipe | None, notices: list[str]
) -> TextLayout:
    """Set comments, titles and the header apart. `recipe` is None for a training file."""
    top, length = dialect.top_rows(data)
    spread = [row for row in dialect.spread_rows(data, top) if len(row.cells) == length]
    sample = [row for row in top + spread if not (row.is_comment or row.is_empty)]
    usual = [row.cells for row in sample if len(row.cells) == length]
    width = length
    while width > 1 and all(is_blank(cells[width - 1]) for cells in usual):
        width -= 1
    if width < 2 and recipe is None:
        raise InputError(
            f"line {sample[0].line}: {sample[0].excerpt} begins a table of one column; "
            "put the features and the label on each line, or give the `delimiter=...` between them"
        )
    sample = [row for row in sample if row.fits(width)]
    profile = _Profile(sample, width, dialect.separator, recipe)
    preamble, named = _preamble(top, profile, header, notices)
    note_skipped("above the data", [row for row in preamble if row is not named], notices)
    above = preamble[-1].line + preamble[-1].text.count("\n") - 1 if preamble else 0
    columns = [*zip(*(row.cells for row in sample if row.line > above), strict=False)]
    if named:
        given = _names(named, width)
        return TextLayout([""] * (width - len(given)) + given, length, named, above, columns)
    if recipe and len(top) < FEW_ROWS:  # The last cells of a few rows may just be missing.
        width = max(width, min(length, len(recipe.fields) or recipe.width))
    return TextLayout([None] * width, length, None, above, columns)


def note_skipped(why: str, rows: list[TextRow], notices: list[str]) -> None:
    if rows:
        shown = listed([f"line {row.line} ({row.excerpt})" for row in rows], 3)
        notices.append(f"skipped {why}: {shown}")


def _preamble(
    top: list[TextRow], profile: _Profile, header: bool | None, notices: list[str]
) -> tuple[list[TextRow], TextRow | None]:
    """The rows above the data, and which of them is the header."""
    above, comments, headers = _scan_top(top, profile, may_have_header=header is not False)
    if headers:
        # Group names above the header and units below it have gaps and repeats. A title with as
        # many words as there are columns has none, but comes earlier.
        named = max(headers, key=lambda row: (profile.merit(row), row.line))
        if header is None and profile.is_doubtful(named):
            notices.append(
                f"line {named.line} was taken for the header: {named.excerpt}; "
                "`header=False` reads it as data"
            )
        return above, named
    if comments and comments[-1] is above[-1] and _is_commented_header(comments, profile, header):
        return above, above[-1]
    if header and len(above) < len(top):
        named = top[len(above)]
        if len(_names(named, profile.width)) not in (profile.width, profile.width - 1):
            raise named.wrong_length(profile.width)
        return [*above, named], named
    # With no header below it, anything but a lone phrase or a comment may be a damaged row.
    above = [*takewhile(lambda row: row.text.startswith("#") or _is_phrase(row), above)]
    first = top[min(len(above), len(top) - 1)]
    if header is None and profile.may_be_header(first):
        notices.append(
            f"line {first.line} was taken for data: {first.excerpt}; "
            "`header=True` reads it as the header"
        )
    return above, None


def _scan_top(
    top: list[TextRow], profile: _Profile, may_have_header: bool
) -> tuple[list[TextRow], list[TextRow], list[TextRow]]:
    """The rows down to the first that looks like data, and the comments and headers among them."""
    above, comments, width = [], [], profile.width
    headers: list[TextRow] = []
    for row in top:
        names = _names(row, width)
        is_header = (width == 1 or any(names[1:])) and profile.is_header(row, again=bool(headers))
        is_prose = len(names) != width or (profile.separator == " " and is_header)
        if row.is_comment or (row.text.startswith("#") and is_prose):
            comments.append(row)
        elif is_header and may_have_header:
            headers.append(row)
        elif headers or not _may_be_title(names, width) or profile.has_training_value(names):
            break
        above.append(row)
    return above, comments, headers


def _is_commented_header(comments: list[TextRow], profile: _Profile, header: bool | None) -> bool:
    """NumPy writes its header as a comment. Among other comments, prose may just happen to fit."""
    last = comments[-1]
    names = _names(last, profile.width)
    if header is False or len(names) != profile.width or not profile.is_header(last):
        return False
    is_lone = len(comments) == 1 and profile.recipe is None
    is_list = profile.separator != " " and profile.separator + " " not in last.text  # "# a,b,y"
    return header or is_lone or is_list or profile.has_training_names(names)


def _names(row: TextRow, width: int) -> list[str]:
    """A row read as a header, which need not then have `width` names."""
    names = [squeezed(cell) for cell in row.cells]
    while len(names) > width and is_blank(names[-1]):
        names.pop()
    if row.is_comment and names[0] == "#" and len(names) > 1:
        return names[1:]
    return [names[0].removeprefix("# "), *names[1:]]


def _is_phrase(row: TextRow) -> bool:
    return all(map(is_blank, row.cells[1:])) and not is_number(squeezed(row.cells[0]))


def _may_be_title(cells: list[str], width: int) -> bool:
    """Whether a row could be a title, or a detail of the export such as ``Rows:,150``."""
    filled = [cell for cell in cells if cell]
    if not filled or filled[0] in MISSING or (is_number(filled[0]) and len(cells) > 1):
        return False
    return len(cells) != width or (len(filled) < width and not any(cells[2:]))


class _Profile:
    """What the columns hold in a sample of rows and, for a file to predict, held in training."""

    def __init__(
        self, sample: list[TextRow], width: int, separator: str, recipe: Recipe | None
    ) -> None:
        self.sample, self.width, self.separator, self.recipe = sample, width, separator, recipe
        self.rows = [[*map(str.strip, row.cells[:width])] for row in sample]
        columns = [*zip(*self.rows, strict=True)]
        self.counts = [Counter(column) for column in columns]
        # Whatever stands above the data is in the first half.
        self.numeric = [_mostly_numbers(column[len(sample) // 2 :]) for column in columns]
        fields = recipe.fields if recipe else ()
        self.all_names = {folded(field.name) for field in fields if field.name}
        self.feature_names = {folded(field.name) for field in fields if field.name and field.means}
        values = [name for field in fields for name in field.categories]
        values += recipe.labels.classes if recipe else ()
        self.training_values = {folded(value) for value in values if not is_number(value)}

    def is_header(self, row: TextRow, again: bool = False) -> bool:
        """Whether a row has names or, `again` below such a row, more names or units."""
        names = _names(row, self.width)
        if len(names) == self.width - 1 and self._has_row_names(row):
            names = ["", *names]
        if len(names) != self.width:
            return False
        numbers, words, novel, familiar = self._compare(names)
        may_be_data = bool(numbers) or self.has_training_value(names)
        if again:  # One word may be a slip in a row of data.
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
        if familiar:
            return False
        if words:
            return words + novel > len(numbers) or _is_sequence(numbers)
        return self._is_numbering(names, numbers)

    def merit(self, row: TextRow) -> tuple[bool, bool, int]:
        """Which of several rows of a header has the names."""
        names = _names(row, self.width)
        all_words = not any(map(is_number, names))
        different = {name for name in names if name[:1] not in "-=_([/"}  # no gap, rule or unit
        unnamed = self.width - len(names)
        return self.has_training_names(names), all_words, len(different) + unnamed

    def is_doubtful(self, row: TextRow) -> bool:
        """Whether a row that was taken for the header might be data after all."""
        names = _names(row, self.width)
        unsure = len(names) < self.width or not any(self.numeric)
        return any(map(is_number, names)) or (unsure and not self.has_training_names(names))

    def may_be_header(self, row: TextRow) -> bool:
        """Whether a row that was taken for data might be the header after all."""
        names = _names(row, self.width)
        if len(names) != self.width or len(self.rows) < FEW_ROWS or self.has_training_value(names):
            return False
        numbers, _, _, familiar = self._compare(names)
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

    def _compare(self, names: list[str]) -> tuple[list[float], int, int, int]:
        """A row's numbers above numbers, and then three counts of its other cells.

        They are the words above numbers, which speak for a header; the novel words, which their
        column of text does not hold again; and the familiar ones, which speak for data.
        """
        # Files that were joined repeat their header, which must not make it look like data.
        copies = max(1, self.rows.count(names)) if any(self.numeric) else 1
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
        return numbers, words, novel, familiar

    def _has_row_names(self, header: TextRow) -> bool:
        """R and aligned text have no name above the row names, which all differ."""
        below = [row for row in self.sample if row.line > header.line]
        first = {row.cells[0] for row in below}
        if len(first) < len(below) or any(map(is_number, _names(header, self.width))):
            return False
        # A row that R drew twice is named "17.1", but a column of fractions is a measurement.
        fractions = sum(is_number(cell) and not cell.isdigit() for cell in first)
        return 2 * fractions < len(first) or all(row.text.startswith('"') for row in below)

    def _is_numbering(self, names: list[str], numbers: list[float]) -> bool:
        """Whether a row of numbers runs as names do, and is also unlike the rows of data."""
        if not _is_sequence(numbers):
            return False
        if len(numbers) >= 4 and _is_sequence(self._compare(self.rows[-1])[0]):
            return False
        unique = [(n, c) for n, c in zip(names, self.counts, strict=True) if c[n] == 1]
        above_fractions = sum(
            name.isdigit() and sum(cell.lstrip("-").isdigit() for cell in counts) == 1
            for name, counts in unique
        )
        if len(self.rows) < FEW_ROWS:
            return len(self.rows) > 2 and above_fractions > 1 and numbers[0] == 0
        above_classes = any(len(counts) <= min(20, len(self.rows) / 3) for _, counts in unique)
        return above_fractions > 0 or above_classes or (len(numbers) >= 5 and numbers[0] in (0, 1))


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
