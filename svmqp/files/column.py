"""One column of cells, read as numbers or as categories."""

from __future__ import annotations

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from svmqp.core.errors import InputError
from svmqp.display.words import column_title, listed, quoted
from svmqp.linalg.arrays import Floats, Indices, Mask

#: The decimal mark of a file. None means that nothing in the file shows which it is.
Mark: TypeAlias = Literal[".", ","] | None

MISSING = frozenset(
    {"", "?", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "-nan", "NULL", "null"}
    | {"#NA", "-NaN", "NaT", "Null", "N/a", r"\N"}
)

_MINUS = "−–‐‑﹣－"
_TO_PYTHON = {**dict.fromkeys(_MINUS, "-"), "d": "e", "D": "e", **dict.fromkeys(" '’", "")}
_FROM_POINT = str.maketrans(_TO_PYTHON | {",": ""})
_FROM_COMMA = str.maketrans(_TO_PYTHON | {".": "", ",": "."})


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    sign = f"[-+{_MINUS}]?"
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+"
    if thousands == ",":
        whole += r"|[1-9]\d?(?:,\d\d)+,\d{3}"  # lakhs and crores
    digits = rf"(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    exponent = rf"[eE]{sign}\d+|[dD][-+]\d\d+"  # Fortran writes D
    return re.compile(rf"{sign}(?:(?:{digits})(?:{exponent})?|(?ai:inf|infinity))")


_NUMBER: dict[Mark, re.Pattern[str]] = {
    ".": _number_pattern(".", ","),
    ",": _number_pattern(",", "."),
    None: _number_pattern(".", ""),
}


def squeezed(cell: str) -> str:
    """`cell` without padding, and with one plain space for each run of white space."""
    return " ".join(cell.split())


def folded(text: str) -> str:
    """A name or a word, without the differences of padding, letter case and Unicode form."""
    return unicodedata.normalize("NFKC", squeezed(text)).casefold()


def spelt(number: float, mark: Mark = ".") -> str:
    """The shortest spelling of a number."""
    return repr(float(number)).removesuffix(".0").replace(".", mark or ".")


def to_number(cell: str, mark: Mark) -> float:
    """The value of a cell, or NaN if it is not a number with this decimal mark."""
    cell = squeezed(cell)
    if not _NUMBER[mark].fullmatch(cell):
        return math.nan
    return float(cell.translate(_FROM_COMMA if mark == "," else _FROM_POINT))


def is_number(cell: str) -> bool:
    """Whether a squeezed cell is a number with either decimal mark."""
    return bool(_NUMBER["."].fullmatch(cell) or _NUMBER[","].fullmatch(cell))


def meaning(cell: str, mark: Mark) -> float | str:
    """What the spellings of one category or class have in common."""
    number = to_number(cell, mark)
    # The test files of C4.5, and so of the Adult data, end each row with a full stop.
    return number if math.isfinite(number) else folded(cell).removesuffix(".")


def decimal_mark(cells: Iterable[str]) -> Mark:
    """The decimal mark that most of the cells need. ``1,234`` and ``1.234`` fit both."""
    marked = {squeezed(cell) for cell in cells if "." in cell or "," in cell}
    fit_point = set(filter(_NUMBER["."].fullmatch, marked))
    fit_comma = set(filter(_NUMBER[","].fullmatch, marked))
    points, commas = len(fit_point - fit_comma), len(fit_comma - fit_point)
    # One mistyped comma must not turn a file full of 1.234 into thousands.
    dotted = sum("." in cell for cell in fit_point & fit_comma)
    if commas > points and (dotted == 0 or commas > max(1, dotted / 10)):
        return ","
    return "." if points else None


