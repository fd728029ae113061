"""The (d + 1) × (d + 1) system that the interior-point and Newton methods share."""

from __future__ import annotations

import numpy as np
from scipy import linalg, sparse

from svmqp.core.arrays import EPS, Floats, Matrix
from svmqp.core.space import blocks


class NormalEquations:
    """I + AᵀΘA for A = [Φ 1], with no 1 on the diagonal for the intercept."""

    def __init__(self, Phi: Matrix, theta: Floats) -> None:
        width = Phi.shape[1]
        H = np.zeros((width + 1, width + 1))
        if sparse.issparse(Phi):
            H[:width, :width] = (Phi.T @ (sparse.diags_array(theta) @ Phi)).toarray()
        else:
            for rows in blocks(len(theta), min(width, 128)):
                scaled = Phi[rows] * np.sqrt(theta[rows, None])
                H[:width, :width] += scaled.T @ scaled
        H[np.arange(width), np.arange(width)] += 1
        H[width, :width] = H[:width, width] = Phi.T @ theta
        H[width, width] = theta.sum() or 1.0
        self._factor = _cholesky(H)

    def solve(self, for_w: Floats, for_b: float) -> tuple[Floats, float]:
        step = linalg.cho_solve((self._factor, True), np.append(for_w, for_b), check_finite=False)
        return step[:-1], float(step[-1])


def _cholesky(H: Floats) -> Floats:
    """Late on, Θ is so large that rounding swamps I. Then add the least shift that factors."""
    for shift in (0, *EPS * 10.0 ** np.arange(17)):
        factor, info = linalg.lapack.dpotrf(H + np.diag(shift * H.diagonal()), lower=True)
        if info == 0:
            return np.asarray(factor)
    raise FloatingPointError("the normal equations are not finite")
