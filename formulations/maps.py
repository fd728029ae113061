"""The two steps of R → R′ → R″ → C′ → C that do more than rescale and rename."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from svmqp.core.arrays import Floats
from svmqp.core.maps import Map, Point, Valued, Values


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SortBySign(Map):
    """R → R′: (η, η*) = (ξ, ξ*) where y = +1 and (ξ*, ξ) where y = −1; likewise γ from λ."""

    y: Floats

    def forward(self, point: Valued) -> Point:
        return Point(
            self._swap(point.variables, "xi", "eta"),
            self._swap(point.multipliers, "lam", "gamma"),
            point.objective,
        )

    def backward(self, point: Valued) -> Point:
        return Point(
            self._swap(point.variables, "eta", "xi"),
            self._swap(point.multipliers, "gamma", "lam"),
            point.objective,
        )

    def _swap(self, values: Values, old: str, new: str) -> Values:
        result = dict(values)
        if old in result:  # a hard margin has no slacks
            plain, starred = result.pop(old), result.pop(f"{old}_star")
            result[new] = np.where(self.y > 0, plain, starred)
            result[f"{new}_star"] = np.where(self.y > 0, starred, plain)
        return result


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
