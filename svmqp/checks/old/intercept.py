"""The intercepts that are optimal for given values g = w·φ, found with no tolerance."""

from __future__ import annotations

import bisect
import math
from dataclasses import dataclass

import numpy as np

from svmqp.core.band import Band, NuBand
from svmqp.linalg.arrays import EPS, Floats


def intercepts(band: Band, g: Floats) -> tuple[float, float]:
    """The ends of the set of b that minimise the band's loss at f = g + b.

    Where no b meets a hard band, both ends are the b that misses it by least.
    """
    has_lo, has_hi = np.isfinite(band.lo), np.isfinite(band.hi)
    low, high = (band.lo - g)[has_lo], (band.hi - g)[has_hi]
    least, most = float(low.max()), float(high.min())
    if least <= most:
        return least, most
    if band.hard:
        return (least + most) / 2, (least + most) / 2
    kinks = low, band.weight[has_lo], high, band.weight[has_hi]
    return _quantiles(*kinks) if band.power == 1 else _root(*kinks, band.power)


@dataclass(frozen=True)
class Widening:
    """The optimal intercepts of a ν form: `p` = b + δ for the lo edges, and `q` = b − δ for hi.

    Each is an interval, from its narrow end to its wide one. At the largest ν one is unbounded,
    and the wide ends are the limit from below.
    """

    p: tuple[float, float]
    q: tuple[float, float]

    @property
    def chosen(self) -> tuple[float, float]:
        if math.isinf(self.p[0]) or math.isinf(self.q[0]):
            return self.p[1], self.q[1]
        return sum(self.p) / 2, sum(self.q) / 2

    @property
    def b(self) -> float:
        return sum(self.chosen) / 2

    @property
    def delta(self) -> float:
        return (self.chosen[0] - self.chosen[1]) / 2

    @property
    def b_interval(self) -> tuple[float, float]:
        return (min(self.p) + min(self.q)) / 2, (max(self.p) + max(self.q)) / 2

    @property
    def delta_interval(self) -> tuple[float, float]:
        return (self.p[0] - self.q[0]) / 2, (self.p[1] - self.q[1]) / 2


def widening(band: NuBand, g: Floats) -> Widening:
    """The b and δ that minimise a ν form's objective. With one class, q is p."""
    has_lo, has_hi = np.isfinite(band.lo), np.isfinite(band.hi)
    wide, narrow = _share((g - band.lo)[has_lo], band.cost[has_lo], band.total)
    if band.one_sided:
        return Widening((-narrow, -wide), (-narrow, -wide))
    return Widening(
        (-narrow, -wide), _share((band.hi - g)[has_hi], band.cost[has_hi], band.total)[::-1]
    )


def settled(band: Band, f: Floats) -> Band:
    """The band itself, or for a ν form, the plain band at the δ that is optimal for f."""
    return band.at(widening(band, f).delta) if isinstance(band, NuBand) else band


def _share(values: Floats, weight: Floats, total: float) -> tuple[float, float]:
    """The ends of the interval below which the values weigh `total`.

    ν is a decimal to its user, so a sum that is `total` but for rounding is a tie.
    """
    order = np.argsort(values)
    weights = weight[order].tolist()
    first = bisect.bisect_left(
        range(1, len(weights)), total * (1 - 8 * EPS), key=lambda k: math.fsum(weights[:k])
    )
    last = first + (math.fsum(weights[: first + 1]) <= total * (1 + 8 * EPS))
    return float(values[order[first]]), float(values[order[last]]) if last < len(order) else np.inf


def decision_error(band: Band, g: Floats, g_error: Floats) -> Floats:
    """A bound on |f_i − f*_i|, with b in the middle of its interval, given bounds on g.

    Each end of the interval falls as any g_j rises, so the extremes of g enclose it.
    """
    if not np.isfinite(g_error).all():
        return np.full(len(g), np.inf)
    if isinstance(band, NuBand):  # the bound is then on f_i less its edge
        sides = [widening(band, g + sign * g_error).chosen for sign in (1, 0, -1)]
        return g_error + float(np.abs(np.diff(sides, axis=0)).max())
    ends = [np.array(intercepts(band, g + sign * g_error)) for sign in (1, 0, -1)]
    if band.hard:  # the ends move with g only as a pair
        return g_error + float(g_error[band.weight > 0].max())
    return g_error + float(np.abs(np.diff(ends, axis=0)).max())


def _quantiles(
    low: Floats, low_weight: Floats, high: Floats, high_weight: Floats
) -> tuple[float, float]:
    """Linear slack: the slope starts at −Σ low_weight and gains a kink's weight at each kink."""
    kinks, weight = np.concatenate([low, high]), np.concatenate([low_weight, high_weight])
    if (weight == weight[0]).all():
        kinks.partition((len(low) - 1, len(low)))
        return float(kinks[len(low) - 1]), float(kinks[len(low)])
    order = np.argsort(kinks)
    gains, start = weight[order].tolist(), (-low_weight).tolist()

    def slope_after(kink: int) -> float:
        # A tie is what makes an interval, and fsum gets the sign of a sum exactly.
        return math.fsum(start + gains[: kink + 1])

    first = bisect.bisect_left(range(len(kinks)), 0.0, key=slope_after)
    last = first + (slope_after(first) == 0)
    return float(kinks[order[first]]), float(kinks[order[last]])


def _root(
    low: Floats, low_weight: Floats, high: Floats, high_weight: Floats, power: float
) -> tuple[float, float]:
    """The slope rises through 0 once. For squared slack it is piecewise linear."""

    def slope(b: float) -> float:
        above, below = np.maximum(b - high, 0), np.maximum(low - b, 0)
        if power != 2:  # only the sign counts, and a high power would overflow or underflow
            largest = max(above.max(), below.max())
            above, below = above / largest, below / largest
        return float(high_weight @ above ** (power - 1) - low_weight @ below ** (power - 1))

    kinks = np.sort(np.concatenate([low, high]))
    after = max(bisect.bisect_left(kinks, 0.0, key=slope), 1)
    left, right = float(kinks[after - 1]), float(kinks[after])
    rise = slope(right) - slope(left)
    b = left - slope(left) / rise * (right - left) if rise > 0 else left
    if power != 2 and rise > 0:
        from scipy.optimize import brentq

        b = brentq(slope, left, right, xtol=EPS * (right - left), disp=False)
    return b, b
