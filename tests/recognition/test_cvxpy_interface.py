"""What svmqp assumes about CVXPY beyond its documentation. Look here first after an upgrade."""

import math

import cvxpy as cp
import numpy as np
import pytest
from conic_problems import CONIC_SOLVERS, QP_SOLVERS
from support import backend_params

from svmqp.recognition.cvxpy_interface import (
    StandardFormInterface,
    interface_for,
    read_point,
    read_problem,
)
from svmqp.recognition.standard_form import StandardForm


def solved(problem, solver):
    """The conic problem that the solver is given, and the x and y that it finds."""
    data, chain, inverse = problem.get_problem_data(solver, solver_opts={})
    result = chain.solve_via_data(problem, data)
    conic = read_problem(chain.solver, data, inverse[-1])
    return conic, *read_point(chain.solver, result, inverse[-1])


@pytest.mark.parametrize("solver", backend_params(*CONIC_SOLVERS, *QP_SOLVERS))
def test_every_solver_has_the_same_rows_signs_and_offset(solver):
    v = cp.Variable(2)
    problem = cp.Problem(cp.Minimize(v[0] + 3 * v[1] + 7), [v[1] >= 1, cp.sum(v) == 5])
    conic, x, y = solved(problem, solver.upper())
    np.testing.assert_array_equal(conic.A.toarray(), [[1, 1], [0, -1]])
    assert (list(conic.q), conic.offset, list(conic.b)) == ([1, 3], 7, [5, -1])
    assert conic.cones == (("zero", 1), ("nonneg", 1))
    np.testing.assert_allclose([*x, *y], [4, 1, -1, 2], atol=1e-3)


@pytest.mark.parametrize("solver", backend_params(*CONIC_SOLVERS))
def test_exponential_cones_come_last_and_in_one_order(solver):
    t = cp.Variable()
    cones = [cp.ExpCone(cp.Constant(4), cp.Constant(2), t), cp.SOC(t, cp.Constant([1, 3]))]
    conic, x, y = solved(cp.Problem(cp.Minimize(t), cones), solver.upper())
    assert conic.cones[2:] == (("soc", 3), ("exp", 3))
    least = 2 * math.e**2
    np.testing.assert_allclose(conic.b - conic.A @ x, [least, 1, 3, 4, 2, least], atol=1e-2)
    np.testing.assert_allclose(y, [0, 0, 0, -(math.e**2), math.e**2, 1], atol=1e-2)


@pytest.mark.parametrize("solver", backend_params("highs", "piqp"))
def test_a_solver_that_takes_bounds_gets_them_as_rows(solver):
    problem = cp.Problem(cp.Minimize(cp.Variable(bounds=[1, 2])))
    conic, x, _ = solved(problem, interface_for(solver.upper(), problem))
    assert conic.rows_in("nonneg") == 2
    assert x == pytest.approx([1])


def test_a_power_cone_is_refused_and_not_approximated():
    v = cp.Variable(2)
    problem = cp.Problem(cp.Minimize(cp.sum(v)), [cp.PowCone3D(v[0], v[1], cp.Constant(1), 0.3)])
    with pytest.raises(cp.SolverError):
        solved(problem, interface_for("CLARABEL", problem))


def test_a_subclass_of_the_interface_is_a_solver():
    class Equalities(StandardFormInterface):
        def name(self):
            return "EQUALITIES"

        def solve_via_data(self, data, *arguments, **keywords):
            conic = data["problem"]
            P, A = conic.P.toarray(), conic.A.toarray()
            system = np.block([[P, A.T], [A, np.zeros((1, 1))]])
            x, y = np.split(np.linalg.solve(system, np.append(-conic.q, conic.b)), [len(P)])
            return {"status": cp.OPTIMAL, "x": x, "y": y, "value": conic.value(x)}

    v, total = cp.Variable(2), cp.Parameter()
    problem = cp.Problem(cp.Maximize(1 - cp.sum_squares(v)), [cp.sum(v) == total])
    solver = Equalities()
    for total.value in (2, 4):
        assert problem.solve(solver=solver) == pytest.approx(1 - total.value**2 / 2)
        assert problem.constraints[0].dual_value == pytest.approx(-total.value)


@pytest.mark.parametrize("attributes", [{}, {"nonpos": True}, {"bounds": [0.25, 0.5]}])
def test_variables_and_constraints_can_be_located(attributes):
    x, other = cp.Variable(2, **attributes), cp.Variable(3)
    rules = {"floor": other >= 7, "total": cp.sum(x) == 9}
    standard = StandardForm(cp.Problem(cp.Minimize(np.array([3, 4]) @ x), list(rules.values())))
    assert standard.conic.q[standard.columns_of({"x": x})["x"]].tolist() == [3, 4]
    sizes = {name: standard.sizes[at] for at, name in standard.names_of_blocks(rules).items()}
    assert sizes == {"floor": 3, "total": 1}
