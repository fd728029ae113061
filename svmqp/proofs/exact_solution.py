"""The result of `solve_exact`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Context
from fractions import Fraction
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from svmqp.core import validation
from svmqp.core.dataset import Dataset, describe_data
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.core.frozen import freeze
from svmqp.display.summary import Displayed, Summary
from svmqp.display.words import plural
from svmqp.linalg.arrays import Indices, frozen

Fractions: TypeAlias = NDArray[Any]

_LONGEST_SHOWN = 10**12


@dataclass(frozen=True, eq=False, kw_only=True)
class ExactSolution(Displayed):
    """A `Solution` whose numbers are `Fraction`s. They are None unless the status is "optimal".

    Attributes
    ----------
    status : {"optimal", "infeasible", "unbounded", "limit"}
        "optimal" only when the KKT conditions hold exactly. "infeasible" ("unbounded" for a dual)
        only with an exact `witness`.
    reason : str
    objective, squared_norm : Fraction
        The optimal value, and ‖w‖².
    w : ndarray of Fraction
        The weights, for the linear kernel.
    b, b_interval : Fraction, (Fraction, Fraction)
        The optimal intercepts, and their middle.
    dual_coef : ndarray of Fraction
        An optimal u, with w = Σ u_i φ(x_i). It need not be the only one.
    variables, multipliers : mapping
        By the paper's names.
    m, a, m_min, a_min : Fraction
        For a classifier, as in `Threshold`.
    witness : ndarray of Fraction
        Coefficients v with Σ v_i = 0 and Σ v_i φ(x_i) = 0 that show that no f meets the
        constraints.
    iterations : int
        The exact steps taken. It is at most 1 where floating point found the right active set.
    """

    formulation: Formulation
    data: Dataset
    status: Literal["optimal", "infeasible", "unbounded", "limit"]
    reason: str
    iterations: int
    objective: Fraction | None = None
    squared_norm: Fraction | None = None
    w: Fractions | None = None
    b: Fraction | None = None
    b_interval: tuple[Fraction, Fraction] | None = None
    dual_coef: Fractions | None = None
    variables: Mapping[str, Any] = field(default_factory=dict)
    multipliers: Mapping[str, Any] = field(default_factory=dict)
    m: Fraction | None = None
    a: Fraction | None = None
    m_min: Fraction | None = None
    a_min: Fraction | None = None
    witness: Fractions | None = None

    def __post_init__(self) -> None:
        vars(self).update({name: freeze(value) for name, value in vars(self).items()})

    def __repr__(self) -> str:
        detail = self.reason if self.objective is None else f"objective {_shown(self.objective)}"
        return f"ExactSolution({self.formulation.label}: {self.status}, {detail})"

    @property
    def support(self) -> Indices:
        """The rows whose `dual_coef` is not 0."""
        return frozen(np.flatnonzero(() if self.dual_coef is None else self.dual_coef))

    def decision_function(self, X: Any) -> Fractions:
        """f(x) for each row of floats in X. With a precomputed kernel, X is K(new, training)."""
        from svmqp.proofs.kernels import gram_at
        from svmqp.proofs.rationals import fractions, rationals

        if self.dual_coef is None:
            raise InputError(f"{self.formulation.label} has no decision function: {self.reason}.")
        points = validation.points("X", X, self.data.X.shape[1], self.data.feature_names)
        g = gram_at(self.data, points).times(rationals(self.dual_coef))[0]
        return np.asarray(fractions(g) + self.b)

    def to_dict(self) -> dict[str, Any]:
        """The formulation's label and the fields, with each fraction as text such as "2/7"."""
        names = "objective squared_norm w b b_interval dual_coef m a m_min a_min witness"
        return {
            "formulation": self.formulation.label,
            **{name: getattr(self, name) for name in ("status", "reason", "iterations")},
            **{name: _as_text(getattr(self, name)) for name in names.split()},
        }

    def summary(self) -> Summary:
        facts = {"Data": describe_data(self.data)}
        if self.objective is not None and self.b_interval:
            low, high = map(_shown, self.b_interval)
            facts["Objective"] = _shown(self.objective)
            facts["b"] = low if len(set(self.b_interval)) == 1 else f"any in [{low}, {high}]"
            if self.w is not None:
                facts["w"] = "  ".join(map(_shown, self.w[:4]))
                if len(self.w) > 4:
                    facts["w"] += "  …"
            facts["Support"] = f"{len(self.support):,} of {plural(len(self.data), 'row')}"
        if self.m is not None and self.a is not None and self.a_min is not None:
            facts |= {"m": _shown(self.m), "a": _shown(self.a)}
            if self.a_min != self.a:
                facts["a_min"] = _shown(self.a_min)
        notes = [f"{self.reason[0].upper()}{self.reason[1:]}."]
        return Summary(self.status, repr(self.formulation), facts, notes=notes)


def _as_text(value: Any) -> Any:
    """A fraction, or each of several, as text such as "2/7"."""
    from svmqp.proofs.rationals import rational

    if isinstance(value, Fraction):
        return str(rational(value))  # Python itself refuses to write more than 4,300 digits
    return None if value is None else [_as_text(entry) for entry in value]


def _shown(value: Fraction) -> str:
    """A short fraction as it is, and a long one in decimals."""
    if max(abs(value.numerator), value.denominator) < _LONGEST_SHOWN:
        return str(value)
    return f"≈{Context(15).divide(value.numerator, value.denominator):g}"
