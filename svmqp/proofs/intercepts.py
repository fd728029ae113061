"""The optimal intercepts for given values g_i = w·φ_i, and the margins that follow, exactly."""

from __future__ import annotations

from typing import Any

import numpy as np
from flint import fmpq

from svmqp.proofs.exact_terms import ExactTerms
from svmqp.proofs.rationals import ZERO, Rationals, ascending


def best_intercepts(terms: ExactTerms, g: Rationals) -> tuple[fmpq, fmpq]:
    """The ends of the interval of b that minimise the loss at f = g + b.

    The loss is convex in b, with a kink where each term meets its target. Sort the kinks, and find
    where the slope passes through 0. Neither end rises when any g_i does. If no b meets hard
    constraints, the first end is above the second.
    """
    kinks, pushes_up = terms.target - g[terms.row], terms.sign > 0
    low, high = kinks[pushes_up].max(), kinks[~pushes_up].min()
    if terms.hard or low <= high:
        return low, high

    order = ascending(kinks)
    sorted_kinks, upward_cost = kinks[order], terms.cost[pushes_up].sum()
    if terms.power == 1:
        slope = np.cumsum(terms.cost[order]) - upward_cost  # just past each kink
        return sorted_kinks[(slope >= 0).argmax()], sorted_kinks[(slope > 0).argmax()]

    # Just past each kink the slope is 2(weight·b − moment), summed over the terms that miss.
    change = (terms.sign * terms.cost)[order]
    weight = upward_cost - np.cumsum(change)
    moment = (terms.cost * kinks)[pushes_up].sum() - np.cumsum(change * sorted_kinks)
    last = np.flatnonzero(weight * sorted_kinks <= moment)[-1]
    root = moment[last] / weight[last]
    return root, root


def largest_margins(terms: ExactTerms, g: Rationals, error: Rationals) -> tuple[fmpq, fmpq]:
    """The most that a classifier's m_min and m_max can be, if g is off by up to `error`.

    These are its largest margin y·f, at the optimal b that makes that least and at the one that
    makes it most. With the error negated, the result is the least that they can be.
    """
    margins: Any = terms.sign * g[terms.row] + error[terms.row]
    positive, negative = margins[terms.sign > 0].max(), margins[terms.sign < 0].max()
    raised, lowered = best_intercepts(terms, g - error), best_intercepts(terms, g + error)
    m_min = max(positive + raised[0], negative - lowered[1], (positive + negative) / 2)
    m_max = max(positive + raised[1], negative - lowered[0])
    return m_min, m_max


def threshold_of(m: fmpq) -> fmpq:
    """a = max(0, (m − 1)/(m + 1))."""
    return (m - 1) / (m + 1) if m > 1 else ZERO
