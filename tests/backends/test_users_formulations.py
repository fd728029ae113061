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


@pytest.mark.parametrize(
    ("wrap", "names"),
    [
        (svmqp.Program, ["constraint_0", "cap"]),
        (lambda goal, rules: svmqp.Program(goal, *rules), ["constraint_0", "cap"]),
        (lambda goal, rules: svmqp.Program(goal, box=rules), ["box_0", "box_1"]),
        (cp.Problem, ["constraint_0", "cap"]),
        (lambda goal, rules: (goal, rules), ["constraint_0", "cap"]),
    ],
)
def test_constraints_may_come_as_a_list(wrap, names):
    x = cp.Variable()
    solution = solve(lambda data: wrap(cp.Minimize(3 * x), [x >= 1, (x <= 2).set_label("cap")]))
    assert list(solution.multipliers) == names
    assert list(solution.multipliers.values()) == pytest.approx([3, 0], abs=1e-6)


def test_constraints_that_share_a_label_are_all_kept():
    x = cp.Variable()
    floors = [(x >= floor).set_label("floor") for floor in (2, 1)]
    assert solve(lambda data: cp.Problem(cp.Minimize(x), floors)).objective == pytest.approx(2)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda x: svmqp.Program(x), "wrap it in cvxpy.Minimize"),
        (lambda x: svmqp.Program(cp.Minimize(x), box=[x >= 0, True]), "box_1 is of type bool"),
        (lambda x: svmqp.Program(cp.Minimize(x), a=[x >= 0], a_0=x <= 1), "named 'a_0'"),
        (lambda x: [x >= 0], "build returned list"),
        (lambda x: svmqp.Program(cp.Minimize(cp.sqrt(x))), "(?s)not convex.*concave"),
        (lambda x: svmqp.Program(cp.Minimize(x), cp.abs(x) >= 1), r"(?s)not convex.*abs\(x\)"),
        (lambda x: svmqp.Program(cp.Minimize(cp.power(x, 1.5, approx=False))), "power cone"),
    ],
)
def test_a_bad_program_is_explained(build, message):
    with pytest.raises(svmqp.InputError, match=message):
        solve(lambda data: build(cp.Variable(name="x")))
