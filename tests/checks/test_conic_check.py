"""The check of a conic problem: free of units, and with a witness where there is no optimum."""

import math
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from conic_problems import (
    CONIC_SOLVERS,
    KNOWN,
    QP_SOLVERS,
    hard_margin,
    least_deviations,
    linear_model,
    logistic,
    solve,
    textbook_dual,
)
from scipy import sparse
from support import backend_params, blobs

import svmqp
from svmqp.checks import cones, kkt
from svmqp.checks.conic_witness import infeasibility_witness, unboundedness_witness
from svmqp.core.conic import ConicPoint, FarkasRay, UnboundedRay
from svmqp.recognition.standard_form import Compilation, StandardForm

every_solver = pytest.mark.parametrize("backend", backend_params(*CONIC_SOLVERS, *QP_SOLVERS))
conic_solvers = pytest.mark.parametrize("backend", backend_params(*CONIC_SOLVERS))


def hard_dual(data):
    return textbook_dual(data, math.inf)


def scaled(data, unit):
    return svmqp.Dataset(data.X * unit, data.y)


@every_solver
@pytest.mark.parametrize("unit", [1e-14, 1e-9, 1, 1e9])
def test_least_deviations_are_never_optimal_and_wrong(unit, backend):
    data = svmqp.Dataset(np.arange(5) * unit, [0, 1, 3, 3, 4])
    solution = solve(least_deviations, backend, data)
    if solution.status == "optimal":
        assert solution.objective == pytest.approx(1, rel=1e-7)
    else:
        assert unit != 1
        assert solution.status in {"inaccurate", "limit", "failed"}


@conic_solvers
@pytest.mark.parametrize("unit", [1e-14, 1e-9])
def test_a_logistic_loss_is_never_optimal_and_wrong(unit, backend):
    right = solve(logistic, backend)
    solution = solve(logistic, backend, scaled(blobs(), unit))
    assert right.status == "optimal"
    if solution.status == "optimal":
        assert solution.objective == pytest.approx(right.objective, rel=1e-7)
    else:
        assert solution.status in {"inaccurate", "limit", "failed"}


@pytest.mark.parametrize("name", ["maximise", "linear", "second-order", "every cone"])
def test_the_residual_is_the_same_in_any_units(name):
    compilation = Compilation(KNOWN[name]().problem, "CLARABEL", name)
    point, rng = compilation.point(compilation.solve({})), np.random.default_rng(0)
    problem = point.problem
    point = replace(point, x=point.x + 1e-5 * rng.normal(size=len(point.x)))
    columns, cost = 10.0 ** rng.integers(-12, 12, len(point.x)), 1e-9
    rows = (10.0 ** rng.integers(-12, 12, len(point.y)))[cones.blocks(problem)]
    R, C = sparse.diags_array(rows), sparse.diags_array(columns)
    rescaled = replace(
        problem,
        P=cost * C @ problem.P @ C,
        q=cost * columns * problem.q,
        offset=cost * problem.offset,
        A=R @ problem.A @ C,
        b=rows * problem.b,
    )
    _, error = kkt.residual(ConicPoint(rescaled, point.x / columns, cost * point.y / rows))
    assert error == pytest.approx(kkt.residual(point)[1], rel=1e-6)
    assert error > 1e-7


@every_solver
def test_a_constant_objective_needs_only_a_feasible_point(backend):
    data = blobs(apart=8)
    solution = solve(hard_margin(lambda w: 0), backend, data)
    assert (solution.status, solution.objective) == ("optimal", 0), solution.reason
    assert (data.y * solution.decision_function(data.X)).min() >= 1 - 1e-7


def test_a_bound_at_infinity_is_no_constraint():
    x = cp.Variable(2)
    program = svmqp.Program(cp.Minimize(cp.sum_squares(x - 2)), x <= np.array([1, np.inf]))
    solution = solve(lambda data: program)
    assert (solution.status, solution.objective) == ("optimal", pytest.approx(1))


def assert_witnessed(solution, status, objective):
    assert (solution.status, solution.objective) == (status, objective), solution.reason
    assert solution.witness is not None
    assert " C" not in solution.reason


@every_solver
@pytest.mark.parametrize("penalty", [cp.sum_squares, lambda w: 0])
def test_a_hard_margin_on_overlapping_classes_is_infeasible(penalty, backend):
    assert_witnessed(solve(hard_margin(penalty), backend, blobs(apart=0.5)), "infeasible", math.inf)


@conic_solvers
@pytest.mark.parametrize("unit", [1e-12, 1, 1e6])
@pytest.mark.parametrize("penalty", [cp.norm, cp.log_sum_exp])
def test_a_conic_hard_margin_is_infeasible_in_any_units(penalty, unit, backend):
    solution = solve(hard_margin(penalty), backend, scaled(blobs(apart=0.5), unit))
    assert_witnessed(solution, "infeasible", math.inf)


