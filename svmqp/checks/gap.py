"""Bound the error of a claimed solution by its duality gap.

The symbols are those of `Terms`. P is the primal value at the weights w and the unpenalised
variables z, such as b. D is the dual value at the multipliers u, and s = t − f holds the residuals.
A "group" is a set of terms that share one intercept; see `Groups`.

1. Make u feasible, so that D(u) is a lower bound on the optimum.
2. Take the solver's own w, or else v = Σ u_r φ_row(r), and find the best z for it.
3. A point on the margin is at the kink of its loss, where a rounding error costs C times its size.
   If that keeps the gap large, move (w, z) slightly, to the side of the kink that has no loss.
4. Set u to 0 on the terms that the bound proves inactive, and compute the bound again.

The points and the targets are centred first, so that a distant origin costs no digits. Constraints
that oppose each other, as in a hard tube, leave no room for step 3. A violation is then charged as
if it were slack, and the gap is never less than the violation.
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
from svmqp.linalg.arrays import EPS, Floats, dense, max_where

#: The values of δ to try in step 3. To "stretch" (w, z) is to multiply it by 1 + δ.
_STRETCHES = EPS * 4.0 ** np.arange(17)
#: With a larger relative violation of a constraint, the gap gives no bound on the error in w.
_NEARLY_FEASIBLE = 1e-6


@dataclass(frozen=True, eq=False)
class GapBound:
    """A primal point and a feasible dual point, with the relative gap between their values."""

    pair: Pair
    point: PrimalPoint
    #: What the gap is relative to.
    size: float
    #: How far below and above its value b can be, and still be optimal for w.
    leeway: tuple[float, float]
    #: Whether u shows that w = 0 is optimal, as in a ν classifier whose ν is too small.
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
        return math.sqrt(2 * self.safe_difference)

    @cached_property
    def safe_difference(self) -> float:
        """P − D with a wide allowance for rounding."""
        return self.pair.safe_difference(self.point)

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
    if feasible is None:
        return None
    return _from_feasible(Pair(terms, space, feasible, screen=True), w, z, tol)


def bound_at(terms: Terms, space: Space, u: Floats, z: Floats) -> GapBound:
    """The bound at exactly this feasible u and this z, for terms that form groups."""
    pair = Pair(terms, space, u)
    leeway = next(_with_best_z(pair, pair.v)).leeway
    return _bound(pair, pair.at(pair.v, centred_z(pair, pair.v, z)), leeway)


def _from_feasible(pair: Pair, w: Floats | None, z: Floats | None, tol: float) -> GapBound:
    """Steps 2 to 4."""
    terms, space = pair.terms, pair.space
    bound = _without_margin(pair)
    if bound is not None:
        return bound
    if w is not None and isinstance(space, Coordinates):
        weights = products.vector(space, w)
    else:
        weights = pair.v
    target_gap = max(min(tol / 100, 1e-12), 64 * EPS)  # well below tol, but above rounding
    bound = _best_bound(pair, weights, z, target_gap)
    sparser_u = _without_inactive(bound)
    if sparser_u is None:
        return bound
    return _best_bound(Pair(terms, space, sparser_u), weights, z, target_gap)


def _best_bound(pair: Pair, w: Vector, z: Floats | None, target_gap: float) -> GapBound:
    """Try each candidate z until the gap is within `target_gap`, and return the best bound."""
    best = None
    for bound in _with_best_z(pair, w, z):
        if bound.pair.terms.is_constraint.any():
            bound = _stretched_to_feasible(bound)
        if bound.gap > target_gap and not pair.terms.trivial:
            bound = _with_intercepts_nudged(_stretched(bound))
        if best is None or bound.gap < best.gap:
            best = bound
        if best.gap <= target_gap:
            break
    assert best is not None
    return best


def _with_best_z(pair: Pair, w: Vector, given: Floats | None = None) -> Iterator[GapBound]:
    """The bound at each candidate z for this w, most promising first.

    1. If the terms form groups, their optimal intercepts. That is usually the only candidate.
    2. The solver's z, which is `given`, or else a least-squares estimate.
    3. The same z, with b moved to its optimum while the other variables are held.
    """
    terms, intercept = pair.terms, pair.terms.intercept
    s = pair.residuals_without_z(w)
    if terms.groups is not None:
        optima = optimal_intercepts(terms, s)
        leeway = optima.leeway(intercept.column) if intercept else (0.0, 0.0)
        yield _bound(pair, pair.at(w, optima.z), leeway)
        ungrouped = terms.E[terms.groups.label == NO_GROUP]
        if given is None or not ungrouped.any():
            return
    z = _fitted_z(pair, s) if given is None else centred_z(pair, w, given)
    yield _bound(pair, pair.at(w, z), (0.0, 0.0))
    if intercept:
        price = intercept.sign * terms.q[intercept.column]
        low, high = best_shifts(terms, s - terms.E @ z, price, np.flatnonzero(intercept.terms))
        if math.isfinite(high - low):
            z[intercept.column] += intercept.sign * (low + high) / 2
            yield _bound(pair, pair.at(w, z), ((high - low) / 2, (high - low) / 2))


def centred_z(pair: Pair, w: Vector, z: Floats) -> Floats:
    """z with b converted from the user's coordinates to those of the centred points and targets."""
    z, intercept = z.copy(), pair.terms.intercept
    if intercept:
        shift = products.at_origin(pair.space, w) - pair.terms.centre
        z[intercept.column] += intercept.sign * shift
    return z


