"""Read the rows of delimited text with pandas.

pandas pads a short row without a word, and does not say on which line a row began. So its result
is kept only if the text has one line for each row and one separator between cells. Any other text
is first tidied line by line, which skips comments and empty rows and names the line of a fault.
"""

from __future__ import annotations

import io
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from svmqp.core.errors import InputError
from svmqp.display.words import listed, plural, quoted
from svmqp.files.column import (
    MISSING,
    Column,
    Mark,
    decimal_mark,
    folded,
    is_number,
    spelt,
    to_number,
)
from svmqp.files.dialect import FEW_ROWS, SEPARATORS, Dialect, TextRow, find_dialect, is_blank
from svmqp.files.frames import cells_of, read_csv
from svmqp.files.header import find_header
from svmqp.files.recipe import Recipe
from svmqp.files.table import Grid, Reading, require_cells
from svmqp.linalg.arrays import Indices

_PLAIN_NUMBER = {mark: re.compile(rf"[-+]?[0-9{mark}]+([eE][-+]?[0-9]+)?") for mark in ".,"}
_FITS_EITHER_MARK = re.compile(r" *[-+]?[1-9]\d{0,2}[.,]\d{3} *")
_COMMENT = re.compile(rb"(?m)^#+ ")
_TOTALS = re.compile(r"(grand )?totals?:?", re.IGNORECASE)


def text_grid(data: bytes, reading: Reading) -> Grid:
    """The table in UTF-8 text. Its shape and its header are found from a sample of the rows."""
    recipe = reading.recipe
    dialect, data = find_dialect(data, reading.separator, _separators(data, recipe))
    top, length = dialect.top_rows(data)
    rows = [row.cells for row in top if not row.is_comment] + dialect.spread_cells(data)
    rows = [cells for cells in rows if len(cells) == length]
    # A row has `length` cells, and `width` without the blank ones that end every row.
    width = length
    while width > 1 and all(is_blank(cells[width - 1]) for cells in rows):
        width -= 1
    if width < 2 and recipe is None:
        first = next(row for row in top if not row.is_comment)
        raise InputError(
            f"line {first.line}: {first.excerpt} begins a table of one column; "
            "put the features and the label on each line, or give the `delimiter=...` between them"
        )

    above, header = find_header(top, width, dialect.separator, reading)
    _note_skipped("above the data", [row for row in above if row is not header], reading)
    first_line = above[-1].line + above[-1].text.count("\n") if above else 1
    start = sum(len(line) for line in islice(io.BytesIO(data), first_line - 1))
    data = data[start:]
    names: Sequence[str | None] = [None] * width
    if header:
        names = header.names(width)
        if len(names) < width:  # R has no name above the row names.
            names = ["", *names]
        _refuse_repeated_header(header, data, first_line)
    elif recipe and len(top) < FEW_ROWS:  # The last cells of a few rows may just be missing.
        training_width = len(recipe.fields) or recipe.width
        names = [None] * max(width, min(length, training_width))

    not_data = [row.cells for row in above]
    rows = [cells for cells in rows if cells not in not_data]
    sample = [set(cells) for cells in zip(*rows, strict=True)] or [set()] * length
    body = _Body(data, first_line, dialect, names, sample, reading)
    return Grid(names, body.read, has_row_names=header is not None and len(header.cells) < width)


def _separators(data: bytes, recipe: Recipe | None) -> str:
    """Below the name of training's only feature, commas and spaces are inside the cells."""
    fields = recipe.fields if recipe else ()
    features = [folded(field.name or "") for field in fields if field.means]
    first_line = data[: data.index(b"\n")].decode().strip("\"'")
    return "\t" if len(features) == 1 and features[0] == folded(first_line) else SEPARATORS


def _refuse_repeated_header(header: TextRow, body: bytes, first_line: int) -> None:
    text = header.text.encode()
    end_of_previous = body.find(b"\n" + text)
    if end_of_previous >= 0 or body.startswith(text):
        line = first_line + body.count(b"\n", 0, end_of_previous + 1)
        raise InputError(
            f"line {line} repeats the header of line {header.line}; "
            "delete it, or give `header=False`"
        )


