"""Workbooks and Parquet files."""

import datetime
import random
import sys

import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from reading import read_table

from svmqp.core.errors import InputError

FRAME = pd.DataFrame(
    {
        "x": [1.234, 2.345, None, 1200.125],
        "c": ['a "b"', "c,\td", "c,\td", None],
        "flag": [True, False, True, True],
        "y": [1, 0, 1, 0],
    },
    index=[7, 3, 9, 4],
)
WRITERS = {"xlsx": FRAME.to_excel, "parquet": FRAME.to_parquet}


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("kind", WRITERS)
def test_a_frame_gives_what_its_csv_gives(tmp_path, kind):
    FRAME.to_csv(tmp_path / "clean")
    WRITERS[kind](path := tmp_path / f"data.{kind}")
    clean, table = (read_table(p, missing="mean") for p in (tmp_path / "clean", path))
    assert table.recipe.fields == clean.recipe.fields
    assert "row index" in table.notices[0]
    for result in (table, read_table(path, clean.recipe)):
        assert_array_equal(result.X, clean.X)
        assert_array_equal(result.y, clean.y)


def test_sheets(tmp_path):
    first = [["A title"], [], [None, "x", "y"], [None, 1, "a"], [None, 2, "b"]]
    path = workbook(tmp_path / "book", notes=[["Read me"]], first=first, second=[[5, 0], [6, 1]])
    table = read_table(path)
    assert (table.X.tolist(), table.feature_names) == ([[1], [2]], ("x",))
    assert "--sheet" in table.notices[0]
    for sheet in ("SECOND", 4):
        assert read_table(path, sheet=sheet).X.tolist() == [[5], [6]]
    with pytest.raises(InputError, match=r"--sheet is 'third'.*'second'"):
        read_table(path, sheet="third")


def test_a_fault_is_placed_at_its_row_of_the_sheet(tmp_path):
    rows = [["x", "on", "y"], [], *[[i, datetime.date(2024, 5, i), i % 2] for i in (4, 2, 7)]]
    assert "a date" in read_table(workbook(tmp_path / "book", data=rows)).notices[0]
    with pytest.raises(InputError, match=r"line 6, column 1 \('x'\): 'low'"):
        read_table(workbook(tmp_path / "book", data=[*rows, ["low", *rows[-1][1:]]]))


def test_a_column_of_lists(tmp_path):
    pd.DataFrame({"v": [[1], [2]], "x": [3, 5], "y": [0, 1]}).to_parquet(path := tmp_path / "data")
    with pytest.raises(InputError, match=r"holds lists.*--drop 1"):
        read_table(path)
    assert read_table(path, drop=1).X.tolist() == [[3], [5]]


@pytest.mark.parametrize(("kind", "module"), [("xlsx", "openpyxl"), ("parquet", "pyarrow")])
def test_without_the_extra(tmp_path, monkeypatch, kind, module):
    WRITERS[kind](path := tmp_path / f"data.{kind}")
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf"needs {module}; run pip install 'svmqp\[files\]'"):
        read_table(path)


@pytest.mark.parametrize("kind", WRITERS)
def test_a_file_cut_short(tmp_path, kind):
    WRITERS[kind](path := tmp_path / f"data.{kind}")
    whole = path.read_bytes()
    for end in random.Random(0).sample(range(5, len(whole) - 30), 20):
        path.write_bytes(whole[:end])
        with pytest.raises(InputError, match="cut short or damaged"):
            read_table(path)
