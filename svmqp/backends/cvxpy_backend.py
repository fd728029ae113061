"""One adapter for every solver that CVXPY can drive."""

from __future__ import annotations

import contextlib
import io
import math
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from scipy import sparse

from svmqp.backends.pacing import paced
from svmqp.core.backend import Answer, Backend, ConicPoint, Task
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


@dataclass(frozen=True, eq=False)
class CvxpyBackend(Backend):
    """A CVXPY solver, and the table that translates svmqp's settings into its options.

    Parameters
    ----------
    solver : str
        CVXPY's name for it, such as "OSQP".
    relative, absolute : tuple of str
        Its tolerances. On a retry the absolute ones also shrink with the size of the problem.
    least_tolerance : float
        The smallest value that it accepts for them.
    headroom : float
        The first attempt asks for ``tol / headroom``.
    iterations : (str, int), optional
        Its option for an iteration limit, and the limit to use.
    time_limit : str, optional
        Its option for a limit in seconds. Without one, iterations are rationed to fit.
    fixed : mapping
        Options to pass every time.
    own_status : callable, optional
        Reads the solver's own status from its raw result.
    """

    solver: str
    relative: tuple[str, ...] = ()
    absolute: tuple[str, ...] = ()
    least_tolerance: float = 1e-30
    headroom: float = 100
    iterations: tuple[str, int] | None = None
    time_limit: str | None = None
    fixed: Mapping[str, Any] = field(default_factory=dict)
    own_status: Callable[[Any], object] | None = None

    @property
    def name(self) -> str:
        return self.solver.lower()

    @property
    def installed(self) -> bool:
        from cvxpy.reductions.solvers.defines import INSTALLED_SOLVERS

        return self.solver.upper() in INSTALLED_SOLVERS

    def objection(self, task: Task) -> str | None:
        return None if self.installed else f"it is not installed; run pip install {self.name}"

    def answers(self, task: Task) -> Iterator[Answer]:
        started = time.perf_counter()
        compiled = _Compiled(self, task, program_of(task.formulation, task.data))
        build_time = time.perf_counter() - started
        for options in self._attempts(task):
            answer = self._attempt(compiled, task, options)
            yield replace(answer, build_time=build_time)
            if answer.outcome == "limit" and self.iterations and self.iterations[1] > 1000:
                return  # a first-order method that ran out of iterations would run out again
            build_time = 0.0

    def tolerances(self, relative: float, absolute: float) -> dict[str, float]:
        """The solver's options for these tolerances."""
        values = dict.fromkeys(self.relative, relative) | dict.fromkeys(self.absolute, absolute)
        return {name: max(value, self.least_tolerance) for name, value in values.items()}

    def _attempts(self, task: Task) -> Iterator[dict[str, Any]]:
        if task.options is not None:
            yield dict(task.options)
            return
        # Solvers pass a test if it holds absolutely, which a tiny problem does at once.
        size = min(task.band.unit, 1) ** 2 if task.band and not task.band.trivial else 1
        tried = []
        for tighter, scale in ((1, 1), (1e-2, size), (1e-4, size * 1e-4)):
            relative = max(task.tol / self.headroom * tighter, 1e-15)
            options = {**self.fixed, **self.tolerances(relative, relative * scale)}
            if options not in tried:
                tried.append(options)
                yield options

    def _attempt(self, compiled: _Compiled, task: Task, options: dict[str, Any]) -> Answer:
        if self.time_limit and math.isfinite(task.deadline):
            options = {self.time_limit: max(task.seconds_left, 1e-3), **options}
        if self.iterations is None:
            return compiled.solve(options)
        name, most = self.iterations
        if self.time_limit or name in options:
            return compiled.solve({name: most, **options})
        return paced(task, partial(_solve_capped, compiled, options, name), 3, most)


def _solve_capped(compiled: _Compiled, options: dict[str, Any], name: str, cap: int) -> Answer:
    return compiled.solve({**options, name: cap})


class _Compiled:
    """A program in a solver's standard form, which can be solved under several sets of options."""

    def __init__(self, backend: CvxpyBackend, task: Task, program: Program) -> None:
        import cvxpy as cp

        self._backend, self._task, self._program = backend, task, program
        label = task.formulation.label
        if program.problem.is_mixed_integer():
            raise InputError(f"{label} has integer variables; svmqp checks only convex problems.")
        try:
            compile_for = partial(program.problem.get_problem_data, ignore_dpp=True, solver_opts={})
            with _quiet(silence=True):
                compiled = compile_for(backend.solver.upper())
                if task.band is None and compiled[1].solver.BOUNDED_VARIABLES:
                    compiled = compile_for(_without_bounds(compiled[1].solver))
            self._data, self._chain, self._inverse = compiled
        except cp.DCPError as error:
            first_line = str(error).splitlines()[0].rstrip(":")
            raise InputError(f"{label} is not convex as written. {first_line}.") from error
        except cp.SolverError as error:
            raise InputError(f"{backend.name} cannot take {label}; use clarabel. {error}") from None

    def solve(self, options: dict[str, Any]) -> Answer:
        import cvxpy as cp

        problem, given = self._program.problem, dict(options)
        verbose = bool(given.pop("verbose", False))
        problem._solver_cache.clear()  # a cached solver would remember the last options
        try:
            with _quiet(not verbose):
                raw = self._chain.solve_via_data(problem, self._data, False, verbose, given)
                result = self._chain.invert(raw, self._inverse)
        except (cp.SolverError, TypeError, ValueError, AttributeError) as error:
            if self._task.options:
                raise InputError(
                    f"{self._backend.name} refused the options {dict(self._task.options)}: "
                    f"{' '.join(str(error).split())[:200]}. Check their names and values."
                ) from None
            return Answer(status=f"error: {error}", outcome="failed", options=options)

        status = str(self._backend.own_status(raw) if self._backend.own_status else result.status)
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
