"""Cross-validation of many candidates, with each solve started from the one before.

All the held-out predictions are scored together. Each fold works out its scaling, and a γ of
"scale", from its own training rows. The list of categories, the means that fill missing cells and
the class weights come from the whole file. Folds are solved to the same tolerance as the final fit.
"""

from __future__ import annotations

import contextlib
import itertools
import math
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from svmqp import multiclass
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError, Notice
from svmqp.core.formulation import Formulation
from svmqp.core.kernels import Kernel
from svmqp.core.solution import Solution, has_model
from svmqp.files.recipe import Recipe, fit_scaling
from svmqp.linalg import threads
from svmqp.linalg.arrays import Floats, Indices, Mask, Matrix
from svmqp.models import scores
from svmqp.models.candidates import Candidate
from svmqp.models.fitting import assemble, fit, split, worst
from svmqp.models.settings import Settings
from svmqp.models.tasks import Task
from svmqp.multiclass import Scheme, Split

#: Takes the fits done, the fits in all, and a few words on what is going on.
Progress: TypeAlias = Callable[[int, int, str], None]

#: Up to this many rows, threads take a fit each. Beyond, one fit has work for them all.
_SMALL = 5_000


@dataclass(frozen=True)
class Examples:
    """A training table, with what its labels are for."""

    X: Matrix
    y: NDArray[Any]
    weight: Floats | None
    recipe: Recipe
    task: Task
    scheme: Scheme | None

    def divided(self, held_out: Mask) -> tuple[Matrix, Matrix]:
        """The rows to train on and to score on, scaled by the first alone."""
        kept, held = self.X[~held_out], self.X[held_out]
        if self.recipe.precomputed:
            return kept[:, ~held_out], held[:, ~held_out]
        # Scaling is affine, so scaling these rows again gives the same as scaling the raw ones.
        if self.recipe.scaling:
            method: Any = self.recipe.scaling.method
            scaling = fit_scaling(kept, method)
            if scaling is not None:
                return scaling.apply(kept), scaling.apply(held)
        return kept, held


@dataclass(frozen=True)
class ScoredCandidate:
    """A candidate, and the score of its held-out predictions."""

    candidate: Candidate
    kernel: Kernel
    score: dict[str, Any]


@dataclass
class _FoldResults:
    """What the folds of one candidate have given."""

    candidate: Candidate
    kernel: Kernel
    predicted: NDArray[Any]
    statuses: list[str] = field(default_factory=list)
    error: InputError | None = None


def assign(y: NDArray[Any], folds: int, seed: int, *, stratified: bool) -> Indices:
    """Each row's fold. Shuffled rows go to the folds in turn, class by class if `stratified`."""
    if folds > len(y):
        raise InputError(
            f"{folds:,} folds need more than the {len(y):,} rows; give a lower `cv=...`."
        )
    order = np.random.default_rng(seed).permutation(len(y))
    if stratified:
        _, first, codes, counts = np.unique(
            y, return_index=True, return_inverse=True, return_counts=True
        )
        if (counts > 1).sum() < 2:
            raise InputError(
                "cross-validation needs two classes of two rows or more; "
                "add rows, or leave out `cv=...` and `search=True`."
            )
        # By where each class first occurs, so that the folds do not depend on the classes' names.
        order = order[np.argsort(first[codes[order]], kind="stable")]
    return np.argsort(order) % folds


def cross_validate(
    examples: Examples,
    candidates: Sequence[Candidate],
    kernels: Sequence[Kernel],
    settings: Settings,
    progress: Progress,
) -> list[ScoredCandidate]:
    """Score each formulation with each kernel. A candidate with no solution is left out."""
    assert settings.folds is not None
    fold_of = assign(examples.y, settings.folds, settings.seed, stratified=bool(examples.scheme))
    results = [
        _FoldResults(candidate, kernel, examples.y.copy())
        for candidate, kernel in itertools.product(candidates, kernels)
    ]
    total = settings.folds * len(results)
    done, stopped = itertools.count(1), threading.Event()

    def run(job: tuple[int, Kernel]) -> None:
        fold, kernel = job
        # The largest C comes first: a solution with few rows at their bound is the better start.
        pending = [result for result in reversed(results) if result.kernel is kernel]
        for _ in _fit_fold(examples, fold_of == fold, kernel, pending, settings):
            if stopped.is_set():
                return
            progress(next(done), total, f"cross-validating, fold {fold + 1} of {settings.folds}")

    parallel = _fits_can_share_threads(examples, candidates[0].formulation, settings)
    with threads.team() if parallel else contextlib.nullcontext():
        try:
            jobs = itertools.product(range(settings.folds), kernels)
            threads.each(run, jobs, math.inf if parallel else 0)
        finally:
            stopped.set()  # after Ctrl-C, the other threads need not finish their folds
    _report(results)
    return [
        ScoredCandidate(
            result.candidate,
            result.kernel,
            scores.score(examples.task, examples.y, result.predicted, examples.weight),
        )
        for result in results
        if result.error is None
    ]


