"""Carry each solution along a map, and test it in the other's problem.

This is right for any map and any two problems, on the same data or not.

1. Carry each solution across, with the map's own `forward` and `backward`.
2. A carried point that lands on the other solution is optimal there, as that one was checked.
3. One that lands elsewhere may be another optimum. Its `excess` says whether it is.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from svmqp.checks import products
from svmqp.comparator.excess import carried_w, excess
from svmqp.comparator.mapped_solution import MappedSolution
from svmqp.comparator.measures import Measure
from svmqp.core.errors import InputError
from svmqp.core.maps import Map, Point, Valued, Values
from svmqp.core.solution import Solution, has_model, model_of

#: Two ways to work out the same product agree to this share.
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Crossing:
    """Two solutions, each in its own units, and the map from the first to the second."""

    first: MappedSolution
    second: MappedSolution
    route: Map
    rtol: float

    @cached_property
    def only_rescales(self) -> bool:
        """Whether the map does to w and b just what its `scale` and `shift` say, both ways."""
        if self.first.solution.data.difference(self.second.solution.data):
            return False
        scale, shift = self.route.scale, self.route.shift
        ahead, back = (_named(point) for point in self._carried)
        return _is_rescaled(_named(self._points[0]), ahead, scale, shift) and _is_rescaled(
            _named(self._points[1]), back, 1 / scale, -shift / scale
        )

    def measures(self) -> tuple[list[Measure], list[str]]:
        """The rows, and the names of those in which the two are different optima."""
        first, second = self.first, self.second
        ahead, back = (_named(point) for point in self._carried)
        starts = (
            _with_nearest_b(self._points[0], first, back),
            _with_nearest_b(self._points[1], second, ahead),
        )
        ahead, back = _named(self.route.forward(starts[0])), _named(self.route.backward(starts[1]))
        differences = self._differences(second, ahead)
        tests = [self._test("forward", second, ahead), self._test("backward", first, back)]
        made = [test for test in tests if test is not None]
        if not made:
            return self._objective(), []

        # A quantity that no bound pins down may differ, if the objective is level between the two.
        rise, not_unique = max(test.difference for test in made), []
        for i, (name, difference, bound) in enumerate(differences):
            level = rise <= max(self.rtol * min(difference, 1), self._relative_error)
            if math.isinf(bound) and difference > self.rtol >= rise and level:
                differences[i] = Measure(name, rise, bound)
                not_unique.append(name)
        return differences + self._objective() + made, not_unique

    @cached_property
    def _points(self) -> tuple[Valued, Valued]:
        """Terms do without a kernel's w, but a problem that is tested as built needs it."""
        first, second = self.first.solution, self.second.solution
        if self.first.is_stated and self.second.is_stated:
            return first, second
        return _with_w(first), _with_w(second)

    @cached_property
    def _carried(self) -> tuple[Point, Point]:
        return self.route.forward(self._points[0]), self.route.backward(self._points[1])

    @cached_property
    def _relative_error(self) -> float:
        sides = self.first, self.second
        return sum(side.value_error / side.value_size for side in sides) + self.route.mismatch

    def _objective(self) -> list[Measure]:
        """No row, if the map says nothing of the objective."""
        carried, own = self._carried[0].objective, self.second.objective
        if math.isnan(carried):
            return []
        size = max(abs(carried), self.second.value_size)
        in_first = max(abs(self.route.value_scale) * self.first.value_size, abs(carried))
        share = self.first.value_error / self.first.value_size + self.route.mismatch
        bound = share * in_first + self.second.value_error
        return [Measure("objective", abs(carried - own) / size, bound / size)]

    def _test(self, name: str, own: MappedSolution, carried: Values) -> Measure | None:
        """The lesser of the carried point's distance from `own`, and its excess."""
        differences = self._differences(own, carried)
        distance = max((row.difference for row in differences), default=_apart(own, carried))
        bound = self._relative_error + math.sqrt(self._relative_error)
        if distance <= self.rtol:
            return Measure(name, distance, bound)
        found = excess(own, carried, min(self.rtol**2, self._relative_error))
        if found is None:
            return None
        if math.isnan(found):
            return Measure(name, distance, math.inf)
        # Where the objective is steep, an error that w's bound allows can have a large excess.
        explained = max((row.bound for row in differences if math.isfinite(row.bound)), default=0)
        if distance <= explained:
            bound = max(bound, explained)
        return Measure(name, min(distance, found), bound)

    def _differences(self, own: MappedSolution, carried: Values) -> list[Measure]:
        """In w, the decision values and b. Where the optimum may not be unique, with no bound."""
        solution, data, kept = own.solution, own.solution.data, own.kept
        w = carried_w(data, carried)
        if w is None or not has_model(solution):
            return []
        own_w = carried_w(data, _named(_with_w(solution)))
        if own_w is None:
            return []
        model, w_error = model_of(solution), self._w_error(own)
        radius = math.sqrt(data.space.diagonal[kept].max()) or 1.0
        change = (w.g - own_w.g)[kept]
        spread = max(own.unit, np.ptp(own.f[kept]) / 2)
        if model.norm <= solution.w_error < math.inf or not spread:  # w may be 0
            spread = max(spread, np.abs(own.f[kept]).max(), 1.0)

        rows = []
        if solution.w is not None:
            size = max(model.norm, spread / radius)
            rows.append(Measure("w", w.distance(own_w) / size, w_error / size))
        largest = float(np.abs(change - change.mean()).max())
        rows.append(Measure("decision values", largest / spread, 2 * w_error * radius / spread))
        if np.size(carried.get("b", ())) == 1:
            moved = products.at_origin(data.space, w) - products.at_origin(data.space, own_w)
            b = float(np.sum(carried["b"])) + moved + change.mean()
            low, high = _optimal_b(solution)
            rows.append(Measure("b", float(max(low - b, b - high, 0) / spread), math.inf))
        return rows

    def _w_error(self, own: MappedSolution) -> float:
        """A bound on the distance between the two w that is due to the solvers, in own's units."""
        if not self.only_rescales:
            return math.inf
        scale = abs(self.route.scale)
        total = scale * self.first.solution.w_error + self.second.solution.w_error
        total += math.sqrt(self.route.mismatch) * model_of(own.solution).norm
        return total if own is self.second else total / scale


