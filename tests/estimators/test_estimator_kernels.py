"""Kernels as people pass them: functions of any input, and matrices that are not semidefinite."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from fitted import KINDS, clusters, problem, values
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.metrics.pairwise import additive_chi2_kernel, sigmoid_kernel
from sklearn.model_selection import GridSearchCV

import svmqp
from svmqp.estimators import SVC, SVR, FormulationRegressor, NuSVC, NuSVR, OneClassSVM

#: A container for the rows, and the linear kernel on two of its kind.
CONTAINERS = {
    "csr_matrix": (sparse.csr_matrix, lambda A, B: A * B.T),
    "lil_array": (sparse.lil_array, lambda A, B: A @ B.T),
    "frame": (lambda X: pd.DataFrame(X, columns=[*"abc"]), lambda A, B: A[[*"abc"]] @ B.T),
    "integers": (lambda X: X.astype(np.int16), lambda A, B: (A | 0) @ B.T),
    "cubes": (lambda X: X[:, :, None], lambda A, B: A[:, :, 0] @ B[:, :, 0].T),
    "lists": (np.ndarray.tolist, np.inner),
    "text": (
        lambda X: [" ".join(map(str, row)) for row in X],
        lambda A, B: np.loadtxt(A) @ np.loadtxt(B).T,
    ),
    "dicts": (
        lambda X: [dict(enumerate(row)) for row in X],
        lambda A, B: [[sum(a[key] * b[key] for key in a) for b in B] for a in A],
    ),
}


def not_convex():
    return pytest.warns(svmqp.Notice, match="indefinite, so the problem is not convex")


@pytest.mark.parametrize("name", CONTAINERS)
@pytest.mark.parametrize("model", [SVC(probability=True), SVR()], ids=["SVC", "SVR"])
def test_a_function_gets_the_rows_as_they_were_given(model, name):
    (X, y), (container, product), seen = clusters(rows=30), CONTAINERS[name], set()
    X, new = (3 * X).round(), (3 * clusters(rows=9, seed=1)[0]).round()

    def kernel(A, B):
        seen.update((type(A), type(B)))
        return product(A, B)

    expected = values(model.set_params(kernel="linear").fit(X, y), new)
    found = values(model.set_params(kernel=kernel).fit(container(X), y), container(new))
    assert_allclose(found, expected, atol=1e-7)
    assert seen == {type(container(X))}


def test_a_function_of_numbers_keeps_its_support_vectors_and_its_solution():
    X, y = clusters(2)
    model = SVC(kernel=lambda A, B: A @ B.T).fit(X, y)
    assert_array_equal(model.support_vectors_, X[model.support_])
    assert_allclose(model.solution_.decision_function(X), model.decision_function(X))
    with pytest.raises(svmqp.InputError, match="2 features"):
        model.predict(X[:, :2])


@pytest.mark.parametrize("kind", [SVC, SVR, NuSVC, NuSVR])
def test_a_kernel_convex_only_with_an_intercept_is_solved_to_the_optimum(kind):
    X, y = problem(kind)
    X, settings = np.abs(X), {"kernel": additive_chi2_kernel}
    ours, theirs = kind(**settings).fit(X, y), getattr(svm, kind.__name__)(tol=1e-9, **settings)
    sign = -1 if kind in {SVC, NuSVC} else 1
    assert ours.gap_ <= 1e-8
    assert_allclose(ours.intercept_, sign * theirs.fit(X, y).intercept_, rtol=2e-3, atol=1e-3)
    assert_allclose(values(ours, X / 2), values(theirs, X / 2), atol=1e-3)


def test_probabilities_allow_for_the_centring_of_such_a_kernel():
    def negative_square(A, B):
        return -((A[:, None] - B) ** 2).sum(axis=2) / 2

    X, y = clusters()
    ours, linear = (SVC(kernel=k, probability=True).fit(X, y) for k in (negative_square, "linear"))
    assert_allclose(ours.predict_proba(X), linear.predict_proba(X), atol=1e-5)


def test_one_class_has_no_optimum_with_such_a_kernel():
    X = np.abs(clusters()[0])
    with not_convex():
        model = OneClassSVM(kernel=additive_chi2_kernel).fit(X)
    theirs = svm.OneClassSVM(kernel="precomputed", tol=1e-9).fit(additive_chi2_kernel(X))
    expected = theirs.decision_function(additive_chi2_kernel(X))
    assert_allclose(model.decision_function(X), expected, atol=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_a_sigmoid_kernel_reaches_scikit_learns_stationary_point(kind):
    X, y = problem(kind, classes=2)
    settings = {"kernel": "sigmoid", "gamma": 0.03, "tol": 1e-8}
    if kind is NuSVC:  # with a smaller ν, there are many stationary points
        settings["nu"] = 0.95
    with not_convex():
        ours = kind(**settings).fit(X, y)
    theirs = getattr(svm, kind.__name__)(**settings).fit(X, y)
    assert (np.isnan(ours.gap_), ours.fit_status_) == (True, 1)
    assert_allclose(values(ours, X), values(theirs, X), rtol=1e-3, atol=1e-3)


@dataclass(frozen=True)
class Huber(svmqp.Formulation):
    intercept: bool

    def build(self, data):
        raise NotImplementedError

    def terms(self, data):
        variables = {"b": 1} if self.intercept else {}
        return svmqp.Terms.of(data, svmqp.Loss(data.targets, -1, 2, 0.5, variables=variables))


@pytest.mark.parametrize("intercept", [True, False])
def test_stated_terms_meet_their_optimality_conditions_on_an_indefinite_kernel(intercept):
    X, y = problem(SVR)
    K = sigmoid_kernel(X, gamma=1, coef0=-1)
    with not_convex():
        model = FormulationRegressor(Huber(intercept), kernel="precomputed").fit(K, y)
    u = model.solution_.dual_coef
    assert_allclose(u, np.clip((y - model.predict(K)) / 0.5, -1, 2), atol=1e-6)
    assert abs(u.sum() if intercept else model.intercept_[0]) < 1e-10


def test_a_limit_stops_an_indefinite_fit_and_says_so():
    with pytest.warns(svmqp.Notice, match="stopped short of a stationary point"):
        assert SVC(kernel="sigmoid", max_iter=2).fit(*clusters(2)).n_iter_ == [2]


def test_the_usual_grid_search_has_no_failed_fit():
    grid = {"kernel": ["rbf", "sigmoid", "poly"], "coef0": [-1, 0], "C": [1, 100]}
    with not_convex():
        search = GridSearchCV(SVC(), grid, cv=2, error_score="raise").fit(*clusters())
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()
