"""Other data, read as the training file was; and the recipe that says how."""

import copy
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reading import read_table
from scipy import sparse

from svmqp.core.errors import InputError, Notice
from svmqp.files.read import code_like
from svmqp.files.recipe import Recipe

TRAINING = "id,x,colour,kind\nr,1,red,Yes\ns,2,blue,No\nt,6,red,No\nu,3,red,No\n"
X, Y = [[1.5, 0, 1], [4, 1, 0]], ["No", "Yes"]
PAIRS = "+1 1:1 3:2\n-1 2:4\n"


@pytest.fixture
def read(tmp_path):
    def read(content, recipe=None, **options):
        path = tmp_path / "data"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, recipe, **options)

    return read


@pytest.fixture
def recipe(read):
    return read(TRAINING, drop="id").recipe


ALIKE = {
    "same": ("id,x,colour,kind\na,1.5,red,No\nb,4,blue,Yes\n", Y),
    "any order": ("KIND,note, Colour,x\nno.,?,RED,1.5\nyes.,7,blue,4\n", Y),
    "no label": ("x,colour\n1.5,red\n4,blue\n", None),
    "empty labels": ("x,colour,kind\n1.5,red,\n4,blue,?\n", None),
    "some labels": ("x,colour,kind\n1.5,red,No\n4,blue,?\n", None),
    "no header": ("a,1.5,red,No\nb,4,blue,Yes\n", Y),
    "no header or label": ("a,1.5,red\nb,4,blue\n", None),
    "features alone": ("1.5,red\n4,blue\n", None),
    "other names": ("p,q,r,s\na,1.5,red,No\nb,4,blue,Yes\n", Y),
    "other conventions": ("New points\nx;colour\n1,5;red\n4;blue\n".encode("utf-16"), None),
}


@pytest.mark.parametrize(("content", "y"), ALIKE.values(), ids=ALIKE)
def test_the_same_points_in_another_file(read, recipe, content, y):
    table = read(content, recipe)
    assert_array_equal(table.X, X)
    assert (None if table.y is None else table.y.tolist()) == y


@pytest.mark.parametrize(
    ("training", "content", "expected"),
    [
        ("a,b,y\nu,v,0\nw,x,1\nu,x,1\n", "u,x\n", [[1, 0, 0, 1]]),
        ("c,y\nu,0\nw,1\nu,1\n", "new\nw\n", [[0, 0], [0, 1]]),
        ("x,y\n1,0\n2,1\n", "7\n", [[7]]),
        ("x,y\n1,0\n2,1\n", "x\n7,5\n8,5\n", [[7.5], [8.5]]),
        ("x;y\n1,5;0\n2;1\n", "x;y\n1.234;0\n", [[1234]]),
        ("x;y\n1,5;0\n2;1\n", "x,y\n1.234,0\n", [[1.234]]),
        (
            "a,b,c,y\n1,2,3,0\n3,4,5,1\n",
            "0,1,2\n" + ".5,.5,.5\n" * 9,
            [[0, 1, 2]] + [[0.5] * 3] * 9,
        ),
        ("a,b,y\n1,2,0\n3,4,1\n", "7,\n", [[7, 3]]),
        ("a,A,y\n1,2,0\n3,4,1\n", "A,a\n5,6\n", [[6, 5]]),
        ("a,a,y\n1,2,0\n3,4,1\n", "y,a,a\n0,5,6\n", [[5, 6]]),
        (",a,y\n0,2,0\n1,4,1\n", "a\n5\n", [[5]]),
        ("0,1,y\n.5,.5,a\n.5,.7,b\n", "0,1\n5,6\n", [[5, 6]]),
        ("0,1,y\n.5,.5,a\n.5,.7,b\n", "1,1\n5,6\n", [[1, 1], [5, 6]]),
    ],
)
def test_no_row_is_lost_and_no_column_moves(read, training, content, expected):
    assert_array_equal(read(content, read(training, missing="mean").recipe).X, expected)


def test_what_training_did_not_see_gets_a_notice(read, recipe):
    table = read("x,colour,kind\n1,green,Maybe\n,,\n2,red,No\n", recipe)
    assert_array_equal(table.X, [[1, 0, 0], [2, 0, 1]])
    assert table.y.tolist() == ["Maybe", "No"]
    for words in ("after line 2", "'Maybe'", "'green' on line 2"):
        assert any(words in notice for notice in table.notices)


