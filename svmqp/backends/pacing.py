"""A time limit for solvers that have only an iteration limit."""

from __future__ import annotations

import math
import time
from collections.abc import Callable

from svmqp.core.backend import Answer, Task


def paced(task: Task, run: Callable[[int], Answer], trial: int, most: int) -> Answer:
    """Time a run of `trial` iterations, then allow as many as fit before the deadline."""
    cap = most if math.isinf(task.deadline) else min(trial, most)
    while True:
        started = time.perf_counter()
        answer = run(cap)
        affordable = cap * task.seconds_left / (time.perf_counter() - started)
        if answer.outcome != "limit" or cap == most or affordable < 2 * cap:
            return answer
        cap = int(min(affordable, most))