@every_solver
@pytest.mark.parametrize("unit", [1e-14, 1e-7])
@pytest.mark.parametrize("build", [hard_margin(cp.sum_squares), hard_dual], ids=["primal", "dual"])
def test_separable_classes_in_tiny_units_have_an_optimum(build, unit, backend):
    solution = solve(build, backend, scaled(blobs(apart=8), unit))
    assert solution.status not in {"infeasible", "unbounded"}
    assert " C" not in solution.reason


@every_solver
def test_the_dual_of_an_infeasible_hard_margin_is_unbounded(backend):
    solution = solve(hard_dual, backend, blobs(apart=0.5))
    assert_witnessed(solution, "unbounded", math.inf)


@pytest.mark.parametrize("seed", range(3))
def test_features_in_mixed_units_still_give_witnesses(seed):
    units = 10.0 ** np.random.default_rng(seed).integers(-6, 6, 10)
    data = scaled(blobs(rows=200, width=10, apart=0.7, seed=seed), units)
    assert_witnessed(solve(hard_margin(cp.norm), data=data), "infeasible", math.inf)
    assert_witnessed(solve(hard_dual, data=data), "unbounded", math.inf)


@conic_solvers
@pytest.mark.parametrize("curve", [cp.square, cp.exp])
def test_a_faint_curvature_is_not_unbounded(curve, backend):
    x = cp.Variable()
    solution = solve(lambda data: svmqp.Program(cp.Minimize(1e-14 * curve(x) - x)), backend)
    assert solution.status not in {"infeasible", "unbounded"}


@pytest.mark.parametrize("curvature", [0, 1e-12, 1e-13])
def test_a_nearly_singular_quadratic_has_no_unbounded_ray(curvature):
    x = cp.Variable(2)
    P = sparse.csr_array([[1, 1], [1, 1 + curvature]])
    problem = replace(conic(cp.sum_squares(x) + x[1], [cp.sum(x) <= 5]), P=P)
    witness = unboundedness_witness(UnboundedRay(problem, np.zeros(2), np.array([1.0, -1])), 1e-8)
    assert (witness is not None) == (curvature == 0)


@conic_solvers
def test_a_margin_with_too_weak_a_penalty_is_unbounded(backend):
    def build(data):
        w, f = linear_model(data)
        return svmqp.Program(cp.Minimize(cp.norm(w) / 100 - cp.min(cp.multiply(data.signs, f))))

    assert_witnessed(solve(build, backend, blobs(apart=8)), "unbounded", -math.inf)


@conic_solvers
@pytest.mark.parametrize("size", [cp.norm, cp.sum_squares, lambda w: cp.sum(cp.exp(cp.abs(w))) - 3])
def test_a_conflict_with_a_cone_is_infeasible(size, backend):
    def build(data):
        w, f = linear_model(data)
        return cp.Minimize(cp.sum(w)), [cp.multiply(data.signs, f) >= 1, size(w) <= 0.01]

    assert_witnessed(solve(build, backend, blobs(apart=8)), "infeasible", math.inf)


def conic(objective, constraints):
    return StandardForm(cp.Problem(cp.Minimize(objective), constraints)).conic


@pytest.mark.parametrize("unit", [1e-20, 1, 1e20])
def test_a_farkas_ray_must_prove_its_claim(unit):
    x = cp.Variable()
    empty = conic(x, [unit * x >= 2, unit * x <= 1])
    witness = infeasibility_witness(FarkasRay(empty, np.array([3, 3.001])))
    np.testing.assert_allclose(witness, [1, 1])
    interval = conic(x, [unit * x >= 1, unit * x <= 2])
    for y in ([1, 0], [1, 1], [-1, -1], [0, 0], [math.nan, 1]):
        assert infeasibility_witness(FarkasRay(interval, np.array(y, dtype=float))) is None


@pytest.mark.parametrize("unit", [1e-20, 1])
def test_an_unbounded_ray_must_prove_its_claim(unit):
    def witness(objective, constraints):
        ray = UnboundedRay(conic(objective, constraints), np.zeros(2), np.array([2.0, 0]))
        return unboundedness_witness(ray, 1e-8)

    x = cp.Variable(2)
    np.testing.assert_allclose(witness(-x[0], [x >= 0]), [1, 0])
    assert witness(x[0], [x >= 0]) is None
    assert witness(-x[0], [unit * x <= 1]) is None
    assert witness(unit * cp.sum_squares(x) - x[0], [x >= 0]) is None
    assert witness(-x[0], [x[1] >= unit, x[1] <= 0]) is None
