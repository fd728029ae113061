"""Run one CVXPY solver on a compiled formulation, and translate its result into an `Answer`.

Importing this module imports CVXPY, which is slow.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Literal

import cvxpy as cp

from svmqp.backends.cvxpy.rays import find_rays
from svmqp.backends.cvxpy.reuse import compile_task
from svmqp.core.backend import Answer, Task
from svmqp.core.errors import InputError
from svmqp.core.naming import gives_u, u_from_names
from svmqp.recognition.standard_form import Compilation

_OUTCOMES: dict[str, Literal["solved", "limit", "infeasible", "failed"]] = {
    "optimal": "solved",
    "optimal_inaccurate": "solved",
    "user_limit": "limit",
    "infeasible": "infeasible",
    "infeasible_inaccurate": "infeasible",
    "unbounded": "infeasible",
    "unbounded_inaccurate": "infeasible",
    "infeasible_or_unbounded": "infeasible",
}

#: What solvers raise at an option or a problem that they cannot take.
_REFUSALS = cp.SolverError, TypeError, ValueError, AttributeError, OverflowError


class Compiled:
    """A task's program, compiled for `solver`, to be solved under one set of options or more."""

    def __init__(self, solver: str, task: Task, own_status: Callable[[Any], object] | None) -> None:
        self._solver, self._task, self._own_status = solver, task, own_status
        self._program, self._form = compile_task(task, solver)

    def solve(self, options: dict[str, Any]) -> Answer:
        try:
            raw = self._form.solve(options)
            result = self._form.invert(raw)
        except _REFUSALS as error:
            if self._task.options and _refuses(self._solver, options):
                complaint = " ".join(str(error).split())[:200]
                raise InputError(
                    f"{self._solver.lower()} refused the options {dict(self._task.options)}: "
                    f"{complaint}. Check their names and values."
                ) from None
            return Answer(status=f"error: {error}", outcome="failed", options=options)

        status = str(self._own_status(raw) if self._own_status else result.status)
        if "interrupt" in status.lower():  # some solvers catch Ctrl-C and return
            raise KeyboardInterrupt
        outcome = _OUTCOMES.get(result.status, "failed")
        answer = Answer(
            status=status,
            outcome=outcome,
            iterations=int(result.attr.get("num_iters") or 0),
            options=options,
        )
        if outcome not in {"solved", "limit"}:
            return answer
        self._form.unpack(raw)
        return self._with_values(answer, raw)

    def with_rays(self, answer: Answer) -> Iterator[Answer]:
        """The answer with a ray in place of its point, for each sign that there is no optimum."""
        for ray in find_rays(self._form.conic, self._task.deadline):
            yield replace(answer, conic=None, conic_ray=ray, variables={}, multipliers={})

    def _with_values(self, answer: Answer, raw: Any) -> Answer:
        """Add what the checks need: the conic point, or the multipliers of the terms."""
        task, program = self._task, self._program
        variables = {name: variable.value for name, variable in program.variables.items()}
        multipliers = {name: rule.dual_value for name, rule in program.constraints.items()}
        terms, named = task.terms, variables if task.formulation.is_dual else multipliers
        if terms is None or not gives_u(terms, named):
            conic = self._form.point(raw)
            return replace(answer, variables=variables, multipliers=multipliers, conic=conic)
        u = u_from_names(terms, named)
        w = variables.get("w") if task.data.has_coordinates else None
        if terms.rows_determine_u:  # summing by row drops the parts that only cancel
            return replace(answer, dual_coef=terms.by_row(u, len(task.data)), w=w)
        return replace(answer, u=u, w=w)


def _refuses(solver: str, options: dict[str, Any]) -> bool:
    """Whether the options fail on an easy problem too. If not, the fault was not theirs."""
    x = cp.Variable()
    easy = Compilation(cp.Problem(cp.Minimize(x), [x >= 1]), solver, "a trial problem")
    try:
        easy.solve({**options, "verbose": False})
    except _REFUSALS:
        return True
    return False
