"""Kernel matrices that are convex only on Σu = 0, or just indefinite from rounding."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import additive_chi2_kernel, rbf_kernel

import svmqp
from svmqp import formulations as fm

RNG = np.random.default_rng(0)
X, NEW = RNG.uniform(size=(40, 3)), RNG.uniform(size=(7, 3))
Y = np.where(X[:, 0] + X[:, 1] ** 2 + RNG.normal(size=40) / 5 > 0.9, 1.0, -1.0)


def negative_distance(A, B):
    return -cdist(A, B)


def negative_square(A, B):
    """The linear kernel, plus terms in one point each that an intercept absorbs."""
    return -cdist(A, B, "sqeuclidean") / 2


@dataclass(frozen=True)
class Hinge(svmqp.Formulation):
    intercept: bool = True

    def build(self, data):
        w = cp.Variable(data.features.shape[1], name="w")
        f = data.features @ w + (cp.Variable(name="b") if self.intercept else 0)
        loss = cp.sum(cp.pos(1 - cp.multiply(data.signs, f)))
        return svmqp.Program(cp.Minimize(cp.sum_squares(w) / 2 + loss))


class OwnSign(Hinge):
    def decision_values(self, variables, features):
        return -(features @ variables["w"] + variables["b"])


@pytest.mark.parametrize("kernel", [additive_chi2_kernel, negative_distance, negative_square])
@pytest.mark.parametrize(
    ("backend", "tol"), [("native", 1e-12), ("clarabel", 1e-10), ("libsvm", 1e-5)]
)
@pytest.mark.parametrize("precomputed", [False, True])
def test_the_solution_is_for_the_kernel_as_given(kernel, backend, tol, precomputed):
    K, across = kernel(X, X), kernel(NEW, X)
    data = svmqp.Dataset(K, Y, svmqp.Precomputed()) if precomputed else svmqp.Dataset(X, Y, kernel)
    solution = svmqp.solve(fm.Classification(3), data, backend=backend, tol=tol)
    u, b = solution.dual_coef, solution.b
    primal = u @ K @ u / 2 + 3 * np.maximum(1 - Y * (K @ u + b), 0).sum()
    assert solution.status == "optimal"
    assert solution.objective == pytest.approx(primal, rel=10 * tol)
    assert Y @ u - u @ K @ u / 2 == pytest.approx(primal, rel=10 * tol)
    found = solution.decision_function(across if precomputed else NEW)
    assert_allclose(found, across @ u + b, atol=100 * tol)


@pytest.mark.parametrize(
    "formulation",
    [
        fm.Classification(2, "squared"),
        fm.Regression(2, 0.3).dual(),
        fm.NuClassification(0.6),
        fm.NuRegression(0.6),
        Hinge(),
        OwnSign(),
    ],
    ids=repr,
)
def test_a_negative_squared_distance_gives_the_linear_model(formulation):
    ours, linear = (
        svmqp.solve(formulation, svmqp.Dataset(X, Y, k)) for k in (negative_square, None)
    )
    assert (ours.status, ours.objective) == ("optimal", pytest.approx(linear.objective))
    assert_allclose(ours.decision_function(NEW), linear.decision_function(NEW), atol=1e-6)


def test_two_points_with_a_negative_inner_product():
    data = svmqp.Dataset([[0, -1], [-1, 0]], [-1, 1], svmqp.Precomputed())
    solution = svmqp.solve(fm.Classification(10), data)
    assert_allclose(
        [*solution.dual_coef, solution.b, solution.objective], [-1, 1, 0, 1], atol=1e-12
    )


@pytest.mark.parametrize("formulation", [fm.OneClass(), Hinge(intercept=False)], ids=repr)
def test_without_a_free_intercept_such_a_kernel_is_refused(formulation):
    with pytest.raises(svmqp.InputError, match="indefinite, and convex only where Σu = 0"):
        svmqp.solve(formulation, svmqp.Dataset(X, Y, negative_distance))


def test_a_path_predicts_with_the_kernel_as_given():
    ours, linear = (
        svmqp.cost_path(svmqp.Dataset(X, Y, kernel), 10, held_out=(X / 2 + 0.3, Y))
        for kernel in (negative_square, None)
    )
    assert ours.validation.best_error == linear.validation.best_error
    assert_allclose(ours.at(2).decision_function(NEW), linear.at(2).decision_function(NEW))


@pytest.mark.parametrize("scale", [1 / 3, 1e-9, 1e7 / 3])
@pytest.mark.parametrize(
    "K",
    [X.astype(np.float32) @ X.astype(np.float32).T, rbf_kernel(X, gamma=0.05).round(5)],
    ids=["float32", "five decimals"],
)
def test_rounding_is_judged_by_the_size_of_the_defect(K, scale):
    with pytest.warns(svmqp.Notice, match="just indefinite"):
        data = svmqp.Dataset(K.astype(float) * scale, Y, svmqp.Precomputed())
    assert svmqp.solve(fm.Classification(1 / scale), data).status == "optimal"
    spoiled = K.astype(float) - 1e-3 * K.max() * np.outer(Y, Y)
    with pytest.raises(svmqp.InputError, match="not positive semidefinite"):
        svmqp.Dataset(spoiled * scale, Y, svmqp.Precomputed())


def test_a_kernel_function_may_multiply_sparse_matrices_with_a_star():
    data = svmqp.Dataset(sparse.csr_matrix(X), Y, lambda A, B: A * B.T)
    ours, linear = (svmqp.solve(fm.Classification(), d) for d in (data, svmqp.Dataset(X, Y)))
    assert_allclose(ours.decision_function(sparse.csr_matrix(NEW)), linear.decision_function(NEW))
