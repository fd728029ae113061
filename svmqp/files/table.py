"""What a data file holds, once read."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from numpy.typing import NDArray

from svmqp.core.arrays import Matrix

Missing: TypeAlias = Literal["error", "drop", "mean"]


@dataclass(frozen=True)
class Table:
    """The features and labels of a file.

    Attributes
    ----------
    X
        A float64 ``ndarray`` for delimited text and for kernel matrices, otherwise a ``csr_array``.
    y
        Float64 if every label is a number, otherwise strings with one spelling for each class.
    feature_names
        One name for each column of `X`, or None if the file has no header.
    notices
        What was done to the file's contents, or looks wrong with them, a line each.
    """

    X: Matrix
    y: NDArray[Any]
    feature_names: tuple[str, ...] | None
    notices: tuple[str, ...]
