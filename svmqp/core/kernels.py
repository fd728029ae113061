"""Kernels: what K(x, x′) is, computed to the last few digits."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy import sparse

from svmqp.core import validation
from svmqp.core.arrays import Floats, Matrix, dense, squared_norms
from svmqp.core.errors import InputError

Gamma: TypeAlias = float | Literal["scale"]

_DIRECT_WIDTH = 16  # up to this many features, differences cost no more than a matrix product
_PAIRS_AT_ONCE = 4096


@dataclass(frozen=True)
class Linear:
    """K(x, x′) = x·x′."""

    def __call__(self, A: Matrix, B: Matrix) -> Floats:
        return dense(A @ B.T)


@dataclass(frozen=True)
class Polynomial:
    """K(x, x′) = (gamma x·x′ + coef0)^degree.

    Parameters
    ----------
    degree : int
    gamma : float or "scale"
        "scale" is 1 / (features × variance of X), as in scikit-learn. `Dataset` works it out.
    coef0 : float
        A negative value can make the kernel indefinite, which `Dataset` checks.
    """

    degree: int = 3
    gamma: Gamma = "scale"
    coef0: float = 0.0

    def __post_init__(self) -> None:
        degree = validation.positive("degree", self.degree)
        if not degree.is_integer():
            raise InputError(f"degree is {degree:g}; give a whole number.")
        if np.isinf(validation.number("coef0", self.coef0)):
            raise InputError(f"coef0 is {self.coef0}; give a finite number.")
        object.__setattr__(self, "degree", int(degree))
        object.__setattr__(self, "gamma", _checked_gamma(self.gamma))
        object.__setattr__(self, "coef0", float(self.coef0))

    def __call__(self, A: Matrix, B: Matrix) -> Floats:
        return self.of_products(dense(A @ B.T))

    def of_products(self, products: Floats) -> Floats:
        return (gamma_of(self) * products + self.coef0) ** self.degree


@dataclass(frozen=True)
class RBF:
    """K(x, x′) = exp(−gamma ‖x − x′‖²).

    Parameters
    ----------
    gamma : float or "scale"
        "scale" is 1 / (features × variance of X), as in scikit-learn. `Dataset` works it out.
    """

    gamma: Gamma = "scale"

    def __post_init__(self) -> None:
        object.__setattr__(self, "gamma", _checked_gamma(self.gamma))

    def __call__(self, A: Matrix, B: Matrix) -> Floats:
        gamma = gamma_of(self)
        exponent = _squared_distances(A, B, gamma)
        exponent *= -gamma
        return np.exp(exponent, out=exponent)


@dataclass(frozen=True)
class Precomputed:
    """X is the kernel matrix itself. To predict, pass K(new points, training points)."""


Kernel: TypeAlias = Linear | Polynomial | RBF | Precomputed | Callable[[Any, Any], Any]


def gamma_of(kernel: Polynomial | RBF) -> float:
    if isinstance(kernel.gamma, str):
        raise InputError("gamma is 'scale', which depends on the data; use dataset.kernel.")
    return kernel.gamma


def describe(kernel: Kernel) -> str:
    """A kernel in a few words, for reports and messages."""
    match kernel:
        case Linear():
            return "linear kernel"
        case Polynomial(degree, _, coef0):
            return f"polynomial kernel (degree {degree}, γ {gamma_of(kernel):.4g}, coef0 {coef0:g})"
        case RBF():
            return f"RBF kernel (γ {gamma_of(kernel):.4g})"
        case Precomputed():
            return "precomputed kernel"
    return f"kernel {getattr(kernel, '__name__', type(kernel).__name__)}"


def _checked_gamma(gamma: object) -> Gamma:
    if isinstance(gamma, numbers.Real):
        return validation.positive("gamma", gamma)
    if isinstance(gamma, str) and gamma == "scale":
        return "scale"
    raise InputError(f"gamma is {gamma!r}; give a number above 0, or 'scale'.")


def _squared_distances(A: Matrix, B: Matrix, gamma: float) -> Floats:
    if not (sparse.issparse(A) or sparse.issparse(B)) and A.shape[1] <= _DIRECT_WIDTH:
        from scipy.spatial.distance import cdist

        return np.asarray(cdist(A, B, "sqeuclidean"))
    norms = squared_norms(A)[:, None] + squared_norms(B)
    distances = dense(A @ B.T)
    distances *= -2
    distances += norms
    if gamma * norms.max(initial=0) > 16:
        # ‖a‖² + ‖b‖² − 2a·b cancels for points close to each other and far from the origin.
        left, right = np.nonzero((distances < norms / 16) & (gamma * norms > 16))
        for start in range(0, len(left), _PAIRS_AT_ONCE):
            i, j = left[start : start + _PAIRS_AT_ONCE], right[start : start + _PAIRS_AT_ONCE]
            distances[i, j] = squared_norms(A[i] - B[j])
    return np.maximum(distances, 0, out=distances)
