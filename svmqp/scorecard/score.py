"""The rows of a scorecard: a graded solve, a case that has none, and a reference."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

Grade: TypeAlias = Literal["solved", "wrong", "failed"]

GRADES: tuple[Grade, ...] = "solved", "wrong", "failed"
QUANTITIES = "objective", "w", "a"


@dataclass(frozen=True, kw_only=True)
class Score:
    """A row of `Scorecard.to_frame`. An error is infinite with no point, and NaN if undefined."""

    problem: str
    group: str
    formulation: str
    backend: str
    tol: float
    result: Grade
    status: str
    backend_status: str
    objective_error: float
    w_error: float
    a_error: float
    gap: float
    iterations: int
    solve_time: float

    @property
    def errors(self) -> dict[str, float]:
        """Those that are defined for this problem."""
        values = self.objective_error, self.w_error, self.a_error
        errors = dict(zip(QUANTITIES, values, strict=True))
        return {quantity: error for quantity, error in errors.items() if not math.isnan(error)}


class UnscoredCase(NamedTuple):
    """A case that was asked for, but whose problem has no reference or whose backend refuses it."""

    problem: str
    formulation: str
    backend: str
    tol: float
    reason: str


class ReferenceRow(NamedTuple):
    """What is kept of a reference. `w_bound` bounds its own relative error in w."""

    problem: str
    formulation: str
    objective: float
    gap: float
    w_bound: float


def tol_text(tol: float) -> str:
    """As short as it can be written without two tolerances looking alike."""
    mantissa, exponent = f"{tol:.11e}".split("e")
    return f"{mantissa.rstrip('0').rstrip('.')}e{exponent}"