def _fitted_z(pair: Pair, s: Floats) -> Floats:
    """Estimate z by weighted least squares, from the residuals s that leave z out.

    At the optimum, s − E·z = ridge·u wherever u is strictly between its bounds. Each such equation
    is weighted by u's distance from the nearer bound.
    """
    terms, u = pair.terms, pair.u
    to_bound = np.minimum(u - terms.lower, terms.upper - u)
    weight = np.minimum(to_bound, np.abs(u).max())  # finite, even where u has no bounds
    free = np.flatnonzero(weight)
    weighted = weight[free, None] * dense(terms.E[free])
    z = np.linalg.lstsq(weighted, weight[free] * (s - terms.ridge * u)[free])[0]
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
    """Try ever larger stretches of (w, z), and keep the one with the smallest gap.

    The gap is convex in the stretch, so the search stops once it has clearly risen. A rise means
    nothing while the stretch is so small that the rounding of b can hide its effect.
    """
    best, pair = bound, bound.pair
    if not pair.t.any():
        return best
    b_rounding = 4 * (pair.intercept_spacing(bound.point) / np.abs(pair.t).max())
    for stretch in _STRETCHES[b_rounding <= 64 * _STRETCHES]:  # skip those far below it
        candidate = _scaled(bound, 1 + stretch)
        if candidate.gap > 2 * best.gap and stretch > b_rounding:
            break
        if candidate.gap < 0.9 * best.gap:
            best = candidate
    return bound if best is bound else _with_z_reoptimised(best)


def _stretched_to_feasible(bound: GapBound) -> GapBound:
    """Stretch until no constraint is missed. Two that oppose each other may leave no room."""
    pair, point, terms = bound.pair, bound.point, bound.pair.terms
    # A stretch helps the constraints f ≥ t with t > 0, and f ≤ t with t < 0.
    limit_on_u = np.where(pair.t > 0, terms.upper, terms.lower)
    helped = terms.is_constraint & np.isinf(limit_on_u) & (pair.t != 0)
    if terms.trivial or not helped.any():
        return bound
    t, noise = pair.t[helped], point.noise[helped] + pair.intercept_spacing(point)
    # The smallest f/t, less its rounding error. These constraints ask for at least 1.
    worst_ratio = float((1 - point.s[helped] / t - noise / np.abs(t)).min())
    if not 0 < worst_ratio < 1:
        return bound
    stretched = _scaled(bound, 1 / worst_ratio + 2 * EPS)
    if stretched.point.violation or (not terms.hard and stretched.gap > bound.gap):
        return bound
    return _with_z_reoptimised(stretched)


