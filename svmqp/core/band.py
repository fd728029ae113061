"""The terms as an interval for each row's f. Only users' backends read this view."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svmqp.core.terms import Terms
from svmqp.linalg.arrays import Floats, Mask


@dataclass(frozen=True, eq=False)
class Band:
    """min ½‖w‖² + Σ cost_i [(lo_i − f_i)₊^power + (f_i − hi_i)₊^power], with f = w·φ + b.

    An edge may be infinite, and a row of weight 0 has neither. With C infinite, lo ≤ f ≤ hi is a
    constraint. In a ν form the edges move outward by a variable, at `price` for each unit.
    """

    #: It is called only if the band is read.
    _find_terms: Callable[[], Terms]
    C: float
    weight: Floats
    power: float

    @cached_property
    def _terms(self) -> Terms:
        return self._find_terms()

    @cached_property
    def lo(self) -> Floats:
        return self._edges(self._terms.upper > 0, -np.inf)

    @cached_property
    def hi(self) -> Floats:
        return self._edges(self._terms.lower < 0, np.inf)

    @property
    def cost(self) -> Floats:
        return np.where(self.weight > 0, self.C, 0.0) * self.weight

    @property
    def hard(self) -> bool:
        return math.isinf(self.C)

    @property
    def price(self) -> float:
        return float(np.abs(self._terms.q).sum())

    @property
    def unit(self) -> float:
        return self._terms.unit

    @property
    def centre(self) -> float:
        return self._terms.centre

    @property
    def trivial(self) -> bool:
        return self._terms.trivial

    def _edges(self, pushes: Mask, absent: float) -> Floats:
        terms, edges = self._terms, np.full(len(self.weight), absent)
        chosen = pushes & terms.has_row
        edges[terms.row[chosen]] = (terms.target + terms.offset)[chosen]
        return edges


@dataclass(frozen=True, eq=False)
class Symbols:
    """The names of a band's slacks and multipliers.

    The first of each belongs to the edge lo where `signs` is +1, and to hi where it is −1. The
    second, if there is one, belongs to the opposite edge.
    """

    slacks: tuple[str, ...]
    multipliers: tuple[str, ...]
    signs: Floats

    @classmethod
    def of(cls, terms: Terms, rows: int) -> Symbols:
        first, signs = terms.blocks[0], np.ones(rows)
        signs[terms.row[first.span]] = first.sign
        slacks = tuple(name for block in terms.blocks for name in block.slacks)
        return cls(slacks, tuple(block.multipliers[0] for block in terms.blocks), signs)

    def coefficients(self, values: Mapping[str, Floats]) -> Floats:
        """Each row's coefficient in w, from the multipliers by name."""
        first, *second = (values[name] for name in self.multipliers)
        return self.signs * (first - second[0] if second else first)
