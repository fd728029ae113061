"""What a path may spend."""

from __future__ import annotations

import math
import time

from svmqp.core import validation
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.core.solution import Solution
from svmqp.runner.solve import solve


class LimitError(Exception):
    """The path has used up its time, its steps or its memory. The message gives the remedy."""


class Budget:
    def __init__(self, rows: int, tol: float, time_limit: float | None, max_steps: int | None):
        self.tol = validation.positive("tol", tol)
        self.steps, self._started = 0, time.perf_counter()
        self._deadline = self._started + validation.time_limit(time_limit)
        self._most = 1_000 + 200 * rows if max_steps is None else max_steps
        if not validation.positive("max_steps", self._most).is_integer():
            raise InputError(f"max_steps is {max_steps:g}; give a whole number.")

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._started

    def tick(self) -> None:
        """Pay for one step."""
        if self.steps >= self._most:
            raise LimitError(f"it took all of its {self.steps:,} steps; raise max_steps")
        self.check_clock()
        self.steps += 1

    def check_clock(self) -> None:
        if time.perf_counter() >= self._deadline:
            raise LimitError("the time limit passed; allow more time")

    def solve(self, problem: Formulation, data: Dataset, seconds: float = math.inf) -> Solution:
        """A fresh solve, in the time that is left or in `seconds`, whichever is less."""
        left = max(min(self._deadline - time.perf_counter(), seconds), 1e-9)
        return solve(problem, data, tol=min(self.tol, 1e-10), time_limit=left)
