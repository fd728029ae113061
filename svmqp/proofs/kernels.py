"""The true kernel: exact where it is rational, and in balls for the RBF."""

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
from svmqp.proofs import definite
from svmqp.proofs.points import Points, points_of
from svmqp.proofs.rationals import (
    ONE,
    ZERO,
    Integers,
    Rationals,
    array,
    cleared,
    floats,
    integers,
    matrix,
    objects,
    rational,
    rationals,
    total,
    unit_of,
    upper_end,
    zeros,
)
from svmqp.proofs.vector import Vector

_TILE = 256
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
    def spelling(self, row: int) -> Hashable:
        """The same for two rows only if they are the same point."""

    def vector(self, u: Rationals) -> Vector:
        """Σ u_i φ_i, where the points are the training rows."""
        g, blur = self.times(u)
        return Vector(g, blur, total(u * g), blur * total(abs(u)))


class RationalGram(Gram):
    """K = `unit` × `block`, plus `shift` on the diagonal."""

    unit: fmpq

    @abstractmethod
    def block(self, rows: Indices, columns: Indices) -> Integers: ...

    def times(self, u: Rationals) -> tuple[Rationals, fmpq]:
        numerators, denominator = cleared(u)
        g = np.zeros(len(self.diagonal), dtype=object)
        for columns in _cut(np.flatnonzero(u)):
            for rows in _cut(np.arange(len(g))):
                g[rows] += self.block(rows, columns) @ numerators[columns]
        g = g * (self.unit / denominator)
        return g + rational(self.shift) * u if self.shift else g, ZERO

    def rounded(self, rows: Indices) -> Floats:
        blocks = [floats(self.block(cut, rows).ravel() * self.unit) for cut in _cut(rows)]
        return np.concatenate(blocks).reshape(len(rows), len(rows))

    def make_semidefinite(self) -> None:
        rows = np.arange(len(self.diagonal))
        distinct = np.fromiter({self.spelling(row): row for row in rows.tolist()}.values(), np.intp)
        self.shift = definite.shift(self.rounded(rows), distinct, self.block)
        self.diagonal = self.diagonal + rational(self.shift)


class PolynomialGram(RationalGram):
    def __init__(self, kernel: Polynomial, points: Points, training: Points) -> None:
        self.points, self.training, self._degree = points, training, kernel.degree
        slope = rational(gamma_of(kernel)) * points.unit**2
        (self._slope, self._offset), denominator = cleared(objects([slope, rational(kernel.coef0)]))
        self.dimension = math.comb(points.places.shape[1] + kernel.degree, kernel.degree)
        self.unit = ONE / denominator**kernel.degree
        self.diagonal = self._of_products(points.squared_norms) * self.unit

    def block(self, rows: Indices, columns: Indices) -> Integers:
        return self._of_products(array(self.points.products(rows, self.training, columns)))

    def spelling(self, row: int) -> Hashable:
        return self.points.spelling(row)

    def _of_products(self, products: Integers) -> Integers:
        return np.asarray((products * self._slope + self._offset) ** self._degree)


class LinearGram(PolynomialGram):
    """Goes through w, and so never forms K."""

    def __init__(self, points: Points, training: Points) -> None:
        super().__init__(Polynomial(1, 1.0, 0.0), points, training)

    def weights(self, u: Rationals) -> Rationals:
        numerators, denominator = cleared(u)
        return np.asarray(self.training.combined(numerators) * (self.training.unit / denominator))

    def explicit(self, w: Rationals) -> Vector:
        numerators, denominator = cleared(w)
        g = self.points.times(numerators) * (self.points.unit / denominator)
        return Vector(g, ZERO, total(w * w), ZERO)

    def times(self, u: Rationals) -> tuple[Rationals, fmpq]:
        return self.explicit(self.weights(u)).g, ZERO


