"""Kernels: what K(x, x′) is."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy import sparse

from svmqp.core import validation
from svmqp.core.errors import InputError
from svmqp.linalg.arrays import Floats, Matrix, dense
from svmqp.linalg.rbf import RBFPoints, rbf_against

Gamma: TypeAlias = float | Literal["scale"]

_DIAGONAL_ROWS = 64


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
        object.__setattr__(self, "coef0", validation.number("coef0", self.coef0))

    def __call__(self, A: Matrix, B: Matrix) -> Floats:
        return self.of_products(dense(A @ B.T))

    def of_products(self, products: Floats) -> Floats:
        base = gamma_of(self) * products + self.coef0
        result = base
        for bit in bin(self.degree)[3:]:  # by squaring: NumPy's power is ten times slower
            result = result * result
            if bit == "1":
                result *= base
        return result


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
        return self.against(B)(A)

    def rounding(self, A: Matrix) -> Floats:
        """For each row of A, the likely relative error in K(a, ·), in units of rounding."""
        return RBFPoints(A, gamma_of(self)).rounding

    def against(self, B: Matrix) -> Callable[[Matrix], Floats]:
        """A ↦ K(A, B), with the work on B done once."""
        gamma = gamma_of(self)
        tile = rbf_against(RBFPoints(_as_floats(B), gamma))
        return lambda A: tile(RBFPoints(_as_floats(A), gamma), slice(None))


@dataclass(frozen=True)
class Sigmoid:
    """K(x, x′) = tanh(gamma x·x′ + coef0), for the estimators. It is usually indefinite."""

    gamma: float
    coef0: float

    def __call__(self, A: Matrix, B: Matrix) -> Floats:
        return np.tanh(self.gamma * dense(A @ B.T) + self.coef0)


@dataclass(frozen=True)
class Precomputed:
    """X is the kernel matrix itself. To predict, pass K(new points, training points)."""


Kernel: TypeAlias = Linear | Polynomial | RBF | Precomputed | Callable[[Any, Any], Any]


def kernel_values(kernel: Kernel, A: Matrix, B: Matrix) -> Floats:
    assert not isinstance(kernel, Precomputed)
    if isinstance(kernel, RBF) or (isinstance(kernel, Polynomial) and kernel.coef0 >= 0):
        return kernel(A, B)
    if isinstance(B, sparse.spmatrix) and sparse.issparse(A):  # for which * is the matrix product
        A = sparse.csr_matrix(A)
    K = kernel(A.copy(), B.copy())  # compiled code may refuse arrays that are read-only
    return checked_values(kernel, K, (A.shape[0], B.shape[0]))


def checked_values(kernel: Kernel, K: Any, shape: tuple[int, int]) -> Floats:
    """What a user's kernel returned, as a finite array of this shape."""
    if np.shape(K) != shape:
        raise InputError(
            f"the {describe(kernel)} returned shape {np.shape(K)}, not {shape}; "
            "kernel(A, B) must return K(a, b) for every row a of A and every row b of B."
        )
    return dense(validation.matrix("K", K))


def is_users(kernel: object) -> bool:
    """Whether the kernel is a function of the user's, and not a formula of ours."""
    return callable(kernel) and not isinstance(kernel, Linear | Polynomial | RBF | Sigmoid)


def kernel_diagonal(kernel: Kernel, X: Matrix) -> Floats:
    """K(x, x) for each row of X."""
    if isinstance(kernel, Precomputed):
        raise InputError(
            "these predictions need K(x, x) for each new point, which a precomputed kernel does "
            "not give; pass the kernel as a function."
        )
    blocks = (X[start : start + _DIAGONAL_ROWS] for start in range(0, X.shape[0], _DIAGONAL_ROWS))
    return np.concatenate([[], *(kernel_values(kernel, A, A).diagonal() for A in blocks)])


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
        case Sigmoid(gamma, coef0):
            return f"sigmoid kernel (γ {gamma:.4g}, coef0 {coef0:g})"
        case Precomputed():
            return "precomputed kernel"
    return f"kernel {getattr(kernel, '__name__', type(kernel).__name__)}"


def _as_floats(X: Any) -> Matrix:
    return X.astype(np.float64, copy=False) if sparse.issparse(X) else np.asarray(X, np.float64)


def _checked_gamma(gamma: object) -> Gamma:
    if isinstance(gamma, numbers.Real):
        return validation.positive("gamma", gamma)
    if isinstance(gamma, str) and gamma == "scale":
        return "scale"
    raise InputError(f"gamma is {gamma!r}; give a number above 0, or 'scale'.")
