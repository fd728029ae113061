"""What to make of a data file, and what it holds once read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from numpy.typing import NDArray

from svmqp.linalg.arrays import Floats, Matrix

Missing: TypeAlias = Literal["error", "drop", "mean"]


@dataclass(frozen=True, kw_only=True)
class Choices:
    """The arguments of `load` that say what to make of a table's columns."""

    missing: Missing
    label: str | int | None = None
    drop: Sequence[str | int] = ()
    positive: str | float | None = None
    categorical: Sequence[str | int] = ()
    precomputed: bool = False

    @property
    def name_columns(self) -> bool:
        return self.label is not None or bool(self.drop or self.categorical)


@dataclass(frozen=True)
class Table:
    """The features and labels of a file.

    Attributes
    ----------
    X
        Float64, with the recipe's width: a ``csr_array`` for LIBSVM features, otherwise dense.
    y
        ±1 if a positive class was chosen; otherwise float64 if the training labels are numbers;
        otherwise strings, with one spelling for each class. None if the file has no labels.
    beyond
        For each row, the sum of squares of its LIBSVM features that `X` has no column for, or
        None if there are none. They add to its squared distance from every training row, so an
        RBF kernel's values for the row are multiplied by exp(−γ · beyond).
    """

    X: Matrix
    y: NDArray[Any] | None
    beyond: Floats | None = None
