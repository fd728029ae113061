"""Many classes: svmqp's SVC beside scikit-learn's, with equal threads."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import report
from measure import measure
from sklearn import svm
from sklearn.datasets import make_classification
from sklearn.preprocessing import StandardScaler

import svmqp
from svmqp.estimators import SVC
from svmqp.linalg.arrays import dense

#: Each set's training and test files, then its rows, features and classes.
SETS = {
    "pendigits": (("pendigits.gz", "pendigits.t"), 7_494, 16, 10),
    "shuttle": (("shuttle.csv.gz", "shuttle.t.csv.gz"), 43_500, 9, 7),
}


def multiclass(folder: Path) -> None:
    report.heading("Multiclass, RBF, standardised, γ “scale”")
    for name in SETS:
        title, X, y, X_test, y_test = _standardised(name, folder)
        SVC().fit(X[::20], y[::20]).predict(X_test[:10])  # so that no timed run compiles
        for C in (1, 10):
            ours, theirs = (measure(partial(kind(C=C).fit, X, y)) for kind in (SVC, svm.SVC))
            report.row(f"{title}, C {C}, fit", "svmqp", ours, ours, ours.result.gap_)
            report.row(f"{title}, C {C}, fit", "LIBSVM", theirs, ours)
            runs = [measure(partial(fit.result.predict, X_test)) for fit in (ours, theirs)]
            for contender, run in zip(("svmqp", "LIBSVM"), runs, strict=True):
                right = f"{contender} ({np.mean(run.result == y_test):.2%} right)"
                report.row(f"{title}, C {C}, predict", right, run, runs[0])


def _standardised(name: str, folder: Path) -> tuple[str, Any, Any, Any, Any]:
    """The name to report, then X and y for training and for testing."""
    files, rows, width, classes = SETS[name]
    if all((folder / file).is_file() for file in files):
        train, test = (svmqp.load(folder / file) for file in files)
        X, y, X_test, y_test = dense(train.X), train.y, dense(test.X), test.y
    else:
        name = f"like {name}"
        settings = {"n_informative": width, "n_redundant": 0, "n_classes": classes, "class_sep": 3}
        points, labels = make_classification(rows * 4 // 3, width, random_state=0, **settings)
        X, y, X_test, y_test = points[:rows], labels[:rows], points[rows:], labels[rows:]
    scaler = StandardScaler().fit(X)
    return name, scaler.transform(X), y, scaler.transform(X_test), y_test
