"""Fit an indefinite kernel to a stationary point, as LIBSVM does. No gap can bound its error.

A formulation needs a `terms` method for this. With squared slack or an infinite C there may be no
stationary point, which is an error.
"""

from __future__ import annotations

import math

from svmqp.core import validation
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.feature_space import InnerProducts
from svmqp.core.formulation import Formulation
from svmqp.core.kernels import describe
from svmqp.core.solution import DecisionFunction, Solution
from svmqp.linalg.jit import clock
from svmqp.multiclass import Split, naming


def is_convex(formulation: Formulation, parts: Split) -> bool:
    """Whether the kernel is convex on the u that the formulation allows."""
    space = parts.data.space
    if parts.data.is_semidefinite:
        return True
    assert isinstance(space, InnerProducts)
    if space.indefinite:
        return False
    first = parts.subproblems[0]
    with naming(parts, first):
        terms = formulation.terms(first.data)
    return terms is not None and terms.sums_to_zero


def solve_each(
    formulation: Formulation, parts: Split, tol: float, steps: float | None, seconds: float | None
) -> tuple[Solution, ...]:
    """A stationary point of each subproblem. Each has an equal share of the time that is left."""
    validation.positive("tol", tol)
    deadline = clock() + validation.time_limit(seconds)
    solutions: list[Solution] = []
    for subproblem in parts.subproblems:
        share = (deadline - clock()) / (len(parts.subproblems) - len(solutions))
        with naming(parts, subproblem):
            solutions.append(_solve(formulation, subproblem.data, tol, steps, share))
        subproblem.release()
    return tuple(solutions)


def _solve(
    formulation: Formulation, data: Dataset, tol: float, steps: float | None, seconds: float
) -> Solution:
    from svmqp.estimators._stationary_point import stationary_point

    started, space, terms = clock(), data.space, formulation.terms(data)
    assert isinstance(space, InnerProducts)
    trouble = f"the {describe(data.kernel)} is indefinite, so the problem is not convex"
    remedy = "use a positive semidefinite kernel, such as 'rbf'"
    if terms is None or terms.features is not None or terms.groups is None or terms.power != 2:
        raise InputError(f"{trouble}, and {formulation.label} cannot be fitted with it; {remedy}.")

    K = space.uncentred_rows(slice(None))
    most_steps = int(steps or 100_000 + 1_000 * len(terms))
    point = stationary_point(terms, K, tol, most_steps, started + seconds)
    if point is None:
        raise InputError(f"{trouble}, and has no bound; {remedy}, or linear slack and a finite C.")

    coefficients = terms.by_row(point.u, len(data))
    b = float(terms.intercept.sign * point.z[terms.intercept.column]) if terms.intercept else 0.0
    intercept, fitted = b + space.shift(coefficients), K @ coefficients + b
    reached = (
        "is only a stationary point" if point.converged else "stopped short of a stationary point"
    )
    return Solution(
        formulation=formulation,
        data=data,
        status="inaccurate" if point.converged else "limit",
        reason=f"{trouble}, and the fit {reached}; for an optimum, {remedy}",
        tol=tol,
        gap=math.nan,
        b=b,
        b_interval=(b, b),
        dual_coef=coefficients,
        variables=dict(zip(terms.names, point.z.tolist(), strict=True)),
        backend="native",
        backend_status="stationary" if point.converged else "stopped",
        options={"max_iter": most_steps},
        iterations=point.steps,
        timings={"build": 0.0, "solve": clock() - started, "check": 0.0},
        _model=DecisionFunction(coefficients, intercept, b, fitted, math.nan),
    )
