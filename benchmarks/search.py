"""``svmqp train --search`` beside GridSearchCV, on the same grid and the same folds."""

from __future__ import annotations

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import report
import sets
from measure import measure
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

import svmqp
from svmqp.models import Model, cross_validation, train

#: What --search tries on svmguide1, and the powers of ten that people often give GridSearchCV.
GRIDS = {
    "default grid": (2.0 ** np.arange(-3, 10, 3), 2.0 ** np.arange(-4, 5, 2)),
    "powers of ten": (10.0 ** np.arange(-1, 4), 10.0 ** np.arange(-3, 2)),
}


def search(folder: Path) -> None:
    report.heading("A 5 × 5 search with five folds, from the file to the refitted model")
    with tempfile.TemporaryDirectory() as scratch:
        name, file = "svmguide1", folder / "svmguide1"
        if not file.is_file():
            name, X, y = sets.public(name, folder)
            dump_svmlight_file(X, y, str(file := Path(scratch, "data")), zero_based=False)
        accuracies = []
        for title, grid in GRIDS.items():
            ours, theirs = (measure(partial(side, file, *grid)) for side in (_ours, _theirs))
            report.row(f"{name}, {title}", "svmqp", ours, ours, ours.result.training["gap"])
            report.row(f"{name}, {title}", "GridSearchCV over SVC", theirs, ours)
            best = ours.result.training["cv"]["accuracy"], theirs.result.best_score_
            accuracies.append(f"{best[0]:.2%} against {best[1]:.2%} ({title})")
    report.say(f"\nOur best score against GridSearchCV's: {', '.join(accuracies)}.")


def _ours(file: Path, costs: Any, gammas: Any) -> Model:
    kernels = [svmqp.RBF(gamma) for gamma in gammas]
    return train(file, search=True, C=costs, kernel=kernels, scale="range")


def _theirs(file: Path, costs: Any, gammas: Any) -> Any:
    X, y = load_svmlight_file(str(file))
    pipeline = make_pipeline(MinMaxScaler((-1, 1)), SVC())
    cv = PredefinedSplit(cross_validation.assign(y, 5, seed=0, stratified=True))
    grid = {"svc__C": costs, "svc__gamma": gammas}
    return GridSearchCV(pipeline, grid, cv=cv).fit(X.toarray(), y)
