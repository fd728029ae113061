"""The intercepts that are optimal for given values g = w·φ, found with no tolerance."""

from __future__ import annotations

import bisect
import math

import numpy as np

from svmqp.core.arrays import Floats
from svmqp.core.band import Band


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
    solve = _quantiles if band.power == 1 else _root
    return solve(low, band.weight[has_lo], high, band.weight[has_hi])


def decision_error(band: Band, g: Floats, g_error: Floats) -> Floats:
    """A bound on |f_i − f*_i|, with b in the middle of its interval, given bounds on g.

    Each end of the interval falls as any g_j rises, so the extremes of g enclose it.
    """
    if not np.isfinite(g_error).all():
        return np.full(len(g), np.inf)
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
    low: Floats, low_weight: Floats, high: Floats, high_weight: Floats
) -> tuple[float, float]:
    """Squared slack: the slope is piecewise linear and rises through 0 once."""

    def slope(b: float) -> float:
        return float(high_weight @ np.maximum(b - high, 0) - low_weight @ np.maximum(low - b, 0))

    kinks = np.sort(np.concatenate([low, high]))
    after = max(bisect.bisect_left(kinks, 0.0, key=slope), 1)
    left, right = float(kinks[after - 1]), float(kinks[after])
    rise = slope(right) - slope(left)
    b = left - slope(left) / rise * (right - left) if rise > 0 else left
    return b, b
