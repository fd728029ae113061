""" "Optimal" is true of the user's numbers as given, and of the numbers that are handed back.

The oracle works in exact rationals, and shares nothing with the checks.
"""

import math
from fractions import Fraction

import numpy as np
import pytest

import svmqp
from svmqp import formulations as fm

exactly = np.vectorize(Fraction, otypes=[object])


def primal_value(solution):
    """P at the w and b that were handed back."""
    data, formulation = solution.data, solution.formulation
    w, y = exactly(solution.w), exactly(data.y)
    f = exactly(data.X) @ w + Fraction(solution.b)
    miss = 1 - y * f if formulation.label == "C" else abs(y - f) - Fraction(formulation.epsilon)
    costs = Fraction(formulation.C) * exactly(data.sample_weight)
    return w @ w / 2 + costs @ np.maximum(miss, 0) ** formulation.power


def assert_honest(solution):
    optimum = svmqp.solve_exact(solution.formulation, solution.data)
    value = primal_value(solution)
    slack = Fraction(1.001 * solution.gap + 1e-15)
    assert value - optimum.objective <= slack * (value if optimum.objective else 1)
    assert solution.objective == pytest.approx(float(value), rel=float(slack) + 1e-13, abs=1e-300)
    assert sum((exactly(solution.w) - optimum.w) ** 2) <= Fraction(solution.w_error) ** 2
    if solution.status != "optimal":
        assert solution.status == "inaccurate"
        assert "float64" in solution.reason


def problem(seed, offsets, scales):
    rng = np.random.default_rng(seed)
    rows, width = rng.integers(2, 9), rng.integers(1, 3)
    X = rng.normal(size=(rows, width)).round(rng.choice([0, 3]))
    X = (X + rng.choice(offsets)) * rng.choice(scales)
    C, slack = rng.choice([0.01, 1, 1000]), str(rng.choice(["linear", "linear", "squared"]))
    weights = np.append([1, 1], rng.choice([0, 0.3, 1, 1, 2], rows - 2))
    if seed % 2:
        y = np.append([-1, 1], rng.choice([-1, 1], rows - 2))
        return fm.Classification(C, slack), svmqp.Dataset(X, y, None, weights)
    scale = rng.choice(scales)
    y = (rng.normal(size=rows).round(rng.choice([0, 3])) + rng.choice(offsets)) * scale
    epsilon = rng.choice([0.07, 0.41]) * scale
    return fm.Regression(C, epsilon, slack), svmqp.Dataset(X, y, None, weights)


@pytest.mark.parametrize("seed", range(200))
def test_the_gap_is_true_at_any_offset_and_scale(seed):
    formulation, data = problem(seed, [0, 1e4, 1e8, -1e8, 1.7e12], [1, 1, 1e-3, 1e3])
    assert_honest(svmqp.solve(formulation, data))


@pytest.mark.parametrize("seed", range(100))
def test_ordinary_data_stays_optimal(seed):
    solution = svmqp.solve(*problem(seed, [0, 10, 2000], [1, 0.1, 10]))
    assert solution.status == "optimal"
    assert_honest(solution)


@pytest.mark.parametrize("backend", ["native", "clarabel", "libsvm"])
@pytest.mark.parametrize(
    ("formulation", "X", "y"),
    [
        (fm.Regression(1000, 0.4), [0, 1], [1e8, 1e8 + 1]),
        (fm.Regression(1000, 0.4), [0, 1], [1.7e12, 1.7e12 + 1]),
        (fm.Classification(1000), [1e8, 1e8 + 3], [-1, 1]),
    ],
)
def test_a_large_intercept_is_judged_as_it_is_rounded(formulation, X, y, backend):
    solution = svmqp.solve(formulation, svmqp.Dataset(X, y), backend=backend)
    if backend == "native":
        assert_honest(solution)
        remedy = "centre the features" if max(X) > 1 else "centre the targets"
        assert solution.status == "optimal" or remedy in solution.reason
    elif solution.status == "optimal":
        assert_honest(solution)


def test_dual_coef_that_cannot_give_f_says_so():
    years = svmqp.Dataset([2000, 2001, 2003], [1, -1, 1], svmqp.Polynomial(3, 1, 1))
    solution = svmqp.solve(fm.Classification(), years)
    assert solution.decision_function(years.X) == pytest.approx([1, -1, 1], abs=1e-6)
    assert "dual_coef and b give f only to" in solution.reason
    assert "dual_coef" in str(solution)


@pytest.mark.parametrize("offset", [0, 1, 10, 100, 1e3, 1e4])
@pytest.mark.parametrize("degree", [2, 3, 4])
def test_dual_coef_gives_f_unless_the_reason_says_otherwise(degree, offset):
    X = np.random.default_rng(degree).normal(size=(12, 1)) + offset
    data = svmqp.Dataset(X, np.resize([1, -1, -1], 12), svmqp.Polynomial(degree, 1, 1))
    solution = svmqp.solve(fm.Classification(), data)
    f = (X @ X.T + 1) ** degree @ solution.dual_coef + solution.b
    if solution.status == "optimal" and "dual_coef" not in solution.reason:
        assert f == pytest.approx(solution.decision_function(X), abs=1e-5 * np.abs(f).max())
    else:
        assert offset >= 10


@pytest.mark.parametrize("nu", [1e-6, 1e-10, 1e-14, 1e-30])
def test_a_tiny_nu_has_its_objective_within_tol(nu):
    solution = svmqp.solve(fm.NuClassification(nu), svmqp.Dataset([0, 1, 3], [-1, 1, 1]))
    assert solution.status == "optimal"
    assert solution.objective == pytest.approx(-((3 * nu / 2) ** 2) / 2, rel=1e-8, abs=0)


@pytest.mark.parametrize("scale", [1e-100, 1e-160, 1e-200, 1e-310])
@pytest.mark.parametrize("label", ["C", "R", "nuC", "nuR", "O"])
@pytest.mark.parametrize("C", [1, 1e100])
def test_features_that_underflow_end_in_a_status(label, scale, C):
    data = svmqp.Dataset(np.array([1, 2, 3, 4]) * scale, [-1, -1, 1, 1])
    solution = svmqp.solve(fm.get(label, C=C), data)
    assert solution.status in {"optimal", "inaccurate", "failed"}
    assert solution.status == "optimal" or "scale the features" in solution.reason
    assert solution.status != "optimal" or math.isfinite(solution.objective)


class Halved(fm.Classification):
    def build(self, data):
        return fm.Classification(self.C / 2).build(data)


class HalvedBuilder:
    build = Halved.build


class HalvedByMixin(HalvedBuilder, fm.Classification):
    pass


@pytest.mark.parametrize("kind", [Halved, HalvedByMixin])
def test_a_subclass_with_its_own_builder_does_not_inherit_its_parents_partners(kind):
    data = svmqp.load("paper-nonseparable")
    right = svmqp.solve(fm.Classification(1), data).objective
    assert svmqp.solve(kind(2), data).objective == pytest.approx(right, rel=1e-7)
    with pytest.raises(svmqp.InputError, match="builder of its own"):
        kind(2).as_regression(0.9)
    assert kind.dual is not fm.Classification.dual
