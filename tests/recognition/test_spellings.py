"""However a model is spelled, its terms are found, solved, bounded and carried back."""

import math
import pickle

import cvxpy as cp
import numpy as np
import pytest
from conic_problems import Written, solve, textbook_dual
from scipy import sparse
from spellings import ON_ROWS, SPELLINGS, kernel_dual, squared_norms
from support import backend_params, blobs

import svmqp
from svmqp import formulations as fm
from svmqp.checks import kkt
from svmqp.core.solution import terms_point
from svmqp.recognition.layout import Layout

DATA = blobs(rows=40, width=4, apart=1.2)
every_spelling = pytest.mark.parametrize("name", SPELLINGS)


def by_clarabel(build, data=DATA):
    """The program, as CVXPY and Clarabel alone solve it."""
    program = build(data)
    program.problem.solve("CLARABEL", tol_gap_abs=1e-11, tol_gap_rel=1e-11, tol_feas=1e-11)
    return program


@every_spelling
def test_it_comes_down_to_w_b_and_one_more_variable(name):
    terms = Written(SPELLINGS[name]).terms(DATA)
    others = [each for each in terms.names if each != "b" and not each.startswith("w[")]
    assert len(others) <= 1
    assert terms.features is None or terms.features.shape[1] <= 4
    assert (terms.features is None) == (name in ON_ROWS)


@pytest.mark.parametrize("backend", ["native", "clarabel"])
@every_spelling
def test_the_bounds_hold_and_every_value_comes_back(name, backend):
    solution, right = solve(SPELLINGS[name], backend, DATA), by_clarabel(SPELLINGS[name])
    assert solution.status == "optimal", solution.reason
    assert solution.objective == pytest.approx(right.problem.value, rel=2e-8)
    assert list(solution.variables) == list(right.variables)
    for constraint, rule in right.constraints.items():
        np.testing.assert_allclose(solution.multipliers[constraint], rule.dual_value, atol=1e-3)
    is_penalised = name not in {"least_absolute_deviations", "l1_svm", "lasso"}
    assert math.isfinite(solution.w_error) == is_penalised
    assert np.linalg.norm(solution.w - right.variables["w"].value) <= solution.w_error + 1e-5
    f = DATA.X @ solution.variables["w"] + solution.variables.get("b", 0)
    np.testing.assert_allclose(solution.decision_function(DATA.X), f, atol=1e-12)
    assert (solution.dual_coef is not None) == (name in ON_ROWS)
    if name in ON_ROWS:
        np.testing.assert_allclose(solution.dual_coef @ DATA.X, solution.w, atol=1e-4)


@pytest.mark.parametrize("build", [*SPELLINGS.values(), textbook_dual, kernel_dual])
def test_the_way_back_gives_a_kkt_point_and_the_way_forward_undoes_it(build):
    point = terms_point(solve(build, "native", DATA))
    reduction = Written(build).terms(DATA).reduction
    restored = reduction.back(point.w, point.z, point.u)
    assert kkt.residual(restored)[1] < 1e-7
    for again, first in zip(
        reduction.forward(restored.x, restored.y), (point.w, point.z, point.u), strict=True
    ):
        np.testing.assert_allclose(again, first, atol=1e-9)


@pytest.mark.parametrize("kernel", [None, svmqp.RBF(0.3), svmqp.Polynomial(2), svmqp.Polynomial(5)])
@pytest.mark.parametrize("backend", backend_params("native", "libsvm", "clarabel", "ecos"))
def test_a_written_hinge_gives_what_the_built_in_one_does(backend, kernel):
    data = blobs(kernel=kernel)
    mine = solve(SPELLINGS["hinge_with_slacks"], backend, data, tol=1e-6)
    right = svmqp.solve(fm.Classification(2), data)
    assert mine.status == "optimal", mine.reason
    np.testing.assert_allclose(mine.dual_coef, right.dual_coef, atol=1e-3)
    np.testing.assert_allclose(mine.b_interval, right.b_interval, atol=1e-3)
    np.testing.assert_allclose(mine.multipliers["margin"], right.multipliers["alpha"], atol=1e-3)
    np.testing.assert_allclose(mine.variables["xi"], right.variables["xi"], atol=1e-3)
    new = data.X[:5] + 0.1
    np.testing.assert_allclose(mine.decision_function(new), right.decision_function(new), atol=1e-3)


