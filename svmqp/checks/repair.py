"""Move a claimed dual point into the feasible set: lower ≤ u ≤ upper, and Eᵀu = q."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from svmqp.core.terms import Terms
from svmqp.linalg.arrays import EPS, Floats, Matrix, max_where

_MAX_STEPS = 30
#: Past this many sparse columns, the factor of EᵀE could fill in and take minutes.
_MOST_FACTORED = 2_000
_MOST_CG_STEPS = 500
_TINY = float(np.finfo(float).tiny)


def repaired(terms: Terms, u: Floats) -> Floats | None:
    """A feasible point near u, or None if none is found.

    Clip u to its box, make the least weighted change that gives Eᵀu = q, and repeat. At first only
    the terms strictly inside their boxes move. If they cannot do it, those that are not 0 move
    too, and in the end all of them.
    """
    u = np.minimum(np.maximum(u, terms.lower), terms.upper) + 0.0
    excess, size, likely_rounding = residuals(terms, u)
    if (np.abs(excess) <= 2 * likely_rounding).all():
        return u
    for weights_of in (_distance_to_bounds, _room_in_support, _room):
        for _ in range(_MAX_STEPS):
            before = _largest_share(excess, size)
            u = _corrected(terms, u, excess, weights_of(terms, u, excess))
            excess, size, _ = residuals(terms, u)
            # Each column is judged by its own size, since one of 1e-14 passes any absolute test.
            after = _largest_share(excess, size)
            if after <= 4 * EPS:
                return u
            if after > 0.99 * before and size.all():
                break
    return None


def residuals(terms: Terms, u: Floats) -> tuple[Floats, Floats, Floats]:
    """For each column: Eᵀu − q, the sum of its terms' sizes, and what their rounding comes to."""
    from svmqp.checks.compiled import equality_residuals

    E, q = terms.E, terms.q
    if sparse.issparse(E):
        excess, size = E.T @ u - q, abs(E).T @ np.abs(u) + np.abs(q)
        return excess, size, EPS * size
    excess, size, squares = equality_residuals(np.array(E, order="C", copy=None), u, q)
    return excess, size, EPS * np.sqrt(squares)


def _largest_share(excess: Floats, size: Floats) -> float:
    return float((np.abs(excess) / np.maximum(size, _TINY)).max())


def _corrected(terms: Terms, u: Floats, excess: Floats, weights: Floats) -> Floats:
    """u less the change that removes `excess` with the least Σ change² / weight, clipped."""
    moving = np.flatnonzero(weights != 0)
    if not len(moving):
        return u
    result = u.copy()
    result[moving] -= _least_change(terms.E[moving], weights[moving] / weights.max(), excess)
    return np.clip(result, terms.lower, terms.upper) + 0.0


def _least_change(E: Matrix, weights: Floats, excess: Floats) -> Floats:
    """The change with Eᵀ·change = excess and the least Σ change² / weight.

    It solves the normal equations, with their diagonal scaled to 1. Large sparse ones get a limited
    number of conjugate gradient steps, and the caller's next correction removes what those leave.
    """
    weighted = sparse.diags_array(weights) @ E if sparse.issparse(E) else weights[:, None] * E
    diagonal = (E * weighted).sum(axis=0)
    scale = np.divide(1, np.sqrt(diagonal), out=np.zeros(len(diagonal)), where=diagonal > 0)
    rhs = scale * excess
    if not sparse.issparse(E):
        solved = np.linalg.lstsq(scale[:, None] * (E.T @ weighted) * scale, rhs)[0]
        return np.asarray(weighted @ (scale * solved))
    from scipy.sparse.linalg import aslinearoperator, cg, splu

    D, shift = sparse.diags_array(scale), 1e-14 * sparse.eye_array(len(scale))
    left, right = (E @ D).T, weighted @ D
    if len(scale) <= _MOST_FACTORED:
        solved = splu(sparse.csc_array(left @ right + shift)).solve(rhs)
    else:
        product = aslinearoperator(left) @ aslinearoperator(right) + aslinearoperator(shift)
        solved = cg(product, rhs, rtol=1e-10, maxiter=_MOST_CG_STEPS)[0]
    return np.asarray(right @ solved)


def _distance_to_bounds(terms: Terms, u: Floats, excess: Floats) -> Floats:
    return np.asarray(np.minimum(np.minimum(u - terms.lower, terms.upper - u), np.abs(u).max()))


def _room_in_support(terms: Terms, u: Floats, excess: Floats) -> Floats:
    return np.minimum(_room(terms, u, excess), np.abs(u))


def _room(terms: Terms, u: Floats, excess: Floats) -> Floats:
    """How far each u can go in the direction that lowers the excess."""
    least_change = _least_change(terms.E, np.ones(len(u)), excess)
    room = np.where(least_change > 0, u - terms.lower, terms.upper - u)
    finite = max_where(room, np.isfinite(room), 0)
    return np.minimum(room, max(finite, np.abs(u).max()) or 1.0)
