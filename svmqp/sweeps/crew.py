"""Solver processes under supervision: one that hangs or crashes is replaced, and costs one row.

They are plain subprocesses. `multiprocessing` refuses children to a daemonic process, such as a
Dask worker, and its pools fail every pending task when one process dies.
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
from svmqp.sweeps.child import allowance, send
from svmqp.sweeps.outcome import Outcome
from svmqp.sweeps.plan import Batch, Plan

#: Solvers print, so the replies get a private copy of standard output before anything is imported.
_PROGRAM = """
import os, sys
replies = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)
sys.path[:] = sys.argv[1:]
from svmqp.sweeps.child import serve
serve(sys.stdin.buffer, replies)
"""
#: One thread each. More would oversubscribe the cores, and make sums depend on `n_jobs`.
_ONE_THREAD = {
    f"{library}_THREADS": "1"
    for library in (
        *("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "BLIS_NUM"),
        *("NUMBA_NUM", "RAYON_NUM", "VECLIB_MAXIMUM"),
    )
}
_ENDED = EOFError, OSError, pickle.UnpicklingError


@dataclass(frozen=True, repr=False)
class Parcel:
    """A pickled plan. Only the solver processes open it."""

    payload: bytes
    time_limit: float

    @classmethod
    def of(cls, plan: Plan) -> Parcel:
        from joblib import wrap_non_picklable_objects

        try:  # the wrapper sends by value what was defined in a script or a notebook
            payload = pickle.dumps(wrap_non_picklable_objects(plan, keep_wrapper=False))
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            raise InputError(
                f"a formulation, kernel or backend cannot be sent to another process ({error}); "
                "remove that attribute, or pass isolate=False."
            ) from None
        return cls(payload, plan.time_limit)


class DismissedError(RuntimeError):
    """The crew was closed while it had work."""


class Crew:
    """As many solver processes as there are threads calling `run`, each started when needed."""

    def __init__(self, parcel: Parcel) -> None:
        self._parcel = parcel
        self._lock = threading.Lock()
        self._idle: list[_Process] = []
        self._busy: set[_Process] = set()
        self._closed = False

    def run(self, batch: Batch) -> dict[int, Outcome]:
        outcomes = {}
        with self._lock:
            process = self._idle.pop() if self._idle else None
        try:
            for position in batch:
                process = self._hired(process)
                outcomes[position] = process.run(position, follows=position != batch[0])
        finally:
            self._release(process, reusable=len(outcomes) == len(batch))
        if self._closed:  # a solver that was killed for that reason has not crashed
            raise DismissedError
        return outcomes

    def close(self) -> None:
        with self._lock:
            self._closed = True
            idle, busy, self._idle = self._idle, list(self._busy), []
        for process in busy:
            process.kill()  # its thread will notice, and release it
        for process in idle:
            process.close()

    def _hired(self, process: _Process | None) -> _Process:
        if process is not None and not process.alive:
            self._release(process, reusable=False)
            process = None
        with self._lock:
            if self._closed:
                raise DismissedError
            process = process or _Process(self._parcel)
            self._busy.add(process)
        return process

    def _release(self, process: _Process | None, *, reusable: bool) -> None:
        if process is None:
            return
        with self._lock:
            self._busy.discard(process)
            if reusable and not self._closed:
                self._idle.append(process)
                return
        process.close()


class _Process:
    def __init__(self, parcel: Parcel) -> None:
        self._parcel, self._has_plan, self._timed_out = parcel, False, False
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

    def run(self, position: int, *, follows: bool) -> Outcome:
        if not self._has_plan:
            self._send_plan()
        seconds, started = allowance(self._parcel.time_limit), time.perf_counter()
        timer = threading.Timer(seconds, self._stop)
        try:
            send(self._requests, (position, follows))
            pickle.load(self._replies)
            started = time.perf_counter()
            if math.isfinite(seconds):
                timer.start()
            outcome: Outcome = pickle.load(self._replies)
        except _ENDED:
            return self._lost(time.perf_counter() - started)
        finally:
            timer.cancel()
        if timer.is_alive():
            timer.join()  # if it fired just too late, the next job must find this process dead
        return outcome

    def kill(self) -> None:
        self._child.kill()
        self._child.wait()

    def close(self) -> None:
        self.kill()
        for stream in (self._requests, self._replies, self._log):
            with contextlib.suppress(OSError):
                stream.close()

    def _stop(self) -> None:
        self._timed_out = True
        self.kill()

    def _send_plan(self) -> None:
        try:
            send(self._requests, self._parcel.payload)
            complaint = pickle.load(self._replies)
        except _ENDED:
            raise RuntimeError(f"a solver process could not start: {self._end()}") from None
        if complaint is not None:
            raise InputError(
                f"a solver process cannot load a formulation, kernel or backend ({complaint}); "
                "define it in a module that can be imported, or pass isolate=False."
            )
        self._has_plan = True

    def _lost(self, seconds: float) -> Outcome:
        end = self._end()
        if self._timed_out:
            limit = self._parcel.time_limit
            reason = f"the solver was stopped, with no point, for passing the limit of {limit:g} s"
            return Outcome(status="limit", reason=f"{reason}; allow more time", solve_time=seconds)
        return Outcome(status="failed", reason=f"the solver crashed: {end}", solve_time=seconds)

    def _end(self) -> str:
        """How the process ended, and its last words."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(2)
        self.kill()
        code = self._child.returncode
        how = f"signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exit code {code}"
        self._log.seek(max(self._log.seek(0, os.SEEK_END) - 300, 0))
        lines = self._log.read().decode(errors="replace").strip().splitlines()
        return f"{how}, after printing {lines[-1]!r}" if lines else how
