"""Turn a solver's answer into a point from which a walk can start.

A walk needs an exact optimum whose members are independent. A solver's answer is the exact optimum
of a band with slightly shifted edges. Singular steps make its members independent, and then a short
walk takes the shifts back to 0.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from svmqp.linalg.arrays import Floats
from svmqp.paths.line import ABOVE, BELOW, INSIDE, ON_HI, ON_LO, Line, States, members_of, pinned
from svmqp.paths.points import Points
from svmqp.paths.systems import system_for
from svmqp.paths.walker import Walker

#: A row this far from an edge is off it, whatever dust the solver left in its multiplier.
_CLEAR = 1e-5


def settled(
    points: Points, limits: Floats, ridge: Floats, u: Floats, f: Floats, tick: Callable[[], None]
) -> Walker:
    """A walker at the optimum of the band `limits`, from the nearby (u, f). Each step ticks."""
    n, states = len(u), _guess(limits, u, f + ridge * u)
    free = members_of(states)
    u = np.where(np.abs(states) == ON_HI, u, pinned(states, limits[2]))
    g = points.values(u)
    g += np.median((f - g[:n])[np.isfinite(limits[:2]).any(axis=0)])
    g[:n] += ridge * u

    independent = len(free) if ridge.any() else 0
    walker = Walker(system_for(points, ridge, free[:independent]), ridge, states, u, g)
    walker.follow(Line(limits, np.zeros_like(limits), 0.0), 0.0)
    for row in free[independent:]:
        tick()
        walker.enter(row, int(states[row]), "recovery", either_way=True)

    shift = _miss(limits, states, walker.f[:n])
    shifts = np.array([shift, shift, np.zeros(n)])
    walker.follow(Line(limits, -shifts, 0.0), -1.0, math.fsum(walker.u.tolist()))
    if not len(walker.system.members):
        walker.slide(1 if BELOW in states else -1)
    while walker.step():
        tick()
    walker.moves.clear()
    walker.norms.clear()
    return walker


def _guess(limits: Floats, u: Floats, f: Floats) -> States:
    lo, hi, cap = limits
    side, size = -np.sign(u), np.abs(u)
    beyond = side * (f - np.where(u > 0, lo, np.where(u < 0, hi, 0)))
    capped = (size >= (1 - 1e-12) * cap) | ((beyond > _CLEAR) & (size > cap / 2))
    idle = (size <= 1e-14 * size.max()) | ((beyond < -_CLEAR) & (size < 1e-6 * size.max()))
    return np.asarray(side * np.where(capped, 2, np.where(idle, 0, 1)), dtype=np.int8)


def _miss(limits: Floats, states: States, f: Floats) -> Floats:
    """How far each f is from the range that its state allows."""
    lo, hi, _ = limits
    least = np.select([states == BELOW, states <= INSIDE], [-np.inf, lo], hi)
    most = np.select([states == ABOVE, states <= ON_LO], [np.inf, lo], hi)
    return np.asarray(f - np.clip(f, least, most))
