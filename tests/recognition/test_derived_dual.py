"""`dual()` of a formulation that has only `build`, and duals that a user writes by hand."""

import math

import cvxpy as cp
import numpy as np
import pytest
from conic_problems import KNOWN, Written, hard_margin, logistic, solve, textbook_dual
from spellings import SPELLINGS, kernel_dual
from support import backend_params, blobs

import svmqp
from svmqp import formulations as fm

DATA = blobs(rows=40, width=4, apart=1.2, seed=2)


@pytest.mark.parametrize("name", SPELLINGS)
def test_the_duals_own_program_has_the_primals_value(name):
    primal = Written(SPELLINGS[name])
    right = svmqp.solve(primal, DATA)
    value = primal.dual().build(DATA).problem.solve("CLARABEL")
    assert value == pytest.approx(right.objective, rel=1e-6, abs=1e-7)
    dual = svmqp.solve(primal.dual(), DATA, backend="clarabel")
    assert (dual.status, dual.objective) == ("optimal", pytest.approx(right.objective, rel=2e-8))


@pytest.mark.parametrize("kernel", [None, svmqp.RBF(0.3)])
@pytest.mark.parametrize("backend", backend_params())
def test_it_runs_on_every_backend_and_joins_its_primal(backend, kernel):
    primal, data = Written(SPELLINGS["hinge_with_slacks"]), blobs(seed=2, kernel=kernel)
    first = svmqp.solve(primal, data)
    second = svmqp.solve(primal.dual(), data, backend=backend, tol=1e-6)
    assert second.status == "optimal", second.reason
    assert primal.dual().dual() is primal
    carried = fm.find_map(primal.dual(), primal, data).forward(second)
    np.testing.assert_allclose(carried.variables["xi"], first.variables["xi"], atol=1e-3)
    np.testing.assert_allclose(second.variables["margin"], first.multipliers["margin"], atol=1e-3)
    assert svmqp.compare(first, second, rtol=1e-2).verdict == "holds"


@pytest.mark.parametrize("name", KNOWN)
def test_every_cone_has_its_dual(name):
    known = KNOWN[name]
    dual = Written(known).dual()
    assert dual.build(DATA).problem.solve("CLARABEL") == pytest.approx(known.objective, rel=1e-6)
    solution = svmqp.solve(dual, DATA, backend="clarabel")
    assert solution.status == "optimal", solution.reason
    np.testing.assert_allclose(solution.multipliers["x"], known.x, atol=1e-4)
    for constraint, value in known.multipliers.items():
        np.testing.assert_allclose(solution.variables[constraint], value, atol=1e-4)


def test_a_conic_dual_predicts_as_its_primal_does():
    def ridge_logistic(data):
        program = logistic(data)
        return cp.Problem(
            program.problem.objective + cp.Minimize(cp.sum_squares(program.variables["w"]))
        )

    primal = Written(ridge_logistic)
    first, second = svmqp.solve(primal, DATA), svmqp.solve(primal.dual(), DATA)
    assert (first.status, second.status) == ("optimal", "optimal")
    np.testing.assert_allclose(second.w, first.w, atol=1e-4)


@pytest.mark.parametrize(
    ("penalty", "backend"),
    [(cp.sum_squares, "native"), (cp.sum_squares, "osqp"), (cp.norm, "auto")],
)
def test_the_dual_of_an_infeasible_problem_is_unbounded(penalty, backend):
    solution = svmqp.solve(Written(hard_margin(penalty)).dual(), DATA, backend=backend)
    assert (solution.status, solution.objective) == ("unbounded", math.inf)


def test_a_subclass_with_its_own_builder_has_its_own_dual():
    class Doubled(fm.Classification):
        def build(self, data):
            return fm.Classification(2 * self.C).build(data)

    right = svmqp.solve(fm.Classification(2), DATA).objective
    assert svmqp.solve(Doubled().dual(), DATA, backend="clarabel").objective == pytest.approx(right)


@pytest.mark.parametrize("kernel", [None, svmqp.RBF(0.3)])
@pytest.mark.parametrize("backend", ["auto", "clarabel"])
@pytest.mark.parametrize("build", [textbook_dual, kernel_dual])
def test_a_dual_written_by_hand_comes_down_to_the_primal(build, backend, kernel):
    data = blobs(rows=40, kernel=kernel)
    assert len(Written(build).terms(data).q) == 1
    solution, right = solve(build, backend, data), svmqp.solve(fm.Classification(), data)
    assert solution.status == "optimal", solution.reason
    assert solution.objective == pytest.approx(right.objective, rel=1e-8)
    np.testing.assert_allclose(solution.variables["alpha"], right.multipliers["alpha"], atol=1e-4)
    assert solution.multipliers["b"] == pytest.approx(right.b, abs=1e-4)
