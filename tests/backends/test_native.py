"""The automatic route: right across the range of C and ε, and on degenerate data."""

import functools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, sparse
from support import blobs, rational_bounds

import svmqp
from svmqp import formulations as fm
from svmqp.backends import Task
from svmqp.backends.native import strategy
from svmqp.backends.native.problem import Problem
from svmqp.runner.solve import started_from

KERNELS = {
    "linear": svmqp.Linear(),
    "rbf": svmqp.RBF(),
    "quadratic": svmqp.Polynomial(2, coef0=1),
    "cubic": svmqp.Polynomial(3),
}


@functools.cache
def cancer(scale, kernel):
    data = svmqp.load("breast-cancer", scale=scale)
    return svmqp.Dataset(data.X[::3, :12], data.y[::3], KERNELS[kernel])


@pytest.mark.parametrize("slack", ["linear", "squared"])
@pytest.mark.parametrize("C", [1e-3, 1, 1e3, 1e6])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("scale", ["none", "standard"])
def test_the_whole_range_of_cost_and_epsilon(scale, kernel, C, slack):
    data, formulation = cancer(scale, kernel), fm.Classification(C, slack)
    classifier = svmqp.solve(formulation, data)
    near_one, low = (svmqp.solve(formulation.as_regression(e), data) for e in (0.999999, 0.1))
    assert [classifier.status, near_one.status, low.status] == ["optimal"] * 3
    assert near_one.objective == pytest.approx((1 - 0.999999) ** 2 * classifier.objective, rel=2e-8)
    if kernel == "linear":
        for solution in (classifier, near_one, low):
            assert_proven(solution)


def assert_proven(solution):
    lower, upper = rational_bounds(solution)
    assert solution.status == "optimal", solution.reason
    assert upper - lower <= 1e-8 * upper
    assert solution.objective == pytest.approx(upper, rel=1e-8, abs=0)


