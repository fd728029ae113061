"""Linear slack with few features: an interior-point method on the rows that are in doubt.

The other rows are held where scouting found them. Any that turn out to be wrong are taken back.
"""

from __future__ import annotations

import numpy as np

from svmqp.backends.native.design_matrix import design_of
from svmqp.backends.native.mehrotra import Edges, Iteration
from svmqp.backends.native.problem import Iterate, Problem, least
from svmqp.backends.native.smoothed_start import few_rows, scout
from svmqp.backends.native.solve_limits import SolveLimits
from svmqp.linalg.arrays import Floats, Matrix

_MAX_ITERATIONS = 200
#: The relative gap at which the finish takes over.
_GAP = 1e-9
#: The finish mends this many wrong rows for less than it costs to take them back.
_FEW_WRONG = 8
_MAX_ROUNDS = 4


def interior_point(
    problem: Problem, Phi: Matrix, limits: SolveLimits, start: Floats | None = None
) -> Iterate:
    """Solve with the features `Phi`, and put each u on the bound that it is heading for.

    `start` is a guess at w and the intercepts, as `design_of` orders them.
    """
    box, cost, (size, width) = problem.box, problem.cost, Phi.shape
    design, few, demand = problem.design_on(Phi), few_rows(size, width), box.demand(width)
    least_loss = problem.floor * abs(box.totals[0])  # a ν form's optimum may be 0
    if size > 6 * few:
        found = scout(Phi, design, box, cost, problem.floor, limits, start)
        below, above = box.lo - found.f, found.f - box.hi
        to_edge = np.minimum(np.abs(below), np.abs(above))
        doubtful = to_edge <= found.corner + 2 * np.abs(found.moves)
        for _ in range(_MAX_ROUNDS):
            few *= 2
            for part in box.parts:
                doubtful[part][least(to_edge[part], few // len(box.parts))] = True
            u = np.where(doubtful, 0, cost * ((below > 0) * 1.0 - (above > 0)))
            near = box[rows := np.flatnonzero(doubtful)]
            if not near.can_absorb(box.excess(u)):
                continue
            held, edges = design.transposed(u) - demand, Edges.of(near, cost[rows])
            state = Iteration(design_of(Phi[rows], near), edges, held, found.x, found.corner)
            u[rows] = _solve(
                state, limits, least_loss + float(np.abs(u) @ np.maximum(below, above))
            )
            rising, falling = box.pulls(u, design.times(state.x))
            wrong = ((rising > 0) | (falling < 0)) & ~doubtful
            if wrong.sum() <= _FEW_WRONG or limits.overrun:
                return Iterate(u, state.w)
            if wrong.sum() <= 4 * few:
                doubtful |= wrong
    state = Iteration(design, Edges.of(box, cost), -demand, np.zeros(len(demand)), 1.0)
    return Iterate(_solve(state, limits, least_loss), state.w)


def _solve(state: Iteration, limits: SolveLimits, held_loss: float) -> Floats:
    """Run the iteration to its end, and return u."""
    edges, infeasibility = state.edges, 1.0
    for _ in range(_MAX_ITERATIONS):
        if not limits.step():
            return edges.to_rows(edges.sign * state.point[0])
        step = state.advance()
        infeasibility *= 1 - step
        value = float(state.w @ state.w / 2 + edges.cost @ state.point[3] + held_loss / 100)
        gap = state.gap / value if value else 0.0
        if step < 1e-10 or (gap <= _GAP and min(infeasibility, 1e3 * gap) <= 1e2 * _GAP):
            break
    # By Tapia's indicators, a variable that vanishes is one that the predictor would halve.
    (alpha, nu), change = state.point[:2], state.predictor()
    alpha = np.where(change < -alpha / 2, 0, np.where(change > nu / 2, edges.cost, alpha))
    return edges.to_rows(edges.sign * alpha)
