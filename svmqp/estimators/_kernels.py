"""scikit-learn's four kernel parameters, as one of our kernels."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp.core import validation
from svmqp.core.dataset import Dataset
from svmqp.core.kernels import RBF, Kernel, Linear, Polynomial, Precomputed, gamma_of
from svmqp.linalg.arrays import Floats, Matrix, dense

_NAMES = "linear", "poly", "rbf", "sigmoid", "precomputed"


@dataclass(frozen=True)
class Sigmoid:
    """tanh(gamma x·x′ + coef0). It is seldom positive semidefinite, which `Dataset` checks."""

    gamma: float
    coef0: float

    def __call__(self, A: Matrix, B: Matrix) -> Floats:
        return np.tanh(self.gamma * dense(A @ B.T) + self.coef0)


def kernel_of(
    kernel: Any, degree: int, gamma: Any, coef0: float, X: Matrix, weight: Floats
) -> Kernel:
    if callable(kernel):
        return kernel  # type: ignore[no-any-return]
    validation.choice("kernel", kernel, _NAMES)
    if kernel == "linear":
        return Linear()
    if kernel == "precomputed":
        return Precomputed()
    if isinstance(gamma, str) and validation.choice("gamma", gamma, ("scale", "auto")) == "auto":
        gamma = 1 / X.shape[1]
    if kernel == "poly":
        return Polynomial(degree, gamma, coef0)
    if kernel == "rbf":
        return RBF(gamma)
    # A Dataset works out a γ of "scale". Its labels play no part in that.
    resolved = Dataset(X, np.zeros(len(weight)), RBF(gamma), weight).kernel
    assert isinstance(resolved, RBF)
    return Sigmoid(gamma_of(resolved), validation.number("coef0", coef0))
