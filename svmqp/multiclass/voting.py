"""From the subproblems' decision values, one column each, to a class."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from scipy import sparse

from svmqp.linalg.arrays import Floats, Indices, Mask, Matrix
from svmqp.multiclass import subproblems

#: As `subproblems.sides` gives them.
Sides: TypeAlias = Sequence[tuple[int | None, int]]


def margins(decisions: Floats, sides: Sides) -> Floats:
    """For each class, the sum of the decision values in its favour."""
    first, last = sides[0], sides[-1]
    signs = _signs(last[1] + 1, "ovr" if first[0] is None else "ovo")
    return np.asarray((signs @ decisions.T).T)


@functools.lru_cache(maxsize=8)
def _signs(classes: int, scheme: subproblems.Scheme) -> Matrix:
    """For each class and subproblem: +1 if the class is its positive side, −1 if its negative."""
    entries = [
        (sign, code, column)
        for column, pair in enumerate(subproblems.sides(classes, scheme))
        for sign, code in zip((-1.0, 1.0), pair, strict=True)
        if code is not None
    ]
    signs, codes, columns = zip(*entries, strict=True)
    return sparse.csr_array((signs, (codes, columns)))


def votes(decisions: Floats, sides: Sides) -> Floats:
    """How many subproblems each class wins. A draw counts a half, so that neither name gains."""
    lead = margins(np.sign(decisions), sides)
    contests = 1 if sides[0][0] is None else lead.shape[1] - 1
    return (lead + contests) / 2


def scores(decisions: Floats, sides: Sides) -> Floats:
    """Against the rest, f itself. Pairwise, the votes, plus the margin squeezed into (−⅓, ⅓)."""
    summed = margins(decisions, sides)
    if sides[0][0] is None or len(sides) == 1:
        return summed
    return np.asarray(votes(decisions, sides) + summed / (3 * (np.abs(summed) + 1)))


def winners(decisions: Floats, sides: Sides) -> Indices:
    """The position of the class with the largest score."""
    return np.asarray(scores(decisions, sides).argmax(axis=1))


def tied(decisions: Floats, sides: Sides) -> Mask:
    """Where several classes share the most votes, so that the margins decide."""
    count = votes(decisions, sides)
    return np.asarray((count == count.max(axis=1, keepdims=True)).sum(axis=1) > 1)
