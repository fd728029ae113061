"""One fit, and the record that a model keeps of it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from svmqp import multiclass
from svmqp.core.formulation import Formulation
from svmqp.core.kernels import Kernel
from svmqp.core.solution import Solution
from svmqp.models.document import kernel_record
from svmqp.models.settings import Settings
from svmqp.multiclass import Predictor, Split


def fit(
    formulation: Formulation,
    parts: Split,
    settings: Settings,
    start: Sequence[Solution] | None = None,
) -> tuple[Solution, ...]:
    solutions = multiclass.solve_each(
        formulation,
        parts,
        backend=settings.backend,
        tol=settings.tol,
        time_limit=settings.time_limit,
        start=start,
    )
    multiclass.require_models(parts, solutions)
    return solutions


def worst(solutions: Sequence[Solution]) -> Solution:
    return max(solutions, key=lambda solution: (solution.status != "optimal", solution.gap))


def parameters(formulation: Formulation, kernel: Kernel) -> dict[str, Any]:
    """By the names of the flags. JSON has no infinity, so the hard margin's C is None."""
    names = "C", "epsilon", "nu", "slack"
    found = {name: getattr(formulation, name) for name in names if hasattr(formulation, name)}
    values = kernel_record(kernel)
    found |= {"kernel": values.pop("name"), **values}
    return {name: None if value == math.inf else value for name, value in found.items()}


def record(solutions: Sequence[Solution], machine: Predictor) -> dict[str, Any]:
    solution = worst(solutions)
    return {
        "svmqp": version("svmqp"),
        "status": solution.status,
        "reason": solution.reason,
        "gap": solution.gap,
        "objective": sum(each.objective for each in solutions),
        "backend": solution.backend,
        "parameters": parameters(solution.formulation, machine.kernel),
        "subproblems": len(solutions),
        "n_support": len(machine.support),
    }
