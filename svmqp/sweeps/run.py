"""Solve a grid of formulations, backends and tolerances."""

from __future__ import annotations

import contextlib
import itertools
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from svmqp.core import validation
from svmqp.core.backend import Backend
from svmqp.core.dataset import Dataset
from svmqp.core.formulation import Formulation
from svmqp.runner.progress import Callback, reporter
from svmqp.sweeps import arguments
from svmqp.sweeps.checkpoint import Checkpoint
from svmqp.sweeps.dispatch import Dispatcher, dispatcher
from svmqp.sweeps.job_result import COLUMNS, JobResult
from svmqp.sweeps.plan import Job, Plan, parameters

if TYPE_CHECKING:
    import pandas as pd


def sweep(
    formulations: Formulation | Iterable[Formulation],
    data: Dataset | Mapping[str, Dataset],
    backends: str | Backend | Iterable[str | Backend] = "auto",
    tols: float | Iterable[float] = 1e-8,
    *,
    n_jobs: int = 1,
    executor: Any = None,
    time_limit: float | None = 60,
    retry: bool = True,
    options: Mapping[str, Any] | None = None,
    warm_start: bool = False,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: bool | Callback | None = None,
    isolate: bool = True,
) -> pd.DataFrame:
    """Solve every formulation on every data set, with every backend at every tolerance.

    Each solve runs in a supervised process with one thread, so that a hang or a crash costs only
    its row, and no value depends on `n_jobs` or `executor`. Formulations, kernels and backends must
    be picklable by cloudpickle, as those defined in a script or a notebook are.

    A kernel is factored once. Each process compiles a CVXPY problem once for each structure, and
    then only changes its parameters. For a formulation of your own, that needs its numbers in
    `cvxpy.Parameter`s, under CVXPY's DPP rules.

    Parameters
    ----------
    data : Dataset or mapping of str to Dataset
    n_jobs : int
        How many local processes to use; -1 is one for each core.
    executor : concurrent.futures.Executor or distributed.Client, optional
        Runs the solves instead. Each worker receives the data once. The workers of an `Executor`
        must see the same ``TMPDIR``. On Dask, the solves of a worker that dies run again elsewhere,
        and closing the client raises `CancelledError`.
    time_limit : float or None
        Seconds for each solve. A solver that overruns them by a tenth (1 s at least) is killed.
    retry : bool
        True reaches each tolerance as `solve` does, with headroom and retries. False sets the
        solver's own tolerances to it, and makes one attempt.
    options : mapping, optional
        Raw options for every backend, on top of its tolerances. They switch `retry` off.
    warm_start : bool
        Start the native backend from the previous formulation of the same kind, in chains of up
        to 24. Put neighbouring values of C and ε next to each other.
    checkpoint : path, optional
        A file that receives each row as it is finished. The same call resumes from it, and
        `n_jobs` and `executor` may change. A row that failed is kept: delete its line to solve it
        again.
    progress : bool or callable, optional
        Whether to show progress on standard error; by default, in a terminal or a notebook. A
        function is called with the solves done, the solves in all, and a few words.
    isolate : bool
        False solves in this process, for a debugger or a profiler, where nothing can be killed.

    Returns
    -------
    pandas.DataFrame
        A row for each solve, ordered by data, formulation, backend and tolerance as given. The
        columns are ``data``, ``formulation`` and its parameters, ``backend``, ``tol``, ``status``,
        ``backend_status``, ``objective``, ``gap``, ``w_error``, ``b``, ``iterations``,
        ``build_time``, ``solve_time`` and ``reason``. The status is a `Solution`'s, or
        "unsupported" where `solve` would refuse the combination.
    """
    formulations = arguments.checked_formulations(formulations)
    datasets = arguments.checked_datasets(data)
    backends = arguments.checked_backends(backends)
    tols = arguments.checked_tols(tols)
    seconds = validation.time_limit(time_limit)
    dispatch = dispatcher(n_jobs, executor, isolate=isolate)
    if options is not None or not retry:
        options = arguments.checked_options(options, backends)
    jobs = tuple(
        Job(*choice) for choice in itertools.product(datasets, formulations, backends, tols)
    )
    plan = Plan(datasets, jobs, seconds, options, warm_start=bool(warm_start))
    with reporter(progress) as report:
        stored = None if checkpoint is None else Checkpoint(checkpoint, plan)
        return _frame(plan, execute(plan, dispatch, report, stored))


def execute(
    plan: Plan, dispatch: Dispatcher, report: Callback, checkpoint: Checkpoint | None = None
) -> list[JobResult]:
    """The result of each job, in the plan's order."""
    done = dict(checkpoint.results) if checkpoint else {}
    # A chain of warm starts that was cut short runs again whole, so as to reach the same values.
    batches = [batch for batch in plan.batches() if not all(i in done for i in batch)]
    report(len(done), len(plan.jobs), "starting")
    if batches:
        plan.factor_kernels()
        with contextlib.closing(dispatch(plan, batches)) as stream:
            for results in stream:
                new = {i: result for i, result in results.items() if i not in done}
                done |= new
                if checkpoint:
                    checkpoint.add(new)
                job = plan.jobs[max(results)]
                latest = f"{job.data}: {job.formulation.label} on {job.backend_name}"
                report(len(done), len(plan.jobs), latest)
    return [done[i] for i in range(len(plan.jobs))]


def _frame(plan: Plan, results: Sequence[JobResult]) -> pd.DataFrame:
    import pandas as pd

    first = ["data", "formulation"]
    last = ["backend", "tol", *COLUMNS]
    parameter_columns = ["C", "epsilon", "slack"]
    rows = []
    for job, result in zip(plan.jobs, results, strict=True):
        row: dict[str, Any] = {"data": job.data, "formulation": job.formulation.label}
        for name, value in parameters(job.formulation).items():
            column = f"formulation_{name}" if name in first + last else name
            row[column] = value
            if column not in parameter_columns:
                parameter_columns.append(column)
        rows.append(row | {"backend": job.backend_name, "tol": job.tol} | result.row())
    return pd.DataFrame(rows, columns=first + parameter_columns + last)
