"""Search for a ray that shows a conic problem to be infeasible or unbounded.

Some solvers return no such ray, and others never notice that there is no optimum. Clarabel's
homogeneous embedding does both, so it does this search for all of them.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import clarabel
import numpy as np
from scipy import sparse

from svmqp.core.conic import ConeKind, ConicProblem, FarkasRay, UnboundedRay
from svmqp.linalg.arrays import Floats

_TOLERANCE = 1e-12


def find_rays(problem: ConicProblem, deadline: float) -> Iterator[FarkasRay | UnboundedRay]:
    """Solve the linear constraints, all the constraints, and the problem. Each may give a ray.

    The linear constraints go first because their ray is exactly 0 on the other cones.
    """
    linear_rows = problem.rows_in("zero") + problem.rows_in("nonneg")
    constraints = replace(problem, P=sparse.csr_array(problem.P.shape), q=np.zeros_like(problem.q))
    if 0 < linear_rows < len(problem.b):
        A, b = problem.A[:linear_rows], problem.b[:linear_rows]
        solved, _, y = _solve(replace(constraints, A=A, b=b, cones=problem.cones[:2]), deadline)
        if not solved:
            yield FarkasRay(problem, np.pad(y, (0, len(problem.b) - linear_rows)))

    solved, feasible_x, y = _solve(constraints, deadline)
    if not solved:
        yield FarkasRay(problem, y)
    solved, direction, _ = _solve(problem, deadline)
    if not solved:
        yield UnboundedRay(problem, feasible_x, direction)


def _solve(problem: ConicProblem, deadline: float) -> tuple[bool, Floats, Floats]:
    """Whether Clarabel found an optimum, and its x and y. If it did not, one may be a ray."""
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.time_limit = max(deadline - time.perf_counter(), 1e-3)
    settings.tol_feas = _TOLERANCE
    cones = [_cone(kind, rows) for kind, rows in problem.cones if rows]

    # Clarabel limits its own scaling to factors of 1e4, so give each column a largest entry of 1.
    largest = np.zeros(len(problem.q))
    np.maximum.at(largest, problem.A.indices, np.abs(problem.A.data))
    units = sparse.diags_array(1 / np.where(largest > 0, largest, 1))
    P, A = sparse.triu(units @ problem.P @ units, format="csc"), (problem.A @ units).tocsc()
    result = clarabel.DefaultSolver(P, units @ problem.q, A, problem.b, cones, settings).solve()
    return str(result.status) == "Solved", units @ np.array(result.x), np.array(result.z)


def _cone(kind: ConeKind, rows: int) -> Any:
    if kind == "zero":
        return clarabel.ZeroConeT(rows)
    if kind == "nonneg":
        return clarabel.NonnegativeConeT(rows)
    if kind == "soc":
        return clarabel.SecondOrderConeT(rows)
    return clarabel.ExponentialConeT()
