"""Statuses, refusals and notices for a formulation that has only `build`."""

import math

import cvxpy as cp
import numpy as np
import pytest
from conic_problems import (
    CONIC_SOLVERS,
    QP_SOLVERS,
    Written,
    hard_margin,
    least_deviations,
    linear_model,
    logistic,
    solve,
    textbook_dual,
)
from spellings import SPELLINGS, hinge, margins, penalised, residuals
from support import backend_params, blobs

import svmqp

every_backend = pytest.mark.parametrize(
    "backend", backend_params("native", *CONIC_SOLVERS, *QP_SOLVERS)
)


@every_backend
@pytest.mark.parametrize("unit", [1e-14, 1, 1e14])
def test_least_deviations_are_right_in_any_units(unit, backend):
    primal, data = Written(least_deviations), svmqp.Dataset(np.arange(5) * unit, [0, 1, 3, 3, 4])
    for formulation in (primal, primal.dual()):
        solution = svmqp.solve(formulation, data, backend=backend)
        assert (solution.status, solution.objective) == ("optimal", pytest.approx(1, rel=1e-8))


def all_noise(data):
    x = cp.Variable(2)
    return cp.Problem(cp.Minimize(cp.norm1(x) + cp.sum_squares(x)), [cp.norm1(x) <= 2])


ZERO_OPTIMA = {
    "at the origin": all_noise,
    "no objective": hard_margin(lambda w: 0),
    "separable": lambda data: cp.Problem(cp.Minimize(hinge(margins(data)[1]))),
    "squares": lambda data: cp.Problem(
        cp.Minimize(cp.sum_squares(linear_model(data)[1] - data.X[:, 1]))
    ),
    "deviations": lambda data: cp.Problem(
        cp.Minimize(cp.norm1(linear_model(data)[1] - 2 * data.X[:, 0] - 1))
    ),
    "a point": lambda data: cp.Problem(
        cp.Minimize(cp.sum_squares(cp.Variable(3, nonneg=True) - data.X[0] ** 2))
    ),
}


@every_backend
@pytest.mark.parametrize("name", ZERO_OPTIMA)
def test_an_optimum_of_zero_is_optimal(name, backend):
    solution = solve(ZERO_OPTIMA[name], backend, blobs(apart=8))
    assert solution.status == "optimal", solution.reason
    assert solution.objective == pytest.approx(0, abs=1e-9)


@every_backend
@pytest.mark.parametrize("unit", [1e-12, 1e-6])
def test_a_small_optimum_does_not_pass_for_zero(unit, backend):
    data = svmqp.Dataset(np.arange(5), unit * np.array([0, 1, 3, 3, 4]))
    solution = solve(least_deviations, backend, data)
    assert solution.status != "optimal" or solution.objective == pytest.approx(
        unit, rel=1e-7, abs=0
    )
    assert solution.status == "optimal" or backend != "native"


@pytest.mark.parametrize("backend", backend_params("native", "clarabel", "osqp"))
@pytest.mark.parametrize("penalty", [cp.sum_squares, cp.norm1])
def test_a_very_weak_penalty_does_not_pass_for_zero(penalty, backend):
    def build(data):
        w, m = margins(data)
        return cp.Problem(cp.Minimize(1e-15 * penalty(w) + hinge(m)))

    data = blobs(apart=8)
    right = 1e-15 * solve(hard_margin(penalty), "native", data).objective
    solution = solve(build, backend, data)
    assert solution.status != "optimal" or solution.objective == pytest.approx(
        right, rel=1e-7, abs=0
    )


def too_weak_a_penalty(data):
    w, m = margins(data)
    return cp.Problem(cp.Minimize(cp.norm1(w) / 100 - cp.min(m)))


def contradiction(data):
    w, m = margins(data)
    return penalised(w, hinge(m), w >= 1, cp.sum(w) <= 0)


@every_backend
@pytest.mark.parametrize(
    ("build", "apart", "status", "objective"),
    [
        (hard_margin(cp.sum_squares), 0.5, "infeasible", math.inf),
        (hard_margin(cp.norm1), 0.5, "infeasible", math.inf),
        (contradiction, 0.5, "infeasible", math.inf),
        (too_weak_a_penalty, 8, "unbounded", -math.inf),
        (lambda data: textbook_dual(data, math.inf), 0.5, "unbounded", math.inf),
    ],
)
def test_a_missing_optimum_has_a_witness(build, apart, status, objective, backend):
    solution = solve(build, backend, blobs(apart=apart))
    assert (solution.status, solution.objective) == (status, objective), solution.reason
    assert solution.witness is not None


def conic_l1(data):
    w, m = margins(data)
    return cp.Problem(cp.Minimize(cp.norm1(w) + cp.sum(cp.logistic(-m))))


def explicit_dual(data):
    w, u = cp.Variable(data.features.shape[1], name="w"), cp.Variable(len(data), bounds=[-1, 1])
    return penalised(w, -data.y @ u, w == data.features.T @ u)


def two_weight_vectors(data):
    (w, m), v = margins(data), cp.Variable(data.features.shape[1])
    return penalised(w, cp.sum_squares(v - w) + hinge(m) + cp.norm1(data.features @ v - 1))


