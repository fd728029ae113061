"""Witnesses that a problem in standard conic form has no optimum.

Infeasible (Farkas' lemma): y is in the dual cones, Aᵀy = 0 and b·y < 0.
Unbounded: some x is feasible, and a direction d has −Ad in the cones, Pd = 0 and q·d < 0.

Each equation must hold to `_TOLERANCE` of its own terms, so the test is free of units: the witness
is exact for a problem whose every entry is that close to ours. A solver's ray is far less accurate,
so it is repaired first. The repair can only lose a witness, since the test comes after it.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsmr

from svmqp.checks import cones, kkt
from svmqp.core.conic import ConicPoint, ConicProblem, FarkasRay, UnboundedRay
from svmqp.linalg.arrays import EPS, Floats, Indices, Mask

_TOLERANCE = 1e-12
#: b·y or q·d must be below 0 by this share of its terms, which is well clear of `_TOLERANCE`.
_CLEARLY = 1e-9
#: How far inside a second-order cone a witness must lie, unless it is 0 there. CVXPY writes x² ≤ t
#: as ‖(1 − t, 2x)‖ ≤ 1 + t, and on that cone's edge `_TOLERANCE` would pass for a bound on t.
_DEPTH = 1e-9
#: An entry that a repair shrinks to this share of itself was noise, and becomes 0.
_NOISE = 1e-4
_REPAIRS = 12
_LSMR_STEPS = 500


@np.errstate(all="ignore")
def infeasibility_witness(ray: FarkasRay) -> Floats | None:
    """The ray, repaired and scaled to b·y = −1, or None if it proves nothing."""
    problem = cones.without_infinite_bounds(ray.problem)
    block, transposed, y = cones.blocks(problem), problem.A.T.tocsr(), ray.y
    for _ in range(_REPAIRS):
        inside = cones.into_dual_cones(problem, y, _DEPTH)
        y = np.where(_far_outside(block, y, inside), 0, inside)
        if not _clearly_negative(problem.b, y):
            return None
        if kkt.worst_ratio(transposed @ y, abs(transposed) @ np.abs(y)) <= _TOLERANCE:
            return y / -float(problem.b @ y)
        y = _into_null_space(transposed, y)
    return None


@np.errstate(all="ignore")
def unboundedness_witness(ray: UnboundedRay, tol: float) -> Floats | None:
    """The direction, repaired and scaled to q·d = −1, or None if it proves nothing.

    The ray's starting point must be feasible to within `tol`.
    """
    problem = cones.without_infinite_bounds(ray.problem)
    if not _is_feasible(problem, ray.x, tol):
        return None
    P, A, block, d = problem.P, problem.A, cones.blocks(problem), ray.direction
    held_at_zero = np.arange(len(block)) < problem.rows_in("zero")
    for _ in range(_REPAIRS):
        if not _clearly_negative(problem.q, d):
            return None
        slack, allowed = -(A @ d), _TOLERANCE * (abs(A) @ np.abs(d))
        outside = np.abs(cones.into_cones(problem, slack, _DEPTH) - slack) > allowed
        not_zero = np.abs(slack) > allowed
        violated = np.isin(block, block[outside]) & np.isin(block, block[not_zero])
        if not violated.any() and _is_flat(P, d):
            return d / -float(problem.q @ d)
        held_at_zero |= violated
        d = _into_null_space(sparse.vstack([P, A[held_at_zero]], format="csr"), d)
    return None


def _is_flat(P: sparse.csr_array, d: Floats) -> bool:
    """Whether Pd = 0. Any curvature along d bounds the objective, so only rounding is allowed."""
    product, sizes = P @ d, abs(P) @ np.abs(d)
    no_curvature = d @ product <= 4 * EPS * (np.abs(d) @ sizes)
    return bool(no_curvature and kkt.worst_ratio(product, sizes) <= _TOLERANCE)


def _is_feasible(problem: ConicProblem, x: Floats, tol: float) -> bool:
    no_objective = replace(problem, P=problem.P * 0, q=np.zeros(len(x)))
    _, error = kkt.residual(ConicPoint(no_objective, x, np.zeros(len(problem.b))))
    return error <= tol


def _clearly_negative(costs: Floats, ray: Floats) -> bool:
    return bool(costs @ ray < -_CLEARLY * (np.abs(costs) @ np.abs(ray)))


def _far_outside(block: Indices, values: Floats, inside: Floats) -> Mask:
    """The rows of blocks that had to move by most of their size. Only noise is that far out."""
    move = cones.largest_in_block(block, inside - values)
    return move > cones.largest_in_block(block, values) / 2


def _into_null_space(matrix: sparse.csr_array, vector: Floats) -> Floats:
    """The vector after the least relative change to its entries that makes matrix @ vector = 0."""
    terms = matrix @ sparse.diags_array(vector)
    sizes = abs(terms).sum(axis=1)
    equations = sparse.diags_array(1 / np.where(sizes > 0, sizes, 1)) @ terms
    change = lsmr(
        equations, -equations.sum(axis=1), atol=1e-14, btol=1e-14, conlim=0, maxiter=_LSMR_STEPS
    )[0]
    factor = 1 + change
    return np.where(np.abs(factor) < _NOISE, 0, factor * vector)