def _fits_can_share_threads(
    examples: Examples, formulation: Formulation, settings: Settings
) -> bool:
    # Any formulation but the default may need CVXPY, which is not safe on threads.
    if len(examples.y) > _SMALL or settings.formulation is not None:
        return False
    # The choice of backend does not depend on the features, so one column of zeros will do.
    data = Dataset(np.zeros(len(examples.y)), examples.y, sample_weight=examples.weight)
    parts = multiclass.split(data, examples.scheme)
    backend = multiclass.chosen_backend(formulation, parts, settings.backend)
    return multiclass.is_thread_safe(backend)


def _fit_fold(
    examples: Examples,
    held_out: Mask,
    kernel: Kernel,
    results: list[_FoldResults],
    settings: Settings,
) -> Iterator[None]:
    """Fit each formulation on one fold with one kernel, and yield after each fit."""
    kept, held = examples.divided(held_out)
    weight = None if examples.weight is None else examples.weight[~held_out]
    data = Dataset(kept, examples.y[~held_out], kernel, weight)
    parts = split(results[0].candidate.formulation, data, examples.scheme)
    backend = multiclass.chosen_backend(results[0].candidate.formulation, parts, settings.backend)
    start = None
    to_predict: list[tuple[_FoldResults, Solution]] = []
    for result in results:
        try:
            solutions = fit(result.candidate.formulation, parts, settings, start)
            if len(parts.subproblems) == 1 and has_model(solutions[0]):
                multiclass.require_models(parts, solutions)
                to_predict.append((result, solutions[0]))
            else:
                result.predicted[held_out] = assemble(parts, solutions).predict(held)
        except InputError as error:
            result.error = error
        else:
            result.statuses.append(worst(solutions).status)
            start = solutions if backend.warm_starts else None
        yield
    if to_predict:
        predicted = _predict_together(parts, [solution for _, solution in to_predict], held)
        for (result, _), column in zip(to_predict, predicted.T, strict=True):
            result.predicted[held_out] = column
            if examples.task == "regression" and not np.abs(column).max() < 1e300:
                fault = "the kernel overflows on a held-out row; correct its values."
                result.error = InputError(fault)


def _predict_together(parts: Split, solutions: list[Solution], X: Matrix) -> NDArray[Any]:
    """The predictions of several solutions of one problem, from one pass over the kernel."""
    no_classes = np.zeros_like(parts.codes)
    repeated = Split(parts.data, None, None, no_classes, parts.subproblems * len(solutions))
    with np.errstate(over="ignore", invalid="ignore"):
        f = multiclass.assemble(repeated, solutions).decisions(X)
    return f if parts.classes is None else parts.classes[(f > 0).astype(np.intp)]


def _report(results: list[_FoldResults]) -> None:
    """Give a notice of failed and inexact fits, or raise the error if every candidate failed."""
    errors = [result.error for result in results if result.error]
    if len(errors) == len(results):
        raise errors[0]
    if errors:
        message = f"{len(errors)} of {len(results)} candidates were left out, as {errors[0]}"
        warnings.warn(message, Notice, stacklevel=2)
    statuses = [status for result in results for status in result.statuses]
    missed = [status for status in statuses if status != "optimal"]
    if missed:
        message = (
            f"{len(missed)} of the {len(statuses)} fits of the cross-validation were not optimal "
            f"({', '.join(sorted(set(missed)))}), and were scored as they stood."
        )
        warnings.warn(message, Notice, stacklevel=2)
