"""The arithmetic under the proofs, against Python's fractions and decimals."""

import math
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq
from hypothesis import given
from hypothesis import strategies as st
from rational_problems import exactly, kernel_matrix
from scipy import sparse

import svmqp
from svmqp.proofs import rationals as q
from svmqp.proofs import semidefinite
from svmqp.proofs.kernels import gram_of


def table(K):
    return gram_of(svmqp.Dataset(K, np.arange(len(K)), svmqp.Precomputed()))


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_floats_become_whole_numbers_with_no_loss(values):
    exponent = q.common_exponent(np.array(values))
    whole = q.integers(np.array(values), exponent)
    assert [n * Fraction(2) ** exponent for n in whole] == [*map(Fraction, values)]


@given(st.fractions(), st.integers(-1200, 1200))
def test_rounding_goes_outward(number, exponent):
    number *= Fraction(2) ** exponent
    value = q.rational(number)
    lower, upper = q.outward(value, value)
    assert lower <= number <= upper <= math.nextafter(lower, math.inf)
    assert q.root_below(abs(value)) ** 2 <= abs(value) <= q.root_above(abs(value)) ** 2


@pytest.mark.parametrize("density", [0.04, 1])
@pytest.mark.parametrize(
    "kernel", [svmqp.Linear(), svmqp.Polynomial(3, 0.1, 0.7)], ids=["linear", "cubic"]
)
def test_rational_kernels_are_exact(kernel, density, monkeypatch):
    monkeypatch.setattr("svmqp.proofs.kernels._TILE", 16)
    random = np.random.default_rng(0)
    X = random.normal(size=(24, 20)) * (random.random((24, 20)) < density)
    data, u = svmqp.Dataset(sparse.csr_array(X), np.arange(24), kernel), random.normal(size=24)
    gram, K = gram_of(data), kernel_matrix(data)
    g, g_error = gram.times(q.rationals(u))
    assert (q.fractions(g).tolist(), g_error) == ((K @ exactly(u)).tolist(), 0)
    assert q.fractions(gram.diagonal).tolist() == K.diagonal().tolist()


@pytest.mark.parametrize("gamma", [1e-20, 0.3, 1e15])
def test_the_rbf_is_enclosed(gamma, monkeypatch):
    monkeypatch.setattr("svmqp.proofs.kernels._TILE", 4)
    random = np.random.default_rng(0)
    X, u = 1e9 + random.normal(size=(9, 2)), np.append(random.normal(size=8), 0)
    g, g_error = gram_of(svmqp.Dataset(X, u, svmqp.RBF(gamma))).times(q.rationals(u))
    decimals = np.vectorize(Decimal, otypes=[object])
    with localcontext(prec=80):
        apart = ((decimals(X)[:, None] - decimals(X)) ** 2).sum(axis=2)
        true = np.exp(-Decimal(gamma) * apart) @ decimals(u)
    assert abs(q.rationals(true) - g).max() <= g_error < fmpq(1, 10**33)


@pytest.mark.parametrize("rows", [8, 130])
def test_semidefinite_matrices_need_no_shift(rows):
    random = np.random.default_rng(0)
    X, Z = random.integers(-9, 9, (rows, 3)).astype(float), random.normal(size=(rows, 9))
    repeated = np.append(np.arange(rows), 0)
    assert table(X @ X.T).shift == 0
    assert table(np.zeros((rows, rows))).shift == 0
    assert table(svmqp.RBF(1)(Z, Z)[np.ix_(repeated, repeated)]).shift == 0


@pytest.mark.parametrize("rows", [8, 130])
@pytest.mark.parametrize("scale", [2.0**-300, 1, 2.0**300], ids=["tiny", "one", "huge"])
def test_one_wrong_bit_is_found(rows, scale):
    x = np.arange(1.0, rows + 1)
    K = np.outer(x, x)
    K[-1, -1] = np.nextafter(K[-1, -1], 0)
    assert 0 < table(scale * K).shift < 1e-12 * scale * K.trace()


def test_the_eigenvalue_bound_is_below_the_least_and_close():
    K = np.array([[2.0, 1, 0], [1, 2, 0], [0, 0, 5]])
    for least in (1, 0, -3):
        assert least - 1e-13 < semidefinite.least_eigenvalue(K + (least - 1) * np.eye(3)) < least


def test_a_negative_coef0_is_checked_and_kept_exact():
    kernel = svmqp.Polynomial(2, 1, -0.1)
    data = svmqp.Dataset(np.diag([3.0, 4, 5]), [0, 1, 2], kernel)
    gram = gram_of(data)
    assert gram.shift == 0
    assert q.fractions(gram.times(q.zeros(3) + 1)[0]).tolist() == [*kernel_matrix(data).sum(axis=1)]
    barely = svmqp.Dataset([1.0, 2], [0, 1], svmqp.Polynomial(1, 1, -1e-30))
    assert gram_of(barely).shift > 0
