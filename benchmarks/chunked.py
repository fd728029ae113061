"""One problem on a local Dask cluster: its passes, and the bytes that the workers send."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any

import numpy as np
import report

from svmqp.estimators import SVC

FEATURES, CHUNK_ROWS = 50, 25_000


def chunked(folder: Path) -> None:
    from dask import array as da
    from distributed import Client, LocalCluster, wait

    report.say(f"\n## Dask, two workers, linear SVC on {FEATURES} features\n")
    report.say(
        "| Rows | MB of X | Passes | MB to the client | MB between workers | Seconds | Gap |"
    )
    report.say("|--:|--:|--:|--:|--:|--:|--:|")
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        memory_limit="1GB",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster) as client:
        for rows in (100_000, 400_000):
            rng = da.random.default_rng(0)
            X = rng.uniform(-1, 1, (rows, FEATURES), chunks=(CHUNK_ROWS, FEATURES))
            y = X.sum(axis=1) + rng.normal(0, 2, rows, chunks=CHUNK_ROWS) > 0
            X, y = client.persist([X, y])
            wait([X, y])
            before, started = _bytes_sent(client), time.perf_counter()
            fit = SVC(kernel="linear").fit(X, y)
            seconds = time.perf_counter() - started
            to_client, to_workers = (_bytes_sent(client) - before) / 1e6
            report.say(
                f"| {rows:,} | {X.nbytes / 1e6:,.0f} | {fit.n_iter_} | {to_client:.2f} "
                f"| {to_workers:.1f} | {seconds:.1f} | {fit.gap_:.0e} |"
            )


def _bytes_sent(client: Any) -> Any:
    """What the workers have sent to the client, and to each other."""
    logs = client.run(lambda dask_worker: list(dask_worker.transfer_outgoing_log)).values()
    transfers = [transfer for log in logs for transfer in log]
    to_worker = np.array([transfer["who"] is not None for transfer in transfers], dtype=int)
    return np.bincount(to_worker, [transfer["total"] for transfer in transfers], 2)
