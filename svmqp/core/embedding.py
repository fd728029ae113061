"""Take points to coordinates about a centre, which keeps the digits that an offset would cost."""

from __future__ import annotations

import itertools
import math
from collections import Counter

import numpy as np
from scipy import sparse

from svmqp.core.kernels import Polynomial, gamma_of
from svmqp.linalg.arrays import Floats, Indices, Matrix, by_rows, dense

#: Up to this many columns, a vector with an entry for each costs too little to avoid.
_WIDE = 100_000


def centre_of(X: Matrix, weight: Floats) -> Floats:
    """The mean, but 0 in sparse columns with some zeros: their mean is within 8 deviations of 0."""
    share = weight / weight.sum()
    if not sparse.issparse(X):
        return np.asarray(sum(by_rows(lambda rows: np.dot(share[rows], X[rows]), X)))
    mean = np.asarray(X.T @ share)
    mean[np.bincount(X.indices, minlength=X.shape[1]) <= X.shape[0] * 63 / 64] = 0
    return mean


def shifted(X: Matrix, centre: Floats) -> Matrix:
    if not sparse.issparse(X):
        return X - centre
    if not centre.any():
        return X
    if 2 * np.count_nonzero(centre) > len(centre):
        return X.toarray() - centre
    ones = sparse.csr_array(np.ones((X.shape[0], 1)))
    return X - ones @ sparse.csr_array(centre[None, :])


class Monomials:
    """x ↦ φ(x) − φ(centre) for a polynomial kernel, with no cancellation."""

    def __init__(self, kernel: Polynomial, centre: Floats) -> None:
        width, degree = len(centre), kernel.degree
        weights = np.append(np.full(width, gamma_of(kernel)), kernel.coef0)
        terms = list(itertools.combinations_with_replacement(np.flatnonzero(weights), degree))
        orders = [
            math.factorial(degree) / math.prod(map(math.factorial, Counter(term).values()))
            for term in terms
        ]
        self._factors = np.array(terms).T
        self._scale = np.sqrt(orders * weights[self._factors].prod(axis=0))
        self._centre = np.append(centre, 1.0)
        self.origin: Floats = self._scale * self._centre[self._factors].prod(axis=0)

    def __call__(self, X: Matrix) -> Floats:
        x = np.column_stack([dense(X), np.ones(X.shape[0])])
        step = x - self._centre
        difference, at_centre = np.zeros((len(x), len(self._scale))), self._scale
        for j in self._factors:  # Πx − Πc, telescoped one factor at a time
            difference = difference * x[:, j] + at_centre * step[:, j]
            at_centre = at_centre * self._centre[j]
        return np.ascontiguousarray(difference)


def used_columns(*matrices: Matrix) -> Indices | None:
    """The columns that hold anything, if the matrices are sparse and most of theirs are empty."""
    if not all(map(sparse.issparse, matrices)) or matrices[0].shape[1] <= _WIDE:
        return None
    columns = np.concatenate([[0], *(matrix.indices for matrix in matrices)])
    if matrices[0].shape[1] <= 10 * len(columns):  # marking them is then much faster than sorting
        used = np.flatnonzero(np.bincount(columns))
    else:
        used = np.unique(columns)
    return used if matrices[0].shape[1] > _WIDE + 2 * len(used) else None


def narrowed(X: Matrix, columns: Indices, *, with_rest: bool = False) -> Matrix:
    """These columns of X, at a cost that does not grow with its width.

    `with_rest` adds a column for the length of what is left out, which keeps each row's distance
    from any point that lies within the columns.
    """
    cells = sparse.coo_array(X)
    place = np.searchsorted(columns, cells.col)
    kept, rows = np.append(columns, -1)[place] == cells.col, X.shape[0]
    entries = cells.data[kept], (cells.row[kept], place[kept])
    result = sparse.csr_array(entries, shape=(rows, len(columns)))
    if not with_rest:
        return result
    rest = np.sqrt(np.bincount(cells.row[~kept], cells.data[~kept] ** 2, rows))
    return sparse.hstack([result, sparse.csr_array(rest[:, None])], format="csr")


def widened(block: Matrix, columns: Indices, width: int) -> Matrix:
    """The sparse matrix of this width that has `block` in these columns."""
    cells = sparse.csr_array(block)
    parts = cells.data, columns[cells.indices], cells.indptr
    return sparse.csr_array(parts, shape=(cells.shape[0], width))
