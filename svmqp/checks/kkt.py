"""The KKT residuals of a problem that has no band, in its conic form."""

from __future__ import annotations

import math

import numpy as np

from svmqp.core.conic import ConicPoint
from svmqp.linalg.arrays import Floats

_TINY = float(np.finfo(float).tiny)


@np.errstate(all="ignore")
def residual(point: ConicPoint) -> tuple[float, float]:
    """The objective, and the worst of the relative gap and the primal and dual infeasibilities.

    Unlike a band's gap, this is evidence and not a bound: neither point need be feasible.
    """
    problem, x, y, A = point.problem, point.x, point.y, point.problem.A
    Px, slack, objective = problem.P @ x, problem.b - A @ x, problem.value(x)

    primal_miss, dual_miss, complementarity = _cone_residuals(point, slack)
    gradient = Px + problem.q + A.T @ y

    gap = complementarity + np.abs(gradient) @ np.abs(x) + np.abs(y) @ primal_miss
    primal_size = _largest(abs(A) @ np.abs(x), x)
    dual_size = _largest(Px, abs(A).T @ np.abs(y), problem.q)
    worst = max(
        float(gap) / max(abs(objective), _TINY),
        _largest(primal_miss) / max(primal_size, _TINY),
        _largest(gradient) / max(dual_size, _TINY),
        _largest(dual_miss) / max(_largest(y), _TINY),
    )
    return -objective if problem.maximised else objective, math.inf if math.isnan(worst) else worst


def _cone_residuals(point: ConicPoint, slack: Floats) -> tuple[Floats, Floats, float]:
    primal, dual, complementarity, start = np.zeros(len(slack)), np.zeros(len(slack)), 0.0, 0
    for kind, size in point.problem.cones:
        rows = slice(start, start := start + size)
        s, y = slack[rows], point.y[rows]
        if kind == "zero":
            primal[rows] = np.abs(s)
        elif kind == "nonneg":
            primal[rows], dual[rows] = np.maximum(-s, 0), np.maximum(-y, 0)
            complementarity += float(np.abs(s) @ np.abs(y))
        else:
            if kind == "soc":
                misses = np.linalg.norm(s[1:]) - s[0], np.linalg.norm(y[1:]) - y[0]
            else:
                misses = _exp_miss(*s), _exp_miss(y[0] - y[1], -y[0], y[2])
            primal[rows], dual[rows] = max(misses[0], 0), max(misses[1], 0)
            complementarity += abs(float(s @ y))
    return primal, dual, complementarity


def _exp_miss(x: float, y: float, z: float) -> float:
    """An upper bound on the distance to the cone y·exp(x/y) ≤ z."""
    to_boundary_ray = max(x, 0) + abs(y) + max(-z, 0)
    if y <= 0:
        return to_boundary_ray
    raise_z = y * math.exp(min(x / y, 700)) - z
    lower_x = x - y * math.log(z / y) if z > 0 else math.inf
    return min(to_boundary_ray, raise_z, lower_x)


def _largest(*arrays: Floats) -> float:
    return max(float(np.abs(array).max(initial=0)) for array in arrays)
