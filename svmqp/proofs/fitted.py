"""Read from a fitted scikit-learn SVC or SVR the problems it was given, and its answers."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.svm import SVC, SVR

from svmqp import formulations as fm
from svmqp.core import validation
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.core.kernels import RBF, Kernel, Linear, Polynomial, Precomputed
from svmqp.linalg.arrays import Floats, Indices, Matrix, dense
from svmqp.proofs.exact_terms import ExactTerms, exact_terms
from svmqp.proofs.rationals import rationals


@dataclass(frozen=True, eq=False)
class EstimatorFit:
    """One problem, and the estimator's answer f = Σ u_i K(x_i, ·) + b, over all the rows."""

    formulation: Formulation
    y: Floats
    #: The rounded product of the sample and class weights. It is 0 for another class's row.
    weight: Floats
    terms: ExactTerms
    u: Floats
    b: float
    #: The positions in `classes_` of the classes that f > 0 and f < 0 vote for.
    classes: tuple[int, int] | None = None


def read_estimator(
    estimator: Any, X: Any, y: Any, sample_weight: Any
) -> tuple[Dataset, list[EstimatorFit]]:
    """The training data with the estimator's kernel, and one fit for each pair of classes."""
    kernel = _kernel(_checked(estimator))
    points = validation.matrix("X", X)
    if points.shape != tuple(estimator.shape_fit_):
        raise mismatch(f"X has shape {points.shape}, not {tuple(estimator.shape_fit_)}")
    weight = validation.weights(sample_weight, points.shape[0])
    labels = validation.labels(y, points.shape[0])
    if isinstance(estimator, SVR):
        data = Dataset(points, labels, kernel, weight)
        return data, [_regressor(estimator, data, _support(estimator, points, weight))]
    codes = _codes(estimator, y)
    weighted = weight * estimator.class_weight_[codes] > 0
    unweighted = np.delete(estimator.classes_, codes[weighted])
    if len(unweighted):
        raise InputError(
            f"the class {unweighted[0]} has no positive weight; drop its rows and fit again."
        )
    support = _support(estimator, points, weight)
    if not np.array_equal(codes[support], np.repeat(np.unique(codes), estimator.n_support_)):
        raise mismatch("y gives some support vectors another class")
    return Dataset(points, codes, kernel, weight), [*_pairs(estimator, codes, weight, support)]


def mismatch(what: str) -> InputError:
    return InputError(
        f"this is not what the estimator was fitted on: {what}. Give the X, y and sample_weight "
        "that its fit had, and do not change its parameters."
    )


def _checked(estimator: Any) -> Any:
    name = estimator.__name__ if isinstance(estimator, type) else type(estimator).__name__
    if not isinstance(estimator, SVC | SVR):
        if type(estimator).__module__.startswith("svmqp.estimators"):
            name = f"svmqp's own {name}, whose fit is already checked"
        raise InputError(
            f"estimator is {name}; give a fitted sklearn.svm.SVC or SVR. From a pipeline or a "
            "search, give the SVC or SVR inside it, with X as that step saw it."
        )
    if not hasattr(estimator, "support_"):
        raise InputError(f"the {name} is not fitted; call its fit method first.")
    if math.isinf(estimator.C):
        raise InputError(
            f"the {name} has C = inf, so rounding makes its objective infinite; give a finite C."
        )
    return estimator


def _kernel(estimator: Any) -> Kernel:
    # The γ that "scale" stood for is published nowhere else, and recomputing it may lose a bit.
    match estimator.kernel:
        case "linear":
            return Linear()
        case "poly":
            return Polynomial(estimator.degree, estimator._gamma, estimator.coef0)
        case "rbf":
            return RBF(estimator._gamma)
        case "precomputed":
            return Precomputed()
        case function if callable(function):
            return function  # type: ignore[no-any-return]
    raise InputError(
        f"the kernel is {estimator.kernel!r}, which is not positive semidefinite, so the problem "
        "is not convex; fit with the linear, poly or rbf kernel."
    )


def _support(estimator: Any, X: Matrix, weight: Floats) -> Indices:
    """The rows of the support vectors.

    scikit-learn numbers them as though the rows of weight 0 were not there.
    """
    numbers, kept = estimator.support_.astype(np.intp), np.flatnonzero(weight)
    if estimator.kernel == "precomputed" or callable(estimator.kernel):
        if len(kept) < len(weight):
            raise InputError(
                "sample_weight has zeros, around which scikit-learn misnumbers the columns of a "
                "precomputed or callable kernel; drop those rows and fit again."
            )
        return np.asarray(numbers)
    vectors = sparse.csr_array(estimator.support_vectors_)
    candidates = [kept[numbers], numbers] if (numbers < len(kept)).all() else [numbers]
    for rows in candidates:
        if not len(rows) or (sparse.csr_array(X[rows]) != vectors).nnz == 0:
            return np.asarray(rows)
    raise mismatch("its support vectors are not in these rows of X")


def _codes(estimator: Any, y: Any) -> Indices:
    """Each label's position in `classes_`."""
    positions = {label: code for code, label in enumerate(estimator.classes_.tolist())}
    labels = np.ravel(y).tolist()
    if set(labels) != set(positions):
        raise mismatch(f"y does not hold exactly its {len(positions)} classes")
    return np.array([positions[label] for label in labels])


def _regressor(estimator: Any, data: Dataset, support: Indices) -> EstimatorFit:
    formulation = fm.Regression(float(estimator.C), float(estimator.epsilon))
    terms, u = exact_terms(formulation, data), np.zeros(len(data))
    if len(support):
        u[support] = dense(estimator.dual_coef_).ravel()
    return EstimatorFit(
        formulation, data.targets, data.sample_weight, terms, u, estimator.intercept_[0]
    )


def _pairs(
    estimator: Any, codes: Indices, weight: Floats, support: Indices
) -> Iterator[EstimatorFit]:
    """One problem for each pair of classes, in scikit-learn's order."""
    formulation, count = fm.Classification(float(estimator.C)), len(estimator.classes_)
    factors, coefficients = estimator.class_weight_[codes], dense(estimator.dual_coef_)
    exact_weight = rationals(weight) * rationals(factors)
    pairs = itertools.combinations(range(count), 2)
    for (i, j), b in zip(pairs, estimator.intercept_, strict=True):
        u, present = np.zeros(len(codes)), (codes == i) | (codes == j)
        # A support vector has a coefficient for each other class, in order.
        for own, place in ((i, j - 1), (j, i)):
            mine = codes[support] == own
            u[support[mine]] = coefficients[place, mine]
        classes = (j, i) if count == 2 else (i, j)  # scikit-learn negates a binary model
        y = np.where(codes == classes[0], 1.0, -1.0)
        # The terms do not depend on X, and a second Dataset of it would check its kernel again.
        counted = present & (exact_weight > 0)
        labels = Dataset(np.zeros(len(y)), y, sample_weight=counted.astype(float))
        terms = exact_terms(formulation, labels, exact_weight)
        yield EstimatorFit(formulation, y, weight * factors * present, terms, u, b, classes)
