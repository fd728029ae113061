"""The true kernel: exact where it is rational, and in ball arithmetic for the RBF.

A ball is FLINT's interval type, a midpoint with a radius that covers every rounding error.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable

import numpy as np
from flint import arb, arb_mat, ctx, fmpq, fmpz_mat

from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.feature_space import InnerProducts
from svmqp.core.kernels import RBF, Linear, Polynomial, Precomputed, gamma_of, kernel_values
from svmqp.linalg.arrays import Floats, Indices, Matrix, dense
from svmqp.proofs import semidefinite
from svmqp.proofs.integer_points import IntegerPoints, integer_points
from svmqp.proofs.rationals import (
    ONE,
    ZERO,
    Integers,
    Rationals,
    array,
    common_exponent,
    floats,
    integers,
    matrix,
    objects,
    over_common_denominator,
    rational,
    rationals,
    total,
    upper_end,
    zeros,
)
from svmqp.proofs.vector import BoundedVector

#: K is worked out in square tiles with this many rows.
_TILE = 256
#: The precision of the balls.
_BITS = 128


class Gram(ABC):
    """K(x, x′) for x in some points, by default the training rows, and x′ in the training rows."""

    #: K(x, x) for each of the points.
    diagonal: Rationals
    #: What was added to the diagonal, so that K is proven positive semidefinite.
    shift = 0.0
    #: The rank of K is no more than this.
    dimension: float = math.inf

    @abstractmethod
    def times(self, u: Rationals) -> tuple[Rationals, fmpq]:
        """Ku, and a bound on the error in any entry."""

    @abstractmethod
    def rounded(self, rows: Indices) -> Floats:
        """K[rows, rows], with no shift, to the nearest floats."""

    @abstractmethod
    def row_key(self, row: int) -> Hashable:
        """The same for two rows only if they are the same point."""

    def vector(self, u: Rationals) -> BoundedVector:
        """Σ u_i φ_i, where the points are the training rows."""
        g, g_error = self.times(u)
        return BoundedVector(g, g_error, total(u * g), g_error * total(abs(u)))


class RationalGram(Gram):
    """K = `unit` × `block`, plus `shift` on the diagonal."""

    unit: fmpq

    @abstractmethod
    def block(self, rows: Indices, columns: Indices) -> Integers:
        """K[rows, columns] / `unit`, with no shift."""

    def times(self, u: Rationals) -> tuple[Rationals, fmpq]:
        numerators, denominator = over_common_denominator(u)
        g = np.zeros(len(self.diagonal), dtype=object)
        for columns in _tiles(np.flatnonzero(u)):
            for rows in _tiles(np.arange(len(g))):
                g[rows] += self.block(rows, columns) @ numerators[columns]
        g = g * (self.unit / denominator)
        if self.shift:
            g = g + rational(self.shift) * u
        return g, ZERO

    def rounded(self, rows: Indices) -> Floats:
        blocks = [floats(self.block(tile, rows).ravel() * self.unit) for tile in _tiles(rows)]
        return np.concatenate(blocks).reshape(len(rows), len(rows))

    def make_semidefinite(self) -> None:
        """Set `shift`, which stays 0 if K is proven semidefinite as it is."""
        rows = np.arange(len(self.diagonal))
        distinct = np.fromiter({self.row_key(row): row for row in rows.tolist()}.values(), np.intp)
        self.shift = semidefinite.diagonal_shift(self.rounded(rows), distinct, self.block)
        self.diagonal = self.diagonal + rational(self.shift)


class PolynomialGram(RationalGram):
    """(γ x·x′ + coef0)^degree, with γ and coef0 over one denominator."""

    def __init__(self, kernel: Polynomial, points: IntegerPoints, training: IntegerPoints) -> None:
        self.points, self.training, self._degree = points, training, kernel.degree
        slope = rational(gamma_of(kernel)) * points.unit**2
        (self._slope, self._offset), denominator = over_common_denominator(
            objects([slope, rational(kernel.coef0)])
        )
        self.dimension = math.comb(points.index.shape[1] + kernel.degree, kernel.degree)
        self.unit = ONE / denominator**kernel.degree
        self.diagonal = self._of_products(points.squared_norms) * self.unit

    def block(self, rows: Indices, columns: Indices) -> Integers:
        return self._of_products(array(self.points.products(rows, self.training, columns)))

    def row_key(self, row: int) -> Hashable:
        return self.points.row_key(row)

    def _of_products(self, products: Integers) -> Integers:
        return np.asarray((products * self._slope + self._offset) ** self._degree)


class LinearGram(PolynomialGram):
    """Goes through w, and so never forms K."""

    def __init__(self, points: IntegerPoints, training: IntegerPoints) -> None:
        super().__init__(Polynomial(1, 1.0, 0.0), points, training)

    def weights(self, u: Rationals) -> Rationals:
        """w = Σ u_i x_i."""
        numerators, denominator = over_common_denominator(u)
        return np.asarray(self.training.combined(numerators) * (self.training.unit / denominator))

    def explicit(self, w: Rationals) -> BoundedVector:
        """The vector with these weights."""
        numerators, denominator = over_common_denominator(w)
        g = self.points.times(numerators) * (self.points.unit / denominator)
        return BoundedVector(g, ZERO, total(w * w), ZERO)

    def times(self, u: Rationals) -> tuple[Rationals, fmpq]:
        return self.explicit(self.weights(u)).g, ZERO


class MatrixGram(RationalGram):
    """A kernel that is known only as a matrix of floats."""

    def __init__(self, K: Floats, diagonal: Floats) -> None:
        self._K = K
        self._exponent = common_exponent(*np.array_split(K, 1 + len(K) // _TILE))
        self.unit, self.diagonal = fmpq(2) ** self._exponent, rationals(diagonal)

    def block(self, rows: Indices, columns: Indices) -> Integers:
        return integers(self._K[np.ix_(rows, columns)], self._exponent)

    def rounded(self, rows: Indices) -> Floats:
        return self._K[np.ix_(rows, rows)]

    def row_key(self, row: int) -> Hashable:
        return bytes(self._K[row].tobytes())


class GaussianGram(Gram):
    """The squared distances are exact, and only exp is enclosed."""

    def __init__(self, kernel: RBF, points: IntegerPoints, training: IntegerPoints) -> None:
        self.points, self._training = points, training
        self._rate = rational(gamma_of(kernel)) * points.unit**2
        self.diagonal = zeros(len(points)) + 1

    def times(self, u: Rationals) -> tuple[Rationals, fmpq]:
        if not u.any():
            return zeros(len(self.diagonal)), ZERO
        # Sums are kept on a grid: exp(−1e12) has no room as a rational.
        grid = abs(u).max() / 2**_BITS
        with ctx.workprec(_BITS):
            sums = np.full(len(self.diagonal), arb(0), dtype=object)
            for columns in _tiles(np.flatnonzero(u)):
                weights = arb_mat([[arb(value / grid)] for value in u[columns]])
                for rows in _tiles(np.arange(len(sums))):
                    sums[rows] += objects((self._balls(rows, columns) * weights).entries())
            whole = objects(_floor(ball) for ball in sums)
            g_error = max(upper_end(abs(error) + 1) for error in sums - whole)
        return whole * grid, g_error * grid

    def rounded(self, rows: Indices) -> Floats:
        with ctx.workprec(_BITS):
            return np.vstack(
                [array(self._balls(tile, rows)).astype(float) for tile in _tiles(rows)]
            )

    def row_key(self, row: int) -> Hashable:
        return self.points.row_key(row)

    def _balls(self, rows: Indices, columns: Indices) -> arb_mat:
        """K[rows, columns], as exp(γ(2x·x′ − ‖x‖² − ‖x′‖²))."""
        left = np.column_stack([self.points.squared_norms[rows], np.ones(len(rows), object)])
        right = np.vstack([np.ones(len(columns), object), self._training.squared_norms[columns]])
        products: fmpz_mat = self.points.products(rows, self._training, columns)
        exponents = arb_mat(products * 2 - matrix(left) * matrix(right)) * arb(self._rate)
        return arb_mat(len(rows), len(columns), list(map(arb.exp, exponents.entries())))


def gram_of(data: Dataset) -> Gram:
    """K on the training rows, proven positive semidefinite."""
    kernel = data.kernel
    if not is_matrix_kernel(data):
        (points,) = integer_points(data.X)
        gram = _by_formula(data, points, points)
    elif isinstance(data.space, InnerProducts) and data.space.matrix is not None:
        # Not the space's own matrix, whose diagonal is raised where single precision spoiled it.
        X = data.X
        K = dense(X) if isinstance(kernel, Precomputed) else kernel_values(kernel, X, X)
        K = K if np.array_equal(K, K.T) else (K + K.T) / 2
        gram = MatrixGram(K, K.diagonal())
    else:
        raise InputError(
            f"no proof covers the kernel {type(kernel).__name__}; "
            "give a built-in kernel and not a subclass, or give a plain function."
        )
    if is_matrix_kernel(data) or (isinstance(kernel, Polynomial) and kernel.coef0 < 0):
        assert isinstance(gram, RationalGram)
        gram.make_semidefinite()
    return gram


def gram_at(data: Dataset, X: Matrix, diagonal: Floats | None = None) -> Gram:
    """K between new points and the training rows.

    If `is_matrix_kernel`, X is that matrix, and `diagonal` holds the new points' own K(x, x).
    """
    if is_matrix_kernel(data):
        return MatrixGram(dense(X), np.zeros(X.shape[0]) if diagonal is None else diagonal)
    return _by_formula(data, *integer_points(X, data.X))


def is_matrix_kernel(data: Dataset) -> bool:
    """Whether K is known only as floats. So it is for a subclass, which may compute anything."""
    return type(data.kernel) not in (Linear, Polynomial, RBF)


def _by_formula(data: Dataset, points: IntegerPoints, training: IntegerPoints) -> Gram:
    if isinstance(data.kernel, RBF):
        return GaussianGram(data.kernel, points, training)
    if isinstance(data.kernel, Polynomial):
        return PolynomialGram(data.kernel, points, training)
    return LinearGram(points, training)


def _tiles(indices: Indices) -> list[Indices]:
    return [indices[start : start + _TILE] for start in range(0, len(indices), _TILE)]


def _floor(ball: arb) -> int:
    """The whole number at or below the ball's middle."""
    mantissa, exponent = map(int, ball.mid().man_exp())
    return mantissa << exponent if exponent >= 0 else mantissa >> min(-exponent, 4 * _BITS)
