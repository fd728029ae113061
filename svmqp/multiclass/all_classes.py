"""Formulations that give a decision value for every class, as Crammer and Singer's does."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation, author_of, overrides
from svmqp.core.program import Program
from svmqp.core.solution import Solution, has_model, primal_values
from svmqp.linalg.arrays import Floats, Matrix
from svmqp.multiclass.solutions import Checked, results_of
from svmqp.multiclass.subproblems import Split
from svmqp.runner.prediction import with_decision_function


def takes_all_classes(formulation: Formulation, data: Dataset) -> bool:
    """Whether it has its own decision values, and reads more than two classes from this data."""
    if not overrides(formulation, "decision_values"):
        return False
    try:
        targets = formulation.targets(data)
    except InputError:  # it asked for `data.signs`
        return False
    return targets is not None and len(np.unique(targets[data.sample_weight > 0])) > 2


def one_function_each(parts: Split, solutions: Sequence[Solution]) -> Sequence[Solution]:
    """A solution for each subproblem, with a single decision function.

    Two columns of decision values give their difference, and more give one class each.
    """
    first = results_of(solutions)[0]
    if isinstance(first, Checked):
        return solutions
    if parts.classes is None or has_model(first) or not first.variables:
        return solutions
    if not overrides(first.formulation, "decision_values"):
        return solutions
    columns = np.shape(first.decision_function(first.data.X[:1]))[1:]
    if columns == (2,):
        return [_combined(solution, np.array([-1.0, 1.0])) for solution in solutions]
    if columns == (len(parts.classes),) and len(solutions) == 1:
        return [_combined(first, unit) for unit in np.eye(len(parts.classes))]
    return solutions


def _combined(solution: Solution, factors: Floats) -> Solution:
    formulation = _CombinedColumns(author_of(solution.formulation), factors)
    variables = primal_values(solution)
    return with_decision_function(replace(solution, formulation=formulation, variables=variables))


@dataclass(frozen=True, eq=False)
class _CombinedColumns(Formulation):
    """The same problem, predicting with a weighted sum of its columns of decision values."""

    original: Formulation
    factors: Floats

    @property
    def label(self) -> str:
        return self.original.label

    def build(self, data: Dataset) -> Program:
        return self.original.build(data)

    def decision_values(self, variables: Mapping[str, Any], features: Matrix) -> Floats:
        return self.original.decision_values(variables, features) @ self.factors