def test_only_a_held_out_file_loses_rows(read):
    recipe = read(TRAINING, drop="id", missing="drop").recipe
    gaps = "x,colour,kind\n?,,No\n4,blue,Yes\n"
    assert_array_equal(read(gaps, recipe).X, [[3, 0.25, 0.75], X[1]])
    assert_array_equal(read(gaps, recipe, held_out=True).X, X[1:])


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("x,kind\n1,No\n", {}, "'colour' must each name one column"),
        ("x,x,colour\n1,2,red\n", {}, "'x' must each name one column"),
        ("1,2,3,red,No\n", {}, "5 columns where training had 4"),
        ("x,colour\n?,red\n", {}, "line 2.*missing.*use --missing mean"),
        ("x,colour\n1,red\n", {"missing": "drop"}, "no prediction"),
        ("x,colour\nlow,red\n", {}, "line 2.*'low' is not a number"),
        ("x,colour\n1,red\n", {"held_out": True}, "no label.*'kind'"),
        (PAIRS, {}, "training had categories"),
    ],
)
def test_a_file_that_does_not_fit(read, recipe, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, recipe, **options)


def test_scaling_and_the_positive_class_are_those_of_training(read):
    recipe = read("x,z,y\n0,5,a\n4,5,b\n2,5,c\n", scale="range", positive="B").recipe
    table = read("x,z,y\n6,9,b\n1,5,c\n", recipe)
    assert_array_equal(table.X, [[2, 0], [-0.5, 0]])
    assert recipe.spell(table.y) == ["b", "the rest"]


def test_scaling_values_near_the_largest_float(read):
    assert_allclose(read("1.7e308,a\n-1.7e308,b\n", scale="standard").X, [[1], [-1]])


@pytest.mark.parametrize(
    ("content", "expected", "beyond", "labels"),
    [
        ("1.0 1:5\n", [[5, 0, 0]], None, ["+1"]),
        ("-1 3:1 4:3 100000000:4\n1\n", [[0, 0, 1], [0, 0, 0]], [25, 0], ["-1", "+1"]),
        ("1 0:2 1:5\n", [[5, 0, 0]], [4], ["+1"]),
        ("2:1\n\n1:3\n\n", [[0, 1, 0], [0, 0, 0], [3, 0, 0]], None, None),
        ("2:1\n \n# end\n", [[0, 1, 0]], None, None),
        ("-1\n", [[0, 0, 0]], None, ["-1"]),
        ("7,8,9\n", [[7, 8, 9]], None, None),
    ],
    ids=["narrower", "wider", "index 0", "no labels", "empty end", "only a label", "a table"],
)
def test_an_index_means_what_it_did_in_training(read, content, expected, beyond, labels):
    recipe = read(PAIRS).recipe
    table = read(content, recipe)
    assert_array_equal(sparse.csr_array(table.X).toarray(), expected)
    assert_array_equal(table.beyond, beyond)
    assert (None if table.y is None else recipe.spell(table.y)) == labels


def test_the_index_base_is_kept_unless_it_is_given(read):
    recipe = read("1 0:1 1:2\n-1 1:3\n").recipe
    assert_array_equal(read("1 1:5\n", recipe).X.toarray(), [[0, 5]])
    assert_array_equal(read("1 1:5\n", recipe, index_base=1).X.toarray(), [[5, 0]])


def test_kernel_rows_to_predict(read):
    recipe = read("1 0:3 1:2 2:1 3:9\n-1 0:1 1:5 2:0 3:2\n", precomputed=True).recipe
    assert_array_equal(read("1 0:? 1:6 2:7 3:8\n", recipe).X, [[8, 6]])
    with pytest.raises(InputError, match="no row has index 3"):
        read("1 0:1 1:6 2:7\n", recipe)


