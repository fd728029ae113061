"""The paths that only larger problems take. Nothing here is timed."""

import math
import os
import signal
import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from support import blobs
from threadpoolctl import threadpool_info, threadpool_limits

import svmqp
from svmqp import formulations as fm
from svmqp.backends.native import (
    interior_point,
    kernel_cache,
    kernel_sources,
    smoothed_start,
    strategy,
)
from svmqp.backends.native.problem import Problem
from svmqp.linalg import rbf_loops, threads


def test_the_kernels_exponential_is_right_to_rounding():
    x = -np.concatenate([np.linspace(0, 429, 20_001), np.logspace(-300, 0, 301)])
    values = np.append(x, [-1e3, -1e300, 1e-15])
    rbf_loops.powers_of_two(values, 1.0)
    np.testing.assert_allclose(values[:-3], [math.pow(2, v) for v in x], rtol=4e-16)
    assert values[-3:].tolist() == [0, 0, 1]


def test_the_single_precision_exponential():
    x = np.linspace(-59, 0, 5_001, dtype=np.float32)
    values = x.copy()
    rbf_loops.single_powers_of_two(values)
    np.testing.assert_allclose(values, 2.0 ** x.astype(float), rtol=3e-7)


def primal_and_dual(solution, K):
    """P and D of a classifier with linear slack, in plain NumPy."""
    data, u = solution.data, solution.dual_coef
    cost, g = solution.formulation.C * data.sample_weight, K @ u
    assert (data.y * u >= 0).all()
    assert (np.abs(u) <= cost).all()
    assert abs(u.sum()) <= 1e-12 * np.abs(u).sum()
    hinge = np.maximum(1 - data.y * (g + solution.b), 0)
    return u @ g / 2 + cost @ hinge, np.abs(u).sum() - u @ g / 2


def sparse_points(count, width, density):
    rng = np.random.default_rng(0)
    X = sparse.csr_array(rng.random((count, width)) * (rng.random((count, width)) < density))
    z = X @ rng.normal(size=width)
    return X, np.where(z + 0.3 * z.std() * rng.normal(size=count) > np.median(z), 1.0, -1.0)


@pytest.mark.parametrize(
    ("width", "density", "cache_mb"),
    [(3, 1, 1000), (40, 1, 1000), (40, 1, 22), (40, 1, 1), (80, 0.1, 1000), (900, 0.005, 1000)],
    ids=["narrow", "cached", "evicting", "uncached", "sparse", "very-sparse"],
)
def test_each_way_of_computing_rbf_rows(width, density, cache_mb, monkeypatch):
    X, y = sparse_points(2_600, width, density)
    data = svmqp.Dataset(X.toarray() if density == 1 else X, y, svmqp.RBF())
    norms = X.multiply(X).sum(axis=1)
    K = np.exp(-data.kernel.gamma * (norms[:, None] + norms - 2 * (X @ X.T).toarray()))
    monkeypatch.setattr(kernel_sources, "_WIDTH", 1_000)
    if width == 40:  # so that a cache is used from the start
        monkeypatch.setattr(kernel_cache, "COSTLY", 0)
    solution = svmqp.solve(fm.Classification(0.5), data, tol=1e-11, options={"cache_mb": cache_mb})
    assert solution.status == "optimal"
    assert primal_and_dual(solution, K) == pytest.approx([solution.objective] * 2, rel=1e-10)
    f = K[::7] @ solution.dual_coef + solution.b
    np.testing.assert_allclose(solution.decision_function(X[::7]), f, atol=1e-10)


def test_cheap_entries_are_cached_only_once_a_whole_matrix_of_them_has_been_used():
    data, every = blobs(rows=300, width=30, kernel=svmqp.RBF(0.02)), np.arange(300)
    source = kernel_sources.uncached_source(
        Problem(fm.Classification().terms(data), data.space).points
    )
    cache, K = kernel_cache._Cached(source, 300, 300), data.kernel(data.X, data.X)
    product, u, cached = cache.product_with(every), np.linspace(-1, 1, 150), []
    for _ in range(3):
        np.testing.assert_allclose(product(every[:150], u), u @ K[:150], atol=1e-4)
        cached.append(np.count_nonzero(cache._slot >= 0))
    assert cached == [0, 0, 150]


@pytest.mark.parametrize("slots", [100, 300])
def test_cached_rows_taken_from_their_mirror_image_are_right(slots, monkeypatch):
    monkeypatch.setattr(kernel_cache, "_MIRRORED", 0)
    monkeypatch.setattr(kernel_cache, "COSTLY", 0)
    data, rng = blobs(rows=300, width=30, kernel=svmqp.RBF(0.02)), np.random.default_rng(0)
    source = kernel_sources.uncached_source(
        Problem(fm.Classification().terms(data), data.space).points
    )
    tile, K = (
        kernel_cache._Cached(source, 300, slots).against(np.arange(300)),
        data.kernel(data.X, data.X),
    )
    for _ in range(20):
        wanted = rng.permutation(300)[:60]
        np.testing.assert_allclose(tile(wanted), K[wanted], atol=1e-5)


