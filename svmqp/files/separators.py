"""Find the separator and the quote of delimited text, from its first lines."""

from __future__ import annotations

import csv
import re
from collections import Counter
from itertools import islice

from svmqp.files.numerals import is_number, squeezed

#: In order of preference: commas and spaces also occur inside numbers and names.
SEPARATORS = "\t;|, "
WIDE_GAP = re.compile(r"[ \t]{2,}+|\t")

_UNSPLIT = re.compile(r"[\t;|,]|^[-+\d.]++ ++[-+\d.]++( |$)")
_BESIDE_NUMBER = re.compile(r"^[-+]?[\d.,]++ | [-+]?[\d.,]++$")
_MOST_BYTES = 2**20
_LINE = re.compile(rb"[^\n]++")


def sniff(data: bytes, candidates: str) -> tuple[str, str]:
    """The candidate that best splits the text, and the quote that goes with it."""
    sample = _sample(data)
    separator = max(candidates, key=lambda candidate: _merit(sample, candidate))
    return separator, _quote(sample, separator)


def has_spaces_in_cells(data: bytes) -> bool:
    """Whether aligned columns are parted by wider gaps only, as in ``dark red   1.5``."""
    sample = [line.strip() for line in _sample(data)]
    wide = [WIDE_GAP.split(line) for line in sample]
    if not sample or any(_BESIDE_NUMBER.search(cell) for cells in wide[1:] for cell in cells):
        return False
    return _regularity(wide) > _regularity([line.split() for line in sample])


def _regularity(rows: list[list[str]]) -> float:
    """How many rows have the usual length. A header with no name for an index counts a half."""
    widths = Counter(map(len, rows))
    width, count = widths.most_common(1)[0]
    return (count + (len(rows[0]) == width - 1) / 2) * (width > 1)


def _sample(data: bytes) -> list[str]:
    """The first hundred lines that hold anything, or fewer if they are very long."""
    sample: list[str] = []
    size = 0
    for match in islice(_LINE.finditer(data), 10_000):
        if len(sample) == 100 or (len(sample) >= 10 and size > 50_000) or size >= _MOST_BYTES:
            break
        if (line := match[0][:_MOST_BYTES].decode(errors="ignore")).strip(SEPARATORS):
            sample.append(line)
            size += len(line)
    return sample


def _quote(sample: list[str], separator: str) -> str:
    """The quote that encloses more whole cells. An apostrophe encloses none."""
    text, edge = "\n".join(sample), re.escape(separator) + r"\n"

    def enclosed(q: str) -> int:
        # In "5, 'a b', 7" padding comes before the quote, but in "5,he said 'no',7" a word does.
        cell = r"(?<!\S)" if separator == " " else rf"(?<![^{edge}]) *+"
        return q in text and len(re.findall(rf"{cell}{q}[^{q}\n]*+{q} *(?![^{edge}])", text))

    return max("\"'", key=enclosed)


def _merit(sample: list[str], separator: str) -> float:
    """How well a separator gives rows of one length, with cells that need no more splitting."""
    lines = [squeezed(line) for line in sample] if separator == " " else sample
    quote = _quote(lines, separator)
    try:
        rows = list(csv.reader(lines, delimiter=separator, quotechar=quote, skipinitialspace=True))
    except csv.Error:  # a cell so long that this is not the separator
        return 0.0
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0.0
    cells = [cell.strip() for row in rows for cell in row[:30]]
    unsplit = sum(bool(_UNSPLIT.search(cell)) and not is_number(squeezed(cell)) for cell in cells)
    merit = max(widths.values()) / len(rows) + 1 - unsplit / len(cells)
    # Splitting at white space fits most tab-separated files too, so it has to fit clearly better.
    return merit - 0.15 if separator == " " else merit
