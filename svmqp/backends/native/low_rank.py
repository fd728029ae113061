"""Features for a kernel of low numerical rank, which is where SMO crawls."""

from __future__ import annotations

import math

import numpy as np

from svmqp.backends.native.problem import Problem
from svmqp.backends.native.solve_limits import SolveLimits
from svmqp.linalg.arrays import EPS, Floats


def low_rank_features(problem: Problem, limits: SolveLimits, affordable: float) -> Floats | None:
    """Pivoted Cholesky of K, one row at a time. None if it needs n·rank² above `affordable`."""
    most = min(problem.size, math.isqrt(int(affordable / problem.size)))
    rest = problem.diagonal.copy()
    # A row left with `rest` on the diagonal can be off in f by about cost × rest.
    enough = max(16 * EPS * rest.max(), 1e-4 / problem.cost.max())
    Lt = np.zeros((most, problem.size))
    for rank in range(most):
        pivot = int(rest.argmax())
        if rest[pivot] <= enough:
            return np.ascontiguousarray(Lt[: max(rank, 1)].T)
        if limits.overrun:
            return None
        row = problem.gram(np.array([pivot]), slice(None))[0]
        Lt[rank] = (row - Lt[:rank, pivot] @ Lt[:rank]) / math.sqrt(rest[pivot])
        rest -= Lt[rank] ** 2
    return np.ascontiguousarray(Lt.T) if rest.max() * problem.cost.max() <= 1 else None
