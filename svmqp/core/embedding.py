"""Take points to coordinates about a centre, which keeps the digits that an offset would cost."""

from __future__ import annotations

import itertools
import math
from collections import Counter

import numpy as np
from scipy import sparse

from svmqp.core.arrays import Floats, Matrix, dense
from svmqp.core.kernels import Polynomial, gamma_of


def centre_of(X: Matrix, weight: Floats) -> Floats:
    """The mean, but 0 in sparse columns with some zeros: their mean is within 8 deviations of 0."""
    mean = np.asarray(X.T @ (weight / weight.sum()))
    if sparse.issparse(X):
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