@dataclass(frozen=True)
class _Body:
    """The rows of data."""

    data: bytes
    first_line: int
    dialect: Dialect
    names: Sequence[str | None]
    #: Some cells of each column. Columns beyond the last name are blank.
    sample: list[set[str]]
    reading: Reading

    def read(self, positions: Sequence[int], spelled: Collection[int]) -> list[Column]:
        """The decimal mark is the given one, or the one that the cells show, or training's."""
        given, recipe = self.reading.decimal, self.reading.recipe
        trained = recipe.decimal if recipe else None
        if (trained, self.dialect.separator) in {(",", ","), (".", ";")}:
            trained = None  # This file was saved under other conventions than that one.
        sample = {cell for j in positions for cell in self.sample[j]}
        mark = given or decimal_mark(sample)
        columns = self._columns(spelled, mark or trained)
        if mark is None:  # A cell outside the sample may show it.
            mark = decimal_mark(sample.union(*(columns[j].spellings or () for j in positions)))
            if mark and mark != trained:
                columns = self._columns(spelled, mark)
        if not given:
            self._note_mark(mark, trained, sample)
        if recipe is None:
            _refuse_totals(columns[0])
        return [columns[j] for j in positions]

    def _columns(self, spelled: Collection[int], mark: Mark) -> list[Column]:
        """Every column, whether or not it is wanted."""
        rows = _count(self.data, "\n")
        require_cells(rows, len(self.sample))
        lines = np.arange(self.first_line, self.first_line + rows)
        types = {j: _column_type(cells, j in spelled, mark) for j, cells in enumerate(self.sample)}
        text_types = {j: kind for j, kind in types.items() if kind is not float}
        dtype = types if text_types else float
        is_large = len(self.data) > 2**20  # pandas reads a small file faster in one piece.
        # pandas gives up at a word among numbers, and version 3.0 at a long run of missing words.
        with suppress(ValueError, TypeError):
            columns = self._parse(self.data, lines, mark, dtype=dtype, low_memory=is_large)
            if self._accounts_for_text(columns):
                return columns
        return self._parse(*self._tidied(), mark, dtype=text_types, low_memory=False)

    def _parse(self, text: bytes, lines: Indices, mark: Mark, **options: Any) -> list[Column]:
        frame = read_csv(
            text,
            sep=self.dialect.separator,
            quotechar=self.dialect.quote,
            decimal=mark or ".",
            na_values=MISSING,
            keep_default_na=False,
            skipinitialspace=b" " in text,  # It makes pandas slower.
            skip_blank_lines=False,
            **options,
        )
        names = dict(enumerate(self.names))
        return [Column(j, names.get(j), *cells_of(s, mark), lines, mark) for j, s in frame.items()]

    def _accounts_for_text(self, columns: list[Column]) -> bool:
        """Whether each line is a full row of data, with nothing beyond the last name."""
        rows, separator = len(columns[0].lines), self.dialect.separator
        if (len(columns[0].cells), len(columns)) != (rows, len(self.sample)):
            return False
        if b"#" in self.data and _COMMENT.search(self.data):  # The first test is much quicker.
            return False
        if not all(column.map(is_blank).all() for column in columns[len(self.names) :]):
            return False
        separators = rows * (len(columns) - 1)
        is_empty = np.ones(rows, np.bool_)
        for column in columns:
            within_quotes = [cell.count(separator) for cell in column.spellings or ()]
            if any(within_quotes):
                separators += np.take(within_quotes, column.cells).sum()
            if is_empty.any():
                is_empty &= column.missing
        return _count(self.data, separator) == separators and not is_empty.any()

    def _tidied(self) -> tuple[bytes, Indices]:
        """The rows of data, each with the usual number of cells, and the line of each."""
        dialect, length, width = self.dialect, len(self.sample), len(self.names)
        separator, quote = dialect.separator.encode(), dialect.quote.encode()
        ending = separator * (length - width) + b"\n"
        doubtful_starts = b"# \t\n" + separator  # of a comment or an empty row
        numbered = enumerate(io.BytesIO(self.data), self.first_line)
        text = io.BytesIO()
        lines, comments, empty = [], [], []
        for number, line in numbered:
            # Most lines need not be split, which is slow.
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
        _note_skipped("as comments", comments, self.reading)
        # An empty row might be a point with every value missing.
        empty = [number for number in empty if 1 < number < lines[-1]]
        if empty and self.reading.recipe:
            self.reading.notice(
                f"skipped {plural(len(empty), 'empty line')}, the first after line {empty[0] - 1}; "
                "they give no output"
            )
        return text.getvalue(), np.array(lines)

    def _note_mark(self, shown: Mark, trained: Mark, sample: Collection[str]) -> None:
        if shown == "," and trained != ",":
            self.reading.notice("numbers were read with a decimal comma, so 1,5 is one and a half")
        elif shown is None and (trained == "," or self.dialect.separator in ";\t"):
            taken, other = ("comma", ".") if trained == "," else ("point", ",")
            if cell := min(filter(_FITS_EITHER_MARK.fullmatch, sample), default=None):
                self.reading.notice(
                    f"{quoted(cell.strip())} was read with the {taken} as the decimal mark; "
                    f"otherwise use `decimal='{other}'`"
                )


def _refuse_totals(first: Column) -> None:
    if first.words and _TOTALS.fullmatch(first.text(-1)):
        like_last_row = first.cells == first.cells[-1]
        if like_last_row.sum() == 1:
            first.refuse(like_last_row, "begins a row of totals; delete the line")


def _column_type(sample: set[str], spelled: bool, mark: Mark) -> type | str:
    """The dtype that pandas reads a column as.

    It converts plain numbers, unless their spellings are wanted (`spelled`) and would be lost.
    Only the sample is looked at, so a rare ``+1`` among ``1`` may be merged without a notice.
    """
    present = {cell.strip() for cell in sample} - MISSING
    if present and all(map(_PLAIN_NUMBER[mark or "."].fullmatch, present)):
        if not spelled or len(sample) > 100:  # With so many values, a label is a target.
            return float
        are_kept = all(cell == spelt(to_number(cell, mark), mark) for cell in sample - MISSING)
        return float if are_kept else object
    # Categories are quicker than objects, but pandas converts those that are numbers or booleans.
    if all(is_number(cell) or cell.lower() in ("true", "false") for cell in present):
        return object
    return "category"


def _count(data: bytes, character: str) -> int:
    """Like ``bytes.count``, and several times faster."""
    blocks = np.array_split(np.frombuffer(data, np.uint8), 1 + len(data) // 2**18)
    return sum(int(np.count_nonzero(block == ord(character))) for block in blocks)


def _note_skipped(why: str, rows: list[TextRow], reading: Reading) -> None:
    if rows:
        shown = listed([f"line {row.line} ({row.excerpt})" for row in rows], 3)
        reading.notice(f"skipped {why}: {shown}")
