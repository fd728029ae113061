"""The smallest ball that holds the points in feature space."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from svmqp.core.dataset import Dataset
from svmqp.core.feature_space import Space
from svmqp.core.formulation import Formulation
from svmqp.core.loss import Loss
from svmqp.core.program import Program
from svmqp.core.solution import Solution
from svmqp.core.terms import Terms
from svmqp.linalg.arrays import Floats, Indices


class BoundingSphere(Formulation):
    """½R², for the smallest sphere around the rows of positive weight."""

    def build(self, data: Dataset) -> Program:
        import cvxpy as cp

        Phi = data.features[data.sample_weight > 0]
        centre, R = cp.Variable((1, Phi.shape[1]), name="centre"), cp.Variable(name="R")
        offsets = Phi - np.ones((Phi.shape[0], 1)) @ centre
        return Program(cp.Minimize(R**2 / 2), holds=cp.norm(offsets, axis=1) <= R)

    def terms(self, data: Dataset) -> Terms:
        """Measured from the first point, so that a distant origin costs no digits.

        With the centre at φ_0 + w, the problem is to minimise ½‖w‖² + f_0, subject to
        f_i ≥ ½‖φ_i − φ_0‖². The multipliers sum to 1, so a hinge of cost 1 is an exact penalty.
        """
        first = np.flatnonzero(data.sample_weight)[:1]
        target = squared_distances(data.space, first, np.arange(len(data)))[0] / 2
        hinges = Terms.of(data, Loss(target, lower=0.0, upper=1.0))

        ones = np.ones(len(hinges))  # the size of a sample weight does not move the sphere
        lower = np.zeros(len(hinges))
        lower[0] = -1.0  # the first term is then |f_0|, which is the objective's f_0
        return replace(hinges, lower=lower, upper=ones, weight=ones)


def squared_distances(space: Space, rows: Indices, columns: Indices) -> Floats:
    """‖φ_i − φ_j‖², for each i in `rows` and j in `columns`."""
    lengths = space.diagonal[rows, None] + space.diagonal[columns]
    return np.maximum(lengths - 2 * space.gram(rows, columns), 0)


def diameter_of(sphere: Solution) -> float:
    """D, from a solution of `BoundingSphere`. NaN if that is not good to six digits."""
    return 2 * math.sqrt(2 * sphere.objective) if sphere.gap <= 1e-6 else math.nan
