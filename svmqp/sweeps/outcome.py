"""What is kept of one solve."""

from __future__ import annotations

import math
from dataclasses import dataclass, fields

from svmqp.core.solution import DecisionFunction, Solution, has_model, model_of


@dataclass(frozen=True, kw_only=True)
class Outcome:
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


COLUMNS = tuple(field.name for field in fields(Outcome) if field.name not in {"model", "b_width"})


def outcome_of(solution: Solution, *, with_model: bool) -> Outcome:
    return Outcome(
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
