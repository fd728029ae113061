"""Check every known equivalence on one data set."""

from __future__ import annotations

import math
from collections.abc import Callable

from svmqp import backends
from svmqp.core import validation
from svmqp.core.backend import Backend
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.equivalences.result import Atlas
from svmqp.equivalences.solver import Evidence, Solver, Undecided
from svmqp.equivalences.statements import EQUIVALENCES
from svmqp.formulations.parameters import checked_cost


def atlas(
    data: Dataset,
    C: float = 1.0,
    *,
    backend: str | Backend = "auto",
    tol: float = 1e-8,
    rtol: float = 1e-5,
    time_limit: float | None = None,
    progress: Callable[[int, int, str], None] | None = None,
) -> Atlas:
    """Solve both sides of each known equivalence on this data, and compare them.

    Two classes are coded as ±1. An equivalence whose condition the data or the kernel does not meet
    is left out, with the reason.

    Parameters
    ----------
    C : float
        The cost of slack. Every other parameter is chosen from the solutions.
    backend, tol, time_limit
        As for `solve`. The time limit is for each solve.
    rtol : float
        As for `compare`.
    progress : callable, optional
        Called with the number of equivalences done, the number in all, and what comes next.
    """
    validation.instance("data", data, Dataset, "svmqp.Dataset(X, y)")
    validation.time_limit(time_limit)
    solver = Solver(
        data.signed() if data.class_names else data,
        checked_cost(C, hard=False),
        backend if backend == "auto" else backends.get(backend),
        validation.positive("tol", tol),
        validation.positive("rtol", rtol),
        time_limit,
    )
    evidence, left_out = {}, {}
    for done, each in enumerate(EQUIVALENCES):
        if progress is not None:
            progress(done, len(EQUIVALENCES), f"checking that {each.name}")
        try:
            evidence[each.number] = each.check(solver)
        except Undecided as undecided:
            evidence[each.number] = Evidence({}, "inconclusive", math.nan, str(undecided))
        except InputError as unmet:
            left_out[each.number] = str(unmet)
    return Atlas(data, evidence, left_out)
