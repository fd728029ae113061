"""The system in x = (w, z) that the interior-point and Newton methods share."""

from __future__ import annotations

import numpy as np
from scipy.linalg import lapack

from svmqp.backends.native.design_matrix import DesignMatrix
from svmqp.linalg.arrays import EPS, Floats


class NormalEquations:
    """AᵀΘA, plus 1 on the diagonal for each entry of w, in its Cholesky factor."""

    def __init__(self, design: DesignMatrix, theta: Floats) -> None:
        H = design.weighted_square(theta)
        diagonal = H.reshape(-1)[:: len(H) + 1]
        diagonal[: design.weights] += 1
        # The terms that have curvature may leave some of z undetermined.
        unpenalised = diagonal[design.weights :]
        if len(unpenalised) > 1:
            unpenalised *= 1 + 1e-14
        unpenalised[unpenalised == 0] = 1
        self._L = _cholesky(H)

    def solve(self, rhs: Floats) -> Floats:
        return np.asarray(lapack.dpotrs(self._L, rhs, lower=True)[0])


def _cholesky(H: Floats) -> Floats:
    """Late on, Θ is so large that rounding swamps I. Then add the least shift that factors."""
    shift = EPS
    while shift < 10:
        factor, failed = lapack.dpotrf(H.T, lower=True, clean=False)
        if not failed:
            return np.asarray(factor)
        H.flat[:: len(H) + 1] *= 1 + shift
        shift *= 10
    raise FloatingPointError("the normal equations are not finite")
