"""LIBSVM's own package reads an exported model, and the raw file, and predicts the same."""

from pathlib import Path

import numpy as np
import pytest

from svmqp.estimators import OneClassSVM
from svmqp.models import Model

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
        ([1, 2, 3], "--multiclass ovr", "--multiclass ovo"),
        (["no", "yes"], "", "unlike 'no'"),
        ([1, 1.5], "", "unlike '1.5'"),
        ([1, 2**31], "", "32-bit"),
    ],
)
def test_what_the_format_cannot_hold_is_refused(svmqp, write, blobs, labels, flags, reason):
    X, y = blobs(len(labels))
    file = write("d.csv", X, np.array(labels)[y])
    code, _, err = svmqp("train", file, "--export-libsvm x", flags)
    assert (code, reason in err) == (2, True)
    svmqp("train", file, "-o m", flags)
    with pytest.raises(ValueError, match=reason):
        Model.load("m").export_libsvm("x")
    assert not Path("x").exists()
