"""Find the table among a file's rows: its width, its header and its first row of data."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from svmqp.core.errors import InputError
from svmqp.files.header import Profile
from svmqp.files.numerals import is_number, squeezed
from svmqp.files.records import Record
from svmqp.files.wording import counted, listed, quoted

_MAX_PREAMBLE = 100
_SAMPLE_ROWS = 500


@dataclass(frozen=True)
class Grid:
    """A rectangle of cells, column by column, and the line on which each row began."""

    names: list[str] | None
    columns: list[tuple[str, ...]]
    lines: list[int]


def find_grid(records: list[Record], notices: list[str]) -> Grid:
    """Set titles and the header apart, and check that the remaining rows are a rectangle."""
    if all(cells[0].startswith("#") for _, cells in records):
        raise InputError("there are no rows; check that the file was saved in full")
    width = _width(records)
    if width < 2:
        raise InputError(
            f"line {records[0].line}: {quoted(' '.join(records[0].cells))} begins a table of one "
            "column; separate the features and the label with commas, semicolons, tabs or spaces"
        )
    header, start = _preamble(records, width, notices)
    body = records[start:]
    if not body:
        raise InputError("there is a header but no rows; check that the file was saved in full")
    for line, cells in body:
        if len(cells) != width and not _fits(cells, width):
            raise InputError(
                f"line {line}: {quoted(','.join(cells))} has {counted(len(cells), 'cell')} where "
                f"the table has {width}; correct or delete the line"
            )
        if header and cells == header.cells:
            raise InputError(f"line {line} repeats the header of line {header.line}; delete it")
    columns = list(zip(*(cells for _, cells in body), strict=False))[:width]
    names = _names(header.cells, width) if header else None
    if names and len(names) < width:
        names.insert(0, "")
    return Grid(names, columns, [line for line, _ in body])


def _blank(cell: str) -> bool:
    # A file that has been through two spreadsheets ends its rows with the other one's separators.
    return not cell.strip().strip(",;")


def _fits(cells: list[str], width: int) -> bool:
    return len(cells) >= width and all(map(_blank, cells[width:]))


def _width(records: list[Record]) -> int:
    """The commonest length of a row, less the columns at the end that are empty throughout."""
    lengths = Counter(len(cells) for _, cells in records)
    length = max(lengths, key=lambda n: (n > 1, lengths[n], n))
    rows = [cells for _, cells in records if len(cells) == length]
    while length > 1 and all(_blank(cells[length - 1]) for cells in rows):
        length -= 1
    return length


def _names(cells: list[str], width: int) -> list[str]:
    """A row read as a header, which need not then have `width` names."""
    names = [squeezed(cell) for cell in cells]
    while len(names) > width and _blank(names[-1]):
        names.pop()
    if names[0] == "#" and len(names) > width:  # NumPy writes its header as a comment.
        del names[0]
    names[0] = names[0].removeprefix("# ")
    return names


def _preamble(records: list[Record], width: int, notices: list[str]) -> tuple[Record | None, int]:
    """The header, if there is one, and the position of the first row of data."""
    step = max(1, len(records) // _SAMPLE_ROWS)
    sample = records[:_MAX_PREAMBLE] + records[_MAX_PREAMBLE::step]
    profile = Profile([cells[:width] for _, cells in sample if _fits(cells, width)])
    headers: list[Record] = []
    end = 0
    for record in records[:_MAX_PREAMBLE]:
        names = _names(record.cells, width)
        is_header = profile.continues_header if headers else profile.is_header
        if any(names[1:]) and is_header(names):
            headers.append(record)
        elif headers or not _may_be_title(names, width):
            break
        end += 1
    if headers:
        # Group names above the header and units below it have gaps and repeats.
        header = max(headers, key=lambda record: len(set(_names(record.cells, width)) - {""}))
        names = _names(header.cells, width)
        if len(names) < width or not any(profile.numeric) or any(map(is_number, names)):
            notices.append(f"line {header.line} was taken for the header: {_excerpt(header)}")
    else:
        # With no header below it, anything but a lone phrase or a comment may be a damaged row.
        header = None
        end = next((i for i in range(end) if not _is_remark(records[i].cells)), end)
    skipped = [f"line {r.line} ({_excerpt(r)})" for r in records[:end] if r is not header]
    if skipped:
        notices.append(f"skipped above the data: {listed(skipped, 3)}")
    return header, end


def _excerpt(record: Record) -> str:
    return quoted(", ".join(filter(None, map(squeezed, record.cells))))


def _is_remark(cells: list[str]) -> bool:
    return cells[0].startswith("#") or all(map(_blank, cells[1:]))


def _may_be_title(cells: list[str], width: int) -> bool:
    """Whether a row could be a title, or a detail of the export such as ``Rows:,150``."""
    filled = [cell for cell in cells if cell]
    if not filled or is_number(filled[0]):
        return False
    return len(cells) != width or (len(filled) < width and not any(cells[2:]))
