"""What is kept of a walk: a few numbers for each event, from which any point can be rebuilt."""

from __future__ import annotations

import bisect
from dataclasses import dataclass, field

import numpy as np

from svmqp.linalg.arrays import Floats
from svmqp.paths.line import Move, States


@dataclass(eq=False)
class Record:
    """The states at `start`, and the moves up to `end`. Without `states`, no walk began."""

    start: float = np.nan
    end: float = np.nan
    states: States | None = None
    moves: list[Move] = field(default_factory=list)
    #: Each piece's s, and the coefficients of ‖w‖² in the distance from it.
    norms: list[tuple[float, float, float, float]] = field(default_factory=list)
    recoveries: int = 0
    status: str = "complete"
    reason: str = ""
    #: The witness that no f meets a hard band beyond `end`.
    ray: Floats | None = None

    def states_at(self, s: float) -> States:
        assert self.states is not None
        states = self.states.copy()
        for _, row, _, state, _ in self.moves[: bisect.bisect(self.moves, s, key=lambda m: m[0])]:
            states[row] = state
        return states

    def squared_norms(self, s: Floats) -> Floats:
        """‖w‖², in the units of the line. It is constant before the start."""
        if not self.norms:
            return np.full(s.shape, np.nan)
        pieces = np.array(self.norms)
        start, *terms = pieces[np.maximum(np.searchsorted(pieces[:, 0], s, "right") - 1, 0)].T
        tau = np.maximum(s - start, 0)
        return np.asarray(np.maximum(terms[0] + tau * (terms[1] + tau * terms[2]), 0))
