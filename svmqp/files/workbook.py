"""A sheet of an xlsx workbook, as delimited text in which line n is row n."""

from __future__ import annotations

import io
import warnings
import zipfile
from typing import Any

from svmqp.core.errors import InputError
from svmqp.display.words import listed, quoted
from svmqp.files.extras import require, unreadable
from svmqp.files.grid import require_cells
from svmqp.files.numerals import Mark, key, spelt, squeezed
from svmqp.files.source import require_size

_MAX_SHEET_ROWS = 2**20  # Excel's own


def sheet_text(
    data: bytes, sheet: str | int | None, mark: Mark, notices: list[str]
) -> tuple[bytes, Mark]:
    """Tab-separated text, and its decimal mark if any cell holds a fraction as a number."""
    with unreadable("workbook"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # openpyxl warns of styles and the like that it skips
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.infolist()
        if not any(member.filename.startswith("xl/") for member in members):
            raise InputError(
                "this is a zip archive but no xlsx workbook; unpack it, or save as CSV"
            )
        # zipfile gives no more of a member than the size that it declares.
        require_size(sum(member.file_size for member in members), len(data), "save it as CSV")
        openpyxl = require("openpyxl", "a workbook")
        book = openpyxl.load_workbook(
            io.BytesIO(data), read_only=True, data_only=True, keep_links=False
        )
        return _text(_chosen(book.worksheets, sheet, notices), mark, len(data))


def _chosen(sheets: list[Any], wanted: str | int | None, notices: list[str]) -> Any:
    titles = listed([quoted(sheet.title) for sheet in sheets])
    for sheet in sheets:
        sheet.reset_dimensions()  # Some programs declare too small a range, or the whole sheet.
    if wanted is None:
        filled = {s: rows for s in sheets if s.sheet_state == "visible" and (rows := _top(s))}
        # A sheet of notes may come first. A table has several rows with several cells.
        tables = [s for s, rows in filled.items() if sum(cells > 1 for cells in rows) > 1]
        first = next(iter(tables or filled or sheets))
        if len(filled) > 1:
            notices.append(f"read the sheet {quoted(first.title)}; --sheet picks from {titles}")
        return first
    named = [sheet for sheet in sheets if key(sheet.title) == key(str(wanted))]
    named += [sheet for number, sheet in enumerate(sheets, 1) if str(number) == str(wanted)]
    if not named:
        raise InputError(f"--sheet is {quoted(str(wanted))}; give a position or one of {titles}")
    return named[0]


def _top(sheet: Any) -> list[int]:
    """How many cells hold something, in each of the first rows where any does."""
    rows = sheet.iter_rows(max_row=200, values_only=True)
    return [cells for row in rows if (cells := len(row) - row.count(None))]


def _text(sheet: Any, mark: Mark, packed: int) -> tuple[bytes, Mark]:
    lines, size, width, fractions = [], 0, 1, False
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        if number > _MAX_SHEET_ROWS:
            raise ValueError("too many rows")
        fractions = fractions or any(isinstance(cell, float) and cell % 1 for cell in row)
        line = "\t".join(_cell(cell, mark) for cell in row).rstrip("\t").encode()
        lines.append(line)
        size, width = size + len(line), max(width, line.count(b"\t") + 1)
        # A shared string is stored once, however many cells hold it.
        require_size(size + number * width, packed, "save it as CSV")
        require_cells(number, width)
    padded = (line + b"\t" * (width - 1 - line.count(b"\t")) + b"\n" for line in lines)
    return b"".join(padded) or b"\n", mark or ("." if fractions else None)


def _cell(value: Any, mark: Mark) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return '"' + squeezed(value).replace('"', '""') + '"' if value.strip() else ""
    return spelt(value, mark) if isinstance(value, float) else str(value)
