"""Delimited text: one table saved in many ways, and the files that must be refused."""

import bz2
import gzip
import io
import lzma
import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from reading import read_table

from svmqp.core.errors import InputError

CLEAN = "x,Größe,kind\n1.5,-2,yes\n0.25,1200.5,no\n3,4,yes\n"
X = [[1.5, -2], [0.25, 1200.5], [3, 4]]
Y = ["yes", "no", "yes"]
SEMICOLONS = CLEAN.replace(",", ";")
BODY = CLEAN.partition("\n")[2]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "data"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


def numbered(template, rows=30):
    return "".join(template.format(i=i, x=i * 7 % 5 + 0.5, y=i % 2) + "\n" for i in range(rows))


QUIET = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": "  x  Größe kind\n 1.5     -2  yes\n0.25 1200.5\tno\n   3      4  yes\n",
    "declared": "sep=;\n" + SEMICOLONS,
    "padded": CLEAN.replace(",", " , "),
    "double quotes": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "padded quotes": re.sub(r"[^,\n]+", r' "\g<0>" ', CLEAN),
    "single quotes": re.sub(r"[^,\n]+", r"'\g<0>'", CLEAN),
    "thousands": CLEAN.replace("1200.5", '"1,200.5"'),
    "minus": CLEAN.replace("-", "−"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "cr cr lf": CLEAN.replace("\n", "\r\r\n"),
    "no last newline": CLEAN.rstrip(),
    "quoted line break": CLEAN.replace(",no", ',"\nno"'),
    "ragged empty columns": CLEAN.replace("no\n", "no,,,\n"),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "numpy header": "# " + CLEAN.replace(",", " "),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "bz2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}
NOTICED = {
    "decimal comma": (SEMICOLONS.replace(".", ","), "decimal comma"),
    "thousands points": (SEMICOLONS.replace(".", ",").replace("1200", "1.200"), "decimal comma"),
    "thousands spaces": (SEMICOLONS.replace(".", ",").replace("1200", "1\xa0200"), "decimal comma"),
    "quoted decimal commas": (re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', CLEAN), "decimal comma"),
    "comment": (CLEAN + "# checked\n", "as comments: line 5"),
    "title of the same width": ("Survey,2024,final\n" + CLEAN, "line 1"),
    "full stop": (CLEAN.replace("4,yes", "4,yes."), "'yes' = 'yes.'"),
    "two indices": (
        ",Unnamed: 0,x,Größe,kind\n0,7,1.5,-2,yes\n1,2,.25,1200.5,no\n2,4,3,4,yes",
        "2 (",
    ),
    "windows": (CLEAN.encode("cp1252"), "cp1252"),
    "title": ("Survey of 2024,,\n\n" + CLEAN, "line 1 ('Survey of 2024')"),
    "export details": ("Rows:,3\n" + CLEAN, "line 1"),
    "group names": ("size,size,\n" + CLEAN, "line 1"),
    "units": ("x,Größe,kind\ncm,cm,\n" + BODY, "line 2"),
    "spelling": (CLEAN.replace("4,yes", "4,YES "), "'yes' = 'YES '"),
    "pandas index": (",x,Größe,kind\n7,1.5,-2,yes\n2,.25,1200.5,no\n4,3,4,yes", "row index"),
    "R index": ("x Größe kind\n1 1.5 -2 yes\n2 .25 1200.5 no\n3 3 4 yes", "row index"),
    "empty column": (re.sub(r"(?m)^([^,]+),", r"\1,,", CLEAN), "column 2 is empty"),
}


def assert_clean(table):
    assert_array_equal(table.X, X)
    assert table.X.dtype == np.float64
    assert table.y.tolist() == Y
    assert table.feature_names == ("x", "Größe")


@pytest.mark.parametrize("content", QUIET.values(), ids=QUIET)
def test_the_same_table_saved_another_way(read, content):
    table = read(content)
    assert_clean(table)
    assert table.notices == ()


@pytest.mark.parametrize(("content", "notice"), NOTICED.values(), ids=NOTICED)
def test_whatever_is_guessed_or_left_out_gets_a_notice(read, content, notice):
    table = read(content)
    assert_clean(table)
    assert any(notice in line for line in table.notices)


@pytest.mark.parametrize(
    ("content", "options", "x"),
    [
        ("1,2\n3,4\n5,6\n", {"header": True}, [3, 5]),
        ("0,1,2\n" + ".5,.5,0\n" * 9, {"header": False, "drop": 2}, [0] + [0.5] * 9),
        ("1:a\n2:b\n", {"delimiter": ":"}, [1, 2]),
        ("1,5 2,5\n3,5 4,5\n", {"delimiter": "space"}, [1.5, 3.5]),
        ("1.234;a\n2.345;b\n", {"decimal": ","}, [1234, 2345]),
        ('"1,234",a\n"2,345",b\n', {"decimal": ","}, [1.234, 2.345]),
        ('"1,234",a\n"2,345",b\n', {"decimal": "."}, [1234, 2345]),
        ("10,a\n9,b\n9.0,a\n", {"categorical": [1]}, [0, 1, 1]),
    ],
)
def test_a_flag_settles_each_ambiguity(read, content, options, x):
    assert_array_equal(read(content, **options).X[:, 0], x)


def test_an_encoding_can_be_named(read):
    table = read("x,y\n1,łza\n2,żal\n".encode("cp1250"), encoding="cp1250")
    assert (table.y.tolist(), table.notices) == (["łza", "żal"], ())


@pytest.mark.parametrize(
    ("content", "flag"),
    [
        ("1.234;a\n2.345;b\n", "--decimal ,"),
        ("size,ok\nbig,yes\nbig,no\n", "--header no"),
        ("7,3,label\n" + numbered("{x},{x},c{y}"), "--header yes"),
    ],
    ids=["decimal", "header", "no header"],
)
def test_a_doubtful_guess_names_its_flag(read, content, flag):
    assert any(flag in notice for notice in read(content).notices)


def test_a_decimal_comma_far_down_the_file(read):
    table = read(numbered("7;{y}", 3001) + "1,5;0\n" + numbered("7;{y}", 999))
    assert (table.X[3001, 0], table.X.sum()) == (1.5, 28001.5)


def test_quotes_and_hashes_inside_cells(read):
    table = read('#f00,5" pipe,a\n#0f0,"6"", bent",b\n#f00,5" pipe,a\n')
    assert [field.categories for field in table.recipe.fields[:2]] == [
        ("#0f0", "#f00"),
        ('5" pipe', '6", bent'),
    ]


def test_a_long_target_is_no_list_of_classes(read):
    table = read(numbered("{x},{i}00", 1500))
    assert table.recipe.labels.classes == ()
    assert table.recipe.spell([100.0, 0.25]) == ["100", "0.25"]


def test_filling_keeps_a_constant_column_constant(read):
    table = read("x,y\n" + "0.1,a\n" * 7 + "?,b\n", missing="mean", scale="standard")
    assert not table.X.any()


def test_standard_input(monkeypatch):
    monkeypatch.setattr(
        "sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode(), mtime=0)))
    )
    assert_clean(read_table("-"))


def test_a_code_page_outside_western_europe(read):
    words = ["健康な人です", "病気の人です"]
    content = ("体温,診断の結果\n" + f"36,{words[0]}\n39,{words[1]}\n" * 9).encode("cp932")
    assert read(content, encoding="cp932").y.tolist() == words * 9
    table = read(content)
    assert table.X.ravel().tolist() == [36, 39] * 9
    healthy, ill = table.y[:2]
    assert healthy != ill
    assert table.y.tolist() == [healthy, ill] * 9
    assert re.search("not UTF-8.*--encoding", table.notices[0])


@pytest.mark.parametrize(
    ("content", "rows", "names"),
    [
        (BODY, 3, None),
        ("1,2,3\n4,5,6\n", 2, None),
        ("A title\n" + BODY, 3, None),
        ("red,big,yes\nblue,small,no\nred,small,no\n", 3, None),
        ("size,ok\nbig,yes\nbig,no\n", 2, ("size=big",)),
        ("0,1,2\n" + numbered("{x},{x},{y}"), 30, ("0", "1")),
        ("0,1,label\n0.5,1.5,a\n2.5,3.5,b\n", 2, ("0", "1")),
        ("2023,2024,label\n" + numbered("{x},{x},{y}"), 30, ("2023", "2024")),
        ("age,2024,label\n" + BODY, 3, ("age", "2024")),
        ("0,1,2\n" + numbered("{y},{y},2"), 31, None),
        ("x,z,spam\n1,2,spam\n3,4,ham\n5,6,spam\n", 3, ("x", "z")),
    ],
)
def test_header_or_data(read, content, rows, names):
    table = read(content)
    assert (len(table.y), table.feature_names) == (rows, names)


@pytest.mark.parametrize("label", [1, "1", "x", " X "])
@pytest.mark.parametrize("drop", [[3], ["KIND"], "kind"])
def test_columns_by_name_or_position(read, label, drop):
    table = read(CLEAN, label=label, drop=drop)
    assert_array_equal(table.y, [1.5, 0.25, 3])
    assert_array_equal(table.X, [[-2], [1200.5], [4]])


def test_the_default_label_is_the_last_column_kept(read):
    assert_array_equal(read(CLEAN, drop=["kind"]).y, [-2, 1200.5, 4])


def test_spellings_of_a_number_are_one_class(read):
    table = read("5,1\n6,+1\n7,1.0\n8,-1\n")
    assert_array_equal(table.y, [1, 1, 1, -1])
    assert "'1' = '+1' = '1.0'" in table.notices[0]


@pytest.mark.parametrize("levels", [("b", "a", "a"), ("3_4", "1_2", "1_2"), ("5more", "2+", "2+")])
def test_categories_are_one_hot_coded(read, levels):
    table = read("c,x,y\n" + "".join(f"{level},5,1\n" for level in levels))
    assert_array_equal(table.X, [[0, 1, 5], [1, 0, 5], [1, 0, 5]])
    assert table.feature_names == (f"c={levels[1]}", f"c={levels[0]}", "x")
    assert "one-hot" in table.notices[0]


def test_categories_may_include_numbers(read):
    table = read("doors,y\n" + "2,0\n4,1\n5more,1\n" * 3)
    assert table.feature_names == ("doors=2", "doors=4", "doors=5more")


@pytest.mark.parametrize(
    ("content", "notice"),
    [
        ("patient_id,x,y\n" + numbered("{i}7,{x},{y}"), "an id; --drop 1"),
        (numbered("1000{i}7,{x},{y}"), "an id; --drop 1"),
        ("x,who,y\n" + numbered("{x},p{i},{y}"), "an id or free text; --drop 2"),
        ("x,on,y\n" + numbered("{x},2024-05-1{y} 10:30,{y}"), "a date or a time; --drop 2"),
        ("x,note,y\n" + numbered('{x},"it was seen, but not weighed",{y}'), "free text; --drop 2"),
        (numbered("{i},{x},{y}"), "row index"),
    ],
)
def test_columns_that_are_not_features_are_named(read, content, notice):
    assert notice in read(content).notices[0]


GAPS = "x,c,y\n1,a,0\n?,z,1\n3,,0\n8,b,1\n"


def test_missing_drop_also_drops_categories_that_no_row_is_left_with(read):
    table = read(GAPS, missing="drop")
    assert_array_equal(table.X, [[1, 1, 0], [8, 0, 1]])
    assert_array_equal(table.y, [0, 1])
    assert "dropped 2 of 4 rows" in table.notices[0]


def test_missing_mean(read):
    table = read(GAPS, missing="mean")
    np.testing.assert_allclose(table.X[1:3], [[4, 0, 0, 1], [3, 1 / 3, 1 / 3, 1 / 3]])
    assert "2 missing cells" in table.notices[0]


def test_a_kernel_matrix(read):
    assert_array_equal(read("4,6,1\n6,18,-1\n", precomputed=True).X, [[4, 6], [6, 18]])


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "no rows"),
        ("x,y,z\n", {}, "header but no rows"),
        ("1\n2\n", {}, "line 1.*one column"),
        (b"1,2\n\x00\x01\x02", {}, "line 2 holds binary"),
        (b"PK\x03\x04\x14", {}, "workbook is cut short"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], {}, "gzip data is cut short"),
        (lzma.compress(CLEAN.encode())[:-9], {}, "xz data is cut short"),
        (CLEAN + "1,2\n", {}, "line 5: '1,2' has 2 cells"),
        (CLEAN + "1,2,no,7\n", {}, "line 5.*has 4 cells"),
        ("yes,2\n" + BODY, {}, "line 1.*has 2 cells"),
        ("x,y,c\n1,5,2,a\n1,2,3,b\n", {}, "line 1.*has 3 cells"),
        (CLEAN + CLEAN, {}, "line 5 repeats the header"),
        (CLEAN.replace(",no", ',"no'), {}, "line 3.*unmatched quote"),
        ('x,y\n1,"a\nb"\n2,c\n3,c\nsix,c\n', {}, "line 6.*'six'"),
        (CLEAN.replace("0.25", "low"), {}, r"line 3, column 1 \('x'\): 'low'.*--drop 1"),
        (BODY.replace("1.5", "low"), {}, "line 1, column 1: 'low'"),
        (CLEAN.replace("0.25", "1_0"), {}, "line 3.*'1_0' is not a number"),
        (CLEAN.replace("0.25", "1e999"), {}, "line 3.*not finite"),
        (CLEAN.replace("0.25", "NaN"), {}, "line 3.* is missing.*--missing"),
        ("5,1\n6,0\n7,one\n8,1\n", {}, "line 3, column 2: 'one'.*--label"),
        ("x,y\n5%,a\n6%,b\n", {}, "line 2.*'5%' is not a number"),
        ('x,y\n"1,234",a\n"2,345",b\n', {}, "line 2.*'1,234'.*decimal mark"),
        ("x;y\n1.234;a\n2.345;b\n1,5;a\n", {}, "line 4.*'1,5'.*decimal mark"),
        (CLEAN + "1,2,\n", {"missing": "mean"}, "line 5.*missing label.*--missing drop"),
        ("x,z,y\n1,0,?\n2,1,?\n", {"missing": "drop"}, "no values.*--label"),
        ("x,z,y\n1,?,0\n?,2,1\n", {"missing": "drop"}, "every row"),
        (CLEAN + "Total,4.75,no\n", {}, "line 5.*totals"),
        ("x,y\n" + numbered("{i} mm,{y}"), {}, "line 2.*'0 mm' is not a number.*--categorical 1"),
        (numbered("{x},{y}", 5000) + "1,0,7\n" + numbered("{x},{y}"), {}, "line 5001.*3 cells"),
        (numbered("{x},{y},", 3001) + "1,0,7\n" + numbered("{x},{y},", 999), {}, "line 3002"),
        (
            numbered("{x},{y}", 3001) + "True,0\n" + numbered("{x},{y}", 999),
            {},
            "line 3002.*'True'",
        ),
        ("@relation a\n@attribute x real\n", {}, "ARFF"),
        (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, "byte 5 is not utf-8.*--encoding"),
        (CLEAN, {"sheet": 2}, "no use for --sheet"),
        (CLEAN, {"index_base": 0}, "no use for --index-base"),
        (CLEAN, {"label": "class"}, "--label 'class'.*'kind'"),
        (CLEAN, {"label": 0}, "from 1 to 3"),
        (CLEAN, {"label": 1, "drop": ["x"]}, "is the label"),
        (CLEAN, {"drop": [1, 2]}, "no feature"),
        ("a,a,y\n" + BODY, {"drop": ["a"]}, "columns 1, 2"),
        (CLEAN, {"precomputed": True}, "square.*3 × 2"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_refusals(read, tmp_path, content, options, message):
    with pytest.raises(InputError, match=message) as caught:
        read(content, **options)
    assert str(caught.value).startswith(f"{tmp_path / 'data'}: ")
    assert "\n" not in str(caught.value)


def test_paths_that_are_not_files(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: no such file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="folder"):
        read_table(tmp_path)


def test_an_unknown_policy_for_missing_cells(read):
    with pytest.raises(InputError, match="'median'"):
        read(CLEAN, missing="median")
