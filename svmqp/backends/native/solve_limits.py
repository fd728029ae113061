"""The iterations and time that a solve may spend."""

from __future__ import annotations

from dataclasses import dataclass

from svmqp.linalg.jit import clock

#: The largest dense system that is factored at every step. More takes minutes and gigabytes.
MOST_DENSE = 5_000


@dataclass
class SolveLimits:
    #: On the `clock` that stands still during compilation.
    deadline: float
    max_iterations: int
    iterations: int = 0

    @property
    def overrun(self) -> str | None:
        """Which limit has been reached, if any."""
        if clock() >= self.deadline:
            return "time limit"
        return "iteration limit" if self.iterations >= self.max_iterations else None

    def step(self) -> bool:
        """Spend one iteration, if there is one to spend."""
        if self.overrun:
            return False
        self.iterations += 1
        return True
