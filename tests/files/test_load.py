import gzip

import numpy as np
import pytest

import svmqp
from svmqp.cli import main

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
        ({"header": "yes"}, "header is 'yes'"),
        ({"delimiter": ";;"}, "`delimiter=...` is ';;'"),
        ({"decimal": ";"}, "`decimal=...` is ';'"),
        ({"encoding": "zip"}, "`encoding=...` is 'zip'"),
        ({"index_base": 2}, "`index_base=...` is 2"),
        ({"header": False}, "no use for `header=...`"),
        ({"scale": "unit"}, "scale is 'unit'"),
        ({"kernel": svmqp.Precomputed(), "scale": "range"}, "kernel matrix has no features"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(svmqp.InputError, match=message):
        svmqp.load("iris", **settings)


def test_a_built_in_set_has_columns_like_a_file():
    data = svmqp.load("iris", label=1, drop="target")
    assert (data.X.shape, data.y[0]) == ((150, 3), 5.1)


def test_a_notice_points_at_the_caller(tmp_path):
    (path := tmp_path / "coded.csv").write_text(TABLE)
    with pytest.warns(svmqp.Notice, match="one-hot") as caught:
        assert svmqp.load(path, categorical="z").feature_names == ("x", "z=5")
    assert caught[0].filename == __file__


def test_commands_take_the_same_settings(tmp_path, capsys):
    (path := tmp_path / "odd").write_bytes("1:2:3\n1.000:7:é\n3.000:8:è\n".encode("cp850"))
    flags = "--header yes --delimiter : --decimal , --encoding cp850 --categorical 2"
    assert main(["solve", "C", str(path), *flags.split()]) == 0
    assert "2 rows, 3 features, linear kernel, 'é' (+1)" in " ".join(
        capsys.readouterr().out.split()
    )