def l1_by_another_name(data):
    W = cp.Variable((2, data.features.shape[1]), name="W")
    m = cp.multiply(data.signs, data.features @ (W[0] - W[1]))
    return cp.Problem(cp.Minimize(cp.sum(cp.abs(W)) + hinge(m)))


def weights_and_intercept_together(data):
    theta = cp.Variable(data.features.shape[1] + 1)
    m = cp.multiply(data.signs, data.features @ theta[:-1] + theta[-1])
    return penalised(theta[:-1], hinge(m))


@pytest.mark.parametrize("kernel", [svmqp.RBF(0.3), svmqp.Polynomial(2)])
def test_coordinates_of_w_need_the_linear_kernel(kernel):
    data = blobs(kernel=kernel)
    names = "l1_svm", "elastic_net", "nonnegative_weights", "bounded_weights", "correlated_penalty"
    for build in (*map(SPELLINGS.get, names), conic_l1, l1_by_another_name):
        with pytest.raises(svmqp.InputError, match="depends on the coordinates of w"):
            solve(build, "auto", data)
    allowed = SPELLINGS["fairness"], SPELLINGS["ranking"], explicit_dual, two_weight_vectors
    for build in (*allowed, hard_margin(cp.norm), textbook_dual, weights_and_intercept_together):
        assert solve(build, "auto", data).status in {"optimal", "infeasible"}


@pytest.mark.parametrize("build", [SPELLINGS["hinge_with_pos"], logistic])
def test_ignored_sample_weights_get_a_notice(build):
    with pytest.warns(svmqp.Notice, match="ignores the sample weights"):
        solve(build, "auto", blobs(sample_weight=1 + np.arange(30) % 2))
    solve(build, "auto", blobs(sample_weight=np.full(30, 2)))


@pytest.mark.parametrize(
    "wrap", [np.asarray, lambda value: cp.Parameter(30, value=value, nonneg=True)]
)
def test_sample_weights_that_are_used_get_none(wrap):
    def build(data):
        w, m = margins(data)
        return penalised(w, wrap(data.sample_weight) @ cp.pos(1 - m))

    data = blobs(sample_weight=np.arange(30) % 3)
    right = svmqp.solve(svmqp.formulations.Classification(), data)
    for backend in ("native", "libsvm"):
        solution = solve(build, backend, data, tol=1e-6)
        np.testing.assert_allclose(solution.dual_coef, right.dual_coef, atol=1e-4)


@pytest.mark.parametrize("loss", [cp.pos, cp.logistic])
@pytest.mark.parametrize("sign", [1, -1])
def test_an_intercept_with_another_name_gets_a_notice(sign, loss):
    def build(data):
        w, bias = cp.Variable(3, name="w"), cp.Variable(name="bias")
        return penalised(
            w, cp.sum(loss(1 - cp.multiply(data.signs, data.features @ w + sign * bias)))
        )

    with pytest.warns(svmqp.Notice, match="intercept 'bias' is left out"):
        solve(build, "auto")


@pytest.mark.parametrize("loss", [cp.pos, cp.logistic])
@pytest.mark.parametrize("penalty", [cp.sum_squares, cp.norm1])
def test_an_intercept_that_is_subtracted_gets_a_notice(penalty, loss):
    def with_sign(sign):
        def build(data):
            w, b = cp.Variable(3, name="w"), cp.Variable(name="b")
            margin = cp.multiply(data.signs, data.features @ w + sign * b)
            return cp.Problem(cp.Minimize(penalty(w) + cp.sum(loss(1 - margin))))

        return build

    added = solve(with_sign(1), "auto")
    with pytest.warns(svmqp.Notice, match="subtracts b from w·φ, but its predictions add it"):
        subtracted = solve(with_sign(-1), "auto")
    assert subtracted.objective == pytest.approx(added.objective, rel=1e-7)


def test_a_margin_variable_is_no_intercept():
    def build(data):
        w, rho = cp.Variable(3, name="w"), cp.Variable(name="rho")
        return penalised(
            w, cp.sum(cp.pos(rho - cp.multiply(data.signs, data.features @ w))) - 25 * rho
        )

    assert solve(build, "auto").status == "optimal"


@pytest.mark.parametrize("backend", ["auto", "osqp"])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda w, r: penalised(w, math.nan * cp.sum_squares(r)),
        lambda w, r: penalised(w, cp.norm(r - math.nan)),
        lambda w, r: penalised(w, cp.norm1(r), w <= np.array([1, math.nan, 1])),
        lambda w, r: penalised(w, cp.norm1(r), np.array([1, math.inf, 1]) @ w <= 1),
    ],
)
def test_a_constant_that_is_no_number_is_refused(spoil, backend):
    with pytest.raises(svmqp.InputError, match="NaN"):
        solve(lambda data: spoil(*residuals(data)), backend)


def test_targets_that_cvxpy_has_rounded_are_not_optimal():
    data = blobs()
    solution = solve(SPELLINGS["tube_with_pos"], "native", svmqp.Dataset(data.X, data.y + 1.7e12))
    assert solution.status == "inaccurate"
