"""Make a near-optimal point exact: solve on the doubtful rows, check all rows, and repeat."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from svmqp.backends.native.active_set import ActiveSet
from svmqp.backends.native.basis import Basis, FeatureBasis, GramBasis, with_ridge
from svmqp.backends.native.budget import Budget
from svmqp.backends.native.problem import Box, Iterate, Problem
from svmqp.core.arrays import EPS, Floats, Indices

#: The most free rows that are factored: 1 GB for their block of K, and as much for its factor.
MAX_FREE = 10_000
#: How many rows besides the free ones take part in a round.
_DOUBTFUL = 1_500
_MAX_ROUNDS = 200


@dataclass(frozen=True, eq=False)
class _State:
    """Everything recomputed from (u, w)."""

    g: Floats
    noise: Floats
    #: Σ u_i φ_i − w, where it stands out from rounding.
    mismatch: Floats


def finish(
    problem: Problem, start: Iterate, budget: Budget, *, inset: float = 0, patience: int = 10**9
) -> Iterate:
    """Work on coordinates if `start` has a w, and on inner products if not.

    With `inset`, aim that many times the rounding error inside the band, so that rounding cannot
    put a row outside it, where the full cost would multiply the miss.
    """
    u, w, last = problem.balanced(start.u), start.w, budget.iterations + patience
    box, rows, leniency = problem.box, np.empty(0, dtype=np.intp), 2.0
    for round_number in range(_MAX_ROUNDS):
        state = _state(problem, u, w)
        if inset and not round_number:
            box = box.narrowed(inset * state.noise)
        rising, falling = box.pulls(u, state.g)
        tolerance = leniency * state.noise
        optimal = (rising - tolerance).max() <= (falling + tolerance).min()
        if optimal and round_number and not state.mismatch.any():
            return Iterate(u, w, converged=True)
        if budget.overrun or budget.iterations >= last:
            break
        rows, free = _working_rows(box, u, rising, falling)
        basis, part = _basis(problem, state, u, w, rows, free), u[rows]
        method = ActiveSet(basis, box[rows], part, math.fsum(u), tolerance[rows] / 2, problem.hard)
        before = budget.iterations
        method.run(budget, min(2 * len(rows) + 100, last - before))
        gain = _gain(part - u[rows], rising[rows], falling[rows])
        u[rows] = _without_dust(part, box[rows])
        w = basis.w[: len(w)] if isinstance(basis, FeatureBasis) and w is not None else None
        if method.ray is not None:
            ray = np.zeros(problem.size)
            ray[rows] = method.ray
            return Iterate(u, w, ray=ray)
        if gain <= 64 * leniency * float(np.abs(u) @ state.noise):
            leniency *= 2  # what is left is rounding, and there is more of it than estimated
    return Iterate(u, w)


def _state(problem: Problem, u: Floats, w: Floats | None) -> _State:
    if w is None:
        return _State(*problem.product(u), mismatch=np.zeros(0))
    Phi = problem.features
    assert Phi is not None
    squares = Phi.power(2) if sparse.issparse(Phi) else Phi**2
    g, mismatch = Phi @ w + problem.ridge * u, Phi.T @ u - w
    rounding = EPS * (8 * np.sqrt(squares.sum(axis=1) @ u**2) + np.sqrt(squares.T @ u**2 * len(u)))
    mismatch[np.abs(mismatch) <= rounding] = 0
    return _State(g, EPS * (np.sqrt(squares @ w**2) + np.abs(g) + 1), mismatch)


def _working_rows(box: Box, u: Floats, rising: Floats, falling: Floats) -> tuple[Indices, Indices]:
    """The free rows and those nearest to violating; and the free ones' positions among them."""
    free = box.free(u)
    b = np.median(rising[free]) if free.any() else (rising.max() + falling.min()) / 2
    urgency = np.maximum(rising - b, b - falling)
    ranked = np.argsort(-urgency, kind="stable")
    # Each side's worst violators take part, or the other side could leave no pair to move.
    extremes = [np.argsort(pull, kind="stable")[: _DOUBTFUL // 4] for pull in (-rising, falling)]
    chosen = [ranked[free[ranked]][:MAX_FREE], ranked[~free[ranked]][:_DOUBTFUL], *extremes]
    rows = np.unique(np.concatenate(chosen))
    return rows, np.flatnonzero(free[rows])


def _basis(
    problem: Problem, state: _State, u: Floats, w: Floats | None, rows: Indices, free: Indices
) -> Basis:
    if w is None:
        return GramBasis(problem.block(rows), state.g[rows], free)
    assert problem.features is not None
    Phi, mismatch = problem.features[rows], state.mismatch
    if problem.power == 2:
        Phi, mismatch = with_ridge(Phi, problem.ridge[rows]), np.append(mismatch, 0 * u[rows])
        w = np.append(w, np.sqrt(problem.ridge[rows]) * u[rows])
    return FeatureBasis(Phi, w, mismatch, free)


def _gain(change: Floats, rising: Floats, falling: Floats) -> float:
    """An upper bound on how far a change in u raised the dual: the first-order term."""
    moved = change != 0
    return float(change[moved] @ np.where(change > 0, rising, falling)[moved])


def _without_dust(u: Floats, box: Box) -> Floats:
    """Put on 0 or on its bound each u that is there but for rounding."""
    dust = 4 * EPS * np.abs(u).max()
    for end in (box.lower, box.upper, np.zeros(len(u))):
        u = np.where(np.abs(u - end) <= dust, end, u)
    return u
