"""Data and cases for the tests of the estimators."""

import numpy as np
from support import _cases

from svmqp.estimators import SVC, SVR, NuSVC, NuSVR, OneClassSVM

KINDS = SVC, SVR, NuSVC, NuSVR, OneClassSVM
ALL_TRAPS = {case["id"]: case for case in _cases("traps.json")}


def clusters(classes=3, rows=60, width=3, seed=0):
    """Classes that overlap a little."""
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    return rng.normal(size=(rows, width)) + 1.5 * rng.normal(size=(classes, width))[y], y


def problem(kind, classes=3, **shape):
    X, y = clusters(classes, **shape)
    if kind is OneClassSVM:  # away from the origin, or the linear kernel's w would be 0
        return X + 2, y
    return X, np.sin(X[:, 0]) + X[:, -1] / 2 if kind in {SVR, NuSVR} else y


def values(model, X):
    return getattr(model, "decision_function", model.predict)(X)
