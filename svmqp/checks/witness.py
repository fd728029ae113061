"""Check a claim that no point meets the constraints."""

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

#: Σ v_i φ_i counts as 0 when it cancels to this share of the data's size, in every coordinate.
_CANCELS = 1e-13


def witness(terms: Terms, space: Space, ray: Floats) -> Floats | None:
    """The ray, scaled to Σ|v| = 2, if it proves that the constraints cannot be met; else None.

    This is Farkas' lemma. With Eᵀv = 0 and Σ v_r φ_row(r) = 0, every point has Σ v_r f_r = 0. But
    if each v_r has the sign of its constraint, they ask for Σ v_r f_r ≥ v·t, which is above 0.
    """
    if not np.isfinite(ray).all():
        return None
    cone = replace(
        terms,
        lower=np.where(terms.is_constraint & np.isinf(terms.lower), -np.inf, 0.0),
        upper=np.where(terms.is_constraint & np.isinf(terms.upper), np.inf, 0.0),
        q=np.zeros(len(terms.q)),
    )
    v = repaired(cone, ray)
    if v is None or not v.any():
        return None
    v /= np.abs(v).sum() / 2
    demands = v * centred_targets(terms)[0]
    if demands.sum() <= 1e-9 * np.abs(demands).sum():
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
        return bool((np.abs(total.entries) <= _CANCELS * size).all())
    if isinstance(space.kernel, RBF):  # its images of distinct points are linearly independent
        _, point = np.unique(dense(space.points[rows]), axis=0, return_inverse=True)
        return bool((np.abs(np.bincount(point.ravel(), v[rows])) <= _CANCELS).all())
    radii = np.sqrt(space.diagonal)
    size = radii * (radii @ np.abs(v))
    return bool((np.abs(total.g) <= _CANCELS / 10 * size).all())
