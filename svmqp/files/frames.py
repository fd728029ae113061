"""Tables that a library holds: pandas' frames, workbooks, Parquet and the built-in data sets."""

from __future__ import annotations

import csv
import importlib
import io
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from svmqp.core.errors import InputError
from svmqp.display.words import column_title, listed, quoted
from svmqp.files.column import Column, Mark, folded, spelt, squeezed
from svmqp.files.source import require_size
from svmqp.files.table import Grid, Reading, require_cells

_MAX_SHEET_ROWS = 2**20  # Excel's own


def read_csv(text: bytes, **options: Any) -> Any:
    """pandas' reader, for text with no header, and with every number correctly rounded."""
    import pandas as pd

    if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1):
        options["float_precision"] = "round_trip"  # Later versions always round correctly.
    try:
        return pd.read_csv(io.BytesIO(text), header=None, **options)
    except (pd.errors.ParserError, OverflowError) as error:
        if "Calling read(nbytes)" in str(error):  # how pandas 2 reports Ctrl-C
            raise KeyboardInterrupt from None
        reason = quoted(str(error).strip(), 80)
        raise InputError(f"the cells cannot be read ({reason}); check the quotes") from None


def cells_of(series: Any, mark: Mark) -> tuple[Any, list[str] | None]:
    """A pandas Series, as the `cells` and the `spellings` of a `Column`."""
    if series.dtype.kind in "iuf":
        return series.to_numpy(np.float64), None
    codes, distinct = series.factorize()
    spellings = [_cell_text(value, mark) for value in distinct.tolist()]
    if (codes < 0).any():  # pandas' code for a missing cell
        return np.where(codes < 0, len(spellings), codes), [*spellings, ""]
    return codes, spellings


def _cell_text(value: Any, mark: Mark) -> str:
    if value is None:
        return ""
    return spelt(value, mark) if isinstance(value, float) else str(value)


def memory_grid(data: Any, mark: Mark) -> Grid:
    """A DataFrame, an array, a dict of columns or a list of rows."""
    import pandas as pd

    try:
        if isinstance(data, np.ndarray) and data.dtype == np.bool_:
            data = data.astype(np.float64)
        elif not isinstance(data, pd.DataFrame | pd.Series | np.ndarray | dict):
            data = pd.DataFrame(np.array(data, object), columns=getattr(data, "columns", None))
        frame = pd.DataFrame(data).infer_objects()
    except (TypeError, ValueError):
        raise InputError("this is not a table; give rows of equal length") from None
    names = [squeezed(str(name)) for name in frame.columns]
    unnamed = isinstance(frame.columns, pd.RangeIndex)
    grid = _frame_grid(frame, [None] * len(names) if unnamed else names, mark)
    return replace(grid, in_memory=True)


def parquet_grid(data: bytes, mark: Mark) -> Grid:
    arrow, parquet = _extra("pyarrow", "Parquet"), _extra("pyarrow.parquet", "Parquet")
    with _refusing_damage("Parquet file"):
        about = parquet.read_metadata(arrow.BufferReader(data))
        groups = [about.row_group(i) for i in range(about.num_row_groups)]
        chunks = [group.column(j) for group in groups for j in range(group.num_columns)]
        require_cells(sum(group.num_rows for group in groups), about.num_columns)
        # A run of equal values takes next to no room until it is read.
        size = sum(max(chunk.total_uncompressed_size, 8 * chunk.num_values) for chunk in chunks)
        require_size(size, len(data), "save it as CSV")
        every = range(about.num_columns)
        file = parquet.ParquetFile(arrow.BufferReader(data), read_dictionary=every)
        frame = file.read(use_threads=False).to_pandas(ignore_metadata=True, use_threads=False)
        # pandas saves its index last, where the label is looked for. CSV has it first.
        index = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        order = sorted(range(frame.shape[1]), key=lambda j: frame.columns[j] not in index)
    names = [squeezed(frame.columns[j]) for j in order]
    names = ["" if name.startswith("__index_level_") else name for name in names]
    return _frame_grid(frame.iloc[:, order], names, mark)


def _frame_grid(frame: Any, names: Sequence[str | None], mark: Mark) -> Grid:
    """`mark` is for the numbers that the DataFrame holds as text."""
    if 0 in frame.shape:
        raise InputError(f"the table has shape {frame.shape}; give at least one row and column")
    require_cells(*frame.shape)
    rows = np.arange(1, len(frame) + 1)

    def column(j: int) -> Column:
        try:
            return Column(j, names[j], *cells_of(frame.iloc[:, j], mark), rows, mark, "row")
        except TypeError:
            raise InputError(
                f"{column_title(j, names[j])} holds lists or records; give each value a column, "
                f"or leave it out with `drop={j + 1}`"
            ) from None

    return Grid(names, lambda positions, spelled: [column(j) for j in positions])


