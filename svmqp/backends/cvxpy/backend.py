"""One adapter for every solver that CVXPY can drive.

It never redirects `sys.stdout` or changes the warning filters, since all threads share them.
Solvers are told to be quiet, but OSQP and SCS still print their own errors, such as for a bad
option. CVXPY's warnings about how a problem is written reach the user.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from svmqp.backends.pacing import paced
from svmqp.core import limits
from svmqp.core.backend import Answer, Backend, Task
from svmqp.core.kernels import Linear

if TYPE_CHECKING:
    from svmqp.backends.cvxpy.compiled import Compiled

#: The package to install, where that is not the solver's name.
_PACKAGES = {"highs": "highspy"}
#: A solver that is allowed more iterations than this is a first-order or active-set method.
_MANY_ITERATIONS = 1000
#: The iterations that are timed, for a solver with no time limit of its own.
_TRIAL_ITERATIONS = 3
#: The words in which solvers claim an optimum outright, in lower case.
_OPTIMAL = {"solved", "optimal", "converged", "optimal solution found", "koptimal", "piqp_solved"}


def says_optimal(backend_status: str) -> bool:
    """Whether a solver's own status claims an optimum, with no "almost" or "inaccurate"."""
    return backend_status.lower() in _OPTIMAL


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
        Its option for a limit in seconds. Without one, the iteration limit is set to fit.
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
    def package(self) -> str:
        """What to ask pip for."""
        return _PACKAGES.get(self.name, self.name)

    @property
    def installed(self) -> bool:
        from cvxpy.reductions.solvers.defines import INSTALLED_SOLVERS

        return self.solver.upper() in INSTALLED_SOLVERS

    def objection(self, task: Task) -> str | None:
        if not self.installed:
            return f"it is not installed; run pip install {self.package}"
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
            build_time = 0.0
            if answer.outcome == "limit" and self._most_iterations > _MANY_ITERATIONS:
                break  # with tighter tolerances it would only run out again

        # The runner asks for more only if no answer was optimal. Perhaps there is no optimum.
        # With terms, the runner looks into that itself, whichever the backend.
        stopped_as_asked = task.options is not None and answer.conic is not None
        if task.terms is None and not stopped_as_asked:
            yield from compiled.with_rays(answer)

    def tolerances(self, relative: float, absolute: float) -> dict[str, float]:
        """The solver's options for these tolerances."""
        values = dict.fromkeys(self.relative, relative) | dict.fromkeys(self.absolute, absolute)
        return {name: max(value, self.least_tolerance) for name, value in values.items()}

    def options_for(self, tol: float) -> dict[str, Any]:
        iterations = dict([self.iterations]) if self.iterations else {}
        return {**self.fixed, **self.tolerances(tol, tol), **iterations}

    @property
    def _most_iterations(self) -> int:
        return self.iterations[1] if self.iterations else 0

    def _attempts(self, task: Task) -> Iterator[dict[str, Any]]:
        """The options of each attempt: the user's own, or else tighter and tighter tolerances."""
        if task.options is not None:
            yield dict(task.options)
            return
        # A problem with tiny values meets an absolute tolerance at once, so retries scale it down.
        size = min(task.terms.unit, 1) ** 2 if task.terms and task.terms.unit > 0 else 1
        tried = []
        for tightening, absolute_scale in ((1, 1), (1e-2, size), (1e-4, size * 1e-4)):
            relative = max(task.tol / self.headroom * tightening, 1e-15)
            options = {**self.fixed, **self.tolerances(relative, relative * absolute_scale)}
            if options not in tried:
                tried.append(options)
                yield options

    def _attempt(self, compiled: Compiled, task: Task, options: dict[str, Any]) -> Answer:
        """Solve with these options, adding limits on time and iterations where they set none."""
        if self.time_limit and math.isfinite(task.deadline):
            options = {self.time_limit: max(task.seconds_left, 1e-3), **options}
        if self.iterations is None:
            return self._solve(compiled, options)
        name, most = self.iterations

        def solve_within(limit: int) -> Answer:
            return self._solve(compiled, {name: limit, **options})

        if self.time_limit or name in options:
            return solve_within(most)
        return paced(task, solve_within, _TRIAL_ITERATIONS, most)

    def _solve(self, compiled: Compiled, options: dict[str, Any]) -> Answer:
        """Solve once. At a limit, solvers often say only "almost solved", so look for ourselves."""
        started = time.perf_counter()
        answer = compiled.solve(options)
        seconds = time.perf_counter() - started
        if says_optimal(answer.status) or answer.outcome == "failed":
            return answer
        at_limit = "reached" in answer.status.lower()  # as SCS words it
        if self.iterations and self.iterations[0] in options:
            at_limit |= answer.iterations >= options[self.iterations[0]]
        if self.time_limit in options:
            at_limit |= 0 < options[self.time_limit] <= seconds  # to SCS, 0 means no limit
        return replace(answer, outcome="limit") if at_limit else answer
