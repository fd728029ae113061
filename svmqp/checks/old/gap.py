"""The duality gap of a claimed solution of a band.

For any (w, b) and any feasible u, with v = Σ u_i φ_i and e_i the edge that u_i pushes against,

    P − D = ½‖w − v‖² + Σ_i [ loss_i(f_i) + u_i (f_i − e_i) + H(u_i) ].

Every term is at least 0, so the sum has none of the cancellation of P − D. Each is taken at the
worse end of its f_i's rounding error, so that a lucky rounding cannot pass for an optimum.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from svmqp.checks import products
from svmqp.checks.old.intercept import decision_error, intercepts
from svmqp.checks.products import Vector
from svmqp.core.band import Band, NuBand
from svmqp.core.feature_space import Coordinates, Space
from svmqp.linalg.arrays import EPS, Floats

#: Stretching (w, b) by 1 + δ lifts margin points off the edge, where C would amplify their error.
_STRETCHES = EPS * 4.0 ** np.arange(17)
#: Error bounds allow for this many times the likely rounding.
SAFETY = 16
#: Squares underflow near here, so no gap is known to be smaller.
FLOOR = 1e-300
#: Two sums that are equal but for rounding are within this factor.
_ONE = 1 + 4 * EPS
#: A hard band missed by more than this share of its unit supports no bound on w.
_NEARLY_FEASIBLE = 1e-6


@dataclass(frozen=True, eq=False)
class Certificate:
    """A primal point, a feasible dual point, and how far apart their values are."""

    w: Vector
    #: Relative to the space's origin.
    b: float
    b_interval: tuple[float, float]
    u: Floats
    primal: float
    dual: float
    gap: float
    #: Works out the gap that rounding would leave even at the optimum.
    rounding: Callable[[], float]
    w_error: float
    #: For a ν form, δ; and u, where it shows that w = 0 is optimal.
    widening: float = 0.0
    witness: Floats | None = None

    def shifted(self, offset: float) -> Certificate:
        low, high = self.b_interval
        return replace(self, b=self.b + offset, b_interval=(low + offset, high + offset))


def certificate(
    band: Band, space: Space, u: Floats, w: Floats | None = None, tol: float = 0
) -> Certificate:
    """Judge the coefficients `u`, and the solver's own `w` where the space has coordinates."""
    centre = band.centre
    centred = replace(band, lo=band.lo - centre, hi=band.hi - centre) if centre else band
    u, enough = repaired(band, u), max(min(tol, 1e-8) * 1e-4, 64 * EPS)
    v = products.combination(space, u)
    own = products.vector(space, w) if w is not None and isinstance(space, Coordinates) else v
    result = _Pair(centred, space, own, u, v, enough).certificate()

    # Interior-point solvers leave dust on every row. Sweep it from the rows proven inactive.
    f = result.w.g + result.b
    room = np.minimum(f - centred.lo, centred.hi - f)
    g_error = result.w_error * np.sqrt(space.diagonal)
    if math.isfinite(result.w_error) and u[room > g_error].any():
        u = repaired(band, np.where(room > decision_error(centred, result.w.g, g_error), 0, u))
        result = _Pair(centred, space, own, u, products.combination(space, u), enough).certificate()
    return result.shifted(band.centre)


def limits(band: Band) -> tuple[Floats, Floats]:
    """The least and the greatest feasible u."""
    cap = band.cost if band.power == 1 else np.inf
    return np.where(np.isfinite(band.hi), -cap, 0.0), np.where(np.isfinite(band.lo), cap, 0.0)


def repaired(band: Band, u: Floats) -> Floats:
    """The feasible point made by clipping u, then scaling its heavier side until Σu = 0."""
    u = np.clip(u, *limits(band)) + 0.0
    if isinstance(band, NuBand) and not band.tube:
        return _with_totals(band, u)
    excess = math.fsum(u[u != 0].tolist())
    if abs(excess) > 2 * EPS * np.linalg.norm(u):
        heavier = u * excess > 0
        u[heavier] *= math.fsum(u[~heavier].tolist()) / -math.fsum(u[heavier].tolist())
    if isinstance(band, NuBand) and (spent := math.fsum(np.abs(u).tolist())) > band.price * _ONE:
        u *= band.price / spent
    return u + 0.0


def _with_totals(band: NuBand, u: Floats) -> Floats:
    """Scale each side down to its total, or fill it up: the support first, in proportion."""
    for sign, edge in ((1, band.lo), (-1, band.hi))[: 2 - band.one_sided]:
        rows = np.flatnonzero(np.isfinite(edge))
        alpha, cost = sign * u[rows], band.cost[rows]
        for room in (np.minimum(alpha, cost - alpha), cost):
            spent, room = math.fsum(alpha.tolist()), np.minimum(room, cost - alpha)
            if spent > band.total * _ONE:
                alpha *= band.total / spent
            elif spent * _ONE < band.total and room.any():
                alpha += room * min((band.total - spent) / room.sum(), 1)
        u[rows] = sign * np.minimum(alpha, cost)
    return u + 0.0


