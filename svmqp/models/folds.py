"""Cross-validation of many candidates, with each solve started from the one before."""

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
from svmqp.core.solution import Solution
from svmqp.files.recipe import Recipe
from svmqp.files.scaling import fit_scaling
from svmqp.linalg import threads
from svmqp.linalg.arrays import Floats, Indices, Mask, Matrix
from svmqp.models import scores
from svmqp.models.fitting import fit, worst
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
        # Scaling is affine, so to scale again is to scale the raw rows.
        if self.recipe.scaling:
            method: Any = self.recipe.scaling.method
            if scaling := fit_scaling(kept, method):
                return scaling.apply(kept), scaling.apply(held)
        return kept, held


@dataclass(frozen=True)
class Trial:
    """A candidate, and the score of its held-out predictions."""

    formulation: Formulation
    kernel: Kernel
    score: dict[str, Any]


@dataclass
class _Tally:
    """What the folds of one candidate have given."""

    predicted: NDArray[Any]
    statuses: list[str] = field(default_factory=list)
    error: InputError | None = None


def assign(y: NDArray[Any], folds: int, seed: int, *, stratified: bool) -> Indices:
    """Each row's fold. Rows are shuffled and dealt, class by class if `stratified`."""
    if folds > len(y):
        raise InputError(f"{folds:,} folds need more than the {len(y):,} rows; give a lower --cv.")
    order = np.random.default_rng(seed).permutation(len(y))
    if stratified:
        _, first, codes, counts = np.unique(
            y, return_index=True, return_inverse=True, return_counts=True
        )
        if (counts > 1).sum() < 2:
            raise InputError(
                "cross-validation needs two classes of two rows or more; "
                "add rows, or leave out --cv and --search."
            )
        # By where each class first occurs, so that the folds do not depend on the classes' names.
        order = order[np.argsort(first[codes[order]], kind="stable")]
    return np.argsort(order) % folds


def cross_validate(
    examples: Examples,
    formulations: Sequence[Formulation],
    kernels: Sequence[Kernel],
    settings: Settings,
    progress: Progress,
) -> list[Trial]:
    """A trial for each formulation with each kernel, but for those that have no solution."""
    assert settings.folds is not None
    fold_of = assign(examples.y, settings.folds, settings.seed, stratified=bool(examples.scheme))
    tallies = {
        candidate: _Tally(examples.y.copy())
        for candidate in itertools.product(formulations, kernels)
    }
    total, done, stopped = settings.folds * len(tallies), itertools.count(1), threading.Event()

    def run(chain: tuple[int, Kernel]) -> None:
        fold, kernel = chain
        # The costliest first: a solution with few rows at their bound is the better start.
        pending = {f: tallies[f, kernel] for f in reversed(formulations)}
        for _ in _chain(examples, fold_of == fold, kernel, pending, settings):
            if stopped.is_set():
                return
            progress(next(done), total, f"cross-validating, fold {fold + 1} of {settings.folds}")

    # CVXPY is not safe to call from several threads.
    shared = multiclass.is_native(settings.backend) and len(examples.y) <= _SMALL
    with threads.team() if shared else contextlib.nullcontext():
        try:
            chains = itertools.product(range(settings.folds), kernels)
            threads.each(run, chains, math.inf if shared else 0)
        finally:
            stopped.set()  # after Ctrl-C, the other threads need not finish their chains
    _report(list(tallies.values()))
    return [
        Trial(*candidate, scores.score(examples.task, examples.y, tally.predicted, examples.weight))
        for candidate, tally in tallies.items()
        if tally.error is None
    ]


def _chain(
    examples: Examples,
    held_out: Mask,
    kernel: Kernel,
    tallies: dict[Formulation, _Tally],
    settings: Settings,
) -> Iterator[None]:
    """Fit one fold with one kernel for each formulation, and pause after each."""
    kept, held = examples.divided(held_out)
    weight = None if examples.weight is None else examples.weight[~held_out]
    parts = multiclass.split(Dataset(kept, examples.y[~held_out], kernel, weight), examples.scheme)
    start, waiting = None, {}
    for formulation, tally in tallies.items():
        try:
            solutions = fit(formulation, parts, settings, start)
            machine = multiclass.predictor(parts, solutions) if len(solutions) > 1 else None
        except InputError as error:
            tally.error = error
        else:
            tally.statuses.append(worst(solutions).status)
            start = solutions if multiclass.is_native(settings.backend) else None
            if machine:
                tally.predicted[held_out] = machine.predict(held)
            else:
                waiting[formulation] = solutions[0]
        yield
    if waiting:
        predicted = _together(parts, [*waiting.values()], held)
        for formulation, column in zip(waiting, predicted.T, strict=True):
            tallies[formulation].predicted[held_out] = column
            if examples.task == "regression" and not np.abs(column).max() < 1e300:
                fault = "the kernel overflows on a held-out row; correct its values."
                tallies[formulation].error = InputError(fault)


def _together(parts: Split, solutions: list[Solution], X: Matrix) -> NDArray[Any]:
    """The predictions of several solutions of one problem, from one pass over the kernel."""
    repeated = Split(parts.data, None, None, 0 * parts.codes, parts.subproblems * len(solutions))
    with np.errstate(over="ignore", invalid="ignore"):
        f = multiclass.assemble(repeated, solutions).decisions(X)
    return f if parts.classes is None else parts.classes[(f > 0).astype(np.intp)]


def _report(tallies: list[_Tally]) -> None:
    errors = [tally.error for tally in tallies if tally.error]
    if len(errors) == len(tallies):
        raise errors[0]
    if errors:
        message = f"{len(errors)} of {len(tallies)} candidates were left out, as {errors[0]}"
        warnings.warn(message, Notice, stacklevel=2)
    statuses = [status for tally in tallies for status in tally.statuses]
    if missed := [status for status in statuses if status != "optimal"]:
        message = (
            f"{len(missed)} of the {len(statuses)} fits of the cross-validation were not optimal "
            f"({', '.join(sorted(set(missed)))}), and were scored as they stood."
        )
        warnings.warn(message, Notice, stacklevel=2)
