"""Prove that a symmetric matrix is positive semidefinite, or find what would make it so.

1. Bound its least eigenvalue by a floating-point Cholesky factor, with the rounding errors bounded
   too (compare Rump, "Verification of positive definiteness", 2006).
2. If that bound is below 0, try an exact test, which is affordable when the rank is small.
3. If that fails too, the bound says how much to add to the diagonal.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from flint import fmpq_mat, fmpz_mat
from scipy import linalg

from svmqp.core import gram
from svmqp.linalg.arrays import EPS, Floats, Indices
from svmqp.proofs.rationals import Integers, matrix

#: The exact test takes about rank⁴ steps.
_LARGEST_RANK = 100


def diagonal_shift(
    K: Floats, rows: Indices, exact: Callable[[Indices, Indices], Integers]
) -> float:
    """A δ for which the true matrix plus δI is proven semidefinite; 0 if it can be.

    K is a positive multiple of `exact`, rounded, and each of its rows repeats one of `rows`.
    """
    A = K[np.ix_(rows, rows)]
    least = least_eigenvalue(A)
    if least >= 0 or _is_exactly_semidefinite(A, rows, exact):
        return 0.0
    if len(A) < len(K):  # repeated rows make a negative eigenvalue larger
        least = least_eigenvalue(K)
    return max(-least, 0.0)


def _is_exactly_semidefinite(
    A: Floats, rows: Indices, exact: Callable[[Indices, Indices], Integers]
) -> bool:
    """Decides a small matrix, and can prove a large one of low rank."""
    if len(rows) <= _LARGEST_RANK:
        return _has_no_negative_eigenvalue(matrix(exact(rows, rows)))
    basis = rows[gram.factor(A)[1]]
    if len(basis) > _LARGEST_RANK:
        return False
    # Is every row a combination of the basis, and the basis positive definite?
    core, across = matrix(exact(basis, basis)), fmpq_mat(matrix(exact(basis, rows)))
    if core.det() == 0:
        return not any(exact(rows[[i]], rows).any() for i in range(len(rows)))
    return _has_no_negative_eigenvalue(core) and all(
        fmpq_mat(core).solve(fmpq_mat(matrix(exact(basis, some)))).transpose() * across
        == fmpq_mat(matrix(exact(some, rows)))
        for some in np.array_split(rows, len(rows) // 8)
    )


def least_eigenvalue(K: Floats) -> float:
    """A lower bound, which holds even if each entry of K has been rounded."""
    exponent = math.frexp(float(np.abs(K).max()))[1]
    A = np.ldexp(K, -exponent)
    estimate = float(linalg.eigvalsh(A, subset_by_index=(0, 0))[0])
    room = len(A) * EPS
    bound = _bound_near(A, estimate - room)
    while math.isinf(bound):
        room *= 4
        bound = _bound_near(A, estimate - room)
    return math.ldexp(bound, exponent) - (len(K) + 1) * math.ulp(0.0)  # for subnormal entries


def _bound_near(A: Floats, guess: float) -> float:
    """Whatever L is, A = guess·I + LLᵀ + R has no eigenvalue below guess − ‖R‖."""
    shifted = A.copy()
    shifted[np.diag_indices_from(A)] -= guess
    L, failed = linalg.lapack.dpotrf(shifted, lower=True)
    if failed:
        return -math.inf
    shifted -= L @ L.T
    # In any order of summation, LLᵀ is off by at most about n·EPS/2 × |L||L|ᵀ. Doubling each term
    # covers the rounding in the terms themselves, and any underflow.
    product = (len(A) + 2) * EPS / 2 * np.vdot(L, L)
    entries = EPS * (np.linalg.norm(A) + abs(guess))
    return guess - 2 * float(np.linalg.norm(shifted) + product + entries)


def _has_no_negative_eigenvalue(A: fmpz_mat) -> bool:
    """det(xI + A) has real roots, so none is positive exactly when no coefficient is negative."""
    return all(coefficient >= 0 for coefficient in (-A).charpoly().coeffs())
