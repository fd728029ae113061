"""The catalogue's maps that do more than rescale and rename, between problems on the same data."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from svmqp.core.maps import Map, Point, Valued, Values
from svmqp.linalg.arrays import Floats


class SplitBySign(Map):
    """Least squares → R′: η and η* are the positive and negative parts of ξ; γ and γ*, of α."""

    def forward(self, point: Valued) -> Point:
        variables, multipliers = dict(point.variables), dict(point.multipliers)
        for values, old, new in ((variables, "xi", "eta"), (multipliers, "alpha", "gamma")):
            if old in values:
                signed = values.pop(old)
                values[new], values[f"{new}_star"] = np.maximum(signed, 0), np.maximum(-signed, 0)
        return Point(variables, multipliers, point.objective)

    def backward(self, point: Valued) -> Point:
        variables, multipliers = dict(point.variables), dict(point.multipliers)
        for values, old, new in ((variables, "eta", "xi"), (multipliers, "gamma", "alpha")):
            if old in values:
                values[new] = values.pop(old) - values.pop(f"{old}_star")
        return Point(variables, multipliers, point.objective)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class KeepNearEdge(Map):
    """A regressor → a classifier: rescale, and keep the tube's edge that faces the other class.

    The far edge's slacks and multipliers come back as 0.
    """

    y: Floats

    def forward(self, point: Valued) -> Point:
        scaled = super().forward(point)
        variables, multipliers = dict(scaled.variables), dict(scaled.multipliers)
        for values, old, new in ((variables, "xi", "xi"), (multipliers, "lam", "alpha")):
            if old in values:
                values[new] = np.where(self.y > 0, values.pop(old), values.pop(f"{old}_star"))
        return Point(variables, multipliers, scaled.objective)

    def backward(self, point: Valued) -> Point:
        scaled = super().backward(point)
        variables, multipliers = dict(scaled.variables), dict(scaled.multipliers)
        for values, old, new in ((variables, "xi", "xi"), (multipliers, "alpha", "lam")):
            if old in values:
                near = values.pop(old)
                values[new], values[f"{new}_star"] = near * (self.y > 0), near * (self.y < 0)
        return Point(variables, multipliers, scaled.objective)


class NegateValue(Map):
    """The widest slab → νC: rescale. One maximises what the other minimises, so only the value
    changes its sign, and the multipliers keep theirs."""

    def forward(self, point: Valued) -> Point:
        scaled = Map(self.source, self.target, self.scale, names=self.names).forward(point)
        return Point(scaled.variables, scaled.multipliers, -scaled.objective)

    def backward(self, point: Valued) -> Point:
        scaled = Map(self.source, self.target, self.scale, names=self.names).backward(point)
        return Point(scaled.variables, scaled.multipliers, -scaled.objective)


class InterceptAsMargin(Map):
    """The enclosing ball → one class: rescale, and put ρ = −b."""

    def forward(self, point: Valued) -> Point:
        scaled = super().forward(point)
        variables = {**scaled.variables, "rho": -scaled.variables["b"]}
        return Point(variables, scaled.multipliers, scaled.objective)

    def backward(self, point: Valued) -> Point:
        variables = dict(point.variables)
        variables["b"] = -variables.pop("rho")
        return super().backward(Point(variables, point.multipliers, point.objective))


class SubtractClasses(Map):
    """Crammer–Singer → no intercept: w = w₊ − w₋. The way back takes w₊ + w₋ = 0, as optima do."""

    def forward(self, point: Valued) -> Point:
        negative, positive = point.variables["w"]
        variables = {**point.variables, "w": positive - negative}
        return Point(variables, {}, point.objective * self.value_scale)

    def backward(self, point: Valued) -> Point:
        variables: Values = point.variables
        if "w" in variables:  # with a kernel, a solution may know w only by its coefficients
            variables = {**variables, "w": np.outer([-0.5, 0.5], variables["w"])}
        return Point(variables, {}, point.objective / self.value_scale)
