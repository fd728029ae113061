"""Wide, sparse features: dual coordinate descent, after Hsieh and others, with no K formed.

Eᵀu = q is kept by the method of multipliers: z moves by σ times each change in Eᵀu, and by σ times
what is left of Eᵀu − q after each pass. One round is:

1. Take a few passes over the terms, in random order, keeping w = Σ u φ.
2. Compute every residual and the gap, and set aside the terms that are held firmly at a bound.
3. Solve exactly on the terms that are still moving most. Near-duplicate rows make directions that
   are almost flat, on which coordinate steps crawl, but each involves only a few rows.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from svmqp.backends.native.active_set_setup import on_inner_products, optimise
from svmqp.backends.native.problem import Iterate, Problem
from svmqp.backends.native.solve_limits import SolveLimits
from svmqp.linalg.arrays import Floats, Indices, dense, least, max_where
from svmqp.linalg.jit import njit
from svmqp.linalg.tall_matrix import SparseTall

#: σ starts at this share of the mean ‖φ‖², and may rise to all of it.
_LEAST_SIGMA = 0.003
#: The passes in a round, and how many neighbouring rows they visit together.
_PASSES, _RUN = 3, 16
#: The terms in the exact solve, and the factor on a term's past movement after each round.
_BLOCK, _FORGETTING = 400, 0.5
#: The method gives up after this many rounds in which its best gap has not halved.
_STALLED = 40


def coordinate_descent(
    problem: Problem, start: Floats | None, limits: SolveLimits, tol: float
) -> Iterator[Iterate]:
    """Points whose relative gap seems to be within `tol`, and in the end its last point."""
    method = _CoordinateDescent(problem, start)
    best, stalled = np.inf, 0
    while stalled < _STALLED and not limits.overrun:
        method.descend(limits)
        gap = method.measure()
        if gap <= 0.8 * tol:
            yield method.iterate(converged=True)
            tol = gap / 4
        best, stalled = (gap, 0) if gap < best / 2 else (best, stalled + 1)
        method.solve_slowest(limits)
    yield method.iterate(converged=False)


class _CoordinateDescent:
    def __init__(self, problem: Problem, start: Floats | None) -> None:
        # A pass waits on memory, so the rows are shuffled once, and then visited in short runs.
        self._random = np.random.default_rng(0)
        self._shuffle = shuffle = self._random.permutation(problem.size)
        self._terms = terms = problem.terms.take(shuffle)
        self._design = design = problem.design.take(shuffle)
        self._mean_square = float(problem.diagonal.mean()) or 1.0
        self._sigma = _LEAST_SIGMA * self._mean_square
        self._diagonal = problem.diagonal[shuffle] + terms.ridge
        self._partner = _partners(problem.design.row[shuffle])
        #: A term that stands for many equal rows weighs most in the gap, so it is visited last too.
        self._heavy = problem.cost[shuffle] > 1.5 * np.median(problem.cost)
        self._movement, self._active = np.zeros(len(terms)), np.arange(len(terms))

        self.u = np.clip(0.0 if start is None else start[shuffle], terms.lower, terms.upper)
        total = design.transposed(self.u)
        self.w, self._excess = total[: design.weights], total[design.weights :] - terms.q
        self.z = np.zeros(len(terms.q))
        if start is not None:
            g = problem.design.times(np.append(self.w, self.z)) + problem.terms.ridge * start
            self.z = problem.variables(start, g)

    def iterate(self, converged: bool) -> Iterate:
        u = np.empty(len(self.u))
        u[self._shuffle] = self.u
        return Iterate(u, self.w.copy(), self.z.copy(), converged)

    def measure(self) -> float:
        """Choose the terms to work on, and estimate the relative gap."""
        terms, u = self._terms, self.u
        s = terms.target - self._design.times(np.append(self.w, self.z))
        best = np.divide(s, terms.ridge, out=np.copysign(np.inf, s), where=terms.ridge > 0)
        best = np.clip(best, terms.lower, terms.upper)
        gap = (best - u) @ (s - terms.ridge * (best + u) / 2)
        value = self.w @ self.w / 2 + terms.q @ self.z + best @ (s - terms.ridge * best / 2)

        gradient = s - terms.ridge * u
        held = np.where(gradient > 0, u >= terms.upper, u <= terms.lower)
        violation = max_where(np.abs(gradient), ~held, 0)
        self._active = np.flatnonzero(~held | (np.abs(gradient) < violation / 4))
        return float((gap + self._sigma * self._excess @ self._excess) / abs(value))

    def descend(self, limits: SolveLimits) -> None:
        terms, Phi, before = self._terms, self._design.Phi, self.u.copy()
        assert isinstance(Phi, SparseTall)
        heavy = self._active[self._heavy[self._active]]
        excess_before = self._excess.copy()
        runs = np.resize(self._active, (math.ceil(len(self._active) / _RUN), _RUN))
        for _ in range(_PASSES):
            if not limits.step():
                break
            order = np.concatenate([self._random.permutation(runs).ravel(), heavy])
            _one_pass(
                *Phi.arrays, self._partner, terms.E,
                terms.target, terms.lower, terms.upper, terms.ridge, self._diagonal,
                self.u, self.w, self.z, self._excess, self._sigma, order,
            )  # fmt: skip
            self.z += self._sigma * self._excess
        moved = np.abs(self.u - before)
        self._movement = _FORGETTING * self._movement + moved / (moved.max() or 1)
        # With few free terms, z creeps towards its value unless σ grows. Too large a σ overshoots.
        creeping = self._excess @ excess_before > 0.5 * excess_before @ excess_before
        sigma = self._sigma * (2 if creeping else 0.8)
        self._sigma = min(max(sigma, _LEAST_SIGMA * self._mean_square), self._mean_square)

    def solve_slowest(self, limits: SolveLimits) -> None:
        """The active-set method on a block, where the multipliers' term in σ stands for E."""
        chosen = np.sort(least(-self._movement, _BLOCK))
        terms, A, u = self._terms.take(chosen), self._design.take(chosen), self.u[chosen]
        K = dense(A.Phi.matrix @ A.Phi.matrix.T) + self._sigma * terms.E @ terms.E.T
        K.flat[:: len(K) + 1] += terms.ridge
        g = A.times(np.append(self.w, self.z + self._sigma * self._excess)) + terms.ridge * u
        without_z = replace(terms, E=terms.E[:, :0], q=terms.q[:0], names=())
        method = on_inner_products(without_z, K, g, u.copy())
        method.tolerance[:] = 1e-13 * (1 + np.abs(g).max())
        optimise(method, False, limits, steps=_BLOCK)
        change = A.transposed(method.u - u)
        self.u[chosen] = method.u
        self.w += change[: len(self.w)]
        self._excess += change[len(self.w) :]


