"""Run batches on a Dask cluster."""

from __future__ import annotations

import asyncio
import uuid
from collections.abc import Generator, Sequence
from concurrent.futures import CancelledError
from typing import Any

from distributed import (
    KilledWorker,
    Reschedule,
    SchedulerPlugin,
    WorkerPlugin,
    as_completed,
    get_worker,
)

from svmqp.sweeps.job_result import JobResult, ResultStream
from svmqp.sweeps.plan import Batch, Plan
from svmqp.sweeps.process_pool import PoolClosedError, ProcessPool
from svmqp.sweeps.solver_process import PickledPlan

_KILLED_WORKERS = JobResult(
    status="failed",
    reason="each Dask worker that took this solve died; give the workers more memory",
)


class _PoolPlugin(WorkerPlugin):
    """Gives each worker the plan and a pool of solver processes, also a worker that joins later.

    Scattered data would not do, since it is lost with the last worker that holds it.
    """

    def __init__(self, plan: PickledPlan) -> None:
        self.plan = plan

    def setup(self, worker: Any) -> None:
        self.pool = ProcessPool(self.plan)

    def teardown(self, worker: Any) -> None:
        self.pool.close()


class _CleanupPlugin(SchedulerPlugin):
    """Removes both plugins if the sweep's client closes or dies before it can do that itself."""

    def __init__(self, client_id: str, name: str) -> None:
        self.client_id = client_id
        self.name = name

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client != self.client_id:
            return
        scheduler.remove_plugin(self.name)
        if self.name in scheduler.worker_plugins:
            removal = scheduler.unregister_worker_plugin(None, self.name)
            asyncio.run_coroutine_threadsafe(removal, asyncio.get_running_loop())


def on_cluster(client: Any, plan: Plan, batches: Sequence[Batch]) -> ResultStream:
    name = f"svmqp-sweep-{uuid.uuid4().hex}"
    pools = _PoolPlugin(PickledPlan.of(plan))
    client.register_plugin(_CleanupPlugin(client.id, name), name=name)
    client.register_plugin(pools, name=name)
    try:
        lost = yield from _run_together(client, name, batches)
        for batch in lost:
            yield from _run_alone(client, name, batch)
    except Exception as error:
        if client.status != "running":  # what Dask then raises depends on its version
            raise CancelledError("the Dask client was closed before the sweep ended.") from error
        raise
    finally:
        if client.status == "running":
            client.unregister_worker_plugin(name)
            client.unregister_scheduler_plugin(name)


def _run_together(
    client: Any, name: str, batches: Sequence[Batch]
) -> Generator[dict[int, JobResult], None, list[Batch]]:
    """Yield the results, and return the batches that Dask gave up because their workers died."""
    keys = [f"svmqp-sweep-{uuid.uuid4().hex}" for _ in batches]
    futures = client.map(_run_on_worker, batches, key=keys, plugin=name)
    batch_of = dict(zip(futures, batches, strict=True))
    lost = []
    try:
        for future in as_completed(futures, loop=client.loop):  # type: ignore[no-untyped-call]
            try:
                yield future.result()
            except KilledWorker:
                lost.append(batch_of[future])
            future.release()  # or it would be solved again if its worker died
    finally:
        if client.status == "running":
            client.cancel(futures)
    return lost


def _run_alone(client: Any, name: str, batch: Batch) -> ResultStream:
    """Find which job of a lost batch kills workers, if any does.

    Dask blames every task that was waiting on a worker when it died. So the batch runs again with
    no other beside it, and if it is lost again, each of its jobs does.
    """
    lost = yield from _run_together(client, name, [batch])
    if not lost:
        return
    if len(batch) == 1:
        yield {batch[0]: _KILLED_WORKERS}
    else:
        for position in batch:
            yield from _run_alone(client, name, (position,))


def _run_on_worker(batch: Batch, plugin: str) -> dict[int, JobResult]:
    pools = get_worker().plugins[plugin]
    assert isinstance(pools, _PoolPlugin)
    try:
        return pools.pool.run(batch)
    except PoolClosedError:  # this worker is shutting down
        raise Reschedule from None
