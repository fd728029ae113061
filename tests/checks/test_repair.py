"""Making a dual point feasible where E is wide and sparse."""

import numpy as np
import pytest
from scipy import sparse

from svmqp.checks.repair import repaired
from svmqp.core.terms import NO_ROW, Terms


def wide_terms(columns, rows=3_000):
    """An L1 penalty on each column, below random rows. Also a u that is feasible."""
    rng = np.random.default_rng(0)
    X = sparse.random_array((rows, columns), density=30 / columns, rng=rng)
    E = sparse.vstack([X, sparse.eye_array(columns)], format="csr")
    u, ones = rng.uniform(-0.5, 0.5, rows + columns), np.ones(rows + columns)
    terms = Terms(
        row=np.append(np.arange(rows), np.full(columns, NO_ROW)),
        target=ones,
        offset=0 * ones,
        lower=-ones,
        upper=ones,
        ridge=0 * ones,
        weight=ones,
        E=E,
        q=E.T @ u,
        names=tuple(f"z{j}" for j in range(columns)),
    )
    return terms, u


@pytest.mark.parametrize("columns", [200, 20_000])
def test_a_noisy_point_is_repaired(columns):
    terms, u = wide_terms(columns)
    found = repaired(terms, u + 1e-6 * np.random.default_rng(1).normal(size=len(u)))
    assert terms.E.T @ found == pytest.approx(terms.q, abs=1e-13)
    assert found == pytest.approx(u, abs=1e-4)


def test_terms_with_no_row_are_completed():
    terms, u = wide_terms(20_000)
    assert terms.completed(np.where(terms.has_row, u, 0)) == pytest.approx(u, abs=1e-12)
