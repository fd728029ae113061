"""The native backend on terms that none of the paper's formulations has."""

import math
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import sparse
from stated_terms import LINEAR_ONLY, MODELS, WITH_ANY_KERNEL, noisy, outside_optimum

import svmqp
from svmqp import Loss, Terms
from svmqp.backends import Task
from svmqp.checks.gap import gap_bound
from svmqp.checks.zero_optimum import allowing_for_zero


def native_bound(terms, data):
    """The checked bound on the first answer that is good enough, or else on the last."""
    task = Task(svmqp.formulations.Classification(), data, None, 1e-8, terms=terms)
    for answer in svmqp.backends.get("native").answers(task):
        bound = gap_bound(terms, task.space, answer.u, answer.w, answer.z, task.tol)
        bound = allowing_for_zero(terms, task.space, bound, answer.z, task.tol)
        if bound is not None and bound.gap <= task.tol:
            break
    return bound


def assert_solved(name, data, C):
    terms = MODELS[name](data, C)
    bound = native_bound(terms, data)
    assert bound.gap <= 1e-8
    assert bound.point.value == pytest.approx(outside_optimum(terms, data), rel=1e-6)


@pytest.mark.parametrize("C", [0.01, 1, 100])
@pytest.mark.parametrize("kernel", [None, svmqp.RBF(), svmqp.Polynomial(2, coef0=1)], ids=repr)
@pytest.mark.parametrize("name", WITH_ANY_KERNEL)
def test_any_box_ridge_and_unpenalised_variables(name, kernel, C):
    weights = np.resize([1, 2, 1, 0, 0.5], 50)
    assert_solved(name, noisy(50, 3, kernel=kernel, sample_weight=weights), C)


@pytest.mark.parametrize("C", [0.1, 100])
@pytest.mark.parametrize("store", [np.round, sparse.csr_array], ids=["ties", "sparse"])
@pytest.mark.parametrize("name", LINEAR_ONLY)
def test_terms_on_the_weights_and_no_penalty(name, store, C):
    data = noisy(60, 5)
    assert_solved(name, svmqp.Dataset(store(data.X), data.y), C)


@pytest.mark.parametrize("name", MODELS)
def test_rows_enough_to_set_some_aside(name):
    data = noisy(4_000, 6)
    assert native_bound(MODELS[name](data, 1.0), data).gap <= 1e-8


@pytest.mark.parametrize("name", WITH_ANY_KERNEL)
def test_rows_beyond_one_block_of_a_kernel(name):
    data = noisy(2_200, 3, kernel=svmqp.RBF())
    assert native_bound(MODELS[name](data, 1.0), data).gap <= 1e-8


@pytest.mark.parametrize("noise", [1e-6, 1e-3, 1])
@pytest.mark.parametrize("name", MODELS)
def test_the_gap_encloses_the_optimum_from_any_point(name, noise):
    data, rng = noisy(40, 3), np.random.default_rng(0)
    terms = MODELS[name](data, 1.0)
    best = native_bound(terms, data)
    u, w, z = (
        values + noise * np.abs(values).max(initial=0) * rng.normal(size=len(values))
        for values in (best.pair.u, best.point.w.entries, best.point.z)
    )
    bound = gap_bound(terms, terms.space(data), u, w, z)
    assert bound.gap > 1e-3 * noise**2
    assert bound.pair.dual_value <= best.point.value * (1 + np.sign(best.point.value) * 1e-12)
    assert np.linalg.norm(bound.point.w.entries - best.point.w.entries) <= bound.w_error
    if not bound.point.violation:
        difference = bound.point.value - bound.pair.dual_value
        assert bound.point.difference == pytest.approx(difference, rel=1e-5, abs=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_an_exact_fit_with_no_penalty_is_optimal(seed):
    data = noisy(6, 10, seed)
    bound = native_bound(MODELS["no penalty"](data, 100.0), data)
    assert bound.gap <= 1e-8
    assert bound.point.value == pytest.approx(0, abs=1e-9)


def test_a_u_that_cannot_be_repaired_gives_no_bound():
    data = noisy(10, 2)
    terms = Terms.of(data, Loss(data.targets, -1, 1), prices={"b": 11})
    assert gap_bound(terms, terms.space(data), np.ones(10)) is None


@dataclass(frozen=True)
class ThroughOrigin(svmqp.Formulation):
    C: float

    def build(self, data):
        raise AssertionError("the native backend needs no builder")

    def terms(self, data):
        return Terms.of(data, Loss.hinge(data.signs, data.signs, self.C, variables={}))


def test_with_no_intercept_an_offset_changes_the_problem():
    apart = svmqp.solve(ThroughOrigin(math.inf), svmqp.Dataset([-2, 4], [-1, 1]))
    assert (apart.status, apart.w, apart.b) == ("optimal", pytest.approx([0.5]), 0)
    assert apart.decision_function([[10]]) == pytest.approx([5])
    assert (
        svmqp.solve(ThroughOrigin(math.inf), svmqp.Dataset([2, 8], [-1, 1])).status == "infeasible"
    )


@pytest.mark.parametrize(
    ("loss", "settings", "message"),
    [
        (Loss(0, 1, 0), {}, "not convex"),
        (Loss(0, 0, 1, -1), {}, "not convex"),
        (Loss(math.nan, 0, 1), {}, "not finite"),
        (Loss(np.zeros(3), 0, 1), {}, r"target has shape \(3,\); give one number, or 10"),
        (Loss(0, 0, 1), {"prices": {"rho": 1}}, "no Loss has a variable 'rho'"),
    ],
)
def test_bad_terms_are_refused(loss, settings, message):
    with pytest.raises(svmqp.InputError, match=message):
        Terms.of(noisy(10, 2), loss, **settings)


@pytest.mark.parametrize("C", [0.1, 10])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
@pytest.mark.parametrize("name", ["elastic net", "squared elastic net", "w at least 0", "l1"])
def test_far_more_variables_than_rows(name, store, C):
    data = noisy(30, 400)
    assert_solved(name, svmqp.Dataset(store(data.X * (data.X > 1)), data.y), C)