def sheet_text(data: bytes, reading: Reading) -> tuple[bytes, Mark]:
    """A workbook's sheet as tab-separated text in which line n is row n, and its decimal mark."""
    with _refusing_damage("workbook"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # openpyxl warns of styles and the like that it skips
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.infolist()
        if not any(member.filename.startswith("xl/") for member in members):
            raise InputError("this is a zip archive, not a workbook; unpack it, or save as CSV")
        # zipfile gives no more of a member than the size that it declares.
        require_size(sum(member.file_size for member in members), len(data), "save it as CSV")
        book = _extra("openpyxl", "a workbook").load_workbook(
            io.BytesIO(data), read_only=True, data_only=True, keep_links=False
        )
        rows = _choose_sheet(book.worksheets, reading).iter_rows(values_only=True)
        return _tab_separated(rows, reading.decimal, len(data))


def _choose_sheet(sheets: list[Any], reading: Reading) -> Any:
    wanted, titles = reading.sheet, listed([quoted(sheet.title) for sheet in sheets])
    for sheet in sheets:
        sheet.reset_dimensions()  # Some programs declare too small a range, or the whole sheet.
    if wanted is not None:
        named = [sheet for sheet in sheets if folded(sheet.title) == folded(str(wanted))]
        named += [sheet for number, sheet in enumerate(sheets, 1) if str(number) == str(wanted)]
        if not named:
            given = quoted(str(wanted))
            raise InputError(f"`sheet=...` is {given}; give a position or one of {titles}")
        return named[0]
    filled, tables = [], []
    for sheet in sheets:
        top = sheet.iter_rows(max_row=200, values_only=True)
        counts = [len(row) - row.count(None) for row in top]
        if sheet.sheet_state == "visible" and any(counts):
            filled.append(sheet)
            # A sheet of notes may come first. A table has several rows with several cells.
            if sum(count > 1 for count in counts) > 1:
                tables.append(sheet)
    first = (tables or filled or sheets)[0]
    if len(filled) > 1:
        reading.notice(f"read the sheet {quoted(first.title)}; `sheet=...` picks from {titles}")
    return first


def _tab_separated(rows: Iterator[Any], mark: Mark, packed: int) -> tuple[bytes, Mark]:
    table, size, width = [], 0, 1
    for number, row in enumerate(rows, 1):
        if number > _MAX_SHEET_ROWS:
            raise ValueError("too many rows")
        if mark is None and any(isinstance(cell, float) and cell % 1 for cell in row):
            mark = "."
        cells = [squeezed(_cell_text(cell, mark)) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        table.append(cells)
        # A shared string is stored once, however many cells hold it.
        size, width = size + sum(map(len, cells)), max(width, len(cells))
        require_size(size + number * width, packed, "save it as CSV")
        require_cells(number, width)
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerows(cells + [""] * (width - len(cells)) for cells in table)
    return text.getvalue().encode(), mark


def _extra(module: str, kind: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise InputError(
            f"reading {kind} needs {module.partition('.')[0]}; "
            "run pip install 'svmqp[files]', or save the data as CSV"
        ) from None


@contextmanager
def _refusing_damage(kind: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # A damaged file gives errors of a dozen unrelated types.
        raise InputError(
            f"the {kind} is cut short or damaged ({quoted(str(error), 60)}); save it again"
        ) from None


def _array_grid(names: list[str], X: Any, y: Any, classes: list[str] | None = None) -> Grid:
    rows = np.arange(1, len(y) + 1)
    columns = [Column(j, names[j], x, None, rows, unit="row") for j, x in enumerate(X.T)]
    labels = np.array(y, int if classes else float)
    columns.append(Column(len(columns), names[-1], labels, classes, rows, unit="row"))
    return Grid(names, lambda positions, spelled: [columns[j] for j in positions])


def _points_on_a_line(x: list[int], signs: str) -> Grid:
    y = [1 if sign == "+" else -1 for sign in signs]
    return _array_grid(["x", "y"], np.array(x, float).reshape(-1, 1), y)


def _from_scikit_learn(name: str) -> Grid:
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")()
    names = [*map(str, bunch.feature_names), "target"]
    classes = [*map(str, bunch.get("target_names", ()))]
    return _array_grid(names, bunch.data, bunch.target, classes or None)


BUILT_IN: dict[str, Callable[[], Grid]] = {
    # The paper publishes no data. These are reconstructed to fit what it says of them at C = 5.
    "paper-separable": partial(_points_on_a_line, [-9, -6, -4, -2, 5, 8, 12, 17], "----++++"),
    "paper-nonseparable": partial(_points_on_a_line, [-6, -5, -4, -2, -1, 1, 3, 4, 6], "--+--++-+"),
    "breast-cancer": partial(_from_scikit_learn, "breast_cancer"),
    "iris": partial(_from_scikit_learn, "iris"),
    "wine": partial(_from_scikit_learn, "wine"),
    "diabetes": partial(_from_scikit_learn, "diabetes"),
}
