"""From which ε on the regressor is the classifier."""

from __future__ import annotations

import warnings
from dataclasses import asdict, dataclass

import numpy as np

from svmqp.checks.intercept import best_shifts, optimal_intercepts
from svmqp.comparator.mapped_solution import MappedSolution
from svmqp.comparator.nu import margin
from svmqp.core import validation
from svmqp.core.errors import InputError, Notice
from svmqp.core.solution import Solution, has_model
from svmqp.core.terms import Terms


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

    Given w, the two edges of the margin, ρ − b and ρ + b, are weighted quantiles: of w·φ over the
    positive rows, and of −w·φ over the negative ones. Each may be an interval. `C_star` takes the
    lower ends, and `C_all` the upper ends.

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
    """The threshold of a solved classifier, with any loss that is 0 beyond the margin.

    Margins are in units of the one at which the loss ends. For (νC) the result also has `C_star`,
    `C_all`, `C_error` and `rho`: see `NuThreshold`.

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
    if not has_model(solution) and not solution.variables:
        raise InputError(f"there is no classifier, and so no threshold: {solution.reason}.")
    own = MappedSolution(solution)
    if own.terms is None or not _is_classifier(own):
        raise InputError(
            f"{solution.formulation.label} is not a built-in classifier, nor another with no loss "
            "beyond one margin; solve fm.Classification for a."
        )

    error = float(own.f_error[own.kept].max())
    has_lo, has_hi = np.isfinite(own.edges)
    positive, negative = float(own.f[has_lo].max()), -float(own.f[has_hi].min())
    if own.margin_column is not None:
        return _with_variable_margin(own, own.terms, positive, negative, error)
    play = (solution.b_interval[1] - solution.b_interval[0]) / 2
    return _of_margins(positive / own.unit, negative / own.unit, play / own.unit, error / own.unit)


def _is_classifier(own: MappedSolution) -> bool:
    """Whether each row has a loss only until y·f reaches the margin, which is the same for all."""
    lo, hi = (edges[np.isfinite(edges)] for edges in own.edges)
    if own.has_tube or not len(lo) or not len(hi):
        return False
    has_margin = own.unit > 0 or own.margin_column is not None
    return has_margin and np.allclose(np.append(lo, -hi), own.unit, rtol=1e-9, atol=0)


def _of_margins(positive: float, negative: float, play: float, m_error: float) -> Threshold:
    """From each class's largest margin at the middle b, which can move by `play` either way."""
    m_max = max(positive, negative) + play
    m_min = max(max(positive, negative) - play, (positive + negative) / 2)
    a_error = max(abs(_a(m + off) - _a(m)) for m in (m_min, m_max) for off in (m_error, -m_error))
    return Threshold(_a(m_min), _a(m_max), m_min, m_max, a_error, m_error)


def _with_variable_margin(
    own: MappedSolution, terms: Terms, positive: float, negative: float, error: float
) -> NuThreshold:
    """Each class has its own intercept: p = b − ρ for the positive, q = b + ρ for the negative."""
    rho, optima = margin(own.solution), optimal_intercepts(terms, -terms.by_term(own.f))
    up = int(optima.groups.label[np.argmax(terms.has_row & (terms.upper > 0))])

    def span(p: float, q: float) -> float:
        """ρ + M at these intercepts."""
        return float(max(positive + q, negative - p, q - p))

    widest = span(optima.low[up], optima.high[1 - up])
    narrowest = span(optima.high[up], optima.low[1 - up])
    C_all, C_star = 2 / widest, 2 / narrowest
    C_error = 2 / (narrowest - 2 * error) - C_star if narrowest > 2 * error else np.inf

    low, high = best_shifts(terms, own.residuals)  # the optimal b, with ρ held where it is
    middle, play = (low + high) / 2, (high - low) / 2
    largest = max(positive, negative) + high - low
    m_error = error * (1 + largest / rho) / (rho - error) if rho > error else np.inf
    plain = _of_margins((positive + middle) / rho, (negative - middle) / rho, play / rho, m_error)
    return NuThreshold(**asdict(plain), C_star=C_star, C_all=C_all, C_error=C_error, rho=rho)


def _a(m: float) -> float:
    return 0.0 if m <= 1 else 1.0 if m == np.inf else (m - 1) / (m + 1)
