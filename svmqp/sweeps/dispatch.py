"""Where the batches run: here, on local cores, or on an executor."""

from __future__ import annotations

import contextlib
import pickle
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Executor, Future, as_completed
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from svmqp.core import validation
from svmqp.core.errors import InputError
from svmqp.linalg import threads
from svmqp.sweeps.crew import Crew, Parcel
from svmqp.sweeps.outcome import Outcome
from svmqp.sweeps.plan import Batch, Plan
from svmqp.sweeps.worker import Worker

#: Each batch's outcomes by position, as they come. Closing it stops the work.
Results: TypeAlias = Generator[dict[int, Outcome], None, None]
Dispatcher: TypeAlias = Callable[[Plan, Sequence[Batch]], Results]

#: An executor gives its workers no other place to keep a crew between tasks.
_CREWS: dict[Path, Crew] = {}
_CREWS_LOCK = threading.Lock()


def dispatcher(n_jobs: int = 1, executor: Any = None, *, isolate: bool = True) -> Dispatcher:
    n_jobs = validation.n_jobs(n_jobs) or 1
    if not isolate:
        if n_jobs != 1 or executor is not None:
            raise InputError("isolate=False solves in this process; leave out n_jobs and executor.")
        return _here
    if executor is None:
        return partial(_on_cores, n_jobs)
    if n_jobs != 1:
        raise InputError(f"n_jobs is {n_jobs}, but an executor has its own workers; give only one.")
    if isinstance(executor, Executor):
        return partial(_on_executor, executor)
    if "distributed" in sys.modules and isinstance(executor, sys.modules["distributed"].Client):
        from svmqp.sweeps.cluster import on_cluster

        return partial(on_cluster, executor)
    raise InputError(
        f"executor is {type(executor).__name__}; give a concurrent.futures executor, "
        "or a distributed.Client."
    )


def _here(plan: Plan, batches: Sequence[Batch]) -> Results:
    worker = Worker(plan)
    for batch in batches:
        worker.prepare(batch[0])
    with threads.limited(1):
        for batch in batches:
            yield {i: worker.run(i, follows=i != batch[0]) for i in batch}


def _on_cores(n_jobs: int, plan: Plan, batches: Sequence[Batch]) -> Results:
    from joblib import Parallel, delayed

    # Each thread only waits for its own solver process.
    parallel = Parallel(n_jobs, backend="threading", return_as="generator_unordered")
    with contextlib.closing(Crew(Parcel.of(plan))) as crew:
        results = parallel(delayed(crew.run)(batch) for batch in batches)
        try:
            while (outcomes := next(results, None)) is not None:
                yield outcomes
        finally:
            with warnings.catch_warnings():  # joblib remarks on the results that nobody took
                warnings.simplefilter("ignore", UserWarning)
                results.close()


def _on_executor(executor: Executor, plan: Plan, batches: Sequence[Batch]) -> Results:
    """The plan goes into a file that each worker reads once, and a task is only a batch."""
    with tempfile.TemporaryDirectory(prefix="svmqp-") as folder:
        path = Path(folder) / "plan"
        futures: list[Future[dict[int, Outcome]]] = []
        path.write_bytes(pickle.dumps(Parcel.of(plan)))
        try:
            futures += (executor.submit(_run_from_file, path, batch) for batch in batches)
            for future in as_completed(futures):
                yield future.result()
        finally:
            for future in futures:
                future.cancel()
            path.unlink()
            _dismiss(path)


def _run_from_file(path: Path, batch: Batch) -> dict[int, Outcome]:
    with _CREWS_LOCK:
        if path not in _CREWS:
            if not path.exists():
                raise InputError(
                    f"the executor's workers cannot see {str(path.parent)!r}; set TMPDIR to a "
                    "folder that they share, or use a Dask client."
                )
            _CREWS[path] = Crew(pickle.loads(path.read_bytes()))
            threading.Thread(target=_dismiss_when_gone, args=(path,), daemon=True).start()
        crew = _CREWS[path]
    return crew.run(batch)


def _dismiss_when_gone(path: Path) -> None:
    """An executor cannot tell all its workers that a sweep is over, but its file's removal can."""
    while path.exists():
        time.sleep(0.2)
    _dismiss(path)


def _dismiss(path: Path) -> None:
    with _CREWS_LOCK:
        crew = _CREWS.pop(path, None)
    if crew is not None:
        crew.close()
