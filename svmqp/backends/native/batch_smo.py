"""Solve each problem of a `Batch` in compiled code, on the terms that `RoughSolver` keeps.

1. Run Platt's SMO, with the second-order working-set selection of Fan, Chen and Lin.
2. Take Newton's step on the free terms, which is exact if SMO has found which those are.
3. If some term still violates the optimality conditions, repeat with a tighter tolerance.

Throughout, s = t − w·φ − ridge·u, which at the optimum is b on every free term.
"""

from __future__ import annotations

import contextlib
import math
from typing import Any, NamedTuple

import numpy as np

from svmqp.backends.native.batch_start import RoughSolver
from svmqp.core.batch import Batch
from svmqp.linalg import jit, threads
from svmqp.linalg.argmax_keys import LEAST_KEY, MOST_POSITIONS, POSITION, argmax_key, positive_key
from svmqp.linalg.arrays import EPS, Floats, Indices, dense
from svmqp.linalg.jit import njit
from svmqp.linalg.rbf_loops import fill_gaussians

#: A problem has at most this many terms.
MAX_TERMS = MOST_POSITIONS
#: A problem with more terms than this is first solved roughly, and then on fewer terms.
_FEW_TERMS = 500
#: With more features, all of K by one matrix product is cheaper than some rows by differences.
_NARROW = 100
#: All of K is formed for at most this many points.
_WHOLE = 1_500
#: The violations at which SMO stops for Newton's step.
_TOLERANCES = 1e-2, 1e-3, 1e-4, 1e-6, 1e-8, 1e-10, 1e-12, 8 * EPS
#: A problem that needs more steps than this for each term is better left to the other methods.
_STEPS_PER_TERM = 12
#: So is one that needs more `_work` than this. It is about the 2 ms that a batch saves on a solve.
_MOST_WORK = 1e6
#: Where free² is more than this for each term, SMO finishes sooner than a factor would.
_NEWTON_COST = 100
#: A curvature below this is rounding, as between two copies of a point.
_FLAT = 1e-13
#: The time limit and Ctrl-C are seen after about this many terms.
_TERMS_AT_ONCE = 8_192


class KernelEntries(NamedTuple):
    """The `whole` of K, or if that is empty, the points from which 2^(factor ‖a − b‖²) gives it."""

    whole: Floats
    points: Floats
    factor: float


class LazyRows(NamedTuple):
    """K + diag(ridge) for one problem. Row i is ``rows[slots[i]]`` once it has been computed."""

    kernel: KernelEntries
    point: Indices
    ridge: Floats
    #: The problem's points, as columns.
    columns: Floats
    rows: Floats
    #: −1 for a row that has none yet. The last entry is the next slot that is free.
    slots: Indices


def suits(points: Any) -> bool:
    """Whether rows of K on these points are cheap enough to come by."""
    count, width = points.shape
    return bool(width <= _NARROW or count <= _WHOLE)


