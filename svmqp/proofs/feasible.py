"""Primal points near a given one. Floats may suggest them, since each is then checked exactly."""

from __future__ import annotations

import numpy as np
from flint import fmpq
from scipy import linalg

from svmqp.core.feature_space import Space
from svmqp.linalg.arrays import EPS, Floats, Indices
from svmqp.proofs import definite
from svmqp.proofs.edges import Edges
from svmqp.proofs.kernels import Gram, RationalGram
from svmqp.proofs.pivoting import pivot
from svmqp.proofs.rationals import (
    Rationals,
    floats,
    rational,
    rationals,
    root_above,
    total,
    zeros,
)
from svmqp.proofs.vector import Vector

_ROUNDS = 12
_EDGES_ADDED = 512
_PIVOTS = 30
#: How far inside each edge a step aims, as a share of the worst miss. A thin band takes the second.
_INSETS = 1 / 16, 1e-7


def primal_value(edges: Edges, w: Vector) -> fmpq | None:
    """An upper bound on P at w and its best b. None unless w is proven to meet a hard band."""
    miss = _worst_miss(edges, w)
    if edges.hard and (miss > 0).any():
        return None
    return (w.square + w.doubt) / 2 + edges.penalty(miss)


def stretched(edges: Edges, w: Vector, alpha: Rationals) -> Vector:
    """w scaled until the rows that should have no slack have none, where scaling can do that.

    A large C would multiply their rounding errors, and a hard margin allows none.
    """
    needed = edges.sign * edges.level
    near = needed > 0
    if edges.capped:
        near &= 2 * alpha < edges.cost
    reached = (needed - _worst_miss(edges, w))[near]
    if not near.any() or reached.min() <= 0:
        return w
    return w.scaled(max((needed[near] / reached).tolist()))


def hard_value(edges: Edges, gram: Gram, space: Space, w: Vector, u: Floats) -> fmpq | None:
    """An upper bound on the optimum of a hard band that w misses. None if no way finds one."""
    value = primal_value(edges, _projected(edges, gram, space, w))
    if value is None:
        value = _by_pivoting(edges, gram, u)
    return _by_interpolation(edges, gram, w) if value is None else value


def _projected(edges: Edges, gram: Gram, space: Space, w: Vector) -> Vector:
    """w moved by a short step to just inside a hard band, if such a step can be found."""
    chosen = np.empty(0, dtype=np.intp)
    for _ in range(_ROUNDS):
        miss = floats(_worst_miss(edges, w))
        if (worst := miss.max()) <= 0:
            break
        nearest = np.argsort(-miss)[: len(chosen) + _EDGES_ADDED]
        chosen = np.union1d(chosen, nearest[miss[nearest] > -16 * worst])
        rows, need = edges.row[chosen], np.maximum(miss[chosen], -1e6 * worst) / worst
        step = _shortest_step(space.gram(rows, rows), edges.sign[chosen], need)
        if step is None:
            break
        u, exact = zeros(edges.size), rationals(step)
        np.add.at(u, rows, (exact - total(exact) / len(exact)) * rational(float(worst)))
        w = w.plus(u, gram.vector(u))
    return w


def _by_pivoting(edges: Edges, gram: Gram, u: Floats) -> fmpq | None:
    """A band with no inside can only be met exactly, which is cheap if few edges are in use."""
    alpha = edges.repaired(u, tidy=True)
    if not isinstance(gram, RationalGram) or gram.shift or np.count_nonzero(alpha) > _PIVOTS:
        return None
    outcome = pivot(edges, gram, alpha, most_steps=_PIVOTS)
    return primal_value(edges, gram.vector(edges.by_row(outcome.alpha)))


def _by_interpolation(edges: Edges, gram: Gram, w: Vector) -> fmpq | None:
    """Where K has no eigenvalue below λ > 0, a step no longer than ‖d‖/√λ moves f by any d."""
    levels = {row: tuple(edges.level[edges.row == row]) for row in np.unique(edges.row)}
    distinct = {(gram.spelling(row), own): row for row, own in levels.items()}
    if gram.shift or len(distinct) > gram.dimension:
        return None
    least = definite.least_eigenvalue(gram.rounded(np.fromiter(distinct.values(), np.intp)))
    if least <= 0:
        return None
    miss = np.maximum(_worst_miss(edges, w), 0)
    step = root_above(total(miss * miss) / rational(least))
    return (root_above(w.square + w.doubt) + step) ** 2 / 2


def _worst_miss(edges: Edges, w: Vector) -> Rationals:
    low, high = edges.intercepts(w.g)
    return np.asarray(edges.miss(w.g + (low + high) / 2) + w.blur)


def _shortest_step(K: Floats, sign: Indices, need: Floats) -> Floats | None:
    """The u for which Σ u_i (φ_i − their mean), with some b, moves each f by more than `need`.

    Least-distance programming is a non-negative least-squares problem (Lawson and Hanson).
    """
    from scipy.optimize import nnls

    centred = K - K.mean(axis=0) - K.mean(axis=1)[:, None] + K.mean()
    values, vectors = linalg.eigh(centred)
    if (size := values[-1]) < 1e-290:
        return None
    kept = values > EPS * size
    features = np.vstack([(vectors[:, kept] * np.sqrt(values[kept] / size)).T, np.ones(len(K))])
    target = np.append(np.zeros(len(features)), 1.0)
    for inset in _INSETS:
        try:
            y, residual = nnls(np.vstack([features * sign, need + inset]), target, maxiter=10**5)
        except RuntimeError:
            continue
        if residual > 1e-9:
            return np.asarray(sign * y / residual**2 / size)
    return None
