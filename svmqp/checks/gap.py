"""Bound the error of a claimed solution by its duality gap.

1. Repair u, so that D(u) is a lower bound on the optimum.
2. Take the solver's own w, or else w = Σ u_r φ_row(r), and find the best z for it.
3. If rounding at the kinks of the losses is all that keeps the gap up, move just off them.
4. Set u to 0 on the terms that the bound proves inactive.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from svmqp.checks import products
from svmqp.checks.intercept import best_shifts, decision_error, optimal_intercepts
from svmqp.checks.pair import FLOOR, Pair, PrimalPoint
from svmqp.checks.products import Vector
from svmqp.checks.repair import repaired
from svmqp.checks.witness import cancels
from svmqp.core.feature_space import Coordinates, Space
from svmqp.core.groups import NO_GROUP
from svmqp.core.terms import Terms
from svmqp.linalg.arrays import EPS, Floats, dense

#: Stretching (w, z) by 1 + δ lifts margin points off the kink, where C would amplify their error.
_STRETCHES = EPS * 4.0 ** np.arange(17)
#: A point that misses a constraint by more than this share supports no bound on w.
_NEARLY_FEASIBLE = 1e-6
#: Targets that are missed by this share of their range count as met.
_EXACT = 1e-11


@dataclass(frozen=True, eq=False)
class GapBound:
    """A primal point and a feasible dual point, with the relative gap between their values."""

    pair: Pair
    point: PrimalPoint
    #: What the gap is relative to.
    size: float
    #: How far below and above its value b can be, and still be optimal for w.
    leeway: tuple[float, float]
    #: Whether u shows that w = 0 is optimal, although the targets are not trivial.
    no_margin: bool = False

    @property
    def gap(self) -> float:
        return max(self.point.difference / self.size, self.point.violation)

    @cached_property
    def w_error(self) -> float:
        """A bound on ‖w − w*‖, since P grows by at least ½‖w − w*‖²."""
        if self.pair.terms.trivial:
            return math.sqrt(self.point.w.squared_norm) * (1 + 1e-12)
        if self.point.violation > _NEARLY_FEASIBLE:
            return math.inf
        return math.sqrt(2 * self.pair.safe_difference(self.point))

    @property
    def at_rounding(self) -> bool:
        """Whether rounding alone could explain the gap."""
        return self.gap <= self.pair.rounding(self.point) / self.size


def gap_bound(
    terms: Terms,
    space: Space,
    u: Floats,
    w: Floats | None = None,
    z: Floats | None = None,
    tol: float = 0,
) -> GapBound | None:
    """Check u, with the solver's own w and z if it has them. None if u cannot be repaired."""
    feasible = repaired(terms, u)
    bound = None if feasible is None else _from_feasible(Pair(terms, space, feasible), w, z, tol)
    if bound is None or bound.gap > 0.1:
        return _exact_fit(terms, space, z, bound) or bound
    return bound


def bound_at(terms: Terms, space: Space, u: Floats, z: Floats) -> GapBound:
    """The bound at exactly this feasible u and this z, for terms that form groups."""
    pair = Pair(terms, space, u)
    leeway = next(_with_best_z(pair, pair.v)).leeway
    return _bound(pair, pair.at(pair.v, _centred(pair, pair.v, z)), leeway)


def _from_feasible(pair: Pair, w: Floats | None, z: Floats | None, tol: float) -> GapBound:
    terms, space = pair.terms, pair.space
    if (bound := _without_margin(pair)) is not None:
        return bound
    own = products.vector(space, w) if w is not None and isinstance(space, Coordinates) else pair.v
    enough = max(min(tol, 1e-8) * 1e-4, 64 * EPS)
    bound = _best_bound(pair, own, z, enough)
    swept = _without_inactive(bound)
    return bound if swept is None else _best_bound(Pair(terms, space, swept), own, z, enough)


def _best_bound(pair: Pair, w: Vector, z: Floats | None, enough: float) -> GapBound:
    """The first candidate whose gap is not worth lowering, or else the best."""
    best = None
    for bound in _with_best_z(pair, w, z):
        if bound.pair.terms.is_constraint.any():
            bound = _stretched_to_feasible(bound)
        if bound.gap > enough and not pair.terms.trivial:
            bound = _lifted(_stretched(bound))
        if best is None or bound.gap < best.gap:
            best = bound
        if best.gap <= enough:
            break
    assert best is not None
    return best


