"""The classifier's path in C, which is walked with s = C."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp.core import validation
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.formulations import Classification
from svmqp.formulations.parameters import Slack, checked_cost
from svmqp.linalg.arrays import Floats
from svmqp.paths import ball
from svmqp.paths.budget import Budget
from svmqp.paths.held_out import checked
from svmqp.paths.line import ON_LO, Line, band_of, limits
from svmqp.paths.result import SolutionPath
from svmqp.paths.tally import Tally, Validation, summarised

#: A hard margin can be far harder than the path. It gets these seconds, or thrice the path's.
_PATIENCE = 10.0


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

    def _problem(self, value: float) -> Formulation:
        return Classification(value)

    def _position(self, value: float) -> float:
        C = checked_cost(value, hard=False)
        if self.C_max < C:
            raise InputError(f"C is {C} and the path ends at {self.C_max}; raise C_max.")
        return C

    def _value(self, s: Floats) -> Floats:
        return s

    def _listed(self, values: Floats) -> Floats:
        return values[values > 0]

    def _particulars(self) -> dict[str, Any]:
        return {"C_max": self.C_max, "hard_from": self.hard_from, "separable": self.separable}

    def _headline(self) -> tuple[str, dict[str, str]]:
        if self.hard_from is not None:
            beyond = ", beyond this path" * (self.hard_from > self.C_max)
            hard = f"the soft margin equals it from C = {self.hard_from:.6g} on{beyond}"
        elif self.separable is False:
            hard = "no C reaches it, because the classes are not separable"
        else:
            hard = "not settled; scale the features (--scale standard), or allow more time"
        return f"the classifier's path in C up to {self.C_max:g}", {"Hard margin": hard}

    def _held_out(self, found: Validation) -> str:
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
    slack : {"linear"}
        Squared slack is refused: its optimum is not piecewise affine in C.
    held_out, tol, time_limit, max_steps
        As for `epsilon_path`.
    """
    from svmqp.paths.hard_margin import least_hard_cost
    from svmqp.paths.trace import Tracer

    validation.instance("data", data, Dataset, "svmqp.Dataset(X, y)")
    C_max = checked_cost(C_max, hard=True, name="C_max")
    if Classification(1.0, slack).power != 1:
        raise InputError(
            f"slack is {slack!r}, with which the classifier is not piecewise affine in C and has "
            "no exact path; use linear slack, or svmqp.sweep on a grid of C."
        )
    signed, held = data.signed(), checked(held_out, data)
    budget = Budget(len(data), tol, time_limit, max_steps)
    diameter = ball.diameter(budget.solve(ball.EnclosingBall(), signed))

    band = band_of(Classification(1.0), signed)
    caps = np.array([[False], [False], [True]])
    line = Line(np.where(caps, 0, limits(band)), np.where(caps, limits(band), 0), C_max)
    tally = Tally(held, line, band) if held else None
    tracer = Tracer(signed, Classification, budget, held)
    with tracer.guarded():
        walker = tracer.settle(budget.solve(Classification(_first_piece(signed)), signed))
        # On the first piece u is proportional to C, so the same states hold all the way to 0.
        walker.u[:], walker.f[:] = 0, 1 if ON_LO in walker.states else -1
        tracer.walk(walker, line, 0.0, tally)
    hard = budget.solve(Classification(math.inf), signed, max(_PATIENCE, 3 * budget.seconds))
    return CostPath(
        C_max=C_max,
        hard_from=least_hard_cost(hard) if hard.status == "optimal" else None,
        separable={"optimal": True, "infeasible": False}.get(hard.status),
        data=signed,
        diameter=diameter,
        validation=_validation(tally) if tally else None,
        tol=budget.tol,
        time_limit=time_limit,
        steps=budget.steps,
        seconds=budget.seconds,
        _record=tracer.record,
    )


def _validation(tally: Tally) -> Validation | None:
    edges, errors = tally.steps()
    if not len(errors):
        return None
    return summarised(edges, errors, np.diff(edges) / edges[1:], None, tally.rows)


def _first_piece(data: Dataset) -> float:
    """A C below the first event, which needs two values of w·φ to be 2 apart.

    With R the largest ‖φ‖ and S the lighter class's weight, they are at most 4CSR² apart.
    """
    weight = data.sample_weight
    lighter = min(weight[data.signs > 0].sum(), weight[data.signs < 0].sum())
    size = lighter * (data.space.diagonal[weight > 0].max() or 1.0)
    return float(np.clip(0.4 / size, 1e-100, 1e100))
