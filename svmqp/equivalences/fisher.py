"""The check that the least-squares classifier's w is parallel to Fisher's discriminant."""

from __future__ import annotations

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from svmqp import formulations as fm
from svmqp.comparator.comparison import decide
from svmqp.core.feature_space import Coordinates
from svmqp.core.solution import model_of
from svmqp.display.summary import figure
from svmqp.equivalences.solver import Evidence, Solver, require_nonzero
from svmqp.linalg.arrays import Floats, Matrix


def least_squares_is_fisher(solver: Solver) -> Evidence:
    data, C = solver.data, solver.C
    classifier = require_nonzero(solver.solve(fm.LeastSquaresClassification(C)))
    if isinstance(data.space, Coordinates):
        Phi, w = data.space.points, model_of(classifier).vector
    else:
        Phi, w = data.features, data.features.T @ classifier.dual_coef
    fisher, fisher_error = fisher_direction(Phi, data.signs, data.sample_weight, 1 / (2 * C))

    w_norm, fisher_norm = np.linalg.norm(w), np.linalg.norm(fisher)
    difference = float(np.linalg.norm(w / w_norm - fisher / fisher_norm))
    bound = 2 * float(classifier.w_error / w_norm + fisher_error / fisher_norm)
    verdict = decide(difference, bound, solver.rtol, trusted=classifier.gap <= solver.rtol)
    reason = (
        f"the two unit vectors are {figure(difference)} apart, and solver error could explain "
        f"{figure(bound)}"
    )
    return Evidence({"C": C}, verdict, difference, reason)


def fisher_direction(Phi: Matrix, y: Floats, s: Floats, ridge: float) -> tuple[Floats, float]:
    """(S_W + ridge I)⁻¹(mean₊ − mean₋), by conjugate gradients, and a bound on its error.

    The within-class scatter S_W is never formed, so that Φ may be wide.
    """
    positive, negative = (s * (y == label) / s[y == label].sum() for label in (1, -1))

    def times(v: Floats) -> Floats:
        g = Phi @ v
        about_means = g - np.where(y > 0, positive @ g, negative @ g)
        return np.asarray(Phi.T @ (s * about_means) + ridge * v)

    width, between = Phi.shape[1], Phi.T @ (positive - negative)
    scatter = LinearOperator((width, width), times, dtype=np.float64)
    direction = cg(scatter, between, rtol=1e-14, maxiter=100 * min(Phi.shape))[0]
    return direction, float(np.linalg.norm(times(direction) - between)) / ridge