@pytest.mark.parametrize("store", [sparse.csr_array, sparse.csr_array.toarray])
@pytest.mark.parametrize("width", [4, 30])
@pytest.mark.parametrize("C", [0.01, 1, 1e4])
@pytest.mark.parametrize("label", ["C", "R"])
def test_setting_rows_aside_changes_nothing(store, width, C, label, monkeypatch):
    X, y = sparse_points(4_000, width, 0.4)
    order = np.argsort(y)
    data = svmqp.Dataset(store(X[order]), y[order], None, np.resize([1, 0, 5, 0.5], 4_000))
    formulation = fm.get(label, C=C, epsilon=0.3)
    smoothed = svmqp.solve(formulation, data, tol=1e-11)
    monkeypatch.setattr(smoothed_start, "_TALL", 50)
    sampled = svmqp.solve(formulation, data, tol=1e-11)
    monkeypatch.setattr(strategy, "_FEW_ENTRIES", 0)
    held = svmqp.solve(formulation, data, tol=1e-11)
    monkeypatch.setattr(interior_point, "_MAX_ROUNDS", 0)
    whole = svmqp.solve(formulation, data, tol=1e-11)
    for solution in (smoothed, sampled, held, whole):
        assert solution.status == "optimal"
        assert solution.objective == pytest.approx(whole.objective, rel=1e-11)


@pytest.mark.parametrize("kernel", [None, svmqp.RBF(0.1)])
def test_two_threads_give_the_same_answer(kernel, monkeypatch):
    monkeypatch.setattr(threads, "_WORTH_SHARING", 0)
    data = blobs(rows=3_000 if kernel else 40_000, width=30, kernel=kernel)
    before = threadpool_info(), threading.active_count()
    one, two = (svmqp.solve(fm.Classification(0.1), data, n_jobs=n) for n in (1, 2))
    assert (one.status, two.status) == ("optimal", "optimal")
    assert two.objective == pytest.approx(one.objective, rel=1e-13)
    assert (threadpool_info(), threading.active_count()) == before


def test_the_number_of_threads_follows_n_jobs_and_threadpoolctl():
    def workers():
        meeting = threading.Barrier(threads.count(), timeout=60)
        return set(
            threads.each(lambda _: (meeting.wait(), threading.get_ident())[1], range(2), 1e9)
        )

    with threadpool_limits(1):
        assert workers() == {threading.get_ident()}
        with threads.limited(2):
            assert len(workers()) == 2
    with pytest.raises(svmqp.InputError, match="n_jobs is 0"):
        svmqp.solve(fm.Classification(), blobs(), n_jobs=0)


def peak_megabytes(call):
    call()  # so that compilation is not counted
    tracemalloc.start()
    try:
        assert call().status == "optimal"
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def test_a_kernel_matrix_is_never_formed():
    data = blobs(rows=10_000, width=30, apart=6, kernel=svmqp.RBF())  # K would be 800 MB
    options = {"cache_mb": 100}
    assert peak_megabytes(lambda: svmqp.solve(fm.Classification(), data, options=options)) < 200


@pytest.mark.parametrize("kernel", [None, svmqp.RBF(0.1)])
def test_sparse_input_stays_sparse(kernel):
    rng = np.random.default_rng(0)
    columns = rng.integers(0, 500_000, 3_000)
    X = sparse.csr_array((np.ones(3_000), (np.arange(3_000) // 10, columns)))  # 1,200 MB if dense
    y = rng.choice([-1, 1], 300)
    assert (
        peak_megabytes(lambda: svmqp.solve(fm.Classification(), svmqp.Dataset(X, y, kernel))) < 60
    )


@pytest.mark.parametrize("kernel", [None, svmqp.RBF()])
def test_a_limit_returns_the_best_point_so_far_with_its_gap(kernel):
    data, formulation = blobs(rows=3_000, kernel=kernel), fm.Classification()
    optimum = svmqp.solve(formulation, data)
    early, later = (
        svmqp.solve(formulation, data, options={"max_iter": int(share * optimum.iterations)})
        for share in (0.2, 0.6)
    )
    assert (early.status, later.status) == ("limit", "limit")
    assert optimum.objective < later.objective < early.objective
    assert early.objective * (1 - early.gap) <= optimum.objective


ENDLESS = """
import numpy as np, svmqp
rng = np.random.default_rng(0)
data = svmqp.Dataset(rng.normal(size=(60_000, 5)), rng.choice([-1, 1], 60_000), svmqp.RBF(1))
small = svmqp.Dataset(data.X[:2_000], data.y[:2_000], data.kernel)
svmqp.solve(svmqp.formulations.Classification(), small)  # so that the signal meets no compilation
print("solving", flush=True)
svmqp.solve(svmqp.formulations.Classification(1e5), data, n_jobs=2)
"""


@pytest.mark.skipif(os.name != "posix", reason="it sends a POSIX signal")
def test_ctrl_c_stops_a_solve_that_would_take_hours():
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)" + ENDLESS
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        try:
            assert process.stdout.readline() == "solving\n"
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(3)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=120)[1].endswith("KeyboardInterrupt\n")
        finally:
            process.kill()


COUNT_COMPILATIONS = """
import svmqp
from numba.core import event
with event.install_recorder("numba:compile") as compilations:
    for kernel in (None, svmqp.RBF()):
        svmqp.study(svmqp.load("breast-cancer", kernel=kernel), backends="native")
print(len(compilations.buffer))
"""


def test_a_second_run_compiles_nothing(tmp_path):
    settings = {"text": True, "env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}}
    command = [sys.executable, "-c", COUNT_COMPILATIONS]
    first, second = (int(subprocess.check_output(command, **settings)) for _ in range(2))
    assert first > 0
    assert second == 0
