"""Solve every subproblem, and gather the solutions into one machine."""

from __future__ import annotations

import contextlib
import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from svmqp import backends
from svmqp.comparator.nu import margin
from svmqp.core import validation
from svmqp.core.backend import Backend
from svmqp.core.embedding import centre_of, narrowed, used_columns, widened
from svmqp.core.errors import InputError
from svmqp.core.feature_space import Coordinates
from svmqp.core.formulation import Formulation
from svmqp.core.kernels import Linear, Precomputed
from svmqp.core.solution import Solution, model_of
from svmqp.formulations import NuClassification
from svmqp.linalg import threads
from svmqp.multiclass.predictor import Predictor
from svmqp.multiclass.subproblems import Split, Subproblem, sides
from svmqp.runner.solve import solve


def solve_each(
    formulation: Formulation,
    parts: Split,
    *,
    backend: str | Backend = "auto",
    tol: float = 1e-8,
    time_limit: float | None = None,
    n_jobs: int | None = None,
    start: Sequence[Solution] | None = None,
    options: Mapping[str, Any] | None = None,
) -> tuple[Solution, ...]:
    """One solution for each subproblem. `time_limit` is for them all; `start` has one for each."""
    subproblems = parts.subproblems
    if start is not None and len(start) != len(subproblems):
        raise InputError(
            f"start has {len(start)} solutions for {len(subproblems)} subproblems; "
            "give solutions for the same classes and scheme."
        )
    validation.positive("tol", tol)  # here, so that no subproblem gets the blame
    deadline = perf_counter() + validation.time_limit(time_limit)
    solved: dict[int, Solution] = {}
    cut_short: set[int] = set()

    def one(position: int, seconds: float) -> None:
        subproblem, last, began = subproblems[position], solved.get(position), perf_counter()
        seconds = max(min(seconds, deadline - began), 1e-9)
        first = None if start is None else start[position]
        with naming(parts, subproblem):
            solution = solve(
                formulation,
                subproblem.data,
                backend=backend,
                tol=tol,
                time_limit=seconds,
                options=options,
                start=last if last and is_native(backend) else first,
            )
        subproblem.release()
        solved[position] = last if last and last.gap < solution.gap else solution
        if solution.status == "limit" and perf_counter() - began >= seconds:
            cut_short.add(position)

    # Each gets an equal share of the time, so that none is left with nothing. What the quick
    # ones do not use is shared out again.
    waiting = {position: len(part.rows) ** 2 for position, part in enumerate(subproblems)}
    with threads.limited(validation.n_jobs(n_jobs)):
        while waiting:
            share = (deadline - perf_counter()) / len(waiting)
            # CVXPY is not safe to call from several threads.
            _in_parallel(partial(one, seconds=share), waiting, is_native(backend))
            again = perf_counter() < deadline
            waiting = {position: waiting[position] for position in cut_short if again}
            cut_short.clear()
    return tuple(solved[position] for position in range(len(subproblems)))


def is_native(backend: str | Backend) -> bool:
    """Whether a built-in formulation would go to the native solver."""
    return backend == "auto" or backends.get(backend).name == "native"


def _in_parallel(run: Callable[[int], None], work: Mapping[int, int], allowed: bool) -> None:
    """The largest first. One that is more than a thread's share of the rest gets every thread."""
    order, left = deque(sorted(work, key=lambda position: -work[position])), sum(work.values())
    while order and (not allowed or work[order[0]] * threads.count() > left):
        left -= work[order[0]]
        run(order.popleft())
    threads.each(run, order, math.inf)


def require_models(parts: Split, solutions: Sequence[Solution]) -> None:
    for subproblem, solution in zip(parts.subproblems, solutions, strict=True):
        with naming(parts, subproblem):
            if solution.witness is not None:  # of a hard margin that cannot be met, or of w = 0
                raise InputError(f"{solution.reason}.")
            if solution.dual_coef is None:
                raise InputError(f"there is no model, as {solution.reason}.")


def assemble(parts: Split, solutions: Sequence[Solution]) -> Predictor:
    """The machine of one solution for each subproblem."""
    require_models(parts, solutions)
    data, models, terms = parts.data, [*map(model_of, solutions)], []
    is_support = np.zeros(len(data), dtype=bool)
    for subproblem, solution in zip(parts.subproblems, solutions, strict=True):
        assert solution.dual_coef is not None
        own = solution.support
        terms.append((subproblem.rows[own], solution.dual_coef[own]))
        is_support[subproblem.rows[own]] = True
    support = np.flatnonzero(is_support)
    support = support[np.argsort(parts.codes[support], kind="stable")]
    column = np.empty(len(data), dtype=np.intp)
    column[support] = np.arange(len(support))

    classes = 1 if parts.classes is None else len(parts.classes)
    coefficients = np.zeros((classes - 1 if parts.scheme == "ovo" else len(terms), len(support)))
    pairs = sides(classes, "ovo")
    for position, (rows, u) in enumerate(terms):
        line: Any = position
        if parts.scheme == "ovo":
            negative, positive = pairs[position]
            line = np.where(parts.codes[rows] == positive, negative or 0, positive - 1)
        coefficients[line, column[rows]] = u

    space, vectors = data.space, data.X[support]
    weights = (
        np.array([model.vector for model in models]) if isinstance(space, Coordinates) else None
    )
    centre, used = np.zeros(data.X.shape[1]), used_columns(data.X)
    if isinstance(space, Coordinates) and isinstance(data.kernel, Linear):
        centre[slice(None) if used is None else used] = space.origin
        weights = weights if used is None else widened(weights, used, len(centre))
    elif used is None:
        centre = centre_of(data.X, data.sample_weight)
    else:
        centre[used] = centre_of(narrowed(data.X, used), data.sample_weight)
    return Predictor(
        kernel=data.kernel,
        scheme=parts.scheme,
        classes=parts.classes,
        support=support,
        support_counts=np.bincount(parts.codes[support], minlength=classes),
        support_vectors=vectors[:, :0].copy() if isinstance(data.kernel, Precomputed) else vectors,
        coefficients=coefficients,
        centre=centre,
        weights=weights,
        intercepts=np.array([model.intercept for model in models]),
    )


def predictor(parts: Split, solutions: Sequence[Solution]) -> Predictor:
    """`assemble`, but a ν classifier gives f/ρ, whose margin is 1, so that margins can be added."""
    machine, margins = assemble(parts, solutions), []
    if not isinstance(solutions[0].formulation, NuClassification):
        return machine
    for subproblem, solution in zip(parts.subproblems, solutions, strict=True):
        with naming(parts, subproblem):
            margins.append(margin(solution))
    return machine.scaled(1 / np.array(margins))


@contextlib.contextmanager
def naming(parts: Split, subproblem: Subproblem) -> Iterator[None]:
    """Say which subproblem an error is about, if there are several."""
    try:
        yield
    except InputError as error:
        if len(parts.subproblems) == 1:
            raise
        raise InputError(f"for {subproblem.name}, {error}") from None