@dataclass(frozen=True)
class Column:
    """Cells as written, with what a message needs to point at one of them.

    A column of plain numbers holds only their values. Any other holds each different text once,
    in `spellings`, and an index into that list for each row.
    """

    #: From 0, or −1 for the labels of LIBSVM text.
    position: int
    name: str | None
    #: Indices into `spellings`. Without those, the numbers themselves, with NaN if missing.
    cells: NDArray[Any]
    #: The different texts in the column. Each occurs at least once.
    spellings: list[str] | None
    #: The number of each cell's line or row, whichever `unit` says.
    lines: Indices
    mark: Mark = "."
    unit: str = "line"
    #: What else to do about a bad cell, as the end of a message.
    remedy: str = ""

    @property
    def title(self) -> str:
        return "label" if self.position < 0 else column_title(self.position, self.name)

    @cached_property
    def distinct(self) -> tuple[Indices, list[str]]:
        """An index for each cell into the different spellings, even for a column of numbers."""
        if self.spellings is not None:
            return self.cells, self.spellings
        numbers = np.unique(self.cells)
        spellings = ["" if math.isnan(x) else spelt(x, self.mark) for x in numbers.tolist()]
        return numbers.searchsorted(self.cells), spellings

    def map(self, function: Callable[[str], Any]) -> NDArray[Any]:
        """A function of each cell's text. It is called once for each different text."""
        codes, spellings = self.distinct
        return np.take([function(squeezed(cell)) for cell in spellings], codes)

    @cached_property
    def missing(self) -> Mask:
        if self.spellings is None:
            return np.asarray(np.isnan(self.cells))
        if MISSING.isdisjoint(map(squeezed, self.spellings)):
            return np.zeros(len(self.cells), np.bool_)
        return self.map(lambda cell: cell in MISSING)

    @cached_property
    def missing_count(self) -> int:
        return int(np.count_nonzero(self.missing))

    @property
    def is_empty(self) -> bool:
        return self.missing_count == len(self.cells)

    @cached_property
    def values(self) -> Floats:
        """Each cell's number, or NaN if it is not one."""
        if self.spellings is None:
            return self.cells
        return self.map(lambda cell: to_number(cell, self.mark))

    @cached_property
    def extremes(self) -> tuple[float, float]:
        """The least and the greatest number."""
        return float(np.fmin.reduce(self.values)), float(np.fmax.reduce(self.values))

    @cached_property
    def words(self) -> list[str]:
        """The spellings that are neither numbers nor missing, squeezed."""
        present = [cell for cell in map(squeezed, self.spellings or ()) if cell not in MISSING]
        return [cell for cell in present if not _NUMBER[self.mark].fullmatch(cell)]

    def text(self, row: int) -> str:
        codes, spellings = self.distinct
        return squeezed(spellings[codes[row]])

    def place(self, where: Mask) -> str:
        """The line or row of the first of some cells."""
        return f"{self.unit} {self.lines[where.argmax()]}"

    def describe(self, where: Mask, fault: str) -> str:
        """A message about the first of some cells."""
        text = self.text(int(where.argmax()))
        return f"{self.place(where)}, {self.title}: {quoted(text) if text else 'the value'} {fault}"

    def refuse(self, wrong: Mask, fault: str) -> None:
        if wrong.any():
            raise InputError(self.describe(wrong, fault))

    def require_few(self, count: int, limit: int, kind: str) -> None:
        """Refuse a column that has too many classes or categories."""
        if count > limit:
            raise InputError(
                f"{self.title} has {count:,} different values such as {quoted(self.text(0))}, and "
                f"the limit is {limit:,} {kind}; group them{self.remedy}"
            )

    def select(self, rows: Indices, lines: Indices) -> Column:
        """Some of the rows, which are on these lines."""
        cells, spellings = self.cells.take(rows), self.spellings
        if spellings is not None:
            used = np.bincount(cells, minlength=len(spellings)) > 0
            if not used.all():
                new_indices = np.cumsum(used) - 1
                cells, spellings = new_indices.take(cells), list(compress(spellings, used))
        return replace(self, cells=cells, spellings=spellings, lines=lines)

    def numbers(self, may_be_categories: bool = False) -> Floats:
        """The values, with NaN if missing. Anything else that is not finite is an error."""
        if self.words:
            wrong, remedy = np.isnan(self.values) & ~self.missing, self.remedy
            if may_be_categories and self.position >= 0 and wrong.sum() > 1:
                remedy = f", use `categorical={self.position + 1}`{remedy}"
            if not is_number(self.text(int(wrong.argmax()))):
                fault = f"is not a number; correct it{remedy}"
            elif self.mark is None:
                fault = "may have a decimal mark or a thousands separator; "
                fault += "give `decimal=','` or `decimal='.'`"
            else:
                fault = f"lacks the decimal mark of the other numbers; correct it{remedy}"
            self.refuse(wrong, fault)
        if any(map(math.isinf, self.extremes)):
            self.refuse(np.isinf(self.values), f"is not finite; correct it{self.remedy}")
        return self.values

    def categories(self, notice: Callable[[str], None]) -> dict[str, int]:
        """The commonest spelling and the count of each different meaning, in sort order."""
        codes, spellings = self.distinct
        counts = np.bincount(codes)
        # The spellings of each meaning, as indices, with the commonest first.
        groups: dict[Any, list[int]] = defaultdict(list)
        for i in np.argsort(-counts, kind="stable").tolist():
            if spellings[i].strip() not in MISSING:
                groups[meaning(spellings[i], self.mark)].append(i)
        names = {
            value: unicodedata.normalize("NFC", squeezed(spellings[members[0]]))
            for value, members in groups.items()
        }
        numeric = all(isinstance(value, float) for value in groups)
        order = sorted(groups) if numeric else sorted(groups, key=names.__getitem__)
        merged = [groups[value][:3] for value in order if len(groups[value]) > 1]
        if merged:
            shown = [" = ".join(quoted(spellings[i]) for i in members) for members in merged]
            notice(f"{self.title}: spellings of one value were merged: {listed(shown, 3)}")
        return {names[value]: int(counts[groups[value]].sum()) for value in order}

    def codes(self, meanings: Sequence[float | str]) -> Indices:
        """The index of each cell's meaning among `meanings`, or −1."""
        index = {value: i for i, value in enumerate(meanings)}
        return self.map(
            lambda cell: -1 if cell in MISSING else index.get(meaning(cell, self.mark), -1)
        )
