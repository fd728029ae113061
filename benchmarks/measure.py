"""Time, peak memory and the recomputed gap of one contender."""

from __future__ import annotations

import contextlib
import ctypes
import gc
import math
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from svmqp.backends import Answer, Backend, Task
from svmqp.linalg.jit import seconds_compiling

#: A contender runs until it has had this many runs or this many seconds.
MOST_RUNS, ENOUGH_SECONDS = 7, 3.0


@dataclass(frozen=True)
class Measurement:
    seconds: float
    #: The rise in resident memory during the first run. NaN except on Linux.
    megabytes: float
    runs: int
    result: Any


def measure(call: Callable[[], Any], clock: Callable[[], float] = time.perf_counter) -> Measurement:
    """The best of several runs, or the only run of a contender that is slow.

    A run that compiles or loads code is a warm-up, and does not count.
    """
    times: list[float] = []
    before, peak, result = _reset_peak(), math.nan, None
    while len(times) < MOST_RUNS and sum(times) < ENOUGH_SECONDS:
        result = None  # so that two results are never alive at once
        started, compiling = clock(), seconds_compiling()
        result = call()
        if seconds_compiling() > compiling:
            result, before = None, _reset_peak()
            continue
        times.append(clock() - started)
        peak = _status("VmHWM") if len(times) == 1 else peak
    return Measurement(min(times), peak - before, len(times), result)


@dataclass(frozen=True)
class Given(Backend):
    """Hands a peer's answer to the same check that ours gets."""

    answer: Answer

    def answers(self, task: Task) -> Iterator[Answer]:
        yield self.answer


def _reset_peak() -> float:
    gc.collect()
    with contextlib.suppress(OSError, AttributeError):
        ctypes.CDLL("libc.so.6").malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
        return _status("VmRSS")
    return math.nan


def _status(field: str) -> float:
    with contextlib.suppress(OSError):
        if found := re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text()):
            return int(found[1]) * 1024 / 1e6
    return math.nan
