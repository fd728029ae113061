"""Weights, the parameters that scikit-learn lacks, probabilities, limits and bad input."""

import math

import numpy as np
import pytest
from fitted import KINDS, clusters, problem, values
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss

import svmqp
from svmqp.estimators import SVC, SVR, NuSVC, OneClassSVM
from svmqp.multiclass import probability


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_sample_weights_are_repeated_and_removed_rows(kind, kernel):
    X, y = problem(kind, width=8)
    weight = np.random.default_rng(0).integers(0, 4, len(y))
    weighted = kind(kernel=kernel).fit(X, y, sample_weight=weight)
    repeated = kind(kernel=kernel).fit(X.repeat(weight, axis=0), y.repeat(weight))
    assert_allclose(values(weighted, X), values(repeated, X), atol=1e-7)
    assert weight[weighted.support_].all()


@pytest.mark.parametrize("kind", [SVC, NuSVC])
@pytest.mark.parametrize("multiclass", ["ovo", "ovr"])
def test_class_weights_are_repeated_and_removed_rows(kind, multiclass):
    X, y = clusters(4)
    copies, settings = np.array([2, 0, 1, 2])[y], {"multiclass": multiclass}
    settings |= {"nu": 0.3} if kind is NuSVC else {}
    weighted = kind(class_weight={0: 2, 1: 0, 3: 2}, **settings).fit(X, y)
    repeated = kind(**settings).fit(X.repeat(copies, axis=0), y.repeat(copies))
    assert weighted.classes_.tolist() == [0, 2, 3]
    assert weighted.class_weight_.tolist() == [2, 1, 2]
    assert_allclose(values(weighted, X), values(repeated, X), atol=1e-7)


def test_balanced_counts_the_sample_weights():
    X, y = clusters()
    copies = np.array([3, 1, 0])[y]
    weighted = SVC(class_weight="balanced", gamma=1).fit(X, y, copies)
    theirs = svm.SVC(class_weight="balanced", gamma=1, tol=1e-8)
    theirs.fit(X.repeat(copies, axis=0), y.repeat(copies))
    assert_allclose(weighted.class_weight_, theirs.class_weight_)
    assert_allclose(values(weighted, X), values(theirs, X), atol=1e-5)


def test_squared_slack_is_a_hard_margin_on_a_ridged_kernel():
    X, y = clusters(2)
    K = svmqp.RBF(0.5)(X, X)
    squared = SVC(C=2, slack="squared", gamma=0.5).fit(X, y)
    hard = SVC(C=math.inf, kernel="precomputed").fit(K + np.eye(len(y)) / 4, y)
    assert_allclose(squared.decision_function(X), hard.decision_function(K), atol=1e-9)


def test_squared_slack_with_no_tube_is_ridge_regression():
    X, y = problem(SVR)
    model = SVR(C=2, epsilon=0, slack="squared", kernel="linear").fit(X, y)
    assert_allclose(model.predict(X), Ridge(alpha=1 / 4).fit(X, y).predict(X), atol=1e-10)


@pytest.mark.parametrize("backend", ["clarabel", "libsvm"])
def test_backends_agree(backend):
    X, y = clusters()
    model = SVC(backend=backend, tol=1e-6, n_jobs=2).fit(X, y)
    assert {solution.backend for solution in model.solution_} == {backend}
    assert_allclose(values(model, X), values(SVC().fit(X, y), X), atol=1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_a_warm_start_saves_steps_and_changes_nothing(kind):
    X, y = problem(kind, rows=150)
    model = kind(warm_start=True).fit(X, y)
    cold, expected = np.sum(model.n_iter_), values(model, X)
    assert np.sum(model.fit(X, y).n_iter_) < cold / 5
    assert_allclose(values(model, X), expected, atol=1e-9)
    for other in ((X[::-1], y), (X[:, :2], y[::-1]), (X[:100], y[:100])):
        points = other[0]
        assert_allclose(
            values(model.fit(*other), points), values(kind().fit(*other), points), atol=1e-6
        )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("limit", [{"max_iter": 3}, {"time_limit": 1e-9}], ids=str)
def test_a_limit_warns_and_leaves_a_model(kind, limit):
    X, y = problem(kind, rows=150)
    with pytest.warns(ConvergenceWarning, match=f"not optimal.*raise {next(iter(limit))}") as told:
        model = kind(**limit).fit(X, y)
    assert [(w.filename, issubclass(w.category, svmqp.Notice)) for w in told] == [(__file__, True)]
    assert model.fit_status_ == 1
    assert model.gap_ > model.tol
    assert np.isfinite(values(model, X)).all()


def test_probabilities_that_were_cut_short_warn_too():
    with pytest.warns(ConvergenceWarning) as told:
        SVC(probability=True, max_iter=3).fit(*clusters())
    assert ["predict_proba" in str(warning.message) for warning in told] == [False, True]


def test_a_tolerance_out_of_reach_warns():
    X, y = clusters()
    with pytest.warns(svmqp.Notice, match="3 of 3 subproblems.*StandardScaler.*larger tol"):
        SVC(tol=1e-30).fit(100 * X, y)


def test_a_sigmoid_kernel_that_is_definite_agrees_with_scikit_learn():
    X, y = clusters(2, rows=10, width=40)
    ours, theirs = (kind(kernel="sigmoid", gamma=0.002, tol=1e-8) for kind in (SVC, svm.SVC))
    assert_allclose(values(ours.fit(X, y), X), values(theirs.fit(X, y), X), atol=1e-5)


@pytest.mark.parametrize("kind", [SVC, NuSVC])
@pytest.mark.parametrize(("classes", "multiclass"), [(2, "ovo"), (3, "ovo"), (3, "ovr")])
def test_probabilities_are_nearly_those_of_the_true_model(kind, classes, multiclass):
    X, y = clusters(classes, rows=900)
    model = kind(probability=True, multiclass=multiclass).fit(X[:300], y[:300])
    means = np.array([X[y == label].mean(axis=0) for label in range(classes)])
    density = np.exp(-((X[300:, None] - means) ** 2).sum(axis=2) / 2)
    best = log_loss(y[300:], density / density.sum(axis=1, keepdims=True))
    assert log_loss(y[300:], model.predict_proba(X[300:])) < best + 0.12
    assert_allclose(np.exp(model.predict_log_proba(X)).sum(axis=1), 1)


def test_probabilities_treat_weights_as_repeats():
    X, y = clusters()
    weight = np.arange(len(y)) % 4
    weighted = SVC(probability=True).fit(X, y, weight)
    repeated = SVC(probability=True).fit(X.repeat(weight, axis=0), y.repeat(weight))
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-6)


