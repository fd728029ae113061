"""The separator and the quote of delimited text, and its rows one at a time."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from svmqp.core import limits
from svmqp.core.errors import InputError
from svmqp.display.words import plural, quoted
from svmqp.files.column import is_number, squeezed

#: In order of preference: commas and spaces also occur inside numbers and names.
SEPARATORS = "\t;|, "
#: Too few rows to show what a column usually holds.
FEW_ROWS = 10

_CELLS = 1_000  # enough for a sample
_DECLARATION = re.compile(rb'"?sep=([\t;|,: ])"?[\t ;,]*(?=\n)', re.IGNORECASE)
_STILL_JOINED = re.compile(r"[\t;|,]|^[-+\d.]+ +[-+\d.]+( |$)")
_WIDE_GAP = re.compile(r"[ \t]{2,}|\t")
_WORD_BESIDE_NUMBER = re.compile(r"^[-+]?[\d.,]+ | [-+]?[\d.,]+$")


class TextRow(NamedTuple):
    """A row's first line, its text, and its cells. Quotes may spread it over several lines."""

    line: int
    text: str
    cells: list[str]
    is_comment: bool

    @property
    def excerpt(self) -> str:
        return quoted(", ".join(filter(None, map(squeezed, self.cells[:50]))))

    @property
    def is_empty(self) -> bool:
        return not "".join(self.cells).strip()

    def names(self, width: int) -> list[str]:
        """The row read as a header, which need not then have `width` names."""
        names = [squeezed(cell) for cell in self.cells]
        while len(names) > width and is_blank(names[-1]):
            names.pop()
        if self.is_comment and names[0] == "#" and len(names) > 1:
            return names[1:]
        return [names[0].removeprefix("# "), *names[1:]]

    def fits(self, width: int) -> bool:
        return len(self.cells) >= width and all(map(is_blank, self.cells[width:]))

    def wrong_length(self, width: int) -> InputError:
        return InputError(
            f"line {self.line}: {quoted(self.text.strip())} has {plural(len(self.cells), 'cell')} "
            f"where the table has {width}; correct or delete it, or give the right `delimiter=...`"
        )


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str

    def split(self, lines: Iterable[str], strict: bool = False) -> Iterator[list[str]]:
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            skipinitialspace=True,
            strict=strict,
        )

    def join(self, cells: list[str]) -> bytes:
        """The line that has these cells."""
        quote = self.quote
        enclosed = (quote + cell.replace(quote, quote * 2) + quote for cell in cells)
        return self.separator.join(enclosed).encode() + b"\n"

    def top_rows(self, data: bytes) -> tuple[list[TextRow], int]:
        """The first rows that hold anything, and the commonest number of cells in them."""
        lines = enumerate(io.BytesIO(data), 1)
        top = []
        lengths: Counter[int] = Counter()
        for number, line in lines:
            row = self.row(number, line, lines)
            if row.is_empty:
                continue
            top.append(row)
            if not row.is_comment:
                length = len(row.cells)
                lengths[length] += 1
                if lengths.total() == 200 or lengths[length] > max(FEW_ROWS, _CELLS / length):
                    break
        if not lengths:
            raise InputError("there are no rows; check that the file was saved in full")
        # Rows of one cell may be titles, however many. Of two equally common, the longer wins.
        return top, max(lengths, key=lambda length: (length > 1, lengths[length], length))

    def spread_cells(self, data: bytes) -> list[list[str]]:
        """The cells of some lines from all through the text, which may be sorted."""
        offsets = range(0, len(data), 1 + len(data) // 30)
        lines = {data[data.rfind(b"\n", 0, at) + 1 : data.index(b"\n", at)] for at in offsets}
        plain = (line for line in map(bytes.decode, lines) if self.quote not in line)
        return [line.split(self.separator) for line in plain if not line.startswith("#")]

    def row(self, number: int, line: bytes, following: Iterator[tuple[int, bytes]]) -> TextRow:
        """The row that begins with `line`. It takes more lines from `following` if it must."""
        taken = [line.decode()]
        if taken[0].count(self.separator) >= limits.MAX_COLUMNS:
            raise InputError(
                f"line {number} has more than {limits.MAX_COLUMNS:,} cells; "
                "save wide data as LIBSVM text, or pass arrays to svmqp.Dataset"
            )
        # "#N/A,1" and "#00ff00,1" are not comments.
        is_comment = taken[0].startswith("#") and (
            taken[0].lstrip("#").startswith(" ") or self.separator not in taken[0]
        )
        if is_comment or self.quote not in taken[0]:
            return TextRow(number, taken[0], taken[0][:-1].split(self.separator), is_comment)

        def lines() -> Iterator[str]:
            yield taken[0]
            for _, more in following:
                taken.append(more.decode())
                yield taken[-1]
            raise csv.Error  # The text has ended inside a quote.

        try:
            cells = next(self.split(lines()))
            if len(taken) > 1:
                self._check_line_breaks(number, taken, len(cells))
        except csv.Error:
            raise InputError(
                f"line {number}: {quoted(taken[0].strip())} has an unmatched quote, or a cell of "
                f"over {csv.field_size_limit():,} characters; correct that cell"
            ) from None
        return TextRow(number, "".join(taken), cells, False)

    def _check_line_breaks(self, number: int, lines: list[str], length: int) -> None:
        """A cell may hold line breaks, but a stray quote must not swallow rows."""
        text = "".join(lines)
        # Strict reading fails if a quote closes in the middle of a cell. It allows no padding.
        unpadded = re.sub(f"{self.quote} +", self.quote, text) if self.separator != " " else text
        next(self.split([unpadded], strict=True))
        # Without the quotes, are these lines full rows that have numbers in the same columns?
        rows = [line.split(self.separator) for line in text.replace(self.quote, "").split("\n")]
        patterns = {tuple(is_number(cell.strip()) for cell in cells) for cells in rows[:-1]}
        are_rows = len(rows[0]) == length and len(patterns) == 1 and any(patterns.pop())
        if are_rows and text.count(self.quote) == 2:
            raise InputError(
                f"line {number}: a quote opens here and closes some rows later; "
                "correct those two cells"
            )


def is_blank(cell: str) -> bool:
    # A file that has been through two spreadsheets ends its rows with the other one's separators.
    return not cell.strip().strip(",;")


def find_dialect(data: bytes, separator: str | None, candidates: str) -> tuple[Dialect, bytes]:
    """The dialect, and the text with exactly one separator between cells.

    Unless the separator is given or declared, it is the candidate that best splits the first lines.
    """
    if declared := _DECLARATION.match(data):
        data, candidates = data[declared.end() :], declared[1].decode()
    lines = _first_lines(data)
    separator = separator or max(candidates, key=lambda candidate: _split_score(lines, candidate))
    if separator == " " and _has_spaces_in_cells(lines):
        tabbed = (_WIDE_GAP.sub("\t", line.decode().strip()) + "\n" for line in io.BytesIO(data))
        return Dialect("\t", _quote(lines, " ")), "".join(tabbed).encode()
    if separator == " ":
        data = data.replace(b"\t", b" ").replace("\xa0".encode(), b" ")
        while b"  " in data:
            data = data.replace(b"  ", b" ")
        data = data.replace(b" \n", b"\n").replace(b"\n ", b"\n").removeprefix(b" ")
    return Dialect(separator, _quote(lines, separator)), data


def _first_lines(data: bytes) -> list[str]:
    """Up to a hundred lines that are not empty or, if there are others, comments."""
    lines: list[str] = []
    comments, size = [], 0
    for raw in islice(io.BytesIO(data), 10_000):
        line = raw[: 2**20].decode(errors="ignore").rstrip("\n")
        if line.startswith("#"):
            comments.append(line)
        elif line.strip(SEPARATORS + '"'):
            lines.append(line)
            size += len(line)
        if len(lines) == 100 or (len(lines) >= 10 and size > 5_000) or size > 2**20:
            break
    return lines or comments[:100]


def _quote(lines: list[str], separator: str) -> str:
    """The quote that encloses more whole cells. An apostrophe encloses none."""
    text, edge = "\n".join(lines), re.escape(separator) + r"\n"
    if "'" not in text:
        return '"'
    # In "5, 'a b', 7" padding comes before the quote, but in "5,he said 'no',7" a word does.
    start = r"(?<!\S)" if separator == " " else rf"(?<![^{edge}]) *"

    def enclosed_cells(quote: str) -> int:
        return len(re.findall(rf"{start}{quote}[^{quote}\n]*{quote} *(?![^{edge}])", text))

    return max(['"', "'"], key=enclosed_cells)


def _split_score(lines: list[str], separator: str) -> float:
    """The share of rows of the usual length, plus the share of cells that are fully split."""
    if separator == " ":
        lines = [squeezed(line) for line in lines]
    if not any(separator in line for line in lines):
        return 0.0
    try:
        rows = list(Dialect(separator, _quote(lines, separator)).split(lines))
    except csv.Error:  # a cell so long that this is not the separator
        return 0.0
    lengths = Counter(len(row) for row in rows if len(row) > 1)
    if not lengths:
        return 0.0
    cells = Counter(chain.from_iterable(row[:30] for row in rows))
    still_joined = sum(
        count
        for cell, count in cells.items()
        if _STILL_JOINED.search(cell.strip()) and not is_number(squeezed(cell))
    )
    score = max(lengths.values()) / len(rows) + 1 - still_joined / cells.total()
    # Splitting at white space fits most tab-separated files too, so it has to fit clearly better.
    return score - 0.15 if separator == " " else score


def _has_spaces_in_cells(lines: list[str]) -> bool:
    """Whether aligned columns are separated by wider gaps only, as in ``dark red   1.5``."""
    rows = [_WIDE_GAP.split(line.strip()) for line in lines]
    if not rows or any(_WORD_BESIDE_NUMBER.search(cell) for row in rows[1:] for cell in row):
        return False
    return _regular_rows(rows) > _regular_rows([line.split() for line in lines])


def _regular_rows(rows: list[list[str]]) -> float:
    """How many rows have the usual length. A header with no name for an index counts a half."""
    length, count = Counter(map(len, rows)).most_common(1)[0]
    if length == 1:
        return 0
    return count + 0.5 if len(rows[0]) == length - 1 else count
