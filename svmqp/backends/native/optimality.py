"""The optimality conditions, on terms in the solver's units.

The symbols are those of `Terms`: u holds the dual variables, t the targets, and z the unpenalised
variables, such as b. With g = w·φ + ridge·u, the gradient of the dual objective is s = t − g.

These are the KKT conditions: u is optimal if, for some z, s ≤ E·z wherever u is below its upper
bound, and s ≥ E·z wherever it is above its lower bound. For a plain SVM, E·z is just b.
"""

from __future__ import annotations

import math

import numpy as np

from svmqp.core.terms import Terms
from svmqp.linalg.arrays import Floats, Indices, Mask, dense
from svmqp.linalg.jit import njit


def is_free(terms: Terms, u: Floats, among: Indices | slice = slice(None)) -> Mask:
    """The terms whose u is strictly between its bounds, and is not 0, where it starts."""
    u = u[among]
    return np.asarray((u != 0) & (u > terms.lower[among]) & (u < terms.upper[among]))


def pulls(terms: Terms, u: Floats, g: Floats) -> tuple[Floats, Floats]:
    """The gradient s twice, as (rising, falling), masked by the way that each u is able to move.

    `rising` is −∞ where u is at its upper bound, and `falling` is +∞ where it is at its lower one.
    So the optimality conditions are rising ≤ E·z ≤ falling.
    """
    return _pulls(terms.target, terms.lower, terms.upper, u, g)


def violations(terms: Terms, u: Floats, g: Floats, z: Floats) -> Floats:
    """How far each term violates its optimality condition. Negative if it is strictly met."""
    rising, falling = pulls(terms, u, g + terms.E.dot(z))
    return np.maximum(rising, -falling)


def group_intercepts(
    groups: list[slice], rising: Floats, falling: Floats, free: Mask | None = None
) -> Floats:
    """The intercept b of each group of terms that share one.

    At the optimum b = s on every free term, so take the median of those. With no free terms, take
    the middle of the interval from max(rising) to min(falling), or its one finite end.
    """
    intercepts = np.zeros(len(groups))
    for j, group in enumerate(groups):
        if free is not None and free[group].any():
            estimates = np.sort(rising[group][free[group]])
            intercepts[j] = estimates[len(estimates) // 2]
            continue
        ends = rising[group].max(initial=-np.inf), falling[group].min(initial=np.inf)
        finite = [float(end) for end in ends if math.isfinite(end)]
        intercepts[j] = sum(finite) / max(len(finite), 1)
    return intercepts


def refitted(terms: Terms, u: Floats, g: Floats, z: Floats) -> Floats:
    """z after the smallest change that gives E·z = s on the free terms, by least squares."""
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
