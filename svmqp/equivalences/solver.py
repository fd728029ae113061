"""Solve the sides of the equivalences, all with the same settings."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from svmqp.comparator.comparison import Comparison, Verdict, compare, worst
from svmqp.core.backend import Backend
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.core.maps import Map
from svmqp.core.solution import Solution, model_of
from svmqp.formulations import Classification
from svmqp.runner.solve import solve_allowing_no_margin


class Undecided(Exception):
    """A side was not solved or could not be compared, so nothing follows from the check."""


@dataclass(frozen=True)
class Evidence:
    """What the check of one equivalence found, at these parameters."""

    parameters: Mapping[str, float]
    verdict: Verdict
    error: float
    reason: str
    comparisons: tuple[Comparison, ...] = field(default=(), repr=False)

    @classmethod
    def of(cls, *comparisons: Comparison, **parameters: float) -> Evidence:
        """The worst of the comparisons decides."""
        verdict = worst(each.verdict for each in comparisons)
        deciding = [each for each in comparisons if each.verdict == verdict]
        chosen = max(deciding, key=lambda each: each.error)
        return cls(parameters, verdict, chosen.error, chosen.reason, comparisons)


@dataclass(frozen=True, eq=False)
class Solver:
    """Each solve starts from nothing, so that two sides cannot agree by sharing a start."""

    data: Dataset
    C: float
    backend: str | Backend
    tol: float
    rtol: float
    time_limit: float | None

    def solve(self, formulation: Formulation, data: Dataset | None = None) -> Solution:
        solution = solve_allowing_no_margin(
            formulation,
            self.data if data is None else data,
            backend=self.backend,
            tol=self.tol,
            time_limit=self.time_limit,
        )
        if solution.status != "optimal":
            raise Undecided(f"{formulation.label} is not solved: {solution.reason}")
        return solution

    def compare(self, first: Solution, second: Formulation) -> Comparison:
        return self._compared(first, self.solve(second), None)

    def compare_along(self, first: Solution, route: Map) -> Comparison:
        """Solve the map's target, on the target's own data if it has any."""
        second = self.solve(route.target, route.data[1] if route.data else None)
        return self._compared(first, second, route)

    def _compared(self, first: Solution, second: Solution, via: Map | None) -> Comparison:
        try:
            return compare(first, second, self.rtol, via=via)
        except InputError as error:  # it must not pass for a condition that the data does not meet
            raise Undecided(str(error).rstrip(".")) from None

    @cached_property
    def classifier(self) -> Solution:
        """(C), which many of the equivalences start from."""
        return self.solve(Classification(self.C))


def require_nonzero(solution: Solution) -> Solution:
    if solution.witness is not None or model_of(solution).norm <= solution.w_error:
        raise InputError(f"it needs w ≠ 0, and {solution.formulation!r} has w = 0 on this data.")
    return solution
