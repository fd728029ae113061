"""LIBSVM's own package reads an exported model, and the raw file, and predicts the same."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from svmqp.estimators import OneClassSVM
from svmqp.models import Model, libsvm_check, libsvm_export

svmutil = pytest.importorskip("libsvm.svmutil")
pytestmark = pytest.mark.filterwarnings("ignore::svmqp.Notice")


def by_libsvm(file):
    model = svmutil.svm_load_model("x")
    labels, _, values = svmutil.svm_predict(*svmutil.svm_read_problem(str(file)), model, "-q")
    return np.array(labels), np.array(values)


@pytest.mark.parametrize("classes", [0, 2, 4])
@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--scale standard",
        "--scale range --slack squared",
        "--kernel rbf",
        "--kernel rbf --nu 0.5",
        "--kernel poly --degree 2 --coef0 1",
    ],
)
def test_predictions_agree(svmqp, write, blobs, classes, flags):
    (X, y), (new, _) = blobs(classes), blobs(classes, 200, seed=1)
    code, _, err = svmqp("train", write("d", X, 3 * y - 2), "-o m --export-libsvm x", flags)
    assert code == 0
    assert ("vote between classes is tied" in err) == (classes > 2)
    file = write("new", np.c_[new, np.ones(200)], np.zeros(200))
    (labels, values), model = by_libsvm(file), Model.load("m")
    ours, untied = model.decision_function(file), np.ones(200, bool)
    if classes > 2:
        votes = np.sort(ours.round(), axis=1)
        untied = votes[:, -1] > votes[:, -2]
        assert untied.sum() > 150
    else:
        assert values[:, 0] == pytest.approx(ours, abs=1e-9)
    assert labels[untied] == pytest.approx(model.predict(file)[untied], abs=1e-9)


@pytest.mark.parametrize("flags", ["--kernel rbf", "--positive 0", "--positive 1"])
def test_indices_from_zero_and_a_chosen_class_are_kept(svmqp, write, blobs, flags):
    svmqp("train", file := write("d", *blobs(), base=0), "-o m --export-libsvm x", flags)
    assert np.array_equal(by_libsvm(file)[0], Model.load("m").predict(file))


def test_a_kernel_matrix_keeps_its_row_numbers(svmqp, write, blobs):
    X, y = blobs()
    rows = np.c_[np.arange(1, 61), X @ X.T]
    svmqp(
        "train",
        write("d", rows[::-2], y[:30], base=0),
        "-o m --export-libsvm x --kernel precomputed",
    )
    file = write("new", rows, y, base=0)
    assert by_libsvm(file)[1][:, 0] == pytest.approx(Model.load("m").decision_function(file))


def test_a_model_with_no_support_vectors(svmqp, write, blobs):
    svmqp(
        "train", file := write("d", *blobs(0)), "-o m --export-libsvm x --kernel rbf --epsilon 99"
    )
    assert np.array_equal(by_libsvm(file)[0], Model.load("m").predict(file))


def test_words_become_signs_with_a_positive_class(svmqp, write, blobs):
    X, y = blobs(3)
    table = write("d.csv", X, np.array(["a", "b", "c"])[y])
    err = svmqp("train", table, "-o m --export-libsvm x --positive b")[2]
    assert "1 for 'b'" in err
    assert np.array_equal(by_libsvm(write("d", X, y))[0] == 1, Model.load("m").predict(X) == "b")


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_one_class(svmqp, write, blobs, kernel):
    estimator, (new, y) = OneClassSVM(kernel=kernel).fit(blobs()[0]), blobs(seed=1)
    Model.from_estimator(estimator).export_libsvm("x")
    assert np.array_equal(by_libsvm(write("new", new, y))[0], estimator.predict(new))


@pytest.mark.parametrize(
    ("labels", "flags", "reason"),
    [
        ([1, 2], "--kernel rbf --scale range", "svm-scale"),
        ([1, 2, 3], "--multiclass ovr", "multiclass.{1,2}ovo"),
        (["no", "yes"], "", "unlike 'no'"),
        ([1, 1.5], "", "unlike '1.5'"),
        ([1, 2**31], "", "32-bit"),
    ],
)
def test_what_the_format_cannot_hold_is_refused(svmqp, write, blobs, labels, flags, reason):
    X, y = blobs(len(labels))
    file = write("d.csv", X, np.array(labels)[y])
    code, _, err = svmqp("train", file, "--export-libsvm x", flags)
    assert (code, bool(re.search(reason, err))) == (2, True)
    svmqp("train", file, "-o m", flags)
    with pytest.raises(ValueError, match=reason):
        Model.load("m").export_libsvm("x")
    assert not Path("x").exists()


YEARS = np.arange(2000.0, 2020)[:, None]
IS_MIDDLE = np.where(abs(YEARS[:, 0] - 2010) < 5, 1, -1)


@pytest.mark.parametrize("flags", ["--degree 3", "--degree 4 --task regression"])
def test_an_export_that_libsvm_would_get_wrong_is_refused(svmqp, write, flags):
    file, flags = write("d", YEARS, IS_MIDDLE), f"--kernel poly --gamma 1 --coef0 1 {flags}"
    code, _, err = svmqp("train", file, "-o m --export-libsvm x", flags)
    assert (code, "Centre and scale" in err) == (2, True)
    assert not Path("x").exists()
    assert not Path("m").exists()
    svmqp("train", file, "-o m", flags)
    with pytest.raises(ValueError, match="would predict otherwise"):
        Model.load("m").export_libsvm("x")


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("flags", ["", "--scale range", "--kernel rbf", "--kernel poly --coef0 1"])
@pytest.mark.parametrize("offset", [10, 1e3, 1e6, 1e15])
def test_whatever_is_exported_predicts_the_same(svmqp, write, blobs, classes, flags, offset):
    X, y = blobs(classes, 30)
    file = write("d", X + offset, y)
    if svmqp("train", file, "-o m --export-libsvm x --time-limit 2", flags)[0] == 2:
        assert offset > (10 if "poly" in flags else 1e6)
        assert not Path("x").exists()
        return
    model, untied = Model.load("m"), np.ones(len(y), bool)
    if classes > 2:
        untied = model.decision_function(file).max(axis=1) > 1.5
    assert by_libsvm(file)[0][untied] == pytest.approx(model.predict(file)[untied], abs=1e-4)


@pytest.mark.parametrize("classes", [0, 4])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_the_check_computes_what_libsvm_does(svmqp, write, blobs, classes, kernel):
    X, y = blobs(classes)
    svmqp("train", file := write("d", X, y), "--export-libsvm x --kernel", kernel)
    indexed = sparse.csr_array(np.c_[np.zeros(len(X)), X])
    found = libsvm_check.decision_values(Path("x").read_text(), indexed)
    assert found == pytest.approx(by_libsvm(file)[1], abs=1e-9)


@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize("flags", ["", "--scale standard", "--kernel rbf"])
def test_a_loaded_model_is_checked_too(svmqp, write, blobs, monkeypatch, classes, flags):
    svmqp("train", write("d", *blobs(classes)), "-o m --export-libsvm x", flags)
    Model.load("m").export_libsvm("again")
    assert Path("again").read_text() == Path("x").read_text()
    rows = libsvm_export._rows
    monkeypatch.setattr(libsvm_export, "_rows", lambda matrix, base: rows(1.01 * matrix, base))
    with pytest.raises(ValueError, match="would predict otherwise"):
        Model.load("m").export_libsvm("wrong")


@pytest.mark.parametrize("offset", [3, 1e2, 1e4, 1e6])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_an_exported_one_class_model_keeps_its_boundary(svmqp, write, blobs, kernel, offset):
    X, y = blobs()
    model = Model.from_estimator(OneClassSVM(kernel=kernel).fit(X + offset))
    model.export_libsvm("x")
    assert np.array_equal(by_libsvm(write("d", X + offset, y))[0], model.predict(X + offset))
