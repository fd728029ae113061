"""A fit on Dask's chunks reaches the optimum of the fit in memory."""

import math

import numpy as np
import pytest

dask = pytest.importorskip("dask")

from dask_cases import ESTIMATORS, KINDS, both_fits, case, chunked, coefficient_error  # noqa: E402

from svmqp import InputError  # noqa: E402
from svmqp import formulations as fm  # noqa: E402
from svmqp.estimators import SVC, SVR, FormulationRegressor, LinearSVC, NuSVC  # noqa: E402


@pytest.fixture(autouse=True)
def in_this_process():
    with dask.config.set(scheduler="synchronous"):
        yield


def assert_same_model(on_dask, in_memory, X):
    assert on_dask.fit_status_ == 0
    assert on_dask.gap_ <= 1e-8
    assert coefficient_error(on_dask, in_memory) < 1e-6
    method = "decision_function" if hasattr(on_dask, "decision_function") else "predict"
    ours, theirs = (getattr(fit, method)(X) for fit in (on_dask, in_memory))
    assert np.abs(ours - theirs).max() < 1e-6 * np.ptp(theirs)


@pytest.mark.parametrize(
    ("name", "kind"),
    [(name, kind) for i, name in enumerate(ESTIMATORS) for kind in KINDS[i % 3 :: 3]],
)
def test_the_optimum_is_that_of_one_machine(name, kind):
    estimator, X, y, weight = case(name, kind, seed=0)
    assert_same_model(*both_fits(estimator, X, y, weight), X)


@pytest.mark.parametrize("C", [1e-5, 1e5])
def test_the_objective_is_that_of_one_machine(C):
    _, X, y, weight = case("SVC", "weighted", seed=1)
    on_dask, in_memory = both_fits(SVC(kernel="linear", C=C), X, y, weight)
    loss = weight @ np.maximum(1 - y * on_dask.decision_function(X), 0)
    objective = np.sum(on_dask.coef_**2) / 2 + C * loss
    assert objective == pytest.approx(in_memory.solution_.objective, rel=1e-10)


@pytest.mark.parametrize(
    "estimator",
    [
        SVC(kernel="linear", class_weight="balanced", decision_function_shape="ovo"),
        SVC(kernel="linear", multiclass="ovr", class_weight={"a": 0, "c": 3}),
        NuSVC(kernel="linear", class_weight={"d": 0}),
        LinearSVC(class_weight={"b": 4, "d": 0}, intercept_scaling=3),
    ],
    ids=["ovo", "ovr", "nu", "liblinear"],
)
def test_several_classes_with_weights(estimator):
    rng = np.random.default_rng(0)
    codes = np.sort(rng.integers(0, 4, 2_000))
    X, y = rng.normal(size=(2_000, 4)) + 3 * np.eye(4)[codes], np.array(list("abcd"))[codes]
    on_dask, in_memory = both_fits(estimator, X, y, rng.uniform(0, 2, 2_000))
    assert_same_model(on_dask, in_memory, X)
    assert on_dask.classes_.tolist() == in_memory.classes_.tolist()
    assert np.array_equal(on_dask.predict(chunked(X)).compute(), in_memory.predict(X))


def test_a_hard_margin():
    _, X, y, _ = case("SVC", "separable", seed=0)
    assert_same_model(*both_fits(SVC(kernel="linear", C=math.inf), X, y), X)


def test_a_hard_margin_that_cannot_be_met():
    _, X, y, _ = case("SVC", "plain", seed=0)
    with pytest.raises(InputError, match="give a finite `C`"):
        SVC(kernel="linear", C=math.inf).fit(chunked(X), y)


def test_a_whole_class_on_the_margin():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(5_000, 3)), rng.random(5_000) < 0.1
    fit = SVC(kernel="linear").fit(chunked(X), y)
    assert fit.gap_ <= 1e-8
    assert np.append(fit.coef_, fit.intercept_) == pytest.approx([0, 0, 0, -1], abs=1e-9)


@pytest.mark.parametrize("size", [1, 0], ids=["varied", "constant"])
def test_a_tube_that_holds_every_row(size):
    _, X, y, _ = case("SVR", "plain", seed=0)
    y = 3 + size * y
    fit = SVR(kernel="linear", epsilon=10).fit(chunked(X), y)
    assert fit.gap_ == 0
    assert not fit.coef_.any()
    assert np.abs(fit.predict(X) - y).max() <= 10


def test_a_formulation_of_the_catalogue():
    _, X, y, _ = case("SVR", "plain", seed=0)
    estimator = FormulationRegressor(fm.HuberRegression(), kernel="linear")
    assert_same_model(*both_fits(estimator, X, y), X)
