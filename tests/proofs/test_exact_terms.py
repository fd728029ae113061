"""The proofs' terms are the formulation's own, without their rounding."""

import math
from fractions import Fraction

import numpy as np
import pytest
from rational_problems import band
from support import blobs, line

import svmqp
from svmqp import formulations as fm
from svmqp.proofs.exact_terms import exact_terms
from svmqp.proofs.rationals import floats, fraction

DATA = blobs(8, sample_weight=[0.1, 3, 0, 1, 0.7, 1, 0, 1 / 3])
EVERY_PROBLEM = pytest.mark.parametrize(
    "formulation",
    [
        fm.get(label, C=C, epsilon=epsilon, slack=slack)
        for label in fm.LABELS
        for C, epsilon, slack in [
            (0.3, 0.1, "linear"),
            (Fraction(1, 3), Fraction(2, 7), "linear"),
            (0.3, 0.1, "squared"),
            (math.inf, 0.1, "linear"),
        ]
    ],
    ids=repr,
)


@EVERY_PROBLEM
def test_they_round_to_the_terms_that_the_solvers_read(formulation):
    exact, terms = exact_terms(formulation, DATA), formulation.terms(DATA)
    assert (exact.row.tolist(), exact.hard) == (terms.row.tolist(), terms.hard)
    assert (terms.E == 1).all()
    assert not terms.q.any()
    assert floats(exact.target) == pytest.approx(terms.target + terms.offset, rel=1e-15)
    bound = floats(exact.cost) if exact.has_upper_bounds else np.inf
    assert np.where(exact.sign > 0, bound, 0) == pytest.approx(terms.upper, rel=1e-15)
    assert np.where(exact.sign < 0, -bound, 0) == pytest.approx(terms.lower, rel=1e-15)
    ridge = 0.5 / floats(exact.cost) if exact.power == 2 else 0
    assert terms.ridge == pytest.approx(ridge, rel=1e-15)


@EVERY_PROBLEM
def test_they_hold_the_users_own_numbers(formulation):
    exact, expected = exact_terms(formulation, DATA), set()
    for row, low, high, cost in band(formulation, DATA):
        expected |= {
            (row, sign, t, cost) for sign, t in [(1, low), (-1, high)] if abs(t) < math.inf
        }
    costs = [math.inf if exact.hard else fraction(cost) for cost in exact.cost]
    found = zip(exact.row, exact.sign, map(fraction, exact.target), costs, strict=True)
    assert set(found) == expected


def test_a_cost_that_underflows_keeps_its_sign_and_its_size():
    data = line([0, 1], "-+", sample_weight=[1e-300, 1e-300])
    exact = exact_terms(fm.Classification(1e-100), data)
    assert exact.sign.tolist() == [-1, 1]
    assert fraction(exact.cost[0]) == Fraction(1e-100) * Fraction(1e-300)


def test_having_the_same_terms_is_not_enough():
    class Mine(svmqp.Formulation):
        def build(self, data):
            return fm.Classification().build(data)

        def terms(self, data):
            return fm.Classification().terms(data)

    with pytest.raises(svmqp.InputError, match="no proof covers Mine"):
        exact_terms(Mine(), DATA)
