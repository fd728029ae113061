"""Upper bounds on the optimum, from primal points near a given w.

Floating point may suggest a point, since its value is then worked out exactly.
"""

from __future__ import annotations

from collections import defaultdict

import numpy as np
from flint import fmpq
from scipy import linalg

from svmqp.core.feature_space import Space
from svmqp.linalg.arrays import EPS, Floats, Indices
from svmqp.proofs import semidefinite
from svmqp.proofs.exact_terms import ExactTerms
from svmqp.proofs.intercepts import best_intercepts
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
from svmqp.proofs.vector import BoundedVector

#: A projection takes at most this many rounds, each of which takes in this many more terms.
_MAX_ROUNDS, _TERMS_PER_ROUND = 12, 512
_MAX_PIVOTS = 30
#: How far past each target a step aims, as a share of the worst miss. A thin tube needs the second.
_INSETS = 1 / 16, 1e-7


def primal_value(terms: ExactTerms, w: BoundedVector) -> fmpq | None:
    """An upper bound on P at w and its best b. None unless any constraints are proven met."""
    miss = _worst_miss(terms, w)
    if terms.hard and (miss > 0).any():
        return None
    return w.square_above / 2 + terms.loss(miss)


def stretched(terms: ExactTerms, w: BoundedVector, alpha: Rationals) -> BoundedVector:
    """w scaled until the rows that should have no slack have none, where scaling can do that.

    A large C would multiply their rounding errors, and a hard margin allows none.
    """
    needed = terms.sign * terms.target
    near = needed > 0
    if terms.has_upper_bounds:
        near &= 2 * alpha < terms.cost
    reached = (needed - _worst_miss(terms, w))[near]
    if not near.any() or reached.min() <= 0:
        return w
    return w.scaled(max((needed[near] / reached).tolist()))


def hard_value(
    terms: ExactTerms, gram: Gram, space: Space, w: BoundedVector, u: Floats
) -> fmpq | None:
    """An upper bound on the optimum of a hard problem for which w is infeasible, or None.

    First project w to just inside the constraints. They may have no interior, as at ε = 0. Then
    try a few exact pivots, and last a bound through the least eigenvalue of K.
    """
    value = primal_value(terms, _projected(terms, gram, space, w))
    if value is None:
        value = _by_pivoting(terms, gram, u)
    return _by_interpolation(terms, gram, w) if value is None else value


def _projected(terms: ExactTerms, gram: Gram, space: Space, w: BoundedVector) -> BoundedVector:
    """w moved to just inside the constraints, if a short step that does so can be found.

    Each round adds the most violated constraints to those chosen, and projects w onto them.
    """
    chosen = np.empty(0, dtype=np.intp)
    for _ in range(_MAX_ROUNDS):
        miss = floats(_worst_miss(terms, w))
        worst = miss.max()
        if worst <= 0:
            break
        nearest = np.argsort(-miss)[: len(chosen) + _TERMS_PER_ROUND]
        chosen = np.union1d(chosen, nearest[miss[nearest] > -16 * worst])
        rows, need = terms.row[chosen], np.maximum(miss[chosen], -1e6 * worst) / worst
        step = _shortest_step(space.gram(rows, rows), terms.sign[chosen], need)
        if step is None:
            break
        u, exact = zeros(terms.rows), rationals(step)
        centred = exact - total(exact) / len(exact)
        np.add.at(u, rows, centred * rational(float(worst)))
        w = w.plus(u, gram.vector(u))
    return w


def _by_pivoting(terms: ExactTerms, gram: Gram, u: Floats) -> fmpq | None:
    """Constraints with no interior can only be met exactly, which is cheap if few are active."""
    alpha = terms.repaired(u, snap=True)
    if not isinstance(gram, RationalGram) or gram.shift or np.count_nonzero(alpha) > _MAX_PIVOTS:
        return None
    outcome = pivot(terms, gram, alpha, max_steps=_MAX_PIVOTS)
    return primal_value(terms, gram.vector(terms.coefficients(outcome.alpha)))


def _by_interpolation(terms: ExactTerms, gram: Gram, w: BoundedVector) -> fmpq | None:
    """Where K has no eigenvalue below λ > 0, a step no longer than ‖d‖/√λ moves f by any d."""
    constraints = defaultdict(list)
    for row, sign, target in zip(terms.row, terms.sign, terms.target, strict=True):
        constraints[row].append((sign, target))
    # Copies of a point count once if they ask for the same f. Otherwise they make K singular.
    distinct = {(gram.row_key(row), *own): row for row, own in constraints.items()}
    if gram.shift or len(distinct) > gram.dimension:
        return None
    least = semidefinite.least_eigenvalue(gram.rounded(np.fromiter(distinct.values(), np.intp)))
    if least <= 0:
        return None
    miss = np.maximum(_worst_miss(terms, w), 0)
    step = root_above(total(miss * miss) / rational(least))
    return (root_above(w.square_above) + step) ** 2 / 2


def _worst_miss(terms: ExactTerms, w: BoundedVector) -> Rationals:
    """The most that each term can miss by, at the middle of w's best intercepts."""
    low, high = best_intercepts(terms, w.g)
    return np.asarray(terms.miss(w.g + (low + high) / 2) + w.g_error)


def _shortest_step(K: Floats, sign: Indices, need: Floats) -> Floats | None:
    """The u for which Σ u_i (φ_i − their mean), with some b, moves each f by more than `need`.

    Least-distance programming is a non-negative least-squares problem (Lawson and Hanson).
    """
    from scipy.optimize import nnls

    centred = K - K.mean(axis=0) - K.mean(axis=1)[:, None] + K.mean()
    values, vectors = linalg.eigh(centred)
    size = values[-1]
    if size < 1e-290:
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
