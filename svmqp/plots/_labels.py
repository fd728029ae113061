"""The words on a plot: its title, and the names of its axes."""

from __future__ import annotations

import numpy as np

from svmqp.core.dataset import Dataset
from svmqp.core.formulation import Formulation
from svmqp.core.solution import Solution
from svmqp.display.titles import with_parameters
from svmqp.formulations import LABELS, NU_LABELS
from svmqp.linalg.arrays import dense
from svmqp.plots._style import literal, primed


def is_built_in(formulation: Formulation) -> bool:
    return formulation.label in LABELS + NU_LABELS


def solution_title(solution: Solution) -> str:
    title = formulation_title(solution.formulation)
    return title if solution.status == "optimal" else f"{title}: not optimal"


def formulation_title(formulation: Formulation) -> str:
    """Its label and its parameters, as in "(R) with C = 0.5, ε = 0.9"."""
    name = primed(formulation.label)
    if is_built_in(formulation):
        name = f"({name})"
    return with_parameters(name, formulation, digits=4)


def axis_names(data: Dataset) -> list[str]:
    """A name for each of one or two features.

    A column's name suggests its units. So where its values are those that scaling leaves, the name
    says so. A `Dataset` does not record whether it was scaled.
    """
    if data.feature_names is None:
        return ["x"] if data.X.shape[1] == 1 else ["x₁", "x₂"]
    names = []
    for name, column in zip(data.feature_names, dense(data.X).T, strict=True):
        label = literal(name)
        if np.allclose([column.mean(), column.std()], [0, 1], rtol=0, atol=1e-9):
            label += " (standardised)"
        elif np.allclose([column.min(), column.max()], [-1, 1], rtol=0, atol=1e-9):
            label += " (on a scale of −1 to 1)"
        names.append(label)
    return names
