"""Run batches on a `concurrent.futures` executor.

Every batch needs the sweep's plan, and an executor has no way to broadcast it. So the plan goes
into a temporary file. On its first batch, each worker reads that file and starts a `ProcessPool`,
whose processes do the solving. It closes the pool when the file is removed at the end of the sweep.
"""

from __future__ import annotations

import pickle
import tempfile
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Executor, as_completed
from pathlib import Path

from svmqp.core.errors import InputError
from svmqp.sweeps.job_result import JobResult, ResultStream
from svmqp.sweeps.plan import Batch, Plan
from svmqp.sweeps.process_pool import ProcessPool
from svmqp.sweeps.solver_process import PickledPlan

#: Each running sweep's pool, by its file. A worker has no other place to keep one between tasks.
_POOLS: dict[Path, ProcessPool] = {}
_POOLS_LOCK = threading.Lock()


def on_executor(executor: Executor, plan: Plan, batches: Sequence[Batch]) -> ResultStream:
    with tempfile.TemporaryDirectory(prefix="svmqp-") as folder:
        path = Path(folder) / "plan"
        path.write_bytes(pickle.dumps(PickledPlan.of(plan)))
        futures = []
        try:
            for batch in batches:
                futures.append(executor.submit(_run_on_worker, path, batch))
            for future in as_completed(futures):
                yield future.result()
        finally:
            for future in futures:
                future.cancel()
            path.unlink()
            _close_pool(path)  # if the workers are threads, their pool is in this process


def _run_on_worker(path: Path, batch: Batch) -> dict[int, JobResult]:
    with _POOLS_LOCK:
        if path not in _POOLS:
            if not path.exists():
                raise InputError(
                    f"the executor's workers cannot see {str(path.parent)!r}; set TMPDIR to a "
                    "folder that they share, or use a Dask client."
                )
            _POOLS[path] = ProcessPool(pickle.loads(path.read_bytes()))
            threading.Thread(target=_close_pool_when_removed, args=(path,), daemon=True).start()
        pool = _POOLS[path]
    return pool.run(batch)


def _close_pool_when_removed(path: Path) -> None:
    while path.exists():
        time.sleep(0.2)
    _close_pool(path)


def _close_pool(path: Path) -> None:
    with _POOLS_LOCK:
        pool = _POOLS.pop(path, None)
    if pool is not None:
        pool.close()
