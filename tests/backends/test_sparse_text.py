"""Wide, sparse rows with near-duplicates, on which no kernel matrix may be formed."""

import functools
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from stated_terms import MODELS
from test_general_terms import native_bound

import svmqp
from svmqp import formulations as fm
from svmqp.backends.native import strategy


@functools.cache
def documents(rows):
    """Zipf's words in unit rows. A third are copies of others, with at most one word changed."""
    rng = np.random.default_rng(rows)
    words = rng.zipf(1.2, (rows, 20)) % (3 * rows)
    copies = np.flatnonzero(rng.random(rows) < 1 / 3)
    words[copies] = words[rng.zipf(1.5, len(copies)) % rows]
    words[copies[::2], 0] = rng.integers(0, 30, len(copies[::2]))
    X = sparse.csr_array((np.ones(words.size), (np.arange(words.size) // 20, words.ravel())))
    X = sparse.diags_array(X.power(2).sum(axis=1) ** -0.5) @ X
    f = X @ rng.normal(size=X.shape[1]) + 0.5 * rng.normal(size=rows)
    return X, np.where(f > np.median(f), 1.0, -1.0)


@pytest.fixture
def no_kernel(monkeypatch):
    monkeypatch.setattr(strategy, "decompose", None)


@pytest.mark.parametrize(
    "formulation",
    [
        fm.Classification(0.01),
        fm.Classification(1),
        fm.Classification(30),
        fm.Classification(1, "squared"),
        fm.Classification(100, "squared"),
        fm.Regression(1, 0.2),
        fm.Regression(1, 0, "squared"),
        fm.NuClassification(0.7),
        fm.OneClass(0.3),
    ],
    ids=repr,
)
def test_coordinate_descent_agrees_with_decomposition(formulation, monkeypatch):
    data = svmqp.Dataset(*documents(1_600), None, np.resize([1, 1, 0, 2.5], 1_600))
    monkeypatch.setattr(strategy, "_FEW_POINTS", 10**9)
    on_kernel = svmqp.solve(formulation, data)
    monkeypatch.setattr(strategy, "_FEW_POINTS", 0)
    monkeypatch.setattr(strategy, "decompose", None)
    for start in (None, on_kernel):
        solution = svmqp.solve(formulation, data, start=start)
        assert (solution.status, on_kernel.status) == ("optimal", "optimal")
        assert solution.objective == pytest.approx(on_kernel.objective, rel=2e-8)


@pytest.mark.parametrize("name", ["quantile", "huber", "no intercept", "three intercepts"])
def test_other_terms(name, no_kernel):
    data = svmqp.Dataset(*documents(1_600))
    assert native_bound(MODELS[name](data, 1.0), data).gap <= 1e-8


def test_memory_is_a_few_copies_of_the_data(no_kernel):
    X, y = documents(40_000)
    svmqp.solve(fm.Classification(), svmqp.Dataset(*documents(1_600)))  # so that nothing compiles
    tracemalloc.start()
    try:
        assert svmqp.solve(fm.Classification(), svmqp.Dataset(X, y)).status == "optimal"
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * (X.data.nbytes + X.indices.nbytes)


def test_a_limit_ends_it_with_a_true_gap():
    data = svmqp.Dataset(*documents(1_600))
    early = svmqp.solve(fm.Classification(), data, options={"max_iter": 3})
    optimum = svmqp.solve(fm.Classification(), data).objective
    assert early.status == "limit"
    assert early.objective * (1 - early.gap) <= optimum < early.objective
