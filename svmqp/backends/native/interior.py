"""Linear slack with few features: an interior-point method on the rows that are in doubt.

Most rows end far from their edges, with u at 0 or at its bound. A few Newton steps on a rounded
loss show which, and they are held there. Any that then turn out to be wrong are taken back.
"""

from __future__ import annotations

import math

import numpy as np

from svmqp.backends.native.box import Box
from svmqp.backends.native.budget import Budget
from svmqp.backends.native.design import Design, design_of
from svmqp.backends.native.mehrotra import Edges, Iteration
from svmqp.backends.native.newton import Newton
from svmqp.backends.native.problem import Iterate, Problem, least
from svmqp.core.arrays import Floats, Mask, Matrix

_MAX_ITERATIONS = 200
#: The relative gap at which the finish takes over.
_GAP = 1e-9
#: The finish mends this many wrong rows for less than it costs to take them back.
_FEW_WRONG = 8
#: The rounded corner starts this wide, in units of the margin, and narrows by this factor.
_WIDEST, _NARROWING = 3.0, 3.0
#: From this many rows for each feature, the first steps are taken on a sample.
_TALL = 1_000
_MAX_SCOUTING, _MAX_ROUNDS = 40, 4


def interior_point(
    problem: Problem, Phi: Matrix, budget: Budget, start: Floats | None = None
) -> Iterate:
    """Solve with the features `Phi`, and put each u on the bound that it is heading for.

    `start` is a guess at w and the intercepts, as `design_of` orders them.
    """
    box, cost, (size, width) = problem.box, problem.cost, Phi.shape
    design = problem.design if Phi is problem.features and not box.cut else design_of(Phi, box)
    few, demand = _few(size, width), _demand(box, width)
    least_loss = problem.floor * abs(box.totals[0])  # a ν form's optimum may be 0
    if size > 6 * few:
        x, f, corner, doubtful = _scout(Phi, design, box, cost, budget, start, problem.floor)
        below, above, to_edge = box.lo - f, f - box.hi, _to_edge(box, f)
        for _ in range(_MAX_ROUNDS):
            few *= 2
            for part in box.parts:
                doubtful[part][least(to_edge[part], few // len(box.parts))] = True
            u = np.where(doubtful, 0, cost * ((below > 0) * 1.0 - (above > 0)))
            near = box[rows := np.flatnonzero(doubtful)]
            if not _can_balance(near, box.excess(u)):
                continue
            held, edges = design.transposed(u) - demand, Edges.of(near, cost[rows])
            state = Iteration(design_of(Phi[rows], near), edges, held, x, corner)
            u[rows] = _solve(
                state, budget, least_loss + float(np.abs(u) @ np.maximum(below, above))
            )
            rising, falling = box.pulls(u, design.times(state.x))
            wrong = ((rising > 0) | (falling < 0)) & ~doubtful
            if wrong.sum() <= _FEW_WRONG or budget.overrun:
                return Iterate(u, state.w)
            if wrong.sum() <= 4 * few:
                doubtful |= wrong
    state = Iteration(design, Edges.of(box, cost), -demand, np.zeros(len(demand)), 1.0)
    return Iterate(_solve(state, budget, least_loss), state.w)


def _demand(box: Box, width: int) -> Floats:
    """What Aᵀu must come to, less w. It stops just short, so that the largest ν has an interior."""
    first, last = box.totals[0], box.totals[-1]
    sums = [first] if len(box.totals) == 1 else [first - last, first + last]
    return np.append(np.zeros(width), np.multiply(sums, 1 - 1e-10))


def _can_balance(box: Box, excess: list[float]) -> bool:
    """Whether these rows can take away each group's excess, with room to spare."""
    pairs = zip(box.parts, excess, strict=True)
    return all(
        box.lower[part].sum() < -own * (1 - 1e-10) < box.upper[part].sum() for part, own in pairs
    )


def _few(size: int, width: int) -> int:
    """About how many rows the scouting leaves in the corner."""
    return 2 * width + math.isqrt(size) + 30


def _scout(
    Phi: Matrix,
    design: Design,
    box: Box,
    cost: Floats,
    budget: Budget,
    start: Floats | None,
    floor: float,
) -> tuple[Floats, Floats, float, Mask]:
    """Narrow the loss's corner until few rows lie in it: x, f, its width, and the rows in doubt."""
    (size, width), corner = Phi.shape, _WIDEST if start is None else _WIDEST / _NARROWING**2
    few = _few(size, width)
    if start is None and size >= _TALL * (width + 10):
        rows = np.sort(np.random.default_rng(0).integers(0, size, size // 16))
        sample, near = Phi[rows], box[rows]
        if _can_balance(near, [-total / 15 for total in box.totals]):
            inner = design_of(sample, near)
            start, _, corner, _ = _scout(sample, inner, near, 16 * cost[rows], budget, None, floor)
    demand = _demand(box, width)
    method = Newton(design, np.zeros(len(demand)) if start is None else start, -demand)
    moves, settled = np.zeros(size), True
    for _ in range(_MAX_SCOUTING):
        if settled:
            rounded = box.narrowed(corner / 2)
            method.set_loss(rounded.lo, rounded.hi, cost / corner, cost)
        if not budget.step():
            break
        inside = int(np.count_nonzero(method.theta))
        moves = method.step(precision=0.1, every=1 + inside // (40 * width + 1_000))
        last = inside <= few or corner < 1e-4 * floor
        settled = float(moves @ moves) <= len(moves) * (corner / (8 if last else 3)) ** 2
        if settled and last:
            break
        if settled:
            corner /= min(_NARROWING, 1.5 * inside / few)
    return method.x, method.f, corner, _to_edge(box, method.f) <= corner + 2 * np.abs(moves)


def _to_edge(box: Box, f: Floats) -> Floats:
    return np.asarray(np.minimum(np.abs(box.lo - f), np.abs(f - box.hi)))


def _solve(state: Iteration, budget: Budget, held_loss: float) -> Floats:
    """Run the iteration to its end, and return u."""
    edges, infeasibility = state.edges, 1.0
    for _ in range(_MAX_ITERATIONS):
        if not budget.step():
            return edges.to_rows(edges.sign * state.point[0])
        step = state.advance()
        infeasibility *= 1 - step
        gap = state.gap / (state.w @ state.w / 2 + edges.cost @ state.point[3] + held_loss / 100)
        if step < 1e-10 or (gap <= _GAP and min(infeasibility, 1e3 * gap) <= 1e2 * _GAP):
            break
    # By Tapia's indicators, a variable that vanishes is one that the predictor would halve.
    (alpha, nu), change = state.point[:2], state.predictor()
    alpha = np.where(change < -alpha / 2, 0, np.where(change > nu / 2, edges.cost, alpha))
    return edges.to_rows(edges.sign * alpha)
