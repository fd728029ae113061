"""A point of feature space, by what the proofs need of it."""

from __future__ import annotations

from dataclasses import dataclass

from flint import fmpq

from svmqp.proofs.rationals import Rationals, total


@dataclass(frozen=True, eq=False)
class Vector:
    """A point w of feature space: each w·φ_i to within `blur`, and ‖w‖² to within `doubt`."""

    g: Rationals
    blur: fmpq
    square: fmpq
    doubt: fmpq

    def scaled(self, factor: fmpq) -> Vector:
        """For a factor above 0."""
        area = factor * factor
        return Vector(self.g * factor, self.blur * factor, self.square * area, self.doubt * area)

    def plus(self, u: Rationals, other: Vector) -> Vector:
        """This vector plus `other`, which is Σ u_i φ_i."""
        return Vector(
            self.g + other.g,
            self.blur + other.blur,
            self.square + 2 * total(u * self.g) + other.square,
            self.doubt + 2 * total(abs(u)) * self.blur + other.doubt,
        )
