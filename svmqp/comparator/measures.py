"""What differs between two solutions that have terms, under a map that rescales f.

Each measure is relative, and so free of units.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from svmqp.checks.pair import Pair
from svmqp.checks.repair import repaired
from svmqp.comparator.mapped_solution import MappedSolution
from svmqp.core.maps import Map, Values
from svmqp.core.naming import gives_u, u_from_names
from svmqp.core.solution import model_of
from svmqp.core.terms import Terms
from svmqp.linalg.arrays import EPS, Floats


class Measure(NamedTuple):
    name: str
    difference: float
    #: The largest difference that the two solutions' errors could explain.
    bound: float


@dataclass(frozen=True, eq=False)
class MappedPair:
    """Two solutions in the units of `target`, and the map that took `source` there."""

    source: MappedSolution
    target: MappedSolution
    route: Map

    @classmethod
    def of(cls, first: MappedSolution, second: MappedSolution, route: Map) -> MappedPair:
        """Carry in the direction in which the multipliers are sure to be feasible."""
        if _dual_restriction(first) < _dual_restriction(second):
            first, second, route = second, first, route.inverse()
        return cls(MappedSolution(first.solution, route), second, route)

    def measures(self) -> Iterator[Measure]:
        source, target = self.source.solution, self.target.solution
        if source.w is not None and target.w is not None:
            yield self._w(source.w, target.w)
        yield self._decision_values()
        yield self._b()

        terms, point = self.target.terms, self.route.forward(source)
        assert terms is not None
        carried = {**point.variables, **point.multipliers}
        term_by_term = gives_u(terms, carried)
        if term_by_term:
            if self.source.margin_column is not None:
                yield self._margin()
            slacks = [name for block in terms.blocks for name in block.slacks if name in carried]
            if slacks:
                yield self._slacks(slacks, carried)
            yield self._multipliers(terms, carried)
        if not math.isnan(point.objective):
            difference = abs(point.objective - target.objective)
            yield Measure("objective", difference / self._value, self._value_error / self._value)
        if term_by_term:
            apart = np.abs(self.source.pushes() - self.target.pushes())[self.target.kept] > 0
            yield Measure("positions", float(apart.mean()), 0.0)

    def _w(self, source: Floats, target: Floats) -> Measure:
        difference = float(np.linalg.norm(source * self.source.scale - target))
        # Where w is 0, judge it against a w that would move f by a unit.
        radius = math.sqrt(self.target.solution.data.space.diagonal[self.target.kept].max())
        size = max(model_of(self.target.solution).norm, self._unit / (radius or 1))
        return Measure("w", difference / size, (self.source.w_error + self.target.w_error) / size)

    def _decision_values(self) -> Measure:
        source, target = self.source, self.target
        difference = self._largest((source.f - source.level) - (target.f - target.level))
        bound = 2 * self._largest(source.g_error + target.g_error)
        return Measure("decision values", difference / self._spread, bound / self._spread)

    def _b(self) -> Measure:
        """Intervals correspond if they overlap: between a_min and a_max only part of one maps."""
        ends, strays, rounding = [], [], 0.0
        for side in (self.source, self.target):
            (low, high), b = side.solution.b_interval, side.solution.b
            ends.append((side.leveled(low), side.leveled(high)))
            strays.append(max(low - b, b - high) * side.scale)
            rounding += 4 * EPS * (abs(b) * side.scale + abs(side.shift))
        apart = max(ends[0][0] - ends[1][1], ends[1][0] - ends[0][1])
        difference = float(np.max([0.0, apart, *strays]))
        return Measure("b", difference / self._spread, (self._f_error + rounding) / self._spread)

    def _margin(self) -> Measure:
        """The margin that ρ or ε leaves. Like b, it may be anywhere in an interval."""
        (low, high), (least, most) = self.source.unit_interval, self.target.unit_interval
        apart = max(low - most, least - high, 0.0)
        return Measure("margin", apart / self._spread, self._f_error / self._spread)

    def _slacks(self, names: list[str], carried: Values) -> Measure:
        own = self.target.named
        difference = max(self._largest(carried[name] - own[name]) for name in names)
        # Each side takes the middle of its own intervals, and slacks move with b and the margin.
        choice = abs(self.source.level - self.target.level)
        if any(np.ptp(side.unit_interval) for side in (self.source, self.target)):
            choice += abs(self.source.unit - self.target.unit)
        difference = max(difference - choice, 0.0)
        return Measure("slacks", difference / self._spread, 2 * self._f_error / self._spread)

    def _multipliers(self, terms: Terms, carried: Values) -> Measure:
        """They need not be unique, so ask whether they are feasible and optimal in the target."""
        u = u_from_names(terms, carried)
        misses = [_inconsistency(self.source), _inconsistency(self.target)]
        feasible = repaired(terms, u)
        if feasible is None:
            misses.append(1.0)
        else:
            space = terms.space(self.target.solution.data)
            value = terms.scale * Pair(terms, space, feasible).dual_value
            misses.append(abs(value - self.target.objective) / self._value)
            misses.append(_relative((u - feasible)[terms.has_row], u))
        share = self._value_error / self._value
        return Measure("multipliers", float(np.max(misses)), share + math.sqrt(share))

    def _largest(self, values: Floats) -> float:
        return float(np.abs(values[self.target.kept]).max())

    @cached_property
    def _unit(self) -> float:
        """The margin, 1 in the units of (R″)."""
        return min((side.unit for side in (self.source, self.target) if side.unit > 0), default=1.0)

    @cached_property
    def _spread(self) -> float:
        return max(self._unit, self._largest(self.target.f - self.target.level))

    @cached_property
    def _f_error(self) -> float:
        return self._largest(self.source.f_error) + self._largest(self.target.f_error)

    @cached_property
    def _value(self) -> float:
        target = self.target
        if (target.terms and target.terms.trivial) or target.solution.witness is not None:
            return 1.0
        return max(abs(self.source.objective), abs(self.target.objective)) or 1.0

    @property
    def _value_error(self) -> float:
        return self.source.value_error + self.target.value_error


def _dual_restriction(own: MappedSolution) -> tuple[int, float]:
    """How confined the multipliers are: first by the number of equalities, then by tube width.

    A ν form's fit the plain form and a classifier's fit a regressor, but not the reverse.
    """
    assert own.terms is not None
    lo, hi = own.edges
    return len(own.terms.names), float((hi - lo).min()) / (abs(own.unit) or 1)


def _inconsistency(side: MappedSolution) -> float:
    """How far a solution's named multipliers are from its own `dual_coef`."""
    terms, dual_coef = side.terms, side.solution.dual_coef
    if terms is None or dual_coef is None or not gives_u(terms, side.named):
        return 0.0
    from_names = terms.by_row(u_from_names(terms, side.named), len(dual_coef))
    return _relative(from_names - dual_coef, dual_coef)


def _relative(difference: Floats, reference: Floats) -> float:
    return float(np.abs(difference).max() / (np.abs(reference).max() or 1.0))