@pytest.mark.parametrize("name", ["hinge_with_pos", "one_constraint_for_each_class", "huber"])
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_rows_are_told_apart_when_they_are_zero_repeated_or_proportional(name, container):
    X = container(np.array([[0.0], [1], [1], [2], [-1], [4], [0], [2]]))
    terms = Written(SPELLINGS[name]).terms(svmqp.Dataset(X, [1, -1, 1, 1, -1, 1, -1, -1]))
    assert sorted(terms.row) == list(range(8))
    assert (terms.names, terms.E.ravel().tolist()) == (("b",), [1] * 8)


def test_blocks_have_the_names_of_the_constraints():
    terms = Written(SPELLINGS["tube_with_a_shared_slack"]).terms(DATA)
    assert [block.multipliers for block in terms.blocks] == [("below",), ("above",)]


@pytest.mark.parametrize("weights", [None, np.arange(40) % 3])
@pytest.mark.parametrize(
    "formulation",
    [
        *(
            fm.get(label, C=2, epsilon=0.25, slack=slack)
            for label in fm.LABELS[:5]
            for slack in ("linear", "squared")
        ),
        *(fm.get(label, C=math.inf, epsilon=0.25) for label in fm.LABELS[:5]),
        *(fm.get(label, C=2, nu=0.3) for label in fm.NU_LABELS[:3]),
    ],
    ids=repr,
)
def test_a_built_in_states_the_terms_that_are_in_its_builder(formulation, weights):
    data = blobs(rows=40, sample_weight=weights)
    stated, found = formulation.terms(data), svmqp.Formulation.terms(formulation, data)
    assert (found.features, found.scale, found.constant) == (None, 1, stated.constant)
    assert sorted(found.names) == sorted(stated.names)

    def table(terms):
        E = terms.E[:, np.argsort(terms.names)]
        numbers = terms.row, terms.upper, terms.lower, terms.target + terms.offset, terms.ridge
        rows = np.column_stack([*numbers, E])
        return rows[np.lexsort(np.round(rows, 9).T[::-1])], terms.q[np.argsort(terms.names)]

    for ours, theirs in zip(table(found), table(stated), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-14)


def test_a_conic_problem_has_no_terms():
    assert (
        Written(lambda data: cp.Problem(cp.Minimize(cp.norm(cp.Variable(2))))).terms(DATA) is None
    )


@pytest.mark.parametrize("backend", ["auto", "clarabel"])
def test_one_solve_builds_once_and_its_solution_needs_no_more(backend):
    calls = []

    def build(data):
        calls.append(data)
        return SPELLINGS["huber"](data)

    first = solve(build, backend, DATA)
    first.summary(), first.decision_function(DATA.X), terms_point(first)
    warm = solve(SPELLINGS["huber"], "native", DATA, start=first)
    assert len(calls) == 1
    assert pickle.loads(pickle.dumps(warm)).objective == pytest.approx(first.objective)


def test_a_fault_in_recognition_is_caught_in_the_users_problem(monkeypatch):
    arrays = Layout.arrays
    monkeypatch.setattr(Layout, "arrays", lambda self: arrays(self) | {"offset": np.full(40, 0.1)})
    solution = solve(SPELLINGS["hinge_with_pos"], "native", DATA)
    assert solution.status == "inaccurate"
    assert "in the problem as written" in solution.reason


def test_auto_is_native_unless_it_is_given_clarabels_options():
    build = SPELLINGS["hinge_with_pos"]
    assert solve(build, "auto", DATA).backend == "native"
    solution = solve(build, "auto", DATA, options={"tol_gap_rel": 1e-10, "tol_gap_abs": 1e-10})
    assert (solution.backend, solution.status) == ("clarabel", "optimal")


@pytest.mark.parametrize("name", ["l1_svm", "lasso"])
def test_a_wide_problem_with_no_penalty_is_solved_through_its_dual(name):
    rng = np.random.default_rng(0)
    X = sparse.csr_array(3 * rng.random((30, 1_200)) * (rng.random((30, 1_200)) < 0.1))
    data = svmqp.Dataset(X, np.arange(30) % 2 * 2 - 1)
    assert len(Written(SPELLINGS[name]).terms(data).q) <= 30
    solution, right = solve(SPELLINGS[name], "auto", data), by_clarabel(SPELLINGS[name], data)
    assert solution.status == "optimal", solution.reason
    assert solution.objective == pytest.approx(right.problem.value, rel=2e-8)
    np.testing.assert_allclose(solution.w, right.variables["w"].value, atol=1e-4)


@pytest.mark.parametrize("backend", ["native", "osqp"])
def test_a_squared_norm_is_a_sum_of_squares(backend):
    right = svmqp.solve(fm.Classification(1, "squared"), DATA)
    np.testing.assert_allclose(
        solve(squared_norms, backend, DATA).dual_coef, right.dual_coef, atol=1e-6
    )
