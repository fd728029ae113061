"""Solve and grade cases, once as given and again as another machine might round them.

On a hard problem a first-order solver is chaotic: a change in the last bit of X can turn an error
of 1e-12 into one of 10. No margin absorbs that, so a baseline needs the range that rounding spans.
A rounding is named by its seed, and the seed 0 is the data as it is.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from svmqp.backends.cvxpy.backend import says_optimal
from svmqp.core.backend import Backend
from svmqp.core.dataset import Dataset
from svmqp.linalg.arrays import EPS
from svmqp.runner.progress import Callback, reporter
from svmqp.scorecard.problems import NamedProblem
from svmqp.scorecard.reference import Reference
from svmqp.scorecard.score import Grade, Score
from svmqp.sweeps.dispatch import Dispatcher
from svmqp.sweeps.job_result import JobResult
from svmqp.sweeps.plan import Job, Plan
from svmqp.sweeps.run import execute

#: Every case is repeated with the seed 1. These are for a case that this changes.
_FURTHER_SEEDS = 2, 3, 4, 5, 6


class Entry(NamedTuple):
    """One case to grade: a problem on one backend at one tolerance."""

    problem: NamedProblem
    reference: Reference
    backend: str | Backend
    tol: float


@dataclass(frozen=True, eq=False)
class Grader:
    """Runs entries as a sweep, and holds each answer against its reference."""

    accuracy: float
    options: Mapping[str, Any]
    time_limit: float
    dispatch: Dispatcher
    progress: bool | Callback | None

    def scores(self, runs: Sequence[tuple[Entry, int]]) -> list[Score]:
        """Grade each entry under the rounding whose seed comes with it."""
        if not runs:
            return []
        datasets, jobs = {}, []
        for entry, seed in runs:
            name = f"{entry.problem.name} (rounding {seed})" if seed else entry.problem.name
            if name not in datasets:
                datasets[name] = _rounded(entry.problem.data, seed)
            jobs.append(Job(name, entry.problem.formulation, entry.backend, entry.tol))
        plan = Plan(datasets, tuple(jobs), self.time_limit, self.options, with_models=True)
        with reporter(self.progress) as report:
            results = execute(plan, self.dispatch, report)
        return [
            self._score(entry, job, result)
            for (entry, _), job, result in zip(runs, jobs, results, strict=True)
        ]

    def repeats(self, entries: Sequence[Entry], scores: Sequence[Score]) -> list[list[Score]]:
        """Each score, then those of other roundings: one if that changes nothing, else several."""
        repeats = [[score] for score in scores]

        def repeat(positions: list[int], seeds: Sequence[int]) -> None:
            runs = [(i, seed) for seed in seeds for i in positions]
            new_scores = self.scores([(entries[i], seed) for i, seed in runs])
            for (i, _), score in zip(runs, new_scores, strict=True):
                repeats[i].append(score)

        # A solve that ran out of time would only do so again, at the same cost.
        in_time = [i for i, score in enumerate(scores) if score.solve_time < self.time_limit]
        repeat(in_time, [1])
        repeat([i for i in in_time if not _took_same_path(*repeats[i])], _FURTHER_SEEDS)
        return repeats

    def _score(self, entry: Entry, job: Job, result: JobResult) -> Score:
        objective_error, w_error, a_error = entry.reference.errors(result)
        grade: Grade = "solved"
        if entry.reference.missed(result, self.accuracy):
            grade = "wrong" if says_optimal(result.backend_status) else "failed"
        return Score(
            problem=entry.problem.name,
            group=entry.problem.group,
            formulation=entry.problem.label,
            backend=job.backend_name,
            tol=job.tol,
            result=grade,
            status=result.status,
            backend_status=result.backend_status or result.reason,
            objective_error=objective_error,
            w_error=w_error,
            a_error=a_error,
            gap=result.gap,
            iterations=result.iterations,
            solve_time=result.solve_time,
        )


def _rounded(data: Dataset, seed: int) -> Dataset:
    """The data with each entry of X moved in its last bit or two."""
    if seed == 0:
        return data
    X = data.X.copy()
    values = X.data if sparse.issparse(X) else X
    values *= 1 + EPS * np.random.RandomState(seed).choice([-2, -1, 1, 2], values.shape)
    return Dataset(X, data.y, data.kernel, data.sample_weight, class_names=data.class_names)


def _took_same_path(first: Score, second: Score) -> bool:
    """Whether iterations and errors agree. Solves that gave no point leave nothing to tell by."""
    return first.iterations == second.iterations and all(
        math.isfinite(error)
        and math.isclose(error, second.errors[name], rel_tol=0.01, abs_tol=1e-9)
        for name, error in first.errors.items()
        if name in second.errors
    )
