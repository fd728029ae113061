"""The solutions of a fit's subproblems, each built only when it is asked for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

from svmqp.core.backend import Answer, Task
from svmqp.core.formulation import Formulation
from svmqp.core.solution import Solution
from svmqp.linalg.arrays import Floats, Indices
from svmqp.multiclass.subproblems import Subproblem
from svmqp.runner.verify import describe_checked


@dataclass(eq=False, kw_only=True)
class Checked:
    """An answer whose gap is within `tol`, with no more than a predictor needs."""

    status: ClassVar[str] = "optimal"

    formulation: Formulation
    subproblem: Subproblem
    tol: float
    #: For each term, its row of the whole data set and its multiplier.
    rows: Indices
    u: Floats
    b: float
    gap: float
    #: The mean of |f| over the terms.
    typical_f: float
    iterations: int
    timings: Mapping[str, float]

    @cached_property
    def solution(self) -> Solution:
        task = Task.of(self.formulation, self.subproblem.data, self.tol)
        answer = Answer(u=self.u, status="converged", iterations=self.iterations)
        solution = describe_checked(task, "native", answer, self.b, self.gap)
        self.subproblem.release()
        return replace(solution, timings=dict(self.timings))


@dataclass(frozen=True, eq=False)
class Solutions(Sequence[Solution]):
    """A `Solution` for each subproblem. Building one takes far longer than a batch took for it."""

    results: tuple[Solution | Checked, ...]

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, position: Any) -> Any:
        if isinstance(position, slice):
            return Solutions(self.results[position])
        result = self.results[position]
        return result.solution if isinstance(result, Checked) else result


def results_of(solutions: Sequence[Solution]) -> Sequence[Solution | Checked]:
    """Each one's status, gap and iterations, with no `Solution` built for them."""
    return solutions.results if isinstance(solutions, Solutions) else solutions
