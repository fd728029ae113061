"""Run batches on a Dask cluster."""

from __future__ import annotations

import uuid
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from distributed import Reschedule, WorkerPlugin, as_completed, get_worker

from svmqp.sweeps.crew import Crew, DismissedError, Parcel
from svmqp.sweeps.outcome import Outcome
from svmqp.sweeps.plan import Batch, Plan

if TYPE_CHECKING:
    from svmqp.sweeps.dispatch import Results


class _Station(WorkerPlugin):
    """The scheduler hands a plugin to each worker once, also to one that replaces a dead worker.

    Scattered data would be lost with the last worker that held it.
    """

    def __init__(self, parcel: Parcel) -> None:
        self.parcel = parcel

    def setup(self, worker: Any) -> None:
        self.crew = Crew(self.parcel)

    def teardown(self, worker: Any) -> None:
        self.crew.close()


def on_cluster(client: Any, plan: Plan, batches: Sequence[Batch]) -> Results:
    name, futures = f"svmqp-sweep-{uuid.uuid4().hex}", []
    client.register_plugin(_Station(Parcel.of(plan)), name=name)
    try:
        keys = [f"{name}-{batch[0]}" for batch in batches]
        futures = client.map(_run, batches, key=keys, station=name)
        for future in as_completed(futures, loop=client.loop):  # type: ignore[no-untyped-call]
            yield future.result()
            future.release()  # or it would be solved again if its worker died
    finally:
        if client.status == "running":
            client.cancel(futures)
            client.unregister_worker_plugin(name)


def _run(batch: Batch, station: str) -> dict[int, Outcome]:
    plugin = get_worker().plugins[station]
    assert isinstance(plugin, _Station)
    try:
        return plugin.crew.run(batch)
    except DismissedError:  # this worker is shutting down
        raise Reschedule from None
