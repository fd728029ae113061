"""From which ε on the regressor is the classifier."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np

from svmqp.checks.intercept import decision_error
from svmqp.core import validation
from svmqp.core.errors import InputError, Notice
from svmqp.core.solution import Solution, model_of


@dataclass(frozen=True)
class Threshold:
    """a = max(0, (m − 1)/(m + 1)), where m is the largest margin y_i f(x_i).

    If b is an interval, m depends on which b is taken.

    Attributes
    ----------
    a_min, m_min : float
        From here on, some optimum of (C) maps to an optimum of (R). Below, their values differ.
    a_max, m_max : float
        From here on, every optimum does. Also called `a` and `m`.
    a_error, m_error : float
        How far the solution's error can have moved either a, and either m.
    """

    a_min: float
    a_max: float
    m_min: float
    m_max: float
    a_error: float
    m_error: float

    @property
    def a(self) -> float:
        return self.a_max

    @property
    def m(self) -> float:
        return self.m_max


def threshold(solution: Solution) -> Threshold:
    """The threshold of a solved classifier: (C), (C′) or the dual of either.

    A solution that is not optimal gives a `Notice`, with the error that follows for a.

    Raises
    ------
    InputError
        For a regressor, or where there is no classifier, as with an infeasible hard margin.
    """
    result = measure(solution)
    if solution.status != "optimal":
        message = f"a may be off by {result.a_error:.1g}, because {solution.reason}."
        warnings.warn(message, Notice, stacklevel=2)
    return result


def measure(solution: Solution) -> Threshold:
    validation.instance("solution", solution, Solution, "the result of svmqp.solve")
    data, label = solution.data, solution.formulation.label
    band = solution.formulation.band(data)
    if band is None or np.isfinite(band.hi - band.lo).any():
        raise InputError(f"{label} is not a built-in classifier; solve fm.Classification for a.")
    if solution.dual_coef is None:
        raise InputError(f"there is no classifier, and so no threshold: {solution.reason}.")

    f = model_of(solution).fitted
    positive, negative = float(f[np.isfinite(band.lo)].max()), -float(f[np.isfinite(band.hi)].min())
    play = (solution.b_interval[1] - solution.b_interval[0]) / 2
    m_max = max(positive, negative) + play
    m_min = max(max(positive, negative) - play, (positive + negative) / 2)

    errors = decision_error(band, f, solution.w_error * np.sqrt(data.space.diagonal))
    m_error = float(errors[band.weight > 0].max())
    a_error = max(abs(_a(m + off) - _a(m)) for m in (m_min, m_max) for off in (m_error, -m_error))
    return Threshold(_a(m_min), _a(m_max), m_min, m_max, a_error, m_error)


def _a(m: float) -> float:
    return 0.0 if m <= 1 else 1.0 if m == np.inf else (m - 1) / (m + 1)
