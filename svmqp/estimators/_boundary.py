"""One rule for a point on a boundary: it goes to the earlier class, however f was rounded."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from svmqp.core.solution import Solution, model_of
from svmqp.linalg.arrays import Floats
from svmqp.multiclass.solutions import Checked, results_of

#: Decision values that differ by less than this share of a typical one are equal.
ROUNDING = 1e-10


def margin_of(solution: Solution) -> float:
    """What a classifier's f is divided by: the size of ρ in a ν form, and otherwise 1."""
    rho = {**solution.variables, **solution.multipliers}.get("rho", 1.0)
    return abs(float(rho)) or 1.0


def resolution_of(solutions: Sequence[Solution]) -> float:
    """The least difference between decision values that is more than rounding."""
    return ROUNDING * float(np.median([_typical_f(each) for each in results_of(solutions)]))


def _typical_f(result: Solution | Checked) -> float:
    if isinstance(result, Checked):
        return result.typical_f
    return float(np.abs(model_of(result).roughly_fitted).mean()) / margin_of(result)


def with_exact_zeros(decisions: Floats, resolution: float) -> Floats:
    return np.where(np.abs(decisions) <= resolution, 0.0, decisions)


def with_exact_ties(scores: Floats, resolution: float) -> Floats:
    """The classes' scores, with those that nearly equal the best of their row raised to it."""
    best = scores.max(axis=1, keepdims=True)
    return np.where(scores >= best - resolution, best, scores)
