"""The gaps of the ν forms, held against P − D in `Fraction`s that shares nothing with them."""

import itertools
import math
import warnings
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

import svmqp
from svmqp import formulations as fm
from svmqp.checks.intercept import best_shifts
from svmqp.checks.least_nu import least_nu
from svmqp.core import limits
from svmqp.core.backend import Answer, Task
from svmqp.core.solution import model_of
from svmqp.runner.verify import verify

exactly = np.vectorize(Fraction, otypes=[object])


def problem(seed):
    """Ties, repeats, uneven weights, offsets and extreme scales, with ν at and near its ends."""
    random = np.random.default_rng(seed)
    rows, width = random.integers(2, 9), random.integers(1, 4)
    X = random.integers(-2, 3, (rows, width)) + random.choice([0, 1]) * random.random((rows, width))
    X = (X + random.choice([0, 0, 3, 1e3, 1e6])) * random.choice([1, 1, 1e-8, 1e8])
    y = np.append([-1.0, 1.0], random.choice([-1, 1], rows - 2))
    weight = np.append([1, 1], random.choice([0, 1, 1, 1, 2, 0.3, 1e-6, 1e4], rows - 2))
    kernel = svmqp.Linear() if seed % 2 else svmqp.Polynomial(2, 1.0, random.choice([0.0, 1.0]))
    if seed % 5 == 0:
        X, kernel = (
            random.integers(-3, 4, X.shape) + random.choice([0, 3, 1000]),
            svmqp.Precomputed(),
        )
        X = X @ X.T
    share = random.choice([1, 1, 0.999999, 0.5, 0.25, 1e-3, 1e-12, random.random()])
    if seed % 3 == 0:
        most = 2 * min(weight[y > 0].sum(), weight[y < 0].sum()) / weight.sum()
        formulation = fm.NuClassification(min(share * most, 1))
    elif seed % 3 == 1:
        formulation = fm.OneClass(share)
    else:
        formulation = fm.NuRegression(share, random.choice([1e-3, 1, 1e3]))
        y = random.integers(-3, 4, rows) / random.choice([1, 10]) + random.choice([0, 1e6])
    return formulation, svmqp.Dataset(X, y, kernel, weight * random.choice([1, 1, 1e-5]))


def filled(alpha, cap, total):
    """α in its box, with exactly this sum."""
    alpha = np.minimum(np.maximum(alpha, 0), cap)
    for i in np.argsort(-np.minimum(alpha, cap - alpha), kind="stable"):
        alpha[i] = min(max(alpha[i] + total - alpha.sum(), 0), cap[i])
    return alpha


def least(values, cap, total):
    """min Σ α_i values_i over such α."""
    result = 0
    for i in np.argsort(values):
        taken = min(cap[i], total)
        result, total = result + taken * values[i], total - taken
    return result


def features(data):
    """φ for the linear kernel or for (x·x′ + coef0)², with √2 to 100 digits."""
    X, root = exactly(data.X), Fraction(math.isqrt(2 * 10**200), 10**100)
    if data.kernel == svmqp.Linear():
        return X
    columns = [*X.T, *[0 * X[:, 0] + 1] * (data.kernel.coef0 > 0)]
    pairs = itertools.combinations_with_replacement(enumerate(columns), 2)
    return np.column_stack([a * b * (1 if i == j else root) for (i, a), (j, b) in pairs])


def exact_values(solution):
    """P at the solution's w, and D at a feasible point next to its u."""
    formulation, data = solution.formulation, solution.data
    w, u = exactly(model_of(solution).vector), exactly(solution.dual_coef)
    if data.kernel == svmqp.Precomputed():
        K = exactly(data.X)
        g, square = K @ w, w @ K @ w
    else:
        Phi = features(data)
        K, g, square = Phi @ Phi.T, Phi @ w, w @ w
    cap = Fraction(getattr(formulation, "C", 1)) * exactly(data.sample_weight)
    total, y = Fraction(formulation.nu) * cap.sum(), 0 * cap
    if isinstance(formulation, fm.OneClass):
        sides, spent = [(1, cap)], total
    elif isinstance(formulation, fm.NuRegression):
        sides, total, y = [(1, cap), (-1, cap)], total / 2, exactly(data.y)
        spent = min(total, u[u > 0].sum())
    else:
        sides = [(sign, cap * (data.y == sign)) for sign in (1, -1)]
        spent = total = min(total / 2, *(own.sum() for _, own in sides))
    u = sum(sign * filled(sign * u, own, spent) for sign, own in sides)
    primal = square / 2 - sum(least(sign * (g - y), own, total) for sign, own in sides)
    return primal, y @ u - u @ K @ u / 2


def solved(formulation, data, **settings):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", svmqp.Notice)
        return svmqp.solve(formulation, data, **settings)


def judged(formulation, data, u):
    task = Task(formulation, data, formulation.band(data), 1e-8)
    return verify(task, "test", Answer(dual_coef=u))


