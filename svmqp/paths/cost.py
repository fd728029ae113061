"""The classifier's path in C. The parameter s is C, and only the terms' bounds move."""

from __future__ import annotations

import bisect
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from svmqp.core import validation
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.core.terms import Terms
from svmqp.formulations import Classification
from svmqp.formulations.parameters import Slack, checked_cost
from svmqp.linalg.arrays import Floats
from svmqp.paths.enclosing_ball import BoundingSphere, diameter_of
from svmqp.paths.held_out import checked_held_out
from svmqp.paths.held_out_error import HeldOutErrors, Validation, validation_of
from svmqp.paths.limits import PathLimits
from svmqp.paths.parametric_problem import FREE, ParametricProblem, terms_of
from svmqp.paths.result import SolutionPath
from svmqp.runner.advice import scale_or

#: A hard margin can be far harder than the path. It gets these seconds, or three times the path's.
_HARD_MARGIN_SECONDS = 10.0


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class CostPath(SolutionPath):
    """The classifiers with linear slack, for every C in (0, `C_max`].

    The `breakpoints` rise to `C_max`. Below the first, w and α are proportional to C.

    Attributes
    ----------
    hard_from : float or None
        The least C at which the soft margin is the hard one, even if that is above `C_max`.
        None if there is no such C, or it could not be found.
    separable : bool or None
        Whether a hard margin exists. None if its solve was inaccurate or ran out of time.
    """

    C_max: float
    hard_from: float | None
    separable: bool | None

    parameter, symbol = "C", "C"

    def _reaches(self, values: Any) -> Any:
        return values <= self._record.end

    def _formulation_at(self, value: float) -> Formulation:
        return Classification(value)

    def _s_of(self, value: float) -> float:
        C = checked_cost(value, hard=False)
        if self.C_max < C:
            raise InputError(f"C is {C} and the path ends at {self.C_max}; raise C_max.")
        return C

    def _value_of(self, s: Floats) -> Floats:
        return s

    def _valid(self, values: Floats) -> Floats:
        return values[values > 0]

    @cached_property
    def _remedy(self) -> str:
        """Rounding errors grow with C, so find by bisection where the points stop being optimal."""

        def fails(C: float) -> bool:
            point = self._point_on_path(C)
            return point is None or point.status != "optimal"

        passed = bisect.bisect_left(self.breakpoints.tolist(), True, key=fails)
        if not passed:
            return scale_or(self.data, "lower C_max", "raise tol")
        return (
            f"its points pass the check up to about C = {self.breakpoints[passed - 1]:.2g}, so "
            + scale_or(self.data, "give a C_max below that")
        )

    def _own_fields(self) -> dict[str, Any]:
        return {"C_max": self.C_max, "hard_from": self.hard_from, "separable": self.separable}

    def _title_and_facts(self) -> tuple[str, dict[str, str]]:
        if self.hard_from is not None:
            hard = f"the soft margin equals it from C = {self.hard_from:.6g} on"
            if self.hard_from > self.C_max:
                hard += ", beyond this path"
        elif self.separable is False:
            hard = "no C reaches it, because the classes are not separable"
        else:
            hard = "not settled, because its solve was inaccurate or ran out of time"
        return f"the classifier's path in C up to {self.C_max:g}", {"Hard margin": hard}

    def _describe_held_out(self, found: Validation) -> str:
        last = f"{found.errors[-1]:.2%} at C = {found.edges[-1]:.6g}"
        return f"the least error is {found.best_error:.2%}, at C = {found.best:.6g}; {last}"


def cost_path(
    data: Dataset,
    C_max: float,
    *,
    slack: Slack = "linear",
    held_out: Dataset | tuple[Any, Any] | None = None,
    tol: float = 1e-8,
    time_limit: float | None = None,
    max_steps: int | None = None,
) -> CostPath:
    """Follow the classifier exactly from C = 0 to `C_max`.

    Parameters
    ----------
    data : Dataset
    C_max : float
        Where the path ends. With ``math.inf`` it runs until there are no more events.
        Rounding errors grow with C, and may stop it sooner; `reason` then says how far it is good.
    slack : {"linear"}
        Squared slack is refused: its optimum is not piecewise affine in C. For the two points
        x = −1 and x = 1, it is w = 4C/(1 + 4C).
    held_out, tol, time_limit, max_steps
        As for `epsilon_path`.
    """
    from svmqp.paths.driver import PathDriver  # these two load Numba, which is slow to import
    from svmqp.paths.hard_margin import least_hard_cost

    validation.instance("data", data, Dataset, "svmqp.Dataset(X, y)")
    C_max = checked_cost(C_max, hard=True, name="C_max")
    if Classification(1.0, slack).power != 1:
        raise InputError(
            f"slack is {slack!r}, with which the classifier is not piecewise affine in C and has "
            "no exact path; use linear slack, or svmqp.sweep on a grid of C."
        )
    signed, held = data.signed(), checked_held_out(held_out, data)
    limits = PathLimits(len(data), tol, time_limit, max_steps)
    diameter = diameter_of(limits.solve(BoundingSphere(), signed))

    terms = terms_of(Classification(1.0), signed)
    problem = _problem_in_C(terms, C_max)
    errors = HeldOutErrors(held, problem, terms) if held else None
    driver = PathDriver(problem, Classification, signed, limits, held)
    with driver.recording_failure():
        C = _cost_before_first_event(signed)
        homotopy = driver.start_from(limits.solve(Classification(C), signed), problem.terms_at(C))
        # These states hold all the way to C = 0. There w = 0, and b is the free terms' target.
        homotopy.u[:] = 0
        homotopy.f[:] = terms.target[homotopy.states == FREE][0]
        driver.run(homotopy, 0.0, errors.add_piece if errors else None)

    seconds = max(_HARD_MARGIN_SECONDS, 3 * limits.seconds)
    hard = limits.solve(Classification(math.inf), signed, seconds)
    return CostPath(
        C_max=C_max,
        hard_from=least_hard_cost(hard) if hard.status == "optimal" else None,
        separable={"optimal": True, "infeasible": False}.get(hard.status),
        data=signed,
        diameter=diameter,
        validation=_validation(errors) if errors else None,
        tol=limits.tol,
        time_limit=time_limit,
        steps=limits.steps,
        seconds=limits.seconds,
        _record=driver.record,
    )


def _problem_in_C(terms: Terms, C_max: float) -> ParametricProblem:
    """From the terms at C = 1. Their bounds are proportional to C."""
    zeros = np.zeros(len(terms))
    rates = np.array([zeros, terms.lower, terms.upper])
    return ParametricProblem(replace(terms, lower=zeros, upper=zeros), rates, end=C_max)


def _cost_before_first_event(data: Dataset) -> float:
    """The first event needs two values of w·φ to be 2 apart.

    With R the largest ‖φ‖ and S the lighter class's weight, they are at most 4CSR² apart.
    """
    weight = data.sample_weight
    S = min(weight[data.signs > 0].sum(), weight[data.signs < 0].sum())
    R_squared = data.space.diagonal[weight > 0].max() or 1.0
    return float(np.clip(0.4 / (S * R_squared), 1e-100, 1e100))


def _validation(held_out_errors: HeldOutErrors) -> Validation | None:
    edges, errors = held_out_errors.steps()
    if not len(errors):
        return None
    relative_widths = np.diff(edges) / edges[1:]
    return validation_of(edges, errors, relative_widths, None, held_out_errors.rows)
