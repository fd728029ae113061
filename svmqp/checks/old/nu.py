"""The duality gap of a claimed solution of a ν form.

The lo edges see the intercept p = b + δ and the hi edges q = b − δ, so given w, each is a quantile
of its own. With the edges moved out by δ, P − D is that of a plain band, plus δ times whatever Σ|u|
falls short of the price.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from svmqp.checks import products
from svmqp.checks.old.gap import FLOOR, SAFETY, Certificate, dual_value, repaired
from svmqp.checks.old.intercept import Widening, decision_error, widening
from svmqp.checks.old.witness import cancels
from svmqp.checks.products import Vector
from svmqp.core.band import Band, NuBand
from svmqp.core.feature_space import Coordinates, Space
from svmqp.linalg.arrays import EPS, Floats


def certificate(band: NuBand, space: Space, u: Floats, w: Floats | None = None) -> Certificate:
    """Judge the coefficients `u`, and the solver's own `w` where the space has coordinates."""
    centred = replace(band, lo=band.lo - band.centre, hi=band.hi - band.centre)
    u = repaired(band, u)
    v = combination(band, space, u)
    longest = float(np.sqrt(space.diagonal) @ np.abs(u))
    small = not band.tube and v.squared_norm <= 1e-12 * longest**2
    if small and cancels(space, u / band.total, v * (1 / band.total)):  # so w = 0 is optimal
        zero = products.vector(space, np.zeros(len(v.entries)))
        return replace(_Pair(centred, space, zero, u, v).certificate(max(1, longest**2)), witness=u)
    own = products.vector(space, w) if w is not None and isinstance(space, Coordinates) else v
    result = _Pair(centred, space, own, u, v).certificate()

    # Interior-point solvers leave dust on every row. Sweep it from the rows proven inactive.
    settled, f = centred.at(result.widening), own.g + result.b
    room = np.minimum(f - settled.lo, settled.hi - f)
    g_error = result.w_error * np.sqrt(space.diagonal)
    if u[room > g_error].any():
        u = repaired(band, np.where(room > decision_error(centred, own.g, g_error), 0, u))
        result = _Pair(centred, space, own, u, combination(band, space, u)).certificate()
    return result.shifted(band.centre)


def combination(band: Band, space: Space, u: Floats) -> Vector:
    """Σ u_i φ_i. With one class Σu is not 0, so the origin does not drop out."""
    v = products.combination(space, u)
    if isinstance(band, NuBand) and band.one_sided and isinstance(space, Coordinates):
        return products.vector(space, v.entries + band.total * space.origin)
    return v


@dataclass(frozen=True, eq=False)
class _Pair:
    """A primal vector w and a feasible u, on a band whose centre is 0."""

    band: NuBand
    space: Space
    w: Vector
    u: Floats
    v: Vector

    def certificate(self, size: float | None = None) -> Certificate:
        band, w = self.band, self.w
        found = widening(band, w.g)
        f = w.g + found.b
        noise = w.noise + EPS / 2 * (np.abs(w.g) + (np.abs(f) + abs(found.delta)) * (w.g != 0))
        loss, difference = self._values(found, noise, 1)
        primal = w.squared_norm / 2 + loss + band.price * self._priced(found)
        dual = dual_value(band, self.u, self.v)
        if size is None:
            # Until P is below 0 it says nothing of a classifier's size. The gap is then at least 1.
            size = primal if band.tube else -primal if primal < 0 else max(primal, -dual)
            size = 1.0 if band.trivial else max(size, FLOOR)
        safe = self._values(found, SAFETY * noise, SAFETY)[1] + SAFETY * EPS * abs(primal)
        return Certificate(
            w=w,
            b=found.b,
            b_interval=found.b_interval,
            widening=found.delta,
            u=self.u,
            primal=primal,
            dual=dual,
            gap=difference / size,
            rounding=lambda: self._rounding(found, noise) / size,
            w_error=math.sqrt(2 * safe),
        )

    def _priced(self, found: Widening) -> float:
        """δ. With one class the intercept stands for it, taken about the true origin."""
        if not self.band.one_sided:
            return found.delta
        return found.b - products.at_origin(self.space, self.w)

    def _values(self, found: Widening, noise: Floats, safety: float) -> tuple[float, float]:
        """The loss, and P − D or a little more."""
        from svmqp.checks.old.compiled import row_terms

        band, u, f = self.band, self.u, self.w.g + found.b
        unspent = max(band.price - math.fsum(np.abs(u).tolist()), 0.0) if band.tube else 0.0
        # Any δ gives a bound. A little more keeps rounding from putting edge rows outside.
        values = []
        for extra in (0.0, float(noise[u != 0].max(initial=0))):
            edges = band.at(found.delta + extra)
            loss, terms = row_terms(edges.lo, edges.hi, band.cost, 1.0, u, f, noise)
            values.append((loss, max(terms, 0.0) + unspent * (found.delta + extra)))
        drift = self.w.distance(self.v) + safety * self._drift_noise
        rest = drift**2 / 2 + safety * self._square_noise
        return values[0][0], min(terms for _, terms in values) + rest

    def _rounding(self, found: Widening, noise: Floats) -> float:
        edges, f = self.band.at(found.delta), self.w.g + found.b
        near = np.minimum(np.abs(f - edges.lo), np.abs(f - edges.hi)) <= SAFETY * noise
        on_edges = SAFETY * float(self.band.cost[near] @ noise[near])
        drift = SAFETY * self._drift_noise
        return drift**2 / 2 + on_edges + SAFETY * self._square_noise

    @property
    def _square_noise(self) -> float:
        """The likely error in ‖w‖² or, where w is taken to be 0, in ‖v‖²."""
        return max(self.w.squared_norm_noise, self.v.squared_norm_noise, FLOOR)

    @property
    def _drift_noise(self) -> float:
        return products.combination_noise(self.space, self.u)
