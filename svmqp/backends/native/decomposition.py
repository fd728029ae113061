"""Kernels, or more features than rows: SMO on blocks of the worst violators, with shrinking."""

from __future__ import annotations

import numpy as np

from svmqp.backends.native import compiled
from svmqp.backends.native.budget import Budget
from svmqp.backends.native.problem import Iterate, Problem
from svmqp.core.arrays import Floats, Indices

_BLOCK = 256
_STEPS_PER_BLOCK = 4 * _BLOCK
#: A block is solved until its violation is this share of the whole problem's.
_BLOCK_TOLERANCE = 0.1


def decompose(
    problem: Problem, u: Floats, budget: Budget, tolerance: float, patience: int, cache_bytes: float
) -> Iterate:
    """Improve u until no pair of rows violates by `tolerance`, or `patience` steps are spent."""
    u, last = u.copy(), budget.iterations + patience
    while True:
        g, noise = problem.product(u)
        floor = max(tolerance, 4 * float(noise.max()))
        rising, falling = problem.box.pulls(u, g)
        if rising.max() - falling.min() <= floor:
            return Iterate(u, converged=True)
        if budget.iterations >= last or budget.overrun:
            return Iterate(u)
        active, before = np.arange(problem.size), budget.iterations
        while len(active) and budget.iterations < last:
            keep = _descend(problem, active, u, g, budget, floor, last, cache_bytes)
            active, g = active[keep], g[keep]
        if budget.iterations == before:
            return Iterate(u)


def _descend(
    problem: Problem,
    active: Indices,
    u: Floats,
    g: Floats,
    budget: Budget,
    tolerance: float,
    last: int,
    cache_bytes: float,
) -> Indices:
    """Work on the active rows until most have settled, and return the positions of the rest."""
    box, ridge = problem.box[active], problem.ridge[active]
    cache = _RowCache(problem, active, cache_bytes)
    block = np.empty(0, dtype=np.intp)
    while budget.iterations < last and not budget.overrun:
        rising, falling = box.pulls(u[active], g)
        top, bottom = rising.max(), falling.min()
        if top - bottom <= tolerance:
            break
        # A row can be part of a violating pair only if it pulls past the opposite extreme.
        unsettled = np.flatnonzero((rising >= bottom) | (falling <= top))
        if len(active) > 4 * _BLOCK and 3 * len(unsettled) < len(active):
            return unsettled
        block = _select(rising, falling, block[box[block].free(u[active[block]])])
        rows, part = active[block], box[block]
        new = u[rows]
        steps = compiled.smo(
            problem.block(rows),
            g[block],
            new,
            *(part.lo, part.hi, part.lower, part.upper),
            max(tolerance / 2, _BLOCK_TOLERANCE * (top - bottom)),
            min(_STEPS_PER_BLOCK, budget.max_iterations - budget.iterations),
        )
        budget.iterations += max(steps, 1)
        change, u[rows] = new - u[rows], new
        g += cache.product(block[change != 0], change[change != 0])
        g[block] += ridge[block] * change
    return np.empty(0, dtype=np.intp)


def _select(rising: Floats, falling: Floats, free: Indices) -> Indices:
    """The worst violators on each side, and the last block's free rows, which stop zigzagging."""
    if len(rising) <= 2 * _BLOCK:
        return np.arange(len(rising))
    half = _BLOCK // 2
    worst = [np.argpartition(pull, half)[:half] for pull in (-rising, falling)]
    return np.unique(np.concatenate([*worst, free[:: 1 + len(free) // half]]))


class _RowCache:
    """Rows of K over the active columns. The least recently used make way for new ones."""

    def __init__(self, problem: Problem, active: Indices, cache_bytes: float) -> None:
        self._problem, self._active = problem, active
        slots = int(min(len(active), max(cache_bytes // (8 * len(active)), 1)))
        self._rows = np.empty((slots, len(active)))
        self._slot = np.full(len(active), -1)
        self._owner = np.full(slots, -1)
        self._used = np.zeros(slots, dtype=np.int64)
        self._clock = 0

    def product(self, rows: Indices, u: Floats) -> Floats:
        """Σ u_j K[rows_j]."""
        total, step = np.zeros(len(self._active)), min(len(self._rows), 64)
        for start in range(0, len(rows), step):
            slots = self._fetch(rows[start : start + step])
            total += compiled.add_rows(self._rows, slots, u[start : start + step])
        return total

    def _fetch(self, rows: Indices) -> Indices:
        self._clock += 1
        missing = rows[self._slot[rows] < 0]
        self._used[self._slot[rows[self._slot[rows] >= 0]]] = self._clock
        if len(missing):
            slots = np.argpartition(self._used, len(missing) - 1)[: len(missing)]
            evicted = self._owner[slots]
            self._slot[evicted[evicted >= 0]] = -1
            self._slot[missing], self._owner[slots], self._used[slots] = slots, missing, self._clock
            self._rows[slots] = self._problem.gram(self._active[missing], self._active)
        return self._slot[rows]
