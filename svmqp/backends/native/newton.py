"""Newton's method on the primal with an exact line search, after Keerthi and DeCoste.

It needs a loss with no kink, whose u is clip(slope × s, lower, upper): every term has a ridge, as
with squared slack, or its kink has been rounded off. The loss is piecewise quadratic, so the method
ends once each term is on the right piece.
"""

from __future__ import annotations

import numpy as np

from svmqp.backends.native.design_matrix import DesignMatrix
from svmqp.backends.native.normal_equations import factored
from svmqp.backends.native.problem import Iterate, Problem
from svmqp.backends.native.solve_limits import SolveLimits
from svmqp.linalg.arrays import Floats
from svmqp.linalg.jit import njit

_MAX_ITERATIONS = 300
#: Up to this C‖φ‖², Newton needs few steps from 0. Each later stage raises C by a factor.
_SOFT, _STAGE, _STEPS_PER_STAGE = 1e3, 10, 4


class Newton:
    """The point x = (w, z), its values f, and the u that they imply."""

    def __init__(self, design: DesignMatrix, x: Floats, q: Floats) -> None:
        self._design, self.x, self.f = design, x, design.times(x)
        self._prices = np.concatenate([np.zeros(design.weights), q])
        #: `theta` is the loss's curvature on each term.
        self.u, self.theta = np.empty((2, len(self.f)))

    def set_loss(self, t: Floats, slope: Floats, lower: Floats, upper: Floats) -> None:
        self._loss = t, slope, lower, upper
        self.curved = _coefficients(*self._loss, self.f, self.u, self.theta)

    def step(self, precision: float, every: int = 1) -> Floats:
        """Move to the minimum along Newton's direction, and return the change in f.

        The Hessian comes from one in `every` of the terms that have curvature.
        """
        w = self.x[: self._design.weights]
        gradient = self._design.transposed(self.u) - self._prices
        gradient[: len(w)] -= w
        dx = factored(self._design, _sampled(self.theta, every)).solve(gradient)
        df, dw = self._design.times(dx), dx[: len(w)]
        length = _line_search(
            *self._loss, self.f, df, float(w @ dw + self._prices @ dx), float(dw @ dw), precision
        )
        df *= length
        self.x = self.x + length * dx
        self.f += df
        self.curved = _coefficients(*self._loss, self.f, self.u, self.theta)
        return df


def _sampled(theta: Floats, every: int) -> Floats:
    """One in `every` of the curvatures, scaled up. Any that far outweigh the rest are all kept."""
    if every == 1:
        return theta
    sample, result = np.flatnonzero(theta != 0)[::every], np.zeros(len(theta))
    values = theta[sample]
    result[sample] = every * values
    typical = np.partition(values, len(values) // 2)[len(values) // 2]
    np.copyto(result, theta, where=theta > 100 * every * typical)
    return result


def newton(problem: Problem, design: DesignMatrix, limits: SolveLimits, start: Floats) -> Iterate:
    """Solve a problem whose terms all have a ridge, from the multipliers `start`."""
    terms, x, weights = problem.terms, design.transposed(start), design.weights
    x[weights:] = 0
    if start.any():
        x[weights:] = problem.variables(start, design.times(x) + terms.ridge * start)
    method, slope = Newton(design, x, terms.q), 1 / terms.ridge
    # A nearly hard margin would gain one term a step, so raise the cost to it by stages.
    softness = 1.0
    if not start.any() and np.isfinite([terms.lower, terms.upper]).any():
        softness = float(np.median(slope) * problem.diagonal.mean() / _SOFT)
    while softness > 1:
        method.set_loss(terms.target, slope / softness, terms.lower, terms.upper)
        for _ in range(_STEPS_PER_STAGE):
            if limits.step():
                method.step(precision=1e-3)
        softness /= _STAGE

    def pieces() -> Floats:
        return np.where(method.theta == 0, method.u, np.inf)

    method.set_loss(terms.target, slope, terms.lower, terms.upper)
    settled = 0
    for _ in range(_MAX_ITERATIONS):
        if settled == 2 or not limits.step():  # the second settled step refines the first
            break
        before = pieces()
        method.step(precision=1e-12)
        settled = settled + 1 if np.array_equal(before, pieces()) else 0
    return Iterate(method.u, method.x[:weights], method.x[weights:], converged=settled == 2)


# Bounds may be infinite, which the full set of fast-math flags would assume away.
_fused = njit(cache=True, fastmath={"contract", "reassoc", "nsz"}, error_model="numpy")


@njit(inline="always")
def _term(s: float, slope: float, lower: float, upper: float) -> tuple[float, float]:
    """u and the curvature. It is written without branches, so that the loops vectorise."""
    free = slope * s
    u = free if free < upper else upper
    u = u if u > lower else lower
    return u, slope if (free > lower) & (free < upper) else 0.0


@_fused
def _coefficients(
    t: Floats, slope: Floats, lower: Floats, upper: Floats, f: Floats, u: Floats, theta: Floats
) -> int:
    """Fill u and theta, and count the terms that have curvature."""
    curved = 0
    for r in range(len(f)):
        u[r], theta[r] = _term(t[r] - f[r], slope[r], lower[r], upper[r])
        curved += theta[r] != 0
    return curved


@_fused
def _line_search(
    t: Floats, slope: Floats, lower: Floats, upper: Floats, f: Floats, df: Floats,
    first_slope: float, dw_dw: float, precision: float,
) -> float:  # fmt: skip
    """The root of the derivative along a direction, which is piecewise linear and rising."""
    low, high, step, steepest = 0.0, np.inf, 1.0, abs(first_slope)
    for _ in range(60):
        derivative, curvature = first_slope + step * dw_dw, dw_dw
        for r in range(len(f)):
            u, theta = _term(t[r] - (f[r] + step * df[r]), slope[r], lower[r], upper[r])
            derivative -= u * df[r]
            curvature += theta * df[r] * df[r]
        steepest = max(steepest, abs(derivative))
        # Where the loss has become flat, the derivative is only rounding.
        if not abs(derivative) > max(precision * curvature * step, 1e-14 * steepest):
            break
        low, high = (step, high) if derivative < 0 else (low, step)
        step -= derivative / curvature
        if not low < step < high:
            step = (low + high) / 2 if high < np.inf else 4 * low
    return step
