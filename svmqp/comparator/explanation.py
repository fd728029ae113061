"""Explain a match as the paper does: some terms are the same after scaling, and the rest are idle.

Multiplying f by s multiplies a term's kink and the bounds on its u by s, and keeps its ridge.
A term is idle if it has no loss and its u is 0, so that dropping it changes nothing.
"""

from __future__ import annotations

import numpy as np

from svmqp.comparator.mapped_solution import MappedSolution
from svmqp.core.solution import Solution, terms_point
from svmqp.display.words import listed, plural
from svmqp.linalg.arrays import Floats, Mask


def explanation(first: Solution, second: Solution, scale: float, rtol: float) -> str | None:
    """None unless both have terms, and every term is either shared or idle."""
    one, other = MappedSolution(first), MappedSolution(second)
    if one.terms is None or other.terms is None:
        return None
    close = 10 * rtol
    same = _with_twin(one, other, scale, close), _with_twin(other, one, 1 / scale, close)
    if not same[0].any():
        return None
    parts = [
        f"{_counted(one, same[0])} and {_counted(other, same[1])} are the same once f is "
        f"multiplied by {scale:.6g}."
    ]
    for side, shared in zip((one, other), same, strict=True):
        assert side.terms is not None
        rest = side.terms.has_row & ~shared
        if not _idle(side, close)[rest].all():
            return None
        if rest.any():
            parts.append(
                f"Idle at the optimum, with no loss and a multiplier of 0: {_counted(side, rest)}."
            )
    for side in (one, other):
        if side.terms is not None and side.margin_column is not None:
            name = side.terms.names[side.margin_column]
            if name in side.named:  # and not one that CVXPY brought in
                parts.append(f"That is with {name} held at its optimum, {side.named[name]:.6g}.")
    return " ".join(parts)


def _described(side: MappedSolution, scale: float) -> Floats:
    """For each term: its s, the two bounds on its u, and its ridge, once f is scaled."""
    terms = side.terms
    assert terms is not None
    lower, upper = np.sort(scale * np.stack([terms.lower, terms.upper]), axis=0)
    ridge = terms.ridge * abs(scale) ** (terms.power - 2)
    return np.column_stack([scale * side.residuals, lower, upper, ridge])


def _with_twin(side: MappedSolution, other: MappedSolution, scale: float, close: float) -> Mask:
    """The terms of `side` that `other` has too, on the same row."""
    assert side.terms is not None
    assert other.terms is not None
    own, theirs = _described(side, scale), _described(other, 1.0)
    allowed = [close * _spread(other), 0, 0, 0]
    found, left = np.zeros(len(own), dtype=bool), np.flatnonzero(other.terms.has_row)
    while len(left):  # each pass takes one of the other's terms on every row
        rows, taken = np.unique(other.terms.row[left], return_index=True)
        candidates = np.full((len(side.kept) + 1, own.shape[1]), np.nan)
        candidates[rows] = theirs[left[taken]]
        found |= np.isclose(own, candidates[side.terms.row], close, allowed).all(axis=1)
        left = np.delete(left, taken)
    return found


def _idle(side: MappedSolution, close: float) -> Mask:
    point, s = terms_point(side.solution), side.residuals
    assert point is not None
    terms = point.terms
    clear = np.abs(s) > close * _spread(side)
    no_loss = ~clear | (np.where(s > 0, terms.upper, terms.lower) == 0)
    return np.asarray(no_loss & (np.abs(point.u) <= close * np.abs(point.u).max()))


def _spread(side: MappedSolution) -> float:
    return max(side.unit, float(np.ptp(side.f[side.kept])) / 2)


def _counted(side: MappedSolution, chosen: Mask) -> str:
    """Such as "30 terms of R (lam, lam_star)"."""
    assert side.terms is not None
    blocks = [block for block in side.terms.blocks if chosen[block.span].any()]
    names = [name for block in blocks for name in block.multipliers]
    text = f"{plural(int(chosen.sum()), 'term')} of {side.solution.formulation.label}"
    return f"{text} ({listed(names)})" if names else text
