"""Turn what users pass into clean numbers and arrays, or say what is wrong with it."""

from __future__ import annotations

import math
import numbers
import sys
from collections.abc import Collection, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svmqp.core.errors import InputError
from svmqp.core.rational import Rational, rounded
from svmqp.linalg.arrays import Floats, Matrix, by_rows, frozen


def number(name: str, value: object) -> float:
    if type(value) is float and value == value:  # the tests for abstract types are slow
        return value
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or value != value:
        raise InputError(f"{name} is {value!r}; give a number.")
    if isinstance(value, int | Fraction) and max(value, -value) > int(sys.float_info.max):
        raise InputError(f"{name} is beyond {sys.float_info.max:.1e}; give a smaller number.")
    return rounded(Fraction(value)) if isinstance(value, Fraction | Rational) else float(value)


def positive(name: str, value: object, *, infinite: bool = False) -> float:
    result = number(name, value)
    if result <= 0 or (math.isinf(result) and not infinite):
        kind = "a number" if infinite else "a finite number"
        raise InputError(f"{name} is {result:g}; give {kind} above 0.")
    return result


def time_limit(seconds: object) -> float:
    """Seconds, infinite where there is no limit."""
    return math.inf if seconds is None else positive("time_limit", seconds, infinite=True)


def n_jobs(value: object) -> int | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or value == 0:
        raise InputError(f"n_jobs is {value!r}; give how many cores to use, or -1 for every core.")
    return int(value)


def choice(name: str, value: object, allowed: Collection[str]) -> str:
    if not isinstance(value, str) or value not in allowed:
        raise InputError(f"{name} is {value!r}; choose from {', '.join(allowed)}.")
    return value


def instance(name: str, value: object, kind: Any, example: str) -> None:
    if not isinstance(value, kind):
        given = f"the class {value.__name__}" if isinstance(value, type) else type(value).__name__
        raise InputError(f"{name} is {given}; give a {kind.__name__}, such as {example}.")


def matrix(name: str, value: Any, *, copy: bool = True) -> Matrix:
    """A private, read-only, finite float64 copy: CSR if `value` is sparse, else C-ordered.

    Without `copy`, an array that is like that already comes back as a read-only view.
    """
    if sparse.issparse(value):
        given = sparse.csr_array(value if value.ndim == 2 else value.reshape(-1, 1))
        parts = _floats(name, given.data), given.indices.copy(), given.indptr.copy()
        result = sparse.csr_array(parts, shape=given.shape)
        result.sum_duplicates()
        result.eliminate_zeros()
        entries = result.data
    elif type(value) is np.ndarray and value.ndim == 2 and value.dtype == np.float64:
        in_place = not copy and value.flags.c_contiguous
        result = entries = value.view() if in_place else np.empty(value.shape)

        def take(rows: slice) -> bool:  # each block is checked while it is in the cache
            if not in_place:
                result[rows] = value[rows]
            return bool(np.isfinite(result[rows]).all())

        if all(by_rows(take, value)):
            return frozen(result)
    else:
        result = _floats(name, value)
        if result.ndim == 1:
            result = result.reshape(-1, 1)
        entries = result
    if result.ndim != 2:
        raise InputError(f"{name} has shape {result.shape}; give one row for each point.")
    if not np.isfinite(entries).all():
        cells = sparse.coo_array(result)
        first = np.flatnonzero(~np.isfinite(cells.data))[0]
        raise InputError(
            f"{name}[{cells.row[first]}, {cells.col[first]}] is {cells.data[first]}; "
            "remove or fill in the values that are not finite."
        )
    frozen(entries)
    return result


def points(name: str, value: Any, width: int, columns: Sequence[str] | None = None) -> Matrix:
    """`matrix`, for new rows of data that has `width` columns. A vector of that length is one row.

    A DataFrame that has the named `columns` must have them in the same order.
    """
    result = matrix(name, value)
    if result.shape == (width, 1) and np.ndim(value) == 1:
        return result.T.tocsr() if sparse.issparse(result) else result.T
    remedy = "give the same features in the same order."
    if result.shape[1] != width:
        raise InputError(
            f"{name} has {result.shape[1]} columns but the training data has {width}; {remedy}"
        )
    given = [str(column) for column in getattr(value, "columns", ())]
    if columns and sorted(given) == sorted(columns):
        for own, wanted in zip(given, columns, strict=True):
            if own != wanted:
                raise InputError(
                    f"{name} has {own!r} where the training data has {wanted!r}; {remedy}"
                )
    return result


def labels(value: Any, rows: int) -> NDArray[Any]:
    """A read-only copy of y: float64 if it holds numbers, else strings."""
    if isinstance(value, list | tuple):  # NumPy would turn a NaN among strings into a string
        value = np.array(value, dtype=object)
    y = _column("y", np.asarray(value), rows)
    if y.dtype == object:
        for row, label in enumerate(y):
            if _is_missing(label):
                raise InputError(f"y[{row}] is {label!r}; remove the rows that have no label.")
        if all(isinstance(label, numbers.Number | np.bool_) for label in y):
            y = np.array(y.tolist())
    if y.dtype.kind not in "biufcO":
        return frozen(y.astype(str))
    if y.dtype == object:
        return frozen(np.array([str(label) for label in y]))
    return frozen(_finite("y", _floats("y", y)))


def weights(value: Any, rows: int) -> Floats:
    if value is None:
        return frozen(np.ones(rows))
    name = "sample_weight"
    result = _finite(name, _column(name, _floats(name, value), rows))
    if result.min() < 0:
        row = result.argmin()
        raise InputError(f"{name}[{row}] is {result[row]:g}; give weights of 0 or more.")
    if not result.any():
        raise InputError(f"every {name} is 0; give some rows a positive weight.")
    return frozen(result)


def _floats(name: str, value: Any) -> Floats:
    try:
        if np.iscomplexobj(value := np.asarray(value)):
            raise ValueError("it holds complex numbers")
        return np.array(value, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"{name} is not an array of real numbers ({error}); "
            "give rows of equal length, with any categories coded as numbers."
        ) from None


def _column(name: str, array: NDArray[Any], rows: int) -> NDArray[Any]:
    if array.shape not in {(rows,), (rows, 1)}:
        raise InputError(
            f"{name} has shape {array.shape} but X has {rows} rows; give one value for each row."
        )
    return array.reshape(rows)


def _finite(name: str, array: Floats) -> Floats:
    for row in np.flatnonzero(~np.isfinite(array))[:1]:
        raise InputError(f"{name}[{row}] is {array[row]}; remove that row or give it a number.")
    return array


def _is_missing(label: Any) -> bool:
    try:
        return label is None or bool(label != label)
    except TypeError:  # pandas.NA has no truth value
        return True
