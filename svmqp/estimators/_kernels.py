"""scikit-learn's four kernel parameters, as one of our kernels and a data set that has it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from svmqp.core import gram, limits, validation
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.feature_space import Space, matrix_space, space_of
from svmqp.core.kernels import (
    RBF,
    Kernel,
    Linear,
    Polynomial,
    Precomputed,
    Sigmoid,
    checked_values,
    describe,
    gamma_of,
)
from svmqp.linalg.arrays import Floats, Matrix

_NAMES = "linear", "poly", "rbf", "sigmoid", "precomputed"


class UncheckedDataset(Dataset):
    """A data set whose kernel may be indefinite. `solve` still refuses it if it is.

    A user's kernel is called on `given`, which is X as the caller gave it.
    """

    _given: Any

    def __init__(
        self,
        X: Matrix,
        y: Any,
        kernel: Kernel,
        weight: Floats,
        feature_names: Sequence[str] | None,
        given: Any = None,
        *,
        copy: bool = True,
    ) -> None:
        vars(self).update(_given=given)
        super().__init__(X, y, kernel, weight, feature_names=feature_names, copy=copy)

    def _make_space(self) -> Space:
        kernel, rows = self.kernel, len(self)
        if self._given is None:
            return space_of(self.X, kernel, self.sample_weight)
        assert callable(kernel)
        purpose = f"checking the {describe(kernel)}"
        gram.require_room(rows, limits.MAX_KERNEL_ROWS, purpose, "use a built-in kernel")
        K = checked_values(kernel, kernel(self._given, self._given), (rows, rows))
        return matrix_space(self.X, kernel, K)


def row_count(X: Any) -> int:
    try:
        return int(X.shape[0] if hasattr(X, "shape") else len(X))
    except (TypeError, IndexError):
        raise InputError(f"X is {type(X).__name__}; give a sequence of rows.") from None


def kernel_of(
    kernel: Any, degree: int, gamma: Any, coef0: float, X: Matrix, weight: Floats
) -> Kernel:
    if callable(kernel) or isinstance(kernel, Precomputed):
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
