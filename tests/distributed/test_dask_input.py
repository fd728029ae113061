"""What the estimators take from Dask, what they give back, and what they refuse."""

import pickle
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

dask = pytest.importorskip("dask")

from dask import array as da  # noqa: E402
from dask import dataframe as dd  # noqa: E402
from dask_cases import chunked  # noqa: E402
from sklearn.exceptions import ConvergenceWarning, NotFittedError  # noqa: E402

import svmqp  # noqa: E402
from svmqp import formulations as fm  # noqa: E402
from svmqp.estimators import (  # noqa: E402
    SVC,
    SVR,
    FormulationClassifier,
    LinearSVC,
    NuSVC,
    OneClassSVM,
)

RNG = np.random.default_rng(0)
X = RNG.normal(size=(900, 3))
y = np.where(X @ [1, 2, 3] + RNG.normal(size=900) > 1, 1, -1)


@pytest.fixture(autouse=True)
def in_this_process():
    with dask.config.set(scheduler="synchronous"):
        yield


def linear(**parameters):
    return SVC(kernel="linear", **parameters)


@pytest.mark.parametrize(
    "arguments",
    [
        lambda: (da.from_array(X, (400, 2)), da.from_array(y, 250)),
        lambda: (chunked(X), y.tolist()),
        lambda: (chunked(X), chunked(y[:, None])),
        lambda: (chunked(X)[chunked(y) != 0], da.from_array(y, 250)[da.ones(900, chunks=250) > 0]),
        lambda: (chunked(X).map_blocks(sparse.csr_array), chunked(y)),
    ],
    ids=["other chunks", "y in memory", "y as a column", "unknown sizes", "sparse chunks"],
)
def test_any_chunks_give_the_same_fit(arguments):
    points, labels = arguments()
    fit, expected = linear().fit(points, labels), linear().fit(X, y)
    assert fit.coef_ == pytest.approx(expected.coef_, rel=1e-9)
    assert fit.intercept_ == pytest.approx(expected.intercept_, rel=1e-9)
    assert np.array_equal(fit.predict(points).compute(), expected.predict(X))
    assert fit.score(points, labels) == expected.score(X, y)


def test_a_filtered_data_frame_with_text_labels():
    table = pd.DataFrame(X, columns=list("abc")).assign(label=np.where(y > 0, "yes", "no"))
    table["weight"] = np.arange(900) % 3
    frame = dd.from_pandas(table, npartitions=4).query("index >= 300")
    table, columns = table[300:], list("abc")
    fit = linear().fit(frame[columns], frame["label"], frame["weight"])
    expected = linear().fit(table[columns], table["label"], table["weight"])
    assert fit.coef_ == pytest.approx(expected.coef_, rel=1e-9)
    assert fit.feature_names_in_.tolist() == columns
    assert fit.predict(frame[columns]).compute().tolist() == list(expected.predict(table[columns]))
    assert fit.score(frame[columns], frame["label"]) == expected.score(table[columns], table.label)
    with pytest.raises(svmqp.InputError, match="same order"):
        fit.predict(frame[list("cba")])


@pytest.mark.parametrize(
    ("estimator", "method"),
    [
        (SVC(), "decision_function"),
        (SVC(probability=True), "predict_log_proba"),
        (SVR(), "predict"),
        (OneClassSVM(), "score_samples"),
    ],
)
def test_any_fit_predicts_lazily(estimator, method):
    expected = getattr(estimator.fit(X[:100], y[:100]), method)(X)
    lazy = getattr(estimator, method)(chunked(X))
    estimator.fit(X[:100], -y[:100])
    assert isinstance(lazy, da.Array)
    assert lazy.shape == expected.shape
    assert lazy.compute() == pytest.approx(expected)


def test_a_fit_keeps_no_rows():
    fit = linear().fit(X, y).fit(chunked(X), y)
    assert not hasattr(fit, "support_vectors_")
    assert not hasattr(fit, "solution_")
    assert len(pickle.dumps(fit)) < X.nbytes / 5
    assert np.array_equal(pickle.loads(pickle.dumps(fit)).predict(X), fit.predict(X))


@pytest.mark.parametrize("limit", [{"max_iter": 1}, {"time_limit": 1e-9}])
def test_a_fit_that_is_cut_short_says_so(limit):
    points, labels = np.tile(X, (8, 1)) + RNG.normal(size=(7_200, 3)) / 9, np.tile(y, 8)
    with pytest.warns(ConvergenceWarning, match="not optimal"):
        fit = linear(**limit).fit(chunked(points), labels)
    assert fit.fit_status_ == 1
    assert fit.score(points, labels) > 0.8


@dataclass(frozen=True)
class MeanHinge(fm.Classification):
    """Each row's cost depends on the number of rows, which no chunk knows."""

    def terms(self, data):
        return fm.Classification(self.C / len(data)).terms(data)


def spoiled(array, value):
    array = array.astype(float)
    array[-1] = value
    return chunked(array)


@pytest.mark.parametrize(
    ("estimator", "arguments", "message"),
    [
        (SVC(), {}, "kernel is 'rbf'.*`kernel='linear'`.*Nystroem"),
        (linear(probability=True), {}, "CalibratedClassifierCV"),
        (linear(backend="clarabel"), {}, "`backend='native'`"),
        (LinearSVC(penalty="l1"), {}, "X.compute"),
        (LinearSVC(multi_class="crammer_singer"), {}, "X.compute"),
        (FormulationClassifier(MeanHinge(), kernel="linear"), {}, "X.compute"),
        (NuSVC(kernel="linear", nu=0.99), {}, "must be at most 0.7"),
        (NuSVC(kernel="linear", nu=0.01), {}, "raise `nu`"),
        (linear(), {"X": spoiled(X, np.nan)}, r"in chunk 3, X\[299, 0\] is nan"),
        (linear(), {"X": chunked(X[:, 0])}, "one row for each point"),
        (linear(), {"X": chunked(X)[:0], "y": y[:0]}, "at least one row"),
        (linear(), {"y": chunked(y[1:])}, "y has 899 values but X has 900 rows"),
        (linear(), {"y": spoiled(y, 0.5)}, "continuous values"),
        (linear(), {"y": np.ones(900)}, "only one class"),
        (linear(), {"y": None}, "y is None"),
        (SVR(kernel="linear"), {"y": spoiled(y, np.inf)}, "is inf"),
        (linear(), {"sample_weight": spoiled(y * y, -2)}, "sample_weight is -2"),
        (linear(), {"sample_weight": 0}, "every sample_weight is zero"),
    ],
)
def test_bad_input_is_named(estimator, arguments, message):
    with pytest.raises(svmqp.InputError, match=message):
        estimator.fit(**{"X": chunked(X), "y": y} | arguments)
    with pytest.raises(NotFittedError):
        estimator.predict(chunked(X))


def test_the_estimators_do_not_import_dask():
    code = "import sys, svmqp.estimators; sys.exit('dask' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
