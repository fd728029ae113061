"""One backend's part in a study: its solutions, and what they show of each claim."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from svmqp import backends
from svmqp.core.backend import Answer, Backend, Task
from svmqp.core.dataset import Dataset
from svmqp.core.feature_space import Coordinates
from svmqp.core.formulation import Formulation
from svmqp.core.solution import Solution, has_model, model_of
from svmqp.runner.advice import without_remedy
from svmqp.runner.solve import backend_for, run
from svmqp.studies.claim_tests import Outcome, not_tested
from svmqp.studies.plan import PlannedCheck

#: Before a check is called inconclusive, the backend is asked for this share of `tol`.
_TIGHTER = 1e-4


def uses_builders(backend: Backend) -> bool:
    """Whether it solves the problem that `build` states, and not the formulation's terms."""
    return isinstance(backend, backends.CvxpyBackend)


@dataclass(eq=False)
class BackendRun:
    """Solves each problem once, from a cold start, and keeps the solution."""

    backend: Backend
    tol: float
    #: Seconds for each solve, and for the whole study.
    time_limit: float
    total_time_limit: float = math.inf
    #: The remedy for a miss is to use the reference backend, so none is given if that takes part.
    beside_reference: bool = False
    _solutions: dict[tuple[Formulation, Dataset], Solution] = field(default_factory=dict)
    _tightened: set[tuple[Formulation, Dataset]] = field(default_factory=set)
    _seconds_spent: float = 0.0

    def objection(self, check: PlannedCheck) -> str | None:
        """Why the backend cannot take part in this check, if it cannot."""
        for formulation in (check.claim.left, check.claim.right):
            task = Task.of(formulation, check.datasets[0], self.tol)
            if objection := self.backend.objection(task):
                return objection
        return None

    def test(self, check: PlannedCheck, rtol: float) -> Outcome:
        if self._is_out_of_time and any(p not in self._solutions for p in check.problems):
            return not_tested(self._out_of_time_reason)
        outcome = self._test_once(check, rtol)
        if outcome.verdict == "inconclusive" and self._tighten(check):
            return self._test_once(check, rtol)
        return outcome

    def solution(self, formulation: Formulation, data: Dataset) -> Solution:
        if (formulation, data) not in self._solutions:
            self._solutions[formulation, data] = self._solve(formulation, data, self.tol)
        return self._solutions[formulation, data]

    def has_optimum(self, formulation: Formulation, data: Dataset) -> bool:
        solution = self._solutions.get((formulation, data))
        return solution is not None and solution.status == "optimal"

    def _test_once(self, check: PlannedCheck, rtol: float) -> Outcome:
        solutions = [self.solution(*problem) for problem in check.problems]
        return check.claim.test(*solutions, rtol=rtol)

    def _tighten(self, check: PlannedCheck) -> bool:
        """Solve again, more tightly, and say whether any gap fell."""
        if not all(self.has_optimum(*problem) for problem in check.problems):
            return False  # a solve that missed `tol` has been tightened by the runner already
        improved = False
        for problem in check.problems:
            if problem in self._tightened or self._is_out_of_time:
                continue
            self._tightened.add(problem)
            tighter = self._solve(*problem, self.tol * _TIGHTER)
            if tighter.gap < self._solutions[problem].gap:
                self._solutions[problem] = replace(tighter, status="optimal", tol=self.tol)
                improved = True
        return improved

    def _solve(self, formulation: Formulation, data: Dataset, tol: float) -> Solution:
        task = Task.of(formulation, data, tol)
        backend = self._solved_primal(task) or backend_for(task, self.backend)
        limit = min(self.time_limit, self.total_time_limit / 4)
        started = time.perf_counter()
        solution = run(replace(task, deadline=started + limit), backend)
        seconds = time.perf_counter() - started
        self._seconds_spent += seconds
        if solution.status == "limit" and limit < self.time_limit and seconds > limit / 2:
            return replace(solution, reason=self._out_of_time_reason)
        if self.beside_reference and solution.status != "optimal":
            return replace(solution, reason=without_remedy(solution.reason))
        return solution

    def _solved_primal(self, task: Task) -> Backend | None:
        """A dual has its primal's terms, so the default backend would only repeat that solve."""
        if not task.formulation.is_dual or uses_builders(self.backend):
            return None
        if self.backend is not backends.default_for(task):
            return None
        primal = self.solution(task.formulation.dual(), task.data)
        return _KnownAnswer(primal) if has_model(primal) else None

    @property
    def _is_out_of_time(self) -> bool:
        return self._seconds_spent >= self.total_time_limit

    @property
    def _out_of_time_reason(self) -> str:
        name = self.backend.name
        return f"it ran out of its share of time; asking for the backend {name} lifts the limit"


@dataclass(frozen=True, eq=False)
class _KnownAnswer(Backend):
    """Hands an earlier solution to the runner, which checks it as it would any other answer."""

    solution: Solution

    @property
    def name(self) -> str:
        return self.solution.backend

    def answers(self, task: Task) -> Iterator[Answer]:
        solution = self.solution
        yield Answer(
            dual_coef=solution.dual_coef,
            w=model_of(solution).vector if isinstance(task.space, Coordinates) else None,
            status=solution.backend_status,
            outcome="limit" if solution.status == "limit" else "solved",
        )