@st.composite
def degenerate_data(draw, kernel=None):
    """Small integers, which make ties, b an interval, w = 0 and dependent rows all common."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows, width = draw(st.integers(2, 25)), draw(st.sampled_from([1, 2, 3, 40]))
    X = rng.integers(-2, 3, (rows, width)).astype(float)
    y = np.append(
        [1, -1], rng.choice([1, -1], rows - 2, p=draw(st.sampled_from([None, [0.9, 0.1]])))
    )
    if draw(st.booleans()):  # repeated and contradictory rows
        again = rng.integers(0, rows, rows)
        X, y = np.vstack([X, X[again]]), np.append(y, y[again] * rng.choice([1, 1, -1], rows))
    if draw(st.booleans()):
        X[:, -1] = 3
    X += draw(st.sampled_from([0, 0, 1e5]))
    weights = np.append([1, 1], rng.choice([0, 0.25, 1, 3], len(y) - 2))
    return svmqp.Dataset(X, y, kernel, draw(st.sampled_from([None, weights])))


@st.composite
def problems(draw, most=1e3):
    C = draw(st.sampled_from([c for c in (1e-3, 0.125, 1, 10, 1e3, 1e6) if c <= most]))
    classifier = fm.Classification(C, draw(st.sampled_from(["linear", "squared"])))
    epsilon = draw(st.sampled_from([None, None, 0.0, 0.25, 0.9]))
    return classifier if epsilon is None else classifier.as_regression(epsilon)


@settings(max_examples=250)
@given(degenerate_data(), problems())
def test_degenerate_data_is_solved_and_exact_arithmetic_agrees(data, formulation):
    assert_proven(svmqp.solve(formulation, data))


@settings(max_examples=150)
@given(degenerate_data(), problems(most=1e6), st.sampled_from([1e5, -3e4]))
def test_an_offset_changes_only_the_intercept(data, formulation, offset):
    if getattr(formulation, "epsilon", None) == 0:
        formulation = fm.Classification(formulation.C, formulation.slack).as_regression(0.999999)
    moved = svmqp.Dataset(sparse.csr_array(data.X + offset), data.y, None, data.sample_weight)
    first, second = svmqp.solve(formulation, data), svmqp.solve(formulation, moved)
    assert (first.status, second.status) == ("optimal", "optimal")
    assert second.objective == pytest.approx(first.objective, rel=2e-8)
    assert np.linalg.norm(first.w - second.w) <= first.w_error + second.w_error


@settings(max_examples=100)
@given(degenerate_data(svmqp.RBF(0.3)), problems())
def test_a_kernel_solve_matches_a_solve_on_its_factor(data, formulation):
    factored = svmqp.Dataset(data.features, data.y, None, data.sample_weight)
    first, second = svmqp.solve(formulation, data), svmqp.solve(formulation, factored)
    assert (first.status, second.status) == ("optimal", "optimal")
    assert first.objective == pytest.approx(second.objective, rel=1e-8)


@settings(max_examples=150)
@given(degenerate_data())
def test_a_hard_margin_is_infeasible_exactly_when_a_linear_program_says_so(data):
    kept = data.sample_weight > 0
    A = data.y[kept, None] * np.column_stack([(data.X - data.X[0])[kept], np.ones(kept.sum())])
    separable = optimize.linprog(0 * A[0], -A, -np.ones(len(A)), bounds=(None, None)).success
    solution = svmqp.solve(fm.Classification(math.inf), data)
    assert solution.status == ("optimal" if separable else "infeasible")


def test_raw_breast_cancer_is_separable():
    data = svmqp.load("breast-cancer")
    solution = svmqp.solve(fm.Classification(math.inf), data)
    assert solution.status == "optimal"
    assert (data.y * (data.X @ solution.w + solution.b)).min() == pytest.approx(1, abs=1e-9)


def test_integer_weights_are_repeated_rows():
    data, counts = blobs(kernel=svmqp.RBF()), np.resize([0, 1, 3, 2, 1], 30)
    weighted = svmqp.Dataset(data.X, data.y, svmqp.RBF(), counts)
    repeated = svmqp.Dataset(data.X.repeat(counts, axis=0), data.y.repeat(counts), svmqp.RBF())
    f = [
        svmqp.solve(fm.Classification(), d).decision_function(data.X) for d in (weighted, repeated)
    ]
    np.testing.assert_allclose(*f, atol=1e-12)


def test_a_wide_tube_gives_exactly_zero():
    solution = svmqp.solve(fm.Regression(epsilon=1.5), blobs())
    assert (solution.objective, solution.gap, solution.b_interval) == (0, 0, (-0.5, 0.5))
    assert not solution.w.any()
    assert not len(solution.support)


def test_where_float64_cannot_show_the_gap_it_says_so():
    X = blobs().X * 1e4
    solution = svmqp.solve(
        fm.Classification(1e6), svmqp.Dataset(X @ X.T, blobs().y, svmqp.Precomputed())
    )
    assert solution.status == "inaccurate"
    assert "float64" in solution.reason
    assert "scale the features" in solution.reason


@pytest.mark.parametrize("label", ["C", "R"])
@pytest.mark.parametrize(("C", "slack"), [(1, "linear"), (1e4, "linear"), (1, "squared")])
def test_rows_beyond_one_block_and_one_cache(label, C, slack):
    data = blobs(rows=1800, width=2, apart=3, kernel=svmqp.RBF(0.2))
    formulation = fm.get(label, C=C, epsilon=0.5, slack=slack)
    solution = svmqp.solve(formulation, data, options={"cache_mb": 1})
    on_factor = svmqp.solve(formulation, svmqp.Dataset(data.features, data.y))
    assert solution.status == "optimal"
    assert solution.objective == pytest.approx(on_factor.objective, rel=1e-8)


def test_too_many_free_rows_to_factor_are_left_to_smo(monkeypatch):
    data = blobs(rows=200, kernel=svmqp.RBF(5))
    exact = svmqp.solve(fm.Classification(10), data)
    monkeypatch.setattr(strategy, "_ALWAYS_FREE", 10)
    monkeypatch.setattr(strategy, "polish", None)
    assert svmqp.solve(
        fm.Classification(10), data, options={"cache_mb": 1e-3}
    ).objective == pytest.approx(exact.objective, rel=1e-8)


@pytest.mark.parametrize("kernel", [None, svmqp.RBF()])
@pytest.mark.parametrize("slack", ["linear", "squared"])
def test_a_start_from_another_problem_gives_the_same_answer(kernel, slack):
    data, classifier = blobs(rows=200, kernel=kernel), fm.Classification(2, slack)
    start = svmqp.solve(classifier, data)
    for formulation in (fm.Classification(50, slack), classifier.as_regression(0.3)):
        warm, cold = svmqp.solve(formulation, data, start=start), svmqp.solve(formulation, data)
        assert warm.objective == pytest.approx(cold.objective, rel=1e-11)
    partner = classifier.as_regression(0.99)
    assert svmqp.solve(partner, data, start=start).iterations <= 2
    with pytest.raises(svmqp.InputError, match="start was solved on 200 rows"):
        svmqp.solve(classifier, blobs(), start=start)


@pytest.mark.parametrize(
    ("name", "kernel", "C", "objective", "b", "support"),
    [
        ("heart_scale", svmqp.RBF(1 / 13), 1, 100.877291557, -0.4245077, (132, 107)),
        ("heart_scale", None, 1, 92.473374620, 1.0490969, (101, 88)),
        ("a1a", None, 0.05, 30.669385537, -0.8853463, None),
        ("a1a", svmqp.RBF(0.05), 1, 567.786756633, -0.4285148, None),
        ("svmguide1", None, 1, 376.376526589, -5.8735106, (380, 375)),
    ],
)
def test_published_optima(shared, name, kernel, C, objective, b, support):
    solution = svmqp.solve(fm.Classification(C), svmqp.load(shared / name, kernel=kernel))
    assert solution.gap <= 1e-12
    assert solution.objective == pytest.approx(objective, abs=1e-8)
    assert solution.b == pytest.approx(b, abs=1e-7)
    if support:
        assert (len(solution.support), (np.abs(solution.dual_coef) == C).sum()) == support


def test_a_constant_feature_that_centring_leaves_as_rounding():
    rng = np.random.default_rng(0)
    for _ in range(20):
        y, weight = 1000 + 100 * rng.normal(size=30), rng.choice([0.1, 1, 2, 3.7], 30)
        data = svmqp.Dataset(np.full(30, 3.0), y, sample_weight=weight)
        solution = svmqp.solve(fm.Regression(0.25, 10), data, tol=1e-12)
        assert (solution.status, solution.w[0]) == ("optimal", pytest.approx(0, abs=1e-9))


@pytest.mark.parametrize("slack", ["linear", "squared"])
def test_a_start_brings_its_values_only_where_they_still_hold(slack):
    data = blobs(kernel=svmqp.RBF(0.5), sample_weight=np.resize([1, 0, 2], 30))
    first = svmqp.solve(fm.Classification(4, slack), data)
    second = fm.Classification(2, slack).as_regression(0.5)
    task = started_from(first, Task(second, data, second.band(data), 1e-8))
    problem = Problem(task.terms, data.space)
    start = problem.start(task.start, task.start_values)
    np.testing.assert_allclose(start.rough, problem.product(start.u)[0], atol=1e-12)
    assert problem.start(task.start + 0.1, task.start_values).rough is None
    other = blobs(kernel=svmqp.RBF(0.6))
    assert started_from(first, Task(second, other, second.band(other), 1e-8)).start_values is None


def test_an_attempt_at_polishing_ends_after_a_few_rounds(monkeypatch):
    """On labels ±1, ν regression has so many ties that each round gains almost nothing."""
    from svmqp.backends.native import polish

    rounds, optimise = [], polish.optimise
    monkeypatch.setattr(polish, "optimise", lambda *args: rounds.append(1) or optimise(*args))
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6_000, 10))
    y = np.where(X[:, 0] + rng.normal(size=len(X)) > 1, 1.0, -1.0)
    assert svmqp.solve(fm.NuRegression(), svmqp.Dataset(X, y)).status == "optimal"
    assert len(rounds) < 20
