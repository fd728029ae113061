"""The split into subproblems, and the predictor that predicts for them all."""

import pickle
from dataclasses import fields, replace

import numpy as np
import pytest
from fitted import clusters
from numpy.testing import assert_allclose, assert_array_equal

import svmqp
from svmqp import formulations as fm
from svmqp import multiclass
from svmqp.multiclass import fitting, voting
from svmqp.multiclass.subproblems import sides

KERNELS = {
    "linear": (svmqp.Linear(), 1e5),
    "rbf": (svmqp.RBF(0.5), 1e5),
    "monomials": (svmqp.Polynomial(2, 1e-4), 1e4),
    "poly": (svmqp.Polynomial(21, 0.001, 1), 0),
}


def fit(formulation, data, scheme, **settings):
    parts = multiclass.split(data, scheme)
    solutions = multiclass.solve_each(formulation, parts, **settings)
    return solutions, multiclass.assemble_with_unit_margin(parts, solutions)


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("scheme", multiclass.SCHEMES)
def test_decides_as_accurately_as_each_solution_solved_alone(name, scheme):
    (kernel, offset), (X, y), new = KERNELS[name], clusters(4), clusters(seed=1)[0]
    X, new = X + offset, new + offset
    _, predictor = fit(fm.Classification(), svmqp.Dataset(X, y, kernel), scheme=scheme)
    rebuilt = multiclass.Predictor(
        **{f.name: getattr(predictor, f.name) for f in fields(predictor)}
    )
    for f, b, (negative, positive) in zip(
        rebuilt.decisions(new).T, predictor.b, predictor.sides, strict=True
    ):
        rows = (y == positive) | (negative is None or y == negative)
        data = svmqp.Dataset(X[rows], y[rows] == positive, kernel)
        alone = svmqp.solve(fm.Classification(), data)
        assert_allclose(f, alone.decision_function(new), rtol=0, atol=1e-9)
        assert b == pytest.approx(alone.b, rel=1e-7)


@pytest.mark.parametrize("scheme", multiclass.SCHEMES)
def test_each_kernel_value_is_computed_once_across_many_tiles(scheme):
    entries = []

    def kernel(A, B):
        entries.append(len(A) * len(B))
        return svmqp.RBF(5)(A, B)

    X, y = clusters(4, rows=700)
    solutions, predictor = fit(fm.Classification(), svmqp.Dataset(X, y, kernel), scheme=scheme)
    assert entries == [700**2]
    decisions = predictor.decisions(X)
    assert len(entries) > 4
    assert sum(entries[1:]) == 700 * len(predictor.support)
    assert_allclose(decisions.T, [s.decision_function(X) for s in solutions], atol=1e-12)


@pytest.mark.parametrize("scheme", multiclass.SCHEMES)
def test_scaling_keeps_coefficients_and_weights_in_step(scheme):
    X, y = clusters()
    _, predictor = fit(fm.Classification(), svmqp.Dataset(X, y), scheme=scheme)
    scaled = predictor.scaled(np.array([2.0, 3.0, 5.0]))
    by_kernel = replace(scaled, weights=None, intercepts=scaled.b)
    for each in (scaled, by_kernel):
        assert_allclose(each.decisions(X), predictor.decisions(X) * [2, 3, 5], atol=1e-10)


def test_threads_change_nothing():
    data = svmqp.Dataset(*clusters(5, rows=400), svmqp.RBF())
    one, two = (fit(fm.Classification(), data, scheme="ovo", n_jobs=n)[1] for n in (1, 2))
    assert_array_equal(one.decisions(data.X), two.decisions(data.X))


def test_solutions_do_not_each_keep_a_copy_of_their_rows():
    X, y = clusters(10, rows=200, width=500)
    solutions, _ = fit(fm.Classification(), svmqp.Dataset(X, y), scheme="ovo")
    stored = pickle.dumps(solutions)
    assert len(stored) < 4 * X.nbytes
    assert_array_equal(pickle.loads(stored)[0].data.X, X[y < 2])


def test_labels_that_spell_numbers_are_in_numeric_order():
    X, y = clusters()
    labels = np.array(["-1", "2", "10"])
    _, predictor = fit(fm.Classification(), svmqp.Dataset(X, labels[y]), scheme="ovo")
    assert_array_equal(predictor.classes, labels)
    _, coded = fit(fm.Classification(), svmqp.Dataset(X, y), scheme="ovo")
    assert_array_equal(predictor.predict(X), labels[coded.predict(X).astype(int)])
    assert_array_equal(voting.votes(predictor.decisions(X), predictor.sides).sum(axis=1), 3)


def test_a_draw_favours_neither_class():
    decisions = np.array([[0.0, -1.0, -2.0], [1.0, -3.0, 0.5]])
    assert voting.votes(decisions, sides(3, "ovo")).tolist() == [[1.5, 1.5, 0], [1, 1, 1]]
    assert voting.winners(decisions, sides(3, "ovo")).tolist() == [1, 0]


def test_no_margin_outweighs_a_vote():
    assert voting.winners(np.array([[-1e-9, -1e-9, 1e300]]), sides(3, "ovo")).tolist() == [0]


def test_time_that_quick_subproblems_leave_goes_to_the_slow_one(monkeypatch):
    clock, limits = [0.0], []

    def solve(formulation, data, *, time_limit, **settings):
        solution = svmqp.solve(formulation, data)
        limits.append(time_limit)
        if len(limits) > 1:
            return solution
        clock[0] += time_limit
        return replace(solution, status="limit", gap=1.0)

    monkeypatch.setattr(fitting, "solve_allowing_no_margin", solve)
    monkeypatch.setattr(fitting, "clock", lambda: clock[0])
    parts = multiclass.split(svmqp.Dataset(*clusters()), "ovo")
    solutions = multiclass.solve_each(fm.Classification(), parts, time_limit=9, n_jobs=1)
    assert limits == [3, 3, 3, 6]
    assert {solution.status for solution in solutions} == {"optimal"}
