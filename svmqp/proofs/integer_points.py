"""Rows of floats as whole numbers, and their inner products with no rounding."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq, fmpz_mat
from scipy import sparse

from svmqp.core import limits
from svmqp.core.embedding import narrowed, used_columns
from svmqp.linalg.arrays import Indices, Matrix
from svmqp.proofs.rationals import Integers, common_exponent, integers, matrix

#: A product of two entries in Python costs about as much as this many inside FLINT.
_PYTHON_COST = 40


@dataclass(frozen=True, eq=False)
class IntegerPoints:
    """X = `unit` × `values[index]`.

    SciPy's sparse matrices cannot hold big integers, so the sparse `index` holds each entry's
    position in `values`. `values[0]` is 0, for the entries that are not stored.
    """

    index: Matrix
    values: Integers
    unit: fmpq

    def __len__(self) -> int:
        return int(self.index.shape[0])

    @cached_property
    def squared_norms(self) -> Integers:
        """In units of `unit`²."""
        return self._sums(self._rows, self.values[1:] ** 2, len(self))

    def row_key(self, row: int) -> tuple[Any, ...]:
        """The same for two rows only if they are equal."""
        entries = self.index[[row]]
        return (*entries.indices, *self.values[entries.data])

    def times(self, w: Integers) -> Integers:
        """Xw, in units of `unit`."""
        return self._sums(self._rows, self.values[1:] * w[self.index.indices], len(self))

    def combined(self, u: Integers) -> Integers:
        """Xᵀu, in units of `unit`."""
        terms = self.values[1:] * u[self._rows]
        return self._sums(self.index.indices, terms, self.index.shape[1])

    def products(self, rows: Indices, other: IntegerPoints, columns: Indices) -> fmpz_mat:
        """Each of these `rows` times each of the other's, in units of `unit`².

        Features that most rows have go into one dense product in FLINT. The rare ones are added
        one by one, so that sparse data stays cheap.
        """
        A, B = self.index[rows].tocsc(), other.index[columns].tocsc()
        pairs = np.diff(A.indptr).astype(np.int64) * np.diff(B.indptr)
        common = _PYTHON_COST * pairs >= len(rows) * len(columns)
        left, right = self.values[A[:, common].toarray()], other.values[B[:, common].toarray()]
        result = matrix(left) * matrix(right.T)
        rare = np.flatnonzero((pairs > 0) & ~common)
        if len(rare):
            rest = np.zeros((len(rows), len(columns)), dtype=object)
            for feature in rare:
                a = slice(A.indptr[feature], A.indptr[feature + 1])
                b = slice(B.indptr[feature], B.indptr[feature + 1])
                terms = np.outer(self.values[A.data[a]], other.values[B.data[b]])
                rest[A.indices[a, None], B.indices[b]] += terms
            result += matrix(rest)
        return result

    @cached_property
    def _rows(self) -> Indices:
        """The row of each stored entry."""
        return np.repeat(np.arange(len(self)), np.diff(self.index.indptr))

    @staticmethod
    def _sums(groups: Any, terms: Integers, size: int) -> Integers:
        result = np.zeros(size, dtype=object)
        np.add.at(result, groups, terms)
        return result


def integer_points(*matrices: Matrix) -> list[IntegerPoints]:
    """The matrices, all with the same unit. Past the width of a `Solution.w`, empty columns go."""
    stored = [sparse.csr_array(X) for X in matrices]
    if stored[0].shape[1] > limits.MAX_PADDED_WEIGHTS:
        used = used_columns(*stored)
        if used is not None:
            stored = [narrowed(X, used) for X in stored]
    exponent = common_exponent(*(X.data for X in stored))
    return [
        IntegerPoints(
            sparse.csr_array((np.arange(1, X.nnz + 1), X.indices, X.indptr), shape=X.shape),
            integers(np.append(0.0, X.data), exponent),
            fmpq(2) ** exponent,
        )
        for X in stored
    ]
