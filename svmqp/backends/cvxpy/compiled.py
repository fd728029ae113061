"""Run one CVXPY solver on a compiled formulation, and translate its result into an `Answer`.

Importing this module imports CVXPY, which is slow.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Literal

import cvxpy as cp

from svmqp.backends.cvxpy.posing import Solved, pose
from svmqp.backends.cvxpy.rays import ray_answers
from svmqp.core.backend import Answer, Task
from svmqp.core.errors import InputError, Unsupported
from svmqp.core.program import Program
from svmqp.recognition.cvxpy_interface import interface_for
from svmqp.recognition.reuse import prepared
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
        self._posed = pose(task, solver)
        self._program, self._form = _compile(self._posed.program, task, solver)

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
        return self._posed.read(answer, Solved(self._program, self._form, raw))

    def with_rays(self, answer: Answer) -> Iterator[Answer]:
        """The answer with a ray in place of its point, for each sign that there is no optimum."""
        return ray_answers(self._posed.conic or self._form.conic, answer, self._task.deadline)


def _compile(program: Program, task: Task, solver: str) -> tuple[Program, Compilation]:
    """The program whose variables will receive the answer, and its compilation for `solver`."""
    ready = prepared(program, partial(_for_solver, solver), solver, task.cache)
    label, reusable = task.formulation.label, ready.parameters is not None
    try:
        return ready.program, Compilation(ready.problem, ready.interface, label, reusable=reusable)
    except cp.SolverError:
        raise Unsupported(f"{solver.lower()} cannot take {label}; {_remedy(solver)}.") from None


def _for_solver(solver: str, problem: cp.Problem) -> tuple[cp.Problem, Any]:
    # The row 0 = 0 changes no answer. OSQP prints a line if no row is active, even when told to be
    # quiet, and SCS refuses a problem with no rows.
    if solver == "OSQP" or (solver == "SCS" and not problem.constraints):
        problem = cp.Problem(problem.objective, [*problem.constraints, cp.Constant(0) == 0])
    return problem, interface_for(solver, problem)


def _remedy(solver: str) -> str:
    cones = "linear, second-order and exponential cones"
    if solver == "CLARABEL":
        return f"svmqp cannot check a semidefinite or power cone, so write it with {cones}"
    return f"use clarabel, which takes {cones}"


def _refuses(solver: str, options: dict[str, Any]) -> bool:
    """Whether the options fail on an easy problem too. If not, the fault was not theirs."""
    x = cp.Variable()
    easy = Compilation(cp.Problem(cp.Minimize(x), [x >= 1]), solver, "a trial problem")
    try:
        easy.solve({**options, "verbose": False})
    except _REFUSALS:
        return True
    return False
