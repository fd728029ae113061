"""Check a claim that no point meets the constraints.

The proof is a "witness", or Farkas certificate: a multiplier v_r for each term. The other symbols
are those of `Terms`.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from svmqp.checks import products
from svmqp.checks.repair import repaired
from svmqp.checks.targets import centred_targets
from svmqp.core.feature_space import Coordinates, Space
from svmqp.core.kernels import RBF
from svmqp.core.terms import Terms
from svmqp.linalg.arrays import Floats, dense

#: Σ v_i φ_i counts as 0 if each coordinate is at most this fraction of that feature's size.
_ZERO_TOLERANCE = 1e-13


def witness(terms: Terms, space: Space, ray: Floats) -> Floats | None:
    """The ray, scaled to Σ|v| = 2, if it proves that the constraints cannot be met; else None.

    This is Farkas' lemma. With Eᵀv = 0 and Σ v_r φ_row(r) = 0, every point has Σ v_r f_r = 0. But
    if each v_r has the sign of its constraint, they ask for Σ v_r f_r ≥ v·t, which is above 0.
    """
    if not np.isfinite(ray).all():
        return None
    # The directions in which the dual's variables can go for ever: its recession cone. There,
    # v_r ≥ 0 for f_r ≥ t_r, v_r ≤ 0 for f_r ≤ t_r, and v_r = 0 for a term that is no constraint.
    cone = replace(
        terms,
        lower=np.where(terms.is_constraint & np.isinf(terms.lower), -np.inf, 0.0),
        upper=np.where(terms.is_constraint & np.isinf(terms.upper), np.inf, 0.0),
        q=np.zeros(len(terms.q)),
    )
    v = repaired(cone, ray)  # a nearby point of the cone, with Eᵀv = 0
    if v is None or not v.any():
        return None
    v /= np.abs(v).sum() / 2
    t, _ = centred_targets(terms)
    summands = v * t
    if summands.sum() <= 1e-9 * np.abs(summands).sum():  # v·t is not clearly above 0
        return None
    by_row = terms.by_row(v, len(space.diagonal))
    return v if cancels(space, by_row, products.combination(space, by_row)) else None


def cancels(space: Space, v: Floats, total: products.Vector) -> bool:
    """Whether `total`, which is Σ v_i φ_i for a v of size about 1, is 0 but for rounding."""
    rows = np.flatnonzero(v)
    if not len(rows):
        return True
    if isinstance(space, Coordinates):
        size = dense(abs(space.points[rows]).max(axis=0)).ravel()
        return bool((np.abs(total.entries) <= _ZERO_TOLERANCE * size).all())
    if isinstance(space.kernel, RBF):
        # Distinct points have linearly independent φ, so v must sum to 0 over each point's copies.
        _, point = np.unique(dense(space.points[rows]), axis=0, return_inverse=True)
        sum_by_point = np.bincount(point.ravel(), v[rows])
        return bool((np.abs(sum_by_point) <= _ZERO_TOLERANCE).all())
    # With no coordinates, test `total.g`, which is Kv, against its Cauchy-Schwarz bound.
    norms = np.sqrt(space.diagonal)
    size = norms * (norms @ np.abs(v))
    return bool((np.abs(total.g) <= _ZERO_TOLERANCE / 10 * size).all())
