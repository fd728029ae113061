"""Open a source of any format. Its content, not its name, tells which."""

from __future__ import annotations

import io
import re
from dataclasses import replace
from pathlib import Path

from svmqp.display.words import plural
from svmqp.files.builtin import BUILT_IN
from svmqp.files.delimited import text_grid
from svmqp.files.dialect import Dialect
from svmqp.files.grid import Grid
from svmqp.files.layout import find_layout
from svmqp.files.like import expected
from svmqp.files.numerals import key
from svmqp.files.pairs import is_libsvm
from svmqp.files.parquet import parquet_grid
from svmqp.files.recipe import Recipe
from svmqp.files.records import find_records
from svmqp.files.separators import SEPARATORS
from svmqp.files.source import PARQUET, WORKBOOK, read_bytes
from svmqp.files.text import normalised
from svmqp.files.workbook import sheet_text


def open_source(
    path: str, dialect: Dialect, recipe: Recipe | None, notices: list[str]
) -> Grid | bytes:
    """A table's grid, or LIBSVM text. `recipe` is None for a training file."""
    # Settings that were given for a training file also reach a held-out file of another kind.
    allow = (dialect if recipe is None else Dialect()).allow
    built_in = BUILT_IN.get(path.replace("_", "-"))
    if built_in and not Path(path).is_file():
        allow("a built-in data set")
        return built_in()
    data = read_bytes(path)
    if data.startswith(PARQUET):
        allow("Parquet", "decimal")
        return parquet_grid(data, dialect.decimal)
    if data.startswith(WORKBOOK):
        allow("a workbook", "header", "decimal", "sheet")
        data, mark = sheet_text(data, dialect.sheet, dialect.decimal, notices)
        return _table(data, replace(dialect, delimiter="tab", decimal=mark), recipe, notices)
    data = normalised(data, dialect.encoding, notices)
    if dialect.delimiter is None and (is_libsvm(data) or _has_only_labels(data, recipe)):
        allow("LIBSVM text", "encoding", "index_base")
        return data
    allow("delimited text", "header", "delimiter", "decimal", "encoding")
    return _table(data, dialect, recipe, notices)


def _has_only_labels(data: bytes, recipe: Recipe | None) -> bool:
    """Whether a file to predict is LIBSVM text whose rows are all zero."""
    if recipe is None or recipe.format != "libsvm" or recipe.width == 1:
        return False
    return all(len(line.split()) < 2 and not set(line) & set(b",;|") for line in io.BytesIO(data))


def _table(data: bytes, dialect: Dialect, recipe: Recipe | None, notices: list[str]) -> Grid:
    known = None if recipe is None else expected(recipe)
    candidates = SEPARATORS
    if known and known.features == {key(data[: data.index(b"\n")].decode().strip("\"'"))}:
        candidates = "\t"  # There is one column, so its commas and spaces are inside the cells.
    if recipe and recipe.width == 1:
        data = re.sub(rb'(?m)^""$', b"?", data)  # how pandas writes a lone missing cell
    records = find_records(data, dialect.separator, candidates)
    layout = find_layout(records, dialect.header, known, notices)
    if recipe is not None:
        # An empty row might be a point with every value missing.
        before, lines = layout.body[layout.body > 0] - 1, records.lines
        gaps = before[records.ends[before] != records.starts[before + 1]]
        if len(gaps):
            notices.append(
                f"skipped empty lines in {plural(len(gaps), 'place')}, first after line "
                f"{lines[gaps[0]]}; they give no output"
            )
    return text_grid(records, layout, dialect.decimal, recipe.decimal if recipe else None, notices)
