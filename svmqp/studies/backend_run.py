"""One backend's part in a study: which problems it takes, and its solutions of them."""

from __future__ import annotations

import math
import time
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from scipy import sparse

from svmqp.backends import CvxpyBackend
from svmqp.core.backend import Answer, Backend, Task
from svmqp.core.dataset import Dataset
from svmqp.core.errors import NoMargin
from svmqp.core.feature_space import Coordinates
from svmqp.core.formulation import Formulation
from svmqp.core.solution import Solution, has_model, model_of
from svmqp.display.summary import figure
from svmqp.runner.solve import solve
from svmqp.studies.builder_check import builder_error
from svmqp.studies.claim_tests import Finding
from svmqp.studies.claims import Claim

Problem = tuple[Formulation, Dataset]

#: How much tighter than `tol` a backend is asked before a check is called inconclusive.
_TIGHTER = 1e-4
#: A builder that misses its band's optimum by this much is wrong, whatever `rtol` is.
_WRONG_BUILDER = 1e-4


def size_of(data: Dataset) -> float:
    """Roughly the work of one factorisation by a general solver, in multiplications."""
    rows = len(data)
    if not data.has_coordinates:
        return rows**3 / 3
    points = data.space.points
    entries = points.nnz if sparse.issparse(points) else points.size
    return float(entries * min(rows, points.shape[1]) + 2_000 * sum(points.shape))


@dataclass(eq=False)
class Bench:
    """Solves each problem once, from a cold start.

    A backend that was not asked for by name has an `allowance` of seconds for the whole study.
    """

    backend: Backend
    tol: float
    time_limit: float
    allowance: float = math.inf
    #: Where the optima come from that builders are held against.
    native: Bench | None = None
    _solutions: dict[Problem, Solution] = field(default_factory=dict)
    _tightened: set[Problem] = field(default_factory=set)
    _spent: float = 0.0

    def objection(self, claim: Claim, data: Dataset) -> str | None:
        tasks = (Task(f, data, f.band(data), self.tol) for f in (claim.left, claim.right))
        return next(filter(None, map(self.backend.objection, tasks)), None)

    def check(self, claim: Claim, sets: Sequence[Dataset], rtol: float) -> Finding:
        """The judge is given both sides on the first data set, then both on the next."""
        problems = [(side, data) for data in sets for side in (claim.left, claim.right)]
        if self._spent >= self.allowance and not all(p in self._solutions for p in problems):
            return Finding("inconclusive", math.nan, self._out_of_time)

        def judged() -> Finding:
            return claim.judge(*(self.solution(*problem) for problem in problems), rtol=rtol)

        finding = judged()
        if finding.verdict == "inconclusive" and self._tighten(problems):
            finding = judged()
        if finding.verdict == "inconclusive" and isinstance(self.backend, CvxpyBackend):
            return next(self._wrong_builders(problems), finding)
        return finding

    def _wrong_builders(self, problems: Sequence[Problem]) -> Iterator[Finding]:
        for formulation, data in problems:
            if self.native and self._solutions[formulation, data].status == "inaccurate":
                error = builder_error(self.native.solution(formulation, data))
                if error > _WRONG_BUILDER:
                    reason = f"{formulation.label} as built is off its own band by {figure(error)}"
                    yield Finding("fails", error, reason)

    def solution(self, formulation: Formulation, data: Dataset) -> Solution:
        if (formulation, data) not in self._solutions:
            self._solutions[formulation, data] = self._solve(formulation, data, self.tol)
        return self._solutions[formulation, data]

    def _tighten(self, problems: Sequence[Problem]) -> bool:
        """Solve again, more tightly. One that missed `tol` has had its retries already."""
        if any(self._solutions[problem].status != "optimal" for problem in problems):
            return False
        improved = False
        for problem in problems:
            if problem not in self._tightened and self._spent < self.allowance:
                self._tightened.add(problem)
                new = self._solve(*problem, self.tol * _TIGHTER)
                if new.gap < self._solutions[problem].gap:
                    self._solutions[problem] = replace(new, status="optimal", tol=self.tol)
                    improved = True
        return improved

    def _solve(self, formulation: Formulation, data: Dataset, tol: float) -> Solution:
        backend, primal = self.backend, getattr(formulation, "primal", None)
        if backend.name == "native" and primal and has_model(self.solution(primal, data)):
            backend = _Replay(self.solution(primal, data))
        started = time.perf_counter()
        limit = min(self.time_limit, self.allowance / 4)
        # The notice of a ν that leaves no classifier would come just before the study's error.
        with warnings.catch_warnings(action="ignore", category=NoMargin):
            solution = solve(formulation, data, backend=backend, tol=tol, time_limit=limit)
        self._spent += (seconds := time.perf_counter() - started)
        if solution.status == "limit" and limit < self.time_limit and seconds > limit / 2:
            return replace(solution, reason=self._out_of_time)
        return solution

    @property
    def _out_of_time(self) -> str:
        return f"it ran out of its share of time; --backend {self.backend.name} lifts the limit"


@dataclass(frozen=True, eq=False)
class _Replay(Backend):
    """Native solves a primal and its dual as one band, so its answer to one serves the other."""

    solution: Solution
    name = "native"

    def answers(self, task: Task) -> Iterator[Answer]:
        solution = self.solution
        yield Answer(
            dual_coef=solution.dual_coef,
            w=model_of(solution).vector if isinstance(task.data.space, Coordinates) else None,
            status=solution.backend_status,
            outcome="limit" if solution.status == "limit" else "solved",
        )
