"""A band whose edges and costs move in a straight line, and where a row can stand in it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from svmqp.core.band import Band
from svmqp.core.dataset import Dataset
from svmqp.core.formulation import Formulation
from svmqp.linalg.arrays import Floats, Indices

#: A row's state. The rows on an edge are the *members*: only their u is free to move.
#:
#:     state   f < lo   f = lo     inside   f = hi      f > hi
#:     u       cap      [0, cap]   0        [−cap, 0]   −cap
BELOW, ON_LO, INSIDE, ON_HI, ABOVE = range(-2, 3)
States: TypeAlias = NDArray[np.int8]

Cause: TypeAlias = Literal["step", "singular", "recovery"]
#: s, a row, its state before and after, and what moved it.
Move: TypeAlias = tuple[float, int, int, int, Cause]


@dataclass(frozen=True, eq=False)
class Line:
    """The rows (lo, hi, cap) = `origin` + s·`rates`, for s up to `end`."""

    origin: Floats
    rates: Floats
    end: float

    def at(self, s: float) -> Floats:
        return self.origin + s * self.rates


@dataclass(frozen=True, eq=False)
class Piece:
    """f + τ·df for 0 ≤ τ ≤ `length`, at s + τ. Held-out rows come after the training rows."""

    s: float
    length: float
    f: Floats
    df: Floats


Watcher: TypeAlias = Callable[[Piece], None]


def limits(band: Band) -> Floats:
    """The rows (lo, hi, cap). Squared slack is a hard band with a `ridge` on its kernel."""
    cap = band.cost if band.power == 1 else np.where(band.weight > 0, np.inf, 0.0)
    return np.array([band.lo, band.hi, cap])


def ridge(band: Band) -> Floats:
    """What squared slack adds to the diagonal of K: 1/2C_i. Otherwise 0."""
    squared = (band.weight > 0) & (band.power == 2)
    return np.divide(0.5, band.cost, out=np.zeros(len(squared)), where=squared)


def members_of(states: States) -> Indices:
    return np.flatnonzero(np.abs(states) == ON_HI)


def pinned(states: States, cap: Floats) -> Floats:
    """The u of the rows that are not members, and 0 for those that are."""
    return np.where(states == BELOW, cap, np.where(states == ABOVE, -cap, 0.0))


def band_of(problem: Formulation, data: Dataset) -> Band:
    band = problem.band(data)
    assert band is not None
    return band
