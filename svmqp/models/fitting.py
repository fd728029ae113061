"""One fit, and the record that a model keeps of it."""

from __future__ import annotations

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from svmqp import multiclass
from svmqp.core.formulation import Formulation
from svmqp.core.kernels import Kernel
from svmqp.core.solution import Solution
from svmqp.display.plain import strict_json
from svmqp.models.predictor_record import kernel_record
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
    """The formulation's attributes that are numbers or words, and then the kernel's.

    JSON has no infinity, so the hard margin's C is None.
    """
    owner = getattr(formulation, "primal", formulation)  # a dual has its primal's parameters
    attributes = strict_json(vars(owner))
    own = {
        name: value
        for name, value in attributes.items()
        if not name.startswith("_") and isinstance(value, int | float | str | None)
    }
    of_kernel = kernel_record(kernel)
    of_kernel = {"kernel": of_kernel.pop("name"), **of_kernel}
    for name in own.keys() & of_kernel.keys():
        own[f"{formulation.label}.{name}"] = own.pop(name)
    return own | of_kernel


def record(solutions: Sequence[Solution], predictor: Predictor, rows: int) -> dict[str, Any]:
    """`Model.training`. Of several subproblems, it has the worst one's status and gap."""
    solution = worst(solutions)
    values = {
        "svmqp": version("svmqp"),
        "status": solution.status,
        "reason": solution.reason,
        "gap": solution.gap,
        "objective": sum(each.objective for each in solutions),
        "backend": solution.backend,
        "parameters": parameters(solution.formulation, predictor.kernel),
        "subproblems": len(solutions),
        "n_support": len(predictor.support),
        "rows": rows,
    }
    return strict_json(values)
