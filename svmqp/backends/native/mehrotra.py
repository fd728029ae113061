"""One iteration of Mehrotra's primal-dual interior-point method, for linear slack.

Each finite edge is a constraint sign·(f − edge) + ξ − s = 0, with multipliers α for s ≥ 0 and
ν = cost − α for ξ ≥ 0. Eliminating all four leaves the normal equations in x = (w, b).
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svmqp.backends.native.box import Box
from svmqp.backends.native.design_matrix import Design
from svmqp.backends.native.normal_equations import NormalEquations
from svmqp.linalg.arrays import Floats, Indices
from svmqp.linalg.jit import njit

_TO_BOUNDARY = 0.995


@dataclass(frozen=True, eq=False)
class Edges:
    """The finite edges of some rows, in row order."""

    row: Indices
    sign: Floats
    edge: Floats
    cost: Floats

    @classmethod
    def of(cls, box: Box, cost: Floats) -> Edges:
        both = np.column_stack([box.lo, box.hi]).ravel()
        finite = np.flatnonzero(np.isfinite(both))
        return cls(finite // 2, np.where(finite % 2, -1.0, 1.0), both[finite], cost[finite // 2])

    @cached_property
    def _one_each(self) -> bool:
        return bool(self.row[-1] + 1 == len(self.row))

    def from_rows(self, values: Floats) -> Floats:
        return values if self._one_each else values[self.row]

    def to_rows(self, values: Floats) -> Floats:
        return values if self._one_each else np.bincount(self.row, values).astype(np.float64)


class Iteration:
    """The state (x, α, ν, s, ξ) on some rows. The other rows add the constant `held` to Aᵀu."""

    def __init__(
        self, design: Design, edges: Edges, held: Floats, x: Floats, spread: float
    ) -> None:
        """Start at x, with s and ξ at least `spread`, and αs = νξ alike even on a very far edge."""
        self.design, self.edges, self.held, self.x = design, edges, held, x
        self.margin = edges.sign * (edges.from_rows(design.times(x)) - edges.edge)
        s, xi = np.maximum(self.margin, 0) + spread, np.maximum(-self.margin, 0) + spread
        point = np.stack([edges.cost * xi / (s + xi), edges.cost * s / (s + xi), s, xi])
        #: The rows are α, ν, s and ξ.
        self.point = point[0], point[1], point[2], point[3]
        #: The last predictor's Δα.
        self.affine = np.zeros(len(edges.row))
        self.gap = float(point[0] @ point[2] + point[1] @ point[3])
        self._work = np.empty((6, len(edges.row)))

    @property
    def w(self) -> Floats:
        return self.x[: self.design.weights]

    def advance(self) -> float:
        """Take a predictor-corrector step, and return its length."""
        edges, point, (theta, pull, signed, dalpha, ds, dxi) = self.edges, self.point, self._work
        equations, shrinkage = self._predict()
        predicted = _predicted_gap(*point, self.affine, 1 / max(shrinkage, 1))
        if not self.gap > 0:
            return 0.0
        target = (predicted / self.gap) ** 3 * self.gap / (2 * len(theta))
        _correct(*point, self.affine, target, theta, edges.sign, pull, signed, ds, dxi)
        dx, moves = self._direction(equations, signed)
        shrinkage = _complete(*point, theta, pull, moves, dalpha, ds, dxi)
        step = _TO_BOUNDARY / max(shrinkage, _TO_BOUNDARY)
        if step > 0 and np.isfinite(dx).all():
            self.x = self.x + step * dx
            self.gap = _move(*point, self.margin, dalpha, ds, dxi, moves, step)
            return step
        return 0.0

    def predictor(self) -> Floats:
        """The Δα of a pure Newton step from here."""
        self._predict()
        return self.affine

    def _predict(self) -> tuple[NormalEquations, float]:
        theta, pull, signed = self._work[:3]
        _linearise(*self.point, self.margin, self.edges.sign, theta, pull, signed)
        equations = NormalEquations(self.design, self.edges.to_rows(theta))
        _, moves = self._direction(equations, signed)
        return equations, _predict(*self.point[:2], theta, pull, moves, self.affine)

    def _direction(self, equations: NormalEquations, signed: Floats) -> tuple[Floats, Floats]:
        rhs = self.design.transposed(self.edges.to_rows(signed)) + self.held
        rhs[: self.design.weights] -= self.w
        dx = equations.solve(rhs)
        return dx, self.edges.sign * self.edges.from_rows(self.design.times(dx))


_fused = njit(cache=True, fastmath=True, error_model="numpy")


@_fused
def _linearise(
    alpha: Floats, nu: Floats, s: Floats, xi: Floats, margin: Floats, sign: Floats,
    theta: Floats, pull: Floats, signed: Floats,
) -> None:  # fmt: skip
    """Δα = pull − θ·Δmargin for the predictor, and the u = sign·(α + pull) that drives Δx."""
    for k in range(len(s)):
        theta[k] = alpha[k] * nu[k] / (s[k] * nu[k] + xi[k] * alpha[k])
        pull[k] = -theta[k] * margin[k]
        signed[k] = sign[k] * (alpha[k] + pull[k])


@_fused
def _predict(
    alpha: Floats, nu: Floats, theta: Floats, pull: Floats, moves: Floats, affine: Floats
) -> float:
    """The predictor's Δα, and the fastest relative fall. Δs/s = −1 − Δα/α, and likewise Δξ/ξ."""
    fastest = 0.0
    for k in range(len(nu)):
        affine[k] = pull[k] - theta[k] * moves[k]
        of_alpha, of_nu = affine[k] / alpha[k], affine[k] / nu[k]
        fall = abs(of_alpha + 0.5) if abs(of_alpha + 0.5) > abs(of_nu - 0.5) else abs(of_nu - 0.5)
        fastest = fall if fall > fastest else fastest
    return fastest + 0.5


