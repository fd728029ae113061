"""What a column holds: numbers, categories, classes, or something that is not a feature."""

from __future__ import annotations

import re

import numpy as np

from svmqp.files.column import Column, is_number
from svmqp.linalg.arrays import Floats

# With fewer rows, an ordinary feature may count up or be all different by chance.
_ENOUGH_ROWS = 20

# Measurements with a currency or a unit, which would otherwise pass for categories.
_QUANTITY = re.compile(
    r"[-+(]?[$€£¥] ?[-+]?[\d.,]+\)?"  # $1,200
    r"|[-+]?[\d.,]+ ?[%$€£¥]"  # 15 %
    r"|[-+(]?\d+[.,]\d+ ?[^\d\s.,]{1,5}"  # 1.5 kg, or a negative as (1.5) or 1.5-
)
_WITH_UNIT = re.compile(r"[-+(]?\d[\d.,]*([^\d.,]\D*)")
_OPEN_ENDED = re.compile(r"[<>≤≥]=? ?\d+|\d+ ?(\+|(or )?more)")
_PLACEHOLDER = re.compile(
    r"(?i)[-–—._*?]+|#.+[!?]|n[./]?[ad]\.?|nan|nil|null|missing|unknown|error"
)
_UNNAMED = re.compile(r"|Unnamed: 0(\.\d)*|\.\.\.1")
_INDEX_NAME = re.compile(r"(?i)index|level_0|idx|id|row|row ?names?|no\.?|#")
_ID_NAME = re.compile(r"(?i:(^|[ _.-])id($|[ _.-]))|[a-z](Id|ID)$")
_DATE_NAME = re.compile(r"(?i)(^|[ _.-])(date|timestamp)$")
_DATE = re.compile(
    r"\d{1,4}([-/. ])(\d\d?|[A-Za-z]{3,9})\1\d{1,4}([ T].*)?"  # 2024-05-01 10:30, 1 May 2024
    r"|[A-Za-z]{3,9} \d\d?, \d{4}.*|\d\d?:\d\d.*"
)


def holds_categories(column: Column, is_label: bool = False) -> bool:
    """Words make categories, unless they are typos, placeholders or measurements with a unit."""
    words = column.words
    if not words or any(map(is_number, words)):  # The latter have the wrong decimal mark.
        return False
    numbers = column.values[~np.isnan(column.values)]
    if len(numbers) and all(map(_PLACEHOLDER.fullmatch, words)):
        return False
    filled_cells = len(column.cells) - column.missing_count
    word_cells = filled_cells - len(numbers)
    distinct = np.unique(numbers)
    numbers_per_word = 5 if len(words) == 1 else 10
    words_are_common = word_cells >= max(3, len(numbers) / numbers_per_word)
    # Labels may mix several words with any numbers that recur.
    values_recur = 2 * (len(words) + len(distinct)) <= filled_cells
    if is_label and len(words) > 1 and words_are_common and values_recur:
        return len(words) <= 10 or not _are_quantities(words)
    # Categories may include a few whole numbers, as in 1, 2, 3, more.
    few_whole_numbers = len(distinct) <= 10 and np.array_equal(distinct, distinct.round())
    if not few_whole_numbers or _are_quantities(words):
        return False
    if all(map(_OPEN_ENDED.fullmatch, words)):
        return word_cells > 1 or len(numbers) == 0
    return word_cells > len(numbers) or words_are_common


def _are_quantities(words: list[str]) -> bool:
    if 2 * sum(bool(_QUANTITY.fullmatch(word)) for word in words) > len(words):
        return True
    # "36 months" and "60 months" are categories, but a dozen such are measurements.
    units = {match[1] if match else None for match in map(_WITH_UNIT.fullmatch, words)}
    return len(words) > 10 and len(units) == 1 and None not in units


def is_row_index(column: Column) -> bool:
    """Whether a column at the start of a file only names the rows."""
    name, values, rows = column.name, column.values, len(column.cells)
    if name is not None and _UNNAMED.fullmatch(name):
        # The index of a filtered, shuffled or joined data frame neither counts up nor is distinct.
        distinct = len(np.unique(column.cells))
        if np.isnan(values).any():
            return distinct == rows
        return distinct > min(rows - 1, 10) and np.array_equal(values, np.abs(values).round())
    may_be_index = rows >= _ENOUGH_ROWS if name is None else _INDEX_NAME.fullmatch(name)
    if not may_be_index or column.extremes[1] not in (rows - 1, rows):
        return False
    counting = np.arange(rows)
    if np.array_equal(values, counting) or np.array_equal(values, counting + 1):
        return True
    # Ranks are a feature, but they do not start from 0 as a shuffled index does.
    return rows >= _ENOUGH_ROWS and np.array_equal(np.sort(values), counting)


def suspected_kind(column: Column, categories: tuple[str, ...]) -> str | None:
    """What a column looks like, if that is not a feature. A column of numbers has no categories."""
    if column.name is not None and _UNNAMED.fullmatch(column.name) and column.position < 2:
        return "a row index"
    if column.name and _ID_NAME.search(column.name):
        return "an id"
    if column.name and _DATE_NAME.search(column.name):
        return "a date or a time"
    rows = len(column.cells)
    if not categories:
        is_id = column.position == 0 and rows >= _ENOUGH_ROWS and _are_ids(column.values[:10_000])
        return "an id" if is_id else None
    if all(map(_DATE.fullmatch, categories)):
        return "a date or a time"
    if np.mean([name.count(" ") for name in categories]) >= 4:
        return "free text"
    if rows >= _ENOUGH_ROWS and len(categories) > rows / 2:
        return "an id or free text"
    return None


def _are_ids(values: Floats) -> bool:
    """Whether values are whole and nearly all different, and either long or consecutive."""
    whole = values[values == values.round()]
    long_or_consecutive = bool(np.all(whole >= 10_000) or np.all(np.diff(whole) == 1))
    return long_or_consecutive and len(np.unique(whole)) > 0.9 * len(values)
