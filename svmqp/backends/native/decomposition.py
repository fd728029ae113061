"""Kernels, or more features than points: decomposition with shrinking, after Joachims.

It needs terms that form groups, each with its own intercept. Terms that read no point are held
where they are. `optimality` defines g, and the "pulls" `rising` and `falling`.

1. Choose a block of the terms that violate the optimality conditions.
2. Solve it roughly by SMO, and update g on the other terms.
3. Once most terms are settled, work on the rest alone, and come back to test them all.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np

from svmqp.backends.native.feasibility import excess, fill
from svmqp.backends.native.kernel_cache import TermKernel
from svmqp.backends.native.optimality import group_intercepts, is_free, pulls
from svmqp.backends.native.problem import Iterate, Problem
from svmqp.backends.native.smo import KernelBlock, smo
from svmqp.backends.native.solve_limits import SolveLimits
from svmqp.core.terms import Terms
from svmqp.linalg.arrays import Floats, Indices, Mask, least
from svmqp.linalg.loops import add_rows

#: How many of the last block's free terms stay in the next.
_FREE_TERMS_KEPT = 768
#: Up to this many terms are not worth shrinking.
_FEW_TERMS = 1024
#: A block is solved until its violation is this share of the whole problem's.
_BLOCK_TOLERANCE = 0.2
_STEPS_PER_TERM = 20
#: This share of a block's new terms is a sample of the violators, and the rest are the worst.
_SAMPLED = 0.7
#: The settled terms are tested again once the violation on the others has fallen by this factor.
_PART_PROGRESS = 100.0
#: A cold start raises each group's Σu in stages: one for each so many terms, up to a limit.
_TERMS_PER_STAGE, _MOST_STAGES = 200, 16
#: At this tolerance or a looser one, the starting g may be computed in single precision.
_COARSE = 1e-4
#: With fewer free terms and fewer terms than these, a coarse tolerance is loosened, up to a limit.
_MANY_FREE, _MANY_TERMS, _MOST_LOOSENING = 2_000, 40_000, 20


def decompose(
    problem: Problem,
    start: Iterate,
    limits: SolveLimits,
    tolerance: float,
    max_steps: int,
    cache_bytes: float,
) -> Iterate:
    """Improve u until the worst violation is about `tolerance` × margin, or for `max_steps`."""
    u, kernel = start.u.copy(), TermKernel(problem, cache_bytes)
    every = np.flatnonzero(problem.terms.has_row)  # the terms that read a point, which come first
    g, support, rounding = problem.terms.ridge * u, np.flatnonzero(u[every] != 0), 0.0
    if start.rough is not None and tolerance >= _COARSE:
        g = start.rough.copy()
    elif len(support) and kernel.single_precision and tolerance >= _COARSE:
        g[every] += kernel.product_with(every)(support, u[support])
    elif len(support):
        g, noise = problem.product(u)
        rounding = 4 * float(noise.max())
    run = _Decomposition(problem, kernel, u, limits, limits.iterations + max_steps)
    if not len(support) and problem.terms.q.any():
        run.fill_groups(every, g)
    aim, converged = np.inf, True
    # The aim depends on u: through the margin, where that is a variable, and through the number of
    # free terms. So solve again for as long as the aim keeps halving.
    while converged:
        last, aim = aim, _loosened(tolerance, problem.terms, u) * problem.margin(u, g)
        if not aim < last / 2:
            break
        converged = run.descend(every, g[: len(every)], max(aim, rounding))
    return Iterate(u, converged=converged, rough=g if kernel.single_precision else None)


def _loosened(tolerance: float, terms: Terms, u: Floats) -> float:
    """Polishing follows a coarse solve, and can start sooner where it is cheap.

    Each of its steps costs free², and each of its rounds tests every term.
    """
    if tolerance < _COARSE:
        return tolerance
    free = max(int(is_free(terms, u).sum()), 1)
    factor = min((_MANY_FREE / free) ** 2, (_MANY_TERMS / len(u)) ** 2, _MOST_LOOSENING)
    return tolerance * max(factor, 1)


@dataclass(frozen=True, eq=False)
class _Decomposition:
    problem: Problem
    kernel: TermKernel
    u: Floats
    limits: SolveLimits
    last_iteration: int

    def fill_groups(self, every: Indices, g: Floats) -> None:
        """Bring each group's Σu from 0 to its total, by batches of the terms that pull hardest."""
        terms, u, product = self.problem.terms, self.u, self.kernel.product_with(every)
        totals = -excess(terms, u)
        stages = min(1 + len(every) // _TERMS_PER_STAGE, _MOST_STAGES)
        for share in (np.arange(1, stages + 1) / stages) ** 2:
            change, (rising, falling) = np.zeros(len(u)), pulls(terms, u, g)
            for group, total in zip(self.problem.groups or (), totals, strict=True):
                pull, bound = (-rising, terms.upper) if total > 0 else (falling, terms.lower)
                order = group.start + np.argsort(pull[group], kind="stable")
                wanted = abs(share * total - u[group].sum())
                change[order] = np.sign(total) * fill(np.abs(bound[order] - u[order]), wanted)
            u += change
            moved = np.flatnonzero(change != 0)
            if len(moved):
                g[every] += product(moved, change[moved])
                g += terms.ridge * change
            if self.limits.overrun:
                break
        u[:] = self.problem.balanced(u)

    def descend(self, active: Indices, g: Floats, tolerance: float) -> bool:
        """Optimise the active terms, and keep their `g` up to date in place."""
        terms, groups = self.problem.terms.take(active), self._groups_among(active)
        product = functools.cache(lambda: self.kernel.product_with(active))
        block, is_one_block = np.empty(0, dtype=np.intp), len(active) <= self.kernel.one_block
        u = self.u[active]
        while True:
            rising, falling, level = _pulls_less_intercepts(terms, groups, u, g)
            pull = np.maximum(rising, -falling)
            violation = 2 * pull.max()
            if violation <= tolerance:
                return True
            if self.limits.iterations >= self.last_iteration or self.limits.overrun:
                return False

            # A term can be part of a violating pair only if it pulls past the opposite extreme.
            unsettled = pull >= -violation / 2
            if len(active) > _FEW_TERMS and 2 * np.count_nonzero(unsettled) < len(active):
                aim = max(tolerance / 2, violation / _PART_PROGRESS)
                moved = self._descend_on_part(active, g, unsettled, aim)
            elif is_one_block and self.kernel.single_precision:
                solved, moved, change = self._solve_block(active, g + level, tolerance / 2)
                # SMO has the moved terms' rows of K at hand.
                g += add_rows(solved.rows, solved.slots[moved], np.float32(change), (0, len(g)))
            else:
                if is_one_block:
                    block, aim = np.arange(len(active)), tolerance / 2
                else:
                    kept = block[is_free(terms, u, among=block)]
                    block = _select(rising, falling, kept, self.kernel.new_terms)
                    aim = max(tolerance / 2, _BLOCK_TOLERANCE * violation)
                _, moved, change = self._solve_block(active[block], g[block] + level[block], aim)
                moved = block[moved]
                if len(moved):
                    g += product()(active[moved], change)
                    g[moved] += terms.ridge[moved] * change
            if not len(moved):
                return False
            u[moved] = self.u[active[moved]]

    def _descend_on_part(self, active: Indices, g: Floats, part: Mask, tolerance: float) -> Indices:
        """Shrinking: optimise some of the active terms, and only then update g on the others.

        Returns the positions among the active terms of those that moved.
        """
        inside, g_inside = active[part], g[part]
        before = self.u[inside]
        self.descend(inside, g_inside, tolerance)
        g[part] = g_inside
        moved, change = _changes(before, self.u[inside])
        if len(moved):
            g[~part] += self.kernel.product_with(active[~part])(inside[moved], change)
        return np.flatnonzero(part)[moved]

    def _groups_among(self, chosen: Indices) -> list[slice]:
        ends = [(group.start, group.stop) for group in self.problem.groups or ()]
        return [slice(*np.searchsorted(chosen, pair).tolist()) for pair in ends]

    def _solve_block(
        self, chosen: Indices, f: Floats, tolerance: float
    ) -> tuple[KernelBlock, Indices, Floats]:
        """Run SMO on these terms, whose decision values are f. Returns its K, and `_changes`."""
        terms: Terms = self.problem.terms
        limits, u = self.limits, self.u[chosen]
        ends = np.array([0] + [group.stop for group in self._groups_among(chosen)], dtype=np.intp)
        block = self.kernel.block(chosen, sum_is_fixed=ends[-1] == len(chosen))
        most = min(len(chosen) * _STEPS_PER_TERM, limits.max_iterations - limits.iterations)
        s, lower, upper = terms.target[chosen] - f, terms.lower[chosen], terms.upper[chosen]
        limits.iterations += smo(block, s, u, lower, upper, ends, tolerance, most)
        moved, change = _changes(self.u[chosen], u)
        self.u[chosen] = u
        return block, moved, change


def _changes(before: Floats, after: Floats) -> tuple[Indices, Floats]:
    """The positions at which u has moved, and its change there."""
    moved = np.flatnonzero(after != before)
    return moved, after[moved] - before[moved]


def _pulls_less_intercepts(
    terms: Terms, groups: list[slice], u: Floats, g: Floats
) -> tuple[Floats, Floats, Floats]:
    """`rising` and `falling` less each term's intercept, and those intercepts.

    With the intercepts taken off, the violations of different groups can be compared.
    """
    rising, falling = pulls(terms, u, g)
    level = np.zeros(len(u))
    for group, intercept in zip(groups, group_intercepts(groups, rising, falling), strict=True):
        level[group] = intercept
    rising -= level
    falling -= level
    return rising, falling, level


def _select(rising: Floats, falling: Floats, free: Indices, new: int) -> Indices:
    """Violators on each side, and the last block's free terms, which stop zigzagging.

    The worst violators tend to be neighbours, so that moving a few of them satisfies the rest.
    Therefore some of the block is an even sample of all the violators.
    """
    chosen = np.zeros(len(rising), dtype=bool)
    sampled = int(_SAMPLED * new / 2)
    for pull in (rising, -falling):
        violators = np.flatnonzero(pull > 0)
        if len(violators) > new // 2:
            chosen[violators[least(-pull[violators], new // 2 - sampled)]] = True
            chosen[violators[:: 1 + len(violators) // sampled]] = True
        else:
            chosen[least(-pull, new // 2)] = True
    chosen[free[:: 1 + len(free) // _FREE_TERMS_KEPT]] = True
    return np.flatnonzero(chosen)
