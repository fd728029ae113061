"""The system in x = (w, z) that the interior-point and Newton methods share."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve, lapack

from svmqp.backends.native.design_matrix import DesignMatrix
from svmqp.linalg.arrays import EPS, Floats, Matrix, has_short_rows
from svmqp.linalg.tall_matrix import tall_matrix


class NormalEquations:
    """AᵀΘA, plus 1 on the diagonal for each entry of w, in its Cholesky factor."""

    #: How many solves, each on the residual of the last, give an accurate step.
    passes = 1

    def __init__(self, design: DesignMatrix, theta: Floats) -> None:
        H = design.weighted_square(theta)
        diagonal = H.reshape(-1)[:: len(H) + 1]
        diagonal[: design.weights] += 1
        # The terms that have curvature may leave some of z undetermined.
        unpenalised = diagonal[design.weights :]
        if len(unpenalised) > 1:
            unpenalised *= 1 + 1e-14
        unpenalised[unpenalised == 0] = 1
        self._L = _cholesky(H)

    def solve(self, rhs: Floats) -> Floats:
        return np.asarray(lapack.dpotrs(self._L, rhs, lower=True)[0])


class SchurEquations:
    """The same system, with many unpenalised variables that share no term, such as slacks.

    Their block is diagonal, so they are eliminated. Each is first shifted to absorb the row of its
    term with the largest θ. That term then drops out, and its huge θ has nothing to cancel.
    """

    passes = 1

    def __init__(self, design: DesignMatrix, theta: Floats) -> None:
        assert design.disjoint is not None
        self._own, rest, own = design.disjoint
        entries = own.tocoo()
        order = np.argsort(theta[entries.row] * entries.data**2, kind="stable")
        heaviest, coefficient = np.zeros(own.shape[1], dtype=np.intp), np.full(own.shape[1], np.inf)
        heaviest[entries.col[order]] = entries.row[order]
        coefficient[entries.col[order]] = entries.data[order]
        self._shift = sparse.diags_array(1 / coefficient) @ rest[heaviest]
        shifted = rest - own @ self._shift

        weighted = (sparse.diags_array(theta) @ own).T.tocsr()
        diagonal = (weighted @ own).diagonal()
        self._diagonal = np.where(diagonal > 0, diagonal, 1)
        self._cross = weighted @ shifted
        H = _square(shifted, theta) - _square(self._cross, 1 / self._diagonal)
        H.flat[:: len(H) + 1] = np.maximum(H.diagonal(), 0) + (np.arange(len(H)) < design.weights)
        H.flat[np.flatnonzero(H.diagonal() == 0) * (len(H) + 1)] = 1
        self._L = _cholesky(H)

    def solve(self, rhs: Floats) -> Floats:
        of_own = rhs[self._own]
        reduced = (
            rhs[~self._own] - self._shift.T @ of_own - self._cross.T @ (of_own / self._diagonal)
        )
        x = np.empty(len(rhs))
        x[~self._own] = rest = lapack.dpotrs(self._L, reduced, lower=True)[0]
        x[self._own] = (of_own - self._cross @ rest) / self._diagonal - self._shift @ rest
        return x


class WoodburyEquations:
    """The same system, where all but a few terms are on one variable alone, as in a wide L1 SVM.

    Those terms only add to a diagonal D. The few others, with rows B, give a system of their own
    size, Θ⁻¹ + BD⁻¹Bᵀ. Variables with nothing in D, such as b, are its Lagrange multipliers.
    """

    passes = 3

    def __init__(self, design: DesignMatrix, theta: Floats) -> None:
        assert design.few_shared is not None
        shared, self._B, squares = design.few_shared
        D = squares.T @ theta[~shared]
        D[: design.weights] += 1
        self._bare = np.flatnonzero(D == 0)
        # A tiny D would swamp the small system. Refinement makes up for this floor on it.
        D[D > 0] += 1e-13 * (self._B.power(2).T @ theta[shared])[D > 0]
        self._inverse = np.divide(1, D, out=np.zeros(len(D)), where=D > 0)
        M = _square(self._B.T.tocsr(), self._inverse)
        M.flat[:: len(M) + 1] += 1 / theta[shared]
        self._L = _cholesky(M)
        self._columns = self._B[:, self._bare].toarray()
        self._solved = np.asarray(cho_solve((self._L, True), self._columns, check_finite=False))

    def solve(self, rhs: Floats) -> Floats:
        y = lapack.dpotrs(self._L, self._B @ (self._inverse * rhs), lower=True)[0]
        schur = self._columns.T @ self._solved
        bare = np.linalg.lstsq(schur, rhs[self._bare] - self._columns.T @ y)[0]
        x: Floats = self._inverse * (rhs - self._B.T @ (y + self._solved @ bare))
        x[self._bare] = bare
        return x


Equations: TypeAlias = NormalEquations | SchurEquations | WoodburyEquations


def factored(design: DesignMatrix, theta: Floats) -> Equations:
    if design.few_shared is not None and theta.all():
        return WoodburyEquations(design, theta)
    if design.disjoint is not None:
        return SchurEquations(design, theta)
    return NormalEquations(design, theta)


def _square(matrix: Matrix, weights: Floats) -> Floats:
    """matrixᵀ diag(weights) matrix."""
    rows = np.arange(matrix.shape[0])
    if not has_short_rows(matrix):
        matrix = matrix.toarray()
    return tall_matrix(matrix).weighted_square(rows, np.zeros((len(rows), 0)), weights)


def _cholesky(H: Floats) -> Floats:
    """Late on, Θ is so large that rounding swamps I. Then add the least shift that factors."""
    shift = EPS
    while shift < 10:
        factor, failed = lapack.dpotrf(H.T, lower=True, clean=False)
        if not failed:
            return np.asarray(factor)
        H.flat[:: len(H) + 1] *= 1 + shift
        shift *= 10
    raise FloatingPointError("the normal equations are not finite")
