"""A formulation in one CVXPY solver's standard form, and the way back to its own names."""

from __future__ import annotations

import contextlib
import io
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from scipy import sparse

from svmqp.backends.cvxpy.structure import structure
from svmqp.core.backend import Answer, ConicPoint, Task
from svmqp.core.errors import InputError
from svmqp.core.formulation import Program, program_of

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
        import cvxpy as cp

        self._solver, self._task, self._own_status = solver, task, own_status
        program, label = program_of(task.formulation, task.data), task.formulation.label
        if program.problem.is_mixed_integer():
            raise InputError(f"{label} has integer variables; svmqp checks only convex problems.")
        try:
            with _quiet(silence=True):
                if task.cache is not None and program.problem.is_dpp():
                    self._reuse(program, task.cache)
                else:  # for one solve, it is cheaper to treat the parameters as constants
                    self._compile(program, solver, ignore_dpp=True)
        except cp.DCPError as error:
            first_line = str(error).splitlines()[0].rstrip(":")
            raise InputError(f"{label} is not convex as written. {first_line}.") from error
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
        self._data, self._chain, self._inverse = program.problem.get_problem_data(
            interface, ignore_dpp=ignore_dpp, solver_opts={}
        )
        if self._task.band is None and self._chain.solver.BOUNDED_VARIABLES:
            interface = _without_bounds(self._chain.solver)
            return self._compile(program, interface, ignore_dpp=ignore_dpp)
        return interface

    def solve(self, options: dict[str, Any]) -> Answer:
        import cvxpy as cp

        problem, given = self._program.problem, dict(options)
        verbose = bool(given.pop("verbose", False))
        problem._solver_cache.clear()  # a cached solver would remember the last options
        try:
            with _quiet(not verbose):
                raw = self._chain.solve_via_data(problem, self._data, False, verbose, given)
                result = self._chain.invert(raw, self._inverse)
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
        with np.errstate(all="ignore"):
            problem.unpack(result)
        return self._with_values(answer, raw)

    def _with_values(self, answer: Answer, raw: Any) -> Answer:
        task, program = self._task, self._program
        variables = {name: variable.value for name, variable in program.variables.items()}
        multipliers = {name: rule.dual_value for name, rule in program.constraints.items()}
        symbols = task.formulation.symbols(task.data)
        if task.band is None or symbols is None:
            conic = self._conic(raw)
            return replace(answer, variables=variables, multipliers=multipliers, conic=conic)
        named = variables if task.formulation.is_dual else multipliers
        kept, by_row = task.band.weight > 0, {}
        for name in symbols.multipliers:
            by_row[name] = np.zeros(len(kept))
            by_row[name][kept] = named[name]
        w = variables.get("w") if task.data.has_coordinates else None
        return replace(answer, dual_coef=symbols.coefficients(by_row), w=w)

    def _conic(self, raw: Any) -> ConicPoint:
        import cvxpy as cp

        form, solver = self._data["param_prob"], self._chain.solver
        found = solver.invert(raw, self._inverse[-1])
        size, dims = form.x.size, form.cone_dims
        if dims.psd or dims.p3d or dims.pnd:
            raise InputError(
                f"{self._task.formulation.label} needs a semidefinite or power cone, which svmqp "
                "cannot check; write it with linear, second-order and exponential cones."
            )
        *quadratic, q, offset, A, b = form.apply_parameters(quad_obj=form.P is not None)
        A, order = sparse.csr_array(A), np.arange(len(b))
        if dims.exp:  # solvers differ in the order of this cone's three rows
            triples = order[len(b) - 3 * dims.exp :].reshape(-1, 3)
            triples[:] = triples[:, solver.EXP_CONE_ORDER]
        y = [np.ravel(found.dual_vars[rule.id], order="F") for rule in form.constraints]
        return ConicPoint(
            P=quadratic[0] if quadratic else sparse.csr_array((size, size)),
            q=q,
            offset=float(np.sum(offset)),
            A=A[order],
            b=b[order],
            cones=(
                ("zero", dims.zero),
                ("nonneg", dims.nonneg),
                *(("soc", rows) for rows in dims.soc),
                *(("exp", 3),) * dims.exp,
            ),
            x=np.ravel(next(iter(found.primal_vars.values()))),
            y=np.concatenate([np.zeros(0), *y]),
            maximised=isinstance(self._program.problem.objective, cp.Maximize),
        )


def _refuses(solver: str, options: dict[str, Any]) -> bool:
    """Whether the options fail on an easy problem too. If not, the fault was not theirs."""
    import cvxpy as cp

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


def _without_bounds(interface: Any) -> Any:
    """A solver's interface that states bounds as constraints, which have multipliers to check.

    CVXPY 1.9 also infers wrong bounds for the likes of pos(X @ w), and so solves another problem.
    """
    name = f"{interface.name()}_WITHOUT_BOUNDS"
    return type(name, (type(interface),), {"BOUNDED_VARIABLES": False, "name": lambda _: name})()


@contextlib.contextmanager
def _quiet(silence: bool) -> Iterator[None]:
    """OSQP and SCS print even when told not to."""
    with warnings.catch_warnings(), contextlib.ExitStack() as stack:
        warnings.simplefilter("ignore")
        if silence:
            stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
        yield
