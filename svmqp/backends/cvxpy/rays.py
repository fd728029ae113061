"""Search for a ray that shows a conic problem to be infeasible or unbounded.

Some solvers return no such ray, and others never notice that there is no optimum. Clarabel's
homogeneous embedding does both, so it does this search for all of them.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import clarabel
import numpy as np
from scipy import sparse

from svmqp.core.backend import Answer, Backend, Task
from svmqp.core.conic import ConeKind, ConicProblem, FarkasRay, UnboundedRay
from svmqp.linalg.arrays import Floats

_TOLERANCE = 1e-12


@dataclass(frozen=True, eq=False)
class RaySearch(Backend):
    """Answers only with signs that `problem`, the task's standard form, has no optimum."""

    problem: ConicProblem

    def answers(self, task: Task) -> Iterator[Answer]:
        return ray_answers(self.problem, Answer(outcome="infeasible"), task.deadline)


def ray_answers(problem: ConicProblem, ended: Answer, deadline: float) -> Iterator[Answer]:
    """An answer for each sign that there is no optimum, with the solver's words from `ended`."""
    for ray in find_rays(problem, deadline):
        yield Answer(
            conic_ray=ray,
            status=ended.status,
            outcome=ended.outcome,
            iterations=ended.iterations,
            options=ended.options,
        )


def find_rays(problem: ConicProblem, deadline: float) -> Iterator[FarkasRay | UnboundedRay]:
    """Solve the linear constraints, then all the constraints, then those on a direction.

    The linear constraints go first because their ray is exactly 0 on the other cones.
    """
    linear_rows = problem.rows_in("zero") + problem.rows_in("nonneg")
    if 0 < linear_rows < len(problem.b):
        A, b = problem.A[:linear_rows], problem.b[:linear_rows]
        solved, _, y = _feasibility(replace(problem, A=A, b=b, cones=problem.cones[:2]), deadline)
        if not solved:
            yield FarkasRay(problem, np.pad(y, (0, len(problem.b) - linear_rows)))

    solved, feasible_x, y = _feasibility(problem, deadline)
    if not solved:
        yield FarkasRay(problem, y)
    if problem.q.any():
        _, direction, _ = _feasibility(_directions(problem), deadline)
        yield UnboundedRay(problem, feasible_x, direction)


def _directions(problem: ConicProblem) -> ConicProblem:
    """The constraints on a direction d of endless descent: q·d < 0, Pd = 0 and −Ad in the cones."""
    P, q = problem.P, problem.q
    curved = P[abs(P).sum(axis=1) > 0]
    A = sparse.vstack([sparse.csr_array([q / np.abs(q).max()]), curved, problem.A], format="csr")
    b = np.concatenate([[-1], np.zeros(curved.shape[0]), np.where(problem.b == np.inf, np.inf, 0)])
    equalities = 1 + curved.shape[0] + problem.rows_in("zero")
    cones = (("zero", equalities), *problem.cones[1:])
    return replace(problem, A=A, b=b, cones=cones)


def _feasibility(problem: ConicProblem, deadline: float) -> tuple[bool, Floats, Floats]:
    """Ignoring the objective: whether there is a feasible x, that x, and otherwise a ray y."""
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.time_limit = max(deadline - time.perf_counter(), 1e-3)
    settings.tol_feas = _TOLERANCE
    cones = [_cone(kind, rows) for kind, rows in problem.cones if rows]

    # Clarabel limits its own scaling to factors of 1e4, so give each column a largest entry of 1.
    largest = np.zeros(len(problem.q))
    np.maximum.at(largest, problem.A.indices, np.abs(problem.A.data))
    units = sparse.diags_array(1 / np.where(largest > 0, largest, 1))
    A = (problem.A @ units).tocsc()
    P, q = sparse.csc_array(problem.P.shape), np.zeros(len(problem.q))
    result = clarabel.DefaultSolver(P, q, A, problem.b, cones, settings).solve()
    return str(result.status) == "Solved", units @ np.array(result.x), np.array(result.z)


def _cone(kind: ConeKind, rows: int) -> Any:
    if kind == "zero":
        return clarabel.ZeroConeT(rows)
    if kind == "nonneg":
        return clarabel.NonnegativeConeT(rows)
    if kind == "soc":
        return clarabel.SecondOrderConeT(rows)
    return clarabel.ExponentialConeT()
