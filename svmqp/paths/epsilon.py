"""The regressor's path in ε, which starts from the classifier.

It is followed in the units of (R″), where only the far edge t = (1 + ε)/(1 − ε) moves. The
parameter s is −t, so that it rises as ε falls.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmqp.checks.intercept import best_shifts
from svmqp.core import validation
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.core.terms import Terms
from svmqp.formulations import Classification
from svmqp.formulations.parameters import Slack, checked_epsilon
from svmqp.linalg.arrays import Floats
from svmqp.paths.enclosing_ball import BoundingSphere, diameter_of
from svmqp.paths.held_out import checked_held_out
from svmqp.paths.held_out_error import HeldOutErrors, Validation, validation_of
from svmqp.paths.limits import PathLimits
from svmqp.paths.parametric_problem import TARGET, ParametricProblem, directions, terms_of
from svmqp.paths.result import SolutionPath


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class EpsilonPath(SolutionPath):
    """The regressors ``classifier.as_regression(ε)``, for every ε in [0, 1).

    The `breakpoints` fall from a to 0. `at` gives solutions in the units of (R).

    Attributes
    ----------
    classifier : Classification
        The problem whose scaled optimum is the regressor from a on.
    """

    classifier: Classification

    parameter, symbol = "epsilon", "ε"

    @property
    def a(self) -> float:
        """The classifier's threshold, a_max. NaN if the path stopped before it was known."""
        return float(_epsilon(self._record.start))

    @property
    def infeasible_below(self) -> float | None:
        """For a hard margin, the ε below which no f keeps every point in the tube, if any."""
        return None if self._record.ray is None else float(_epsilon(self._record.end))

    def _reaches(self, values: Any) -> Any:
        return values >= _epsilon(self._record.end)

    def _formulation_at(self, value: float) -> Formulation:
        return self.classifier.as_regression(value)

    def _s_of(self, value: float) -> float:
        epsilon = checked_epsilon(value, below=1)
        return -(1 + epsilon) / (1 - epsilon)

    def _value_of(self, s: Floats) -> Floats:
        return np.asarray(_epsilon(s))

    def _own_fields(self) -> dict[str, Any]:
        own = {"a": self.a, "infeasible_below": self.infeasible_below}
        return {"C": self.classifier.C, "slack": self.classifier.slack, **own}

    def _title_and_facts(self) -> tuple[str, dict[str, str]]:
        facts = {}
        if not math.isnan(self.a):
            facts["a"] = f"{self.a:.6g}; from there on the regressor is the classifier times 1 − ε"
        least = self.infeasible_below
        if least is not None:
            facts["Infeasible"] = f"below ε = {least:.6g}, no f keeps every point in the tube"
        return f"the path in ε from {self.classifier!r}", facts

    def _describe_held_out(self, found: Validation) -> str:
        own = f"the classifier's error of {found.classifier_error:.2%}"
        if found.beats_classifier:
            return f"ε = {found.best:.6g}, with an error of {found.best_error:.2%}, beats {own}"
        if self.status in {"limit", "failed"}:
            return f"no ε below a beats {own} so far"
        return f"no ε below a beats {own}"


