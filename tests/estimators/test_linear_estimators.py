"""LinearSVC and LinearSVR solve LIBLINEAR's problems."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from fitted import clusters, problem, values
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import estimator_checks

import svmqp
from svmqp.estimators import SVR, LinearSVC, LinearSVR

INTERCEPTS = [{}, {"intercept_scaling": 4}, {"fit_intercept": False}]
CLASSIFIERS = [
    {},
    {"loss": "hinge"},
    {"penalty": "l1", "C": 0.1},
    {"multi_class": "crammer_singer", "C": 0.1},
]


def assert_same_model(kind, settings, X, y):
    weight = np.random.default_rng(0).uniform(0.5, 2, len(y))
    ours = kind(**settings).fit(X, y, weight)
    theirs = getattr(svm, kind.__name__)(tol=1e-10, max_iter=10**5, random_state=0, **settings)
    theirs.fit(X, y, weight)
    assert ours.gap_ <= 1e-8
    for name in ("coef_", "intercept_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-6, strict=True)
    if settings.get("penalty") == "l1":
        assert_array_equal(ours.coef_ == 0, theirs.coef_ == 0)
    assert_allclose(values(ours, X), values(theirs, X), atol=1e-5)


@estimator_checks.parametrize_with_checks([LinearSVC(), LinearSVR()])
def test_scikit_learns_checks_on_the_linear_estimators(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [LinearSVC, LinearSVR])
def test_has_every_parameter_of_scikit_learn_with_its_default(kind):
    theirs, ours = getattr(svm, kind.__name__)().get_params(), kind().get_params()
    assert {name for name in theirs if ours[name] != theirs[name]} == {"tol"}
    assert [name for name in ours if name not in inspect.getdoc(kind)] == []


@pytest.mark.parametrize("settings", CLASSIFIERS, ids=str)
@pytest.mark.parametrize("intercept", INTERCEPTS, ids=str)
@pytest.mark.parametrize(("classes", "container"), [(2, np.array), (3, sparse.csr_matrix)])
def test_the_classifier_is_scikit_learns(settings, intercept, classes, container):
    X, y = clusters(classes, width=8)
    X[np.abs(X) < 0.7] = 0
    settings = settings | intercept | {"class_weight": {0: 3, 1: 0.5}}
    assert_same_model(LinearSVC, settings, container(X), y)


@pytest.mark.parametrize("loss", ["epsilon_insensitive", "squared_epsilon_insensitive"])
@pytest.mark.parametrize("intercept", INTERCEPTS, ids=str)
@pytest.mark.parametrize(("epsilon", "container"), [(0, np.array), (0.2, sparse.csr_matrix)])
def test_the_regressor_is_scikit_learns(loss, intercept, epsilon, container):
    X, y = problem(SVR)
    settings = {"loss": loss, "epsilon": epsilon, "dual": True} | intercept
    assert_same_model(LinearSVR, settings, container(X), y + 2)


@pytest.mark.parametrize("settings", [{}, {"loss": "hinge"}, {"penalty": "l1"}], ids=str)
@pytest.mark.parametrize("width", [600, 2**18])
def test_wide_sparse_data_gives_scikit_learns_model_and_a_small_pickle(settings, width):
    rng, y = np.random.default_rng(0), np.arange(90) % 3
    columns = rng.choice(width, 500)[rng.zipf(1.3, 1500) % 500]
    X = sparse.csr_matrix((rng.uniform(size=1500), (np.arange(1500) % 90, columns)), (90, width))
    assert_same_model(LinearSVC, settings, X, y)
    model = LinearSVC(**settings, keep_data=False).fit(X, y)
    stored = pickle.dumps(model)
    assert len(stored) < 40_000
    assert_array_equal(pickle.loads(stored).coef_, model.coef_)


@pytest.mark.parametrize(
    "model",
    [LinearSVC(), LinearSVC("l1"), LinearSVR(epsilon=0.1)],
    ids=repr,
)
def test_the_builders_and_the_terms_agree(model):
    X, y = clusters(2)
    native = model.set_params(backend="auto").fit(X, y).solution_
    written = native.formulation.build(native.data).problem.solve(solver="CLARABEL")
    assert native.objective == pytest.approx(written, rel=1e-7)
    other = model.set_params(backend="clarabel").fit(X, y).solution_
    assert other.objective == pytest.approx(written, rel=1e-7)


@pytest.mark.parametrize("C", [1e-4, 1, 100])
@pytest.mark.parametrize("copies", [1, 2])
def test_the_l1_penalty_is_solved_on_unscaled_and_repeated_columns(C, copies):
    X, y = load_wine(return_X_y=True)
    assert LinearSVC("l1", C=C).fit(np.tile(X, copies), y).gap_ <= 1e-8


def test_the_l1_penalty_is_solved_on_nearly_parallel_columns():
    X, y = clusters()
    assert LinearSVC("l1", tol=1e-7).fit(X + 1e4, y).gap_ <= 1e-7


def test_prediction_follows_the_attributes():
    X, y = clusters()
    model = LinearSVC().fit(X, y)
    expected = model.decision_function(X)
    assert sparse.issparse(model.sparsify().coef_)
    assert_allclose(model.decision_function(X), expected)
    model.coef_, model.intercept_ = 2 * model.densify().coef_, 2 * model.intercept_
    assert_allclose(model.decision_function(X), 2 * expected)


@pytest.mark.parametrize("kind", [LinearSVC, LinearSVR])
def test_a_linear_estimator_becomes_a_model_file(kind, tmp_path):
    X, y = clusters()
    frame = pd.DataFrame(X, columns=[*"abc"])
    fitted = kind(intercept_scaling=3).fit(frame, y)
    svmqp.models.Model.from_estimator(fitted).save(tmp_path / "model")
    assert_allclose(
        svmqp.models.Model.load(tmp_path / "model").predict(frame),
        fitted.predict(frame),
        atol=1e-12,
    )


@pytest.mark.parametrize("model", [LinearSVC(loss="hinge"), LinearSVC("l1"), LinearSVR()], ids=repr)
def test_a_small_max_iter_stops_the_fit_with_a_warning(model):
    with pytest.warns(ConvergenceWarning, match="raise max_iter"):
        model.set_params(max_iter=2).fit(*clusters(rows=300))
    assert np.isfinite(model.coef_).all()


@pytest.mark.parametrize(
    "setting",
    [
        {"penalty": "l3"},
        {"loss": "log"},
        {"loss": "hinge", "penalty": "l1"},
        {"multi_class": "ovo"},
        {"intercept_scaling": 0},
        {"fit_intercept": "no"},
        {"dual": "yes"},
        {"max_iter": 0},
        {"C": -1},
    ],
    ids=str,
)
def test_a_bad_linear_setting_is_named(setting):
    with pytest.raises(svmqp.InputError, match=f"^{next(iter(setting))} is "):
        LinearSVC(**setting).fit(*clusters())


def test_the_l1_penalty_takes_tens_of_thousands_of_features():
    X = sparse.random_array((300, 40_000), density=0.005, rng=0, format="csr")
    model = LinearSVC("l1").fit(X, np.arange(300) % 2)
    assert model.gap_ <= 1e-8
    assert 0 < np.count_nonzero(model.coef_) <= 300
