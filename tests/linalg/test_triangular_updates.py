"""The updates of a triangular factor, against the products that they stand for."""

import numpy as np
import pytest

from svmqp.linalg import triangular

A = np.random.default_rng(0).normal(size=(9, 5))
Q, R = np.linalg.qr(A)
x = np.arange(1.0, 6.0) / 10


def test_substitution_reads_only_the_corner():
    larger = np.pad(R, (0, 3), constant_values=np.nan)
    assert R.T @ triangular.forward_substitute(larger, x) == pytest.approx(x)
    assert R @ triangular.back_substitute(larger, x) == pytest.approx(x)


@pytest.mark.parametrize("position", range(5))
def test_deleting_a_column(position):
    factor, Qt = R.copy(), Q.T.copy()
    triangular.delete_column(factor, Qt, 5, position)
    assert Qt[:4].T @ np.triu(factor[:4, :4]) == pytest.approx(np.delete(A, position, axis=1))


def test_orthogonalising():
    vector = np.arange(9.0)
    along, rest = triangular.orthogonalise(Q.T.copy(), 3, vector)
    assert Q[:, :3] @ along + rest == pytest.approx(vector)
    assert rest @ Q[:, :3] == pytest.approx(0, abs=1e-14)


def test_an_outer_product_is_added_and_subtracted():
    factor = R * np.sign(R.diagonal())[:, None]
    triangular.add_outer_product(factor, x.copy())
    assert factor.T @ factor == pytest.approx(A.T @ A + np.outer(x, x))
    assert triangular.subtract_outer_product(factor, x)
    assert factor.T @ factor == pytest.approx(A.T @ A)


def test_a_subtraction_that_would_make_it_singular_is_declined():
    factor = R.copy()
    assert not triangular.subtract_outer_product(factor, R[0].copy())
    assert (factor == R).all()
