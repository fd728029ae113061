"""The maps that do more than rescale and rename."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.maps import Map, Point, Valued, Values
from svmqp.linalg.arrays import Floats


def two_targets(data: Dataset) -> tuple[float, float]:
    """μ and h, for targets μ ± h."""
    values = np.unique(data.y[data.sample_weight > 0])
    if len(values) != 2 or values.dtype != np.float64:
        raise InputError(
            "the regressor's targets are not two numbers, as the theorem needs. "
            "Solve it on two classes, with data.signed()."
        )
    return float(values[0] / 2 + values[1] / 2), float(values[1] / 2 - values[0] / 2)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SortBySign(Map):
    """R → R′: (η, η*) = (ξ, ξ*) where y = +1 and (ξ*, ξ) where y = −1; likewise γ from λ."""

    y: Floats

    def forward(self, point: Valued) -> Point:
        return self._swapped(super().forward(point), {"xi": "eta", "lam": "gamma"})

    def backward(self, point: Valued) -> Point:
        return self._swapped(super().backward(point), {"eta": "xi", "gamma": "lam"})

    def _swapped(self, point: Point, names: dict[str, str]) -> Point:
        parts = dict(point.variables), dict(point.multipliers)
        for values in parts:
            for old, new in names.items():
                plain, starred = _taken(values, old, self.y), _taken(values, f"{old}_star", self.y)
                if plain is not None and starred is not None:
                    values[new] = np.where(self.y > 0, plain, starred)
                    values[f"{new}_star"] = np.where(self.y > 0, starred, plain)
        return Point(*parts, point.objective)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NuTheorem(Map):
    """νR → νC on targets μ ± h: divide by C, put ρ = (h − ε)/C, and drop the far edge.

    It carries optima to optima for C up to h·C*.
    """

    y: Floats
    h: float

    def forward(self, point: Valued) -> Point:
        scaled = super().forward(point)
        variables, multipliers = dict(scaled.variables), dict(scaled.multipliers)
        if "epsilon" in variables:
            variables["rho"] = self.h * self.scale - variables.pop("epsilon")
        for values, old, new in ((variables, "xi", "xi"), (multipliers, "lam", "alpha")):
            plain, starred = _taken(values, old, self.y), _taken(values, f"{old}_star", self.y)
            if plain is not None and starred is not None:
                values[new] = np.where(self.y > 0, plain, starred)
        return Point(variables, multipliers, scaled.objective)

    def backward(self, point: Valued) -> Point:
        scaled = super().backward(point)
        variables, multipliers = dict(scaled.variables), dict(scaled.multipliers)
        if "rho" in variables:
            variables["epsilon"] = self.h - variables.pop("rho")
        for values, old, new in ((variables, "xi", "xi"), (multipliers, "alpha", "lam")):
            near = _taken(values, old, self.y)
            if near is not None:
                values[new], values[f"{new}_star"] = near * (self.y > 0), near * (self.y < 0)
        return Point(variables, multipliers, scaled.objective)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FixWidth(Map):
    """νC → C, or νR → R: hold the variable `name` at `value`, which it has at an optimum."""

    name: str
    value: float

    def forward(self, point: Valued) -> Point:
        rest = {name: value for name, value in point.variables.items() if name != self.name}
        return super().forward(Point(rest, point.multipliers, point.objective))

    def backward(self, point: Valued) -> Point:
        found = super().backward(point)
        return replace(found, variables={**found.variables, self.name: self.value})


class DropFarEdge(Map):
    """R″ → C′: drop η* and β*, which come back as 0.

    This is the theorem, and the only step that is not a bijection: it carries optima to optima
    from ε = a on.
    """

    def forward(self, point: Valued) -> Point:
        def near(values: Values) -> Values:
            return {name: value for name, value in values.items() if not name.endswith("_star")}

        return super().forward(
            Point(near(point.variables), near(point.multipliers), point.objective)
        )

    def backward(self, point: Valued) -> Point:
        def with_zeros(values: Values, name: str) -> Values:
            far = {f"{name}_star": np.zeros_like(values[name])} if name in values else {}
            return {**values, **far}

        near = super().backward(point)
        return Point(
            with_zeros(near.variables, "eta"), with_zeros(near.multipliers, "beta"), near.objective
        )


def _taken(values: dict[str, Any], name: str, y: Floats) -> Floats | None:
    """Remove a value, and return it if it has an entry for each row.

    A hard margin has no slacks, and a point from a user's problem may have only w and b.
    """
    value = values.pop(name, None)
    return value if np.shape(value) == y.shape else None
