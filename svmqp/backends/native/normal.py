"""The (d + 1) × (d + 1) system that the interior-point and Newton methods share."""

from __future__ import annotations

import numpy as np
from scipy.linalg import lapack

from svmqp.backends.native import compiled
from svmqp.backends.native.design import Design
from svmqp.core.arrays import EPS, Floats


class NormalEquations:
    """I + AᵀΘA, with no 1 on the diagonal for the intercept."""

    def __init__(self, design: Design, theta: Floats) -> None:
        H = design.weighted_square(theta)
        H.flat[: -1 : len(H) + 1] += 1
        H[-1, -1] = H[-1, -1] or 1.0
        self._R = _cholesky(H)

    def solve(self, rhs: Floats) -> Floats:
        return compiled.solve_upper(self._R, compiled.solve_transposed(self._R, rhs))


def _cholesky(H: Floats) -> Floats:
    """Late on, Θ is so large that rounding swamps I. Then add the least shift that factors."""
    shift = EPS
    while shift < 10:
        factor, failed = lapack.dpotrf(H.T, lower=True)
        if not failed:
            return np.asarray(factor.T)
        H.flat[:: len(H) + 1] *= 1 + shift
        shift *= 10
    raise FloatingPointError("the normal equations are not finite")
