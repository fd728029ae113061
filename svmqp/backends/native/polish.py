"""Make a near-optimal point exact.

1. Choose a working set: the free terms, and those nearest to violating the optimality conditions.
2. Solve on it by the active-set method, with every other u held.
3. Test all the terms, and repeat until none violates by more than its rounding error.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace

import numpy as np

from svmqp.backends.native.active_set import ActiveSet
from svmqp.backends.native.active_set_setup import on_coordinates, on_inner_products, optimise
from svmqp.backends.native.feasibility import excess
from svmqp.backends.native.optimality import is_free, pulls, violations
from svmqp.backends.native.problem import Iterate, Problem
from svmqp.backends.native.solve_limits import SolveLimits
from svmqp.core.terms import Terms
from svmqp.linalg.arrays import EPS, Floats, Indices, least

#: The most free terms that take part in a round. Any others are held where they are.
_MAX_FREE = 10_000
#: How many terms besides the free ones take part in the first round, the second, and later ones.
_EXTRA_TERMS = 100, 400, 1_500
#: A generous bound on the error of a single-precision g, as a share of ‖u‖.
_SINGLE_PRECISION = 3e-6
_MAX_ROUNDS = 200


@dataclass(frozen=True, eq=False)
class _Gradient:
    """g, and how well it is known."""

    g: Floats
    #: The likely rounding error in g, where it is computed in full precision.
    noise: Floats
    #: The error in g on the terms where it is still known only roughly, and 0 elsewhere.
    error: Floats
    #: Σ u φ − w, with 0 for each entry that is within rounding error.
    lag: Floats = field(default_factory=lambda: np.zeros(0))


def polish(
    problem: Problem,
    start: Iterate,
    limits: SolveLimits,
    *,
    inset: float = 0,
    max_steps: int = 10**9,
    max_rounds: int = _MAX_ROUNDS,
) -> Iterate:
    """Work on coordinates if `start` has a w, and on inner products if not.

    With `inset`, aim that many times the rounding error to the side of each kink that has no loss.
    Rounding then cannot put a term on the other side, where the full cost would multiply the miss.
    """
    terms, w, z = problem.terms, start.w, start.z
    last_iteration = limits.iterations + max_steps
    starting_g = None if problem.groups is not None else _exact(problem, start.u, w).g
    u = problem.balanced(problem.netted(start.u), starting_g, z)
    state = _exact(problem, u, w) if start.rough is None else _rough(problem, start.rough, u)
    if inset:
        terms = _with_inset(problem, w, inset * state.noise)
    # A violation of up to this many times the estimated rounding error is accepted. If a round
    # gains no more than rounding error, the estimate was too low, and the factor is doubled.
    allowance = 2.0
    for round_number in range(max_rounds):
        z = problem.variables(u, state.g + (problem.terms.target - terms.target), z)
        violation = violations(terms, u, state.g, z)
        if round_number and not state.lag.any():
            unsure = np.flatnonzero((violation >= -2 * state.error) & (state.error > 0))
            if len(unsure):
                state.g[unsure], state.noise[unsure] = problem.product(u, unsure)
                state.error[unsure] = 0
                violation = violations(terms, u, state.g, z)
            if (violation + state.error <= allowance * _noise_with_z(terms, u, z, state)).all():
                return Iterate(u, w, z, converged=True)
        if limits.overrun or limits.iterations >= last_iteration:
            break

        extra = _EXTRA_TERMS[min(round_number, len(_EXTRA_TERMS) - 1)]
        chosen = _working_set(problem, u, state.g, violation, extra)
        working = terms.take(chosen)
        method = _active_set(problem, state, working, u, w, chosen)
        method.z[:], method.excess[:] = z, excess(terms, u)
        method.tolerance[:] = allowance / 2 * (state.noise[chosen] + _rounding_of_z(working, z))
        steps = min(2 * len(chosen) + 100, last_iteration - limits.iterations)
        direction = optimise(method, problem.constrained, limits, steps)
        if direction is not None:
            ray = np.zeros(problem.size)
            ray[chosen] = direction
            return Iterate(u, w, z, ray=ray)

        moved = _snapped_to_bounds(working, method.u)
        change, u[chosen] = moved - u[chosen], moved
        gain = change @ (working.target - state.g[chosen] - working.E.dot(z))  # to first order
        if gain <= 64 * allowance * (np.abs(u) @ state.noise):
            allowance *= 2
        z = method.z
        if w is not None:
            w = method.w[: len(w)]
            state = _exact(problem, u, w)
        elif change @ change > u @ u / 4:  # g would lose digits if it were only updated
            state = _exact(problem, u, None)
        else:
            room = -violations(terms, u, state.g, z)
            state = _after_small_change(problem, state, chosen, method.g, change, room)
    return Iterate(u, w, z)


def _exact(problem: Problem, u: Floats, w: Floats | None) -> _Gradient:
    no_error = np.zeros(problem.size)
    if w is None:
        return _Gradient(*problem.product(u), no_error)
    g, squares = problem.design.with_squares(w)
    g += problem.terms.ridge * u
    lag = problem.design.transposed(u)[: len(w)] - w
    rounding = EPS * (8 + math.sqrt(len(u) / len(w))) * math.sqrt(problem.diagonal @ u**2)
    lag[np.abs(lag) <= rounding] = 0
    return _Gradient(g, EPS * (np.sqrt(squares) + np.abs(g) + problem.floor), no_error, lag)


def _rough(problem: Problem, g: Floats, u: Floats) -> _Gradient:
    """Single precision is enough to show that most terms are far from their kinks."""
    error = np.full(problem.size, _SINGLE_PRECISION * (problem.floor + np.linalg.norm(u)))
    return _Gradient(g.copy(), np.full(problem.size, EPS * problem.floor), error)


def _after_small_change(
    problem: Problem, state: _Gradient, chosen: Indices, g: Floats, change: Floats, room: Floats
) -> _Gradient:
    """g is known on the working set. Elsewhere it has moved by at most ‖Δw‖‖φ‖.

    That bound may exceed the `room` that many terms have before they violate. Their g is then
    updated, which is cheaper than recomputing it, since few u have changed.
    """
    squared_move = max(float(change @ (g - state.g[chosen])), 0)
    move = math.sqrt(squared_move + np.abs(change) @ state.noise[chosen])
    error = state.error + move * np.sqrt(problem.diagonal)
    state.g[chosen], error[chosen] = g, 0
    doubtful = np.flatnonzero((room <= 2 * error) & (error > 0))
    if len(doubtful) > len(chosen):
        step = np.zeros(problem.size)
        step[chosen] = change
        state.g[doubtful] += problem.product(step, doubtful)[0]
        error[doubtful] = state.error[doubtful]
    return _Gradient(state.g, state.noise, error)


def _noise_with_z(terms: Terms, u: Floats, z: Floats, state: _Gradient) -> Floats:
    """z comes from the free terms, so every residual also has their rounding."""
    of_free = state.noise[is_free(terms, u)]
    return state.noise + (of_free.mean() if len(of_free) else 0.0) + _rounding_of_z(terms, z)


def _rounding_of_z(terms: Terms, z: Floats) -> Floats | float:
    """One intercept is no larger than g and t, whose rounding is counted already."""
    return EPS * abs(terms.E).dot(np.abs(z)) if len(z) > 1 else 0.0


def _with_inset(problem: Problem, w: Floats | None, inset: Floats) -> Terms:
    """The terms with each kink moved by `inset` towards the side that has no loss."""
    terms, scaling = problem.terms, problem.scaling
    shift = scaling.intercept_shift(None if w is None else problem.given_w(w))
    inset = inset + math.ulp(shift) / scaling.unit  # b is rounded when it is handed back
    # Above 0 where the loss is only for an f that is too low, and below 0 for one that is too high.
    way = np.sign(terms.upper) + np.sign(terms.lower)
    return replace(terms, target=terms.target + np.sign(way) * inset * (terms.ridge == 0))


def _working_set(problem: Problem, u: Floats, g: Floats, violation: Floats, extra: int) -> Indices:
    """The free terms, and those nearest to violating."""
    chosen = is_free(problem.terms, u)
    room, free = -violation, np.flatnonzero(chosen)
    if len(free) > _MAX_FREE:
        chosen[free[least(violation[free], len(free) - _MAX_FREE)]] = False
    room[free] = np.inf
    chosen[least(room, extra)] = True
    # A group's Σu is fixed, so one u can rise only if another falls. Include the best of each kind.
    rising, falling = pulls(problem.terms, u, g)
    for group in problem.groups or ():
        chosen[group][[rising[group].argmax(), falling[group].argmin()]] = True
    return np.flatnonzero(chosen)


def _active_set(
    problem: Problem, state: _Gradient, working: Terms, u: Floats, w: Floats | None, chosen: Indices
) -> ActiveSet:
    if w is None:
        K = problem.block(chosen)
        if state.error[chosen].any():
            state.g[chosen], state.noise[chosen] = problem.product_on_block(u, chosen, K)
        return on_inner_products(working, K, state.g[chosen], u[chosen])
    Phi, lag = problem.design.features(chosen), state.lag
    curved = np.flatnonzero(working.ridge)
    if len(curved):  # a ridge is a feature that only its own term has
        root, own = (
            np.sqrt(working.ridge[curved]),
            np.zeros((len(working), len(curved))),
        )
        own[curved, np.arange(len(curved))] = root
        Phi, lag = np.hstack([Phi, own]), np.append(lag, np.zeros(len(curved)))
        w = np.append(w, root * u[chosen[curved]])
    return on_coordinates(working, Phi, w, lag, u[chosen])


def _snapped_to_bounds(terms: Terms, u: Floats) -> Floats:
    """Put on its bound each u that is there but for rounding."""
    rounding = 4 * EPS * np.abs(u).max()
    for bound in (terms.lower, terms.upper):
        u = np.where(np.abs(u - bound) <= rounding, bound, u)
    return u
