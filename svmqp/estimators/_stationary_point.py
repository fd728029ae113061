"""Sequential minimal optimisation on a kernel matrix that may be indefinite.

The working-set selection is that of Fan, Chen and Lin, who also cover the indefinite case.

1. Start from a feasible u, and keep the dual's gradient s = t − ridge·u − Ku.
2. In the group of terms with the largest violation, take the i with the largest s that can rise.
3. Among the terms that can fall, take the j that promises the greatest gain with it.
4. Move both to the best point between their bounds. Without positive curvature, that is a bound.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from svmqp.core.groups import NO_GROUP
from svmqp.core.terms import Terms
from svmqp.linalg.arrays import Floats, Indices, max_where, min_where
from svmqp.linalg.jit import clock, njit

#: What stands in for a curvature that is not positive.
_LEAST_CURVATURE = 1e-12
#: A u beyond this shows that the dual rises for ever.
_HUGE = 1e100
#: Steps times terms between looks at the clock.
_WORK_AT_ONCE = 5_000_000


class StationaryPoint(NamedTuple):
    u: Floats
    z: Floats
    steps: int
    converged: bool


def stationary_point(
    terms: Terms, K: Floats, tol: float, most_steps: int, deadline: float
) -> StationaryPoint | None:
    """A point at which no pair of terms gains more than `tol`. None if the dual has no bound."""
    groups = terms.groups
    assert groups is not None
    # A term in no group moves alone. Its partner is an extra term with no cost and no bounds.
    group = np.append(np.where(groups.label == NO_GROUP, len(groups), groups.label), len(groups))
    group[:-1][~terms.has_row] = NO_GROUP
    row, K = np.append(terms.row, -1), np.pad(K, (0, 1))
    lower, upper = np.append(terms.lower, -np.inf), np.append(terms.upper, np.inf)
    ridge, u = np.append(terms.ridge, 0.0), np.append(_feasible(terms), 0.0)
    t = terms.target + terms.offset
    s = np.append(t - terms.by_term(K[:-1, :-1] @ terms.by_row(u[:-1], len(K) - 1)), 0) - ridge * u
    tolerance = max(tol, 1e-13) * (terms.unit if terms.unit > 0 else float(np.abs(s).max()))

    steps, converged = 0, False
    while not converged and steps < most_steps and (steps == 0 or clock() < deadline):
        allowed = min(max(_WORK_AT_ONCE // len(u), 1), most_steps - steps)
        taken = _move_pairs(K, row, group, lower, upper, ridge, u, s, tolerance, allowed)
        if not np.abs(u).max() < _HUGE:
            return None
        steps, converged = steps + taken, taken < allowed

    intercepts = []
    for members in map(groups.members, range(len(groups))):
        highest = max_where(s[members], (u < upper)[members])
        lowest = min_where(s[members], (u > lower)[members])
        intercepts.append(np.mean([end for end in (highest, lowest) if np.isfinite(end)]))
    return StationaryPoint(u[:-1], groups.variables(np.array(intercepts)), steps, converged)


def _feasible(terms: Terms) -> Floats:
    """Fill each group's terms in order, until they have the sum that Eᵀu = q asks for."""
    assert terms.groups is not None
    u = np.clip(0.0, terms.lower, terms.upper)
    for group, total in enumerate(terms.groups.totals(terms.q)):
        members = terms.groups.members(group)
        missing = total - u[members].sum()
        bound = terms.upper if missing > 0 else terms.lower
        room = np.minimum(np.abs(bound - u)[members], abs(missing))
        before = np.cumsum(room) - room
        u[members] += np.sign(missing) * np.clip(abs(missing) - before, 0, room)
    return np.asarray(u)


@njit(cache=True, nogil=True)
def _move_pairs(
    K: Floats,
    row: Indices,
    group: Indices,
    lower: Floats,
    upper: Floats,
    ridge: Floats,
    u: Floats,
    s: Floats,
    tolerance: float,
    allowed: int,
) -> int:
    """Steps 2 to 4, on u and s in place. Returns the number of steps taken."""
    groups = group[-1] + 1
    for taken in range(allowed):
        i, violation = -1, tolerance
        for g in range(groups):
            best, highest, lowest = -1, -np.inf, np.inf
            for r in range(len(u)):
                if group[r] == g and u[r] < upper[r] and s[r] >= highest:
                    best, highest = r, s[r]
                if group[r] == g and u[r] > lower[r]:
                    lowest = min(lowest, s[r])
            if highest - lowest > violation:
                i, violation = best, highest - lowest
        if i < 0:
            return taken

        j, gain, step = -1, 0.0, 0.0
        for r in range(len(u)):
            if group[r] == group[i] and u[r] > lower[r] and s[r] < s[i]:
                curvature = K[row[i], row[i]] + K[row[r], row[r]] - 2 * K[row[i], row[r]]
                free_step = (s[i] - s[r]) / max(curvature + ridge[i] + ridge[r], _LEAST_CURVATURE)
                if free_step * (s[i] - s[r]) >= gain:
                    j, gain, step = r, free_step * (s[i] - s[r]), free_step

        step = min(step, upper[i] - u[i], u[j] - lower[j])
        u[i] = upper[i] if step == upper[i] - u[i] else u[i] + step
        u[j] = lower[j] if step == u[j] - lower[j] else u[j] - step
        for r in range(len(u)):
            s[r] -= step * (K[row[i], row[r]] - K[row[j], row[r]])
        s[i] -= step * ridge[i]
        s[j] += step * ridge[j]
        if step > _HUGE:
            return taken
    return allowed
