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
from svmqp.formulations.parameters import Slack
from svmqp.runner.progress import Callback
from svmqp.scorecard import suite as built_in
from svmqp.scorecard.card import Scorecard
from svmqp.scorecard.grader import Entry, Grader
from svmqp.scorecard.problems import NamedProblem, chosen_problems
from svmqp.scorecard.reference import Reference
from svmqp.scorecard.score import UnscoredCase
from svmqp.sweeps import arguments
from svmqp.sweeps.dispatch import dispatcher

#: A reference's time limit is this many times that of the solves that are held against it.
_REFERENCE_TIME_FACTOR = 10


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
    backends = _distinct(known.installed() if backends is None else backends)
    tols = arguments.checked_tols(built_in.TOLS[suite] if tols is None else tols)
    seconds = validation.time_limit(time_limit)
    dispatch = dispatcher(n_jobs, executor, isolate=isolate)
    options = arguments.checked_options(options, backends)
    parameters = {"C": C, "epsilon": epsilon, "slack": slack}
    given = {name: value for name, value in parameters.items() if value is not None}

    problems = chosen_problems(data, formulations, suite, given)
    references = [_reference(problem, seconds) for problem in problems]
    _report_poor_references(problems, references, accuracy)
    entries = [
        Entry(problem, reference, backend, tol)
        for problem, reference in zip(problems, references, strict=True)
        for backend in backends
        for tol in sorted(set(tols), reverse=True)
    ]
    grader = Grader(accuracy, options, seconds, dispatch, progress)
    card = _scorecard(entries, grader)
    # A baseline repeats solves later, when the caller's executor may have been shut down.
    return replace(card, _grader=replace(grader, dispatch=dispatcher(n_jobs, isolate=isolate)))


def _distinct(backends: str | Backend | Iterable[str | Backend]) -> list[str | Backend]:
    by_name: dict[str, str | Backend] = {}
    for backend in arguments.checked_backends(backends):
        name = known.get(backend).name  # "auto" names no one solver, and is refused here
        if by_name.setdefault(name, backend) is not backend:
            raise InputError(f"two backends are called {name}; give each a name of its own.")
    return list(by_name.values())


def _reference(problem: NamedProblem, time_limit: float) -> Reference:
    try:
        return Reference.of(problem.formulation, problem.data, _REFERENCE_TIME_FACTOR * time_limit)
    except InputError as error:
        raise InputError(f"{problem.name}: {error}") from None


def _report_poor_references(
    problems: list[NamedProblem], references: list[Reference], accuracy: float
) -> None:
    """Warn of each that is unusable, and of those that bound w loosely. Raise if none is usable."""
    messages, loose = [], []
    for problem, reference in zip(problems, references, strict=True):
        why_unusable = reference.why_unreliable(accuracy)
        if why_unusable:
            messages.append(f"{problem.label} on {problem.name} cannot be scored: {why_unusable}.")
        elif reference.w_bound > accuracy:
            loose.append((reference.w_bound, problem.name))
    if len(messages) == len(problems):
        raise InputError(messages[0])
    if loose:
        bound, name = max(loose)
        messages.append(
            f"{len(loose)} of the references prove w less closely than the accuracy, at worst to "
            f"within {bound:.0e} on {name}; smaller errors in w pass."
        )
    for message in messages:
        warnings.warn(message, Notice, stacklevel=3)


def _scorecard(entries: list[Entry], grader: Grader) -> Scorecard:
    """Grade the entries that can be graded. A baseline needs to know of the others too."""
    usable, unscored = [], []
    for entry in entries:
        why_unusable = entry.reference.why_unreliable(grader.accuracy)
        if why_unusable:
            unscored.append(_unscored(entry, why_unusable))
        else:
            usable.append(entry)
    graded, scores = [], []
    for entry, score in zip(usable, grader.scores([(entry, 0) for entry in usable]), strict=True):
        if score.status == "unsupported":
            unscored.append(_unscored(entry, score.backend_status))
        else:
            graded.append(entry)
            scores.append(score)
    if not scores:
        raise InputError(f"there is nothing to score: {unscored[-1].reason}.")
    unsupported = len(usable) - len(graded)
    return Scorecard(tuple(scores), tuple(graded), grader, tuple(unscored), unsupported)


def _unscored(entry: Entry, reason: str) -> UnscoredCase:
    backend = known.get(entry.backend).name
    return UnscoredCase(entry.problem.name, entry.problem.label, backend, entry.tol, reason)
