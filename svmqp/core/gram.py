"""Check and factor a whole kernel matrix."""

from __future__ import annotations

import math
import warnings

import numpy as np
from scipy import linalg

from svmqp.core.errors import InputError, Notice
from svmqp.linalg.arrays import EPS, Floats, Indices


def require_room(rows: int, most: int, purpose: str, remedy: str) -> None:
    if rows > most:
        raise InputError(
            f"{purpose} needs the whole {rows:,} × {rows:,} kernel matrix "
            f"({8e-9 * rows**2:.1f} GB; the limit is {most:,} rows); {remedy}."
        )


def checked(K: Floats, name: str) -> Floats:
    """K made exactly symmetric. Raises unless it is positive semidefinite up to rounding."""
    size = float(np.abs(K).max())
    skew = np.abs(K - K.T)
    if skew.max() > 1e-10 * size and not _is_rounding(K, float(skew.max()) / size):
        i, j = np.unravel_index(skew.argmax(), K.shape)
        raise InputError(
            f"the {name} is not symmetric: K[{i}, {j}] is {K[i, j]:.12g} but K[{j}, {i}] is "
            f"{K[j, i]:.12g}. Give K(X, X), with rows and columns in the same order."
        )
    given, K = K, (K + K.T) / 2 if skew.any() else K
    del skew
    shifted = K.copy()
    shifted[np.diag_indices_from(K)] += 1e-13 * len(K) * size
    if size > 0 and linalg.lapack.dpotrf(shifted.T, overwrite_a=True, clean=False)[1] != 0:
        least = linalg.eigvalsh(K, subset_by_index=(0, 0))[0]
        if _is_rounding(given, -least / size / math.sqrt(len(K))):
            message = (
                f"the {name} is in single precision or short decimals, and so just indefinite; "
                f"{-1.01 * least:.2g} is added to its diagonal. Give all its digits."
            )
            warnings.warn(message, Notice, stacklevel=2)
            return np.asarray(K - 1.01 * least * np.eye(len(K)))
        raise InputError(
            f"the {name} is indefinite, not positive semidefinite: its least eigenvalue is "
            f"{least:.6g}, so the problem is not convex. Use a valid kernel, computed in float64, "
            f"or add {-1.01 * least:.3g} to the diagonal."
        )
    return K


def _is_rounding(K: Floats, share: float) -> bool:
    """Whether K is in single precision or short decimals, and so may be off by this share."""
    sample = K.flat[:: 1 + K.size // 4_999]
    with np.errstate(over="ignore"):
        if share <= 2e-6 and (K.astype(np.float32) == K).all():
            return True
    digits = max(len(f"{value:.14e}".split("e")[0].strip("-0")) - 1 for value in sample)
    return share <= 10.0 ** (1 - max(digits, 5)) and digits <= 12 and bool((sample % 1).any())


def factor(K: Floats) -> tuple[Floats, Indices]:
    """Φ with K = ΦΦᵀ and as many columns as K has rank, and the rows where Φ is triangular."""
    largest = float(K.diagonal().max())
    if largest <= 0:
        return np.zeros((len(K), 1)), np.zeros(1, dtype=np.intp)
    L, order, rank, _ = linalg.lapack.dpstrf(K, lower=True, tol=8 * EPS * largest)
    Phi = np.empty((len(K), rank))
    Phi[order - 1] = np.tril(L[:, :rank])
    return Phi, np.asarray(order[:rank] - 1, dtype=np.intp)