def _with_best_z(pair: Pair, w: Vector, given: Floats | None = None) -> Iterator[GapBound]:
    """Groups have an exact answer. Otherwise z is the solver's, with the best b for the rest."""
    terms, intercept = pair.terms, pair.terms.intercept
    s = pair.residuals_without_z(w)
    if terms.groups is not None:
        optima = optimal_intercepts(terms, s)
        leeway = optima.leeway(intercept.column) if intercept else (0.0, 0.0)
        yield _bound(pair, pair.at(w, optima.z), leeway)
        ungrouped = terms.E[terms.groups.label == NO_GROUP]
        if given is None or not ungrouped.any():
            return
    z = _fitted_z(pair, s) if given is None else _centred(pair, w, given)
    yield _bound(pair, pair.at(w, z), (0.0, 0.0))
    if intercept:
        price = intercept.sign * terms.q[intercept.column]
        low, high = best_shifts(terms, s - terms.E @ z, price, np.flatnonzero(intercept.terms))
        if math.isfinite(high - low):
            z[intercept.column] += intercept.sign * (low + high) / 2
            yield _bound(pair, pair.at(w, z), ((high - low) / 2, (high - low) / 2))


def _centred(pair: Pair, w: Vector, z: Floats) -> Floats:
    z, intercept = z.copy(), pair.terms.intercept
    if intercept:
        shift = products.at_origin(pair.space, w) - pair.terms.centre
        z[intercept.column] += intercept.sign * shift
    return z


def _fitted_z(pair: Pair, s: Floats) -> Floats:
    """Least squares on s = ridge·u, which holds where u is strictly inside its box."""
    terms, u = pair.terms, pair.u
    inside = np.minimum(np.minimum(u - terms.lower, terms.upper - u), np.abs(u).max())
    free = np.flatnonzero(inside)
    weighted = inside[free, None] * dense(terms.E[free])
    z = np.linalg.lstsq(weighted, inside[free] * (s - terms.ridge * u)[free])[0]
    return np.asarray(z, dtype=np.float64)


def _bound(pair: Pair, point: PrimalPoint, leeway: tuple[float, float]) -> GapBound:
    """The gap is relative to |P|, and absolute where the optimum is 0."""
    size = abs(point.value) or abs(pair.dual_value)
    if pair.terms.trivial:
        size = max(abs(pair.terms.constant), 1.0)
    return GapBound(pair, point, max(size, FLOOR), leeway)


def _scaled(bound: GapBound, factor: float) -> GapBound:
    point = bound.pair.at(bound.point.w * factor, bound.point.centred_z * factor)
    return _bound(bound.pair, point, bound.leeway)


def _stretched(bound: GapBound) -> GapBound:
    """The best of a few small stretches. The gap is convex in the stretch, but for b's rounding."""
    best, pair = bound, bound.pair
    if not pair.t.any():
        return best
    uneven = pair.intercept_spacing(bound.point) / np.abs(pair.t).max()
    for stretch in _STRETCHES[4 * uneven <= 64 * _STRETCHES]:
        candidate = _scaled(bound, 1 + stretch)
        if candidate.gap > 2 * best.gap and stretch > 4 * uneven:
            break
        if candidate.gap < 0.9 * best.gap:
            best = candidate
    return bound if best is bound else _recentred(best)


def _stretched_to_feasible(bound: GapBound) -> GapBound:
    """Stretch until no constraint is missed. Two that oppose each other may leave no room."""
    pair, point, terms = bound.pair, bound.point, bound.pair.terms
    pushed = np.where(pair.t > 0, terms.upper, terms.lower)
    outward = terms.is_constraint & np.isinf(pushed) & (pair.t != 0)
    if terms.trivial or not outward.any():
        return bound
    t, noise = pair.t[outward], point.noise[outward] + pair.intercept_spacing(point)
    reach = float((1 - point.s[outward] / t - noise / np.abs(t)).min())
    if not 0 < reach < 1:
        return bound
    stretched = _scaled(bound, 1 / reach + 2 * EPS)
    if stretched.point.violation or (not terms.hard and stretched.gap > bound.gap):
        return bound
    return _recentred(stretched)


