"""The optimality conditions, on terms in the solver's units.

Write s = t − g, where g holds w·φ + ridge·u. Then u is optimal if, for some z, s ≤ E·z wherever u
could rise, and s ≥ E·z wherever it could fall.
"""

from __future__ import annotations

import math

import numpy as np

from svmqp.core.terms import Terms
from svmqp.linalg.arrays import Floats, Mask, dense
from svmqp.linalg.jit import njit


def is_free(terms: Terms, u: Floats) -> Mask:
    """The terms whose u is strictly inside its box. One that has not left 0 does not count."""
    return np.asarray((u != 0) & (u > terms.lower) & (u < terms.upper))


def pulls(terms: Terms, u: Floats, g: Floats) -> tuple[Floats, Floats]:
    """The values of E·z below which each u should rise, and above which it should fall."""
    return _pulls(terms.target, terms.lower, terms.upper, u, g)


def violations(terms: Terms, u: Floats, g: Floats, z: Floats) -> Floats:
    """How hard each u is pulled to move. It is negative for one that is held against a bound."""
    rising, falling = pulls(terms, u, g + terms.E.dot(z))
    return np.maximum(rising, -falling)


def group_intercepts(
    groups: list[slice], rising: Floats, falling: Floats, free: Mask | None = None
) -> Floats:
    """For each group, the b that its `free` terms ask for, or else the b that violates least."""
    intercepts = np.zeros(len(groups))
    for j, group in enumerate(groups):
        asked = np.sort(rising[group][free[group]]) if free is not None else rising[:0]
        if len(asked):
            intercepts[j] = asked[len(asked) // 2]
            continue
        ends = rising[group].max(initial=-np.inf), falling[group].min(initial=np.inf)
        finite = [float(end) for end in ends if math.isfinite(end)]
        intercepts[j] = sum(finite) / max(len(finite), 1)
    return intercepts


def refitted(terms: Terms, u: Floats, g: Floats, z: Floats) -> Floats:
    """z after the least change that puts the free terms on their kinks, by least squares."""
    free = np.flatnonzero(is_free(terms, u))
    E = dense(terms.E[free])
    return np.asarray(z + np.linalg.lstsq(E, terms.target[free] - g[free] - E @ z)[0])


@njit(cache=True)
def _pulls(t: Floats, lower: Floats, upper: Floats, u: Floats, g: Floats) -> tuple[Floats, Floats]:
    rising, falling = np.empty(len(u)), np.empty(len(u))
    for r in range(len(u)):
        s = t[r] - g[r]
        rising[r] = s if u[r] < upper[r] else -np.inf
        falling[r] = s if u[r] > lower[r] else np.inf
    return rising, falling
