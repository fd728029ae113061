"""A time limit for solvers that have only an iteration limit."""

from __future__ import annotations

import math
import time
from collections.abc import Callable

from svmqp.core.backend import Answer, Task


def paced(task: Task, run: Callable[[int], Answer], trial: int, most: int) -> Answer:
    """Call `run` with an iteration limit, at most `most`, that fits before the task's deadline.

    Time a run of `trial` iterations. If it stops at that limit, start again with as many iterations
    as the remaining time allows. Repeat while that at least doubles the limit.
    """
    if math.isinf(task.deadline):
        return run(most)
    limit = min(trial, most)
    while True:
        started = time.perf_counter()
        answer = run(limit)
        if answer.outcome != "limit" or limit == most:
            return answer
        seconds_per_iteration = (time.perf_counter() - started) / limit
        affordable = task.seconds_left / seconds_per_iteration
        if affordable < 2 * limit:
            return answer
        limit = int(min(affordable, most))
