"""Newton's method on the primal, for a loss that is quadratic in the miss up to a cap on u.

With no cap that is squared slack, and the method ends once it has the right set of rows. With a cap
it is linear slack with its corner rounded, which shows cheaply where each row will end.
"""

from __future__ import annotations

import numpy as np

from svmqp.backends.native.design_matrix import Design
from svmqp.backends.native.normal_equations import NormalEquations
from svmqp.backends.native.problem import Iterate, Problem
from svmqp.backends.native.solve_limits import SolveLimits
from svmqp.linalg.arrays import Floats
from svmqp.linalg.jit import njit

_MAX_ITERATIONS = 300
#: Up to this C‖φ‖², Newton needs few steps from 0. Each later stage raises C by a factor.
_SOFT, _STAGE, _STEPS_PER_STAGE = 1e3, 10, 4


class Newton:
    """The point x = (w, b), its values f, and the u = clip(slope × miss, ±cap) that they imply."""

    def __init__(self, design: Design, x: Floats, held: Floats | None = None) -> None:
        """`held` is a constant added to Aᵀu, which takes held·x off the objective."""
        self._design, self.x, self.f = design, x, design.times(x)
        self._held = np.zeros(len(x)) if held is None else held
        #: `theta` is the loss's curvature on each row.
        self.u, self.theta = np.empty((2, len(self.f)))

    def set_loss(self, lo: Floats, hi: Floats, slope: Floats, cap: Floats) -> None:
        self._loss = lo, hi, slope, cap
        self.curved = _coefficients(*self._loss, self.f, self.u, self.theta)

    def step(self, precision: float, every: int = 1) -> Floats:
        """Move to the minimum along Newton's direction, and return the change in f.

        The Hessian comes from one in `every` of the rows that have curvature.
        """
        theta, w = self.theta, self.x[: self._design.weights]
        if every > 1:
            theta, sample = np.zeros(len(theta)), np.flatnonzero(theta != 0)[::every]
            theta[sample] = every * self.theta[sample]
        gradient = self._design.transposed(self.u) + self._held
        gradient[: len(w)] -= w
        dx = NormalEquations(self._design, theta).solve(gradient)
        df, dw = self._design.times(dx), dx[: len(w)]
        length = _line_search(
            *self._loss, self.f, df, float(w @ dw - self._held @ dx), float(dw @ dw), precision
        )
        df *= length
        self.x = self.x + length * dx
        self.f += df
        self.curved = _coefficients(*self._loss, self.f, self.u, self.theta)
        return df


def newton(problem: Problem, design: Design, limits: SolveLimits, start: Floats) -> Iterate:
    """Solve for squared slack, from the coefficients `start`."""
    box, x, settled = problem.box, design.transposed(start), 0
    x[-1] = 0
    if start.any():
        edge = np.where(start > 0, box.lo, box.hi)
        x[-1] = np.median((edge - design.times(x) - problem.ridge * start)[start != 0])
    method = Newton(design, x)
    slope, no_cap = 2 * problem.cost, np.full(problem.size, np.inf)
    # A nearly hard margin would gain one row a step, so raise the cost to it by stages.
    softness = 1.0 if start.any() else float(np.median(slope) * problem.diagonal.mean() / _SOFT)
    while softness > 1:
        method.set_loss(box.lo, box.hi, slope / softness, no_cap)
        for _ in range(_STEPS_PER_STAGE):
            if limits.step():
                method.step(precision=1e-3)
        softness /= _STAGE
    method.set_loss(box.lo, box.hi, slope, no_cap)
    for _ in range(_MAX_ITERATIONS):
        if settled == 2 or not limits.step():  # the second settled step refines the first
            break
        sides = np.sign(method.u)
        method.step(precision=1e-12)
        settled = settled + 1 if np.array_equal(sides, np.sign(method.u)) else 0
    return Iterate(method.u, method.x[:-1], converged=settled == 2)


# Edges and caps may be infinite, which the full set of fast-math flags would assume away.
_fused = njit(cache=True, fastmath={"contract", "reassoc", "nsz"}, error_model="numpy")


@njit(inline="always")
def _row(lo: float, hi: float, slope: float, cap: float, f: float) -> tuple[float, float]:
    inside = f if f > lo else lo
    free = slope * ((inside if inside < hi else hi) - f)
    u = free if free < cap else cap
    u = u if u > -cap else -cap
    return u, slope if (u == free) & (u != 0) else 0.0


@_fused
def _coefficients(
    lo: Floats, hi: Floats, slope: Floats, cap: Floats, f: Floats, u: Floats, theta: Floats
) -> int:
    """Fill u and theta, and count the rows that have curvature."""
    curved = 0
    for i in range(len(f)):
        u[i], theta[i] = _row(lo[i], hi[i], slope[i], cap[i], f[i])
        curved += theta[i] != 0
    return curved


@_fused
def _line_search(
    lo: Floats, hi: Floats, slope: Floats, cap: Floats, f: Floats, df: Floats,
    w_dw: float, dw_dw: float, precision: float,
) -> float:  # fmt: skip
    """The root of the derivative along a direction, which is piecewise linear and rising."""
    low, high, step = 0.0, np.inf, 1.0
    for _ in range(60):
        derivative, curvature = w_dw + step * dw_dw, dw_dw
        for i in range(len(f)):
            u, theta = _row(lo[i], hi[i], slope[i], cap[i], f[i] + step * df[i])
            derivative -= u * df[i]
            curvature += theta * df[i] * df[i]
        if not abs(derivative) > precision * curvature * step:
            break
        low, high = (step, high) if derivative < 0 else (low, step)
        step -= derivative / curvature
        if not low < step < high:
            step = (low + high) / 2 if high < np.inf else 4 * low
    return step
