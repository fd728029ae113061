"""Restore Eᵀu = q while moving few terms, so that the active-set method has few to look at."""

from __future__ import annotations

import math

import numpy as np
from scipy import sparse

from svmqp.backends.native.optimality import is_free
from svmqp.core.terms import Terms
from svmqp.linalg import loops
from svmqp.linalg.arrays import EPS, Floats, dense

#: At the largest ν, the feasible set has no interior. Methods that need one scale q by this.
JUST_SHORT = 1 - 1e-10


def excess(terms: Terms, u: Floats) -> Floats:
    """Eᵀu − q."""
    if sparse.issparse(terms.E):
        return np.asarray(terms.E.T @ u - terms.q)
    pairs = zip(terms.E.T, terms.q, strict=True)
    return np.array([loops.compensated_sum(column * u, -q) for column, q in pairs])


def can_absorb(terms: Terms, amount: Floats) -> bool:
    """Whether each entry of Eᵀu can reach that of −`amount`, with u strictly inside its bounds.

    Each entry is tested on its own, against the least and the most that the bounds allow.
    """
    lower, upper = np.maximum(terms.lower, -1e200), np.minimum(terms.upper, 1e200)
    positive_part = (abs(terms.E) + terms.E) / 2
    negative_part = (abs(terms.E) - terms.E) / 2
    least = positive_part.T @ lower - negative_part.T @ upper
    most = positive_part.T @ upper - negative_part.T @ lower
    wanted = -JUST_SHORT * amount
    return bool((((least < wanted) & (wanted < most)) | (wanted == 0)).all())


def balanced_in_groups(terms: Terms, groups: list[slice], u: Floats) -> Floats:
    """u inside its box, with each group's sum restored by its free terms first."""
    u = np.minimum(np.maximum(u, terms.lower), terms.upper)
    for group, amount in zip(groups, excess(terms, u), strict=True):
        own = u[group]
        if abs(amount) <= EPS * math.sqrt(own @ own):
            continue
        direction, left = -np.sign(amount), abs(amount)
        bound = (terms.upper if direction > 0 else terms.lower)[group]
        free, inward = is_free(terms, u, among=group), direction * own < 0
        # In order of preference: free terms that move towards 0, any free terms, any that are
        # not 0, and the rest. Within each kind, those with the most room move first.
        for movable in (free & inward, free, own != 0, own == 0):
            chosen = np.flatnonzero(movable)
            room = np.abs(bound[chosen] - own[chosen])
            # A term that moves towards 0 stops there.
            room = np.where(inward[chosen], np.minimum(room, np.abs(own[chosen])), room)
            order = np.argsort(-room, kind="stable")
            moves = fill(room[order], left)
            own[chosen[order]] += direction * moves
            left -= moves.sum()
            if left <= EPS * abs(amount):
                break
    return u


def fill(room: Floats, amount: float) -> Floats:
    """How much of `amount` each place takes, if they are filled in order."""
    room = np.minimum(room, amount)
    return np.asarray(np.clip(amount - (np.cumsum(room) - room), 0, room))


def balanced_by_linear_program(terms: Terms, u: Floats, s: Floats) -> Floats:
    """u inside its box, with Eᵀu = q restored for any E. s holds the residuals t − f.

    If the free terms cannot restore Eᵀu = q, move those that are nearest their kinks. The linear
    program's answer is a vertex, so it frees at most one term for each column of E.
    """
    from scipy.optimize import linprog

    u = np.clip(u, terms.lower, terms.upper)
    amount, free = excess(terms, u), np.flatnonzero(is_free(terms, u))
    moved = u.copy()
    moved[free] -= np.linalg.lstsq(dense(terms.E[free]).T, amount)[0]
    moved = np.clip(moved, terms.lower, terms.upper)
    size = abs(terms.E).T @ np.abs(moved) + np.abs(terms.q)
    if (np.abs(excess(terms, moved)) <= 1e-12 * size).all():
        return moved
    if not (np.isfinite(s).all() and np.isfinite(amount).all()):  # the iterates have diverged
        return moved

    scale, Et = np.abs(amount).max(), sparse.csr_array(terms.E.T)
    room = np.concatenate([terms.upper - u, u - terms.lower]) / scale
    found = linprog(
        np.tile(np.abs(s) + 1e-9, 2),
        A_eq=sparse.hstack([Et, -Et]),
        b_eq=-amount / scale,
        bounds=np.column_stack([np.zeros(len(room)), room]),
        options={"time_limit": 60},
    )
    if not found.success:
        return moved
    rise, fall = found.x.reshape(2, -1)
    return np.asarray(np.clip(u + scale * (rise - fall), terms.lower, terms.upper))