def _partners(row: Indices) -> Indices:
    """For each term, another that reads the same point, or else the term itself."""
    first, last = np.empty((2, row.max() + 1), dtype=np.intp)
    first[row[::-1]], last[row] = np.arange(len(row))[::-1], np.arange(len(row))
    return np.asarray(np.where(first[row] == np.arange(len(row)), last[row], first[row]))


@njit(cache=True, nogil=True, fastmath={"contract", "reassoc", "nsz"}, error_model="numpy")
def _one_pass(
    data: Floats, columns: Any, starts: Any, partner: Indices, E: Floats,
    t: Floats, lower: Floats, upper: Floats, ridge: Floats, diagonal: Floats,
    u: Floats, w: Floats, z: Floats, excess: Floats, sigma: float, order: Indices,
) -> None:  # fmt: skip
    """Move each u in turn to its best value, and keep w and `excess` up to date."""
    for r in order:
        other = partner[r]
        if other != r:  # first pass u between the two, which leaves w as it is
            slope = t[r] - ridge[r] * u[r] - t[other] + ridge[other] * u[other]
            curvature = ridge[r] + ridge[other]
            for j in range(len(z)):
                slope -= (E[r, j] - E[other, j]) * (z[j] + sigma * excess[j])
                curvature += sigma * (E[r, j] - E[other, j]) ** 2
            change = slope / curvature if slope != 0 else 0.0
            change = max(change, lower[r] - u[r], u[other] - upper[other])
            change = min(change, upper[r] - u[r], u[other] - lower[other])
            u[r] = upper[r] if change == upper[r] - u[r] else u[r] + change
            u[other] = lower[other] if change == u[other] - lower[other] else u[other] - change
            for j in range(len(z)):
                excess[j] += change * (E[r, j] - E[other, j])

        first, end = starts[r], starts[r + 1]
        slope, curvature = t[r] - ridge[r] * u[r], diagonal[r]
        for p in range(first, end):
            slope -= data[p] * w[columns[p]]
        for j in range(len(z)):
            slope -= E[r, j] * (z[j] + sigma * excess[j])
            curvature += sigma * E[r, j] * E[r, j]
        if slope == 0:
            continue
        best = min(max(u[r] + slope / curvature, lower[r]), upper[r])
        change, u[r] = best - u[r], best
        if change != 0:
            for p in range(first, end):
                w[columns[p]] += change * data[p]
            for j in range(len(z)):
                excess[j] += change * E[r, j]
