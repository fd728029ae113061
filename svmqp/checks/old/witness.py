"""Check a claim that no f meets a hard band."""

from __future__ import annotations

import numpy as np

from svmqp.checks import products
from svmqp.checks.old.gap import repaired
from svmqp.core.band import Band
from svmqp.core.feature_space import Coordinates, Space
from svmqp.core.kernels import RBF
from svmqp.linalg.arrays import Floats, dense

#: Σ v_i φ_i counts as 0 when it cancels to this share of the data's size, in every coordinate.
_CANCELS = 1e-13


def witness(band: Band, space: Space, ray: Floats) -> Floats | None:
    """The ray scaled so that each side sums to 1, if it proves the band infeasible; else None.

    With Σv = 0 and Σ v_i φ_i = 0, every f has Σ v_i f_i = 0. But the band asks for at least
    Σ v_i e_i, where e_i is lo_i for v_i > 0 and hi_i for v_i < 0.
    """
    if not band.hard or not np.isfinite(ray).all():
        return None
    v = repaired(band, ray)
    rows = np.flatnonzero(v)
    if not len(rows):
        return None
    v /= v[v > 0].sum()
    demands = v[rows] * (np.where(v > 0, band.lo, band.hi)[rows] - band.centre)
    if demands.sum() <= 1e-9 * np.abs(demands).sum():
        return None
    return v if cancels(space, v, products.combination(space, v)) else None


def cancels(space: Space, v: Floats, total: products.Vector) -> bool:
    """Whether `total`, which is Σ v_i φ_i for a v whose sides sum to 1, is 0 but for rounding."""
    rows = np.flatnonzero(v)
    if isinstance(space, Coordinates):
        size = dense(abs(space.points[rows]).max(axis=0)).ravel()
        return bool((np.abs(total.entries) <= _CANCELS * size).all())
    if isinstance(space.kernel, RBF):  # its images of distinct points are linearly independent
        _, point = np.unique(dense(space.points[rows]), axis=0, return_inverse=True)
        return bool((np.abs(np.bincount(point.ravel(), v[rows])) <= _CANCELS).all())
    radii = np.sqrt(space.diagonal)
    size = radii * (radii @ np.abs(v))
    return bool((np.abs(total.g) <= _CANCELS / 10 * size).all())
