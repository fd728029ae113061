"""LIBSVM, through scikit-learn's estimators."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from svmqp.backends.pacing import paced
from svmqp.core import validation
from svmqp.core.backend import Answer, Backend, Task
from svmqp.core.errors import InputError
from svmqp.core.feature_space import InnerProducts
from svmqp.core.kernels import RBF, Linear, Polynomial
from svmqp.core.terms import Terms
from svmqp.linalg.arrays import Floats, Indices, Matrix, dense

#: LIBSVM has no limit of its own, and some four-row problems never end.
_MAX_ITERATIONS = 2_000_000
#: LIBSVM counts its iterations in 32 bits.
_LARGEST_INT = 2**31 - 1


class Libsvm(Backend):
    """For terms that are one of LIBSVM's five problems: linear slack and a finite cost.

    Raw options are parameters of scikit-learn's estimator, such as ``tol`` and ``max_iter``.
    """

    name = "libsvm"

    def objection(self, task: Task) -> str | None:
        terms = task.terms
        if terms is None:
            return "it has no terms; use a CVXPY backend such as clarabel"
        if terms.hard:
            return "LIBSVM has no hard margin; use the native backend"
        if terms.ridge.any():
            lacks = "squared slack" if terms.power == 2 else f"slack of power {terms.power:g}"
            return f"LIBSVM has no {lacks}; use the native backend"
        if _problem_of(terms) is None:
            return "LIBSVM has only the classifier and the tube; use the native backend"
        return None

    def options_for(self, tol: float) -> dict[str, Any]:
        return {"tol": tol}

    def answers(self, task: Task) -> Iterator[Answer]:
        assert task.terms is not None
        problem = _problem_of(task.terms)
        assert problem is not None
        # LIBSVM's tolerance is on the multipliers' violations, in the units of the targets.
        scale = task.terms.unit if task.terms.unit > 0 else 1.0
        attempts = [{"tol": task.tol * scale / 100}, {"tol": task.tol * scale / 1e4}]
        for options in attempts if task.options is None else [dict(task.options)]:
            most = validation.positive("max_iter", options.pop("max_iter", _MAX_ITERATIONS))
            fit = partial(_fit, task, problem, options)
            answer = paced(task, fit, 2_000, int(min(most, _LARGEST_INT)))
            yield answer
            if answer.outcome != "solved":
                return


class _LibsvmProblem(NamedTuple):
    """A class of `sklearn.svm` with its parameters, and its rows, targets and weights."""

    estimator: str
    parameters: dict[str, float]
    rows: Indices
    y: Floats
    weight: Floats


def _problem_of(terms: Terms) -> _LibsvmProblem | None:
    """The LIBSVM problem that these terms are, if there is one."""
    if terms.features is not None or terms.groups is None or terms.intercept is None:
        return None
    hinges = terms.take(np.flatnonzero(terms.has_row))
    way = np.sign(hinges.lower) + np.sign(hinges.upper)
    costs = (hinges.upper - hinges.lower) / hinges.weight
    C = float(costs[0])
    if not (np.isfinite(C) and np.allclose(costs, C, rtol=1e-14, atol=0)):
        return None
    if (np.abs(way) != 1).any() or not terms.intercept.terms[terms.has_row].all():
        return None

    totals = terms.groups.totals(terms.q)
    if len(totals) == 1 and not totals.any():
        nu_S = None
    elif (way * totals[terms.groups.label[terms.has_row]] > 0).all() and np.ptp(abs(totals)) == 0:
        nu_S = float(np.abs(totals).sum()) / C  # each group pushes one way, with the same total
    else:
        return None
    return _as_regressor(hinges, way, C, nu_S) or _as_classifier(hinges, way, C, nu_S)


def _as_regressor(
    hinges: Terms, way: Floats, C: float, nu_S: float | None
) -> _LibsvmProblem | None:
    """Two terms to a row, which make a tube of the same width on every row."""
    order = np.argsort(hinges.row, kind="stable")
    up, down = order[way[order] > 0], order[way[order] < 0]
    if not np.array_equal(hinges.row[up], hinges.row[down]):
        return None
    t, rows, weight = hinges.target + hinges.offset, hinges.row[up], hinges.weight[up]
    y, half_widths = (t[up] + t[down]) / 2, (t[down] - t[up]) / 2
    if np.ptp(half_widths) > 1e-14 * np.abs(t).max() or half_widths[0] < 0:
        return None
    if nu_S is None:
        return _LibsvmProblem("SVR", {"C": C, "epsilon": half_widths[0]}, rows, y, weight)
    return _LibsvmProblem("NuSVR", {"C": C, "nu": min(nu_S / weight.sum(), 1)}, rows, y, weight)


def _as_classifier(
    hinges: Terms, way: Floats, C: float, nu_S: float | None
) -> _LibsvmProblem | None:
    """Each term's target is its label, or with a ν, 0."""
    t, rows, weight = hinges.target + hinges.offset, hinges.row, hinges.weight
    if nu_S is None:
        return _LibsvmProblem("SVC", {"C": C}, rows, way, weight) if (t == way).all() else None
    if t.any():
        return None
    name = "NuSVC" if (way < 0).any() else "OneClassSVM"
    return _LibsvmProblem(name, {"nu": min(nu_S / weight.sum(), 1)}, rows, way, weight)


def _fit(task: Task, problem: _LibsvmProblem, options: dict[str, Any], max_iter: int) -> Answer:
    from sklearn import svm

    assert task.terms is not None
    X, kernel = _inputs(task, problem.rows)
    estimator = getattr(svm, problem.estimator)(**problem.parameters, **kernel)
    options = {**options, "max_iter": max_iter}
    # The status reports `max_iter`. A filter for its warning would change the whole process.
    estimator._warn_from_fit_status = lambda: None
    try:
        estimator.set_params(**options).fit(X, problem.y, sample_weight=problem.weight)
    except ValueError as error:
        if why := re.search("not finite|nu is infeasible", str(error)):
            return Answer(status=why[0], outcome="failed", options=options)
        raise InputError(f"libsvm refused the options {options}: {error}") from None
    u = np.zeros(len(task.data))
    np.add.at(u, problem.rows[estimator.support_], dense(estimator.dual_coef_).ravel())
    if problem.estimator in {"NuSVC", "OneClassSVM"}:  # LIBSVM scales these in its own way
        u *= np.abs(task.terms.q).sum() / (np.abs(u).sum() or 1)
    stopped = estimator.fit_status_ != 0
    return Answer(
        dual_coef=u,
        status="iteration limit" if stopped else "converged",
        outcome="limit" if stopped else "solved",
        iterations=int(np.max(estimator.n_iter_)),
        options=options,
    )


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
