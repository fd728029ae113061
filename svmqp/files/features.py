"""From columns to a matrix: one-hot coding, filling gaps, and columns that are not features."""

from __future__ import annotations

import re

import numpy as np

from svmqp.core.arrays import Floats
from svmqp.core.errors import InputError
from svmqp.files.column import Column, Values
from svmqp.files.wording import listed, quoted

MAX_CATEGORIES = 1_000
MAX_ENTRIES = 500_000_000

# With fewer rows, an ordinary feature may count up or be all different by chance.
_ENOUGH_ROWS = 20
_UNNAMED = re.compile(r"|Unnamed: 0|\.\.\.1")
_INDEX_NAME = re.compile(r"index|idx|id|row|row ?names?|no\.?|#", re.IGNORECASE)
_ID_NAME = re.compile(r"(?i:(^|[ _.-])id($|[ _.-]))|[a-z](Id|ID)$")
_DATE = re.compile(r"\d{1,4}([-/.])(\d\d?|[A-Za-z]{3})\1\d{1,4}([ T].*)?|\d\d?:\d\d.*")


def is_row_index(name: str | None, column: Column) -> bool:
    """Whether a file's first column, with this name if there is a header, only names the rows."""
    cells = [cell.strip() for cell in column.cells]
    if name is not None and _UNNAMED.fullmatch(name):
        # The index of a filtered or shuffled data frame does not count up, but has no fractions.
        return len(set(cells)) == len(cells) and not any(re.search(r"\d[.,]\d", c) for c in cells)
    if not (len(cells) >= _ENOUGH_ROWS if name is None else _INDEX_NAME.fullmatch(name)):
        return False
    return any(all(cell == str(i) for i, cell in enumerate(cells, start)) for start in (0, 1))


def suspicion(name: str | None, values: Values, *, first: bool) -> str | None:
    """What a column looks like, if that is not a feature."""
    if name and _ID_NAME.search(name):
        return "an id"
    rows = len(values.numbers)
    if values.categories is None:
        if not first or rows < _ENOUGH_ROWS:
            return None
        serials = values.numbers[values.numbers == values.numbers.round()]
        long_or_counting = np.all(serials >= 10_000) or np.all(np.diff(serials) == 1)
        return "an id" if long_or_counting and len(np.unique(serials)) > 0.9 * rows else None
    if all(map(_DATE.fullmatch, values.categories)):
        return "a date or a time"
    if np.mean([category.count(" ") for category in values.categories]) >= 4:
        return "free text"
    if rows >= _ENOUGH_ROWS and len(values.categories) > rows / 2:
        return "an id or free text"
    return None


def encode(columns: list[Column], values: list[Values], notices: list[str]) -> Floats:
    """The columns side by side, with categories one-hot coded and gaps filled by the mean."""
    widths = [len(v.categories) if v.categories else 1 for v in values]
    rows = len(values[0].numbers)
    if max(widths) > MAX_CATEGORIES or rows * sum(widths) > MAX_ENTRIES:
        widest = columns[int(np.argmax(widths))]
        raise InputError(
            f"{widest.title} has {max(widths):,} different values such as "
            f"{quoted(widest.cells[0])}, too many to one-hot code; group them{widest.way_out}"
        )
    X = np.empty((rows, sum(widths)))
    for block, v in zip(np.split(X, np.cumsum(widths)[:-1], axis=1), values, strict=True):
        numbers = v.numbers[:, None]
        block[:] = numbers == np.arange(len(v.categories)) if v.categories else numbers
        if v.missing.any():
            # Dividing first keeps the sum of very large values finite.
            present = block[~v.missing]
            block[v.missing] = (present / len(present)).sum(axis=0)
    coded = [
        f"{column.title} into {width}"
        for column, v, width in zip(columns, values, widths, strict=True)
        if v.categories
    ]
    if coded:
        notices.append(f"categories were one-hot coded: {listed(coded)}")
    return X
