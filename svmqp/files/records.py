"""Split delimited text into cells, finding its separator and its quotes.

The csv module does the splitting. Unlike pandas, it tells a short row from one that ends in empty
cells, and it knows the line on which each row began.
"""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from svmqp.core.errors import InputError
from svmqp.files.numerals import is_number, squeezed
from svmqp.files.wording import quoted

# In order of preference: commas and spaces also occur inside numbers and names.
_SEPARATORS = "\t;|, "
_DECLARATION = re.compile(r'"?sep=([\t;|,: ])"?[\s;,]*', re.IGNORECASE)
_UNSPLIT = re.compile(r"[\t;|,]|^[-+\d.]+ +[-+\d.]+( |$)")


class Record(NamedTuple):
    line: int
    cells: list[str]


def split_records(lines: list[str]) -> list[Record]:
    """The rows that hold anything, each with the number of its first line."""
    declared = _DECLARATION.fullmatch(lines[0])
    if declared:
        lines = ["", *lines[1:]]
    sample = _sample(lines)
    separator = declared[1] if declared else max(_SEPARATORS, key=lambda s: _merit(sample, s))
    reader = csv.reader(
        _trimmed(lines, separator),
        delimiter=separator,
        quotechar=_quote(sample, separator),
        skipinitialspace=True,
        strict=True,  # Otherwise an unclosed quote swallows the rest of the file.
    )
    records, line = [], 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                records.append(Record(line, cells))
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"line {line}: {quoted(lines[line - 1])} has an unmatched quote or a cell of over "
            f"{csv.field_size_limit():,} characters; correct that cell"
        ) from None
    return records


def _sample(lines: list[str]) -> list[str]:
    """The first hundred lines that hold anything, or as few as ten if they are very long."""
    sample: list[str] = []
    size = 0
    for line in lines:
        if len(sample) == 100 or (len(sample) >= 10 and size > 100_000):
            break
        if line.strip(_SEPARATORS):
            sample.append(line)
            size += len(line)
    return sample


def _trimmed(lines: Iterable[str], separator: str) -> Iterator[str]:
    """The lines without the padding that the csv module would trip over."""
    after_quote = re.compile(rf"""(?<=["']) ++(?={re.escape(separator)}|$)""")
    for line in lines:
        if separator == " ":
            yield squeezed(line) + "\n"
        elif '" ' in line or "' " in line:
            yield after_quote.sub("", line) + "\n"
        else:
            yield line + "\n"


def _quote(sample: list[str], separator: str) -> str:
    """The quote that encloses more whole cells. An apostrophe encloses none."""
    text, edge = "\n".join(sample), re.escape(separator) + r"\n"

    def enclosed(q: str) -> int:
        return len(re.findall(rf"(?<![^{edge} ]){q}[^{q}\n]*+{q} *(?![^{edge}])", text))

    return max("\"'", key=enclosed)


def _merit(sample: list[str], separator: str) -> float:
    """How well a separator gives rows of one length, with cells that need no more splitting."""
    reader = csv.reader(
        _trimmed(sample, separator),
        delimiter=separator,
        quotechar=_quote(sample, separator),
        skipinitialspace=True,
    )
    try:
        rows = list(reader)
    except csv.Error:
        return 0.0
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0.0
    cells = [cell.strip() for row in rows for cell in row[:100]]
    unsplit = sum(bool(_UNSPLIT.search(cell)) and not is_number(squeezed(cell)) for cell in cells)
    merit = max(widths.values()) / len(rows) + 1 - unsplit / len(cells)
    # Splitting at white space fits most tab-separated files too, so it has to fit clearly better.
    return merit - 0.15 if separator == " " else merit
