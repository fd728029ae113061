"""Find the table among a file's rows: its width, its header and its rows of data."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from svmqp.core.errors import InputError
from svmqp.display.words import listed, plural, quoted
from svmqp.files.header import Expected, Profile
from svmqp.files.numerals import MISSING, is_number, squeezed
from svmqp.files.records import Records
from svmqp.linalg.arrays import Indices, Mask

_MAX_PREAMBLE = 100
_FEW_ROWS = 10
_SAMPLE_CELLS = 10_000
_TOTALS = re.compile(r"(grand )?totals?:?", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """The columns' names, the records that are data, and the cells of some of those.

    Most records have `length` cells. Those beyond the last name look empty.
    """

    names: list[str | None]
    body: Indices
    length: int
    sample: list[list[str]]


def find_layout(
    records: Records, header: bool | None, expected: Expected | None, notices: list[str]
) -> Layout:
    """Set titles and the header apart, and check that the remaining rows are a rectangle."""
    remarks = _remarks(records)
    if remarks.all():
        raise InputError("there are no rows; check that the file was saved in full")
    counts = np.bincount(records.lengths[~remarks])
    length = max(np.flatnonzero(counts).tolist(), key=lambda n: (n > 1, counts[n], n))
    sample = {row: records.cells(row) for row in _sampled(records, length)}
    width = _width([cells for cells in sample.values() if len(cells) == length])
    if width < 2 and expected is None:
        raise InputError(
            f"line {records.lines[0]}: {_excerpt(records, 0)} begins a table of one column; "
            "put the features and the label on each line, or give the --delimiter between them"
        )
    sample = {row: cells for row, cells in sample.items() if _fits(cells, width)}
    profile = Profile([cells[:width] for cells in sample.values()], expected)
    top, start = _preamble(records, profile, header, notices)
    comments = remarks & (records.lengths != length) & (np.arange(len(records)) >= start)
    _note_skipped("as comments", records, np.flatnonzero(comments).tolist(), notices)
    body = start + np.flatnonzero(~comments[start:])
    if not len(body):
        raise InputError(
            "there is a header but no rows; check that the file was saved in full, "
            "or say --header no"
        )
    _check_rows(records, body, top, length, width)
    if expected is None:
        _refuse_totals(records, int(body[-1]))
    elif top is None and len(body) < _FEW_ROWS:
        width = max(width, min(length, expected.width))  # The last cells may just be missing.
    names: list[str | None] = [None] * width
    if top is not None:
        given = _names(records.cells(top), width)
        names = [*[""] * (width - len(given)), *given]
    shown = [cells for row, cells in sample.items() if row >= start and len(cells) >= width]
    return Layout(names, body, length, shown)


def blank(cell: str) -> bool:
    # A file that has been through two spreadsheets ends its rows with the other one's separators.
    return not cell.strip().strip(",;")


def misfit(records: Records, row: int, width: int) -> InputError:
    cells = records.cells(row)
    return InputError(
        f"line {records.lines[row]}: {quoted(records.separator.join(cells))} has "
        f"{plural(len(cells), 'cell')} where the table has {width}; correct or delete the line, "
        "or give the right --delimiter"
    )


def _remarks(records: Records) -> Mask:
    """Which records look like comments. ``#N/A,1`` and ``#00ff00,1`` do not."""
    codes = np.frombuffer(records.data, np.uint8)
    apart = np.isin(codes[records.starts + 1], [*b" #"]) | (records.lengths == 1)
    return np.asarray((codes[records.starts] == ord("#")) & apart)


