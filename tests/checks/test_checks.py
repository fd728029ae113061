"""The checks, against backends that lie."""

import dataclasses
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import blobs, line, rational_bounds

import svmqp
from svmqp import formulations as fm
from svmqp.backends import Answer, Backend
from svmqp.checks import kkt
from svmqp.checks.gap import bound_at
from svmqp.checks.intercept import best_shifts
from svmqp.core.backend import Task


class Says(Backend):
    def __init__(self, *answers):
        self._answers = answers

    def answers(self, task):
        yield from self._answers


@settings(max_examples=100)
@given(
    st.sampled_from(["C", "R"]),
    st.sampled_from(["linear", "squared"]),
    st.floats(-7, 1).map(lambda exponent: 10**exponent),
    st.booleans(),
    st.integers(0, 1000),
)
def test_the_gap_and_the_error_bound_hold_for_any_point(label, slack, noise, own_w, seed):
    formulation, data = fm.get(label, C=2, epsilon=0.3, slack=slack), blobs()
    right, rng = svmqp.solve(formulation, data), np.random.default_rng(seed)
    u, w = right.dual_coef + noise * rng.normal(size=30), right.w + noise * rng.normal(size=3)
    wrong = svmqp.solve(
        formulation, data, backend=Says(Answer(dual_coef=u, w=w if own_w else None))
    )
    lower, upper = rational_bounds(wrong)
    assert wrong.objective == pytest.approx(upper, rel=1e-12)
    assert wrong.gap == pytest.approx((upper - lower) / upper, rel=1e-6, abs=1e-14)
    assert np.linalg.norm(wrong.w - right.w) <= wrong.w_error
    assert (wrong.status == "optimal") == (wrong.gap <= 1e-8)
    assert set(right.support) <= set(wrong.support) or noise > 1e-3


def test_a_tiny_objective_gets_no_absolute_pass():
    formulation = fm.Classification().as_regression(0.999999)
    solution = svmqp.solve(formulation, blobs(), backend=Says(Answer(dual_coef=np.zeros(30))))
    assert solution.objective < 1e-10
    assert (solution.status, solution.gap) == ("inaccurate", pytest.approx(1))


@pytest.mark.parametrize("u", [None, np.full(30, np.nan), np.full(30, 1e200)])
def test_no_usable_point_is_a_failure(u):
    solution = svmqp.solve(fm.Classification(), blobs(), backend=Says(Answer(dual_coef=u)))
    assert solution.status == "failed"
    with pytest.raises(svmqp.InputError, match="no decision function"):
        solution.decision_function(blobs().X)


def test_the_best_answer_is_kept_and_the_first_good_one_ends_the_solve():
    right = svmqp.solve(fm.Classification(), blobs()).dual_coef
    near, far, exact = (Answer(dual_coef=k * right, status=str(k)) for k in (0.99, 0.5, 1))
    assert (
        svmqp.solve(fm.Classification(), blobs(), backend=Says(near, far)).backend_status == "0.99"
    )
    assert (
        svmqp.solve(fm.Classification(), blobs(), backend=Says(far, exact, None)).status
        == "optimal"
    )


@pytest.mark.parametrize("kernel", [None, svmqp.RBF(1), lambda A, B: A @ B.T])
@pytest.mark.parametrize("ray", [[-1, 1, 0], [1, -1, 0], [0, 0, 0], [np.nan, 1, 0]])
def test_a_false_claim_of_infeasibility_is_not_believed(kernel, ray):
    data = line([0, 1e-6, 1], "-++", kernel=kernel)
    claim = Answer(ray=np.array(ray, dtype=float), status="infeasible", outcome="infeasible")
    assert svmqp.solve(fm.Classification(math.inf), data, backend=Says(claim)).status == "failed"


def test_a_point_outside_a_hard_tube_is_not_optimal():
    data, formulation = line([-1, 1, 1.5], "-++"), fm.Regression(math.inf, 0.2)
    right = svmqp.solve(formulation, data)
    lie = Answer(dual_coef=right.dual_coef, w=right.w * 0.999)
    assert right.status == "optimal"
    assert svmqp.solve(formulation, data, backend=Says(lie)).status == "inaccurate"


@pytest.mark.parametrize(
    ("weights", "ends"),
    [([1, 1, 2], (-1, 1)), ([0.25, 0.5, 0.75], (-1, 1)), ([0.1, 0.2, 0.1 + 0.2], (1, 1))],
)
def test_weights_tie_only_when_their_exact_sums_do(weights, ends):
    data = line([0, 0, 0], "--+", sample_weight=weights)
    terms = fm.Classification().terms(data)
    assert best_shifts(terms, terms.target) == ends


@pytest.mark.parametrize("field", ["x", "y"])
@pytest.mark.parametrize("change", [1.001, -1])
def test_kkt_residuals_notice_a_wrong_point(field, change):
    task = Task(fm.Classification(), blobs(), band=None, tol=1e-8)
    point = next(svmqp.backends.get("clarabel").answers(task)).conic
    wrong = dataclasses.replace(point, **{field: getattr(point, field) * change})
    assert kkt.residual(point)[1] < 1e-8
    assert kkt.residual(wrong)[1] > 1e-4


@pytest.mark.parametrize("slack", ["linear", "squared"])
@pytest.mark.parametrize("size", [3, 30, 300])
@pytest.mark.parametrize("C", [1e2, 1e4, 1e6])
def test_rounding_in_a_kernel_matrix_is_part_of_the_gap(C, size, slack):
    rng = np.random.default_rng(2)
    X, y = rng.integers(-size, size + 1, (40, 3)), rng.choice([-1, 1], 40)
    formulation, data = fm.Classification(C, slack), svmqp.Dataset(X @ X.T, y, svmqp.Precomputed())
    right = svmqp.solve(formulation, svmqp.Dataset(X, y))
    primal, dual = svmqp.solve(formulation, data), svmqp.solve(formulation.dual(), data)
    for solution in (primal, dual):
        assert solution.objective == pytest.approx(right.objective, rel=max(2 * solution.gap, 1e-8))
        assert solution.status == "optimal" or "float64" in solution.reason
    assert svmqp.compare(primal, dual).verdict != "fails"


def test_two_hinges_on_one_row_are_charged_for_its_rounding_only_once():
    """A tube of width 0 is the same loss as one term with a two-sided box."""
    rng = np.random.default_rng(0)
    data = svmqp.Dataset(rng.normal(size=(30, 5)), rng.normal(size=30), svmqp.RBF(1))
    form = fm.Regression(1e6, 0)
    solution = svmqp.solve(form, data, tol=1e-6)
    hinges, box = form.terms(data), svmqp.Terms.of(data, svmqp.Loss(data.y, -1e6, 1e6))
    b = np.array([solution.b])
    two, one = (
        bound_at(terms, data.space, terms.split(solution.dual_coef), b).safe_difference
        for terms in (hinges, box)
    )
    assert two == pytest.approx(one, rel=0.1, abs=0)
