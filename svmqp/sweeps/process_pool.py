"""A pool of solver processes, in which one that hangs or crashes is replaced."""

from __future__ import annotations

import threading

from svmqp.sweeps.job_result import JobResult
from svmqp.sweeps.plan import Batch
from svmqp.sweeps.solver_process import PickledPlan, SolverProcess


class PoolClosedError(RuntimeError):
    """The pool was closed before a batch was finished."""


class ProcessPool:
    """As many solver processes as there are threads calling `run`, each started when needed."""

    def __init__(self, plan: PickledPlan) -> None:
        self._plan = plan
        self._lock = threading.Lock()
        self._idle: list[SolverProcess] = []
        self._busy: set[SolverProcess] = set()
        self._closed = False

    def run(self, batch: Batch) -> dict[int, JobResult]:
        """Solve the batch's jobs in order, in one process for as long as that lives."""
        results = {}
        process = self._take()
        try:
            for position in batch:
                if not process.alive:
                    self._discard(process)
                    process = self._take(new=True)
                results[position] = process.run(position, warm=position != batch[0])
        except BaseException:  # after Ctrl-C, the process may be in the middle of a job
            self._discard(process)
            raise
        self._put_back(process)
        return results

    def close(self) -> None:
        with self._lock:
            self._closed = True
            busy = list(self._busy)
            idle, self._idle = self._idle, []
        for process in busy:
            process.kill()  # the thread that waits for it will notice, and close it
        for process in idle:
            process.close()

    def _take(self, *, new: bool = False) -> SolverProcess:
        """An idle process, or a `new` one, which holds no earlier solution to start from."""
        with self._lock:
            if self._closed:
                raise PoolClosedError
            process = SolverProcess(self._plan) if new or not self._idle else self._idle.pop()
            self._busy.add(process)
        return process

    def _put_back(self, process: SolverProcess) -> None:
        with self._lock:
            self._busy.remove(process)
            if not self._closed:
                self._idle.append(process)
                return
        process.close()
        raise PoolClosedError  # `close` has killed it, which its result would report as a crash

    def _discard(self, process: SolverProcess) -> None:
        with self._lock:
            self._busy.discard(process)
        process.close()
