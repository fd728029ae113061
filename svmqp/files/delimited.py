"""Read the rows of delimited text with pandas.

pandas pads a short row without a word, and does not say on which line a row began. So its result
is kept only if the text has one line for each row and one separator between cells. Any other text
is first tidied line by line, which skips comments and empty rows and names the line of a fault.
"""

from __future__ import annotations

import io
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from svmqp.core.errors import InputError
from svmqp.display.words import plural, quoted
from svmqp.files.column import MISSING, Column, Mark, decimal_mark, folded, spelt, to_number
from svmqp.files.dialect import SEPARATORS, Dialect, find_dialect, is_blank
from svmqp.files.frames import cells_of, read_csv
from svmqp.files.layout import TextLayout, find_layout, note_skipped
from svmqp.files.recipe import Recipe
from svmqp.files.table import Grid, ReadOptions, require_cells
from svmqp.linalg.arrays import Indices

_PLAIN_NUMBER = {mark: re.compile(rf"[-+]?[0-9{mark}]+([eE][-+]?[0-9]+)?") for mark in ".,"}
_FITS_EITHER_MARK = re.compile(r" *[-+]?[1-9]\d{0,2}[.,]\d{3} *")
_COMMENT = re.compile(rb"\n#+ ")
_TOTALS = re.compile(r" *(grand )?totals?:? *", re.IGNORECASE)


def text_grid(data: bytes, options: ReadOptions, recipe: Recipe | None, notices: list[str]) -> Grid:
    """The table in UTF-8 text. `recipe` is None for a training file."""
    candidates = SEPARATORS
    if recipe:
        features = [folded(field.name or "") for field in recipe.fields if field.means]
        if features == [folded(data[: data.index(b"\n")].decode().strip("\"'"))]:
            candidates = "\t"  # There is one column, so its commas and spaces are inside the cells.
    dialect, data = find_dialect(data, options.separator, candidates)
    layout = find_layout(data, dialect, options.header, recipe, notices)
    stream = io.BytesIO(data)
    start = sum(map(len, islice(stream, layout.preamble_lines)))
    if layout.header:
        again = data.find(b"\n" + layout.header.text.encode(), start - 1)
        if again >= 0:
            line = data.count(b"\n", 0, again) + 2
            raise InputError(
                f"line {line} repeats the header of line {layout.header.line}; "
                "delete it, or give `header=False`"
            )
    body = _Body(data, start, dialect, layout, options.decimal, recipe, notices)
    has_row_names = layout.header is not None and len(layout.header.cells) < len(layout.names)
    return Grid(layout.names, body.read, has_row_names)