class TableGram(RationalGram):
    """A kernel that is known only as a matrix of floats."""

    def __init__(self, K: Floats, diagonal: Floats) -> None:
        self._K = K
        self._exponent = unit_of(*np.array_split(K, 1 + len(K) // _TILE))
        self.unit, self.diagonal = fmpq(2) ** self._exponent, rationals(diagonal)

    def block(self, rows: Indices, columns: Indices) -> Integers:
        return integers(self._K[np.ix_(rows, columns)], self._exponent)

    def rounded(self, rows: Indices) -> Floats:
        return self._K[np.ix_(rows, rows)]

    def spelling(self, row: int) -> Hashable:
        return bytes(self._K[row].tobytes())


class GaussianGram(Gram):
    """The squared distances are exact, and only exp is enclosed."""

    def __init__(self, kernel: RBF, points: Points, training: Points) -> None:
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
            for columns in _cut(np.flatnonzero(u)):
                weights = arb_mat([[arb(value / grid)] for value in u[columns]])
                for rows in _cut(np.arange(len(sums))):
                    sums[rows] += objects((self._balls(rows, columns) * weights).entries())
            whole = objects(_floor(ball) for ball in sums)
            blur = max(upper_end(abs(error) + 1) for error in sums - whole)
        return whole * grid, blur * grid

    def rounded(self, rows: Indices) -> Floats:
        with ctx.workprec(_BITS):
            return np.vstack([array(self._balls(cut, rows)).astype(float) for cut in _cut(rows)])

    def spelling(self, row: int) -> Hashable:
        return self.points.spelling(row)

    def _balls(self, rows: Indices, columns: Indices) -> arb_mat:
        left = np.column_stack([self.points.squared_norms[rows], np.ones(len(rows), object)])
        right = np.vstack([np.ones(len(columns), object), self._training.squared_norms[columns]])
        products: fmpz_mat = self.points.products(rows, self._training, columns)
        exponents = arb_mat(products * 2 - matrix(left) * matrix(right)) * arb(self._rate)
        return arb_mat(len(rows), len(columns), list(map(arb.exp, exponents.entries())))


def gram_of(data: Dataset) -> Gram:
    """K on the training rows, proven positive semidefinite."""
    kernel = data.kernel
    if not is_table(data):
        gram = _by_formula(data, *2 * points_of(data.X))
    elif isinstance(data.space, InnerProducts) and data.space.matrix is not None:
        # Not the space's own matrix, whose diagonal is raised where single precision spoiled it.
        X = data.X
        K = dense(X) if isinstance(kernel, Precomputed) else kernel_values(kernel, X, X)
        K = K if np.array_equal(K, K.T) else (K + K.T) / 2
        gram = TableGram(K, K.diagonal())
    else:
        raise InputError(
            f"no proof covers the kernel {type(kernel).__name__}; "
            "give a built-in kernel and not a subclass, or give a plain function."
        )
    if is_table(data) or (isinstance(kernel, Polynomial) and kernel.coef0 < 0):
        assert isinstance(gram, RationalGram)
        gram.make_semidefinite()
    return gram


def gram_at(data: Dataset, X: Matrix, diagonal: Floats | None = None) -> Gram:
    """K between new points and the training rows. If `is_table`, X holds it, beside `diagonal`."""
    if is_table(data):
        return TableGram(dense(X), np.zeros(X.shape[0]) if diagonal is None else diagonal)
    return _by_formula(data, *points_of(X, data.X))


def is_table(data: Dataset) -> bool:
    """Whether the kernel is precomputed or a function. A subclass may compute anything."""
    return type(data.kernel) not in (Linear, Polynomial, RBF)


def _by_formula(data: Dataset, points: Points, training: Points) -> Gram:
    if isinstance(data.kernel, RBF):
        return GaussianGram(data.kernel, points, training)
    if isinstance(data.kernel, Polynomial):
        return PolynomialGram(data.kernel, points, training)
    return LinearGram(points, training)


def _cut(indices: Indices) -> list[Indices]:
    return [indices[start : start + _TILE] for start in range(0, len(indices), _TILE)]


def _floor(ball: arb) -> int:
    """The whole number at or below the ball's middle."""
    mantissa, exponent = map(int, ball.mid().man_exp())
    return mantissa << exponent if exponent >= 0 else mantissa >> min(-exponent, 4 * _BITS)
