"""Measure a gap where the optimum may be exactly 0, beside which no gap is small.

An objective is 0 because its parts cancel, or because w = 0 meets every target. The gap is then
relative to a share of those parts, or of the loss that z removes. A small optimum with neither
cause, as from a very weak penalty, cannot pass for 0.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from svmqp.checks.gap import GapBound, centred_z
from svmqp.checks.pair import FLOOR, SAFETY, Pair, PrimalPoint
from svmqp.core.feature_space import Space
from svmqp.core.terms import Terms
from svmqp.linalg.arrays import EPS, Floats

#: The gap is relative to this share of the parts that cancel, if that is less than 1,
_SHARE_OF_PARTS = 1e-4
#: or to this share of the loss that z removes.
_SHARE_OF_LOSS = 1e-3
#: A variable or a missed target that is this share of the largest may be a solver's noise.
_NOISE = 1e-9


def allowing_for_zero(
    terms: Terms,
    space: Space,
    bound: GapBound | None,
    z: Floats | None,
    tol: float,
    constant: float = 0,
) -> GapBound | None:
    """A bound that shows the optimum to be 0, to within `tol`. Failing that, the given one.

    `z` is the solver's own. `constant` is any that cancelled on the way to the terms.
    """
    constant = max(constant, abs(terms.constant))
    if bound is not None and (
        bound.gap <= tol or not _may_be_zero(bound.pair, bound.point, constant)
    ):
        return bound
    shown = []
    for candidate in _candidates(terms, space, bound, z):
        if _may_be_zero(candidate.pair, candidate.point, constant):
            size = _size(candidate.pair, candidate.point, constant, tol)
            shown.append(replace(candidate, size=max(candidate.size, size)))
    return min((each for each in shown if each.gap <= tol), key=lambda b: b.gap, default=bound)


def _may_be_zero(pair: Pair, point: PrimalPoint, constant: float) -> bool:
    """Whether 0 lies between D and P, but for rounding."""
    beyond = abs(point.value) - point.difference - SAFETY * EPS * constant
    return beyond <= pair.rounding(point)


def _candidates(
    terms: Terms, space: Space, bound: GapBound | None, z: Floats | None
) -> Iterator[GapBound]:
    """The bound, and the same with the solver's noise taken out of u, w and z."""
    pairs, zs = [], [np.zeros(len(terms.q))]
    if bound is not None:
        yield bound
        pairs.append(bound.pair)
        found = bound.point.centred_z
        # A constraint such as x ≥ 0, with nothing but noise in it, is missed by its whole size.
        cleared = np.where(np.abs(found) <= _NOISE * np.abs(found).max(initial=0), 0, found)
        zs += [found, cleared]
        yield replace(bound, point=bound.pair.at(bound.point.w, cleared), leeway=(0.0, 0.0))
    if not (terms.q.any() or (terms.lower > 0).any() or (terms.upper < 0).any()):
        pairs.append(Pair(terms, space, np.zeros(len(terms))))
    for pair in pairs:
        no_w = pair.v * 0.0
        for each in zs if z is None else [*zs, centred_z(pair, no_w, z)]:
            yield GapBound(pair, pair.at(no_w, each), 0.0, (0.0, 0.0))


def _size(pair: Pair, point: PrimalPoint, constant: float, tol: float) -> float:
    """What the gap is relative to. In large units it may be as large as the parts' rounding."""
    terms, u = pair.terms, np.abs(pair.u)
    removed, parts = 0.0, constant + float(np.abs(terms.q) @ np.abs(point.z) + u @ np.abs(point.s))
    if _meets_every_target(terms, point):
        removed = abs(pair.at(point.w, point.centred_z * 0.0).value)
        longest = float(np.sqrt(pair.space.diagonal) @ np.abs(pair.coefficients))
        parts += float(np.abs(pair.t).max() * u.sum()) + longest * longest
    elif not parts:
        return FLOOR
    rounding = pair.rounding(point) + SAFETY * EPS * constant
    return max(
        _SHARE_OF_LOSS * removed,
        min(_SHARE_OF_PARTS * (parts + removed) or np.inf, 1 / abs(terms.scale)),
        min(rounding / tol, parts + removed),
    )


def _meets_every_target(terms: Terms, point: PrimalPoint) -> bool:
    """Whether w is 0, and no term has a loss but for noise."""
    has_loss = (np.where(point.s > 0, terms.upper, terms.lower) != 0) & ~terms.is_constraint
    allowed = _NOISE * max(terms.unit, 0) + SAFETY * point.noise
    return not point.w.entries.any() and bool((np.abs(point.s) <= allowed)[has_loss].all())
