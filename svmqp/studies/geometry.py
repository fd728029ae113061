"""The bounds on m that need only ‖w‖ and the size of the data in feature space."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from svmqp.comparator.comparison import Verdict, decide, distrust
from svmqp.comparator.threshold import Threshold
from svmqp.core.arrays import Floats, Indices
from svmqp.core.band import Band
from svmqp.core.dataset import Dataset
from svmqp.core.formulation import Formulation, Program
from svmqp.core.solution import Solution, model_of
from svmqp.core.space import Space
from svmqp.runner import solve

_BLOCK = 512


@dataclass(frozen=True)
class Bounds:
    """The paper's bound on m beside the corrected one.

    Attributes
    ----------
    D : float
        The diameter of the smallest ball that holds the points.
    delta : float
        The largest distance within one class.
    paper, paper_is_true : float, bool
        ‖w‖D, and whether m is below it on this data. It need not be, so it affects no verdict.
    corrected, verdict : float, str
        1 + ‖w‖Δ, and whether m is below it.
    """

    w_norm: float
    D: float
    delta: float
    paper: float
    paper_is_true: bool
    corrected: float
    verdict: Verdict


def bounds(classifier: Solution, found: Threshold, rtol: float, time_limit: float | None) -> Bounds:
    data, norm = classifier.data, model_of(classifier).norm
    D = 2 * math.sqrt(2 * solve(EnclosingBall(), data, time_limit=time_limit).objective)
    classes = (np.flatnonzero(data.sample_weight * data.signs * sign > 0) for sign in (1, -1))
    delta = max(_diameter(data.space, rows) for rows in classes)
    corrected = 1 + norm * delta
    allowed = found.m_error + classifier.w_error * delta
    excess = (found.m - corrected) / corrected
    verdict = decide(excess, allowed / corrected, rtol, trusted=not distrust(rtol, classifier))
    return Bounds(norm, D, delta, norm * D, found.m <= norm * D * (1 + rtol), corrected, verdict)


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

    def band(self, data: Dataset) -> Band:
        kept = data.sample_weight > 0
        first = np.flatnonzero(kept)[:1]
        lo = _squared_distances(data.space, first, np.arange(len(data)))[0] / 2
        hi = np.full(len(data), np.inf)
        hi[first] = 0
        return Band(lo, hi, 1.0, kept.astype(float), power=1)


def _squared_distances(space: Space, rows: Indices, columns: Indices) -> Floats:
    lengths = space.diagonal[rows, None] + space.diagonal[columns]
    return np.maximum(lengths - 2 * space.gram(rows, columns), 0)


def _diameter(space: Space, rows: Indices) -> float:
    """The largest distance between these rows. Pairs too near the origin to beat it are skipped."""
    rows = rows[np.argsort(-space.diagonal[rows])]
    radii, best = np.sqrt(space.diagonal[rows]), 0.0
    for i in range(0, len(rows), _BLOCK):
        for j in range(i, len(rows), _BLOCK):
            if radii[i] + radii[j] <= best:
                break
            block = _squared_distances(space, rows[i : i + _BLOCK], rows[j : j + _BLOCK])
            best = max(best, math.sqrt(block.max()))
    return best
