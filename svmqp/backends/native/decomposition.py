"""Kernels, or more features than rows: SMO on blocks of the worst violators, with shrinking."""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np

from svmqp.backends.native.box import Box
from svmqp.backends.native.kernel_cache import Source, source_of
from svmqp.backends.native.problem import Iterate, Problem, least
from svmqp.backends.native.smo import Block, smo
from svmqp.backends.native.solve_limits import SolveLimits
from svmqp.linalg.arrays import Floats, Indices
from svmqp.linalg.loops import add_rows

#: How many of the last block's free rows stay in the next.
_KEPT = 768
#: Up to this many rows, none is set aside. A larger block pauses early, so that some can be.
_SMALL = 1024
#: A block is solved until its violation is this share of the whole problem's.
_BLOCK_TOLERANCE = 0.1
_STEPS_PER_ROW = 20
#: The shares of a ν form's totals that a cold start fills, one after another.
_FILLING = np.linspace(0, 1, 17)[1:] ** 2
#: To reach this tolerance, single precision is enough for the starting g too.
_COARSE = 1e-4


def decompose(
    problem: Problem,
    start: Iterate,
    limits: SolveLimits,
    tolerance: float,
    patience: int,
    cache_bytes: float,
) -> Iterate:
    """Improve u until no pair of rows violates by `tolerance` margins, or for `patience` steps."""
    u = start.u
    source, every = source_of(problem, cache_bytes), np.arange(problem.size)
    g, support, rounding = problem.ridge * u, np.flatnonzero(u != 0), 0.0
    if start.rough is not None and tolerance >= _COARSE:
        g = start.rough.copy()
    elif len(support) and source.dtype == np.float32 and tolerance >= _COARSE:
        g += source.product_with(every)(support, u[support])
    elif len(support):
        g, noise = problem.product(u)
        rounding = 4 * float(noise.max())
    run = _Run(problem, source, u.copy(), limits, limits.iterations + patience)
    if not len(support):
        run.fill(g)
    margin, converged = np.inf, True
    while converged and (now := problem.margin(run.u, g)) < margin / 2:
        converged = run.descend(every, g, max(tolerance * (margin := now), rounding))
    return Iterate(run.u, converged=converged, rough=g if run.source.dtype == np.float32 else None)


@dataclass(frozen=True, eq=False)
class _Run:
    problem: Problem
    source: Source
    u: Floats
    limits: SolveLimits
    last: int

    def fill(self, g: Floats) -> None:
        """Bring a ν form's Σu from 0 to its totals, by batches of the rows that pull hardest."""
        box, u, cost = self.problem.box, self.u, self.problem.cost
        if not any(box.totals):
            return
        product = self.source.product_with(np.arange(len(u)))
        for share in _FILLING:
            change, pulls = np.zeros(len(u)), box.pulls(u, g)
            for part, total, pull in zip(
                box.parts, box.totals, (-pulls[0], pulls[1]), strict=False
            ):
                order = np.argsort(pull[part], kind="stable") + (part.start or 0)
                room, wanted = cost[order] - np.abs(u[order]), abs(share * total - u[part].sum())
                change[order] = np.sign(total) * np.clip(wanted - (room.cumsum() - room), 0, room)
            u += change
            if len(rows := np.flatnonzero(change)):
                g += product(rows, change[rows])
            if self.limits.overrun:
                break
        u[:] = box.balanced(u)

    def descend(self, active: Indices, g: Floats, tolerance: float) -> bool:
        """Optimise the active rows, and keep their `g` up to date in place."""
        box, ridge, u = self.problem.box[active], self.problem.ridge[active], self.u[active]
        product = functools.cache(lambda: self.source.product_with(active))
        block = np.empty(0, dtype=np.intp)
        while True:
            rising, falling = box.pulls(u, g)
            level: Floats | float = 0.0
            if len(box.totals) > 1:  # so that the groups can be ranked as one
                level = box.by_row(box.intercepts(rising, falling))
                rising, falling = rising - level, falling - level
            top, bottom = rising.max(), falling.min()
            if top - bottom <= tolerance:
                return True
            if self.limits.iterations >= self.last or self.limits.overrun:
                return False
            b = level + (top + bottom) / 2
            # A row can be part of a violating pair only if it pulls past the opposite extreme.
            unsettled = np.flatnonzero((rising >= bottom) | (falling <= top))
            if len(active) > _SMALL and 2 * len(unsettled) < len(active):
                rows, aim = unsettled, max(tolerance / 2, (top - bottom) / 100)
                self.descend(active[rows], g[rows], aim)
            elif len(active) <= self.source.whole:
                rows = np.arange(len(active))
                patience = _STEPS_PER_ROW if len(active) <= _SMALL else 1
                solved = self._solve_block(active, box, g + b, tolerance / 2, patience)
                if self.source.dtype == np.float32 and (change := self.u[active] - u).any():
                    rows, u = np.flatnonzero(change != 0), self.u[active]
                    weights = change[rows].astype(np.float32)
                    g += add_rows(solved.rows, solved.slots[rows], weights, (0, len(g)))
                    continue
            else:
                rows = block = _select(
                    rising, falling, block[box.free(u)[block]], self.source.whole // 4
                )
                aim = max(tolerance / 2, _BLOCK_TOLERANCE * (top - bottom))
                self._solve_block(active[block], box[block], (g + b)[block], aim, _STEPS_PER_ROW)
            change = self.u[active[rows]] - u[rows]
            if not change.any():
                return False
            u[rows] = self.u[active[rows]]
            g += product()(active[rows[change != 0]], change[change != 0])
            g[rows] += ridge[rows] * change

    def _solve_block(
        self, rows: Indices, box: Box, f: Floats, tolerance: float, patience: int
    ) -> Block:
        limits, u = self.limits, self.u[rows]
        steps = min(len(rows) * patience, limits.max_iterations - limits.iterations)
        block, edges = self.source.block(rows, self.problem.ridge[rows]), (box.lo - f, box.hi - f)
        limits.iterations += smo(block, *edges, u, box.lower, box.upper, box.cut, tolerance, steps)
        self.u[rows] = u
        return block


def _select(rising: Floats, falling: Floats, free: Indices, new: int) -> Indices:
    """The worst violators on each side, and the last block's free rows, which stop zigzagging."""
    chosen = np.zeros(len(rising), dtype=bool)
    for rows in (least(-rising, new // 2), least(falling, new // 2)):
        chosen[rows] = True
    chosen[free[:: 1 + len(free) // _KEPT]] = True
    return np.flatnonzero(chosen)
