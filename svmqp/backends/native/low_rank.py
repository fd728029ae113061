"""Features for a kernel of low numerical rank, on which SMO is slow."""

from __future__ import annotations

import math

import numpy as np

from svmqp.backends.native.problem import Problem
from svmqp.backends.native.solve_limits import SolveLimits
from svmqp.linalg.arrays import EPS, Floats


def low_rank_features(problem: Problem, limits: SolveLimits, work: float) -> tuple[Floats, bool]:
    """The pivoted Cholesky factor of K, as far as n·rank² ≤ `work` allows; and if that is enough.

    Each step takes the point with the most left on the diagonal, and computes only its row of K.
    """
    points, cost = problem.points, problem.cost
    most = max(min(len(points), math.isqrt(int(work / len(points)))), 1)
    rest, Lt = points.diagonal.copy(), np.zeros((most, len(points)))
    # A point left with `rest` on the diagonal can be off in f by about cost × rest.
    largest_cost = cost[problem.terms.has_row].max()
    enough = max(16 * EPS * rest.max(), 1e-4 / largest_cost)
    for rank in range(most):
        pivot = int(rest.argmax())
        if rest[pivot] <= enough or limits.overrun:
            return np.ascontiguousarray(Lt[: max(rank, 1)].T), not limits.overrun
        row = points.gram(np.array([pivot]), slice(None))[0]
        Lt[rank] = (row - Lt[:rank, pivot] @ Lt[:rank]) / math.sqrt(rest[pivot])
        rest -= Lt[rank] ** 2
    return np.ascontiguousarray(Lt.T), bool(rest.max() * largest_cost <= 1)
