"""What the author of a builder may have overlooked."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from svmqp.core.backend import Task
from svmqp.core.dataset import Dataset, without_weights
from svmqp.core.formulation import Formulation, author_of, overrides, program_of
from svmqp.core.solution import Solution, has_model, primal_values
from svmqp.recognition.data_rows import is_intercept
from svmqp.recognition.recognise import RecognisedTerms


def notices(task: Task, solution: Solution) -> Iterator[str]:
    formulation, data = author_of(task.formulation), task.data
    if task.terms is not None and not isinstance(task.terms, RecognisedTerms):
        return
    if np.ptp(data.sample_weight) > 0 and _ignores_weights(formulation, data):
        yield (
            f"{formulation.label} ignores the sample weights; multiply each row's loss by "
            "data.sample_weight in its build method."
        )
    if has_model(solution) and not overrides(formulation, "decision_values"):
        for name in _unused_intercepts(task, solution):
            yield (
                f"{formulation.label}'s intercept {name!r} is left out of its predictions; name "
                "it b, or give the formulation a decision_values method."
            )


def _ignores_weights(formulation: Formulation, data: Dataset) -> bool:
    """Whether it builds the same problem without them."""
    from svmqp.recognition.structure import structure  # imports CVXPY, which is slow

    built = []
    for each in (data, without_weights(data)):
        digest, parameters = structure(program_of(formulation, each))
        built.append((digest, [np.asarray(parameter.value).tobytes() for parameter in parameters]))
    return built[0] == built[1]


def _unused_intercepts(task: Task, solution: Solution) -> list[str]:
    """Where there is no b, the single numbers that are added to w·φ."""
    from svmqp.recognition.standard_form import StandardForm  # imports CVXPY, which is slow

    values = primal_values(solution)
    if "b" in values or not any(np.size(values[name]) == 1 for name in values if name != "w"):
        return []
    program = standard = None
    if isinstance(task.terms, RecognisedTerms):
        program, standard = task.terms.program, task.terms.standard
    if program is None or standard is None:
        program = program_of(author_of(task.formulation), task.data)
        standard = StandardForm(program.problem)
    columns = standard.columns_of(program.variables)
    w, A = columns.pop("w"), standard.conic.A
    scalars = {name: own[0] for name, own in columns.items() if len(own) == 1}
    return [name for name, column in scalars.items() if is_intercept(A, column, w, task.data)]
