"""One solver process, as its parent sees it. A hang or a crash becomes the result of that job.

It is a plain subprocess. `multiprocessing` refuses children to a daemonic process, such as a Dask
worker, and its pools fail every pending task when one process dies.
"""

from __future__ import annotations

import contextlib
import math
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass

from svmqp.core.errors import InputError
from svmqp.sweeps.job_result import JobResult
from svmqp.sweeps.plan import Plan
from svmqp.sweeps.process_main import seconds_until_killed, send

#: Solvers print, so the replies get a private copy of standard output before anything is imported.
_PROGRAM = """
import os, sys
replies = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)
sys.path[:] = sys.argv[1:]
from svmqp.sweeps.process_main import serve
serve(sys.stdin.buffer, replies)
"""
#: More threads would oversubscribe the cores, and make sums depend on `n_jobs`.
_ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "BLIS_NUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
    "RAYON_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
}
#: What an exchange of messages raises once the process has ended.
_PIPE_ERRORS = EOFError, OSError, pickle.UnpicklingError


@dataclass(frozen=True, repr=False)
class PickledPlan:
    """A plan on its way to the solver processes. Only they unpickle it."""

    content: bytes
    time_limit: float

    @classmethod
    def of(cls, plan: Plan) -> PickledPlan:
        from joblib import wrap_non_picklable_objects

        try:  # the wrapper sends by value what was defined in a script or a notebook
            content = pickle.dumps(wrap_non_picklable_objects(plan, keep_wrapper=False))
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            raise InputError(
                f"a formulation, kernel or backend cannot be sent to another process ({error}); "
                "remove that attribute, or pass `isolate=False`."
            ) from None
        return cls(content, plan.time_limit)


class SolverProcess:
    """Runs one job at a time. Once it is no longer `alive`, close it and start another."""

    def __init__(self, plan: PickledPlan) -> None:
        self._plan = plan
        self._has_plan = False
        self._timed_out = False
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  # it lives as long as the process
        self._child = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, *map(os.fspath, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | _ONE_THREAD,
            start_new_session=True,  # Ctrl-C is for the parent; here it would look like a crash
        )
        assert self._child.stdin is not None
        assert self._child.stdout is not None
        self._requests, self._replies = self._child.stdin, self._child.stdout

    @property
    def alive(self) -> bool:
        return self._child.poll() is None

    def run(self, position: int, *, warm: bool) -> JobResult:
        """As `Worker.run`, but the process is killed if it overruns the time limit."""
        if not self._has_plan:
            self._send_plan()
        seconds = seconds_until_killed(self._plan.time_limit)
        timer = threading.Timer(seconds, self._time_out)
        started = time.perf_counter()
        try:
            send(self._requests, (position, warm))
            pickle.load(self._replies)  # imports and compilation are done, and the clock starts
            started = time.perf_counter()
            if math.isfinite(seconds):
                timer.start()
            result: JobResult = pickle.load(self._replies)
        except _PIPE_ERRORS:
            return self._result_of_lost_job(time.perf_counter() - started)
        finally:
            timer.cancel()
        if timer.is_alive():
            timer.join()  # if it fired just too late, the next job must find this process dead
        return result

    def kill(self) -> None:
        self._child.kill()
        self._child.wait()

    def close(self) -> None:
        self.kill()
        for stream in (self._requests, self._replies, self._log):
            with contextlib.suppress(OSError):
                stream.close()

    def _time_out(self) -> None:
        self._timed_out = True
        self.kill()

    def _send_plan(self) -> None:
        try:
            send(self._requests, self._plan.content)
            error = pickle.load(self._replies)
        except _PIPE_ERRORS:
            raise RuntimeError(f"a solver process could not start: {self._how_ended()}") from None
        if error is not None:
            raise InputError(
                f"a solver process cannot load a formulation, kernel or backend ({error}); "
                "define it in a module that can be imported, or pass `isolate=False`."
            )
        self._has_plan = True

    def _result_of_lost_job(self, seconds: float) -> JobResult:
        how = self._how_ended()
        if self._timed_out:
            reason = (
                "the solver was stopped, with no point, for passing the limit of "
                f"{self._plan.time_limit:g} s; allow more time"
            )
            return JobResult(status="limit", reason=reason, solve_time=seconds)
        return JobResult(status="failed", reason=f"the solver crashed: {how}", solve_time=seconds)

    def _how_ended(self) -> str:
        """The signal or the exit code, and the last line that the process printed."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(2)
        self.kill()
        code = self._child.returncode
        how = f"signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exit code {code}"
        size = self._log.seek(0, os.SEEK_END)
        self._log.seek(max(size - 300, 0))
        lines = self._log.read().decode(errors="replace").strip().splitlines()
        return f"{how}, after printing {lines[-1]!r}" if lines else how
