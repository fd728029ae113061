"""What `svmqp.multiclass` computes to predict, in ONNX's standard operators and in float64.

ONNX has SVM operators of its own. They work in float32, and settle tied votes by another rule.
"""

from __future__ import annotations

import numpy as np

from svmqp.core.errors import InputError
from svmqp.core.kernels import RBF, Linear, Polynomial, Precomputed, Sigmoid, describe, gamma_of
from svmqp.linalg.arrays import Floats, dense, squared_norms
from svmqp.models.libsvm_predictor import by_pair
from svmqp.multiclass import Predictor, probability, voting
from svmqp.multiclass.voting import Sides
from svmqp.onnx.graph import Tensor


def decisions(predictor: Predictor, X: Tensor) -> Tensor:
    """f(x) for each row, in one column for each subproblem."""
    if predictor.weights is not None and isinstance(predictor.kernel, Linear):
        return (X - predictor.centre) @ dense(predictor.weights).T + predictor.intercepts
    if len(predictor.support) == 0:
        if predictor.weights is not None and dense(predictor.weights).any():
            raise InputError(
                "this fit has weights but no support vectors, which ONNX needs with a kernel; "
                "use PolynomialFeatures and the linear kernel."
            )
        return X @ np.zeros((len(predictor.centre), len(predictor.b))) + predictor.b
    u = predictor.coefficients
    if predictor.scheme == "ovo":
        u = dense(by_pair(u.T, predictor.support_counts.tolist()))
    return _kernel_values(predictor, X) @ u.T + predictor.b


def scores(f: Tensor, sides: Sides) -> Tensor:
    """`voting.scores`: a column for each class, of which the largest wins."""
    to_classes = voting.margins(np.eye(len(sides)), sides)
    margins = f @ to_classes
    if sides[0][0] is None or len(sides) == 1:
        return margins
    contests = float(to_classes.shape[1] - 1)
    votes = (f.apply("Sign") @ to_classes + contests) / 2.0
    return votes + margins / ((margins.apply("Abs") + 1.0) * 3.0)


def probabilities(f: Tensor, sigmoids: Floats, sides: Sides) -> Tensor:
    """`probability.of_classes`: Platt's sigmoid for each subproblem, and then the coupling."""
    positive = (f * sigmoids[:, 0] + sigmoids[:, 1]).apply("Sigmoid")
    positive = positive.apply("Max", probability.LEAST).apply("Min", 1 - probability.LEAST)
    if sides[0][0] is None:
        return positive / positive.row_sums(len(sides))
    return _coupled(positive, sides)


def _kernel_values(predictor: Predictor, X: Tensor) -> Tensor:
    """K(x, v), with a column for each support vector."""
    kernel, vectors = predictor.kernel, dense(predictor.support_vectors)
    if isinstance(kernel, Precomputed):
        return X.take(predictor.support, axis=1)
    if isinstance(kernel, RBF):
        X, vectors = X - predictor.centre, vectors - predictor.centre
        distances = (
            (X * X).row_sums(vectors.shape[1]) - X @ (2 * vectors.T) + squared_norms(vectors)
        )
        return (distances * -gamma_of(kernel)).apply("Exp")
    if isinstance(kernel, Polynomial):
        return (X @ (gamma_of(kernel) * vectors.T) + kernel.coef0).apply(
            "Pow", float(kernel.degree)
        )
    if isinstance(kernel, Sigmoid):
        return (X @ (kernel.gamma * vectors.T) + float(kernel.coef0)).apply("Tanh")
    raise InputError(
        f"the {describe(kernel)} is Python code, which ONNX cannot hold; "
        "use a built-in kernel, or `kernel='precomputed'`."
    )


def _coupled(later: Tensor, sides: Sides) -> Tensor:
    """Wu, Lin and Weng's coupling: the p with Σp = 1 that minimises pᵀQp, for each row.

    That p is a multiple of the solution of (Q + 11ᵀ)p = 1. ONNX cannot solve a linear system, so
    Gauss–Jordan elimination is written out. The matrix is positive definite, and needs no pivoting.
    """
    k = sides[-1][1] + 1
    earlier = later * -1.0 + 1.0
    # Q is the sum over pairs (i, j) of vvᵀ, where v has `later` at i and −`earlier` at j.
    i, j = np.eye(k)[np.array(sides, dtype=np.intp).T]
    shape = np.array([-1, len(sides), 1], dtype=np.int64)
    v: Tensor = later.apply("Reshape", shape) * i - earlier.apply("Reshape", shape) * j
    # A further column, which the added 1 fills, holds the right-hand side.
    system = v.apply("Transpose", perm=[0, 2, 1]) @ (v @ np.eye(k, k + 1)) + 1.0
    for step in range(k):
        row = system.take([step], axis=1)
        row = row / row.take([step], axis=2)
        system = system - (system.take([step], axis=2) - np.eye(k)[:, [step]]) * row
    p = system.take(k, axis=2).apply("Max", probability.LEAST**2)
    return p / p.row_sums(k)