@dataclass(frozen=True)
class _Body:
    """The rows of data, which begin at byte `start`."""

    data: bytes
    start: int
    dialect: Dialect
    layout: TextLayout
    given_mark: Mark
    recipe: Recipe | None
    notices: list[str]

    def read(self, positions: Sequence[int], spelled: Collection[int]) -> list[Column]:
        """The decimal mark is the given one, or the one that the cells show, or training's."""
        usual = self.recipe.decimal if self.recipe else None
        if (usual, self.dialect.separator) in {(",", ","), (".", ";")}:
            usual = None  # This file was saved under other conventions than that one.
        sample = {cell for j in positions for cell in self._sample(j)}
        mark = self.given_mark or decimal_mark(sample)
        columns = self._columns(spelled, mark or usual, self.notices)
        if mark is None:
            mark = decimal_mark(sample.union(*(columns[j].spellings or () for j in positions)))
            if mark and mark != (usual or "."):
                columns = self._columns(spelled, mark, [])
        if not self.given_mark:
            self._note_mark(mark, usual, sample)
        if self.recipe is None:
            _refuse_totals(columns[0])
        return [replace(columns[j], mark=mark or usual) for j in positions]

    def _sample(self, j: int) -> tuple[str, ...]:
        return self.layout.sample[j] if j < len(self.layout.sample) else ()

    def _columns(self, spelled: Collection[int], mark: Mark, notices: list[str]) -> list[Column]:
        """Every column, whether or not it is wanted."""
        every = range(self.layout.length)
        types = {j: _column_type(self._sample(j), j in spelled, mark) for j in every}
        columns = self._as_it_stands(types, mark)
        if columns is None:
            text, lines = self._tidied(notices)
            # A column of numbers may hold a word further down, so pandas must see all of it.
            words = {j: kind for j, kind in types.items() if kind.hasobject}
            frame = self._read_csv(io.BytesIO(text), words, mark, low_memory=False)
            columns = self._wrap(frame, lines, mark)
        return columns

    def _as_it_stands(self, types: dict[int, Any], mark: Mark) -> list[Column] | None:
        """The columns, or None if the text has to be tidied first."""
        data, start, length = self.data, self.start, self.layout.length
        if b"#" in data and _COMMENT.search(data, start):  # The first test is much quicker.
            return None
        rows = _count(data, start, "\n")
        require_cells(rows, length)
        stream = io.BytesIO(data)
        stream.seek(start)
        try:
            frame = self._read_csv(stream, types, mark, low_memory=True)
        except ValueError:
            return None
        if frame.shape != (rows, length):
            return None
        first = self.layout.preamble_lines + 1
        columns = self._wrap(frame, np.arange(first, first + rows), mark)
        return columns if self._accounts_for_text(columns) else None

    def _accounts_for_text(self, columns: list[Column]) -> bool:
        """Whether no row was padded or is empty, and no cell beyond the last name is filled."""
        rows, separator = len(columns[0].cells), self.dialect.separator
        expected, empty = rows * (len(columns) - 1), np.ones(rows, np.bool_)
        for column in columns:
            within_quotes = [cell.count(separator) for cell in column.spellings or ()]
            if any(within_quotes):
                expected += np.take(within_quotes, column.cells).sum()
            empty &= column.missing
        for column in columns[len(self.layout.names) :]:
            if column.spellings is None or not all(map(is_blank, column.spellings)):
                return False
        return _count(self.data, self.start, separator) == expected and not empty.any()

    def _tidied(self, notices: list[str]) -> tuple[bytes, Indices]:
        """The rows of data, each with the usual number of cells, and the line of each."""
        dialect, length, width = self.dialect, self.layout.length, len(self.layout.names)
        separator, quote = dialect.separator.encode(), dialect.quote.encode()
        ending, doubtful_starts = separator * (length - width) + b"\n", b"# \t\n" + separator
        source = io.BytesIO(self.data)
        source.seek(self.start)
        numbered = enumerate(source, self.layout.preamble_lines + 1)
        text, lines, comments, empty = io.BytesIO(), [], [], []
        for number, line in numbered:
            is_usual = line.count(separator) == length - 1 and line.endswith(ending)
            if not is_usual or line[0] in doubtful_starts or line.find(quote) >= 0:
                row = dialect.row(number, line, numbered)
                if row.is_comment:
                    comments.append(row)
                    continue
                if row.is_empty:
                    empty.append(number)
                    continue
                if not row.fits(width):
                    raise row.wrong_length(width)
                line = dialect.join(row.cells[:width] + [""] * (length - width))
            text.write(line)
            lines.append(number)
        if not lines:
            raise InputError(
                "there is a header but no rows; check that the file was saved in full, "
                "or give `header=False`"
            )
        note_skipped("as comments", comments, notices)
        # An empty row might be a point with every value missing.
        empty = [number for number in empty if 1 < number < lines[-1]]
        if empty and self.recipe:
            notices.append(
                f"skipped {plural(len(empty), 'empty line')}, the first after line {empty[0] - 1}; "
                "they give no output"
            )
        return text.getvalue(), np.array(lines)

    def _read_csv(self, text: io.BytesIO, types: dict[int, Any], mark: Mark, **options: Any) -> Any:
        return read_csv(
            text,
            sep=self.dialect.separator,
            quotechar=self.dialect.quote,
            decimal=mark or ".",
            dtype=types,
            na_values=MISSING,
            keep_default_na=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            **options,
        )

    def _wrap(self, frame: Any, lines: Indices, mark: Mark) -> list[Column]:
        names = dict(enumerate(self.layout.names))
        return [
            Column(j, names.get(j), *cells_of(series, mark), lines, mark)
            for j, series in frame.items()
        ]

    def _note_mark(self, shown: Mark, usual: Mark, sample: Collection[str]) -> None:
        if shown == "," and usual != ",":
            self.notices.append("numbers were read with a decimal comma, so 1,5 is one and a half")
        elif shown is None and (usual == "," or self.dialect.separator in ";\t"):
            taken, other = ("comma", ".") if usual == "," else ("point", ",")
            if cell := min(filter(_FITS_EITHER_MARK.fullmatch, sample), default=None):
                self.notices.append(
                    f"{quoted(cell.strip())} was read with the {taken} as the decimal mark; "
                    f"otherwise use `decimal='{other}'`"
                )


def _column_type(sample: Sequence[str], spelled: bool, mark: Mark) -> Any:
    """pandas converts plain numbers, unless their spellings are wanted and would be lost."""
    cells = set(sample) - MISSING
    present = {cell.strip() for cell in cells} - MISSING
    if not present or not all(map(_PLAIN_NUMBER[mark or "."].fullmatch, present)):
        return np.dtype(object)
    # A label with many different values is a target, whose spellings do not matter.
    if spelled and len(cells) <= 100 and any(c != spelt(to_number(c, mark), mark) for c in cells):
        return np.dtype(object)
    return np.dtype(float)


def _count(data: bytes, start: int, character: str) -> int:
    """Like ``bytes.count``, and several times faster."""
    codes = np.frombuffer(data, np.uint8)
    blocks = (codes[at : at + 2**18] for at in range(start, len(data), 2**18))
    return sum(int(np.count_nonzero(block == ord(character))) for block in blocks)


def _refuse_totals(first: Column) -> None:
    if first.spellings and _TOTALS.fullmatch(first.text(-1)):
        in_last_row = first.cells == first.cells[-1]
        if in_last_row.sum() == 1:
            raise first.error(in_last_row, "begins a row of totals; delete the line")
