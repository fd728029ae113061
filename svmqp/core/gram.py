"""Check and factor a whole kernel matrix."""

from __future__ import annotations

import math
import warnings

import numpy as np
from scipy import linalg

from svmqp.core.errors import InputError, Notice
from svmqp.linalg.arrays import EPS, Floats, Indices

#: An error of up to this share of the largest entry can be rounding, as to four decimals.
_ROUNDING = 1e-4


def require_room(rows: int, most: int, purpose: str, remedy: str) -> None:
    if rows > most:
        raise InputError(
            f"{purpose} needs the whole {rows:,} × {rows:,} kernel matrix "
            f"({8e-9 * rows**2:.1f} GB; the limit is {most:,} rows); {remedy}."
        )


def symmetric(K: Floats, name: str) -> Floats:
    """K made exactly symmetric. Raises unless it is so up to rounding."""
    skew = np.abs(K - K.T)
    if skew.max() > _ROUNDING * np.abs(K).max():
        i, j = np.unravel_index(skew.argmax(), K.shape)
        raise InputError(
            f"the {name} is not symmetric: K[{i}, {j}] is {K[i, j]:.12g} but K[{j}, {i}] is "
            f"{K[j, i]:.12g}. Give K(X, X), with rows and columns in the same order."
        )
    return (K + K.T) / 2 if skew.any() else K


def centred(K: Floats) -> tuple[Floats, Floats]:
    """K − a1ᵀ − 1aᵀ, whose rows sum to 0, and a. Where Σu = 0, it has the same uᵀKu as K."""
    means = K.mean(axis=1)
    a = means - means.mean() / 2
    return K - np.add.outer(a, a), a


def semidefinite(K: Floats, size: float, name: str, *, maybe_rounded: bool) -> Floats | None:
    """K if it is positive semidefinite, and otherwise None. `size` is its largest entry as given.

    If rounded entries explain the defect, K gets the least ridge that mends it, with a notice.
    Errors of e in the entries move the eigenvalues by about e√n, as many of them up as down.
    """
    if size == 0 or _has_cholesky_factor(K, 1e-13 * len(K) * size):
        return K
    spread = size * math.sqrt(len(K))
    if not (maybe_rounded and _has_cholesky_factor(K, _ROUNDING * spread)):
        return None
    eigenvalues = linalg.eigvalsh(K)
    defect = -eigenvalues[0]
    mostly_down = np.mean(eigenvalues < -defect / 2) > 0.5
    if mostly_down and defect > np.finfo(np.float32).eps * spread:
        return None
    message = (
        f"the {name} is just indefinite, as if rounded to single precision or short decimals; "
        f"{1.01 * defect:.2g} is added to its diagonal. Give all its digits."
    )
    warnings.warn(message, Notice, stacklevel=2)
    return np.asarray(K + 1.01 * defect * np.eye(len(K)))


def indefinite_error(K: Floats, name: str) -> InputError:
    least = linalg.eigvalsh(K, subset_by_index=(0, 0))[0]
    return InputError(
        f"the {name} is indefinite, not positive semidefinite: its least eigenvalue is "
        f"{least:.6g}, so the problem is not convex. Use a valid kernel, computed in float64, "
        f"or add {-1.01 * least:.3g} to the diagonal."
    )


def _has_cholesky_factor(K: Floats, ridge: float) -> bool:
    shifted = K.copy()
    shifted[np.diag_indices_from(K)] += ridge
    return bool(linalg.lapack.dpotrf(shifted.T, overwrite_a=True, clean=False)[1] == 0)


def factor(K: Floats) -> tuple[Floats, Indices]:
    """Φ with K = ΦΦᵀ and as many columns as K has rank, and the rows where Φ is triangular."""
    largest = float(K.diagonal().max())
    if largest <= 0:
        return np.zeros((len(K), 1)), np.zeros(1, dtype=np.intp)
    L, order, rank, _ = linalg.lapack.dpstrf(K, lower=True, tol=8 * EPS * largest)
    Phi = np.empty((len(K), rank))
    Phi[order - 1] = np.tril(L[:, :rank])
    return Phi, np.asarray(order[:rank] - 1, dtype=np.intp)
