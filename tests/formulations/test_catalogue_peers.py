"""The catalogue against implementations that share nothing with it."""

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import ElasticNet, Lasso, QuantileRegressor, RidgeClassifier
from sklearn.svm import LinearSVC, OneClassSVM
from stated_terms import noisy

import svmqp
from svmqp import formulations as fm

DATA = noisy(60, 4)
X, y = DATA.X, DATA.y
REAL = X @ [1, -2, 0, 0.5] + np.random.default_rng(4).normal(size=60)
WEIGHTS = np.random.default_rng(5).uniform(0.5, 2, size=60)
TIGHT = {"tol": 1e-10, "max_iter": 1_000_000}


def solved(formulation, labels=y, **settings):
    solution = svmqp.solve(formulation, svmqp.Dataset(X, labels, **settings))
    assert solution.status == "optimal"
    return solution


def test_least_squares_is_the_ridge_classifier():
    ours = solved(fm.LeastSquaresClassification(0.1), sample_weight=WEIGHTS)
    theirs = RidgeClassifier(alpha=5).fit(X, y, WEIGHTS)
    assert ours.decision_function(X) == pytest.approx(theirs.decision_function(X))


def test_least_squares_less_its_intercept_is_kernel_ridge():
    ours = solved(fm.LeastSquaresClassification(2), kernel=svmqp.RBF(0.3))
    theirs = KernelRidge(alpha=0.25, kernel="rbf", gamma=0.3).fit(X, y - ours.b)
    assert ours.dual_coef == pytest.approx(theirs.dual_coef_)


def test_least_squares_tends_to_the_linear_discriminant():
    w = solved(fm.LeastSquaresClassification(1e8)).w
    (theirs,) = LinearDiscriminantAnalysis().fit(X, y).coef_
    assert w / np.linalg.norm(w) == pytest.approx(theirs / np.linalg.norm(theirs))


def test_quantile_regression_tends_to_the_linear_program():
    ours = solved(fm.QuantileRegression(1e4, 0.3), REAL, sample_weight=WEIGHTS)
    theirs = QuantileRegressor(quantile=0.3, alpha=0).fit(X, REAL, WEIGHTS)
    assert ours.decision_function(X) == pytest.approx(theirs.predict(X), abs=1e-6)


@pytest.mark.parametrize(
    ("peer", "ridge"), [(Lasso(0.2), 0), (ElasticNet(0.4, l1_ratio=0.5), 60 * 0.2)], ids=repr
)
def test_the_elastic_net_at_the_norm_of_the_penalised_solution(peer, ridge):
    w = peer.set_params(fit_intercept=False, **TIGHT).fit(X, REAL).coef_
    ours = solved(fm.ElasticNetRegression(np.abs(w).sum(), ridge), REAL)
    assert ours.w == pytest.approx(w, abs=1e-6)


@pytest.mark.parametrize(("slack", "loss"), [("linear", "hinge"), ("squared", "squared_hinge")])
def test_no_intercept_is_liblinear(slack, loss):
    theirs = LinearSVC(loss=loss, C=0.5, fit_intercept=False, dual=True, **TIGHT).fit(X, y)
    ours = solved(fm.NoInterceptClassification(0.5, slack))
    assert ours.w == pytest.approx(theirs.coef_[0], abs=1e-6)


def test_the_l1_svm_is_liblinears_with_an_intercept_that_is_all_but_free():
    peer = LinearSVC(penalty="l1", C=0.1, intercept_scaling=1e4, tol=1e-9, max_iter=1_000_000)
    theirs = peer.set_params(random_state=0).fit(X, y)
    ours = solved(fm.ElasticNetClassification(0.1, l1=1, l2=0, slack="squared"))
    assert ours.w == pytest.approx(theirs.coef_[0], abs=1e-3)


def test_crammer_singer_is_liblinear():
    classes = np.digitize(REAL, [-1, 1])
    peer = LinearSVC(multi_class="crammer_singer", C=0.2, fit_intercept=False, random_state=0)
    theirs = peer.set_params(**TIGHT).fit(X, classes)
    ours = solved(fm.CrammerSinger(0.2), classes)
    assert ours.variables["w"] == pytest.approx(theirs.coef_, abs=1e-5)


def test_the_ball_is_libsvms_one_class():
    ours = solved(fm.EnclosingBall(0.25), kernel=svmqp.RBF(0.3))
    theirs = OneClassSVM(nu=0.25, gamma=0.3, tol=1e-9).fit(X)
    assert 15 * ours.decision_function(X) == pytest.approx(theirs.decision_function(X), abs=1e-5)


#: ReHLine sums max(u·f + v, 0) over each (u, v), and Huber's loss of (s·f + t)₊ over each
#: (s, t, τ), with τ for δ. Here C is 1.
REHLINE = {
    fm.PinballClassification(1, 0.3): (y, [(-y, 1), (0.3 * y, -0.3)], []),
    fm.QuantileRegression(1, 0.3): (REAL, [(-0.3, 0.3 * REAL), (0.7, -0.7 * REAL)], []),
    fm.HuberClassification(1, 0.4): (y, [], [(-y, 1, 0.4)]),
    fm.HuberRegression(1, 0.2, 0.4): (REAL, [], [(-1, REAL - 0.2, 0.4), (1, -REAL - 0.2, 0.4)]),
}


@pytest.mark.parametrize("formulation", REHLINE, ids=repr)
def test_rehline_finds_the_same_w_for_our_intercept(formulation):
    rehline = pytest.importorskip("rehline")
    labels, linear, huber = REHLINE[formulation]
    ours, ones = solved(formulation, labels), np.ones(len(X))
    arrays = {"U": np.empty((0, 0)), "V": np.empty((0, 0))}
    if linear:
        arrays["U"] = np.array([u * ones for u, _ in linear])
        arrays["V"] = np.array([(v + u * ours.b) * ones for u, v in linear])
    if huber:
        arrays["S"] = np.array([s * ones for s, _, _ in huber])
        arrays["T"] = np.array([(t + s * ours.b) * ones for s, t, _ in huber])
        arrays["Tau"] = np.array([tau * ones for _, _, tau in huber])
    theirs = rehline.ReHLine_solver(X=X.copy(), verbose=0, **arrays, **TIGHT)
    assert ours.w == pytest.approx(theirs.beta, abs=1e-5)
