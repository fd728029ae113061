"""Tell a header from a row of data, by how it differs from the columns below it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from itertools import dropwhile
from typing import NamedTuple

import numpy as np

from svmqp.files.numerals import MISSING, is_number, key, squeezed, to_number


class Expected(NamedTuple):
    """What training showed. Names and values are held as keys."""

    width: int
    features: frozenset[str]
    names: frozenset[str]  # of all the columns
    values: frozenset[str]  # the categories and classes that are words


class _Evidence(NamedTuple):
    """A row's cells, sorted by the kind of column that they stand in."""

    numbers: list[float]  # numbers above numbers
    words: int  # words above numbers, which speak for a header
    novel: int  # words that their column of text does not hold again
    familiar: int  # words that it does, which speak for data


class Profile:
    """What the columns hold in a sample of rows that all have the table's width."""

    def __init__(self, rows: list[list[str]], expected: Expected | None) -> None:
        self.expected = expected
        self.width = len(rows[0])
        self.rows = [[squeezed(cell) for cell in row] for row in rows]
        self.counts = [Counter(column) for column in zip(*self.rows, strict=True)]
        # Whatever stands above the data is in the first half.
        lower = zip(*self.rows[len(rows) // 2 :], strict=True)
        self.numeric = [_mostly_numbers(column) for column in lower]

    def is_header(self, names: list[str]) -> bool:
        names = self._completed(names)
        if len(names) != self.width:
            return False
        if self._has_expected_names(names):
            return True
        numbers, words, novel, familiar = self._evidence(names)
        # A row to predict must not be lost to a guess.
        plainly_names = not numbers and (words or novel > 2) and not self.is_expected_data(names)
        if self.expected and not plainly_names:
            return False
        if not numbers:
            # An index with no name says nothing, and may be the only column of numbers.
            return words > familiar if any(self.numeric[not names[0] :]) else not familiar
        if familiar:
            return False
        if words and words + novel > len(numbers):
            return True
        if not _enumerates(numbers):
            return False
        return words > 0 or self._stands_out(names, numbers)

    def continues_header(self, names: list[str]) -> bool:
        """Whether a row below a header is more of it. One word may be a slip in a row of data."""
        names = self._completed(names)
        if len(names) != self.width:
            return False
        numbers, words, _, familiar = self._evidence(names)
        if numbers or self.is_expected_data(names):
            return False
        return (words > 1 and not familiar) or self._has_expected_names(names)

    def is_expected_data(self, cells: list[str]) -> bool:
        return bool(self.expected and not self.expected.values.isdisjoint(map(key, cells)))

    def merit(self, names: list[str]) -> tuple[bool, bool, int]:
        """Which of several rows of a header has the names."""
        all_words = not any(map(is_number, names))
        different = {name for name in names if name[:1] not in "-=_([/"}  # no gap, rule or unit
        unnamed = self.width - len(names)
        return self._has_expected_names(names), all_words, len(different) + unnamed

    def is_doubtful(self, names: list[str]) -> bool:
        """Whether a row that was taken for the header might be data after all."""
        if any(map(is_number, names)):
            return True
        unsure = len(names) < self.width or not any(self.numeric)
        return unsure and not self._has_expected_names(names)

    def may_be_names(self, cells: list[str]) -> bool:
        """Whether a row that was taken for data might be the header after all."""
        names = [squeezed(cell) for cell in cells[: self.width]]
        if len(names) < self.width or len(self.rows) < 10 or self.is_expected_data(names):
            return False
        numbers, _, _, familiar = self._evidence(names)
        if familiar:
            return False
        if _enumerates(numbers) and self._stands_out(names, numbers):
            return True
        # It has the only word that does not recur in some column.
        columns = zip(names, self.numeric, self.counts, strict=True)
        return any(
            [cell for cell, count in counts.items() if count == 1] == [name]
            for name, numeric, counts in columns
            if not (numeric or name in MISSING or is_number(name))
        )

    def _has_expected_names(self, names: list[str]) -> bool:
        if not self.expected or not (wanted := self.expected.features):
            return False
        keys = [key(name) for name in names if name]
        words = [w for w in wanted.intersection(keys) - self.expected.values if not is_number(w)]
        if 2 * len(words) >= len(wanted):
            return True
        # Names that could be data count only if the whole row is made of them.
        return wanted <= set(keys) <= self.expected.names and len(set(keys)) == len(keys)

    def _evidence(self, names: list[str]) -> _Evidence:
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
        return _Evidence(numbers, words, novel, familiar)

    def _completed(self, names: list[str]) -> list[str]:
        """R writes no name above its row names, and in aligned text none can be seen."""
        one_short = len(names) == self.width - 1 and not any(map(is_number, names))
        return ["", *names] if one_short and self._has_row_names() else names

    def _has_row_names(self) -> bool:
        first = self.counts[0]
        if len(first) < len(self.rows):
            return False
        if not self.numeric[0]:
            return True
        serials = [*dropwhile(lambda cell: not cell.isdigit(), first)]  # below any title
        counts = len(serials) >= 20 or serials[:2] in (["0", "1"], ["1", "2"])
        return counts and all(map(str.isdigit, serials))

    def _stands_out(self, names: list[str], numbers: list[float]) -> bool:
        """Whether a row of numbers that run as names do is also unlike the rows of data."""
        if _enumerates(self._evidence(self.rows[-1]).numbers) and len(numbers) >= 4:
            return False
        alone = [(n, c) for n, c in zip(names, self.counts, strict=True) if c[n] == 1]
        above_fractions = sum(
            name.isdigit()
            and not any(cell.lstrip("-").isdigit() for cell in counts.keys() - {name})
            for name, counts in alone
        )
        if len(self.rows) < 10:
            return len(self.rows) > 2 and above_fractions > 1 and numbers[0] == 0
        above_classes = any(len(counts) <= min(20, len(self.rows) / 3) for _, counts in alone)
        return above_fractions > 0 or above_classes or (len(numbers) >= 5 and numbers[0] in (0, 1))


def _mostly_numbers(column: Iterable[str]) -> bool:
    present = [cell for cell in column if cell not in MISSING][-25:]
    return 2 * sum(map(is_number, present)) >= len(present) > 0


def _enumerates(numbers: list[float]) -> bool:
    """Whether numbers run as names do: 1, 2, 3, or years, or the wavelengths of a spectrum."""
    if len(numbers) < 2 or not np.all(np.abs(numbers) < 1e9):
        return False
    steps = np.diff(numbers)
    if len(numbers) >= 10:
        return bool(np.all(steps > 0) or np.all(steps < 0))
    evenly_spaced = len(numbers) > 3 and steps[0] != 0 and np.all(steps == steps[0])
    return bool(evenly_spaced or np.all(steps == 1))