def test_probabilities_are_not_fooled_by_a_model_that_memorises():
    X, y = np.random.default_rng(0).normal(size=(100, 5)), np.arange(100) % 2
    model = SVC(C=100, gamma=2, probability=True).fit(X, y)
    assert model.score(X, y) == 1
    assert model.predict_proba(X)[y == 1, 1].mean() < 0.9


def test_coupling_recovers_consistent_probabilities():
    p, pairs = np.array([0.1, 0.2, 0.3, 0.4]), np.transpose(np.triu_indices(4, 1))
    later = p[pairs[:, 1]] / p[pairs].sum(axis=1)
    assert_allclose(probability._coupled(later[None], pairs), [p])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SVC(C=0), "C is 0"),
        (SVC(kernel="gauss"), "kernel is 'gauss'; choose from linear"),
        (SVC(kernel="sigmoid", C=math.inf), "sigmoid kernel .* is indefinite.* has no bound"),
        (SVC(gamma="wide"), "gamma is 'wide'"),
        (SVC(gamma=0), "gamma is 0"),
        (SVC(multiclass=None), "multiclass is None"),
        (SVC(multiclass="ovr", decision_function_shape="ovo"), "solves no pairs"),
        (SVC(class_weight="even"), "class_weight is 'even'"),
        (SVC(class_weight={"d": 2}), "key 'd', which is not in y"),
        (SVC(class_weight={"a": -1}), r"class_weight\['a'\] is -1"),
        (SVC(class_weight={"a": 0, "b": 0}), r"one class \(c\) with a positive weight"),
        (SVC(max_iter=0), "max_iter is 0"),
        (SVC(max_iter=5, backend="osqp"), "give time_limit instead"),
        (SVC(backend="fast"), "^backend is 'fast'"),
        (SVC(tol=0), "^tol is 0"),
        (SVC(n_jobs=0), "n_jobs is 0"),
        (SVC(time_limit=-1), "time_limit is -1"),
        (SVC(C=math.inf, kernel="linear"), "for . against ., .*not separable"),
        (NuSVC(nu=0.9, multiclass="ovr"), "for a against the rest, "),
        (NuSVC(class_weight={"a": 9, "b": 4}), r"for c against a, .* at most 0\.2\b"),
        (NuSVC(nu=0.01, kernel="linear"), "for . against ., .*w = 0.* < nu"),
        (OneClassSVM(nu=0.1, kernel="linear"), "w = 0"),
        (SVR(), "real numbers"),
        (OneClassSVM(nu=2), "nu is 2"),
    ],
    ids=lambda value: "" if isinstance(value, str) else repr(value),
)
def test_bad_settings_are_named(model, message):
    X, y = clusters()
    with pytest.raises(svmqp.InputError, match=message):
        model.fit(X, np.array([*"abc"])[y])
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize(
    ("y", "message"),
    [([0.5, 1, 1], "continuous"), ([1, "a", "a"], "mixes int and str"), (["a", None, "b"], "None")],
)
def test_bad_labels_are_named(y, message):
    with pytest.raises(svmqp.InputError, match=message):
        SVC().fit(np.eye(3), np.array(y, dtype=object))


def test_a_failed_fit_leaves_nothing_of_the_last_model():
    X, y = clusters()
    model = SVC().fit(X, y)
    with pytest.raises(svmqp.InputError, match="not separable"):
        model.set_params(C=math.inf, kernel="linear").fit(X, y + 5)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_the_model_does_not_change_with_the_callers_arrays():
    X, y = clusters()
    new, model = X.copy(), SVC().fit(X, y)
    expected = values(model, new)
    X[:], y[:] = 0, 0
    assert_array_equal(values(model, new), expected)
