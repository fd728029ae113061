"""The quantities that a comparison measures. Each is relative, and so free of units."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from svmqp.checks.old import gap, nu
from svmqp.comparator.mapped_solution import Side
from svmqp.core.band import NuBand, Symbols
from svmqp.core.maps import Map, Values
from svmqp.core.solution import has_model, model_of
from svmqp.linalg.arrays import EPS, Floats


class Measure(NamedTuple):
    name: str
    difference: float
    #: The largest difference that the two solutions' errors could explain.
    bound: float


@dataclass(frozen=True, eq=False)
class Pair:
    """Two sides in the units of `target`, and the map that took `source` there."""

    source: Side
    target: Side
    route: Map

    def measures(self) -> Iterator[Measure]:
        source, target = self.source.solution, self.target.solution
        if has_model(source) and has_model(target):
            if source.w is not None and target.w is not None:
                yield self._w(source.w, target.w)
            yield self._decision_values()
            yield self._b()
        symbols = target.formulation.symbols(target.data)
        if self.source.band and self.target.band and symbols:
            point = self.route.forward(source)
            carried = {**point.variables, **point.multipliers}
            if isinstance(self.source.stated, NuBand) and not self.source.stated.one_sided:
                yield self._width()
            if not self.target.band.hard:
                yield self._slacks(symbols, carried)
            yield self._multipliers(symbols, carried)
        difference = abs(self.source.objective - self.target.objective)
        yield Measure("objective", difference / self._value, self._value_error / self._value)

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

    def _width(self) -> Measure:
        """ρ or ε, as the margin that it leaves. Like b, it may be anywhere in an interval."""
        (narrower, wider), (thinner, thicker) = self.source.widths, self.target.widths
        ahead = self.source.unit - self.target.unit
        apart = max(ahead - wider - thinner, -ahead - narrower - thicker, 0.0)
        return Measure("margin", apart / self._spread, self._f_error / self._spread)

    def _slacks(self, symbols: Symbols, carried: Values) -> Measure:
        own = self._named(self.target)
        difference = max(self._largest(carried[name] - own[name]) for name in symbols.slacks)
        # Each side takes the middle of its own interval, and slacks move with b.
        choice = abs(self.source.level - self.target.level)
        if any(self.source.widths + self.target.widths):
            choice += abs(self.source.unit - self.target.unit)
        difference = max(difference - choice, 0.0)
        return Measure("slacks", difference / self._spread, 2 * self._f_error / self._spread)

    def _multipliers(self, symbols: Symbols, carried: Values) -> Measure:
        """They need not be unique, so ask whether they are feasible and optimal in the target."""
        band, space = self.target.stated, self.target.solution.data.space
        assert band is not None
        u = symbols.coefficients(carried)
        feasible = gap.repaired(band, u)
        value = gap.dual_value(band, feasible, nu.combination(band, space, feasible))
        misses = [
            abs(value - self.target.objective) / self._value,
            _relative(u - feasible, u),
            *(self._inconsistency(side) for side in (self.source, self.target)),
        ]
        share = self._value_error / self._value
        return Measure("multipliers", float(np.max(misses)), share + math.sqrt(share))

    def _inconsistency(self, side: Side) -> float:
        solution = side.solution
        symbols = solution.formulation.symbols(solution.data)
        if symbols is None or solution.dual_coef is None:
            return 0.0
        return _relative(
            symbols.coefficients(self._named(side)) - solution.dual_coef, solution.dual_coef
        )

    @staticmethod
    def _named(side: Side) -> Values:
        return {**side.solution.variables, **side.solution.multipliers}

    def _largest(self, values: Floats) -> float:
        return float(np.abs(values[self.target.kept]).max())

    @cached_property
    def _unit(self) -> float:
        """The margin, 1 in the units of (R″)."""
        for side in (self.target, self.source):
            if side.band:
                return side.unit if side.unit > 0 else 1.0
        return self._largest(self.target.f) or 1.0

    @cached_property
    def _spread(self) -> float:
        return max(self._unit, self._largest(self.target.f - self.target.level))

    @cached_property
    def _f_error(self) -> float:
        return self._largest(self.source.f_error) + self._largest(self.target.f_error)

    @cached_property
    def _value(self) -> float:
        target = self.target
        if (target.stated and target.stated.trivial) or target.solution.witness is not None:
            return 1.0
        return max(abs(self.source.objective), abs(self.target.objective)) or 1.0

    @property
    def _value_error(self) -> float:
        return self.source.value_error + self.target.value_error


def _relative(difference: Floats, reference: Floats) -> float:
    return float(np.abs(difference).max() / (np.abs(reference).max() or 1.0))