@_fused
def _predicted_gap(
    alpha: Floats, nu: Floats, s: Floats, xi: Floats, affine: Floats, step: float
) -> float:
    gap = 0.0
    for k in range(len(s)):
        change = step * affine[k]
        gap += (alpha[k] + change) * s[k] * (1 - step - change / alpha[k])
        gap += (nu[k] - change) * xi[k] * (1 - step + change / nu[k])
    return max(gap, 0.0)


@_fused
def _correct(
    alpha: Floats, nu: Floats, s: Floats, xi: Floats, affine: Floats, target: float,
    theta: Floats, sign: Floats, pull: Floats, signed: Floats, ds: Floats, dxi: Floats,
) -> None:  # fmt: skip
    """Add centring and the second-order terms to `pull`. Δs and Δξ get their parts of them."""
    for k in range(len(s)):
        per_alpha, per_nu = 1 / alpha[k], 1 / nu[k]
        ds[k] = (target + affine[k] * s[k] * (1 + affine[k] * per_alpha)) * per_alpha
        dxi[k] = (target - affine[k] * xi[k] * (1 - affine[k] * per_nu)) * per_nu
    for k in range(len(s)):
        pull[k] += theta[k] * (ds[k] - dxi[k])
        signed[k] = sign[k] * (alpha[k] + pull[k])


@_fused
def _complete(
    alpha: Floats, nu: Floats, s: Floats, xi: Floats, theta: Floats, pull: Floats, moves: Floats,
    dalpha: Floats, ds: Floats, dxi: Floats,
) -> float:  # fmt: skip
    """The whole direction, and the fastest relative fall along it."""
    fastest = 0.0
    for k in range(len(s)):
        dalpha[k] = pull[k] - theta[k] * moves[k]
    for k in range(len(s)):
        of_alpha, of_nu = dalpha[k] / alpha[k], dalpha[k] / nu[k]
        ds[k] -= s[k] * (1 + of_alpha)
        dxi[k] -= xi[k] * (1 - of_nu)
        first = -of_alpha if -of_alpha > of_nu else of_nu
        of_s, of_xi = -ds[k] / s[k], -dxi[k] / xi[k]
        second = of_s if of_s > of_xi else of_xi
        fall = first if first > second else second
        fastest = fall if fall > fastest else fastest
    return fastest


@_fused
def _move(
    alpha: Floats, nu: Floats, s: Floats, xi: Floats, margin: Floats,
    dalpha: Floats, ds: Floats, dxi: Floats, moves: Floats, step: float,
) -> float:  # fmt: skip
    """Take the step, and return the complementarity gap."""
    primal = (s, ds, step), (xi, dxi, step), (margin, moves, step)
    for values, change, length in (*primal, (alpha, dalpha, step), (nu, dalpha, -step)):
        for k in range(len(values)):
            values[k] += length * change[k]
    gap = 0.0
    for k in range(len(s)):
        gap += alpha[k] * s[k] + nu[k] * xi[k]
    return gap