def solve_batch(
    batch: Batch, seconds: float, start: Floats | None = None
) -> tuple[Floats, Floats, Indices]:
    """u for each term, and b and the steps taken for each problem.

    Where it gave up, u is 0 and b is NaN. `start` is a u that sums to 0 in each problem.
    """
    deadline = jit.clock() + seconds
    terms, starts, kernel = batch.terms, batch.starts, _kernel(batch)
    arrays = terms.row, terms.target + terms.offset, terms.lower, terms.upper, terms.ridge
    u = np.zeros(len(terms)) if start is None else _shrunk_into_boxes(batch, start)
    b, steps = np.full(len(batch), np.nan), np.zeros(len(batch), np.intp)
    sizes, kept = np.diff(starts), np.ones(len(terms), dtype=bool)
    is_large = sizes > _FEW_TERMS
    if len(kernel.whole):  # K is at hand, so single precision would save nothing
        is_large[:] = False
    rough = RoughSolver(batch) if is_large.any() else None

    def solve_some(some: slice) -> None:
        if jit.clock() >= deadline:
            return
        for p in some.start + np.flatnonzero(is_large[some]):
            assert rough is not None
            own = slice(starts[p], starts[p + 1])
            kept[own], steps[p] = rough.solve(own, u[own])
        bounds = starts[some.start : some.stop + 1]
        chosen = bounds[0] + np.flatnonzero(kept[bounds[0] : bounds[-1]])
        ends = np.searchsorted(chosen, bounds)  # where each problem starts among the chosen terms
        found, memory = u[chosen], np.empty(np.diff(ends).max() ** 2)
        row, t, lower, upper, ridge = (array[chosen] for array in arrays)
        _solve_all(kernel, ends, row, t, lower, upper, ridge, memory, found, b[some], steps[some])
        u[chosen] = found

    count = max(_TERMS_AT_ONCE // int(sizes.max()), 1)
    # An eighth of the problems go first, as a trial.
    first = slice(0, min(math.ceil(len(batch) / 8), count))
    others = [slice(p, p + count) for p in range(first.stop, len(batch), count)]
    with jit.interpreted_at_first() if batch.is_tiny else contextlib.nullcontext():
        solve_some(first)
        if not np.isnan(b[first]).all():  # if those were all too hard, the others probably are
            threads.each(solve_some, others, work=0 if batch.is_tiny else 1_000 * len(terms))
    return np.where(np.isnan(b)[batch.problem], 0.0, u), b, steps


def _shrunk_into_boxes(batch: Batch, u: Floats) -> Floats:
    """Each problem's u is divided by one number, which keeps its sum at 0."""
    bound = np.where(u > 0, batch.terms.upper, batch.terms.lower)
    overshoot = np.divide(u, bound, out=np.zeros(len(u)), where=u != 0)
    return np.asarray(
        u / np.maximum.reduceat(overshoot, batch.starts[:-1]).clip(min=1)[batch.problem]
    )


def _kernel(batch: Batch) -> KernelEntries:
    count, width = batch.space.points.shape
    if batch.is_tiny or width > _NARROW:
        whole = np.ascontiguousarray(batch.gram(np.arange(count), np.arange(count)))
        return KernelEntries(whole, np.empty((count, 0)), 0.0)
    points = np.array(dense(batch.space.points), order="C")
    return KernelEntries(np.empty((0, 0)), points, -batch.gamma / math.log(2))


@njit(cache=True, nogil=True)
def _solve_all(
    kernel: KernelEntries, starts: Indices,
    row: Indices, t: Floats, lower: Floats, upper: Floats, ridge: Floats,
    memory: Floats, u: Floats, b: Floats, steps: Indices,
) -> None:  # fmt: skip
    for p in range(len(b)):
        own, size = slice(starts[p], starts[p + 1]), starts[p + 1] - starts[p]
        if size == 0:  # `RoughSolver` gave up
            continue
        point, slots = row[own], np.zeros(size + 1, np.intp)
        columns = np.empty((kernel.points.shape[1], size))
        for k in range(size):
            slots[k], x = -1, kernel.points[point[k]]
            for j in range(len(x)):
                columns[j, k] = x[j]
        rows = memory[: size * size].reshape(size, size)
        K = LazyRows(kernel, point, ridge[own], columns, rows, slots)
        b[p], taken = _solve(K, t[own].copy(), lower[own], upper[own], u[own])
        steps[p] += taken


@njit
def _solve(K: LazyRows, s: Floats, lower: Floats, upper: Floats, u: Floats) -> tuple[float, int]:
    for i in range(len(u)):
        if u[i] != 0:
            u[i], row = _moved(0.0, u[i], lower[i], upper[i]), _row(K, i)
            for k in range(len(u)):
                s[k] -= u[i] * row[k]
    b, steps = 0.0, 0
    for tolerance in _TOLERANCES:
        steps, converged = _smo(K, s, lower, upper, u, b, tolerance, steps)
        if not converged:
            break
        _newton_step(K, s, lower, upper, u)
        highest, lowest, size = -np.inf, np.inf, 1.0
        for k in range(len(u)):
            size += abs(u[k])
            if u[k] < upper[k]:
                highest = max(highest, s[k])
            if u[k] > lower[k]:
                lowest = min(lowest, s[k])
        b = (highest + lowest) / 2
        if highest - lowest <= 16 * EPS * size:
            return b, steps
    return np.nan, steps


@njit(error_model="numpy")
def _smo(
    K: LazyRows, s: Floats, lower: Floats, upper: Floats, u: Floats,
    level: float, tolerance: float, steps: int,
) -> tuple[int, bool]:  # fmt: skip
    """Each step raises the u that pulls hardest, and lowers the one that then gains most.

    Returns `steps` plus its own, and whether it reached the tolerance before it had to give up.
    `level` is a guess at b. A key has few digits, which are best spent on s − level.
    """
    # Added to s, these rule out the terms that cannot rise, and those that cannot fall.
    no_rise, no_fall, best = np.empty(len(u)), np.empty(len(u)), LEAST_KEY
    for k in range(len(u)):
        no_rise[k], no_fall[k] = _barriers(u[k], lower[k], upper[k])
        best = max(best, argmax_key(s[k] - level + no_rise[k], k))
    while steps < _STEPS_PER_TERM * (len(u) + 100) and _work(K, steps) < _MOST_WORK:
        i = best & POSITION
        risen = _row(K, i)
        j = _partner(s[i] + no_rise[i], risen[i], risen, K.ridge, s, no_fall, tolerance)
        if j < 0:
            return steps, True
        fallen = _row(K, j)
        curvature = max(risen[i] + fallen[j] - 2 * risen[j], _FLAT)
        move = min((s[i] - s[j]) / curvature, upper[i] - u[i], u[j] - lower[j])
        for k, change in ((i, move), (j, -move)):
            u[k] = _moved(u[k], change, lower[k], upper[k])
            no_rise[k], no_fall[k] = _barriers(u[k], lower[k], upper[k])
        best = LEAST_KEY
        for k in range(len(u)):
            s[k] -= move * (risen[k] - fallen[k])
            best = max(best, argmax_key(s[k] - level + no_rise[k], k))
        steps += 1
    return steps, False


@njit
def _work(K: LazyRows, steps: int) -> float:
    """The cost of the steps and of the rows computed so far. A step costs 1 for each term.

    If all of K was computed beforehand, giving up would waste that, so nothing is counted.
    """
    if len(K.kernel.whole):
        return 0.0
    cost_of_row = 0.5 + len(K.columns) / 12
    return float(len(K.point) * (steps + K.slots[-1] * cost_of_row))


@njit(error_model="numpy")
def _partner(
    pull: float, own: float, row: Floats, ridge: Floats, s: Floats, no_fall: Floats, least: float
) -> int:
    """The term whose fall gains most with that one's rise, or −1 if no slope is above `least`."""
    best: Any = np.int32(0)
    for k in range(len(s)):
        slope = pull - (s[k] + no_fall[k])
        slope = slope if slope > least else 0.0
        curvature = own + (1 + ridge[k]) - 2 * row[k]
        gain = np.float32(slope * slope) / np.float32(curvature if curvature > _FLAT else _FLAT)
        best = max(best, positive_key(gain, k))
    return best & POSITION if best > POSITION else -1


@njit(error_model="numpy")
def _newton_step(K: LazyRows, s: Floats, lower: Floats, upper: Floats, u: Floats) -> None:
    """Make s equal on the free terms, or go as far that way as their boxes allow.

    The last free term takes up what the others change, so that Σu stays 0.
    """
    free, count = np.empty(len(u), np.intp), 0
    for k in range(len(u)):
        if lower[k] < u[k] < upper[k]:
            free[count], count = k, count + 1
    if count < 2 or count**2 > _NEWTON_COST * len(u):
        return
    last = free[count - 1]
    hessian, change, of_last = np.empty((count - 1, count - 1)), np.zeros(count), _row(K, last)
    for a in range(count - 1):
        row, change[a] = _row(K, free[a]), s[free[a]] - s[last]
        for c in range(a, count - 1):
            hessian[a, c] = (row[free[c]] - row[last]) - (of_last[free[c]] - of_last[last])
    _eliminate(hessian, change)
    for a in range(count - 1):
        change[count - 1] -= change[a]
    share = 1.0
    for a in range(count):
        if change[a] != 0:
            bound = upper[free[a]] if change[a] > 0 else lower[free[a]]
            share = min(share, (bound - u[free[a]]) / change[a])
    for a in range(count):
        i, move = free[a], share * change[a]
        u[i], row = _moved(u[i], move, lower[i], upper[i]), _row(K, i)
        for k in range(len(u)):
            s[k] -= move * row[k]


@njit(error_model="numpy")
def _eliminate(A: Floats, x: Floats) -> None:
    """Gaussian elimination in place, on a semidefinite A's upper triangle. A flat pivot gets 0."""
    for a in range(len(A)):
        if A[a, a] > _FLAT:
            for c in range(a + 1, len(A)):
                factor, source, target = A[a, c] / A[a, a], A[a, c:], A[c, c:]
                x[c] -= factor * x[a]
                for k in range(len(target)):
                    target[k] -= factor * source[k]
    for a in range(len(A) - 1, -1, -1):
        for c in range(a + 1, len(A)):
            x[a] -= A[a, c] * x[c]
        x[a] = x[a] / A[a, a] if A[a, a] > _FLAT else 0.0


@njit
def _moved(u: float, move: float, lower: float, upper: float) -> float:
    """u + move, put on a bound if it is there but for rounding."""
    rounding = 64 * EPS * max(abs(u), abs(move))
    if u + move >= upper - rounding:
        return upper
    return lower if u + move <= lower + rounding else u + move


@njit
def _row(K: LazyRows, i: int) -> Any:
    slots, kernel, point = K.slots, K.kernel, K.point
    if slots[i] >= 0:
        return K.rows[slots[i]]
    row = K.rows[slots[-1]]
    slots[i], slots[-1] = slots[-1], slots[-1] + 1
    if len(kernel.whole):
        for k in range(len(row)):
            row[k] = kernel.whole[point[i], point[k]]
    else:
        fill_gaussians(row, kernel.points[point[i]], K.columns, kernel.factor)
    row[i] += K.ridge[i]
    return row


@njit
def _barriers(u: float, lower: float, upper: float) -> tuple[float, float]:
    return (0.0 if u < upper else -np.inf), (0.0 if u > lower else np.inf)
