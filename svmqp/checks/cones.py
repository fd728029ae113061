"""Move a vector into the cones of a standard form, or into their duals.

The result is in the cones and near the vector, though not always the nearest such point. So the
length of the move is an upper bound on the distance.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import sparse

from svmqp.core.conic import ConicProblem
from svmqp.linalg.arrays import Floats, Indices


def blocks(problem: ConicProblem) -> Indices:
    """For each row, the number of its block: the rows that can be rescaled only together.

    An equality or inequality is a block by itself. Any other cone is one block.
    """
    linear = problem.rows_in("zero") + problem.rows_in("nonneg")
    sizes = [1] * linear + [rows for kind, rows in problem.cones if kind in {"soc", "exp"}]
    return np.repeat(np.arange(len(sizes)), sizes)


def largest_in_block(block: Indices, values: Floats) -> Floats:
    """For each row, the largest magnitude among the values of its block."""
    largest = np.zeros(len(block))
    np.maximum.at(largest, block, np.abs(values))
    return largest[block]


def without_infinite_bounds(problem: ConicProblem) -> ConicProblem:
    """The same problem, with each row Ax ≤ ∞ written as 0 ≤ 0."""
    bounded = problem.b != np.inf
    if bounded.all():
        return problem
    A = sparse.diags_array(bounded.astype(float)) @ problem.A
    return replace(problem, A=A, b=np.where(bounded, problem.b, 0))


def into_cones(problem: ConicProblem, slack: Floats, depth: float = 0) -> Floats:
    """A second-order cone's first row ends at least 1 + `depth` times the norm of the others."""
    moved = _into_self_dual_cones(problem, slack, depth)
    moved[: problem.rows_in("zero")] = 0
    triples = _exponential_rows(problem, moved)
    triples[:] = _into_exponential_cone(*triples.T)
    return moved


def into_dual_cones(problem: ConicProblem, multipliers: Floats, depth: float = 0) -> Floats:
    """As `into_cones`. The multiplier of an equality is free."""
    moved = _into_self_dual_cones(problem, multipliers, depth)
    triples = _exponential_rows(problem, moved)
    # (u, v, w) is in the dual cone exactly when (u − v, −u, w) is in the exponential cone.
    u, v, w = triples.T
    x, y, z = _into_exponential_cone(u - v, -u, w).T
    triples[:] = np.column_stack([-y, -y - x, z])
    return moved


def _into_self_dual_cones(problem: ConicProblem, values: Floats, depth: float) -> Floats:
    """A copy, with the inequalities clipped at 0 and each second-order cone's first row raised."""
    moved = np.array(values, dtype=float)
    start = problem.rows_in("zero")
    stop = start + problem.rows_in("nonneg")
    moved[start:stop] = np.maximum(moved[start:stop], 0)

    sizes = np.array([rows for kind, rows in problem.cones if kind == "soc"], dtype=int)
    if len(sizes):
        cones = moved[stop : stop + sizes.sum()]
        first_rows = np.cumsum(sizes) - sizes
        others = np.abs(cones)
        others[first_rows] = 0
        norms = np.hypot.reduceat(others, first_rows)
        cones[first_rows] = np.maximum(cones[first_rows], (1 + depth) * norms)
    return moved


def _exponential_rows(problem: ConicProblem, values: Floats) -> Floats:
    """A view of `values`, with one row of three for each exponential cone."""
    return values[len(values) - problem.rows_in("exp") :].reshape(-1, 3)


@np.errstate(all="ignore")
def _into_exponential_cone(x: Floats, y: Floats, z: Floats) -> Floats:
    """For y·exp(x/y) ≤ z, the shortest of three moves: to the face y = 0, z up, or x down."""
    on_face = np.column_stack([np.minimum(x, 0), np.zeros(len(y)), np.maximum(z, 0)])
    z_raised = np.column_stack([x, y, np.maximum(z, y * np.exp(x / y))])
    x_lowered = np.column_stack([np.minimum(x, y * np.log(z / y)), y, z])
    candidates = np.stack([on_face, z_raised, x_lowered])

    distances = np.abs(candidates - np.column_stack([x, y, z])).sum(axis=2)
    distances[1:, y <= 0] = np.inf
    distances[np.isnan(distances)] = np.inf
    nearest: Floats = candidates[distances.argmin(axis=0), np.arange(len(x))]
    return nearest
