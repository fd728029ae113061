"""`Model` and `train`, on frames, arrays and estimators."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import svm

from svmqp import RBF, InputError, Linear
from svmqp import formulations as fm
from svmqp.estimators import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from svmqp.models import Model, train

pytestmark = pytest.mark.filterwarnings("ignore::svmqp.Notice")


def test_train_takes_a_formulation_or_its_class():
    made = train("iris", formulation=fm.PinballClassification(2, 0.3))
    named = train("iris", formulation=fm.PinballClassification, C=2, parameters={"tau": 0.3})
    assert made.training["parameters"] == {"C": 2, "tau": 0.3, "kernel": "linear"}
    assert np.array_equal(made.decision_function("iris"), named.decision_function("iris"))
    with pytest.raises(InputError, match="unexpected keyword argument 'C'"):
        train("iris", formulation=fm.Classification(), C=2)


def test_a_frame_is_coded_and_scaled_as_the_file_was(tmp_path, blobs):
    X, y = blobs(3)
    frame = pd.DataFrame(X, columns=list("abc")).assign(kind=[*"pqrs"] * 15, y=y)
    frame.loc[3, "b"] = np.nan
    frame.to_csv(file := tmp_path / "d.csv", index=False)
    model = train(file, kernel=RBF(), scale="range", missing="mean")
    expected = model.decision_function(file)
    for raw in (frame, frame[["kind", "c", "b", "a"]], frame.to_numpy()[:, :4]):
        assert np.array_equal(model.decision_function(raw), expected)
    assert np.array_equal(model.predict(frame), model.classes[expected.argmax(axis=1)])
    assert repr(model).startswith("Model(3 classes, 7 features, RBF kernel")
    with pytest.raises(InputError, match="missing"):
        model.predict(frame, missing="error")


@pytest.mark.parametrize(
    ("labels", "positive", "classes"),
    [
        ([2, 4], None, [2, 4]),
        ([2, 4], 2, [4, 2]),
        ([0.5, 4], None, [0.5, 4.0]),
        ([2, 4, 6], 6, ["the rest", "6"]),
        (["a", "b"], "a", ["b", "a"]),
    ],
)
def test_predictions_are_the_labels_themselves(write, labels, positive, classes):
    X = 10.0 * np.arange(len(labels))[:, None] + 0.5
    model = train(write("d.csv", X, labels), positive=positive, task="classification")
    assert [(type(c), c) for c in model.classes.tolist()] == [(type(c), c) for c in classes]
    expected = ["the rest", "the rest", "6"] if len(labels) > 2 else labels
    assert model.predict(X).tolist() == expected


@pytest.mark.parametrize(
    "form", [np.array, sparse.csr_array, pd.DataFrame], ids=lambda f: f.__name__
)
@pytest.mark.parametrize(
    ("estimator", "labels"),
    [
        (SVC(), [False, True]),
        (SVC(kernel="poly", multiclass="ovr"), ["b", "10", "9"]),
        (NuSVC(), [7, -1, 3]),
        (SVR(kernel="linear"), []),
        (NuSVR(), []),
        (OneClassSVM(), []),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_saved_estimator_predicts_as_it_did(tmp_path, blobs, estimator, labels, form):
    X, y = blobs(len(labels))
    X = form(X)
    estimator.fit(X, np.array(labels)[y] if labels else y)
    Model.from_estimator(estimator).save(tmp_path / "m")
    model = Model.load(tmp_path / "m")
    assert np.array_equal(model.predict(X), estimator.predict(X))
    values = getattr(estimator, "decision_function", estimator.predict)(X)
    assert model.decision_function(X) == pytest.approx(values, abs=1e-9)


def test_the_command_takes_an_estimators_columns_by_name(svmqp, blobs):
    X, y = blobs()
    frame = pd.DataFrame(X, columns=list("abc"))
    Model.from_estimator(estimator := SVC().fit(frame, y), label="y").save("m")
    frame.assign(y=y)[list("ycab")].to_csv("d.csv", index=False)
    _, out, err = svmqp("predict m d.csv")
    assert [*map(int, out.split())] == estimator.predict(frame).tolist()
    assert f"{estimator.score(frame, y):.2%}" in err


def test_what_cannot_become_a_model_is_refused(write, blobs):
    X, y = blobs()
    for estimator, message in [
        (SVC(), "not fitted"),
        (svm.SVC().fit(X, y), "sklearn SVC; give one from svmqp.estimators"),
        (SVC(kernel=lambda A, B: A @ B.T).fit(X, y), "is code"),
    ]:
        with pytest.raises(InputError, match=message):
            Model.from_estimator(estimator)
    for options, message in [
        ({"kernel": lambda A, B: A @ B.T}, "is code"),
        ({"kernel": "rbf"}, "give svmqp.Linear"),
        ({"kernel": [Linear(), RBF()], "search": True}, "different kinds"),
        ({"C": "1"}, "give a number"),
        ({"cv": 2.5}, "whole number"),
        ({"class_weight": "even"}, "balanced"),
    ]:
        with pytest.raises(InputError, match=message):
            train(write("d", X, y), **options)


def test_predict_takes_the_flags_that_its_errors_ask_for(write, blobs):
    X, y = blobs()
    model, moved = train(write("d.csv", X, y)), np.c_[y, X]
    with pytest.raises(InputError, match=r"`label=\.\.\.`"):
        model.predict(moved)
    file = write("new.csv", moved, y)
    file.write_text(file.read_text().partition("\n")[2].replace(",", "@"))
    assert np.array_equal(model.predict(moved, label=1), model.predict(X))
    assert np.array_equal(model.predict(file, drop=1, delimiter="@"), model.predict(X))
