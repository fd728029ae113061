"""Seeded problems for fits on Dask, and the comparison with a fit in memory."""

import numpy as np
from dask import array as da
from sklearn.base import clone, is_classifier, is_regressor

from svmqp.estimators import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM

ESTIMATORS = {
    "SVC": lambda C, nu: SVC(kernel="linear", C=C),
    "squared SVC": lambda C, nu: SVC(kernel="linear", C=C, slack="squared"),
    "SVR": lambda C, nu: SVR(kernel="linear", C=C),
    "squared SVR": lambda C, nu: SVR(kernel="linear", C=C, slack="squared"),
    "NuSVC": lambda C, nu: NuSVC(kernel="linear", nu=0.4 + nu / 4),
    "NuSVR": lambda C, nu: NuSVR(kernel="linear", C=C, nu=nu),
    "OneClassSVM": lambda C, nu: OneClassSVM(kernel="linear", nu=0.3 + nu / 2),
    "LinearSVC": lambda C, nu: LinearSVC(C=C),
    "hinge LinearSVC": lambda C, nu: LinearSVC(C=C, loss="hinge"),
    "LinearSVR": lambda C, nu: LinearSVR(C=C),
}
KINDS = "plain", "offset", "repeated", "separable", "uneven scales", "weighted"


def case(name, kind, seed, rows=4_000):
    """An estimator, with X, y and the sample weights. The rows are sorted by y."""
    rng = np.random.default_rng([seed, KINDS.index(kind), list(ESTIMATORS).index(name)])
    estimator = ESTIMATORS[name](10.0 ** rng.integers(-4, 5), rng.uniform(0.05, 0.9))
    X = rng.normal(size=(rows, rng.integers(2, 12)))
    if kind == "repeated":
        X = X[rng.integers(0, 40, rows)]
    direction = rng.normal(size=X.shape[1])
    y = X @ direction / np.linalg.norm(direction)
    if kind != "separable":
        y += 0.3 * rng.normal(size=rows)
    if is_classifier(estimator):
        y = np.where(y > np.median(y), 1, -1)
    elif not is_regressor(estimator):
        X += 2
    if kind == "offset":
        has_free_intercept = isinstance(estimator, SVC | SVR | NuSVC | NuSVR)
        X += 1e6 if has_free_intercept else 100
        y = y + 1e6 if has_free_intercept and is_regressor(estimator) else y
    if kind == "uneven scales":
        X *= 10.0 ** rng.uniform(-2, 2, X.shape[1])
    weight = rng.choice([0, 0.1, 1, 7], rows) if kind == "weighted" else np.ones(rows)
    order = np.argsort(y, kind="stable")
    return estimator, X[order], y[order], weight[order]


def chunked(array):
    """Four chunks of rows, of which one is empty."""
    third = len(array) // 3
    return da.from_array(array, ((third, 0, third, len(array) - 2 * third), *array.shape[1:]))


def both_fits(estimator, X, y, weight=None):
    """The fit on Dask, and the fit in memory."""
    on_dask = clone(estimator).fit(chunked(X), chunked(y), weight)
    return on_dask, clone(estimator).fit(X, y, weight)


def coefficient_error(on_dask, in_memory):
    return np.linalg.norm(on_dask.coef_ - in_memory.coef_) / np.linalg.norm(in_memory.coef_)
