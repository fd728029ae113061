import gzip

import numpy as np
import pytest

import svmqp

TABLE = "x,z,kind\n0,5,cat\n1,5,cat\n3,5,dog\n4,5,dog\n"


@pytest.fixture
def table(tmp_path):
    (path := tmp_path / "pets.csv.gz").write_bytes(gzip.compress(TABLE.encode()))
    return path


def test_two_classes_are_coded_and_keep_their_names(table):
    data = svmqp.load(table)
    assert (data.y.tolist(), data.class_names) == ([-1, -1, 1, 1], ("cat", "dog"))
    assert data.feature_names == ("x", "z")
    data = svmqp.load(table, positive="CAT")
    assert (data.y.tolist(), data.class_names) == ([1, 1, -1, -1], ("dog", "cat"))


def test_positive_picks_one_class_of_many(tmp_path):
    data = svmqp.load("iris", positive="versicolor")
    assert ((data.y == 1).sum(), data.class_names) == (50, ("the rest", "versicolor"))
    (path := tmp_path / "digits").write_text("1 1:1\n2 1:2\n3 1:3\n")
    assert svmqp.load(path, positive="+2.0").y.tolist() == [-1, 1, -1]
    assert svmqp.load(path).y.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("scale", "x"),
    [("standard", np.array([-2, -1, 1, 2]) / 2.5**0.5), ("range", [-1, -0.5, 0.5, 1])],
)
def test_scaling_leaves_a_constant_column_at_zero(table, scale, x):
    np.testing.assert_allclose(svmqp.load(table, scale=scale).X, np.column_stack([x, np.zeros(4)]))


def test_what_the_reader_did_is_a_notice(tmp_path):
    (path := tmp_path / "gaps.csv").write_text(TABLE + "?,5,dog\n")
    with pytest.warns(svmqp.Notice, match="missing"):
        assert len(svmqp.load(path, missing="drop")) == 4


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"positive": "rose"}, "'rose', which no row has; choose from setosa, versicolor"),
        ({"scale": "unit"}, "scale is 'unit'"),
        ({"kernel": svmqp.Precomputed(), "scale": "range"}, "kernel matrix has no features"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(svmqp.InputError, match=message):
        svmqp.load("iris", **settings)