def _named(point: Valued) -> dict[str, Any]:
    if not hasattr(point, "variables"):
        raise InputError(
            f"the map returned {type(point).__name__}; return "
            "fm.Point(variables, multipliers, objective) from forward and backward."
        )
    return {**point.multipliers, **point.variables}


def _replaced(point: Valued, is_dual: bool, **primal: Any) -> Point:
    """The point with new values of primal variables, which a dual keeps as its multipliers."""
    if is_dual:
        return Point(point.variables, {**point.multipliers, **primal}, point.objective)
    return Point({**point.variables, **primal}, point.multipliers, point.objective)


def _with_w(solution: Solution) -> Valued:
    """The solution, with a w along the columns of `data.features`."""
    data = solution.data
    if not has_model(solution) or "w" in _named(solution):
        return solution
    if data.has_coordinates:
        w = model_of(solution).vector
    elif solution.dual_coef is not None:
        w = data.features.T @ solution.dual_coef
    else:
        return solution
    return _replaced(solution, solution.formulation.is_dual, w=w)


def _apart(own: MappedSolution, carried: Values) -> float:
    """For a problem with no w: the largest relative difference in any of its variables."""
    largest = 0.0
    for name, value in own.solution.variables.items():
        if name not in carried or np.size(carried[name]) != np.size(value):
            return math.inf
        difference = np.abs(np.ravel(carried[name]) - np.ravel(value)).max()
        largest = max(largest, float(difference / (np.abs(value).max() or 1)))
    return largest if own.solution.variables else math.inf


def _optimal_b(solution: Solution) -> tuple[float, float]:
    """The optimal values of the variable b, which f may add or subtract."""
    b, (low, high) = float(np.sum(_named(solution).get("b", 0.0))), solution.b_interval
    if b == solution.b:
        return low, high
    return (-high, -low) if b == -solution.b else (b, b)


def _with_nearest_b(point: Valued, own: MappedSolution, other: Values) -> Valued:
    """Of the optimal intercepts, take that nearest the other's. A map may carry only some."""
    low, high = _optimal_b(own.solution)
    if not low < high or np.size(other.get("b", ())) != 1 or "b" not in _named(point):
        return point
    b = float(np.clip(np.sum(other["b"]), low, high))
    return _replaced(point, own.solution.formulation.is_dual, b=b)


def _is_rescaled(before: Values, after: Values, scale: float, shift: float) -> bool:
    for name, added in (("w", 0.0), ("b", shift)):
        if name not in before:
            continue
        if name not in after or np.size(after[name]) != np.size(before[name]):
            return False
        scaled = scale * np.ravel(before[name])
        allowed = _ROUNDING * (np.abs(scaled).max() + abs(added))
        if not np.abs(np.ravel(after[name]) - scaled - added).max() <= allowed:
            return False
    return True
