"""The result of a solve."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np

from svmqp.core import validation
from svmqp.core.dataset import Dataset, describe_data
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation, author_of, overrides
from svmqp.core.frozen import freeze
from svmqp.core.kernels import kernel_diagonal
from svmqp.core.terms import Terms
from svmqp.display.plain import plain
from svmqp.display.summary import Displayed, Summary, figure
from svmqp.display.words import duration
from svmqp.linalg.arrays import Floats, Indices, frozen

Status: TypeAlias = Literal["optimal", "inaccurate", "limit", "failed", "infeasible", "unbounded"]

_CONTAINERS = "w", "dual_coef", "witness", "variables", "multipliers", "options", "timings"


@dataclass(frozen=True, eq=False)
class DecisionFunction:
    """f = `vector`·φ + `intercept` in a data set's centred space.

    About the true origin the intercept is `b`.
    """

    vector: Floats
    intercept: float
    b: float
    #: f on the training rows. On rows with no loss, it may have only single precision.
    roughly_fitted: Floats
    norm: float
    #: In that case, this computes `vector`·φ on the training rows in full.
    recompute: Callable[[], Floats] | None = None

    def __post_init__(self) -> None:
        frozen(self.vector), frozen(self.roughly_fitted)

    @cached_property
    def fitted(self) -> Floats:
        """f on the training rows."""
        if self.recompute is None:
            return self.roughly_fitted
        return frozen(self.recompute() + self.intercept)


@dataclass(frozen=True, eq=False)
class TermsPoint:
    """The terms that a solution was checked in, and the point of them that was checked."""

    terms: Terms
    #: A vector of ``terms.space(data)``.
    w: Floats
    #: About the true origin.
    z: Floats
    u: Floats
    #: A bound on the distance from w to the optimum of the terms.
    w_error: float
    #: P − D in the formulation's units, which bounds the error in its objective.
    value_error: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Solution(Displayed):
    """An answer, with its accuracy recomputed from the data, in the formulation's own units.

    Where a solve produced no point, the numbers are NaN and the arrays are None.

    Attributes
    ----------
    status : str
        "optimal" only when ``gap <= tol``; otherwise "inaccurate", "limit" or "failed".
        "infeasible" ("unbounded" for a dual) only with a checked `witness`.
    reason : str
        Why the solve ended, and the remedy if it is not optimal.
    objective : float
        The recomputed primal value P, or dual value D for a dual formulation.
    gap : float
        (P − D) / |P|, with an allowance for rounding. Absolute where the optimum is 0.
    w : ndarray or None
        The weights, for the linear kernel. None if X has over 4 million columns, mostly empty.
    w_error : float
        A bound on ‖w − w*‖ in feature space, for any kernel.
    b, b_interval : float, (float, float)
        The intercepts that are optimal for w, and their middle.
    dual_coef : ndarray or None
        The u with w = Σ u_i φ(x_i), one for each input row.
    variables, multipliers : mapping
        By the paper's names. A dual's variables are its primal's multipliers, and the reverse.
    witness : ndarray or None
        Coefficients v with Σ v_i = 0 and Σ v_i φ(x_i) = 0 that show a hard band cannot be met.
        For a classifier, |v| weights a point in both classes' convex hulls. An optimal ν form
        has one where it shows that w = 0.
    backend, backend_status, options, iterations
        Who solved it, and what that solver said, was given, and spent on this answer.
    timings : mapping
        Seconds spent to "build", "solve" and "check", over all attempts.
    """

    formulation: Formulation
    data: Dataset
    status: Status
    reason: str
    tol: float
    objective: float = math.nan
    gap: float = math.inf
    w: Floats | None = None
    w_error: float = math.inf
    b: float = math.nan
    b_interval: tuple[float, float] = (math.nan, math.nan)
    dual_coef: Floats | None = None
    variables: Mapping[str, Any] = field(default_factory=dict)
    multipliers: Mapping[str, Any] = field(default_factory=dict)
    witness: Floats | None = None
    backend: str
    backend_status: str
    options: Mapping[str, Any]
    iterations: int
    timings: Mapping[str, float]
    _model: DecisionFunction | None = None
    _point: TermsPoint | None = None

    def __post_init__(self) -> None:
        self.__setstate__(vars(self))

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        vars(self).update(state, **{name: freeze(state[name]) for name in _CONTAINERS})

    def __repr__(self) -> str:
        head = f"Solution({self.formulation.label} on {self.backend}: {self.status}"
        if math.isfinite(self.objective):
            head += f", objective {self.objective:.10g}, gap {self.gap:.1e}"
        return head + (")" if self.status == "optimal" else f"; {self.reason})")

    def to_dict(self) -> dict[str, Any]:
        """The formulation's label and the fields that are numbers, words or arrays of numbers."""
        names = "status reason objective gap w w_error b b_interval dual_coef witness backend"
        values = {
            "formulation": self.formulation.label,
            "rows": self.data.X.shape[0],
            "features": self.data.X.shape[1],
            "classes": self.data.class_names,
            **{name: getattr(self, name) for name in names.split()},
            **{
                name: value
                for name, value in {**self.variables, **self.multipliers}.items()
                if name in {"rho", "epsilon"}
            },
            "n_support": len(self.support),
            "backend_status": self.backend_status,
            "iterations": self.iterations,
            "timings": dict(self.timings),
        }
        return plain(values)

    def summary(self) -> Summary:
        facts = {"Data": describe_data(self.data)}
        if has_model(self):
            low, high = self.b_interval
            b = f"{self.b:.8g}"
            if high - low > self._b_blur:
                b += f", or any in [{low:.8g}, {high:.8g}]"
            facts |= {"Objective": f"{self.objective:.12g} (gap {figure(self.gap)})", "b": b}
            named = {**self.variables, **self.multipliers}
            for name, symbol in (("rho", "ρ"), ("epsilon", "ε")):
                if isinstance(named.get(name), float):
                    facts[symbol] = f"{named[name]:.8g}"
            facts["‖w‖"] = f"{model_of(self).norm:.8g}"
            if math.isfinite(self.w_error):
                facts["‖w‖"] += f" (w is within {figure(self.w_error)} of the optimum)"
        elif math.isfinite(self.objective):
            measure = "residual" if self._point is None else "gap"
            facts["Objective"] = f"{self.objective:.12g} ({measure} {figure(self.gap)})"
        if self.w is not None:
            facts["w"] = " ".join(f"{v:.6g}" for v in self.w[:6])
            if len(self.w) > 6:
                facts["w"] += " …"
        if self.dual_coef is not None:
            facts["Support"] = f"{len(self.support):,} of {len(self.data):,} rows"
        facts["Backend"] = (
            f"{self.backend} said {self.backend_status!r} after {self.iterations:,} iterations "
            f"and {duration(sum(self.timings.values()))}"
        )
        has_advice = self.status != "optimal" or self.witness is not None or ";" in self.reason
        notes = (self.reason,) if has_advice else ()
        return Summary(self.status, repr(self.formulation), facts, notes=notes)

    @property
    def _b_blur(self) -> float:
        """The width that an interval can owe to the error in w alone."""
        return 2 * self.w_error * math.sqrt(self.data.space.diagonal.max())

    @property
    def support(self) -> Indices:
        """The rows whose `dual_coef` is not 0. Rows shown to be inactive have exactly 0."""
        return frozen(np.flatnonzero(() if self.dual_coef is None else self.dual_coef != 0))

    def decision_function(self, X: Any) -> Floats:
        """f(x) for each row of X. With a precomputed kernel, X is K(new, training)."""
        points = validation.points("X", X, self.data.X.shape[1], self.data.feature_names)
        is_its_own = overrides(self.formulation, "decision_values") and bool(self.variables)
        if is_its_own and not has_model(self):  # it is not linear in φ
            features = self.data.features_of(points)
            return author_of(self.formulation).decision_values(primal_values(self), features)
        model = model_of(self)
        f = self.data.space.evaluate(model.vector, points) + model.intercept
        coefficient = author_of(self.formulation).diagonal_coefficient(self.data)
        return f + coefficient * kernel_diagonal(self.data.kernel, points) if coefficient else f


def updated(solution: Solution, **changes: Any) -> Solution:
    """`dataclasses.replace`, but several times faster, as it freezes only what has changed."""
    twin = object.__new__(Solution)
    vars(twin).update(vars(solution), **{name: freeze(value) for name, value in changes.items()})
    return twin


def primal_values(solution: Solution) -> Mapping[str, Any]:
    """The primal's variables, which for a dual are its multipliers."""
    return solution.multipliers if solution.formulation.is_dual else solution.variables


def terms_point(solution: Solution) -> TermsPoint | None:
    """None if the solution has no point, or was checked in conic form. Nothing is recomputed."""
    return solution._point


def model_of(solution: Solution) -> DecisionFunction:
    if solution._model is None:
        why = solution.reason
        if solution.variables:
            why = (
                "its problem has no variable named w, one for each column of data.features; "
                "name it so, or give the formulation a decision_values method."
            )
            if overrides(solution.formulation, "decision_values"):
                why = "its decision_values are not one linear function of the features."
        raise InputError(f"{solution.formulation.label} has no decision function: {why}")
    return solution._model


def has_model(solution: Solution) -> bool:
    return solution._model is not None
