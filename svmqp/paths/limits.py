"""The time and the steps that a path may take."""

from __future__ import annotations

import math

from svmqp.core import validation
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.core.solution import Solution
from svmqp.display.words import plural
from svmqp.linalg.jit import clock
from svmqp.runner.solve import solve


class PathLimitError(Exception):
    """The path has used up its time, its steps or its memory. The message gives the remedy."""


class PathLimits:
    """Counts a path's steps and seconds, and raises `PathLimitError` when either runs out."""

    def __init__(self, rows: int, tol: float, time_limit: float | None, max_steps: int | None):
        self.tol = validation.positive("tol", tol)
        self.steps = 0
        self._started = clock()
        self._deadline = self._started + validation.time_limit(time_limit)
        self._max_steps = 1_000 + 200 * rows if max_steps is None else max_steps
        if not validation.positive("max_steps", self._max_steps).is_integer():
            raise InputError(f"max_steps is {max_steps:g}; give a whole number.")

    @property
    def seconds(self) -> float:
        """The time spent so far, apart from compilation."""
        return clock() - self._started

    def count_step(self) -> None:
        if self.steps >= self._max_steps:
            steps = plural(self.steps, "step")
            raise PathLimitError(f"it took all of its {steps}; raise max_steps")
        self.check_time()
        self.steps += 1

    def check_time(self) -> None:
        if clock() >= self._deadline:
            raise PathLimitError("the time limit passed; allow more time")

    def solve(self, formulation: Formulation, data: Dataset, seconds: float = math.inf) -> Solution:
        """A fresh solve, in the time that is left or in `seconds`, whichever is less."""
        left = max(min(self._deadline - clock(), seconds), 1e-9)
        return solve(formulation, data, tol=min(self.tol, 1e-10), time_limit=left)
