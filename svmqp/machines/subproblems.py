"""Split a data set into problems of two classes."""

from __future__ import annotations

import copy
import itertools
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from svmqp.core import validation
from svmqp.core.arrays import Floats, Indices, frozen
from svmqp.core.dataset import Dataset, label_name, sorted_labels
from svmqp.core.kernels import Precomputed
from svmqp.core.space import Coordinates, Space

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


def split(data: Dataset, multiclass: Scheme | None) -> Split:
    """One subproblem for each pair ("ovo") or each class ("ovr"); two classes give one.

    With None, y holds no classes, and the data set is its own single subproblem.
    """
    everything = np.arange(len(data))
    if multiclass is None:
        return Split(data, None, None, 0 * everything, (Subproblem(everything, data),))
    validation.choice("multiclass", multiclass, SCHEMES)
    labels = sorted_labels(data.y[data.sample_weight > 0])
    classes, codes = frozen(np.array(labels)), np.full(len(data), -1)
    for code, label in enumerate(labels):
        codes[data.y == label] = code
    if len(labels) <= 2:
        return Split(data, "ovo", classes, codes, (Subproblem(everything, data.signed()),))
    subproblems = []
    for negative, positive in sides(len(labels), multiclass):
        rows, other = everything, "the rest"
        if negative is not None:
            rows = np.flatnonzero((codes == negative) | (codes == positive))
            other = label_name(labels[negative])
        signs = np.where(codes[rows] == positive, 1.0, -1.0)
        part = _part(data, rows, signs, (other, label_name(labels[positive])))
        subproblems.append(Subproblem(rows, part))
    return Split(data, multiclass, classes, codes, tuple(subproblems))


def _part(data: Dataset, rows: Indices, signs: Floats, names: tuple[str, str]) -> Dataset:
    """These rows in the same feature space, so that a kernel is checked or expanded only once."""
    state = {field.name: getattr(data, field.name) for field in fields(data)}
    if len(rows) < len(data):
        X = data.X[rows][:, rows] if isinstance(data.kernel, Precomputed) else data.X[rows]
        weight = frozen(data.sample_weight[rows])
        state.update(X=X, sample_weight=weight, space=_subspace(data.space, rows))
    part = copy.copy(data)
    vars(part).clear()  # of what was cached for all the rows
    vars(part).update(state, y=frozen(signs), class_names=names)
    return part


def _subspace(space: Space, rows: Indices) -> Space:
    if isinstance(space, Coordinates):
        return replace(space, points=space.points[rows])
    matrix = None if space.matrix is None else frozen(space.gram(rows, rows))
    return replace(space, points=space.points[rows], diagonal=space.diagonal[rows], matrix=matrix)
