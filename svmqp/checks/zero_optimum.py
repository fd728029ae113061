"""Measure a gap where the optimum may be exactly 0, beside which no gap is small."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from svmqp.checks.gap import GapBound
from svmqp.checks.pair import SAFETY, Pair, PrimalPoint
from svmqp.linalg.arrays import EPS

#: The gap is then relative to this share of the objective's parts, if that is less than 1.
_SHARE = 1e-4
#: A variable that is this share of the largest may be a solver's noise.
_NOISE = 1e-9


def allowing_for_zero(bound: GapBound, constant: float, scale: float, tol: float) -> GapBound:
    """The bound with an absolute gap, if 0 lies between D and P. Otherwise the bound as it is.

    In small units the gap is still relative, so that a small optimum cannot pass for 0. In large
    units it may be as large as the rounding of the parts that cancel. `constant` is one such part,
    and `scale` takes the objective to the user's units.
    """
    pair, point = bound.pair, bound.point
    rounding = pair.rounding(point) + SAFETY * EPS * constant
    if not abs(point.value) <= point.difference + rounding:
        return bound
    at_origin = pair.at(point.w * 0.0, point.centred_z * 0.0)
    parts = abs(at_origin.value) + constant + float(np.abs(pair.t).max() * np.abs(pair.u).sum())
    size = min(_SHARE * parts or np.inf, 1 / abs(scale))
    size = max(bound.size, size, min(rounding / tol, parts))
    # A constraint such as x ≥ 0, with nothing but noise in it, is missed by its whole size.
    candidates = [at_origin, _without_noise(pair, point), point]
    best = min(candidates, key=lambda each: max(each.difference / size, each.violation))
    return replace(bound, point=best, size=size, leeway=bound.leeway if best is point else (0, 0))


def _without_noise(pair: Pair, point: PrimalPoint) -> PrimalPoint:
    z = point.centred_z
    return pair.at(point.w, np.where(np.abs(z) <= _NOISE * np.abs(z).max(initial=0), 0, z))
