"""Products with A = [Φ 1], for dense or sparse features Φ."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.backends.native.box import Box
from svmqp.core.feature_space import blocks
from svmqp.linalg import threads
from svmqp.linalg.arrays import Floats, Indices, Matrix, by_rows
from svmqp.linalg.jit import njit

#: Up to this many features, calling BLAS costs more than the products.
_TINY = 12


@dataclass(frozen=True, eq=False)
class Dense:
    Phi: Floats
    #: How many entries of x are w. The others are intercepts, which ½‖w‖² leaves out.
    weights: int

    def times(self, x: Floats) -> Floats:
        """Ax."""
        f = np.empty(len(self.Phi))
        by_rows(lambda rows: np.dot(self.Phi[rows], x[:-1], out=f[rows]), self.Phi)
        f += x[-1]
        return f

    def transposed(self, u: Floats) -> Floats:
        """Aᵀu."""
        total = np.empty(self.Phi.shape[1] + 1)
        total[:-1] = sum(by_rows(lambda rows: u[rows] @ self.Phi[rows], self.Phi))
        total[-1] = u.sum()
        return total

    def weighted_square(self, theta: Floats) -> Floats:
        """AᵀΘA."""
        if self.Phi.shape[1] <= _TINY:
            return _tiny_square(self.Phi, theta)
        rows, width = np.flatnonzero(theta), self.Phi.shape[1] + 1

        def square(part: slice) -> Floats:
            scaled = _scaled_rows(self.Phi, rows[part], theta)
            return np.asarray(scaled.T @ scaled)

        parts = blocks(len(rows), 4 * width if width <= 200 else 128)
        first, *rest = threads.each(square, parts, len(rows) * width**2)
        return sum(rest, first)

    def with_noise(self, w: Floats) -> tuple[Floats, Floats]:
        """Φw, and the sum of the squares of each row's terms."""
        g, squares = np.empty((2, len(self.Phi)))
        by_rows(lambda rows: _dense_products(self.Phi[rows], w, g[rows], squares[rows]), self.Phi)
        return g, squares


class Sparse:
    """Its loops skip rows whose weight is 0, which most are."""

    def __init__(self, Phi: Matrix, weights: int) -> None:
        self._width, self.weights = Phi.shape[1], weights
        # Unsigned indices spare the compiled loops a test for wrap-around.
        self._csr = Phi.data.copy(), Phi.indices.astype(np.uint32), Phi.indptr.astype(np.uint64)

    def times(self, x: Floats) -> Floats:
        return _sparse_times(*self._csr, x)

    def transposed(self, u: Floats) -> Floats:
        return _sparse_transposed(*self._csr, u, self._width)

    def weighted_square(self, theta: Floats) -> Floats:
        half = _sparse_half_square(*self._csr, theta, self._width)
        return half + half.T

    def with_noise(self, w: Floats) -> tuple[Floats, Floats]:
        data, columns, starts = self._csr
        x = np.append(w, 0)
        return self.times(x), _sparse_times(data**2, columns, starts, x**2)


Design = Dense | Sparse


def design_of(Phi: Matrix, box: Box | None = None) -> Design:
    """With two groups in `box`, A gains a column of ±1 before the last, and x = (w, δ, b)."""
    weights = Phi.shape[1]
    if box is not None and len(box.parts) == 2:
        signs = 1.0 - 2 * box.group[:, None]
        sparse_rows = sparse.issparse(Phi)
        Phi = sparse.hstack([Phi, signs], format="csr") if sparse_rows else np.hstack([Phi, signs])
    if sparse.issparse(Phi):
        return Sparse(Phi, weights)
    view = np.ascontiguousarray(Phi).view()
    view.flags.writeable = False  # one signature, so one compilation
    return Dense(view, weights)


_loop = njit(cache=True, nogil=True, fastmath=True)


@_loop
def _scaled_rows(Phi: Floats, rows: Indices, theta: Floats) -> Floats:
    scaled = np.empty((len(rows), Phi.shape[1] + 1))
    for i in range(len(rows)):
        source, target, root = Phi[rows[i]], scaled[i], np.sqrt(theta[rows[i]])
        for j in range(len(source)):
            target[j] = root * source[j]
        target[-1] = root
    return scaled


@_loop
def _tiny_square(Phi: Floats, theta: Floats) -> Floats:
    """Runs of rows are turned on their side, so that each entry is one long vectorised sum."""
    width, rows = Phi.shape[1] + 1, np.empty(256, np.intp)
    H, run = np.zeros((width, width)), np.empty((width, 256))
    row = 0
    while row < len(theta):
        count = 0
        while count < 256 and row < len(theta):
            rows[count] = row
            count, row = count + (theta[row] != 0), row + 1
        for k in range(count):
            run[-1, k] = root = np.sqrt(theta[rows[k]])
            for j in range(width - 1):
                run[j, k] = root * Phi[rows[k], j]
        for i in range(width):
            for j in range(i + 1):
                total = H[i, j]
                for k in range(count):
                    total += run[i, k] * run[j, k]
                H[i, j] = H[j, i] = total
    return H


@_loop
def _dense_products(Phi: Floats, w: Floats, g: Floats, squares: Floats) -> None:
    for i in range(len(Phi)):
        total = square = 0.0
        for j in range(len(w)):
            total += Phi[i, j] * w[j]
            square += (Phi[i, j] * w[j]) ** 2
        g[i], squares[i] = total, square


@njit(cache=True, fastmath={"contract"})
def _sparse_times(data: Floats, columns: Any, starts: Any, x: Floats) -> Floats:
    f = np.empty(len(starts) - 1)
    for i in range(len(f)):
        total = x[-1]
        for p in range(starts[i], starts[i + 1]):
            total += data[p] * x[columns[p]]
        f[i] = total
    return f


@_loop
def _sparse_transposed(data: Floats, columns: Any, starts: Any, u: Floats, width: int) -> Floats:
    total = np.zeros(width + 1)
    for i in range(len(u)):
        weight = u[i]
        if weight != 0:
            for p in range(starts[i], starts[i + 1]):
                total[columns[p]] += weight * data[p]
    total[width] = u.sum()
    return total


@_loop
def _sparse_half_square(
    data: Floats, columns: Any, starts: Any, theta: Floats, width: int
) -> Floats:
    """H with H + Hᵀ = AᵀΘA."""
    H = np.zeros((width + 1, width + 1))
    for i in range(len(theta)):
        if theta[i] != 0:
            for p in range(starts[i], starts[i + 1]):
                row, weight = H[columns[p]], theta[i] * data[p]
                for q in range(starts[i], p):
                    row[columns[q]] += weight * data[q]
                row[columns[p]] += weight * data[p] / 2
                row[width] += weight
    H[width, width] = theta.sum() / 2
    return H
