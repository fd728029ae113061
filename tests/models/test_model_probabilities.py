"""Probabilities in training, in prediction and in the model file."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

from svmqp import RBF, InputError
from svmqp.estimators import SVC
from svmqp.models import Model, train

pytestmark = pytest.mark.filterwarnings("ignore::svmqp.Notice")


@pytest.mark.parametrize(("classes", "scheme"), [(2, "ovo"), (3, "ovo"), (3, "ovr")])
def test_they_are_the_estimators_and_survive_the_file(write, blobs, tmp_path, classes, scheme):
    X, y = blobs(classes)
    estimator = SVC(gamma=0.2, multiclass=scheme, probability=True).fit(X, y)
    trained = train(write("d.csv", X, y), kernel=RBF(0.2), multiclass=scheme, probability=True)
    for model in (trained, Model.from_estimator(estimator)):
        model.save(tmp_path / "m")
        found = Model.load(tmp_path / "m").predict_proba(X)
        assert np.array_equal(found, model.predict_proba(X))
        assert found == pytest.approx(estimator.predict_proba(X), abs=1e-6)


def test_predict_gives_the_most_probable_class(svmqp, write, blobs):
    X, y = blobs(3)
    file = write("d.csv", X, np.array(["ant", "bee", "cow"])[y])
    assert svmqp("train", file, "-o m --probability")[0] == 0
    expected = Model.load("m").predict_proba(X)
    _, out, err = svmqp("predict m", file, "--probability")
    rows = [line.split("\t") for line in out.splitlines()]
    assert [row[0] for row in rows] == [["ant", "bee", "cow"][i] for i in expected.argmax(axis=1)]
    assert np.array_equal(np.array([row[1:] for row in rows], float), expected)
    assert "probabilities are of ant, bee, cow" in err
    svmqp("predict m", file, "--probability --decision-values -o out.csv")
    header, *body = csv.reader(Path("out.csv").read_text().splitlines())
    assert header[3:5] == ["probability cow", "decision ant"]
    assert [row[:4] for row in body] == rows


@pytest.mark.parametrize(("classes", "tolerance"), [(2, 1e-9), (4, 5e-3)])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_an_export_gives_them_to_libsvm(svmqp, write, blobs, classes, tolerance, kernel):
    svmutil = pytest.importorskip("libsvm.svmutil")
    X, y = blobs(classes)
    svmqp("train", write("d", X, y), "-o m --export-libsvm x --probability --kernel", kernel)
    found = svmutil.svm_predict([], X.tolist(), svmutil.svm_load_model("x"), "-b 1 -q")[2]
    expected = Model.load("m").predict_proba(X)
    assert np.array(found)[:, ::-1] == pytest.approx(expected, abs=tolerance)
    assert Model.load("x").predict_proba(X) == pytest.approx(expected, abs=1e-9)


def test_a_model_without_them_says_so(svmqp, write, blobs):
    svmqp("train", file := write("d", *blobs()), "-o m")
    assert "sigmoids" not in json.loads(Path("m").read_text())
    code, out, err = svmqp("predict m", file, "--probability")
    assert (code, out, "train it with --probability." in err) == (2, "", True)
    with pytest.raises(InputError, match="is for classification, not regression"):
        train(write("r", *blobs(0)), task="regression", probability=True)


def test_the_stored_sample():
    expected = [[0.689632997893, 0.310367002107], [0.229056869056, 0.770943130944]]
    model = Model.load(Path(__file__).resolve().parents[1] / "formats/model-1-probabilities.json")
    assert model.predict_proba([[-1], [2]]) == pytest.approx(np.array(expected), abs=1e-9)
