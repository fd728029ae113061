"""From which ε on the regressor is the classifier."""

from __future__ import annotations

import warnings
from dataclasses import asdict, dataclass

import numpy as np

from svmqp.checks.old.intercept import decision_error, intercepts, widening
from svmqp.comparator.nu import margin
from svmqp.core import validation
from svmqp.core.band import Band, NuBand
from svmqp.core.errors import InputError, Notice
from svmqp.core.solution import Solution, model_of
from svmqp.linalg.arrays import Floats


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


@dataclass(frozen=True)
class NuThreshold(Threshold):
    """Up to which C the ν regressor is the ν classifier times C.

    a and m are those of the classifier with cost 1/ρ, which is this one divided by ρ.

    Attributes
    ----------
    C_star : float
        2/(ρ + M), where M is the largest margin. Some optimum maps exactly when C ≤ C*.
    C_all : float
        Up to here every optimum does. It is 0 at the largest ν.
    C_error : float
        How far the solution's error can have moved either.
    rho : float
    """

    C_star: float
    C_all: float
    C_error: float
    rho: float


def threshold(solution: Solution) -> Threshold:
    """The threshold of a solved classifier: (C), (C′), (νC) or a dual of theirs.

    For (νC) it also has `C_star`, `C_all`, `C_error` and `rho`: see `NuThreshold`.

    A solution that is not optimal gives a `Notice`, with the error that follows for a.

    Raises
    ------
    InputError
        For a regressor, or where there is no classifier, as with an infeasible hard margin
        or a ν so small that w = 0.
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
    if band is None or np.isfinite(band.hi - band.lo).any() or np.isinf(band.hi).all():
        raise InputError(f"{label} is not a built-in classifier; solve fm.Classification for a.")
    if solution.dual_coef is None:
        raise InputError(f"there is no classifier, and so no threshold: {solution.reason}.")

    f = model_of(solution).fitted
    errors = decision_error(band, f, solution.w_error * np.sqrt(data.space.diagonal))
    error = float(errors[band.weight > 0].max())
    if isinstance(band, NuBand):
        return _of_nu(band, f, margin(solution), error)
    return _of_margins(band, f, (solution.b_interval[1] - solution.b_interval[0]) / 2, error)


def _extremes(band: Band, f: Floats) -> tuple[float, float]:
    """The largest margin in each class."""
    return float(f[np.isfinite(band.lo)].max()), -float(f[np.isfinite(band.hi)].min())


def _of_margins(band: Band, f: Floats, play: float, m_error: float) -> Threshold:
    """f has the middle intercept, which can move by `play` either way."""
    positive, negative = _extremes(band, f)
    m_max = max(positive, negative) + play
    m_min = max(max(positive, negative) - play, (positive + negative) / 2)
    a_error = max(abs(_a(m + off) - _a(m)) for m in (m_min, m_max) for off in (m_error, -m_error))
    return Threshold(_a(m_min), _a(m_max), m_min, m_max, a_error, m_error)


def _of_nu(band: NuBand, f: Floats, rho: float, error: float) -> NuThreshold:
    (positive, negative), found = _extremes(band, f), widening(band, f)
    spans = [max(positive + q, negative - p, q - p) for p, q in zip(found.p, found.q, strict=True)]
    C_all, C_star = (2 / span for span in spans)
    C_error = 2 / (spans[1] - 2 * error) - C_star if spans[1] > 2 * error else np.inf

    low, high = intercepts(band.at(-rho), f)
    largest = max(positive, negative) + high - low
    m_error = error * (1 + largest / rho) / (rho - error) if rho > error else np.inf
    plain = _of_margins(band, (f + (low + high) / 2) / rho, (high - low) / 2 / rho, m_error)
    return NuThreshold(**asdict(plain), C_star=C_star, C_all=C_all, C_error=C_error, rho=rho)


def _a(m: float) -> float:
    return 0.0 if m <= 1 else 1.0 if m == np.inf else (m - 1) / (m + 1)
