"""Solve one problem in chunks.

1. Take Newton steps on the smoothed loss, and narrow the smoothing whenever they have settled.
2. Once few terms are curved, or the smoothed point is nearly optimal, gather the terms nearest
   their kinks and solve for them exactly.
3. Check that answer on all the rows. If it falls short, go back to 1, and gather more next time.

For n rows and d features, the first attempt gathers at most about 10d + 2√n terms.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from svmqp.distributed import gap
from svmqp.distributed.chunks import Chunk, Chunks
from svmqp.distributed.gathering import GatheredAnswer, Selection, solve_gathered
from svmqp.distributed.problem import ChunkedProblem
from svmqp.distributed.smoothing import SmoothedNewton, SmoothedPoint
from svmqp.linalg.arrays import Floats
from svmqp.linalg.jit import clock

#: A solve ends after this many Newton steps, or this many gathered problems.
MAX_STEPS, _MAX_ATTEMPTS = 200, 12
#: Gather after this many Newton steps in any case, and sooner if few terms are curved.
_PATIENCE, _PATIENCE_WITH_FEW = 20, 3
#: Each failure doubles the number of terms to gather, up to this factor.
_MOST_GROWTH = 8


@dataclass(frozen=True, eq=False)
class ChunkedSolution:
    """x = (w, z) about the problem's centre, with its gap on all the rows."""

    x: Floats
    gap: float


def solve(
    chunks: Chunks, problem: ChunkedProblem, tol: float, steps: int, deadline: float
) -> ChunkedSolution:
    """The best checked point."""
    start = _start(chunks, problem)
    newton = SmoothedNewton(chunks, problem, start)
    few = 10 * len(start.x) + 2 * math.isqrt(chunks.shape[0]) + 100
    best, attempts, waited = ChunkedSolution(start.x, math.inf), 0, 0
    for step in range(steps + 1):
        most = few * min(2**attempts, _MOST_GROWTH)
        is_last = step == steps or clock() >= deadline
        if is_last or _is_time_to_gather(newton, most, attempts, waited):
            selection = Selection.of(newton.point, newton.sums.counts, most)
            candidate = solve_gathered(chunks, problem, selection)
            found = ChunkedSolution(newton.point.x, math.inf)
            if candidate is not None:
                found = _checked(chunks, problem, candidate)
            is_done = _is_final(found, best, tol)
            best = min(found, best, key=lambda solution: solution.gap)
            attempts, waited = attempts + 1, 0
            if is_done or is_last or attempts == _MAX_ATTEMPTS:
                break
            if not _has_settled(newton) and newton.sums.counts[0] <= most:
                newton.step(found.x - newton.point.x)
        if _has_settled(newton) and newton.sums.bias > 0:
            newton.narrow()
        else:
            newton.step(newton.direction)
        waited += 1
    return best


def _is_final(found: ChunkedSolution, best_before: ChunkedSolution, tol: float) -> bool:
    """A gap barely within `tol` leaves w inexact, so it is given one more attempt."""
    if best_before.gap <= tol or found.gap <= 1e-4 * tol:
        return True
    # If the same point comes back with no better gap, only rounding is left.
    is_same = np.linalg.norm(found.x - best_before.x) <= 1e-13 * np.linalg.norm(found.x)
    return bool(is_same and best_before.gap / 2 < found.gap < 1e-4)


def _has_settled(newton: SmoothedNewton) -> bool:
    """Whether the next step would move the curved terms by little, beside their residuals."""
    return newton.decrement <= 0.05 * newton.sums.curved_size


def _is_time_to_gather(newton: SmoothedNewton, most: int, attempts: int, waited: int) -> bool:
    if newton.sums.counts[0] <= most / 2:
        return _has_settled(newton) or waited >= _PATIENCE_WITH_FEW
    # With squared slack, or with many rows on the margin, many terms stay curved to the end.
    error = newton.sums.bias + 100 * math.sqrt(abs(newton.decrement * newton.value))
    return error <= 1e-5 / 30**attempts * abs(newton.value) or waited >= _PATIENCE


def _start(chunks: Chunks, problem: ChunkedProblem) -> SmoothedPoint:
    """x = 0, with a width at which most terms are curved."""
    x, width = np.zeros(len(problem.centre) + len(problem.outline.q)), 2 * problem.unit
    mean_weight = problem.totals.sum() / chunks.shape[0]
    return SmoothedPoint(x, width, stiffness=1e4 * width / (problem.spread * mean_weight))


def _checked(chunks: Chunks, problem: ChunkedProblem, candidate: GatheredAnswer) -> ChunkedSolution:
    on_rows = chunks.reduce(partial(_gap_sums, problem, candidate), gap.combined)
    on_bounds = gap.gap_sums(problem.bounds(), candidate.x, candidate.bounds_u)
    sums = gap.combined([on_rows, on_bounds])
    return ChunkedSolution(
        candidate.x, gap.relative_gap(sums, candidate.x, problem.outline.q, problem.unit)
    )


def _gap_sums(problem: ChunkedProblem, candidate: GatheredAnswer, chunk: Chunk) -> gap.GapSums:
    rows = problem.rows(chunk)
    return gap.gap_sums(rows, candidate.x, candidate.multipliers(rows, chunk.number))
