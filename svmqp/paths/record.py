"""What is kept of a path: a few numbers for each event, from which any point can be rebuilt."""

from __future__ import annotations

import bisect
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from svmqp.linalg.arrays import Floats
from svmqp.paths.parametric_problem import States

Cause: TypeAlias = Literal["step", "singular", "recovery"]
#: A piece's s, and the coefficients of 1, τ and τ² in ‖w‖² at s + τ.
NormPiece: TypeAlias = tuple[float, float, float, float]


class StateChange(NamedTuple):
    """At `s`, a term goes from one state to another."""

    s: float
    term: int
    before: int
    after: int
    cause: Cause


@dataclass(eq=False)
class PathRecord:
    """The `states` at s = `start`, and their `changes` up to `end`. None if it never started."""

    start: float = np.nan
    end: float = np.nan
    states: States | None = None
    changes: list[StateChange] = field(default_factory=list)
    norms: list[NormPiece] = field(default_factory=list)
    recoveries: int = 0
    status: str = "complete"
    reason: str = ""
    #: The witness that no f meets the constraints beyond `end`, with an entry for each term.
    ray: Floats | None = None

    def states_at(self, s: float) -> States:
        assert self.states is not None
        states = self.states.copy()
        count = bisect.bisect(self.changes, s, key=lambda change: change.s)
        for change in self.changes[:count]:
            states[change.term] = change.after
        return states

    def squared_norms(self, s: Floats) -> Floats:
        """‖w‖², in the units of the parametric problem. It is constant before the start."""
        if not self.norms:
            return np.full(s.shape, np.nan)
        pieces = np.array(self.norms)
        index = np.maximum(np.searchsorted(pieces[:, 0], s, "right") - 1, 0)
        start, constant, linear, quadratic = pieces[index].T
        tau = np.maximum(s - start, 0)
        return np.asarray(np.maximum(constant + tau * (linear + tau * quadratic), 0))
