"""The intercepts that are optimal for a given w, found with no tolerance.

Each function takes the residuals s = t − f at the present intercepts, and returns changes to them.
"""

from __future__ import annotations

import bisect
import math
from dataclasses import dataclass

import numpy as np

from svmqp.core.groups import NO_GROUP, Groups
from svmqp.core.terms import Terms
from svmqp.linalg.arrays import EPS, Floats, Indices, max_where, min_where


@dataclass(frozen=True, eq=False)
class Optima:
    """Each group's optimal intercepts: the interval from `low` to `high`, and the one `chosen`."""

    groups: Groups
    low: Floats
    high: Floats
    chosen: Floats

    @property
    def z(self) -> Floats:
        return self.groups.variables(self.chosen)

    def leeway(self, column: int) -> tuple[float, float]:
        """How far below and above its chosen value this variable can be, and still be optimal."""
        below = above = 0.0
        for effect, low, high, chosen in zip(
            self.groups.inverse[column], self.low, self.high, self.chosen, strict=True
        ):
            if effect:
                down, up = sorted([effect * (low - chosen), effect * (high - chosen)])
                below, above = below - down, above + up
        return float(below), float(above)


def optimal_intercepts(terms: Terms, s: Floats) -> Optima:
    """Each group's interval of optimal intercepts, with its midpoint as the one chosen.

    The terms must form groups. An interval may be unbounded, as at the largest ν. Then every group
    takes the end at which its terms have the least loss, which is the limit from a smaller ν.
    """
    groups = terms.groups
    assert groups is not None
    totals, ends = groups.totals(terms.q), np.zeros((len(groups), 2))
    for group, total in enumerate(totals):
        members = groups.members(group)
        ends[group] = best_shifts(terms, s, total, None if len(members) == len(s) else members)
    low, high = ends.T
    if np.isfinite(ends).all():
        return Optima(groups, low, high, (low + high) / 2)
    preferred = np.where(totals > 0, high, low)
    other = np.where(totals > 0, low, high)
    chosen = np.where(np.isfinite(preferred), preferred, np.where(np.isfinite(other), other, 0))
    return Optima(groups, low, high, chosen)


def decision_error(terms: Terms, s: Floats, g_error: Floats) -> Floats:
    """A bound on each |f_r − f*_r| at the chosen intercepts, given bounds on each w·φ.

    Both ends of a group's interval fall as any w·φ rises, so the extremes of w·φ enclose them.
    There is no such bound for terms that form no groups.
    """
    groups = terms.groups
    if groups is None or not np.isfinite(g_error).all():
        return np.full(len(s), np.inf)
    if terms.hard:  # the ends then move only as a pair
        shift = float(g_error.max()) if len(groups) else 0.0
    else:
        optima = [optimal_intercepts(terms, s + sign * g_error) for sign in (-1, 0, 1)]
        ends = np.array([(each.low, each.high, each.chosen) for each in optima])
        moves = np.abs(np.diff(np.where(np.isfinite(ends), ends, 0), axis=0))
        shift = float(moves.max(initial=0))
    outside = (groups.label == NO_GROUP) & terms.has_row
    return np.asarray(g_error + np.where(outside, 0, shift))


def best_shifts(
    terms: Terms, s: Floats, price: float = 0.0, members: Indices | None = None
) -> tuple[float, float]:
    """The ends of the set of b that minimise price·b + Σ L_r(s_r − b), over the members.

    Where no b meets the constraints, both ends are the b that misses them by least.
    """
    if members is not None:
        terms, s = terms.take(members), s[members]
    if not terms.is_constraint.any():
        return _unconstrained(terms, s, price)
    least = max_where(s, terms.is_constraint & np.isinf(terms.upper))
    most = min_where(s, terms.is_constraint & np.isinf(terms.lower))
    if least > most:
        return (least + most) / 2, (least + most) / 2
    # Where a constraint is met its loss is linear, with the slope of its finite bound.
    bounds = np.stack([terms.lower, terms.upper])[:, terms.is_constraint]
    price -= math.fsum(bounds[np.isfinite(bounds) & (bounds != 0)])
    soft = np.flatnonzero(~terms.is_constraint)
    if len(soft):
        ends = _unconstrained(terms.take(soft), s[soft], price)
    else:
        ends = (np.inf if price < 0 else -np.inf), (-np.inf if price > 0 else np.inf)
    return min(max(ends[0], least), most), min(max(ends[1], least), most)


def _unconstrained(terms: Terms, s: Floats, price: float) -> tuple[float, float]:
    if price == 0 and (terms.lower <= 0).all() and (terms.upper >= 0).all():
        least = max_where(s, terms.upper > 0)
        most = min_where(s, terms.lower < 0)
        if least <= most:  # no term need have any loss
            return least, most
    if terms.ridge.any():
        return _roots(terms, s, price)
    return _quantiles(terms, s, price)


