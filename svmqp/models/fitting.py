"""One fit, and the record that a model keeps of it."""

from __future__ import annotations

import numbers
import warnings
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np

from svmqp import multiclass
from svmqp.core.dataset import Dataset
from svmqp.core.errors import Notice
from svmqp.core.formulation import Formulation
from svmqp.core.kernels import Kernel
from svmqp.core.solution import Solution
from svmqp.display.plain import strict_json
from svmqp.linalg.arrays import Floats
from svmqp.models.predictor_record import kernel_record
from svmqp.models.settings import Settings
from svmqp.multiclass import Predictor, Scheme, Split, probability
from svmqp.multiclass.all_classes import one_function_each, takes_all_classes
from svmqp.sweeps import plan


def split(formulation: Formulation, data: Dataset, scheme: Scheme | None) -> Split:
    """The subproblems. A formulation that takes all classes at once has a function for each."""
    if scheme is not None and takes_all_classes(formulation, data):
        scheme = "ovr"
    return multiclass.split(data, scheme)


def fit(
    formulation: Formulation,
    parts: Split,
    settings: Settings,
    start: Sequence[Solution] | None = None,
) -> Sequence[Solution]:
    if parts.classes is not None and takes_all_classes(formulation, parts.data):
        parts = multiclass.split(parts.data, None)
    return multiclass.solve_each(
        formulation,
        parts,
        backend=settings.backend,
        tol=settings.tol,
        time_limit=settings.time_limit,
        start=start,
    )


def assemble(parts: Split, solutions: Sequence[Solution]) -> Predictor:
    return multiclass.assemble_with_unit_margin(parts, one_function_each(parts, solutions))


def sigmoids(
    formulation: Formulation, parts: Split, predictor: Predictor, settings: Settings
) -> Floats:
    """Platt scaling for each subproblem. The class weights shape the fits, but not the scaling."""
    statuses: set[str] = set()

    def refit(fold: Split) -> Predictor:
        solutions = fit(formulation, fold, settings)
        statuses.update(each.status for each in multiclass.results_of(solutions))
        return assemble(fold, solutions)

    rng = np.random.RandomState(settings.seed % 2**32)
    found = probability.sigmoids(parts, predictor, np.ones(len(parts.data)), refit, rng)
    if "limit" in statuses:
        message = "the fits behind the probabilities were cut short; raise `time_limit=...`."
        warnings.warn(message, Notice, stacklevel=2)
    return found


def worst(solutions: Sequence[Solution]) -> Solution:
    ranks = [(each.status != "optimal", each.gap) for each in multiclass.results_of(solutions)]
    return solutions[ranks.index(max(ranks))]


def parameters(
    formulation: Formulation, kernel: Kernel, given: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """The formulation's attributes that are numbers or words, others `given`, and the kernel's.

    JSON has no infinity, so the hard margin's C is None.
    """
    own = plan.parameters(formulation)
    for name, value in (given or {}).items():
        own.setdefault(name, value if isinstance(value, numbers.Real | str) else str(value))
    own = strict_json(own)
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
        "formulation": solution.formulation.label,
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