def _sampled(records: Records, length: int) -> list[int]:
    """Some records from the top, and as many of the usual length from all through the file."""
    count = min(max(_SAMPLE_CELLS // length // 2, 5), _MAX_PREAMBLE)
    usual = np.flatnonzero(records.lengths == length)
    spread = usual[np.linspace(0, len(usual) - 1, 2 * count).astype(np.intp)]
    return sorted({*range(min(count, len(records))), *usual[:2].tolist(), *spread.tolist()})


def _fits(cells: list[str], width: int) -> bool:
    return len(cells) >= width and all(map(blank, cells[width:]))


def _width(rows: list[list[str]]) -> int:
    """The length of the rows, less the columns at the end that are empty throughout."""
    width = len(rows[0])
    while width > 1 and all(blank(cells[width - 1]) for cells in rows):
        width -= 1
    return width


def _check_rows(records: Records, body: Indices, top: int | None, length: int, width: int) -> None:
    faults = {}
    for row in body[records.lengths[body] != length]:
        if not _fits(records.cells(row), width):
            faults[row] = misfit(records, row, width)
            break
    if (joined := _joined_by_quotes(records, body)) is not None:
        faults[joined] = InputError(
            f"line {records.lines[joined]}: a quote opens here and closes some rows later; "
            "correct those two cells"
        )
    if top is not None:
        again = records.data.find(b"\n" + records.raw(top), records.starts[body[0]]) + 1
        row = np.searchsorted(records.starts, again)
        if again and row < len(records) and records.starts[row] == again:
            lines = records.lines
            faults[row] = InputError(
                f"line {lines[row]} repeats the header of line {lines[top]}; "
                "delete it, or say --header no"
            )
    if faults:
        raise faults[min(faults)]


def _joined_by_quotes(records: Records, body: Indices) -> int | None:
    """The first record whose lines would all be rows of one kind, but for two stray quotes."""
    tall = np.append((np.diff(records.lines) > 1) & (records.ends[:-1] == records.starts[1:]), True)
    for row in body[tall[body]].tolist():
        text = records.raw(row).decode()
        lines = text.replace(records.quote, "").strip("\n").split("\n")
        if len(lines) > 1 and text.count(records.quote) == 2:
            split = (line.split(records.separator) for line in lines)
            kinds, *others = {tuple(is_number(cell.strip()) for cell in cells) for cells in split}
            if not others and any(kinds) and len(kinds) == records.lengths[row]:
                return int(row)
    return None


def _refuse_totals(records: Records, last: int) -> None:
    first = records.cells(last)[0].strip()
    if _TOTALS.fullmatch(first) and records.data.count(first.encode(), records.ends[0]) == 1:
        raise InputError(
            f"line {records.lines[last]}: {_excerpt(records, last)} is a row of totals; delete it"
        )


def _names(cells: list[str], width: int) -> list[str]:
    """A row read as a header, which need not then have `width` names."""
    names = [squeezed(cell) for cell in cells]
    while len(names) > width and blank(names[-1]):
        names.pop()
    if names[0] == "#" and len(names) > width:  # NumPy writes its header as a comment.
        del names[0]
    names[0] = names[0].removeprefix("# ")
    return names


def _preamble(
    records: Records, profile: Profile, header: bool | None, notices: list[str]
) -> tuple[int | None, int]:
    """The record that is the header, if any is, and the first that is data."""
    width = profile.width
    headers: dict[int, list[str]] = {}
    end = 0
    for row in range(min(len(records), _MAX_PREAMBLE)):
        names = _names(records.cells(row), width)
        is_header = profile.continues_header if headers else profile.is_header
        if header is not False and (width == 1 or any(names[1:])) and is_header(names):
            headers[row] = names
        elif headers or not _may_be_title(names, width) or profile.is_expected_data(names):
            break
        end += 1
    top = None
    if headers:
        # Group names above the header and units below it have gaps and repeats. A title with as
        # many words as there are columns has none, but comes earlier.
        top = max(headers, key=lambda row: (profile.merit(headers[row]), row))
        if header is None and profile.is_doubtful(headers[top]):
            notices.append(
                f"line {records.lines[top]} was taken for the header: {_excerpt(records, top)}; "
                "--header no reads it as data"
            )
    elif header and end < len(records):
        top, end = end, end + 1
        if len(_names(records.cells(top), width)) not in (width, width - 1):
            raise misfit(records, top, width)
    else:
        # With no header below it, anything but a lone phrase or a comment may be a damaged row.
        end = next((row for row in range(end) if not _is_remark(records.cells(row))), end)
        if header is None and end < len(records) and profile.may_be_names(records.cells(end)):
            notices.append(
                f"line {records.lines[end]} was taken for data: {_excerpt(records, end)}; "
                "--header yes reads it as the header"
            )
    _note_skipped("above the data", records, [row for row in range(end) if row != top], notices)
    return top, end


def _note_skipped(why: str, records: Records, rows: list[int], notices: list[str]) -> None:
    if rows:
        shown = [f"line {records.lines[row]} ({_excerpt(records, row)})" for row in rows[:3]]
        notices.append(f"skipped {why}: {listed(shown + [''] * (len(rows) - 3), 3)}")


def _excerpt(records: Records, row: int) -> str:
    return quoted(", ".join(filter(None, map(squeezed, records.cells(row)[:50]))))


def _is_remark(cells: list[str]) -> bool:
    lone = all(map(blank, cells[1:])) and not is_number(squeezed(cells[0]))
    return cells[0].startswith("#") or lone


def _may_be_title(cells: list[str], width: int) -> bool:
    """Whether a row could be a title, or a detail of the export such as ``Rows:,150``."""
    filled = [cell for cell in cells if cell]
    if not filled or filled[0] in MISSING or (is_number(filled[0]) and len(cells) > 1):
        return False
    return len(cells) != width or (len(filled) < width and not any(cells[2:]))
