"""The normal form that the checks and the native solver work on."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svmqp.linalg.arrays import Floats, frozen


@dataclass(frozen=True, eq=False)
class Band:
    """min ½‖w‖² + C Σ weight_i [(lo_i − f_i)₊^power + (f_i − hi_i)₊^power], with f = w·φ + b.

    An edge may be infinite. With C infinite, lo ≤ f ≤ hi is a constraint. A row of weight 0 loses
    both its edges.
    """

    lo: Floats
    hi: Floats
    C: float
    weight: Floats
    power: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "lo", np.where(self.weight > 0, self.lo, -np.inf))
        object.__setattr__(self, "hi", np.where(self.weight > 0, self.hi, np.inf))

    @property
    def hard(self) -> bool:
        return math.isinf(self.C)

    @cached_property
    def cost(self) -> Floats:
        return np.where(self.weight > 0, self.C, 0.0) * self.weight

    @cached_property
    def unit(self) -> float:
        """How far a constant f must miss the band: 1 for (C), and 1 − ε for (R) on labels ±1."""
        return float(self.lo.max() - self.hi.min()) / 2

    @cached_property
    def centre(self) -> float:
        """The constant f that misses the band by least."""
        return float(self.lo.max() + self.hi.min()) / 2

    @property
    def trivial(self) -> bool:
        """Whether a constant f fits, so that w = 0 and the optimum is 0."""
        return self.unit <= 0


@dataclass(frozen=True, eq=False)
class NuBand(Band):
    """A band whose edges move outward by a variable δ, which adds `price` × δ to the objective.

    δ is ε for the regressor and −ρ for the classifier. In the dual it fixes Σ|u| at `price`. With
    one class there are no hi edges, and the intercept takes δ's place.
    """

    nu: float

    @cached_property
    def one_sided(self) -> bool:
        return bool(np.isinf(self.hi).all())

    @cached_property
    def tube(self) -> bool:
        """Whether rows have both edges. They can then push both ways, and Σ|u| may fall short."""
        return bool(np.isfinite(self.hi - self.lo).any())

    @cached_property
    def most_nu(self) -> float:
        if self.one_sided or self.tube:
            return 1.0
        sides = (self.weight[np.isfinite(edge)].sum() for edge in (self.lo, self.hi))
        return float(2 * min(sides) / self.weight.sum())

    @cached_property
    def price(self) -> float:
        return float(self.C * min(self.nu, self.most_nu) * self.weight.sum())

    @property
    def total(self) -> float:
        """Σ|u| over the rows that push against lo, and likewise against hi."""
        return self.price if self.one_sided else self.price / 2

    @cached_property
    def centre(self) -> float:
        return float(self.lo.max() + self.hi.min()) / 2 if self.tube else 0.0

    @property
    def trivial(self) -> bool:
        return self.tube and self.unit <= 0

    def at(self, delta: float) -> Band:
        """The plain band that this is once δ is fixed."""
        return Band(self.lo - delta, self.hi + delta, self.C, self.weight, self.power)


@dataclass(frozen=True, eq=False)
class Symbols:
    """What a formulation calls the band's slacks and multipliers.

    The first name of each pair belongs to the edge lo where `signs` is +1 and to hi where it is −1.
    The second name, if there is one, belongs to the opposite edge.
    """

    slacks: tuple[str, ...]
    multipliers: tuple[str, ...]
    signs: Floats
    #: For a `NuBand`, the name of its variable, and that variable over δ.
    widening: tuple[str, int] | None = None

    def name_slacks(self, band: Band, f: Floats) -> dict[str, Floats]:
        if band.hard:
            return {}
        return self._split(self.slacks, np.maximum(band.lo - f, 0) - np.maximum(f - band.hi, 0))

    def name_multipliers(self, u: Floats) -> dict[str, Floats]:
        return self._split(self.multipliers, u)

    def coefficients(self, values: Mapping[str, Floats]) -> Floats:
        """The u with w = Σ u_i φ_i, from the multipliers by name."""
        first, *second = (values[name] for name in self.multipliers)
        return self.signs * (first - second[0] if second else first)

    def _split(self, names: tuple[str, ...], signed: Floats) -> dict[str, Floats]:
        near = self.signs * signed
        parts = (frozen(np.maximum(sign * near, 0) + 0.0) for sign in (1, -1))
        return dict(zip(names, parts, strict=False))
