"""A formulation with only `build`, on every solver that CVXPY drives."""

import cvxpy as cp
import numpy as np
import pytest
from conic_problems import CONIC_SOLVERS, KNOWN, QP_SOLVERS, linear_model, solve, textbook_dual
from support import backend_params, blobs

import svmqp
from svmqp import formulations as fm

every_solver = pytest.mark.parametrize("backend", backend_params(*CONIC_SOLVERS, *QP_SOLVERS))


@every_solver
@pytest.mark.parametrize("name", KNOWN)
def test_values_and_multipliers_are_those_worked_out_by_hand(name, backend):
    known = KNOWN[name]
    if backend in QP_SOLVERS and not known.quadratic:
        with pytest.raises(svmqp.InputError, match=f"{backend} cannot take Written; use clarabel"):
            solve(known, backend)
        return
    solution = solve(known, backend)
    assert solution.status == "optimal", solution.reason
    assert solution.objective == pytest.approx(known.objective, rel=1e-8)
    np.testing.assert_allclose(solution.variables["x"], known.x, atol=1e-4)
    for constraint, value in known.multipliers.items():
        np.testing.assert_allclose(solution.multipliers[constraint], value, atol=1e-4)


@every_solver
def test_the_textbook_dual_is_optimal(backend):
    solution, reference = solve(textbook_dual, backend), svmqp.solve(fm.Classification(), blobs())
    assert solution.status == "optimal", solution.reason
    assert solution.objective == pytest.approx(reference.objective, rel=1e-8)
    assert solution.multipliers["b"] == pytest.approx(reference.b, abs=1e-4)


@every_solver
def test_a_hinge_written_with_pos_is_not_given_wrong_bounds(backend):
    def hinge(data):
        w, f = linear_model(data)
        loss = cp.sum(cp.pos(1 - cp.multiply(data.signs, f)))
        return svmqp.Program(cp.Minimize(cp.sum_squares(w) / 2 + loss))

    solution, reference = solve(hinge, backend), svmqp.solve(fm.Classification(), blobs())
    assert solution.status == "optimal", solution.reason
    assert solution.objective == pytest.approx(reference.objective, rel=1e-8)
