"""The standard form of a problem and its way back, with no solver in CVXPY's hands."""

import cvxpy as cp
import numpy as np
import pytest
from conic_problems import KNOWN

import svmqp
from svmqp.recognition.standard_form import Compilation, StandardForm


def test_the_arrays_of_a_small_problem():
    x = cp.Variable(2)
    objective = cp.Maximize(7 + 3 * x[0] - cp.sum_squares(x))
    conic = StandardForm(cp.Problem(objective, [x[0] <= 5, x[0] + 2 * x[1] == 4])).conic
    np.testing.assert_array_equal(conic.P.toarray(), 2 * np.eye(2))
    np.testing.assert_array_equal(conic.A.toarray(), [[1, 2], [1, 0]])
    assert (list(conic.q), conic.offset, list(conic.b)) == ([-3, 0], -7, [4, 5])
    assert conic.cones == (("zero", 1), ("nonneg", 1))
    assert conic.maximised


@pytest.mark.parametrize("name", KNOWN)
def test_a_point_goes_back_to_the_users_variables_and_constraints(name):
    known = KNOWN[name]
    other = Compilation(known().problem, "CLARABEL", name)
    point = other.point(other.solve({}))

    program = known()
    StandardForm(program.problem).restore(point.x, point.y)
    assert program.problem.value == pytest.approx(known.objective, rel=1e-6)
    np.testing.assert_allclose(program.variables["x"].value, known.x, atol=1e-3)
    for constraint, value in known.multipliers.items():
        np.testing.assert_allclose(program.constraints[constraint].dual_value, value, atol=1e-3)


@pytest.mark.parametrize(
    ("objective", "message"),
    [
        (lambda: cp.Constant(1), "no variables"),
        (lambda: cp.abs(cp.Variable(integer=True)), "integer variables"),
        (lambda: cp.abs(cp.Variable() - cp.Parameter(name="p")), "parameter p has no value"),
        (lambda: cp.lambda_max(cp.Variable((2, 2), symmetric=True)), "cannot check"),
        (lambda: cp.square(cp.log(cp.Variable(name="v"))), r"(?s)not convex.*log\(v\)"),
    ],
)
def test_a_problem_with_no_standard_form_is_refused(objective, message):
    with pytest.raises(svmqp.InputError, match=message):
        StandardForm(cp.Problem(cp.Minimize(objective())))
