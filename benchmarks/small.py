"""Small problems and the first run: svmqp's SVC beside scikit-learn's."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import report
from measure import measure
from sklearn import datasets, svm
from sklearn.model_selection import GridSearchCV

from svmqp.estimators import SVC

GRID = {"C": [1, 10], "gamma": [1e-4, 1e-3]}
FIT_IRIS = """
from sklearn.datasets import load_iris
from {} import SVC
SVC().fit(*load_iris(return_X_y=True))
"""


def small(folder: Path) -> None:
    report.heading("Small problems, and the first run")
    X, y = datasets.make_blobs(1_000, 10, centers=50, cluster_std=3, random_state=0)
    models = {kind: kind().fit(X, y) for kind in (SVC, svm.SVC)}
    _race("50 classes, fit", lambda kind: kind().fit(X, y), models[SVC].gap_)
    rows = X[:200, None]
    _race("200 rows, one at a time", lambda kind: [models[kind].predict(row) for row in rows])
    digits = [array[:900] for array in datasets.load_digits(return_X_y=True)]
    _race("digits, 2 × 2 grid search", lambda kind: GridSearchCV(kind(), GRID).fit(*digits))
    with tempfile.TemporaryDirectory() as cache:
        _race("a process that fits iris, first", lambda kind: _fit_iris(kind, cache, empty=True))
        _fit_iris(SVC, cache, empty=False)
        _race("a process that fits iris, later", lambda kind: _fit_iris(kind, cache, empty=False))


def _race(title: str, work: Callable[[Any], Any], gap: float = float("nan")) -> None:
    ours, theirs = (measure(partial(work, kind)) for kind in (SVC, svm.SVC))
    report.row(title, "svmqp", ours, ours, gap)
    report.row(title, "LIBSVM", theirs, ours)


def _fit_iris(kind: Any, cache: str, empty: bool) -> None:
    """In a new process on one thread. With `empty`, it finds no compiled code."""
    program = FIT_IRIS.format("svmqp.estimators" if kind is SVC else "sklearn.svm")
    folder = tempfile.mkdtemp(dir=cache) if empty else cache
    environment = os.environ | {"NUMBA_CACHE_DIR": folder, "OMP_NUM_THREADS": "1"}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)
