"""Sweeps on real processes: the same values everywhere, and solvers and workers that die."""

import itertools
import multiprocessing
import sys
import threading
import types
from concurrent.futures import CancelledError, ProcessPoolExecutor, ThreadPoolExecutor

import pandas as pd
import pytest
from sweep_fakes import (
    CRASHES,
    HANGS,
    TWO_POINTS,
    CountsThreads,
    Gated,
    KillsItsWorker,
    Tracked,
    Treacherous,
    blobs,
    ended,
    solver_processes,
    values,
    wait_until,
    waiting_solver,
)

import svmqp
from svmqp import formulations as fm
from svmqp.testing import assert_optimal


def grid(**how):
    """More costs than fit one chain of warm starts, and a kernel that plain pickle refuses."""
    counts = ("C", 25), ("RD", 2)
    formulations = [fm.get(name, C=1 + k / 4, epsilon=0.5) for name, n in counts for k in range(n)]
    data = {"linear": blobs(), "own": blobs(lambda A, B: (1 + A @ B.T) ** 2)}
    frame = svmqp.sweep(formulations, data, ["osqp", "native"], 1e-6, warm_start=True, **how)
    return values(frame)


def assert_costs_only_its_row(**how):
    formulations = [fm.Classification(C) for C in (1, HANGS, CRASHES, 2)]
    frame = svmqp.sweep(formulations, TWO_POINTS, Treacherous(), time_limit=1, **how)
    assert list(frame.status) == ["optimal", "limit", "failed", "optimal"]
    assert "limit of 1 s" in frame.reason[1]
    assert "crashed" in frame.reason[2]
    assert "last words" in frame.reason[2]


@pytest.fixture(scope="module")
def serial():
    return grid()


@pytest.fixture
def client():
    """A new cluster for each test, since Dask does not always replace a worker that was killed."""
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    with cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


def test_two_cores_give_the_serial_values(serial):
    assert_optimal(serial)
    pd.testing.assert_frame_equal(grid(n_jobs=2), serial, check_exact=True)
    assert not solver_processes()


def test_a_hang_and_a_crash_cost_only_their_rows():
    assert_costs_only_its_row()
    assert not solver_processes()


def test_each_process_has_one_thread(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    with ThreadPoolExecutor(1) as executor:
        frame = svmqp.sweep(fm.Classification(), TWO_POINTS, CountsThreads(), executor=executor)
    assert frame.backend_status[0] == "1"
    assert not solver_processes()


def test_a_process_pool_gets_the_data_once_for_each_worker(tmp_path):
    log = tmp_path / "unpickled"
    formulations = [Tracked(log=str(log)), *(fm.Classification(C) for C in range(1, 12))]
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor:
        frame = svmqp.sweep(formulations, TWO_POINTS, Treacherous(), executor=executor)
        wait_until(lambda: not solver_processes())
    assert_optimal(frame)
    assert 1 <= len(log.read_text().split()) <= 2


def test_an_interruption_leaves_no_process_behind():
    def interrupt(done, total, text):
        if done:
            raise KeyboardInterrupt

    formulations = [fm.Classification(C) for C in (1, HANGS, HANGS, HANGS)]
    with pytest.raises(KeyboardInterrupt):
        svmqp.sweep(formulations, TWO_POINTS, Treacherous(), n_jobs=2, progress=interrupt)
    wait_until(lambda: not solver_processes())


def test_what_cannot_reach_a_process_is_bad_input(monkeypatch):
    backend = Treacherous()
    backend.lock = threading.Lock()
    with pytest.raises(svmqp.InputError, match=r"cannot be sent.*isolate=False"):
        svmqp.sweep(fm.Classification(), TWO_POINTS, backend)

    module = types.ModuleType("only_in_memory")
    module.Solver = type("Solver", (Treacherous,), {"__module__": module.__name__})
    monkeypatch.setitem(sys.modules, module.__name__, module)
    with pytest.raises(svmqp.InputError, match=r"only_in_memory.*isolate=False"):
        svmqp.sweep(fm.Classification(), TWO_POINTS, module.Solver())


def test_dask_gives_the_serial_values(client, serial):
    pd.testing.assert_frame_equal(grid(executor=client), serial, check_exact=True)
    assert not solver_processes()


def test_on_dask_a_hang_and_a_crash_cost_only_their_rows(client):
    workers = set(client.nthreads())
    assert_costs_only_its_row(executor=client)
    assert set(client.nthreads()) == workers


def test_dask_survives_a_worker_killed_in_mid_solve(client, tmp_path):
    log = tmp_path / "unpickled"
    costs = [2, 3, 4, HANGS, 5, 6, 7, 8, 9]
    formulations = [Tracked(log=str(log)), *map(fm.Classification, costs)]

    def kill():
        try:
            solver = waiting_solver(tmp_path)
            solver.parent().kill()
            wait_until(lambda: ended(solver))
        finally:
            (tmp_path / "open").touch()

    with ThreadPoolExecutor(1) as assassin:
        deed = assassin.submit(kill)
        frame = svmqp.sweep(formulations, TWO_POINTS, Gated(str(tmp_path)), executor=client)
        deed.result()
    assert_optimal(frame)
    assert list(frame.C) == [1, *costs]
    assert (tmp_path / "solves").read_text().split().count(f"{HANGS:g}") == 2
    # The two workers and the replacement each opened the data at most once.
    assert len(log.read_text().split()) <= 3


@pytest.mark.parametrize("warm_start", [False, True], ids=["single jobs", "one chain"])
def test_on_dask_a_solve_that_kills_every_worker_costs_only_its_row(client, warm_start):
    def allow_failures(count, dask_scheduler):
        before, dask_scheduler.allowed_failures = dask_scheduler.allowed_failures, count
        return before

    # With none allowed, the first death also loses the tasks that were waiting on that worker.
    before = client.run_on_scheduler(allow_failures, 0)
    formulations = [fm.Classification(C) for C in (1, CRASHES, 2, 3)]
    try:
        frame = svmqp.sweep(
            formulations, TWO_POINTS, KillsItsWorker(), executor=client, warm_start=warm_start
        )
    finally:
        client.run_on_scheduler(allow_failures, before)
    assert list(frame.status) == ["optimal", "failed", "optimal", "optimal"]
    assert "each Dask worker that took this solve died" in frame.reason[1]


def test_a_dask_client_closed_in_mid_sweep_leaves_nothing_behind(client, tmp_path):
    def plugins():
        on_workers = client.run(lambda dask_worker: list(dask_worker.plugins))
        on_scheduler = client.run_on_scheduler(
            lambda dask_scheduler: [*dask_scheduler.plugins, *dask_scheduler.worker_plugins]
        )
        names = itertools.chain(on_scheduler, *on_workers.values())
        return [name for name in names if name.startswith("svmqp")]

    assert not plugins()
    own = type(client)(client.scheduler.address, set_as_default=False)
    with ThreadPoolExecutor(1) as thread:
        sweeping = thread.submit(
            svmqp.sweep, fm.Classification(HANGS), TWO_POINTS, Gated(str(tmp_path)), executor=own
        )
        solver = waiting_solver(tmp_path)
        assert plugins()
        own.close()
        assert isinstance(sweeping.exception(timeout=60), CancelledError)
    wait_until(lambda: ended(solver) and not plugins())
