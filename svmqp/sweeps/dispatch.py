"""Choose where the batches run: in this process, on local cores, on an executor or on Dask."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any, TypeAlias

from svmqp.core import validation
from svmqp.core.errors import InputError
from svmqp.linalg import threads
from svmqp.sweeps.executor import on_executor
from svmqp.sweeps.job_result import ResultStream
from svmqp.sweeps.plan import Batch, Plan
from svmqp.sweeps.process_pool import ProcessPool
from svmqp.sweeps.solver_process import PickledPlan
from svmqp.sweeps.worker import Worker

#: Runs these batches of a plan.
Dispatcher: TypeAlias = Callable[[Plan, Sequence[Batch]], ResultStream]


def dispatcher(n_jobs: int = 1, executor: Any = None, *, isolate: bool = True) -> Dispatcher:
    """The arguments are those of `sweep`."""
    n_jobs = validation.n_jobs(n_jobs) or 1
    if not isolate:
        if n_jobs != 1 or executor is not None:
            raise InputError(
                "`isolate=False` solves in this process; leave out n_jobs and executor."
            )
        return _in_this_process
    if executor is None:
        return partial(_on_cores, n_jobs)
    if n_jobs != 1:
        raise InputError(f"n_jobs is {n_jobs}, but an executor has its own workers; give only one.")
    if isinstance(executor, Executor):
        return partial(on_executor, executor)
    distributed = sys.modules.get("distributed")  # optional, and loaded if the caller has a client
    if distributed is not None and isinstance(executor, distributed.Client):
        from svmqp.sweeps.cluster import on_cluster

        return partial(on_cluster, executor)
    raise InputError(
        f"executor is {type(executor).__name__}; give a concurrent.futures executor, "
        "or a distributed.Client."
    )


def _in_this_process(plan: Plan, batches: Sequence[Batch]) -> ResultStream:
    worker = Worker(plan)
    for batch in batches:
        worker.prepare(batch[0])
        with threads.limited(1):
            results = {i: worker.run(i, warm=i != batch[0]) for i in batch}
        yield results


def _on_cores(n_jobs: int, plan: Plan, batches: Sequence[Batch]) -> ResultStream:
    from joblib import Parallel, delayed

    pool = ProcessPool(PickledPlan.of(plan))
    # Each thread only waits for its own solver process.
    parallel = Parallel(n_jobs, backend="threading", return_as="generator_unordered")
    with contextlib.closing(pool):
        stream = parallel(delayed(pool.run)(batch) for batch in batches)
        for results in stream:
            try:
                yield results
            except GeneratorExit:
                # joblib warns if its results are abandoned. On a closed pool, they end at once.
                pool.close()
                with contextlib.suppress(RuntimeError):
                    list(stream)
                raise
