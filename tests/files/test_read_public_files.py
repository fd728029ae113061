"""Public files, byte for byte. They are kept beside the repository, not in it."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from reading import read_table
from sklearn.datasets import load_svmlight_file

from svmqp.core.errors import InputError


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("formats/libsvm/svmlight_classification.txt", (6, 21)),
        ("formats/libsvm/a9a_zero_based_qid_head300.txt", (300, 117)),
        ("formats/libsvm/a1a_labels01_head300.txt", (300, 119)),
        ("formats/libsvm/w8a_label_only_rows_head300.txt", (300, 299)),
        ("formats/libsvm/svmguide1_crlf.txt", (3089, 4)),
        ("formats/libsvm/tinysvm_train.svmdata", (1000, 6643)),
        ("formats/libsvm/tinysvm_train.svrdata", (1000, 6643)),
        ("formats/libsvm/precomputed_features.txt", (3, 4)),
        ("data/heart_scale", (270, 13)),
        ("data/dexter", (300, 19999)),
        ("data/pendigits.gz", (7494, 16)),
        ("data/w8a.gz", (49749, 300)),
    ],
)
def test_libsvm_files_agree_with_scikit_learn(shared, name, shape):
    table = read_table(shared.parent / name)
    X, y = load_svmlight_file(str(shared.parent / name))
    assert table.X.shape == shape
    assert (table.X != X).nnz == 0
    assert_array_equal(table.y, y)


@pytest.mark.parametrize(
    ("name", "kernel"),
    [("train", [[4, 6, 1], [6, 18, 0], [1, 0, 1]]), ("subset", [[1, 0], [0, 18]])],
)
def test_precomputed_kernels(shared, name, kernel):
    table = read_table(shared.parent / f"formats/libsvm/precomputed_{name}.txt", precomputed=True)
    assert_array_equal(table.X, kernel)


@pytest.mark.parametrize(
    ("name", "options", "shape", "classes"),
    [
        ("formats/csv/winequality-red.csv", {}, (1599, 11), None),
        ("formats/csv/algerian_bejaia_head124.csv", {}, (122, 13), [59, 63]),
        ("formats/csv/airquality_head201.csv", {"drop": ["date", "time"]}, (200, 12), None),
        ("formats/csv/breast-cancer-wisconsin.data", {"missing": "drop"}, (683, 10), None),
        ("formats/csv/breast-cancer-ljubljana.csv", {"missing": "mean"}, (286, 39), [201, 85]),
        ("formats/csv/adult-test_head300.csv", {"missing": "mean"}, (300, 70), [230, 70]),
        ("formats/csv/spambase_numeric_header_head101.csv", {}, (100, 57), [100]),
        ("formats/csv/penguins.csv", {"label": 1, "missing": "drop"}, (333, 10), None),
        ("formats/csv/penguins-raw.csv", {"label": 3, "missing": "mean"}, (344, 269), None),
        ("data/sonar.csv", {}, (208, 60), [111, 97]),
        ("data/abalone.csv", {}, (4177, 10), None),
        ("data/magic04.csv.gz", {}, (19020, 10), [12332, 6688]),
        ("data/adult-train.csv.gz", {"missing": "drop"}, (30162, 104), None),
        ("data/california_housing.csv.gz", {"label": 9, "missing": "drop"}, (20433, 13), None),
    ],
)
def test_delimited_files(shared, name, options, shape, classes):
    table = read_table(shared.parent / name, **options)
    assert table.X.shape == shape
    if classes:
        assert np.unique(table.y, return_counts=True)[1].tolist() == classes


def test_values_agree_with_numpy(shared):
    path = shared.parent / "data/spambase.csv.gz"
    table = read_table(path)
    assert_array_equal(np.column_stack([table.X, table.y]), np.loadtxt(path, delimiter=","))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("libsvm/svmlight_multilabel.txt", "line 2.*multilabel"),
        ("libsvm/svmlight_invalid.txt", "line 1.*'python'"),
        ("libsvm/svmlight_invalid_order.txt", "line 1.*order"),
        ("libsvm/svmlightloader_jl_invalid.txt", "line 1.*'2:'"),
        ("libsvm/svmlightloader_jl_empty.txt", "there are no rows"),
        ("libsvm/dexter_no_labels_head20.txt", "line 1.*label is missing"),
        ("csv/algerian_forest_fires.csv", "line 127"),
        ("csv/adult-test_head300.csv", "in 24 rows.*--missing"),
        ("csv/breast-cancer-ljubljana.csv", "9 missing cells"),
    ],
)
def test_refusals(shared, name, message):
    with pytest.raises(InputError, match=message):
        read_table(shared.parent / "formats" / name)


@pytest.mark.parametrize(
    ("training", "name", "options", "shape", "labelled"),
    [
        (
            "data/adult-train.csv.gz",
            "data/adult-test.csv.gz",
            {"missing": "drop"},
            (16281, 104),
            True,
        ),
        (
            "formats/libsvm/tinysvm_train.svmdata",
            "formats/libsvm/tinysvm_test.svmdata",
            {},
            (500, 6643),
            True,
        ),
        ("data/dexter", "formats/libsvm/dexter_no_labels_head20.txt", {}, (20, 19999), False),
    ],
    ids=["adult", "narrower", "no labels"],
)
def test_files_to_predict(shared, training, name, options, shape, labelled):
    first = read_table(shared.parent / training, **options)
    table = read_table(shared.parent / name, first.recipe)
    assert table.X.shape == shape
    assert set(table.y) == set(first.y) if labelled else table.y is None


def test_a_kernel_row_to_predict(shared):
    folder = shared.parent / "formats/libsvm"
    for training, row in (("train", [2, 0, 1]), ("subset", [1, 0])):
        recipe = read_table(folder / f"precomputed_{training}.txt", precomputed=True).recipe
        assert_array_equal(read_table(folder / "precomputed_test.txt", recipe).X, [row])