@pytest.mark.parametrize("seed", range(120))
def test_the_gap_and_w_error_cover_the_exact_gap(seed):
    formulation, data = problem(seed)
    best, random = solved(formulation, data), np.random.default_rng(seed)
    noise = np.abs(best.dual_coef).max() * random.normal(size=len(data))
    spoiled = [judged(formulation, data, best.dual_coef + size * noise) for size in (1e-9, 1e-4, 1)]
    for solution in [best, *spoiled]:
        primal, dual = exact_values(solution)
        assert primal >= dual
        assert 2 * (primal - dual) <= Fraction(solution.w_error) ** 2
        if solution.status == "optimal" and solution.witness is None and dual:
            assert primal - dual <= Fraction(1.001e-8) * abs(primal)
            assert solution.objective == pytest.approx(float(primal), rel=1e-7, abs=0)


@pytest.mark.parametrize("seed", [720, 1275])
def test_w_error_allows_for_rounding_in_a_kernel_that_cancels(seed):
    solution = solved(*problem(seed))
    assert solution.witness is not None
    assert -2 * exact_values(solution)[1] <= Fraction(solution.w_error) ** 2


@pytest.mark.parametrize("formulation", [fm.NuClassification(0.5), fm.OneClass(0.5)])
def test_a_gap_that_underflows_is_not_0(formulation):
    data = svmqp.Dataset(1e-170 * np.array([1, 2, 3, 4]), [-1, -1, 1, 1])
    wrong = judged(formulation, data, np.array([-1.0, 0, 0, 1]))
    assert wrong.status == "inaccurate"
    assert wrong.w_error >= 4e-170
    assert "scale the features" in wrong.reason


@pytest.mark.parametrize("positives", range(1, 7))
def test_the_largest_nu_is_accepted_as_its_message_prints_it(positives):
    data = svmqp.Dataset(np.arange(13), np.arange(13) < positives)
    with pytest.raises(svmqp.InputError, match="at most") as refusal:
        svmqp.solve(fm.NuClassification(1), data)
    most = float(str(refusal.value).split()[-1].rstrip("."))
    assert svmqp.solve(fm.NuClassification(most), data).status == "optimal"


@pytest.mark.parametrize("power", [1.0001, 1.9999, 2.0001])
@pytest.mark.parametrize("dual", [False, True])
def test_a_slack_power_next_to_1_or_2_is_solved(power, dual):
    data, primal = svmqp.load("paper-nonseparable"), fm.Classification(slack=power)
    solution = svmqp.solve(primal.dual() if dual else primal, data, tol=1e-6)
    whole = svmqp.solve(fm.Classification(slack=round(power)), data)
    assert solution.status == "optimal"
    assert solution.objective == pytest.approx(whole.objective, rel=1e-3)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_the_intercept_under_a_high_power_neither_overflows_nor_underflows(scale):
    y = scale * np.array([0.0, 1, 4])
    terms = fm.Regression(1, 0, slack=400).terms(svmqp.Dataset(np.zeros(3), y))
    assert best_shifts(terms, terms.target) == pytest.approx((2 * scale, 2 * scale))


def least_nu_of(data):
    return least_nu(fm.NuClassification(0.1).terms(data), data)


def test_a_row_of_weight_0_does_not_blur_the_least_nu():
    data = svmqp.Dataset([0, 1, 2, 3, 1e13], [-1, -1, 1, 1, 1], sample_weight=[1, 1, 1, 1, 0])
    assert least_nu_of(data) == 0


def test_the_least_nu_of_very_wide_data_needs_no_dense_copy():
    X = sparse.csr_array(([1.0] * 4, [5, 5, 7, 2**40], range(5)), shape=(4, 2**41))
    assert least_nu_of(svmqp.Dataset(X, [-1, 1, -1, 1], svmqp.RBF(1))) == 0.5


def test_no_margin_is_a_notice_even_if_the_kernel_is_too_large_to_factor(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CVXPY_KERNEL_ROWS", 3)
    x = np.array([[0], [2], [1], [3]])
    with pytest.warns(svmqp.Notice, match="give a larger nu, up to 1"):
        svmqp.solve(
            fm.NuClassification(0.1), svmqp.Dataset(x @ x.T, [0, 0, 1, 1], svmqp.Precomputed())
        )


def test_a_far_row_of_weight_0_does_not_make_the_classes_overlap():
    data = svmqp.Dataset(
        [-1, 5, 5 + 1e-7, 6, 1e9], [-1, -1, 1, 1, 1], sample_weight=[1, 1, 1, 1, 0]
    )
    assert solved(fm.NuClassification(0.1), data).witness is None
    hard, ray = fm.Classification(math.inf), Answer(ray=np.array([0, -1.0, 1, 0, 0]))
    assert verify(Task(hard, data, hard.band(data), 1e-8), "test", ray).status == "failed"


def test_a_plain_gap_that_underflows_is_not_0():
    data = svmqp.Dataset([1, 2, 3], [1e-170, 2e-170, 3e-170])
    assert judged(fm.Regression(1, 0, "squared"), data, np.zeros(3)).status == "inaccurate"
