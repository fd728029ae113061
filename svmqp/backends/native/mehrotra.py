"""Mehrotra's predictor-corrector interior-point method, on the dual's box.

Each finite bound on a u has a distance from it and a multiplier, which for a hinge are α and the
margin's surplus, or C − α and the slack ξ. One iteration:

1. Eliminate the distances, the multipliers and u, which leaves the normal equations in x = (w, z).
2. Solve them for the predictor, a Newton step towards distance × multiplier = 0.
3. From how far that gets, choose a common target for those products, and solve again.
4. Step most of the way to the boundary.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from svmqp.backends.native.design_matrix import DesignMatrix
from svmqp.backends.native.normal_equations import Equations, factored
from svmqp.core.terms import Terms
from svmqp.linalg.arrays import Floats

_TO_BOUNDARY = 0.995
#: An equality has no bound to give its u any curvature, so each step lends it this much.
_PROXIMAL = 1e-9


class Direction(NamedTuple):
    x: Floats
    f: Floats
    u: Floats
    #: The changes in the distances and the multipliers, each as a share of its present value.
    distance: Floats
    multiplier: Floats

    @property
    def fastest_fall(self) -> float:
        return -float(min(self.distance.min(initial=0), self.multiplier.min(initial=0)))


class Mehrotra:
    """The state on some terms. The other terms, and q, add the constant `held` to Aᵀu."""

    def __init__(
        self, terms: Terms, design: DesignMatrix, held: Floats, x: Floats, spread: float
    ) -> None:
        """Start at x, with multipliers of at least `spread`, and products of about one size."""
        self.terms, self._design, self._held, self.x = terms, design, held, x
        self.s = terms.target - design.times(x)
        below, above = (np.flatnonzero(np.isfinite(each)) for each in (terms.lower, terms.upper))
        #: For each finite bound: its term, +1 if it is a lower one and else −1, and its value.
        self._term = np.concatenate([below, above])
        self._side = np.repeat([1.0, -1.0], [len(below), len(above)])
        self._bound = np.concatenate([terms.lower[below], terms.upper[above]])

        curved, size = terms.ridge > 0, _typical_u(terms)
        self.u, self.distance, self.multiplier = self._first_point(spread, size)
        equality = np.isinf(terms.lower) & np.isinf(terms.upper) & ~curved
        self._curvature = terms.ridge + equality * (_PROXIMAL * spread / size)

    def _first_point(self, spread: float, size: float) -> tuple[Floats, Floats, Floats]:
        terms, term, curved = self.terms, self._term, self.terms.ridge > 0
        u = np.divide(self.s, terms.ridge, out=np.zeros(len(terms)), where=curved)
        u = np.clip(u, terms.lower, terms.upper)
        # How hard each term is pushed against each of its bounds, or with a minus sign, away.
        push = -self._side * (self.s - terms.ridge * u)[term]
        multiplier = np.maximum(push, 0) + spread
        opposite = np.maximum(-push, 0) + spread
        box = (terms.upper - terms.lower)[term]
        in_box = box * opposite / (multiplier + opposite)
        sizes = np.divide(spread, terms.ridge, out=np.full(len(terms), size), where=curved)
        on_half_line = np.abs(u[term] - self._bound) + sizes[term] * spread / multiplier
        distance = np.where(np.isfinite(box), in_box, on_half_line)
        u[term] = self._bound + self._side * distance
        return u, distance, multiplier

    @property
    def w(self) -> Floats:
        return self.x[: self._design.weights]

    @property
    def z(self) -> Floats:
        return self.x[self._design.weights :]

    @property
    def gap(self) -> float:
        return float(self.distance @ self.multiplier)

    def advance(self) -> float:
        """Take a predictor-corrector step, and return its length."""
        theta, equations = self._linearise()
        direction = self._direction(theta, equations, None)
        products = self.distance * self.multiplier
        if len(products):
            gap, step = products.sum(), 1 / max(direction.fastest_fall, 1)
            if not gap > 0:
                return 0.0
            predicted = products @ (
                (1 + step * direction.distance) * (1 + step * direction.multiplier)
            )
            target = (predicted / gap) ** 3 * gap / len(products)
            aims = target / products - direction.distance * direction.multiplier
            direction = self._direction(theta, equations, aims)
        step = _TO_BOUNDARY / max(direction.fastest_fall, _TO_BOUNDARY)
        if not (step > 0 and np.isfinite(direction.x).all()):
            return 0.0
        self.x = self.x + step * direction.x
        self.s -= step * direction.f
        self.u += step * direction.u
        self.distance *= 1 + step * direction.distance
        self.multiplier *= 1 + step * direction.multiplier
        return step

    def rounded_u(self) -> Floats:
        """u on each bound whose distance the predictor would halve (Tapia's indicator)."""
        vanishing = self._direction(*self._linearise(), None).distance < -0.5
        u = self.u.copy()
        u[self._term[vanishing]] = self._bound[vanishing]
        return np.clip(u, self.terms.lower, self.terms.upper)

    def _linearise(self) -> tuple[Floats, Equations]:
        theta = 1 / (self._curvature + self._by_term(self.multiplier / self.distance))
        return theta, factored(self._design, theta)

    def _direction(self, theta: Floats, equations: Equations, aims: Floats | None) -> Direction:
        """Newton's step, where `aims` holds each product's target as a share of its value."""
        pull = self.s - self.terms.ridge * self.u
        if aims is not None:
            pull += self._by_term(self._side * self.multiplier * aims)
        du, dx, df = theta * pull, np.zeros(len(self.x)), np.zeros(len(pull))
        for _ in range(equations.passes):  # any after the first are iterative refinement
            left = self._design.transposed(self.u + du) + self._held
            left[: len(self.w)] -= self.w + dx[: len(self.w)]
            step = equations.solve(left)
            moves = self._design.times(step)
            dx, df, du = dx + step, df + moves, du - theta * moves
        distance = self._side * du[self._term] / self.distance
        multiplier = -1 - distance if aims is None else aims - 1 - distance
        return Direction(dx, df, du, distance, multiplier)

    def _by_term(self, values: Floats) -> Floats:
        return np.bincount(self._term, values, len(self.u)).astype(np.float64, copy=False)


def _typical_u(terms: Terms) -> float:
    """The usual width of a box. If there is none, the size that q asks of each u."""
    box = terms.upper - terms.lower
    if np.isfinite(box).any():
        return float(np.median(box[np.isfinite(box)])) or 1.0
    return float(np.abs(terms.q).sum() / len(terms)) or 1.0
