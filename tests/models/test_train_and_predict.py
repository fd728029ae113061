"""The two commands, as a user runs them."""

import csv
import io
import json
import os
from pathlib import Path

import numpy as np
import pytest
from sklearn.svm import SVC, SVR, NuSVC, NuSVR

from svmqp.models import Model, fitting

pytestmark = pytest.mark.filterwarnings("ignore::svmqp.Notice")

PETS = "weight,coat,id,pet\n" + "".join(
    f"{3 + i % 4},{'long' if i % 3 else 'short'},{i * 7 % 11},Cat\n"
    f"{20 + i},{'wiry' if i % 2 else 'short'},{i * 5 % 11},Dog\n"
    for i in range(8)
)


def decided(svmqp, file):
    code, out, _ = svmqp("predict m", file, "--decision-values --json")
    assert code == 0
    return np.array(json.loads(out)["decision_values"])


@pytest.mark.parametrize(
    ("labels", "name"),
    [(["-1", "+1"], "d"), (["2", "4", "10"], "d"), (["0.5", "1.50"], "d"), (["é", "b c"], "d.csv")],
    ids=str,
)
def test_labels_come_back_as_the_file_spells_them(svmqp, write, labels, name):
    y = [label for label in labels for _ in range(2)]
    file = write(name, [[1.5 + i + 9 * (i // 2)] for i in range(len(y))], y)
    code, out, _ = svmqp("train", file, "-o m")
    assert (code, out.splitlines()[0]) == (0, "optimal: classification")
    score = f"svmqp: accuracy 100.00% ({len(y)}/{len(y)})\n"
    assert svmqp("predict m", file) == (0, "\n".join(y) + "\n", score)


@pytest.mark.parametrize(
    ("classes", "flags", "peer"),
    [
        (2, "--C 3", SVC(C=3, kernel="linear")),
        (2, "--kernel rbf", SVC()),
        (2, "--kernel poly --degree 2 --coef0 1", SVC(kernel="poly", degree=2, coef0=1)),
        (2, "--kernel rbf --gamma 0.1 --class-weight 1.0=5", SVC(gamma=0.1, class_weight={1: 5})),
        (2, "--class-weight balanced", SVC(kernel="linear", class_weight="balanced")),
        (2, "--kernel rbf --nu 0.4", NuSVC(nu=0.4)),
        (3, "--kernel rbf --nu 0.4", NuSVC(nu=0.4)),
        (4, "--kernel rbf", SVC()),
        (0, "--kernel rbf --epsilon 0.3 --C 2", SVR(epsilon=0.3, C=2)),
        (0, "--kernel rbf --nu 0.4 --C 2", NuSVR(nu=0.4, C=2)),
    ],
    ids=lambda value: value if isinstance(value, str | int) else "",
)
def test_the_model_is_that_of_scikit_learn(svmqp, write, blobs, classes, flags, peer):
    (X, y), (new, labels) = blobs(classes, 61), blobs(classes, seed=1)
    assert svmqp("train", write("d.csv", X, y), "-o m", flags)[0] == 0
    peer.set_params(tol=1e-9).fit(X, y)
    expected = peer.decision_function(new) if classes else peer.predict(new)
    assert decided(svmqp, write("new.csv", new, labels)) == pytest.approx(expected, abs=1e-4)


def test_one_against_the_rest_is_a_classifier_for_each_class(svmqp, write, blobs):
    X, y = blobs(3)
    svmqp("train", file := write("d", X, y), "-o m --multiclass ovr --kernel rbf")
    expected = [SVC(tol=1e-9).fit(X, y == k).decision_function(X) for k in range(3)]
    assert pytest.approx(np.array(expected), abs=1e-4) == decided(svmqp, file).T


def test_new_rows_get_the_scaling_of_the_training_rows(svmqp, write, blobs):
    (X, y), (new, labels) = blobs(), blobs(seed=1, rows=3)
    svmqp("train", write("d", X, y), "-o m --kernel rbf --scale standard")
    peer = SVC(tol=1e-9).fit((X - X.mean(axis=0)) / X.std(axis=0), y)
    expected = peer.decision_function((new - X.mean(axis=0)) / X.std(axis=0))
    assert decided(svmqp, write("new", new, labels)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("width", [2, 5], ids=["narrower", "wider"])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_a_libsvm_file_of_another_width_is_padded_with_zeros(svmqp, write, blobs, width, kernel):
    X, y = blobs()
    new = np.zeros((9, 5))
    new[:, :width] = np.random.default_rng(0).standard_normal((9, width))
    gamma = "--gamma 0.1" * (kernel != "linear")
    svmqp("train", write("d", X, y), "-o m --C 0.1 --kernel", kernel, gamma)
    peer = SVC(C=0.1, kernel=kernel, gamma=0.1, tol=1e-9).fit(np.pad(X, [(0, 0), (0, 2)]), y)
    found = decided(svmqp, write("new", new, y[:9]))
    assert found == pytest.approx(peer.decision_function(new), abs=1e-3)


def test_columns_are_matched_by_name_and_labels_are_optional(svmqp):
    Path("pets.csv").write_text(PETS)
    Path("new.csv").write_text("coat,note,weight\nwiry,a,31\nlong,b,4\n")
    svmqp("train pets.csv -o m --drop id --scale range")
    code, out, err = svmqp("predict m new.csv")
    assert (code, out) == (0, "Dog\nCat\n")
    assert "accuracy" not in err


def test_a_positive_class_stands_against_the_rest(svmqp):
    svmqp("train iris -o m --positive setosa")
    _, out, err = svmqp("predict m iris")
    assert out.splitlines() == ["setosa"] * 50 + ["the rest"] * 100
    assert "(150/150)" in err


def test_a_regression_is_scored_by_its_errors(svmqp, write, blobs):
    X, y = blobs(0)
    svmqp("train", file := write("d", X, y), "-o m")
    error = y - np.array(svmqp("predict m", file)[1].split(), dtype=float)
    rmse, mae = np.sqrt(np.mean(error**2)), np.abs(error).mean()
    expected = {"rows": 60, "rmse": rmse, "mae": mae, "r2": 1 - rmse**2 / y.var()}
    assert json.loads(svmqp("predict m", file, "--json")[1])["score"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("y", "flags", "task", "is_noticed"),
    [
        ([3, 7] * 20, "", "classification", False),
        ([3, 7] * 20, "--epsilon 0.5", "regression", False),
        ([0.5, 1, 2] * 9, "", "regression", True),
        ([0.5, 1, 2, 2.5], "", "regression", False),
        ([0.5, 1, 2] * 9, "--task classification", "classification", False),
        ([1, 2, 3] * 9, "", "classification", True),
        ([1, 2, 3] * 9, "--task regression", "regression", False),
        ([*range(8)], "", "regression", True),
        ([*range(25), *range(5, 20), *range(8, 15)], "", "regression", True),
        ([*range(21)] * 2, "", "classification", True),
    ],
)
def test_the_task_is_inferred_and_named(svmqp, write, y, flags, task, is_noticed):
    file = write("d", np.arange(1.0, len(y) + 1)[:, None], y)
    code, out, err = svmqp("train", file, "-o m --json", flags)
    assert (code, json.loads(out)["task"]) == (0, task)
    assert (f"so the task is {task}; --task" in err) == is_noticed


def test_labels_that_could_be_either_need_a_task(svmqp, write):
    y = [*range(21)] * 2 + [0] * 200
    code, _, err = svmqp("train", write("d", np.ones((len(y), 1)), y), "-o m")
    assert code == 2
    assert "give --task classification or --task regression" in err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "add -o MODEL"),
        ("-o nowhere/m", "folder does not exist"),
        ("-o .", "it is a folder"),
        ("-o -", "give a path"),
        ("-o ./d.csv", "would overwrite the data"),
        ("-o link", "would overwrite the data"),
        ("-o m --export-libsvm m", "would overwrite the file of -o"),
        ("-o m --export-libsvm x", "cannot hold this model"),
        ("-o m --C 0", "C is 0"),
        ("-o m --C nan", "C is nan"),
        ("-o m --C 1,10", "add --search"),
        ("-o m --gamma 1", "has no --gamma"),
        ("-o m --nu 0.5 --C 2", "takes the place of --C"),
        ("-o m --nu 0.5 --epsilon 1", "no --epsilon"),
        ("-o m --nu 0.5 --slack squared", "no --slack squared"),
        ("-o m --nu 2", "nu is 2"),
        ("-o m --task regression", "needs numbers"),
        ("-o m --task classification --epsilon 1", "--epsilon is for regression"),
        ("-o m --task regression --multiclass ovr", "--multiclass is for classification"),
        ("-o m --class-weight Fox=2", "choose from Cat, Dog"),
        ("-o m --class-weight cat=-2", "above 0"),
        ("-o m --class-weight 2", "LABEL=WEIGHT"),
        ("-o m --cv 1", "--cv is 1"),
        ("-o m --cv 17", "give a lower --cv"),
        ("-o m --seed -1", "--seed is -1"),
        ("-o m --n-jobs 0", "n_jobs is 0"),
        ("-o m --tol 0", "tol is 0"),
    ],
)
def test_bad_input_is_refused_in_a_line_before_any_fit(svmqp, monkeypatch, flags, message):
    Path("d.csv").write_text(PETS)
    os.link("d.csv", "link")
    monkeypatch.setattr(fitting.multiclass, "solve_each", lambda *_, **__: pytest.fail("fitted"))
    code, out, err = svmqp("train d.csv", flags)
    assert (code, out) == (2, "")
    assert message in err.splitlines()[-1]
    assert sorted(path.name for path in Path().iterdir()) == ["d.csv", "link"]
    assert Path("d.csv").read_text() == PETS


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("1 1:1\n1 1:2\n", "", "only one class"),
        ("1 1:1\n2 1:2\n1 1:3\n", "--C inf", "not separable"),
        ("1 1:1\n2 1:2\n1 1:3\n", "--cv 2", "two classes of two rows"),
        ("1 1:1\n2 1:1\n1 1:3\n2 1:3\n", "--nu 0.5", "w = 0"),
        ("1 1:1e90\n2 1:2\n", "--kernel poly --gamma 1", "overflows"),
        ("1e300 1:1\n2 1:2\n3 1:3\n", "--task regression", "larger units"),
        (
            "1 1:1\n2 1:2\n4 1:3\n3 1:1e14\n",
            "--cv 4 --kernel poly --degree 31 --scale range",
            "held-out",
        ),
    ],
)
def test_data_with_no_answer_leaves_the_old_model(svmqp, text, flags, message):
    Path("d").write_text(text), Path("m").write_text("old")
    code, _, err = svmqp("train d -o m", flags)
    assert (code, Path("m").read_text()) == (2, "old")
    assert message in err