def dual_value(band: Band, u: Floats, v: Vector) -> float:
    """D(u) for a feasible u, given v = Σ u_i φ_i."""
    rows, p = np.flatnonzero(u != 0), band.power
    u, cost = u[rows], band.cost[rows]
    edge = np.where(u > 0, band.lo[rows], band.hi[rows]) - band.centre
    H = 0.0 if p == 1 else (p - 1) * cost @ (np.abs(u) / (p * cost)) ** (p / (p - 1))
    return float(u @ edge - v.squared_norm / 2 - H)


@dataclass(frozen=True, eq=False)
class _Pair:
    """A primal vector w and a feasible u, on a band whose centre is 0."""

    band: Band
    space: Space
    w: Vector
    u: Floats
    v: Vector
    #: A relative gap that is not worth lowering.
    enough: float

    def certificate(self) -> Certificate:
        band, w = self.band, self.w
        ends = intercepts(band, w.g)
        b = sum(ends) / 2
        f = w.g + b
        noise = self._noise(w, f)
        primal, difference = self._values(w, f, noise)
        if stretch := self._stretch(f, noise, primal, difference):
            w = w * (1 + stretch)
            ends = intercepts(band, w.g)
            f = w.g + sum(ends) / 2
            primal, difference = self._values(w, f, noise)
            if not band.hard:  # the best b may put rows back on an edge; any b gives a bound
                difference = min(difference, self._values(w, w.g + (1 + stretch) * b, noise)[1])
        size = 1.0 if band.trivial else max(primal, np.finfo(float).tiny)

        # Two active edges leave a hard band no room to stretch. A miss is then priced like slack.
        miss = float(self._miss(f).max()) / (band.unit if band.unit > 0 else 1) if band.hard else 0
        safe = self._values(w, f, SAFETY * noise, SAFETY)[1] + SAFETY * EPS * primal
        w_error = math.sqrt(2 * safe) if miss <= _NEARLY_FEASIBLE else math.inf
        return Certificate(
            w=w,
            b=sum(ends) / 2,
            b_interval=ends,
            u=self.u,
            primal=primal,
            dual=dual_value(band, self.u, self.v),
            gap=max(difference / size, miss),
            rounding=lambda: self._rounding(f, noise) / size,
            w_error=math.sqrt(w.squared_norm) * (1 + 1e-12) if band.trivial else w_error,
        )

    def _stretch(self, f: Floats, noise: Floats, primal: float, least: float) -> float:
        if self.band.hard and not self.band.trivial:
            return self._stretch_to_feasible(f, noise)
        best = 0.0
        if self.band.trivial or least <= self.enough * primal:
            return best
        for stretch in _STRETCHES:
            _, difference = self._values(self.w * (1 + stretch), f * (1 + stretch), noise)
            if difference > 2 * least:  # it is convex in the stretch
                break
            if difference < 0.9 * least:
                best, least = float(stretch), difference
        return best

    def _stretch_to_feasible(self, f: Floats, noise: Floats) -> float:
        edge = np.where(self.band.lo > 0, self.band.lo, np.minimum(self.band.hi, 0))
        rows = edge != 0
        reach = float(((f - np.sign(edge) * noise)[rows] / edge[rows]).min())
        if not 0 < reach < 1:
            return 0.0
        stretch = 1 / reach - 1 + 2 * EPS
        return 0.0 if self._miss(f * (1 + stretch)).any() else stretch

    def _noise(self, w: Vector, f: Floats) -> Floats:
        return np.asarray(w.noise + EPS / 2 * (np.abs(w.g) + np.abs(f) * (w.g != 0)))

    def _values(
        self, w: Vector, f: Floats, noise: Floats, safety: float = 1
    ) -> tuple[float, float]:
        """P, and P − D or a little more."""
        from svmqp.checks.old.compiled import row_terms

        band = self.band
        cost = np.full(len(f), 2 * np.abs(self.u).max()) if band.hard else band.cost
        loss, terms = row_terms(band.lo, band.hi, cost, float(band.power), self.u, f, noise)
        drift = w.distance(self.v) + safety * self._drift_noise
        blur = max(w.squared_norm_noise, 0.0 if band.trivial else FLOOR)
        difference = drift**2 / 2 + max(terms, 0.0) + safety * blur
        return w.squared_norm / 2 + (0.0 if band.hard else loss), difference

    def _rounding(self, f: Floats, noise: Floats) -> float:
        """What the noise costs on the rows that are, as far as it lets one tell, on an edge."""
        band, drift = self.band, SAFETY * self._drift_noise
        near = np.minimum(np.abs(f - band.lo), np.abs(f - band.hi)) <= SAFETY * noise
        if band.power != 1:
            near |= self.u != 0
        cost = np.abs(self.u) if band.hard else band.cost
        on_edges = float(cost[near] @ (SAFETY * noise[near]) ** band.power)
        return drift**2 / 2 + on_edges + SAFETY * self.w.squared_norm_noise

    def _miss(self, f: Floats) -> Floats:
        return np.asarray(np.maximum(np.maximum(self.band.lo - f, f - self.band.hi), 0))

    @cached_property
    def _drift_noise(self) -> float:
        return products.combination_noise(self.space, self.u)
