"""Squared slack with few features: Newton's method on the primal, with an exact line search.

The objective is piecewise quadratic, so the method ends once it has the right set of rows.
"""

from __future__ import annotations

import numpy as np

from svmqp.backends.native.budget import Budget
from svmqp.backends.native.normal import NormalEquations
from svmqp.backends.native.problem import Iterate, Problem
from svmqp.core.arrays import Floats, Matrix

_MAX_ITERATIONS = 300


def newton(problem: Problem, Phi: Matrix, budget: Budget, start: Floats | None = None) -> Iterate:
    w, b, settled = np.zeros(Phi.shape[1]), 0.0, 0
    if start is not None and start.any():
        w = Phi.T @ start
        edge = np.where(start > 0, problem.box.lo, problem.box.hi)
        b = float(np.median((edge - Phi @ w - problem.ridge * start)[start != 0]))
    f = Phi @ w + b
    u = _coefficients(problem, f)
    for _ in range(_MAX_ITERATIONS):
        if settled == 2 or not budget.step():  # the second settled step refines the first
            break
        equations = NormalEquations(Phi, 2 * problem.cost * (u != 0))
        dw, db = equations.solve(Phi.T @ u - w, u.sum())
        step = _line_search(problem, w, dw, f, Phi @ dw + db)
        w, b = w + step * dw, b + step * db
        f = Phi @ w + b
        previous, u = u, _coefficients(problem, f)
        settled = settled + 1 if np.array_equal(np.sign(previous), np.sign(u)) else 0
    return Iterate(u, w, converged=settled == 2)


def _coefficients(problem: Problem, f: Floats) -> Floats:
    return 2 * problem.cost * (np.clip(f, problem.box.lo, problem.box.hi) - f)


def _line_search(problem: Problem, w: Floats, dw: Floats, f: Floats, df: Floats) -> float:
    """The root of the slope along (dw, df), which is piecewise linear and rising."""
    low, high, step = 0.0, np.inf, 1.0
    for _ in range(60):
        u = _coefficients(problem, f + step * df)
        slope = (w + step * dw) @ dw - u @ df
        curvature = dw @ dw + 2 * (problem.cost * (u != 0)) @ df**2
        if not abs(slope) > 1e-12 * curvature * step:
            break
        low, high = (step, high) if slope < 0 else (low, step)
        step -= slope / curvature
        if not low < step < high:
            step = (low + high) / 2
    return float(step)
