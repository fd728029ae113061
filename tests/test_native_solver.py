"""`NativeSolver`, on plain CVXPY problems."""

import subprocess
import sys

import cvxpy as cp
import numpy as np
import pytest
from conic_problems import KNOWN, hard_margin, textbook_dual
from scipy import sparse
from spellings import SPELLINGS
from support import blobs

import svmqp

DATA = blobs(rows=40, width=4, apart=1.2)


@pytest.mark.parametrize("name", SPELLINGS)
def test_it_agrees_with_clarabel(name):
    ours, theirs = SPELLINGS[name](DATA), SPELLINGS[name](DATA)
    ours.problem.solve(solver=svmqp.NativeSolver())
    theirs.problem.solve("CLARABEL", tol_gap_abs=1e-11, tol_gap_rel=1e-11, tol_feas=1e-11)
    assert ours.problem.status == "optimal"
    assert ours.problem.solver_stats.extra_stats["gap"] <= 1e-8
    assert ours.problem.value == pytest.approx(theirs.problem.value, rel=2e-8)
    np.testing.assert_allclose(ours.variables["w"].value, theirs.variables["w"].value, atol=1e-4)
    for mine, right in zip(ours.problem.constraints, theirs.problem.constraints, strict=True):
        np.testing.assert_allclose(mine.dual_value, right.dual_value, atol=1e-3)


@pytest.mark.parametrize("name", KNOWN)
def test_known_answers_or_a_refusal_that_names_a_solver(name):
    known = KNOWN[name]
    program = known()
    if not known.quadratic:
        with pytest.raises(cp.SolverError, match="use CLARABEL"):
            program.problem.solve(solver=svmqp.NativeSolver())
        return
    assert program.problem.solve(solver=svmqp.NativeSolver()) == pytest.approx(known.objective)
    np.testing.assert_allclose(program.variables["x"].value, known.x, atol=1e-6)
    for constraint, value in known.multipliers.items():
        np.testing.assert_allclose(program.constraints[constraint].dual_value, value, atol=1e-6)


def test_a_parameter_may_change_between_solves():
    x, cap, solver = cp.Variable(), cp.Parameter(), svmqp.NativeSolver()
    problem = cp.Problem(cp.Maximize(-cp.square(x - 3)), [x <= cap])
    for cap.value, best in ((1, -4), (2, -1), (5, 0)):
        assert problem.solve(solver=solver) == pytest.approx(best)


def test_a_missing_optimum_has_cvxpys_status():
    problems = hard_margin(cp.sum_squares)(DATA).problem, textbook_dual(DATA, np.inf).problem
    assert [problem.solve(solver=svmqp.NativeSolver()) for problem in problems] == [np.inf] * 2
    assert [problem.status for problem in problems] == ["infeasible", "unbounded"]


def test_a_gap_above_tol_is_not_optimal():
    problem = SPELLINGS["huber"](DATA).problem
    with pytest.warns(UserWarning, match="inaccurate"):
        problem.solve(solver=svmqp.NativeSolver(), tol=1e-60)
    assert problem.status == "optimal_inaccurate"


def test_other_refusals_name_a_solver_too():
    x, whole = cp.Variable(12_000), cp.Variable(integer=True)
    chain = sparse.diags_array([1.0, 2, 3, 1], offsets=range(4), shape=(12_000, 12_000))
    for problem in (
        cp.Problem(cp.Minimize(cp.norm1(chain @ x - 1) + cp.norm1(x))),
        cp.Problem(cp.Minimize(whole), [whole >= 0.5]),
        cp.Problem(cp.Minimize(cp.lambda_max(cp.Variable((2, 2), PSD=True)))),
    ):
        with pytest.raises(cp.SolverError, match=r"use (CLARABEL|HIGHS)"):
            problem.solve(solver=svmqp.NativeSolver())
    with pytest.raises(svmqp.InputError, match="tol"):
        svmqp.NativeSolver(tol=0)


def test_cvxpy_is_not_imported_until_it_is_needed():
    code = "import sys, svmqp; svmqp.solve; assert 'cvxpy' not in sys.modules; svmqp.NativeSolver"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_quadratic_form_that_cancels_is_not_called_optimal():
    x, P = cp.Variable(2), np.array([[1, 1], [1, 1 + 2.0**-32]])
    problem = cp.Problem(cp.Minimize(cp.quad_form(x, P) + x[0] - x[1]))
    with pytest.warns(UserWarning, match="inaccurate"):
        problem.solve(solver=svmqp.NativeSolver())
    assert problem.solver_stats.extra_stats["gap"] >= abs(problem.value / -(2.0**32) - 1)


def test_no_ray_is_searched_for_once_the_time_is_up(monkeypatch):
    searches = []
    monkeypatch.setattr("svmqp.runner.solve.RaySearch", searches.append)
    problem = SPELLINGS["l1_svm"](DATA).problem
    with pytest.warns(UserWarning, match="inaccurate"):
        problem.solve(solver=svmqp.NativeSolver(time_limit=1e-9))
    assert (problem.status, searches) == ("user_limit", [])


def test_a_diverging_linear_program_is_unbounded():
    x, c = cp.Variable(6), np.array([-2, 0, 0, 0, -2, -2])
    A = np.array([[0, 2, 2, -1, -1, 0], [0, -1, 1, 0, -2, -2]])
    G = np.array([[0, 1, 2, 0, -1, -2]])
    H = np.array([[-1, 0, 1, -1, -1, 0], [0, 0, 1, -2, -2, 0]])
    cost = c @ x + cp.norm1(A @ x - np.array([-1, 0]))
    problem = cp.Problem(cp.Maximize(-cost), [G @ x <= 1, H @ x == 0])
    problem.solve(solver=svmqp.NativeSolver())
    assert problem.status == "unbounded"
