"""Run formulation × backend × tolerance, and grade each answer against a reference."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from svmqp import backends as known
from svmqp.core import validation
from svmqp.core.backend import Backend
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError, Notice
from svmqp.core.formulation import Formulation
from svmqp.formulations._base import Slack
from svmqp.scorecard import suite as built_in
from svmqp.scorecard.card import Scorecard
from svmqp.scorecard.problems import Problem, chosen
from svmqp.scorecard.reference import Reference
from svmqp.scorecard.trial import Entry, Trial
from svmqp.sweeps import plan as planning
from svmqp.sweeps.dispatch import dispatcher
from svmqp.sweeps.progress import Callback

#: A reference is worth waiting for: this many times the limit of the solves that it judges.
_REFERENCE_PATIENCE = 10


def run(
    data: Dataset | Mapping[str, Dataset] | None = None,
    formulations: Formulation | Iterable[Formulation] | None = None,
    *,
    suite: built_in.Suite = "quick",
    C: float | None = None,
    epsilon: float | None = None,
    slack: Slack | None = None,
    backends: str | Backend | Iterable[str | Backend] | None = None,
    tols: float | Iterable[float] | None = None,
    accuracy: float = 1e-3,
    options: Mapping[str, Any] | None = None,
    time_limit: float | None = 60,
    n_jobs: int = 1,
    executor: Any = None,
    progress: bool | Callback | None = None,
    isolate: bool = True,
) -> Scorecard:
    """Give each backend one attempt at each tolerance, and measure its true errors.

    Parameters
    ----------
    data : Dataset or mapping of str to Dataset, optional
        By default, the problems of the suite.
    formulations : Formulation or iterable of them, optional
        By default the suite's, or (R) and its dual where the targets are not two classes.
    suite : {"quick", "full"}
        Chooses the problems, formulations and tolerances that are not given.
    C, epsilon, slack : optional
        For the default formulations on your own data. C is the classifier's cost, 1 by default,
        from which the regressors' follows. ε is 0.9 for two classes, and otherwise 0.1.
    backends : optional
        By default, all that are installed.
    tols : float or iterable of float, optional
        The values given to each solver's own tolerances.
    accuracy : float
        The largest error, in the objective, w and a, that counts as solved.
    options, time_limit, n_jobs, executor, progress, isolate
        As for `svmqp.sweep`.

    Warns
    -----
    Notice
        Where a reference cannot judge w to `accuracy`, or is so poor that its problem is left out.
    """
    validation.choice("suite", suite, built_in.TOLS)
    accuracy = validation.positive("accuracy", accuracy)
    solvers = _distinct(known.installed() if backends is None else backends)
    loosest_first = sorted(
        set(planning.checked_tols(built_in.TOLS[suite] if tols is None else tols)), reverse=True
    )
    seconds = validation.time_limit(time_limit)
    dispatch = dispatcher(n_jobs, executor, isolate=isolate)
    options = planning.checked_options({} if options is None else options, solvers)
    setting = {"C": C, "epsilon": epsilon, "slack": slack}
    setting = {name: value for name, value in setting.items() if value is not None}
    judged = _references(chosen(data, formulations, suite, setting), accuracy, seconds)
    entries = [Entry(*pair, s, tol) for pair in judged for s in solvers for tol in loosest_first]
    trial = Trial(accuracy, options, seconds, dispatch, progress)
    scores = trial.scores([(entry, 0) for entry in entries])
    taken = [i for i, score in enumerate(scores) if score.status != "unsupported"]
    if not taken:
        raise InputError(f"there is nothing to score: {scores[0].backend_status}.")
    return Scorecard(
        tuple(scores[i] for i in taken),
        tuple(entries[i] for i in taken),
        # A baseline repeats solves later, when the caller's executor may have been shut down.
        replace(trial, dispatch=dispatcher(n_jobs, isolate=isolate)),
        unsupported=len(scores) - len(taken),
    )


def _distinct(backends: str | Backend | Iterable[str | Backend]) -> list[str | Backend]:
    by_name: dict[str, str | Backend] = {}
    for backend in planning.checked_backends(backends):
        name = known.get(backend).name  # "auto" names no one solver, and is refused here
        if by_name.setdefault(name, backend) is not backend:
            raise InputError(f"two backends are called {name}; give each a name of its own.")
    return list(by_name.values())


def _references(
    problems: list[Problem], accuracy: float, time_limit: float
) -> list[tuple[Problem, Reference]]:
    judged, doubts = [], []
    for problem in problems:
        try:
            reference = Reference.of(
                problem.formulation, problem.data, _REFERENCE_PATIENCE * time_limit
            )
        except InputError as error:
            raise InputError(f"{problem.name}: {error}") from None
        if doubt := reference.doubt(accuracy):
            doubts.append(f"{problem.label} on {problem.name} cannot be scored: {doubt}.")
        else:
            judged.append((problem, reference))
    if not judged:
        raise InputError(doubts[0])
    if rough := [pair for pair in judged if pair[1].w_bound > accuracy]:
        problem, reference = max(rough, key=lambda pair: pair[1].w_bound)
        doubts.append(
            f"{len(rough)} of the references prove w less closely than the accuracy, at worst to "
            f"within {reference.w_bound:.0e} on {problem.name}; smaller errors in w pass."
        )
    for doubt in doubts:
        warnings.warn(doubt, Notice, stacklevel=3)
    return judged
