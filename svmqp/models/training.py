"""From a file to a model."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from svmqp.core import validation
from svmqp.core.backend import Backend
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError, Notice
from svmqp.core.formulation import Formulation
from svmqp.core.kernels import RBF, Kernel, Linear, Precomputed
from svmqp.files.read import read_training
from svmqp.files.recipe import Recipe
from svmqp.files.table import Table
from svmqp.linalg import threads
from svmqp.models import candidates, conversion, fitting, libsvm_export, scores, tasks
from svmqp.models.candidates import Candidate
from svmqp.models.cross_validation import Examples, Progress, ScoredCandidate, cross_validate
from svmqp.models.model import Model
from svmqp.models.settings import Settings
from svmqp.multiclass.labels import ClassWeight


def train(
    source: str | os.PathLike[str],
    *,
    task: Literal["classification", "regression"] | None = None,
    C: float | Sequence[float] | None = None,
    epsilon: float | Sequence[float] | None = None,
    nu: float | Sequence[float] | None = None,
    slack: Literal["linear", "squared"] = "linear",
    kernel: Kernel | Sequence[Kernel] | None = None,
    multiclass: Literal["ovo", "ovr"] | None = None,
    class_weight: ClassWeight = None,
    cv: int | None = None,
    search: bool = False,
    seed: int = 0,
    backend: str | Backend = "auto",
    tol: float = 1e-8,
    time_limit: float | None = None,
    n_jobs: int | None = None,
    formulation: Formulation | Callable[..., Formulation] | None = None,
    parameters: Mapping[str, Any] | None = None,
    probability: bool = False,
    **reading: Any,
) -> Model:
    """Train on a file, as ``svmqp train`` does. A fit that is not optimal gives a `Notice`.

    Parameters
    ----------
    source : path or str
        As for `svmqp.load`.
    task : {"classification", "regression"}, optional
        Inferred from the labels where that is plain.
    C, epsilon, nu : float or sequence of float, optional
        C is 1 and ε 0.1 by default, and `nu` gives the ν form. A sequence is for `search`.
    slack : {"linear", "squared"}
    kernel : Linear, Polynomial, RBF or Precomputed, or a sequence of one kind, optional
        `Linear()` by default, but `RBF()` with `search`.
    multiclass : {"ovo", "ovr"}, optional
        One against one, the default, or each class against the rest.
    class_weight : "balanced" or mapping, optional
        What multiplies C for each label. 0 leaves a class out.
    cv : int, optional
        The number of folds to score on: by default none, or 5 with `search`.
    search : bool
        Choose whichever of C, γ and ε is not given, and among the values of any sequence.
    seed : int
        For the folds.
    backend, tol, time_limit, n_jobs
        As for `svmqp.solve`. The time limit is for each fit.
    formulation : Formulation, or its class, optional
        By default (C), (R) or a ν form. A class, or any function that makes a formulation from
        keywords, is given `C`, `epsilon`, `nu`, `slack` and `parameters`.
    parameters : mapping, optional
        The formulation's other parameters. A sequence of values is for `search`.
    probability : bool
        Also fit `Model.predict_proba`, by Platt's method on five folds.
    **reading
        As for `svmqp.load`: `label`, `positive`, `drop`, `missing`, `scale` and the rest.
    """
    named = {"C": C, "epsilon": epsilon, "nu": nu, "slack": None if slack == "linear" else slack}
    lists = {name: _as_list(value) for name, value in (named | dict(parameters or {})).items()}
    given = {name: values for name, values in lists.items() if values}
    settings = Settings(
        kernels=_as_list(kernel) or [RBF() if search else Linear()],
        task=task,
        formulation=_maker(formulation),
        parameters=given,
        probability=probability,
        multiclass=multiclass,
        class_weight=class_weight,
        cv=cv,
        search=search,
        seed=seed,
        backend=backend,
        tol=tol,
        time_limit=time_limit,
        n_jobs=n_jobs,
    )
    precomputed = isinstance(settings.kernels[0], Precomputed)
    model = train_on(*read_training(source, precomputed=precomputed, **reading), settings)
    status = model.training["status"]
    if status != "optimal":
        message = f"the fit's status is {status}: {model.training['reason']}."
        warnings.warn(message, Notice, stacklevel=2)
    return model


def train_on(
    table: Table,
    recipe: Recipe,
    settings: Settings,
    progress: Progress = lambda done, total, text: None,
    *,
    for_libsvm: bool = False,
) -> Model:
    """With `for_libsvm`, a model that could not be exported is refused before it is trained."""
    examples = _examples(table, recipe, settings)
    if for_libsvm:
        kept = examples.y if examples.weight is None else examples.y[examples.weight > 0]
        classes = np.unique(kept) if examples.scheme else None
        libsvm_export.require_exportable(recipe, settings.kernels[0], examples.scheme, classes)
    formulations = candidates.formulations(settings, examples.task, examples.y)
    kernels = candidates.kernels(settings, examples.X)
    with threads.limited(validation.n_jobs(settings.n_jobs)):
        if not settings.folds:
            return _fitted(examples, formulations[0], kernels[0], settings)
        trials = cross_validate(examples, formulations, kernels, settings, progress)
        best = min(trials, key=lambda trial: scores.loss(trial.score))
        fits = settings.folds * len(formulations) * len(kernels)
        progress(fits, fits + 1, "training on all the rows")
        model = _fitted(examples, best.candidate, best.kernel, settings)
    return replace(model, training={**model.training, **_cv_record(trials, best, settings)})


def _fitted(examples: Examples, chosen: Candidate, kernel: Kernel, settings: Settings) -> Model:
    """The model of one candidate on all the rows."""
    formulation, data = chosen.formulation, Dataset(examples.X, examples.y, kernel, examples.weight)
    parts = fitting.split(formulation, data, examples.scheme)
    solutions = fitting.fit(formulation, parts, settings)
    predictor = fitting.assemble(parts, solutions)
    sigmoids = None
    if settings.probability:
        sigmoids = fitting.sigmoids(formulation, parts, predictor, settings)
    if examples.task == "one-class":
        predictor = conversion.with_boundary_inside(predictor)
    training = fitting.record(solutions, predictor, len(data))
    training["parameters"] = fitting.parameters(formulation, predictor.kernel, chosen.values)
    return Model(examples.task, training, examples.recipe, predictor, sigmoids)


def _maker(formulation: object) -> Callable[..., Formulation] | None:
    """What makes the formulation from keywords. One that is already made takes none."""
    if isinstance(formulation, Formulation):
        return lambda: formulation
    if formulation is None or callable(formulation):
        return formulation
    raise InputError(f"formulation is {formulation!r:.40}; give a Formulation, or its class.")


def _examples(table: Table, recipe: Recipe, settings: Settings) -> Examples:
    assert table.y is not None
    task = settings.task_for(table.y, candidates.stated_task(settings))
    tasks.require_suitable(task, table.y, recipe)
    scheme = (settings.multiclass or "ovo") if task == "classification" else None
    weight = tasks.row_weights(settings.class_weight, table.y, recipe)
    return Examples(table.X, table.y, weight, recipe, task, scheme)


def _cv_record(
    trials: list[ScoredCandidate], best: ScoredCandidate, settings: Settings
) -> dict[str, Any]:
    cv = {"folds": int(settings.folds or 0), **best.score, "seed": int(settings.seed)}
    result: dict[str, Any] = {"cv": cv}
    if settings.search:
        result["search"] = []
        for trial in trials:
            formulation, values = trial.candidate
            parameters = fitting.parameters(formulation, trial.kernel, values)
            result["search"].append({"parameters": parameters, **trial.score})
    return result


def _as_list(value: Any) -> list[Any]:
    """A list, from None, one value or a sequence."""
    if value is None:
        return []
    return list(value) if np.ndim(value) else [value]
