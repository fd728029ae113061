"""A batch's solver and check, held against the ordinary solve and the ordinary check."""

import math
import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_iris, make_blobs

import svmqp
from svmqp import formulations as fm
from svmqp import multiclass
from svmqp.backends.native import batch_smo
from svmqp.checks.batch_gap import batch_gaps
from svmqp.checks.gap import bound_at
from svmqp.estimators import SVC
from svmqp.multiclass.solutions import Checked
from svmqp.multiclass.together import batch_of

FORMULATIONS = [fm.Classification(C, slack) for C in (0.01, 30) for slack in ("linear", "squared")]
CASES = ["tiny", "narrow", "wide", "sparse", "weighted", "repeated", "offset", "ovr"]


def parts_of(case):
    rows, width = {"tiny": (60, 3), "wide": (120, 150)}.get(case, (240, 6))
    X, y = make_blobs(rows, width, centers=4, cluster_std=5, random_state=1)
    weight = None
    if case == "sparse":
        X = sparse.csr_array(X * (X > 2))
    if case == "weighted":
        weight = np.random.default_rng(0).choice([0, 0.5, 1, 7], rows) * (y != 1)
    if case == "repeated":
        X[100:200] = X[:100]
    if case == "offset":
        X += 1e7
    data = svmqp.Dataset(X, y, svmqp.RBF(), weight)
    return multiclass.split(data, "ovr" if case == "ovr" else "ovo")


def solved(formulation, parts):
    batch = batch_of(formulation, parts, list(range(len(parts.subproblems))))
    return batch, *batch_smo.solve_batch(batch, math.inf)[:2]


@pytest.mark.parametrize("formulation", FORMULATIONS, ids=repr)
@pytest.mark.parametrize("case", CASES)
def test_a_batch_hands_back_the_optimum_that_the_ordinary_solve_finds(case, formulation):
    parts = parts_of(case)
    solutions = multiclass.solve_each(formulation, parts)
    assert all(isinstance(each, Checked) for each in multiclass.results_of(solutions))
    predictor = multiclass.assemble(parts, solutions)
    f = predictor.decisions(parts.data.X)
    np.testing.assert_allclose(predictor.decisions(parts.data.X[:1]), f[:1], atol=1e-10)
    for p, (part, ours) in enumerate(zip(parts.subproblems, solutions, strict=True)):
        alone = svmqp.solve(formulation, part.data)
        assert (ours.status, ours.b) == ("optimal", predictor.b[p])
        assert ours.objective == pytest.approx(alone.objective, rel=1e-11)
        assert ours.b_interval == pytest.approx(alone.b_interval, abs=1e-8)
        assert ours.variables.keys() == alone.variables.keys()
        np.testing.assert_allclose(f[part.rows, p], alone.decision_function(part.data.X), atol=1e-8)


@pytest.mark.parametrize("formulation", FORMULATIONS, ids=repr)
@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("error", [0, 1e-6, 0.3])
def test_the_two_checks_find_the_same_gap(case, formulation, error):
    parts = parts_of(case)
    batch, u, b = solved(formulation, parts)
    u, b = (1 - error) * u, b + error
    gaps = batch_gaps(batch, u, b).gap
    for p, (part, own) in enumerate(
        zip(parts.subproblems, np.split(u, batch.starts[1:-1]), strict=True)
    ):
        bound = bound_at(formulation.terms(part.data), part.data.space, own, b[p : p + 1])
        assert gaps[p] == pytest.approx(bound.gap, rel=1e-6, abs=1e-11)


@pytest.mark.parametrize("slack", ["linear", "squared"])
@pytest.mark.parametrize("case", ["narrow", "wide", "sparse", "far apart", "warm"])
def test_large_problems_are_solved_on_fewer_terms_and_checked_on_all(case, slack, monkeypatch):
    X, y = make_blobs(1_200, 3 if case == "narrow" else 40, centers=3, random_state=1)
    if case == "sparse":
        X = sparse.csr_array(X * (X > 7))
    if case == "far apart":  # too far for single precision
        X[::2] += 1e3
    parts = multiclass.split(svmqp.Dataset(X, y, svmqp.RBF(0.002)), "ovo")
    start = multiclass.solve_each(fm.Classification(3, slack), parts) if case == "warm" else None
    sizes, solve_all = [], batch_smo._solve_all

    def counting(kernel, starts, *rest):
        sizes.extend(np.diff(starts))
        solve_all(kernel, starts, *rest)

    monkeypatch.setattr(batch_smo, "_solve_all", counting)
    formulation = fm.Classification(1, slack)
    solutions = multiclass.solve_each(formulation, parts, start=start)
    assert all(isinstance(each, Checked) for each in multiclass.results_of(solutions))
    assert max(sizes) < len(parts.subproblems[0].rows)
    for part, ours in zip(parts.subproblems, solutions, strict=True):
        alone = svmqp.solve(formulation, part.data)
        assert ours.objective == pytest.approx(alone.objective, rel=1e-10)


