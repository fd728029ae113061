"""A formulation in one CVXPY solver's standard form, and the way back to its own names."""

from __future__ import annotations

import contextlib
import io
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Literal

import cvxpy as cp
import numpy as np

from svmqp.backends.cvxpy.structure import structure
from svmqp.core.backend import Answer, Task
from svmqp.core.errors import InputError
from svmqp.core.program import Program, program_of
from svmqp.recognition.cvxpy_interface import without_bounds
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

#: What solvers raise, besides CVXPY's own error, at an option or a problem they cannot take.
_REFUSALS = TypeError, ValueError, AttributeError, OverflowError
#: How many compilations a sweep holds at once. It runs the solves of one structure together.
_KEPT = 8


class Compiled:
    """A task's program, compiled for `solver`, to be solved under one set of options or more."""

    def __init__(self, solver: str, task: Task, own_status: Callable[[Any], object] | None) -> None:
        self._solver, self._task, self._own_status = solver, task, own_status
        program, label = program_of(task.formulation, task.data), task.formulation.label
        try:
            with _quiet(silence=True):
                if task.cache is not None and program.problem.is_dpp():
                    self._reuse(program, task.cache)
                else:  # for one solve, it is cheaper to treat the parameters as constants
                    self._compile(program, solver, ignore_dpp=True)
        except cp.SolverError as error:
            name = solver.lower()
            raise InputError(f"{name} cannot take {label}; use clarabel. {error}") from None

    def _reuse(self, program: Program, cache: dict[Any, Any]) -> None:
        """Put this program's numbers into an earlier one of its structure, already compiled."""
        digest, parameters = structure(program)
        key = self._solver, self._task.band is None, digest
        earlier, slots, interface = cache.pop(key, (program, parameters, self._solver))
        for slot, parameter in zip(slots, parameters, strict=True):
            slot.value = parameter.value
        cache[key] = earlier, slots, self._compile(earlier, interface, ignore_dpp=False)
        if len(cache) > _KEPT:
            del cache[next(iter(cache))]

    def _compile(self, program: Program, interface: Any, *, ignore_dpp: bool) -> Any:
        """Returns the solver's interface that was used in the end."""
        self._program = program
        label = self._task.formulation.label
        problem = program.problem
        if self._solver == "SCS" and not problem.constraints:  # it needs at least one row
            problem = cp.Problem(problem.objective, [cp.Constant(0) == 0])
        self._form = Compilation(problem, interface, label, reusable=not ignore_dpp)
        if self._task.band is None and self._form.chain.solver.BOUNDED_VARIABLES:
            interface = without_bounds(self._form.chain.solver)
            return self._compile(program, interface, ignore_dpp=ignore_dpp)
        return interface

    def solve(self, options: dict[str, Any]) -> Answer:
        problem, given = self._form.problem, dict(options)
        verbose = bool(given.pop("verbose", False))
        try:
            with _quiet(not verbose):
                raw = self._form.chain.solve_via_data(
                    problem, self._form.data, False, verbose, given
                )
                result = self._form.chain.invert(raw, self._form.inverse)
        except (cp.SolverError, *_REFUSALS) as error:
            if self._task.options and _refuses(self._solver, options):
                raise InputError(
                    f"{self._solver.lower()} refused the options {dict(self._task.options)}: "
                    f"{' '.join(str(error).split())[:200]}. Check their names and values."
                ) from None
            return Answer(status=f"error: {error}", outcome="failed", options=options)

        status = str(self._own_status(raw) if self._own_status else result.status)
        if "interrupt" in status.lower():  # some solvers catch Ctrl-C and return
            raise KeyboardInterrupt
        outcome = _OUTCOMES.get(result.status, "failed")
        answer = Answer(
            status=status,
            outcome="limit" if "reached" in status.lower() else outcome,
            iterations=int(result.attr.get("num_iters") or 0),
            options=options,
        )
        if outcome not in {"solved", "limit"}:
            return answer
        self._form.unpack(raw)
        return self._with_values(answer, raw)

    def _with_values(self, answer: Answer, raw: Any) -> Answer:
        task, program = self._task, self._program
        variables = {name: variable.value for name, variable in program.variables.items()}
        multipliers = {name: rule.dual_value for name, rule in program.constraints.items()}
        symbols = task.formulation.symbols(task.data)
        if task.band is None or symbols is None:
            conic = self._form.point(raw)
            return replace(answer, variables=variables, multipliers=multipliers, conic=conic)
        named = variables if task.formulation.is_dual else multipliers
        kept, by_row = task.band.weight > 0, {}
        for name in symbols.multipliers:
            by_row[name] = np.zeros(len(kept))
            by_row[name][kept] = named[name]
        w = variables.get("w") if task.data.has_coordinates else None
        return replace(answer, dual_coef=symbols.coefficients(by_row), w=w)


def _refuses(solver: str, options: dict[str, Any]) -> bool:
    """Whether the options fail on an easy problem too. If not, the fault was not theirs."""
    x = cp.Variable()
    problem = cp.Problem(cp.Minimize(x), [x >= 1])
    given = {name: value for name, value in options.items() if name != "verbose"}
    try:
        with _quiet(silence=True):
            data, chain, _ = problem.get_problem_data(solver, solver_opts={})
            chain.solve_via_data(problem, data, False, False, given)
    except (cp.SolverError, *_REFUSALS):
        return True
    return False


@contextlib.contextmanager
def _quiet(silence: bool) -> Iterator[None]:
    """OSQP and SCS print even when told not to."""
    with warnings.catch_warnings(), contextlib.ExitStack() as stack:
        warnings.simplefilter("ignore")
        if silence:
            stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
        yield