@pytest.mark.parametrize(
    "data",
    [
        pd.DataFrame({"colour": pd.Categorical(["red", "blue"]), "x": [1.5, 4], "more": [[], []]}),
        pd.DataFrame({"x": pd.array([1.5, 4], "Float64"), "colour": ["Red ", "blue"]}),
        {"x": [1.5, 4], "colour": ["red", "blue"]},
        [["a", 1.5, "red", "No"], ["b", 4, "blue", "No"]],
        np.array([["a", "1.5", "red", "No"], ["b", "4", "blue", "No"]]),
    ],
    ids=["frame", "nullable", "dict", "rows", "strings"],
)
def test_raw_columns_in_memory(recipe, data):
    assert_array_equal(code_like(data, recipe).X, X)


def test_bad_data_in_memory(recipe):
    with pytest.raises(InputError, match=r"row 2, column 2 \('colour'\): the value is missing"):
        code_like(pd.DataFrame({"x": [1, 2], "colour": ["red", None]}), recipe)
    for data in (None, 3, np.zeros((0, 2)), np.zeros((2, 2, 2)), [[1, 2], [3]]):
        with pytest.raises(InputError):
            code_like(data, recipe)


def test_a_sparse_matrix_in_memory_is_left_as_it_was(read):
    given = sparse.csr_array([[1.0, 0, 0, 3]])
    with pytest.warns(Notice, match="outside the 3 of training"):
        table = code_like(given, read(PAIRS).recipe)
    assert (table.X.toarray().tolist(), table.beyond.tolist()) == ([[1, 0, 0]], [9])
    assert given.toarray().tolist() == [[1, 0, 0, 3]]


#: Model files hold this, so it must go on being read.
STORED = {
    "version": 1,
    "format": "table",
    "width": 3,
    "labels": {"numeric": False, "classes": ["No", "Yes"], "values": [], "positive": "Yes"},
    "precomputed": False,
    "fields": [
        {"name": "id", "role": "dropped", "categories": [], "means": []},
        {"name": "x", "role": "number", "categories": [], "means": [3.0]},
        {
            "name": "colour",
            "role": "category",
            "categories": ["blue", "red"],
            "means": [0.25, 0.75],
        },
        {"name": "kind", "role": "label", "categories": [], "means": []},
    ],
    "missing": "error",
    "decimal": None,
    "index_base": 1,
    "points": [],
    "scaling": {
        "method": "range",
        "features": [0, 1, 2],
        "centres": [3.5, 0.5, 0.5],
        "sizes": [2.5, 0.5, 0.5],
    },
}


def test_the_stored_form(read):
    recipe = read(TRAINING, drop="id", positive="yes", scale="range").recipe
    assert recipe.to_dict() == STORED
    assert Recipe.from_dict(json.loads(json.dumps(STORED))) == recipe


def places(value, path=()):
    """The path to every part of a JSON value."""
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


def changed(path, value):
    holder = root = [copy.deepcopy(STORED)]
    *above, last = 0, *path
    for key in above:
        holder = holder[key]
    holder[last] = value
    return root[0]


@pytest.mark.parametrize(
    "value", [float("nan"), 10**400, {}, [[]]], ids=["nan", "huge", "{}", "[]"]
)
def test_a_wrong_value_anywhere_in_a_recipe_is_refused(value):
    for path in places(STORED):
        with pytest.raises(InputError):
            Recipe.from_dict(changed(path, value))


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["version"], 2, "upgrade"),
        (["index_base"], True, "index_base"),
        (["width"], 4, "width"),
        (["labels", "positive"], "Maybe", "positive"),
        (["fields", 2, "categories"], ["red", "red"], "categories"),
        (["fields", 3, "role"], "dropped", "label"),
        (["scaling", "features"], [0, 1, 3], "range"),
        (["scaling", "sizes", 0], 0, "size"),
    ],
)
def test_a_recipe_that_contradicts_itself_is_refused(path, value, message):
    with pytest.raises(InputError, match=message):
        Recipe.from_dict(changed(path, value))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("2.1;1,5;a\n2.2;7;b\n2.3;8;a\n", [1.5, 7, 8]),
        ("2,1;1.234;a\n2,2;7;b\n2,3;8;a\n", [1.234, 7, 8]),
    ],
)
def test_a_dropped_column_has_no_say_in_the_decimal_mark(read, content, expected):
    training = read(content, drop=1)
    assert training.X.ravel().tolist() == expected
    assert read(content, training.recipe).X.ravel().tolist() == expected
