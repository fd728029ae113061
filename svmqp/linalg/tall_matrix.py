"""Products with a dense or sparse matrix M that has many rows and few columns."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from svmqp.linalg import threads
from svmqp.linalg.arrays import Floats, Indices, Matrix, by_rows, read_only
from svmqp.linalg.jit import njit

#: Up to this many columns, calling BLAS costs more than the products.
_TINY = 13


class DenseTall:
    def __init__(self, matrix: Floats) -> None:
        self.matrix = read_only(np.ascontiguousarray(matrix))

    def times(self, x: Floats) -> Floats:
        result = np.empty(len(self.matrix))
        by_rows(lambda rows: np.dot(self.matrix[rows], x, out=result[rows]), self.matrix)
        return result

    def transposed(self, u: Floats) -> Floats:
        first, *rest = by_rows(lambda rows: np.dot(u[rows], self.matrix[rows]), self.matrix)
        return np.asarray(sum(rest, first))

    def weighted_square(self, row: Indices, extra: Floats, theta: Floats) -> Floats:
        """Σ_r θ_r a_r a_rᵀ, where a_r is M[row_r] followed by extra_r."""
        width = self.matrix.shape[1] + extra.shape[1]
        if width <= _TINY:
            return _tiny_square(self.matrix, row, extra, theta)
        used = np.flatnonzero(theta != 0)

        def square(chosen: Indices) -> Floats:
            scaled = _scaled_rows(self.matrix, row, extra, theta, chosen)
            return np.asarray(scaled.T @ scaled)

        height = 2**16 // width if width <= 200 else 2048
        parts = [used[start : start + height] for start in range(0, max(len(used), 1), height)]
        first, *rest = threads.each(square, parts, len(used) * width**2)
        return sum(rest, first)

    def with_squares(self, x: Floats) -> tuple[Floats, Floats]:
        """Mx, and for each row the sum of the squares of its terms."""
        M, (total, squares) = self.matrix, np.empty((2, len(self.matrix)))
        by_rows(lambda rows: _dense_products(M[rows], x, total[rows], squares[rows]), M)
        return total, squares


class SparseTall:
    """Its loops skip rows whose weight is 0, which most are."""

    def __init__(self, matrix: Matrix) -> None:
        self.matrix = matrix = sparse.csr_array(matrix)
        # Unsigned indices spare the compiled loops a test for wrap-around.
        columns = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
        #: The values, their columns, and where each row starts.
        self.arrays = read_only(matrix.data), read_only(columns), matrix.indptr.astype(np.uint64)

    def times(self, x: Floats) -> Floats:
        return _sparse_times(*self.arrays, x)

    def transposed(self, u: Floats) -> Floats:
        return _sparse_transposed(*self.arrays, u, self.matrix.shape[1])

    def weighted_square(self, row: Indices, extra: Floats, theta: Floats) -> Floats:
        half = _sparse_half_square(*self.arrays, self.matrix.shape[1], row, extra, theta)
        return half + half.T

    def with_squares(self, x: Floats) -> tuple[Floats, Floats]:
        data, columns, starts = self.arrays
        return self.times(x), _sparse_times(read_only(data**2), columns, starts, x**2)


TallMatrix: TypeAlias = DenseTall | SparseTall


def tall_matrix(matrix: Matrix) -> TallMatrix:
    return SparseTall(matrix) if sparse.issparse(matrix) else DenseTall(matrix)


_loop = njit(cache=True, nogil=True, fastmath=True)


@_loop
def _scaled_rows(M: Floats, row: Indices, extra: Floats, theta: Floats, chosen: Indices) -> Floats:
    columns = M.shape[1]
    scaled = np.empty((len(chosen), columns + extra.shape[1]))
    for i in range(len(chosen)):
        r = chosen[i]
        source, target, root = M[row[r]], scaled[i], np.sqrt(theta[r])
        for j in range(len(source)):
            target[j] = root * source[j]
        for j in range(extra.shape[1]):
            target[columns + j] = root * extra[r, j]
    return scaled


@_loop
def _tiny_square(M: Floats, row: Indices, extra: Floats, theta: Floats) -> Floats:
    """Runs of rows are turned on their side, so that each entry is one long vectorised sum."""
    columns, chosen = M.shape[1], np.empty(256, np.intp)
    width = columns + extra.shape[1]
    H, run = np.zeros((width, width)), np.empty((width, 256))
    r = 0
    while r < len(theta):
        count = 0
        while count < 256 and r < len(theta):
            chosen[count] = r
            count, r = count + (theta[r] != 0), r + 1
        for k in range(count):
            root, source = np.sqrt(theta[chosen[k]]), row[chosen[k]]
            for j in range(columns):
                run[j, k] = root * M[source, j]
            for j in range(columns, width):
                run[j, k] = root * extra[chosen[k], j - columns]
        for i in range(width):
            for j in range(i + 1):
                total = H[i, j]
                for k in range(count):
                    total += run[i, k] * run[j, k]
                H[i, j] = H[j, i] = total
    return H


@_loop
def _dense_products(M: Floats, x: Floats, totals: Floats, squares: Floats) -> None:
    for i in range(len(M)):
        total = square = 0.0
        for j in range(len(x)):
            total += M[i, j] * x[j]
            square += (M[i, j] * x[j]) ** 2
        totals[i], squares[i] = total, square


@njit(cache=True, fastmath={"contract"})
def _sparse_times(data: Floats, columns: Any, starts: Any, x: Floats) -> Floats:
    result = np.empty(len(starts) - 1)
    for i in range(len(result)):
        total = 0.0
        for p in range(starts[i], starts[i + 1]):
            total += data[p] * x[columns[p]]
        result[i] = total
    return result


@_loop
def _sparse_transposed(data: Floats, columns: Any, starts: Any, u: Floats, width: int) -> Floats:
    total = np.zeros(width)
    for i in range(len(u)):
        weight = u[i]
        if weight != 0:
            for p in range(starts[i], starts[i + 1]):
                total[columns[p]] += weight * data[p]
    return total


@_loop
def _sparse_half_square(
    data: Floats, columns: Any, starts: Any, width: int, row: Indices, extra: Floats, theta: Floats
) -> Floats:
    """H with H + Hᵀ equal to the weighted square."""
    more = extra.shape[1]
    H = np.zeros((width + more, width + more))
    for r in range(len(theta)):
        if theta[r] == 0:
            continue
        first, end = starts[row[r]], starts[row[r] + 1]
        for p in range(first, end):
            target, weight = H[columns[p]], theta[r] * data[p]
            for q in range(first, p):
                target[columns[q]] += weight * data[q]
            target[columns[p]] += weight * data[p] / 2
        for j in range(more):
            target, weight = H[width + j], theta[r] * extra[r, j]
            for p in range(first, end):
                target[columns[p]] += weight * data[p]
            for i in range(more):
                target[width + i] += weight * extra[r, i] / 2
    return H