def epsilon_path(
    data: Dataset,
    C: float = 1.0,
    *,
    slack: Slack = "linear",
    held_out: Dataset | tuple[Any, Any] | None = None,
    tol: float = 1e-8,
    time_limit: float | None = None,
    max_steps: int | None = None,
) -> EpsilonPath:
    """Follow the regressor exactly from ε = a, where it is the classifier, down to ε = 0.

    Parameters
    ----------
    data : Dataset
        Any two labels. The regressor sees them as ±1.
    C : float
        The classifier's cost; ``math.inf`` is the hard margin. The regressor's is (1 − ε)C for
        linear slack, and C for squared.
    slack : {"linear", "squared"}
    held_out : Dataset or (X, y), optional
        Rows on which to measure the error along the path. With a precomputed kernel, X is
        K(held out, training).
    tol : float
        The relative duality gap that the path's points must meet.
    time_limit : float, optional
        Seconds, after which the path so far is returned with the status "limit".
    max_steps : int, optional
        The same for steps. By default, 1,000 and 200 more for each row.

    Raises
    ------
    InputError
        For a hard margin on classes that overlap, since there is no classifier to start from.
    """
    from svmqp.paths.driver import PathDriver  # it loads Numba, which is slow to import

    validation.instance("data", data, Dataset, "svmqp.Dataset(X, y)")
    classifier, signed = Classification(C, slack), data.signed()
    if classifier.power not in (1, 2):
        raise InputError(
            f"slack is {slack!r}, with which the regressor is not piecewise affine in ε and has "
            "no exact path; use linear or squared slack."
        )
    held = checked_held_out(held_out, data)
    limits = PathLimits(len(data), tol, time_limit, max_steps)
    start = limits.solve(classifier, signed)
    if start.status == "infeasible":
        raise InputError(f"there is no classifier, and so no path: {start.reason}.")
    diameter = diameter_of(limits.solve(BoundingSphere(), signed))

    problem = _problem_in_s(classifier, signed)
    errors = HeldOutErrors(held, problem, problem.terms) if held else None
    driver = PathDriver(
        problem, lambda s: classifier.as_regression(_epsilon(s)), signed, limits, held
    )
    classifier_error = None
    with driver.recording_failure():
        homotopy = driver.start_from(start, _without_far_edges(problem))
        terms, rows = terms_of(classifier, signed), len(data)
        ridge_share = problem.terms.by_row(problem.terms.ridge * homotopy.u, rows)
        m, shift = _largest_margin(terms, homotopy.f[:rows] - ridge_share)
        classifier_error = held.error(homotopy.f[rows:] + shift) if held else None
        driver.run(homotopy, -m, errors.add_piece if errors else None)
    return EpsilonPath(
        classifier=classifier,
        data=signed,
        diameter=diameter,
        validation=_validation(errors, classifier_error) if errors else None,
        tol=limits.tol,
        time_limit=time_limit,
        steps=limits.steps,
        seconds=limits.seconds,
        _record=driver.record,
    )


def _problem_in_s(classifier: Classification, data: Dataset) -> ParametricProblem:
    """The regressor's terms. Those that push against the label y have the target −s·y."""
    terms = terms_of(classifier.as_regression(0.0), data)
    y = terms.target
    far = directions(terms) != y
    rates = np.zeros((3, len(terms)))
    rates[TARGET, far] = -y[far]
    return ParametricProblem(replace(terms, target=np.where(far, 0.0, y)), rates, end=-1.0)


def _without_far_edges(problem: ParametricProblem) -> Terms:
    """The terms at s = −∞, which are the classifier's problem."""
    rate, target = problem.rates[TARGET], problem.terms.target
    return replace(problem.terms, target=np.select([rate < 0, rate > 0], [np.inf, -np.inf], target))


def _largest_margin(terms: Terms, f: Floats) -> tuple[float, float]:
    """The classifier's m_max, or 1 if that is more; and the shift to the middle of its best b."""
    y, f = terms.target, f[terms.row]
    low, high = best_shifts(terms, y - f)
    m = float(np.max(y * (f + np.where(y > 0, high, low))))
    return (m if m > 1 + 1e-11 else 1.0), (low + high) / 2


def _validation(
    held_out_errors: HeldOutErrors, classifier_error: float | None
) -> Validation | None:
    if math.isnan(held_out_errors.end):
        return None
    s, errors = held_out_errors.steps()
    if not len(errors):  # the path is one point
        s, errors = np.full(2, held_out_errors.end), np.array([classifier_error])
    edges = _epsilon(s)
    return validation_of(edges, errors, -np.diff(edges), classifier_error, held_out_errors.rows)


def _epsilon(s: Any) -> Any:
    """The ε whose far edge is t = −s."""
    return (-1 - s) / (1 - s)