def test_a_fit_that_is_not_optimal_says_so_then_and_later(svmqp, write, blobs):
    code, out, _ = svmqp("train", file := write("d", *blobs()), "-o m --kernel rbf --tol 1e-30")
    assert (code, out.split(":")[0]) == (3, "inaccurate")
    code, out, err = svmqp("predict m", file)
    assert (code, len(out.split())) == (0, 60)
    assert "not optimal" in err


def test_a_prediction_that_overflows_names_its_row(svmqp):
    Path("d").write_text("1 1:1\n2 1:2\n"), Path("new").write_text("1 1:1\n1 1:1e200\n")
    svmqp("train d -o m --kernel poly")
    code, out, err = svmqp("predict m new")
    assert (code, out) == (2, "")
    assert "overflows on row 2" in err


@pytest.mark.parametrize(
    ("labels", "safe"),
    [
        (
            ["=1+1", "+A1", "-2+3", "@SUM(A1)", "a;=1", "x,y"],
            ["'=1+1", "'+A1", "'-2+3", "'@SUM(A1)", "a;'=1", "x,y"],
        ),
        (["-1", "0", "+7"], ["-1", "0", "+7"]),
    ],
    ids=["words", "numbers"],
)
def test_labels_in_a_csv_are_never_formulas(svmqp, labels, safe):
    rows = "".join(f'{10 * i + j},"{y}"\n' for i, y in enumerate(labels) for j in range(2))
    Path("d.csv").write_text("x,y\n" + rows)
    assert svmqp("train d.csv -o m")[0] == 0
    assert svmqp("predict m d.csv")[1].splitlines()[::2] == labels
    assert svmqp("predict m d.csv -o out.csv --decision-values")[:2] == (0, "")
    header, *rows = csv.reader(io.StringIO(Path("out.csv").read_text()))
    assert [row[0] for row in rows[::2]] == safe
    assert set(header) == {"prediction", *("decision " + label.lstrip("'") for label in safe)}
    values = Model.load("m").decision_function("d.csv")
    assert np.array_equal(np.array([row[1:] for row in rows], dtype=float), values)


@pytest.mark.parametrize("output", ["m", "d"])
def test_predict_does_not_overwrite_its_inputs(svmqp, write, blobs, output):
    svmqp("train", write("d", *blobs()), "-o m")
    before = Path(output).read_bytes()
    assert svmqp("predict m d -o", output)[0] == 2
    assert Path(output).read_bytes() == before


def test_a_class_of_weight_zero_is_left_out_as_the_estimators_leave_it(svmqp, write, blobs):
    X, y = blobs(3)
    assert svmqp("train", file := write("d", X, y), "-o m --cv 2 --class-weight 1=0")[0] == 0
    peer = SVC(kernel="linear", tol=1e-9).fit(X[y != 1], y[y != 1])
    assert Model.load("m").classes.tolist() == [0, 2]
    assert decided(svmqp, file) == pytest.approx(peer.decision_function(X), abs=1e-4)
