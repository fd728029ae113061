"""A fit on worker processes that cannot hold the data, of which one is killed."""

import os
from functools import partial

import numpy as np
import pytest

distributed = pytest.importorskip("distributed")

from dask import array as da  # noqa: E402
from dask import delayed  # noqa: E402

from svmqp.estimators import SVC  # noqa: E402

CHUNKS, ROWS, FEATURES, MEMORY_LIMIT = 22, 24_000, 60, 250e6


def test_more_data_than_a_worker_holds_and_a_worker_killed(tmp_path):
    np.save(tmp_path / "X.npy", np.random.default_rng(0).normal(size=(ROWS, FEATURES)))

    def read(number):
        """Each chunk has the file's columns in another order. One read, mid-fit, is fatal."""
        if number == 7:
            with (tmp_path / "reads").open("a") as log:
                print(os.getpid(), file=log)
            if len((tmp_path / "reads").read_text().split()) == 4:
                os._exit(1)
        return np.roll(np.load(tmp_path / "X.npy"), number, axis=1)

    from_delayed = partial(da.from_delayed, shape=(ROWS, FEATURES), dtype=float)
    X = da.concatenate([from_delayed(delayed(read)(number)) for number in range(CHUNKS)])
    base = np.load(tmp_path / "X.npy")
    in_memory = np.vstack([np.roll(base, number, axis=1) for number in range(CHUNKS)])
    y = in_memory[:, 0] + np.random.default_rng(1).normal(size=len(in_memory)) > 0
    # Every chunk is read whole, but only one row in sixteen has weight, to keep the test quick.
    weight = (np.arange(len(y)) % 16 == 0).astype(float)
    assert X.nbytes > MEMORY_LIMIT

    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        memory_limit=MEMORY_LIMIT,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path,
    )
    with cluster, distributed.Client(cluster) as client:
        fit = SVC(kernel="linear").fit(X, y, weight)
        logs = client.run(lambda dask_worker: list(dask_worker.transfer_outgoing_log))

    readers = (tmp_path / "reads").read_text().split()
    assert len(readers) > 4
    assert readers[3] not in readers[4:]
    to_client = [sent["total"] for log in logs.values() for sent in log if sent["who"] is None]
    assert 0 < sum(to_client) < X.nbytes / 50
    expected = SVC(kernel="linear").fit(in_memory[::16], y[::16])
    assert fit.gap_ <= 1e-8
    assert fit.coef_ == pytest.approx(expected.coef_, abs=1e-9)
