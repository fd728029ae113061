"""The check's single-precision pass must never change what the check concludes."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import svmqp
from svmqp import formulations as fm
from svmqp.checks import screening, single_precision
from svmqp.checks.gap import gap_bound
from svmqp.core.solution import model_of, terms_point
from svmqp.linalg.rbf import RBFPoints


def kernel_matrix(X, gamma):
    return np.exp(-gamma * cdist(X, X, "sqeuclidean"))


def points(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(700, 100 if kind in {"wide", "sparse"} else 3))
    if kind == "sparse":
        return X * (rng.random(X.shape) < 0.1), 0.05
    if kind == "repeated":  # their rounding errors add up, and do not cancel
        X[1:600] = X[0]
    if kind == "far":
        X[::2] += 60
    return X, 1 / X.shape[1]


@pytest.mark.parametrize("scale", [1e-60, 1, 1e60])
@pytest.mark.parametrize("kind", ["narrow", "wide", "sparse", "repeated", "far"])
def test_the_error_of_the_single_precision_product_is_within_its_bound(kind, scale):
    X, gamma = points(kind)
    u = scale * np.where(np.arange(len(X)) < 555, 0.7, 0)
    given = RBFPoints(sparse.csr_array(X) if kind == "sparse" else X, gamma)
    assert single_precision.exponent_errors(given).max() <= single_precision.LARGEST_ERROR
    g, error = single_precision.product(given, u, np.arange(len(X)))
    exact = kernel_matrix(X, gamma) @ u
    assert (np.abs(g - exact) <= error).all()
    assert np.median((error / exact)[1::2]) < 1e-4  # these rows are never the far ones


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(2_500, 3))
    y = np.sign(X[:, 0] + 0.3 * rng.normal(size=len(X)))
    return svmqp.Dataset(X, y, svmqp.RBF(0.5), sample_weight=rng.integers(0, 9, len(X)) / 4)


FORMS = [
    fm.Classification(1),
    fm.Classification(1, "squared"),
    fm.Regression(1, 0.9),
    fm.NuClassification(0.3),
    fm.NuRegression(nu=0.2),
    fm.OneClass(0.2),
]


@pytest.mark.parametrize("form", FORMS, ids=repr)
def test_screening_changes_no_result(form, data, monkeypatch):
    screened = svmqp.solve(form, data)
    monkeypatch.setattr(screening, "_FEW_ENTRIES", np.inf)
    full = svmqp.solve(form, data)
    assert model_of(screened).recompute is not None
    assert model_of(full).recompute is None
    assert screened.status == full.status == "optimal"
    assert screened.objective == pytest.approx(full.objective, rel=1e-13)
    assert screened.b_interval == pytest.approx(full.b_interval, abs=1e-11)
    assert screened.w_error <= 2 * full.w_error
    fitted = model_of(pickle.loads(pickle.dumps(screened))).fitted
    np.testing.assert_allclose(fitted, screened.decision_function(data.X), rtol=0, atol=1e-10)


@pytest.mark.parametrize("miss", [1e-2, 1e-5, 1e-8])
def test_a_loss_too_small_for_single_precision_is_found(data, miss):
    """Give one row outside the support a target that it just misses."""
    solution = svmqp.solve(fm.Regression(1, 0.9), data, tol=1e-13)
    row = np.flatnonzero((solution.dual_coef == 0) & (data.sample_weight == 1))[0]
    y = data.y.copy()
    y[row] = solution.decision_function(data.X[[row]])[0] + 0.9 + miss
    moved = svmqp.Dataset(data.X, y, data.kernel, data.sample_weight)
    bound = gap_bound(solution.formulation.terms(moved), moved.space, terms_point(solution).u)
    assert bound.pair.v.error.any()
    assert 0.3 * miss <= bound.point.difference <= 1.01 * miss


def test_the_gap_is_a_bound_even_if_no_row_is_recomputed(data, monkeypatch):
    monkeypatch.setattr(screening, "_doubtful_rows", lambda terms, v: [])
    product = single_precision.product
    monkeypatch.setattr(
        single_precision, "product", lambda *given: (product(*given)[0], np.ones(len(given[2])))
    )
    assert svmqp.solve(fm.Classification(1), data).status == "inaccurate"
