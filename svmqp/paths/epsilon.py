"""The regressor's path in ε, which starts from the classifier.

It is walked in (R″), where only the far edge t = (1 + ε)/(1 − ε) moves, with s = −t.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp.checks.old.intercept import intercepts
from svmqp.core import validation
from svmqp.core.band import Band
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.formulations import Classification
from svmqp.formulations.parameters import Slack, checked_epsilon
from svmqp.linalg.arrays import Floats
from svmqp.paths import ball
from svmqp.paths.budget import Budget
from svmqp.paths.held_out import checked
from svmqp.paths.line import Line, band_of, limits
from svmqp.paths.result import SolutionPath
from svmqp.paths.tally import Tally, Validation, summarised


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

    def _places(self) -> tuple[str, ...]:
        # A squared slack's row has a free multiplier when it is outside the tube, not on its edge.
        squared = self.classifier.power == 2
        return ("", "short", "inside", "beyond", "") if squared else super()._places()

    def _reaches(self, values: Any) -> Any:
        return values >= _epsilon(self._record.end)

    def _problem(self, value: float) -> Formulation:
        return self.classifier.as_regression(value)

    def _position(self, value: float) -> float:
        epsilon = checked_epsilon(value, below=1)
        return -(1 + epsilon) / (1 - epsilon)

    def _value(self, s: Floats) -> Floats:
        return np.asarray(_epsilon(s))

    def _particulars(self) -> dict[str, Any]:
        own = {"a": self.a, "infeasible_below": self.infeasible_below}
        return {"C": self.classifier.C, "slack": self.classifier.slack, **own}

    def _headline(self) -> tuple[str, dict[str, str]]:
        facts = {}
        if not math.isnan(self.a):
            facts["a"] = f"{self.a:.6g}; from there on the regressor is the classifier times 1 − ε"
        if (least := self.infeasible_below) is not None:
            facts["Infeasible"] = f"below ε = {least:.6g}, no f keeps every point in the tube"
        return f"the path in ε from {self.classifier!r}", facts

    def _held_out(self, found: Validation) -> str:
        own = f"the classifier's error of {found.classifier_error:.2%}"
        if found.beats_classifier:
            return f"ε = {found.best:.6g}, with an error of {found.best_error:.2%}, beats {own}"
        return f"no ε below a beats {own}" + " so far" * (self.status in {"limit", "failed"})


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
    from svmqp.paths.trace import Tracer

    validation.instance("data", data, Dataset, "svmqp.Dataset(X, y)")
    classifier, signed = Classification(C, slack), data.signed()
    if classifier.power not in (1, 2):
        raise InputError(
            f"slack is {slack!r}, with which the regressor is not piecewise affine in ε and has "
            "no exact path; use linear or squared slack."
        )
    held, budget = checked(held_out, data), Budget(len(data), tol, time_limit, max_steps)
    start = budget.solve(classifier, signed)
    if start.status == "infeasible":
        raise InputError(f"there is no classifier, and so no path: {start.reason}.")
    diameter = ball.diameter(budget.solve(ball.EnclosingBall(), signed))

    band = band_of(classifier, signed)
    line, own_error = _line(band), None
    tally = Tally(held, line, band) if held else None
    tracer = Tracer(signed, lambda s: classifier.as_regression(_epsilon(s)), budget, held)
    with tracer.guarded():
        walker = tracer.settle(start)
        f = walker.f[: len(data)] - walker.ridge * walker.u
        low, high = intercepts(band, f)
        own_error = held.error(walker.f[len(data) :] + (low + high) / 2) if held else None
        m = (data.signs * (f + np.where(data.signs > 0, high, low)))[band.weight > 0].max()
        tracer.walk(walker, line, -float(m) if m > 1 + 1e-11 else -1.0, tally)
    return EpsilonPath(
        classifier=classifier,
        data=signed,
        diameter=diameter,
        validation=_validation(tally, own_error) if tally else None,
        tol=budget.tol,
        time_limit=time_limit,
        steps=budget.steps,
        seconds=budget.seconds,
        _record=tracer.record,
    )


def _validation(tally: Tally, own_error: float | None) -> Validation | None:
    if math.isnan(tally.reach):
        return None
    s, errors = tally.steps()
    if not len(errors):  # the path is one point
        s, errors = np.full(2, tally.reach), np.array([own_error])
    edges = _epsilon(s)
    return summarised(edges, errors, -np.diff(edges), own_error, tally.rows)


def _line(band: Band) -> Line:
    """The classifier's band, with far edges at y·f = −s."""
    origin, rates = limits(band), np.zeros((3, len(band.lo)))
    for edge, way in ((0, 1), (1, -1)):
        far = np.isinf(origin[edge]) & (band.weight > 0)
        origin[edge, far], rates[edge, far] = 0, way
    return Line(origin, rates, end=-1.0)


def _epsilon(s: Any) -> Any:
    return (-1 - s) / (1 - s)
