"""Split a data set into problems of two classes."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from svmqp.core import validation
from svmqp.core.dataset import Dataset, label_name, sorted_labels
from svmqp.core.errors import InputError
from svmqp.core.feature_space import Coordinates, Space
from svmqp.core.kernels import Precomputed
from svmqp.linalg.arrays import Floats, Indices, Matrix, frozen, rows_of

Scheme: TypeAlias = Literal["ovo", "ovr"]
SCHEMES = ("ovo", "ovr")


@dataclass(frozen=True, eq=False)
class Subproblem:
    """Some `rows` of a data set, as `data` with the labels ±1."""

    rows: Indices
    data: Dataset

    @property
    def name(self) -> str:
        negative, positive = self.data.class_names or ("-1", "1")
        return f"{positive} against {negative}"

    def release(self) -> None:
        """Let go of the copied points. They come back when they are next used."""
        if isinstance(self.data, _LazySubset):
            for name in ("X", "space", "_factor"):
                vars(self.data).pop(name, None)


@dataclass(frozen=True, eq=False)
class Split:
    """A data set's subproblems, in the order of `sides`. They all share its feature space."""

    data: Dataset
    scheme: Scheme | None
    #: The labels that have some weight, in sort order. None if `scheme` is.
    classes: NDArray[Any] | None
    #: Each row's place in `classes`, or −1 if its whole class has no weight.
    codes: Indices
    subproblems: tuple[Subproblem, ...]


def sides(classes: int, scheme: Scheme) -> list[tuple[int | None, int]]:
    """Each subproblem's negative and positive class, by position. None stands for the rest."""
    if scheme == "ovo" or classes == 2:
        return list(itertools.combinations(range(classes), 2))
    return [(None, positive) for positive in range(classes)]


def split(data: Dataset, multiclass: Scheme | None, names: Sequence[str] = ()) -> Split:
    """One subproblem for each pair ("ovo") or each class ("ovr"); two classes give one.

    With None, y holds no classes, and the data set is its own single subproblem. `names` are what
    to call the classes in messages, if not by their labels.
    """
    everything = np.arange(len(data))
    if multiclass is None:
        return Split(data, None, None, np.zeros_like(everything), (Subproblem(everything, data),))
    validation.choice("multiclass", multiclass, SCHEMES)
    labels = sorted_labels(data.y[data.sample_weight > 0])
    classes, codes = frozen(np.array(labels)), np.full(len(data), -1)
    for code, label in enumerate(labels):
        codes[data.y == label] = code
    if len(labels) <= 2:
        signed = data.signed()
        vars(signed).update(class_names=tuple(names) or data.class_names)
        return Split(data, "ovo", classes, codes, (Subproblem(everything, signed),))
    names = names or [label_name(label) for label in labels]
    members = [np.flatnonzero(codes == code) for code in range(len(labels))]
    subproblems = []
    for negative, positive in sides(len(labels), multiclass):
        if negative is None:
            rows, other = everything, "the rest"
        else:
            rows, other = np.concatenate([members[negative], members[positive]]), names[negative]
            rows.sort(kind="stable")
        signs = np.where(codes[rows] == positive, 1.0, -1.0)
        subproblems.append(
            Subproblem(rows, _LazySubset(data, rows, signs, (other, names[positive])))
        )
    return Split(data, multiclass, classes, codes, tuple(subproblems))


def stacked(parts: Split, subproblems: Sequence[Subproblem]) -> Subproblem:
    """These subproblems' rows and labels end to end. Only those and the weights are to be read."""
    rows = np.concatenate([part.rows for part in subproblems])
    signs = np.concatenate([part.data.y for part in subproblems])
    return Subproblem(rows, _LazySubset(parts.data, rows, signs, ("-1", "1")))


@contextlib.contextmanager
def naming(parts: Split, subproblem: Subproblem) -> Iterator[None]:
    """Say which subproblem an error is about, if there are several."""
    try:
        yield
    except InputError as error:
        if len(parts.subproblems) == 1:
            raise
        raise InputError(f"for {subproblem.name}, {error}") from None


class _LazySubset(Dataset):
    """Some rows of a data set in its feature space, so that a kernel is checked only once.

    The points are copied when they are needed. Kept, the pairs of k classes would hold k − 1
    copies of the data.
    """

    _whole: Dataset
    _rows: Indices

    def __init__(
        self, whole: Dataset, rows: Indices, signs: Floats, names: tuple[str, str]
    ) -> None:
        vars(self).update(
            _whole=whole,
            _rows=rows,
            y=frozen(signs),
            signs=signs,
            kernel=whole.kernel,
            sample_weight=frozen(whole.sample_weight[rows]),
            class_names=names,
            feature_names=whole.feature_names,
        )

    @cached_property
    def X(self) -> Matrix:
        X, rows = self._whole.X, self._rows
        if len(rows) == X.shape[0]:
            return X
        return X[np.ix_(rows, rows)] if isinstance(self.kernel, Precomputed) else X[rows]

    @cached_property
    def space(self) -> Space:
        space, rows = self._whole.space, self._rows
        if len(rows) == len(self._whole):
            return space
        if isinstance(space, Coordinates):
            return replace(space, points=rows_of(space.points, rows))
        matrix = None if space.matrix is None else frozen(space.gram(rows, rows))
        points = self.X if isinstance(self.kernel, Precomputed) else rows_of(space.points, rows)
        origin = None if space.origin is None else space.origin[rows]
        diagonal = space.diagonal[rows]
        return replace(space, points=points, diagonal=diagonal, matrix=matrix, origin=origin)
