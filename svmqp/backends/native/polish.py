"""Make a near-optimal point exact: solve on the doubtful rows, check all rows, and repeat."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from svmqp.backends.native.active_set import Working
from svmqp.backends.native.active_set_setup import on_coordinates, on_inner_products, optimise
from svmqp.backends.native.box import Box
from svmqp.backends.native.problem import Iterate, Problem, least
from svmqp.backends.native.solve_limits import SolveLimits
from svmqp.linalg.arrays import EPS, Floats, Indices, Mask, dense

#: The most free rows that take part in a round. Any others are held where they are.
_MAX_FREE = 10_000
#: How many rows besides the free ones take part in the first rounds, and in all later ones.
_DOUBTFUL = 100, 400, 1_500
#: A generous bound on the error of a single-precision g, as a share of ‖u‖.
_BLUR = 3e-6
_MAX_ROUNDS = 200


@dataclass(frozen=True, eq=False)
class _State:
    """What follows from (u, w)."""

    g: Floats
    noise: Floats
    #: The error in g on the rows where it is still known only roughly, and 0 elsewhere.
    blur: Floats
    #: Σ u_i φ_i − w, where it stands out from rounding.
    mismatch: Floats = field(default_factory=lambda: np.zeros(0))


def finish(
    problem: Problem,
    start: Iterate,
    limits: SolveLimits,
    *,
    inset: float = 0,
    patience: int = 10**9,
) -> Iterate:
    """Work on coordinates if `start` has a w, and on inner products if not.

    With `inset`, aim that many times the rounding error inside the band, so that rounding cannot
    put a row outside it, where the full cost would multiply the miss.
    """
    u, w, last = problem.box.balanced(start.u), start.w, limits.iterations + patience
    box, leniency = problem.box, 2.0
    state = _state(problem, u, w) if start.rough is None else _rough_state(problem, start, u)
    if inset:
        box = box.narrowed(inset * state.noise)
    for round_number in range(_MAX_ROUNDS):
        rising, falling = box.pulls(u, state.g)
        if round_number and not state.mismatch.any():
            tolerance = leniency * state.noise - state.blur
            top, bottom = rising - tolerance, falling + tolerance
            if all(top[part].max() <= bottom[part].min() for part in box.parts):
                return Iterate(u, w, converged=True)
        if limits.overrun or limits.iterations >= last:
            break
        doubtful = _DOUBTFUL[min(round_number, len(_DOUBTFUL) - 1)]
        rows = _working_rows(box, u, rising, falling, doubtful)
        near = box[rows]
        method = _working(problem, state, near, u, w, rows)
        method.excess[:], method.tolerance[:] = box.excess(u), leniency / 2 * state.noise[rows]
        steps = min(2 * len(rows) + 100, last - limits.iterations)
        if (direction := optimise(method, problem.hard, limits, steps)) is not None:
            ray = np.zeros(problem.size)
            ray[rows] = direction
            return Iterate(u, w, ray=ray)

        part = _without_dust(method.u, near)
        change, u[rows] = part - u[rows], part
        if _gain(change, rising[rows], falling[rows]) <= 64 * leniency * (np.abs(u) @ state.noise):
            leniency *= 2  # what is left is rounding, and there is more of it than estimated
        if w is not None:
            state = _state(problem, u, w := method.w[: len(w)])
        elif change @ change > u @ u / 4:  # g would lose digits if it were only updated
            state = _state(problem, u, None)
        else:
            state = _after_small_change(problem, state, rows, method.g, change)
            slack = _slack(box, box.free(u), *box.pulls(u, state.g))
            _sharpen(problem, state, u, np.flatnonzero(slack <= 2 * state.blur))
    return Iterate(u, w)


def _state(problem: Problem, u: Floats, w: Floats | None) -> _State:
    exact = np.zeros(problem.size)
    if w is None:
        return _State(*problem.product(u), blur=exact)
    g, squares = problem.design.with_noise(w)
    g += problem.ridge * u
    mismatch = problem.design.transposed(u)[:-1] - w
    rounding = EPS * (8 + math.sqrt(len(u) / len(w))) * math.sqrt(problem.diagonal @ u**2)
    mismatch[np.abs(mismatch) <= rounding] = 0
    return _State(g, EPS * (np.sqrt(squares) + np.abs(g) + problem.floor), exact, mismatch)


def _rough_state(problem: Problem, start: Iterate, u: Floats) -> _State:
    """Single precision is enough to show that most rows are far from their edges."""
    assert start.rough is not None
    blur = np.full(problem.size, _BLUR * (problem.floor + np.linalg.norm(u)))
    return _State(start.rough.copy(), np.full(problem.size, EPS * problem.floor), blur)


def _sharpen(problem: Problem, state: _State, u: Floats, rows: Indices) -> None:
    """Recompute g on those of the rows where it is known only roughly."""
    if len(rows := rows[state.blur[rows] > 0]):
        state.g[rows], state.noise[rows] = problem.product(u, rows)
        state.blur[rows] = 0


def _after_small_change(
    problem: Problem, state: _State, rows: Indices, g: Floats, change: Floats
) -> _State:
    """g is known on the working rows. Elsewhere it has moved by at most ‖Δw‖‖φ_i‖."""
    moved = math.sqrt(
        max(float(change @ (g - state.g[rows])), 0) + np.abs(change) @ state.noise[rows]
    )
    blur = state.blur + moved * np.sqrt(problem.diagonal)
    state.g[rows], blur[rows] = g, 0
    return _State(state.g, state.noise, blur)


def _slack(box: Box, free: Mask, rising: Floats, falling: Floats) -> Floats:
    """How far each row is from violating."""
    b = box.by_row(box.intercepts(rising, falling, free))
    return np.asarray(np.minimum(b - rising, falling - b))


def _working_rows(box: Box, u: Floats, rising: Floats, falling: Floats, doubtful: int) -> Indices:
    """The free rows, and those nearest to violating."""
    chosen = box.free(u)
    slack, free = _slack(box, chosen, rising, falling), np.flatnonzero(chosen)
    if len(free) > _MAX_FREE:
        chosen[free[least(-slack[free], len(free) - _MAX_FREE)]] = False
    slack[free] = np.inf
    chosen[least(slack, doubtful)] = True
    # Each side's worst violator takes part, or the other side could leave no pair to move.
    for part in box.parts:
        chosen[part][[rising[part].argmax(), falling[part].argmin()]] = True
    return np.flatnonzero(chosen)


def _working(
    problem: Problem, state: _State, box: Box, u: Floats, w: Floats | None, rows: Indices
) -> Working:
    if w is None:
        K = problem.block(rows)
        if state.blur[rows].any():
            state.g[rows], state.noise[rows] = problem.product_on_block(u, rows, K)
        return on_inner_products(K, state.g[rows], box, u[rows])
    assert problem.features is not None
    Phi, mismatch = np.ascontiguousarray(dense(problem.features[rows])), state.mismatch
    if problem.power == 2:  # the ridge is a feature of its own for each row
        root = np.sqrt(problem.ridge[rows])
        Phi, mismatch = np.hstack([Phi, np.diag(root)]), np.append(mismatch, 0 * root)
        w = np.append(w, root * u[rows])
    return on_coordinates(Phi, w, mismatch, box, u[rows])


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
