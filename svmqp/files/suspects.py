"""Columns that are probably not features: row indices, ids, dates and free text."""

from __future__ import annotations

import re

import numpy as np

from svmqp.files.column import Categories, Column

# With fewer rows, an ordinary feature may count up or be all different by chance.
_ENOUGH_ROWS = 20
_UNNAMED = re.compile(r"|Unnamed: 0(\.\d)*|\.\.\.1")
_INDEX_NAME = re.compile(r"index|level_0|idx|id|row|row ?names?|no\.?|#", re.IGNORECASE)
_ID_NAME = re.compile(r"(?i:(^|[ _.-])id($|[ _.-]))|[a-z](Id|ID)$")
_LABEL_NAME = re.compile(r"label|class|target|outcome", re.IGNORECASE)
_DATE_NAME = re.compile(r"(^|[ _.-])(date|timestamp)$", re.IGNORECASE)
_DATE = re.compile(
    r"\d{1,4}([-/. ])(\d\d?|[A-Za-z]{3,9})\1\d{1,4}([ T].*)?"  # 2024-05-01 10:30, 1 May 2024
    r"|[A-Za-z]{3,9} \d\d?, \d{4}.*|\d\d?:\d\d.*"
)


def is_row_index(column: Column) -> bool:
    """Whether a column at the start of a file only names the rows."""
    name, values, rows = column.name, column.values, len(column.cells)
    if name is not None and _UNNAMED.fullmatch(name):
        # The index of a filtered, shuffled or joined data frame neither counts up nor is distinct.
        distinct = len(np.unique(column.cells))
        if np.isnan(values).any():
            return distinct == rows
        return distinct > min(rows - 1, 10) and np.array_equal(values, np.abs(values).round())
    if not (rows >= _ENOUGH_ROWS if name is None else _INDEX_NAME.fullmatch(name)):
        return False
    # Ranks are a feature, but they do not start from 0 as a shuffled index does.
    counting, ordered = np.arange(rows), np.sort(values) if rows >= _ENOUGH_ROWS else values
    return np.array_equal(ordered, counting) or np.array_equal(values, counting + 1)


def is_label_name(name: str | None) -> bool:
    return bool(name and _LABEL_NAME.fullmatch(name))


def suspicion(column: Column, found: Categories | None) -> str | None:
    """What a column looks like, if that is not a feature. `found` is None for numbers."""
    if column.name is not None and _UNNAMED.fullmatch(column.name) and column.position < 2:
        return "a row index"
    if column.name and _ID_NAME.search(column.name):
        return "an id"
    if column.name and _DATE_NAME.search(column.name):
        return "a date or a time"
    rows = len(column.cells)
    if found is None:
        if column.position != 0 or rows < _ENOUGH_ROWS:
            return None
        serials = column.values[column.values == column.values.round()]
        long_or_counting = np.all(serials >= 10_000) or np.all(serials[:-1] + 1 == serials[1:])
        return "an id" if long_or_counting and len(np.unique(serials)) > 0.9 * rows else None
    if all(map(_DATE.fullmatch, found.names)):
        return "a date or a time"
    if np.mean([name.count(" ") for name in found.names]) >= 4:
        return "free text"
    if rows >= _ENOUGH_ROWS and len(found.names) > rows / 2:
        return "an id or free text"
    return None
