"""Solve every subproblem, and gather the solutions into one machine."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from svmqp.core import threads, validation
from svmqp.core.backend import Backend
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.core.kernels import Linear, Precomputed
from svmqp.core.solution import Solution, model_of
from svmqp.core.space import Coordinates, _centre
from svmqp.machines.machine import Machine
from svmqp.machines.subproblems import Scheme, Split, Subproblem, sides, split
from svmqp.runner import solve


def fit(
    formulation: Formulation,
    data: Dataset,
    *,
    multiclass: Scheme | None,
    backend: str | Backend = "auto",
    tol: float = 1e-8,
    time_limit: float | None = None,
    n_jobs: int | None = None,
    start: Sequence[Solution] | None = None,
) -> tuple[tuple[Solution, ...], Machine]:
    """`split`, `solve_each` and `assemble`. `multiclass` is None for a regression or one class.

    A solution that misses `tol` is used all the same, so look at each one's status. One with no
    point at all, such as an infeasible hard margin, raises `InputError`.
    """
    parts = split(data, multiclass)
    solutions = solve_each(
        formulation,
        parts,
        backend=backend,
        tol=tol,
        time_limit=time_limit,
        n_jobs=n_jobs,
        start=start,
    )
    return solutions, assemble(parts, solutions)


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
    deadline = time.perf_counter() + validation.time_limit(time_limit)

    def one(position: int) -> Solution:
        left = max(deadline - time.perf_counter(), 1e-9)
        with naming(parts, subproblems[position]):
            return solve(
                formulation,
                subproblems[position].data,
                backend=backend,
                tol=tol,
                time_limit=left,
                options=options,
                start=None if start is None else start[position],
            )

    work = [len(subproblem.rows) ** 2 for subproblem in subproblems]
    waiting, solved = sorted(range(len(work)), key=lambda i: -work[i]), {}
    with threads.limited(n_jobs):
        # More than one thread's share of what is left gets all the threads to itself.
        while waiting and work[waiting[0]] * threads.count() > sum(work[i] for i in waiting):
            position = waiting.pop(0)
            solved[position] = one(position)
        # CVXPY is not safe to call from several threads.
        shared = math.inf if backend in ("auto", "native") else 0
        solved.update(zip(waiting, threads.each(one, waiting, shared), strict=True))
    return tuple(solved[position] for position in range(len(work)))


def assemble(parts: Split, solutions: Sequence[Solution]) -> Machine:
    """The machine of one solution for each subproblem."""
    data, models, terms = parts.data, [], []
    for subproblem, solution in zip(parts.subproblems, solutions, strict=True):
        with naming(parts, subproblem):
            models.append(model_of(solution))
        assert solution.dual_coef is not None
        terms.append((subproblem.rows[solution.support], solution.dual_coef[solution.support]))
    support = np.unique(np.concatenate([rows for rows, _ in terms]))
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
    explicit = isinstance(space, Coordinates)
    if isinstance(space, Coordinates) and isinstance(data.kernel, Linear):
        centre = space.origin
    else:
        centre = _centre(data.X, data.sample_weight)
    return Machine(
        kernel=data.kernel,
        scheme=parts.scheme,
        classes=parts.classes,
        support=support,
        support_counts=np.bincount(parts.codes[support], minlength=classes),
        support_vectors=vectors[:, :0].copy() if isinstance(data.kernel, Precomputed) else vectors,
        coefficients=coefficients,
        centre=centre,
        weights=np.array([model.vector for model in models]) if explicit else None,
        intercepts=np.array([model.intercept for model in models]),
    )


@contextlib.contextmanager
def naming(parts: Split, subproblem: Subproblem) -> Iterator[None]:
    """Say which subproblem an error is about, if there are several."""
    try:
        yield
    except InputError as error:
        if len(parts.subproblems) == 1:
            raise
        raise InputError(f"for {subproblem.name}, {error}") from None