def _with_z_reoptimised(bound: GapBound) -> GapBound:
    """The best z for a stretched w, unless that puts terms back on their kinks."""
    if bound.pair.terms.groups is None:
        return bound
    candidate = next(_with_best_z(bound.pair, bound.point.w))
    if candidate.gap <= 2 * bound.gap and candidate.point.violation <= bound.point.violation:
        return candidate
    return replace(bound, leeway=candidate.leeway)


def _with_intercepts_nudged(bound: GapBound) -> GapBound:
    """Move each group's intercept off the kinks by the rounding error, if that lowers the gap.

    It moves up if the group's terms penalise only an f that is too low, and down if only one that
    is too high. A group with both kinds stays where it is.
    """
    pair, point, terms = bound.pair, bound.point, bound.pair.terms
    if terms.groups is None:
        return bound
    directions = []
    for group in range(len(terms.groups)):
        members = terms.groups.members(group)
        penalises_low = (terms.upper[members] > 0).any()
        penalises_high = (terms.lower[members] < 0).any()
        directions.append(float(penalises_low) - float(penalises_high))
    if not any(directions):
        return bound
    step = 2 * max_where(point.noise, pair.u != 0, 0) + pair.intercept_spacing(point)
    z = point.centred_z + step * terms.groups.variables(directions)
    nudged = _bound(pair, pair.at(point.w, z), bound.leeway)
    return nudged if nudged.gap < bound.gap else bound


def _without_margin(pair: Pair) -> GapBound | None:
    """The bound at w = 0, if u proves that optimal; else None.

    Where every target is 0, as in the ν classifier, Σ u_r φ_row(r) = 0 is such a proof.
    """
    terms, space = pair.terms, pair.space
    if not terms.q.any() or pair.t.any() or terms.ridge.any() or terms.trivial:
        return None
    # What ‖v‖ would be if nothing in its sum cancelled.
    norm_bound = float(np.sqrt(space.diagonal) @ np.abs(pair.coefficients))
    total = max(pair.u.clip(min=0).sum(), -pair.u.clip(max=0).sum())
    if pair.v.squared_norm > 1e-12 * norm_bound * norm_bound or not terms.has_row.any():
        return None
    if not cancels(space, pair.coefficients / total, pair.v * (1 / total)):
        return None
    zero = products.vector(space, np.zeros(len(pair.v.entries)))
    bound = next(_with_best_z(pair, zero))
    return replace(bound, size=max(1.0, norm_bound * norm_bound), no_margin=True)


def _without_inactive(bound: GapBound) -> Floats | None:
    """u with 0 on each term that is proven inactive, or None if that changes nothing.

    Interior-point solvers leave a tiny u on every term. A term is inactive if it has no loss, and
    is further from its kink than the error in f could explain.
    """
    pair, terms, s = bound.pair, bound.pair.terms, bound.point.s
    if terms.groups is None:
        return None
    # The distance from the kink, on the side where the optimal u is 0.
    has_no_loss = ((s > 0) & (terms.upper == 0)) | ((s <= 0) & (terms.lower == 0))
    room = np.abs(s) * (has_no_loss & terms.has_row)
    if not (room * pair.u).any():
        return None
    # The error in w·φ, by Cauchy-Schwarz. Test with it first, since the error in f costs more.
    g_error = terms.by_term(bound.w_error * np.sqrt(pair.space.diagonal))
    if not pair.u[room > g_error].any():
        return None
    inactive = room > decision_error(terms, s, g_error)
    return repaired(terms, np.where(inactive, 0, pair.u)) if pair.u[inactive].any() else None
