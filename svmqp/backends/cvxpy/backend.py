"""One adapter for every solver that CVXPY can drive."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from svmqp.backends.pacing import paced
from svmqp.core import limits
from svmqp.core.backend import Answer, Backend, Task
from svmqp.core.kernels import Linear

if TYPE_CHECKING:
    from svmqp.backends.cvxpy.compiled import Compiled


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
        if not self.installed:
            return f"it is not installed; run pip install {self.name}"
        X, most = task.data.X, limits.MAX_CVXPY_ENTRIES
        if X.size > most and isinstance(task.data.kernel, Linear):
            return (
                f"X has {X.size:,} entries, and CVXPY's limit is {most:,}; use the native backend"
            )
        return None

    def answers(self, task: Task) -> Iterator[Answer]:
        from svmqp.backends.cvxpy.compiled import Compiled  # imports CVXPY, which is slow

        started = time.perf_counter()
        compiled = Compiled(self.solver.upper(), task, self.own_status)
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

    def options_for(self, tol: float) -> dict[str, Any]:
        iterations = dict([self.iterations]) if self.iterations else {}
        return {**self.fixed, **self.tolerances(tol, tol), **iterations}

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

    def _attempt(self, compiled: Compiled, task: Task, options: dict[str, Any]) -> Answer:
        if self.time_limit and math.isfinite(task.deadline):
            options = {self.time_limit: max(task.seconds_left, 1e-3), **options}
        if self.iterations is None:
            return compiled.solve(options)
        name, most = self.iterations
        if self.time_limit or name in options:
            return compiled.solve({name: most, **options})
        return paced(task, partial(_solve_capped, compiled, options, name), 3, most)


def _solve_capped(compiled: Compiled, options: dict[str, Any], name: str, cap: int) -> Answer:
    return compiled.solve({**options, name: cap})
