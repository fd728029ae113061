"""Array types, and the few operations that differ between dense and sparse matrices."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svmqp.linalg import threads

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
#: A two-dimensional float64 ``ndarray`` or ``csr_array``. SciPy ships no types for the latter.
Matrix: TypeAlias = Any

EPS = float(np.finfo(np.float64).eps)

_Array = TypeVar("_Array", bound=np.ndarray[Any, Any])


def frozen(array: _Array) -> _Array:
    """Make `array` read-only, in place, and return it."""
    array.flags.writeable = False
    return array


def read_only(array: _Array) -> _Array:
    """A read-only view. Numba compiles a function again for each mix of writable arguments."""
    return frozen(array.view())


def dense(matrix: Matrix) -> Floats:
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)


def rows_of(matrix: Matrix, rows: Indices | slice) -> Matrix:
    """``matrix[rows]``, several times faster where the rows are short and dense."""
    if isinstance(matrix, np.ndarray) and isinstance(rows, np.ndarray):
        return matrix.take(rows, axis=0)
    return matrix[rows]


def squared(matrix: Matrix) -> Matrix:
    """A CSR matrix with each entry squared."""
    return sparse.csr_array((matrix.data**2, matrix.indices, matrix.indptr), shape=matrix.shape)


def squared_norms(matrix: Matrix) -> Floats:
    """The squared length of each row."""
    if sparse.issparse(matrix):
        # All the squares go in one column, so that a very wide matrix costs no more.
        parts = matrix.data**2, np.zeros_like(matrix.indices), matrix.indptr
        return np.asarray(sparse.csr_array(parts, shape=(matrix.shape[0], 1)) @ np.ones(1))
    return np.concatenate(by_rows(lambda rows: np.einsum("ij,ij->i", *[matrix[rows]] * 2), matrix))


def by_rows(function: Callable[[slice], Any], matrix: Floats) -> list[Any]:
    """`function` of each block of a dense matrix's rows, on several threads if it is large.

    Multiply with `np.dot`: for a short result, ``@`` keeps the interpreter's lock.
    """
    height = max(2**20 // max(matrix.shape[1], 1), 1)
    if len(matrix) <= height:
        return [function(slice(None))]
    cuts = [slice(start, start + height) for start in range(0, len(matrix), height)]
    return threads.each(function, cuts, 4 * matrix.size)


def is_dense_enough(matrix: Matrix) -> bool:
    """Whether a block of these rows is quicker to multiply once it is made dense."""
    rows, width = matrix.shape
    return bool(not sparse.issparse(matrix) or 100 * matrix.nnz >= rows * width or width <= 500)


def has_short_rows(matrix: Matrix) -> bool:
    """Whether a loop over each row's non-zeros beats a dense matrix product."""
    return bool(sparse.issparse(matrix) and 4 * matrix.nnz <= matrix.shape[0] * matrix.shape[1])


def extended(matrix: Floats, *columns: Floats | float, dtype: type = np.float64) -> Floats:
    """A dense matrix with more columns."""
    rows, width = matrix.shape
    result: Floats = np.empty((rows, width + len(columns)), dtype)
    result[:, :width] = matrix
    for position, column in enumerate(columns, width):
        result[:, position] = column
    return result


def max_where(values: Floats, where: Mask, initial: float = -np.inf) -> float:
    """``np.max(values, where=where, initial=initial)``, but ten times as fast."""
    return float(np.where(where, values, initial).max(initial=initial))


def min_where(values: Floats, where: Mask) -> float:
    return -max_where(-values, where)


def least(values: Floats | Indices, count: int) -> Indices:
    """The positions of the `count` least values, in no order."""
    return np.argpartition(values, count)[:count] if count < len(values) else np.arange(len(values))


def disjoint_columns(matrix: Matrix) -> Mask:
    """Columns of a sparse matrix of which no row has two: each is the sparsest in its rows."""
    entries, count = sparse.coo_array(matrix), matrix.shape[1]
    rank = np.bincount(entries.col, minlength=count).astype(np.int64) * count + np.arange(count)
    sparsest = np.full(matrix.shape[0], np.iinfo(np.int64).max)
    np.minimum.at(sparsest, entries.row, rank[entries.col])
    chosen = np.ones(count, dtype=bool)
    chosen[entries.col[rank[entries.col] != sparsest[entries.row]]] = False
    return chosen


def entries_by_row(matrix: Matrix) -> Indices:
    """How many non-zeros each row has."""
    if sparse.issparse(matrix):
        return np.asarray(np.diff(sparse.csr_array(matrix).indptr), dtype=np.intp)
    return np.asarray(np.count_nonzero(matrix, axis=1))
