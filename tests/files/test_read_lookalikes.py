"""Tables that could be taken for others: shifted columns, marks among numbers, spaces in cells."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from reading import read_table

from svmqp.core.errors import InputError

ROWS = np.arange(30)
FRAME = pd.DataFrame({"a": ROWS * 7 % 11 / 4 + 0.1, "b": ROWS * 5 % 9, "c": ROWS // 4 % 2})
LABELS = {"words": np.where(ROWS % 3, "no", "yes"), "codes": ROWS % 2, "target": ROWS / 7}
each_label = pytest.mark.parametrize("y", LABELS.values(), ids=LABELS)


@pytest.fixture
def read(tmp_path):
    def read(content, recipe=None, **options):
        text = content if isinstance(content, str) else content.to_csv(index=False)
        (tmp_path / "data").write_text(text, encoding="utf-8")
        return read_table(tmp_path / "data", recipe, **options)

    return read


def bare(frame, index=False):
    return frame.to_csv(index=index, header=False)


@each_label
@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("named", ["training", "new", "neither"])
def test_a_row_index_in_the_new_file_alone_shifts_nothing(read, y, labelled, named):
    recipe = read(FRAME.assign(y=y).to_csv(index=False, header=named == "training")).recipe
    new = FRAME.assign(y=y) if labelled else FRAME
    table = read(new.to_csv(header=named == "new"), recipe)
    assert_array_equal(table.X, FRAME)
    assert (table.y is not None) == labelled
    assert table.notices == ("column 1 is a saved row index and was left out",)


@each_label
def test_an_absent_index_is_not_taken_for_an_absent_label(read, y):
    recipe = read(FRAME.assign(y=y).to_csv()).recipe
    assert_array_equal(read(bare(FRAME, index=True), recipe).X, FRAME)
    if y.dtype.kind != "U":
        with pytest.raises(InputError, match=r"--drop 1 if it is the label.*--label 4"):
            read(bare(FRAME.assign(y=y)), recipe)
    table = read(bare(FRAME.assign(y=y)), recipe, label=None if y.dtype.kind == "U" else 4)
    assert_array_equal(table.X, FRAME)
    assert_array_equal(table.y, y)


def test_a_feature_that_counts_the_rows_needs_a_flag(read):
    days = FRAME.assign(a=ROWS + 1)
    recipe, new = read(days.assign(y=ROWS / 7)).recipe, bare(days.assign(y=0.5))
    with pytest.raises(InputError, match=r"counts the rows.*--drop 1.*--label 4"):
        read(new, recipe)
    assert_array_equal(read(new, recipe, label=4).X, days)
    assert_array_equal(read(new, recipe, drop=[1]).X, days.assign(y=0.5).iloc[:, 1:])


def test_a_label_that_has_moved_or_been_renamed(read):
    frame = FRAME[["c", "b", "a"]].assign(y=LABELS["codes"])
    recipe, moved = read(frame).recipe, bare(frame[["y", "c", "b", "a"]])
    with pytest.raises(InputError, match=r"line 1, column 4: '0.1' is no class.*--label"):
        read(moved, recipe)
    for new, label in ((moved, 1), (frame.rename(columns={"y": "truth"}), "Truth")):
        table = read(new, recipe, label=label)
        assert_array_equal(np.c_[table.X, table.y], frame)


def test_a_lone_missing_cell_is_a_row_to_predict(read):
    recipe = read("x,y\n1,0\n3,1\n", missing="mean").recipe
    assert_array_equal(read(pd.DataFrame({"x": [5, None, 7]}), recipe).X, [[5], [2], [7]])


@pytest.mark.parametrize(
    ("content", "notice"),
    [("0,1,2\n" + bare(FRAME), "--header yes"), ("a,b,c\n,,\n1,2,3\n", "after line 1")],
    ids=["numbers for names", "an empty first row"],
)
def test_an_output_that_may_be_a_line_out_gets_a_notice(read, content, notice):
    assert notice in read(content, read(FRAME.assign(y=ROWS % 2)).recipe).notices[0]


def test_an_empty_first_feature_does_not_move_the_others(read):
    recipe = read("1 0:1 2:1\n-1 1:1\n").recipe
    table = read("1 1:1\n-1 1:0.30000000000000004\n", recipe)
    assert table.X.toarray().tolist() == [[0, 1, 0], [0, 0.1 + 0.2, 0]]


@pytest.mark.parametrize(
    ("mark", "count"), [("-", 20), (".", 8), ("#DIV/0!", 8), ("n.a.", 8), ("None", 4), ("x", 4)]
)
def test_a_mark_among_whole_numbers_does_not_make_categories(read, mark, count):
    frame = FRAME.assign(b=np.where(count >= 30 - ROWS, mark, FRAME.b.astype(str)), y=ROWS % 2)
    with pytest.raises(InputError, match=f"line {32 - count}, column 2.*--categorical 2"):
        read(frame)


@pytest.mark.parametrize("values", ["1 2 3 more", "0 0 0 0 0 0 0 0 0 0 0 1 2 3+", "+ -"])
def test_categories_with_numbers_among_them(read, values):
    table = read(FRAME.assign(b=np.resize(values.split(), 30), y=ROWS % 2))
    assert set(table.recipe.fields[1].categories) == set(values.split())


@pytest.mark.parametrize("names", ["low mid high 1.5", "10% 20%", "0 1 2 3 4 5 6 7 8 9 10 J Q K"])
def test_classes_may_mix_words_and_numbers(read, names):
    y = np.resize(names.split(), 30)
    assert_array_equal(read(FRAME.assign(y=y)).y, y)


def test_words_in_a_target_do_not_make_classes(read):
    with pytest.raises(InputError, match=r"line 2.*'low' is not a number.*--categorical 4"):
        read(FRAME.assign(y=["low", "high"] * 3 + [*ROWS[6:] / 7]))


@pytest.mark.parametrize(
    ("cell", "value"),
    [("\u20132.5", -2.5), ("1.25D+02", 125), ('"12,34,567.5"', 1234567.5), ("\u200b7", 7)],
    ids=["dash", "Fortran", "lakhs", "no width"],
)
def test_rarer_spellings_of_a_number(read, cell, value):
    assert read(f"x,y\n{cell},0\n1.5,1\n").X.tolist() == [[value], [1.5]]


@pytest.mark.parametrize("index", [True, False])
def test_aligned_columns_may_have_spaces_in_names_and_cells(read, index):
    frame = FRAME.assign(c=np.where(FRAME.c, "dark red", "blue"), y=LABELS["words"])
    frame = frame.rename(columns={"a": "sepal length (cm)"})
    table, clean = read(frame.to_string(index=index, col_space=20)), read(frame)
    assert table.feature_names == clean.feature_names
    assert_array_equal(table.X, clean.X)


def test_a_short_row_of_aligned_columns_is_still_an_error(read):
    with pytest.raises(InputError, match="line 3"):
        read("1.5   2 red\n2.5   3 blue\n3.5   red\n")


def test_a_year_is_a_title_only_above_a_header(read):
    assert read("2024\nx,y\n1,0\n2,1\n").X.tolist() == [[1], [2]]
    with pytest.raises(InputError, match="line 1"):
        read("2024\n1,0\n2,1\n")


def test_a_shuffled_index_with_no_header_is_left_out(read):
    shuffled = FRAME.assign(y=ROWS % 2).iloc[ROWS * 7 % 30]
    assert_array_equal(read(bare(shuffled, index=True)).X, shuffled.iloc[:, :3])


def test_columns_are_given_with_commas_or_from_the_end(read):
    frame = FRAME.assign(**{"d, e": 1, "y": ROWS % 2})
    assert read(frame, drop=["A,2", "d, e"], label=-1).feature_names == ("c",)


def test_a_likelier_label_than_the_last_column_is_named(read):
    (notice,) = read(FRAME.rename(columns={"b": "Class"})).notices
    assert "--label 2 chooses column 2 ('Class')" in notice


def test_a_title_with_a_word_for_each_column_is_not_the_header(read):
    assert read("My small table\nx z y\n--- -- -\n1 2 0\n3 4 1\n").feature_names == ("x", "z")


def test_the_kinds_of_the_cells_place_the_columns_of_a_few_rows(read):
    frame = FRAME.assign(c=np.where(FRAME.c, "red", "blue"), y=LABELS["target"])
    plain, indexed = read(frame), read(frame.to_csv())
    assert_array_equal(read(bare(frame.iloc[:2, :3], index=True), plain.recipe).X, plain.X[:2])
    assert_array_equal(read(bare(frame.iloc[:2]), indexed.recipe).X, plain.X[:2])


@pytest.mark.parametrize("save", [pd.DataFrame.to_csv, pd.DataFrame.to_string])
@pytest.mark.parametrize("title", ["", "A table of words\n"])
@pytest.mark.parametrize("rows", [8, 30])
def test_a_table_of_words_with_a_row_index(read, save, title, rows):
    frame = pd.DataFrame({"c": np.where(FRAME.c, "red", "blue"), "y": LABELS["words"]})[:rows]
    table = read(title + save(frame))
    assert table.feature_names == ("c=blue", "c=red")
    assert_array_equal(table.y, frame.y)


def test_a_title_as_wide_as_an_aligned_table_with_an_index(read):
    table = read("Sizes of all the parts\n" + FRAME.assign(y=ROWS % 2).to_string())
    assert table.feature_names == ("a", "b", "c")


def test_an_index_after_a_margin_is_left_out_and_one_of_two_levels_is_named(read):
    frame = FRAME.assign(y=ROWS % 2)
    assert_array_equal(read("," + frame.to_csv().replace("\n", "\n,")).X, FRAME)
    notices = read(frame.set_index([ROWS // 6, ROWS % 6]).to_csv()).notices
    assert [notice[:31] for notice in notices] == [
        f"column {j} looks like a row index" for j in (1, 2)
    ]


def test_two_stray_quotes_do_not_swallow_rows(read):
    with pytest.raises(InputError, match="line 3: a quote opens here"):
        read('x,c,y\n1,a,0\n2,"b,1\n3,a,0\n4,b",1\n5,a,1\n')
    assert len(read('x,c,y\n1,a,0\n2,"b,c\nd,e",1\n5,a,1\n').y) == 3


def test_a_label_that_was_cut_short_gets_a_notice(read):
    (notice,) = read(FRAME.assign(y=LABELS["words"]).to_csv(index=False)[:-2]).notices
    assert notice.startswith("line 31, column 4 ('y'): 'n' is a class of one row")