def _recentred(bound: GapBound) -> GapBound:
    """The best z for a stretched w, unless that puts terms back on their kinks."""
    if bound.pair.terms.groups is None:
        return bound
    centred = next(_with_best_z(bound.pair, bound.point.w))
    if centred.gap <= 2 * bound.gap and centred.point.violation <= bound.point.violation:
        return centred
    return replace(bound, leeway=centred.leeway)


def _lifted(bound: GapBound) -> GapBound:
    """Where a group's terms all push one way, move its intercept that way by the rounding error."""
    pair, point, terms = bound.pair, bound.point, bound.pair.terms
    if terms.groups is None:
        return bound
    directions = [
        float((terms.upper[members] > 0).any()) - float((terms.lower[members] < 0).any())
        for members in map(terms.groups.members, range(len(terms.groups)))
    ]
    if not any(directions):
        return bound
    lift = 2 * np.max(point.noise, where=pair.u != 0, initial=0) + pair.intercept_spacing(point)
    z = point.centred_z + lift * terms.groups.variables(directions)
    lifted = _bound(pair, pair.at(point.w, z), bound.leeway)
    return lifted if lifted.gap < bound.gap else bound


def _without_margin(pair: Pair) -> GapBound | None:
    """With no targets, as in the ν classifier, a u whose points cancel shows that w = 0."""
    terms, space = pair.terms, pair.space
    if not terms.q.any() or pair.t.any() or terms.ridge.any() or terms.trivial:
        return None
    longest = float(np.sqrt(space.diagonal) @ np.abs(pair.coefficients))
    total = max(pair.u.clip(min=0).sum(), -pair.u.clip(max=0).sum())
    if pair.v.squared_norm > 1e-12 * longest * longest or not terms.has_row.any():
        return None
    if not cancels(space, pair.coefficients / total, pair.v * (1 / total)):
        return None
    zero = products.vector(space, np.zeros(len(pair.v.entries)))
    bound = next(_with_best_z(pair, zero))
    return replace(bound, size=max(1.0, longest * longest), no_margin=True)


def _exact_fit(
    terms: Terms, space: Space, z: Floats | None, found: GapBound | None
) -> GapBound | None:
    """If z alone meets every target but for rounding, the optimum is 0, and u = 0 shows it.

    No gap can be small beside 0, so this one is relative to the targets.
    """
    if terms.q.any() or (terms.lower > 0).any() or (terms.upper < 0).any() or not terms.unit > 0:
        return None
    pair = Pair(terms, space, np.zeros(len(terms)))
    candidates = [] if z is None else [_centred(pair, pair.v, z)]
    if found is not None:
        candidates.append(found.point.centred_z)
    for candidate in candidates:
        point = pair.at(pair.v, candidate)
        has_loss = np.where(point.s > 0, terms.upper, terms.lower) != 0
        if np.max(np.abs(point.s), where=has_loss, initial=0) <= _EXACT * terms.unit:
            without_z = pair.at(pair.v, np.zeros(len(candidate)))
            return GapBound(pair, point, without_z.value - terms.constant or 1.0, (0.0, 0.0))
    return None


def _without_inactive(bound: GapBound) -> Floats | None:
    """Interior-point solvers leave a tiny u on every term. None if there is none to remove."""
    pair, terms, s = bound.pair, bound.pair.terms, bound.point.s
    if terms.groups is None:
        return None
    # The distance from the kink, on the side where the optimal u is 0.
    room = np.where(np.where(s > 0, terms.upper, terms.lower) == 0, np.abs(s), 0) * terms.has_row
    if not (room * pair.u).any():
        return None
    g_error = terms.by_term(bound.w_error * np.sqrt(pair.space.diagonal))
    if not pair.u[room > g_error].any():
        return None
    inactive = room > decision_error(terms, s, g_error)
    return repaired(terms, np.where(inactive, 0, pair.u)) if pair.u[inactive].any() else None
