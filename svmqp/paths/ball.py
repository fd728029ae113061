"""The smallest ball that holds the points in feature space."""

from __future__ import annotations

import math

import numpy as np

from svmqp.core.band import Band
from svmqp.core.dataset import Dataset
from svmqp.core.feature_space import Space
from svmqp.core.formulation import Formulation
from svmqp.core.loss import Loss
from svmqp.core.program import Program
from svmqp.core.solution import Solution
from svmqp.core.terms import Terms
from svmqp.linalg.arrays import Floats, Indices


class EnclosingBall(Formulation):
    """Half the squared radius of the smallest ball that holds the points.

    With the centre at φ_0 + w, the ball holds φ_i exactly when f_i ≥ ½‖φ_i − φ_0‖², and then
    ½R² = ½‖w‖² + f_0. The multipliers sum to at most 1, so a cost of 1 is an exact penalty.
    """

    def build(self, data: Dataset) -> Program:
        import cvxpy as cp

        Phi = data.features[data.sample_weight > 0]
        centre, R = cp.Variable((1, Phi.shape[1]), name="centre"), cp.Variable(name="R")
        offsets = Phi - np.ones((Phi.shape[0], 1)) @ centre
        return Program(cp.Minimize(R**2 / 2), holds=cp.norm(offsets, axis=1) <= R)

    def terms(self, data: Dataset) -> Terms:
        kept = np.flatnonzero(data.sample_weight > 0)
        reach = squared_distances(data.space, kept[:1], np.arange(len(data)))[0] / 2
        per_weight = np.divide(
            1, data.sample_weight, out=np.zeros(len(data)), where=data.sample_weight > 0
        )
        lower = np.zeros(len(data))
        lower[kept[0]] = -per_weight[kept[0]]
        return Terms.of(data, Loss(reach, lower, per_weight))

    def band(self, data: Dataset) -> Band:
        kept = data.sample_weight > 0
        first = np.flatnonzero(kept)[:1]
        lo = squared_distances(data.space, first, np.arange(len(data)))[0] / 2
        hi = np.full(len(data), np.inf)
        hi[first] = 0
        return Band(lo, hi, 1.0, kept.astype(float), power=1)


def squared_distances(space: Space, rows: Indices, columns: Indices) -> Floats:
    lengths = space.diagonal[rows, None] + space.diagonal[columns]
    return np.maximum(lengths - 2 * space.gram(rows, columns), 0)


def diameter(ball: Solution) -> float:
    """D, from a solution of `EnclosingBall`. NaN if that is not good to six digits."""
    return 2 * math.sqrt(2 * ball.objective) if ball.gap <= 1e-6 else math.nan