def test_a_row_far_from_the_margin_can_still_set_an_end_of_the_interval_for_b():
    """Every support vector is at its bound, so b is the middle of a wide interval."""
    sizes = [300, 300, 50, 300]
    X = np.repeat([[0, 0], [0.5, 0], [1.2, 0], [0, 4]], sizes, axis=0)
    X += 0.02 * np.random.default_rng(0).normal(size=X.shape)
    parts = multiclass.split(
        svmqp.Dataset(X, np.repeat([0, 1, 1, 2], sizes), svmqp.RBF(0.3)), "ovo"
    )
    formulation = fm.Classification(0.02)
    ours = multiclass.results_of(multiclass.solve_each(formulation, parts))[0]
    low, high = svmqp.solve(formulation, parts.subproblems[0].data).b_interval
    assert isinstance(ours, Checked)
    assert high - low > 0.5
    assert ours.b == pytest.approx((low + high) / 2, abs=1e-8)


@pytest.mark.parametrize("earlier", FORMULATIONS, ids=repr)
def test_a_start_at_another_cost_changes_nothing(earlier):
    parts, formulation = parts_of("weighted"), fm.Classification(1)
    warm = multiclass.solve_each(formulation, parts, start=multiclass.solve_each(earlier, parts))
    for ours, cold in zip(warm.results, multiclass.solve_each(formulation, parts), strict=True):
        assert isinstance(ours, Checked)
        np.testing.assert_allclose(ours.solution.dual_coef, cold.dual_coef, atol=1e-9)


def spoil(fault, batch, u, b):
    """Make the first problem's answer wrong."""
    own, upper = u[: batch.starts[1]], batch.terms.upper[: batch.starts[1]]
    free, idle = np.argmax((own > 0) & (own < upper)), np.argmax((own == 0) & (upper > 0))
    if fault == "b is off":
        b[0] += 1e-3
    elif fault == "b is NaN":
        b[0] = np.nan
    elif fault == "u is NaN":
        own[free] = np.nan
    elif fault == "u is 0":
        own[:] = 0
    elif fault == "the sum is not 0":
        own[free] += 1e-9
    elif fault == "outside the box":
        own[[free, idle]] += 1e-9, -1e-9
    else:
        own[[free, idle]] = 0, own[free]


@pytest.mark.parametrize(
    "fault",
    ["b is off", "b is NaN", "u is NaN", "u is 0", "the sum is not 0", "outside the box", "moved"],
)
def test_a_wrong_answer_is_caught_and_goes_to_the_ordinary_solve(fault, monkeypatch):
    parts, formulation, solve = parts_of("narrow"), fm.Classification(30), batch_smo.solve_batch

    def wrong(batch, seconds, start):
        u, b, steps = solve(batch, seconds, start)
        spoil(fault, batch, u, b)
        return u, b, steps

    monkeypatch.setattr(batch_smo, "solve_batch", wrong)
    first, *others = multiclass.results_of(multiclass.solve_each(formulation, parts))
    assert isinstance(first, svmqp.Solution)
    assert first.status == "optimal"
    assert all(isinstance(each, Checked) for each in others)


@pytest.mark.parametrize(
    ("formulation", "tol"),
    [(fm.Classification(math.inf), 1e-8), (fm.NuClassification(), 1e-8), (FORMULATIONS[0], 1e-30)],
)
def test_what_a_batch_cannot_do_has_the_ordinary_status(formulation, tol):
    parts = parts_of("tiny")
    results = multiclass.results_of(multiclass.solve_each(formulation, parts, tol=tol))
    for part, result in zip(parts.subproblems, results, strict=True):
        alone = svmqp.solve(formulation, part.data, tol=tol)
        assert (result.status, result.reason) == (alone.status, alone.reason)


def test_a_solution_is_built_only_when_it_is_asked_for():
    svc = pickle.loads(pickle.dumps(SVC().fit(*load_iris(return_X_y=True))))
    assert not any("solution" in vars(each) for each in multiclass.results_of(svc._solutions))
    assert svc.gap_ == max(solution.gap for solution in svc.solution_)
    assert svc.solution_[0] is svc.solution_[0]


def test_iris_needs_no_numba_and_has_the_same_digits_as_with_it():
    program = """
import sys
from sklearn.datasets import load_iris
from svmqp.estimators import SVC
from svmqp.linalg import jit
X, y = load_iris(return_X_y=True)
plain = SVC().fit(X, y).decision_function(X)
assert "numba" not in sys.modules
jit.njit(lambda: 0)()
assert (SVC().fit(X, y).decision_function(X) == plain).all()
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


@pytest.mark.parametrize("classes", [3, 8])
def test_a_batch_soon_leaves_hard_problems_to_the_ordinary_solve(classes):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400 * classes, 10)), np.arange(400 * classes) % classes
    parts = multiclass.split(svmqp.Dataset(X, y, svmqp.RBF()), "ovo")
    formulation = fm.Classification(100)
    batch = batch_of(formulation, parts, list(range(len(parts.subproblems))))
    u, b, steps = batch_smo.solve_batch(batch, math.inf)
    assert np.isnan(b).all()
    assert not u.any()
    assert steps.max() < 800  # less than one step for each term
    assert np.count_nonzero(steps) == math.ceil(len(batch) / 8)  # the rest are not tried
    if classes == 3:
        assert {each.status for each in multiclass.solve_each(formulation, parts)} == {"optimal"}
