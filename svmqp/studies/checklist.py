"""Work through a study's planned checks on its backends, and collect the results."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias, TypeVar

from svmqp.core.dataset import Dataset
from svmqp.core.formulation import Formulation
from svmqp.studies.backend_run import BackendRun, uses_builders
from svmqp.studies.backend_selection import Assignment, StudyDefaults, assign, default_runs
from svmqp.studies.builder_check import BuilderCheck, check_builder
from svmqp.studies.claim_tests import Outcome
from svmqp.studies.findings import Check
from svmqp.studies.plan import PlannedCheck

#: Takes how many steps are done, how many there are, and what comes next.
Progress: TypeAlias = Callable[[int, int, str], object]
_Step = TypeVar("_Step")


@dataclass(eq=False)
class Checklist:
    planned: Sequence[PlannedCheck]
    #: Its solutions are the ones that the builders are tested with.
    reference: BackendRun
    rtol: float
    progress: Progress | None
    checks: list[Check] = field(default_factory=list)
    builders: dict[tuple[Formulation, Dataset], BuilderCheck] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    _settled: set[PlannedCheck] = field(default_factory=set)

    def run_defaults(self, defaults: StudyDefaults) -> None:
        """Every check on the default backends, and then what they leave open on the fallbacks."""
        runs, too_slow = default_runs(self.reference, defaults.backends, self.planned)
        self.left_out |= too_slow
        self.run([*runs, self.reference], self.planned)

        unsettled = [check for check in self.planned if check not in self._settled]
        if unsettled:
            runs, too_slow = default_runs(self.reference, defaults.fallbacks, unsettled)
            self.left_out |= too_slow
            self.run(runs, unsettled)

    def run(self, runs: Sequence[BackendRun], planned: Sequence[PlannedCheck]) -> None:
        assignments, objections = assign(runs, planned)
        self.left_out |= objections
        for run, check in with_progress(assignments, self.progress, _describe):
            outcome = run.test(check, self.rtol)
            if uses_builders(run.backend):
                outcome = self._wrong_builder(run, check) or outcome
            self.checks.append(_record(check, run.backend.name, outcome))
            if outcome.verdict != "inconclusive":
                self._settled.add(check)

    def _wrong_builder(self, run: BackendRun, check: PlannedCheck) -> Outcome | None:
        """A failure, if the backend was given a problem that is not the one stated."""
        for problem in check.problems:
            builder = self.builders.get(problem) or check_builder(self.reference.solution(*problem))
            if builder.verdict == "not checked" and run.has_optimum(*problem):
                builder = check_builder(run.solution(*problem))
            self.builders[problem] = builder
            if builder.verdict == "differs":
                return Outcome("fails", builder.error, builder.reason)
        return None


def with_progress(
    steps: Sequence[_Step], progress: Progress | None, describe: Callable[[_Step], str]
) -> Iterator[_Step]:
    for done, step in enumerate(steps):
        if progress:
            progress(done, len(steps), describe(step))
        yield step


def _describe(assignment: Assignment) -> str:
    run, check = assignment
    return f"{run.backend.name}: {check.claim.name}, {check.subproblem or check.claim.right.label}"


def _record(planned: PlannedCheck, backend: str, outcome: Outcome) -> Check:
    claim = planned.claim
    return Check(
        claim=claim.name,
        left=claim.left.label,
        right=claim.right.label,
        backend=backend,
        epsilon=claim.epsilon,
        C=claim.C,
        subproblem=planned.subproblem,
        **outcome._asdict(),
    )
