"""The gap from sums over chunks bounds the error, and is not fooled by a wrong point."""

import math

import numpy as np
import pytest

pytest.importorskip("dask")

import svmqp
from svmqp import formulations as fm
from svmqp.core.solution import terms_point
from svmqp.distributed import gap
from svmqp.distributed.problem import TermRows


def solved(formulation, noise=1.0):
    """The terms written out, with the optimal x and u."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 3))
    y = np.sign(X[:, 0] + noise * rng.normal(size=60))
    point = terms_point(svmqp.solve(formulation, svmqp.Dataset(X, y)))
    terms = point.terms
    A, t = np.hstack([X[terms.row], terms.E]), terms.target + terms.offset
    rows = TermRows(A, t, terms.lower, terms.upper, terms.ridge, terms.weight)
    return rows, np.append(point.w, point.z), point.u


def sums_of(rows, x, u):
    halves = slice(25), slice(25, None)
    parts = [gap.gap_sums(TermRows(*(a[half] for a in rows)), x, u[half]) for half in halves]
    return gap.combined(parts)


def gap_of(rows, x, u):
    return gap.relative_gap(sums_of(rows, x, u), x, q=np.zeros(1), unit=1.0)


@pytest.mark.parametrize(
    "formulation", [fm.Classification(), fm.Classification(slack="squared"), fm.Regression()]
)
def test_the_gap_is_the_error_of_a_wrong_point(formulation):
    rows, x, u = solved(formulation)
    best, value = (p[:3] @ p[:3] / 2 + sums_of(rows, p, u).loss for p in (x, x + 0.01))
    assert gap_of(rows, x, u) < 1e-12
    assert gap_of(rows, x + 0.01, u) == pytest.approx((value - best) / value, rel=1e-6)


def test_multipliers_that_are_wrong_give_a_gap():
    rows, x, u = solved(fm.Classification())
    assert gap_of(rows, x, 0.99 * u) > 1e-3


def test_multipliers_that_miss_the_equality_give_no_bound():
    rows, x, u = solved(fm.Classification())
    assert gap_of(rows, x, np.where(u > 0, u * (1 - 1e-9), u)) == math.inf


def test_a_constraint_that_is_missed_counts():
    rows, x, u = solved(fm.Classification(math.inf), noise=0)
    assert gap_of(rows, x, u) < 1e-12
    assert gap_of(rows, 0.999 * x, u) > 0.0009
