"""What the author of a builder may have overlooked."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from svmqp.core.backend import Task
from svmqp.core.dataset import Dataset, without_weights
from svmqp.core.formulation import Formulation, author_of, overrides, program_of
from svmqp.core.solution import Solution, has_model, primal_values
from svmqp.recognition.data_rows import intercept_sign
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
        for name, sign in _intercept_signs(task, solution).items():
            if name == "b" and sign < 0:
                yield (
                    f"{formulation.label} subtracts b from w·φ, but its predictions add it; add b "
                    "in its build method, or give the formulation a decision_values method."
                )
            elif name != "b" and sign:
                yield (
                    f"{formulation.label}'s intercept {name!r} is left out of its predictions; "
                    "name it b, or give the formulation a decision_values method."
                )


def _ignores_weights(formulation: Formulation, data: Dataset) -> bool:
    """Whether it builds the same problem without them."""
    from svmqp.recognition.structure import structure  # imports CVXPY, which is slow

    built = []
    for each in (data, without_weights(data)):
        digest, parameters = structure(program_of(formulation, each))
        built.append((digest, [np.asarray(parameter.value).tobytes() for parameter in parameters]))
    return built[0] == built[1]


def _intercept_signs(task: Task, solution: Solution) -> dict[str, float]:
    """The sign with which b is added to w·φ, or 0. Without a b, that of each single number."""
    from svmqp.recognition.standard_form import StandardForm  # imports CVXPY, which is slow

    values, terms = primal_values(solution), task.terms
    candidates = ["b"] if "b" in values else [name for name in values if name != "w"]
    names = [name for name in candidates if np.size(values[name]) == 1]
    if not names or "w" not in values:
        return {}
    program = standard = None
    if isinstance(terms, RecognisedTerms):
        if "b" in terms.names and terms.intercept and terms.features is None:
            return {"b": terms.intercept.sign}
        program, standard = terms.program, terms.standard
    if program is None or standard is None:
        program = program_of(author_of(task.formulation), task.data)
        standard = StandardForm(program.problem)
    columns, A = standard.columns_of(program.variables), standard.conic.A
    used = [name for name in names if len(columns[name])]
    return {name: intercept_sign(A, columns[name][0], columns["w"], task.data) for name in used}
