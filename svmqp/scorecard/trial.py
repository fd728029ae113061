"""Solve and grade cases, once as given and again as another machine might round them.

On a hard problem a first-order solver is chaotic: a change in the last bit of X can turn an error
of 1e-12 into one of 10. No margin absorbs that, so a baseline needs the range that rounding spans.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from svmqp.backends.cvxpy.solvers import says_optimal
from svmqp.core.backend import Backend
from svmqp.core.dataset import Dataset
from svmqp.linalg.arrays import EPS
from svmqp.scorecard.problems import Problem
from svmqp.scorecard.reference import Reference
from svmqp.scorecard.score import Score
from svmqp.sweeps.dispatch import Dispatcher
from svmqp.sweeps.outcome import Outcome
from svmqp.sweeps.plan import Job, Plan
from svmqp.sweeps.progress import Callback, reporter
from svmqp.sweeps.run import execute

#: How many more roundings are tried of a case whose first two differ.
_MORE = 5


class Entry(NamedTuple):
    problem: Problem
    reference: Reference
    backend: str | Backend
    tol: float


@dataclass(frozen=True, eq=False)
class Trial:
    """How cases are run."""

    accuracy: float
    options: Mapping[str, Any]
    time_limit: float
    dispatch: Dispatcher
    progress: bool | Callback | None

    def scores(self, runs: Sequence[tuple[Entry, int]]) -> list[Score]:
        """Grade each entry under a numbered rounding, where 0 is the data as it is."""
        datasets, jobs = {}, []
        for entry, rounding in runs:
            name = entry.problem.name + f" (rounding {rounding})" * (rounding > 0)
            if name not in datasets:
                datasets[name] = _rounded(entry.problem.data, rounding)
            jobs.append(Job(name, entry.problem.formulation, entry.backend, entry.tol))
        if not jobs:
            return []
        plan = Plan(datasets, tuple(jobs), self.time_limit, self.options, with_models=True)
        with reporter(self.progress) as report:
            outcomes = execute(plan, self.dispatch, report)
        return [
            self._graded(entry, job, outcome)
            for (entry, _), job, outcome in zip(runs, jobs, outcomes, strict=True)
        ]

    def samples(self, entries: Sequence[Entry], scores: Sequence[Score]) -> list[list[Score]]:
        """Each score with those of other roundings: one if that changes nothing, else several."""
        samples = [[score] for score in scores]
        # A solve that ran out of time would only do so again, at the same cost.
        timely = [i for i, score in enumerate(scores) if score.solve_time < self.time_limit]
        self._extend(samples, entries, [(i, 1) for i in timely])
        unsteady = [i for i in timely if not _alike(*samples[i])]
        self._extend(samples, entries, [(i, 2 + k) for k in range(_MORE) for i in unsteady])
        return samples

    def _extend(
        self, samples: list[list[Score]], entries: Sequence[Entry], runs: list[tuple[int, int]]
    ) -> None:
        scores = self.scores([(entries[i], rounding) for i, rounding in runs])
        for (i, _), score in zip(runs, scores, strict=True):
            samples[i].append(score)

    def _graded(self, entry: Entry, job: Job, outcome: Outcome) -> Score:
        errors, claimed = entry.reference.errors(outcome), says_optimal(outcome.backend_status)
        missed = entry.reference.missed(errors, self.accuracy)
        return Score(
            problem=entry.problem.name,
            group=entry.problem.group,
            formulation=entry.problem.label,
            backend=job.backend_name,
            tol=job.tol,
            result="solved" if not missed else "wrong" if claimed else "failed",
            status=outcome.status,
            backend_status=outcome.backend_status or outcome.reason,
            objective_error=errors[0],
            w_error=errors[1],
            a_error=errors[2],
            gap=outcome.gap,
            iterations=outcome.iterations,
            solve_time=outcome.solve_time,
        )


def _rounded(data: Dataset, rounding: int) -> Dataset:
    """The data with each entry of X moved in its last bit or two."""
    if rounding == 0:
        return data
    X = data.X.copy()
    entries = X.data if sparse.issparse(X) else X
    entries *= 1 + EPS * np.random.RandomState(rounding).choice([-2, -1, 1, 2], entries.shape)
    return Dataset(X, data.y, data.kernel, data.sample_weight, class_names=data.class_names)


def _alike(first: Score, second: Score) -> bool:
    """Whether two solves took the same path. Those with no point leave nothing to tell by."""
    return first.iterations == second.iterations and all(
        math.isfinite(error)
        and math.isclose(error, second.errors[name], rel_tol=0.01, abs_tol=1e-9)
        for name, error in first.errors.items()
        if name in second.errors
    )
