"""`Terms` whose targets and bounds move in a straight line with one parameter, s.

The paths take terms that are hinges, linear or squared, with b as their only unpenalised variable.
A row has one term, or two that push f in opposite directions. At an optimum each term is in one of
three states:

    state       multiplier            residual
    AT_LOWER    u = lower             t − f ≤ 0
    FREE        lower ≤ u ≤ upper     t − f = ridge·u
    AT_UPPER    u = upper             t − f ≥ 0
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from svmqp.core.dataset import Dataset
from svmqp.core.formulation import Formulation
from svmqp.core.terms import Terms
from svmqp.linalg.arrays import Floats, Indices

#: A state is also the sign that t − f may have.
AT_LOWER, FREE, AT_UPPER = -1, 0, 1
States: TypeAlias = NDArray[np.int8]

#: The rows of an array of the numbers that can move. It has a column for each term.
TARGET, LOWER, UPPER = 0, 1, 2

NO_TERM = -1


@dataclass(frozen=True, eq=False)
class ParametricProblem:
    """The `terms` at s = 0, and the `rates` at which they change, for s up to `end`."""

    terms: Terms
    rates: Floats
    end: float

    def values_at(self, s: float) -> Floats:
        """The targets, the lower bounds and the upper bounds."""
        return self._at_zero + s * self.rates

    def terms_at(self, s: float) -> Terms:
        target, lower, upper = self.values_at(s)
        offset = np.zeros(len(target))
        return replace(self.terms, target=target, offset=offset, lower=lower, upper=upper)

    @cached_property
    def _at_zero(self) -> Floats:
        return moving_values(self.terms)


def terms_of(formulation: Formulation, data: Dataset) -> Terms:
    """The terms of one of the built-in formulations, all of which have them."""
    terms = formulation.terms(data)
    assert terms is not None
    return terms


def moving_values(terms: Terms) -> Floats:
    """The array whose rows are `TARGET`, `LOWER` and `UPPER`."""
    return np.array([terms.target + terms.offset, terms.lower, terms.upper])


def directions(terms: Terms) -> Indices:
    """+1 for a term that pushes f up, and −1 for one that pushes it down."""
    return np.where(terms.upper > 0, 1, -1)


def partners(terms: Terms) -> Indices:
    """For each term, the other term of its row, or `NO_TERM`."""
    order = np.argsort(terms.row)
    paired = np.flatnonzero(np.diff(terms.row[order]) == 0)
    first, second = order[paired], order[paired + 1]
    partner = np.full(len(terms), NO_TERM)
    partner[first], partner[second] = second, first
    return partner


def ridge_by_row(terms: Terms, rows: int) -> Floats:
    """What squared slack adds to the diagonal of K. The terms of a row share it."""
    ridge = np.zeros(rows)
    ridge[terms.row] = terms.ridge
    return ridge


def at_bounds(states: States, lower: Floats, upper: Floats) -> Floats:
    """The bound at which each term is held, and 0 for a free term."""
    return np.where(states == AT_UPPER, upper, np.where(states == AT_LOWER, lower, 0.0))
