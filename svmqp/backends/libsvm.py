"""LIBSVM, through scikit-learn's estimators."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.backends.pacing import paced
from svmqp.core import validation
from svmqp.core.backend import Answer, Backend, Task
from svmqp.core.band import Band, NuBand
from svmqp.core.errors import InputError
from svmqp.core.feature_space import InnerProducts
from svmqp.core.kernels import RBF, Linear, Polynomial
from svmqp.linalg.arrays import Floats, Indices, Matrix, dense

#: LIBSVM has no limit of its own, and some four-row problems never end.
_MAX_ITERATIONS = 2_000_000


class Libsvm(Backend):
    """For bands that are LIBSVM's classifier, its tube or a ν form: linear slack and a finite cost.

    Raw options are parameters of scikit-learn's estimator, such as ``tol`` and ``max_iter``.
    """

    name = "libsvm"

    def objection(self, task: Task) -> str | None:
        band = task.band
        if band is None:
            return super().objection(task)
        if band.hard or band.power != 1:
            lacks = "squared slack" if band.power == 2 else f"slack of power {band.power:g}"
            return f"LIBSVM has no {'hard margin' if band.hard else lacks}; use the native backend"
        if not (isinstance(band, NuBand) or _is_classifier(band) or _is_tube(band)):
            return "LIBSVM has only the classifier and the tube; use the native backend"
        return None

    def options_for(self, tol: float) -> dict[str, Any]:
        return {"tol": tol}

    def answers(self, task: Task) -> Iterator[Answer]:
        # LIBSVM's tolerance is on the multipliers' violations, in the units of the targets.
        assert task.band is not None
        scale = task.band.unit if 0 < task.band.unit < np.inf else 1.0
        attempts = [{"tol": task.tol * scale / 100}, {"tol": task.tol * scale / 1e4}]
        for options in attempts if task.options is None else [dict(task.options)]:
            most = validation.positive("max_iter", options.pop("max_iter", _MAX_ITERATIONS))
            answer = paced(task, partial(_fit, task, options), 2_000, int(most))
            yield answer
            if answer.outcome != "solved":
                return


def _fit(task: Task, options: dict[str, Any], max_iter: int) -> Answer:
    from sklearn.exceptions import ConvergenceWarning

    band = task.band
    assert band is not None
    # scikit-learn misnumbers the support around a weight of 0.
    rows = np.flatnonzero(band.weight > 0)
    X, kernel = _inputs(task, rows)
    estimator, y = _estimator(band, rows, kernel)
    options = {**options, "max_iter": max_iter}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        try:
            estimator.set_params(**options).fit(X, y, sample_weight=band.weight[rows])
        except ValueError as error:
            if why := re.search("not finite|nu is infeasible", str(error)):
                return Answer(status=why[0], outcome="failed", options=options)
            raise InputError(f"libsvm refused the options {options}: {error}") from None
    u = np.zeros(len(band.weight))
    u[rows[estimator.support_]] = dense(estimator.dual_coef_).ravel()
    if isinstance(band, NuBand) and not band.tube:  # NuSVC divides by ρ
        u *= band.price / (np.abs(u).sum() or 1)
    stopped = estimator.fit_status_ != 0
    return Answer(
        dual_coef=u,
        status="iteration limit" if stopped else "converged",
        outcome="limit" if stopped else "solved",
        iterations=int(np.max(estimator.n_iter_)),
        options=options,
    )


def _estimator(band: Band, rows: Indices, kernel: dict[str, Any]) -> tuple[Any, Floats]:
    """scikit-learn's estimator for this band, and its targets."""
    from sklearn import svm

    lo, hi = band.lo[rows], band.hi[rows]
    signs = np.where(np.isfinite(lo), 1.0, -1.0)
    if isinstance(band, NuBand):
        if band.tube:
            return svm.NuSVR(nu=band.nu, C=band.C, **kernel), lo
        return (svm.OneClassSVM if band.one_sided else svm.NuSVC)(nu=band.nu, **kernel), signs
    if _is_classifier(band):
        return svm.SVC(C=band.C, **kernel), signs
    return svm.SVR(C=band.C, epsilon=(hi - lo)[0] / 2, **kernel), (lo + hi) / 2


def _inputs(task: Task, rows: Indices) -> tuple[Matrix, dict[str, Any]]:
    data, kernel = task.data, task.data.kernel
    if isinstance(data.space, InnerProducts) and data.space.matrix is not None:
        return data.space.gram(rows, rows), {"kernel": "precomputed"}
    X = data.X[rows]
    if sparse.issparse(X):  # scikit-learn takes only 32-bit indices
        X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    match kernel:
        case Polynomial(degree, gamma, coef0):
            return X, {"kernel": "poly", "degree": degree, "gamma": gamma, "coef0": coef0}
        case RBF(gamma):
            return X, {"kernel": "rbf", "gamma": gamma}
    assert isinstance(kernel, Linear)
    return X, {"kernel": "linear"}


def _is_classifier(band: Band) -> bool:
    positive = (band.lo == 1) & (band.hi == np.inf)
    negative = (band.lo == -np.inf) & (band.hi == -1)
    return bool((positive | negative | (band.weight == 0)).all())


def _is_tube(band: Band) -> bool:
    lo, hi = band.lo[band.weight > 0], band.hi[band.weight > 0]
    finite = np.isfinite(lo).all() and np.isfinite(hi).all()
    return bool(finite and np.ptp(hi - lo) <= 1e-14 * np.abs([lo, hi]).max())
