"""Bounds on the largest margin m that need only ‖w‖ and the size of the data."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from svmqp.comparator.comparison import Verdict, decide, why_unreliable
from svmqp.comparator.threshold import Threshold
from svmqp.core.feature_space import Space
from svmqp.core.solution import Solution, model_of
from svmqp.linalg.arrays import Indices
from svmqp.paths.enclosing_ball import BoundingSphere, squared_distances
from svmqp.runner.solve import solve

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
    half_squared_radius = solve(BoundingSphere(), data, time_limit=time_limit).objective
    D = 2 * math.sqrt(2 * half_squared_radius)
    paper = norm * D

    kept = data.sample_weight > 0
    classes = [np.flatnonzero(kept & (data.signs == sign)) for sign in (1, -1)]
    delta = max(_diameter(data.space, rows) for rows in classes)
    corrected = 1 + norm * delta
    excess = (found.m - corrected) / corrected
    error = (found.m_error + classifier.w_error * delta) / corrected
    verdict = decide(excess, error, rtol, trusted=not why_unreliable(rtol, classifier))
    return Bounds(norm, D, delta, paper, found.m <= paper * (1 + rtol), corrected, verdict)


def _diameter(space: Space, rows: Indices) -> float:
    """The largest distance between these rows. Pairs too near the origin to beat it are skipped."""
    rows = rows[np.argsort(-space.diagonal[rows])]
    radii, best = np.sqrt(space.diagonal[rows]), 0.0
    for i in range(0, len(rows), _BLOCK):
        for j in range(i, len(rows), _BLOCK):
            if radii[i] + radii[j] <= best:
                break
            block = squared_distances(space, rows[i : i + _BLOCK], rows[j : j + _BLOCK])
            best = max(best, math.sqrt(block.max()))
    return best