def _quantiles(terms: Terms, kinks: Floats, price: float) -> tuple[float, float]:
    """The optimal b for piecewise linear losses, which is a weighted quantile of the kinks.

    The objective's slope in b starts at price − Σ upper, and rises by upper − lower at each kink.
    The optimum is where it passes through 0: one kink, or the interval between two.
    """
    upper, gains = terms.upper, terms.upper - terms.lower
    hinges = price == 0 and not ((terms.lower != 0) & (upper != 0)).any()
    if hinges and (gains == gains[0]).all():
        count = int(np.count_nonzero(upper != 0))
        kinks = np.partition(kinks, count)
        return float(kinks[:count].max()), float(kinks[count])
    costs = gains / terms.weight
    if hinges and np.ptp(costs) <= 4 * EPS * costs[0]:
        # With one cost throughout, the weights tie only when their exact sums do.
        upper, gains, tie = terms.weight * (upper > 0), terms.weight, 0.0
    else:
        # A ν or τ such as 0.1 is not exact in binary, so a slope within rounding of 0 counts as 0.
        tie = 8 * EPS * (abs(price) or float(np.abs(upper).sum()))
    order = np.argsort(kinks)
    start, rises = [price, *(-upper[upper != 0]).tolist()], gains[order].tolist()

    def slope_after(count: int) -> float:
        return math.fsum(start + rises[:count])

    first = bisect.bisect_left(range(len(kinks) + 1), -tie, key=slope_after)
    first = min(first, len(kinks))
    last = first + 1 if slope_after(first) <= tie else first
    ends = np.concatenate([[-np.inf], kinks[order], [np.inf]])
    return float(ends[first]), float(ends[last])


def _roots(terms: Terms, s: Floats, price: float) -> tuple[float, float]:
    """The optimal b where some losses are curved: the root of the objective's slope.

    The slope rises with b. Bisect over the points where its formula changes, then solve between
    two of them: by interpolation for squared losses, and by Brent's method for other powers.
    """
    slope = _Slope(terms, s, price)
    points = slope.breakpoints()
    after = bisect.bisect_left(points, 0.0, key=slope.right_of)
    after = min(max(after, 1), len(points) - 1)
    left, right = float(points[after - 1]), float(points[after])
    at_left, at_right = slope.right_of(left), slope.left_of(right)
    if not at_left < 0 < at_right:  # the root is a breakpoint, and the slope may stay 0 after it
        flat_until = bisect.bisect_right(points, 0.0, lo=after, key=slope.left_of)
        low = left if at_left >= 0 else right
        return low, float(points[max(flat_until - 1, after)])
    if terms.power == 2:
        b = left - at_left / (at_right - at_left) * (right - left)
    else:
        from scipy.optimize import brentq

        b = brentq(slope.right_of, left, right, xtol=EPS * (right - left), disp=False)
    return b, b


class _Slope:
    """The objective's slope in b, which is price − Σ L′_r(s_r − b). It jumps at each kink."""

    def __init__(self, terms: Terms, s: Floats, price: float) -> None:
        curved = terms.ridge > 0
        self._price, self._power = price, terms.power
        self._residuals, self._ridge = s[curved], terms.ridge[curved]
        self._lower, self._upper = terms.lower[curved], terms.upper[curved]
        # L′ of a piecewise linear loss is `upper` while b is below its kink, and then `lower`.
        self._kinks = s[~curved]
        self._below_kink, self._above_kink = terms.upper[~curved], terms.lower[~curved]
        unbounded = np.isinf(self._upper - self._lower).all()
        self._scale_free = bool(price == 0 and curved.all() and unbounded)

    def right_of(self, b: float) -> float:
        linear = np.where(self._kinks <= b, self._above_kink, self._below_kink)
        return float(self._price - self._curved_part(b) - linear.sum())

    def left_of(self, b: float) -> float:
        linear = np.where(self._kinks < b, self._above_kink, self._below_kink)
        return float(self._price - self._curved_part(b) - linear.sum())

    def breakpoints(self) -> Floats:
        """The points between which the slope is smooth, with one far beyond each end."""
        root = 1 / (self._power - 1)
        limits = np.stack([self._lower, self._upper]) * self._ridge
        bends = self._residuals - np.sign(limits) * np.abs(limits) ** root  # L′ reaches a bound
        inner = np.unique(np.concatenate([self._kinks, self._residuals, bends[np.isfinite(bends)]]))
        far = float(np.abs(inner).max() + abs(self._price * self._ridge.max()) ** root) or 1.0
        return np.concatenate([[inner[0] - 2 * far], inner, [inner[-1] + 2 * far]])

    def _curved_part(self, b: float) -> float:
        miss = self._residuals - b
        if self._power != 2:
            has_loss = ((miss > 0) & (self._upper > 0)) | ((miss < 0) & (self._lower < 0))
            miss = np.where(has_loss, miss, 0)
            if self._scale_free:  # only the slope's sign counts, and a high power would overflow
                miss = miss / (np.abs(miss).max() or 1)
            miss = np.sign(miss) * np.abs(miss) ** (self._power - 1)
        return float(np.minimum(np.maximum(miss / self._ridge, self._lower), self._upper).sum())
