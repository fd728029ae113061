"""Array types, and the few operations that differ between dense and sparse matrices."""

from __future__ import annotations

from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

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


def dense(matrix: Matrix) -> Floats:
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)


def squared_norms(matrix: Matrix) -> Floats:
    """The squared length of each row."""
    if sparse.issparse(matrix):
        return np.asarray(matrix.multiply(matrix).sum(axis=1)).ravel()
    return np.asarray(np.einsum("ij,ij->i", matrix, matrix))
