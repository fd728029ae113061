"""Linear slack with few features: Mehrotra's primal-dual interior-point method.

Each finite edge is a constraint sign·(f − edge) + ξ − s = 0, with multipliers α for s ≥ 0 and
ν = cost − α for ξ ≥ 0. Eliminating all four leaves the normal equations in (w, b).
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from svmqp.backends.native.budget import Budget
from svmqp.backends.native.normal import NormalEquations
from svmqp.backends.native.problem import Iterate, Problem
from svmqp.core.arrays import Floats, Matrix

_MAX_ITERATIONS = 200
_GAP = 1e-11
_TO_BOUNDARY = 0.995


class _Point(NamedTuple):
    """An iterate or a direction."""

    w: Floats
    b: float
    alpha: Floats
    nu: Floats
    s: Floats
    xi: Floats

    def moved(self, direction: _Point, step: float) -> _Point:
        return _Point._make(x + step * dx for x, dx in zip(self, direction, strict=True))  # type: ignore[operator]

    def longest_step(self, direction: _Point) -> float:
        """The largest step that keeps α, ν, s and ξ at 0 or more."""
        shrinkage = max(-(dx / x).min() for x, dx in zip(self[2:], direction[2:], strict=True))
        return float(1 / max(shrinkage, 1e-300))

    @property
    def complementarity(self) -> float:
        return float(self.alpha @ self.s + self.nu @ self.xi)


def interior_point(problem: Problem, Phi: Matrix, budget: Budget) -> Iterate:
    """Solve with the features `Phi`, and put each u on the bound that it is heading for."""
    edges = _Edges(problem)
    point = edges.start(Phi.shape[1])
    affine, infeasibility = None, 1.0
    for _ in range(_MAX_ITERATIONS):
        if not budget.step():
            return Iterate(edges.coefficients(point.alpha), point.w)
        system = _Linearisation(edges, Phi, point)
        affine = system.direction(-point.alpha * point.s, -point.nu * point.xi)
        gap = point.complementarity
        objective = point.w @ point.w / 2 + edges.cost @ point.xi
        if gap <= _GAP * objective and (infeasibility <= 1e-8 or gap <= _GAP**1.5 * objective):
            break
        predicted = point.moved(affine, min(point.longest_step(affine), 1)).complementarity
        target = (predicted / gap) ** 3 * gap / (2 * len(point.s))
        direction = system.direction(
            target - point.alpha * point.s - affine.alpha * affine.s,
            target - point.nu * point.xi - affine.nu * affine.xi,
        )
        step = min(_TO_BOUNDARY * point.longest_step(direction), 1)
        if not step > 1e-10:
            break
        point, infeasibility = point.moved(direction, step), infeasibility * (1 - step)

    # Tapia's indicators: of two complementary variables, the one that vanishes shrinks faster.
    assert affine is not None
    vanishes = affine.alpha / point.alpha < affine.s / point.s
    saturates = affine.nu / point.nu < affine.xi / point.xi
    alpha = np.where(vanishes, 0, point.alpha)
    alpha = np.where(saturates & (~vanishes | (point.nu < point.alpha)), edges.cost, alpha)
    return Iterate(edges.coefficients(alpha), point.w)


class _Edges:
    """The band's finite edges, one constraint each."""

    def __init__(self, problem: Problem) -> None:
        box = problem.box
        low, high = np.flatnonzero(box.lo > -np.inf), np.flatnonzero(box.hi < np.inf)
        self.size = problem.size
        self.row = np.concatenate([low, high])
        self.sign = np.concatenate([np.ones(len(low)), -np.ones(len(high))])
        self.edge = np.concatenate([box.lo[low], box.hi[high]])
        self.cost = problem.cost[self.row]

    def start(self, width: int) -> _Point:
        """A centred point at f = 0, where even a very far edge has the same complementarity."""
        margin = -self.sign * self.edge
        s, xi = np.maximum(margin, 0) + 1, np.maximum(-margin, 0) + 1
        return _Point(
            np.zeros(width), 0, self.cost * xi / (s + xi), self.cost * s / (s + xi), s, xi
        )

    def by_row(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.row, values, self.size), dtype=np.float64)

    def coefficients(self, alpha: Floats) -> Floats:
        return self.by_row(self.sign * alpha)


@dataclass
class _Linearisation:
    """The KKT conditions linearised at one point, factored once for two directions."""

    edges: _Edges
    Phi: Matrix
    point: _Point

    def __post_init__(self) -> None:
        edges, (w, b, alpha, nu, s, xi) = self.edges, self.point
        self.residual = edges.sign * ((self.Phi @ w + b)[edges.row] - edges.edge) + xi - s
        self.theta = 1 / (s / alpha + xi / nu)
        self.equations = NormalEquations(self.Phi, edges.by_row(self.theta))

    def direction(self, for_s: Floats, for_xi: Floats) -> _Point:
        """The Newton direction that changes αs by `for_s` and νξ by `for_xi`."""
        edges, (w, _, alpha, nu, s, xi) = self.edges, self.point
        pull = self.theta * (for_s / alpha - for_xi / nu - self.residual)
        u = edges.coefficients(alpha + pull)
        dw, db = self.equations.solve(self.Phi.T @ u - w, u.sum())
        dalpha = pull - self.theta * edges.sign * (self.Phi @ dw + db)[edges.row]
        ds, dxi = (for_s - s * dalpha) / alpha, (for_xi + xi * dalpha) / nu
        return _Point(dw, db, dalpha, -dalpha, ds, dxi)
