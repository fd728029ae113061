"""What a sweep keeps of one solve."""

from __future__ import annotations

import math
from collections.abc import Generator
from dataclasses import dataclass, fields
from typing import TypeAlias

from svmqp.core.solution import DecisionFunction, Solution, has_model, model_of


@dataclass(frozen=True, kw_only=True)
class JobResult:
    """The fields of `Solution` that go into a sweep's row."""

    status: str
    backend_status: str = ""
    objective: float = math.nan
    gap: float = math.inf
    w_error: float = math.inf
    b: float = math.nan
    iterations: int = 0
    build_time: float = 0.0
    solve_time: float = 0.0
    reason: str
    #: For the scorecard, which measures errors from these. They are not part of the row.
    model: DecisionFunction | None = None
    b_width: float = math.nan

    def row(self) -> dict[str, str | float]:
        return {name: getattr(self, name) for name in COLUMNS}


COLUMNS = tuple(field.name for field in fields(JobResult) if field.name not in {"model", "b_width"})

#: Results by their jobs' positions, a batch at a time as they finish. Closing it stops the work.
ResultStream: TypeAlias = Generator[dict[int, JobResult], None, None]


def result_of(solution: Solution, *, with_model: bool) -> JobResult:
    return JobResult(
        status=solution.status,
        backend_status=solution.backend_status,
        objective=float(solution.objective),
        gap=float(solution.gap),
        w_error=float(solution.w_error),
        b=float(solution.b),
        iterations=int(solution.iterations),
        build_time=solution.timings["build"],
        solve_time=solution.timings["solve"],
        reason=solution.reason,
        model=model_of(solution) if with_model and has_model(solution) else None,
        b_width=solution.b_interval[1] - solution.b_interval[0],
    )
