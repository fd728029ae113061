"""A point of feature space, known only by the inner products that the proofs need."""

from __future__ import annotations

from dataclasses import dataclass

from flint import fmpq

from svmqp.proofs.rationals import Rationals, total


@dataclass(frozen=True, eq=False)
class BoundedVector:
    """A point w, with each g_i = w·φ_i to within `g_error`, and ‖w‖² to within `square_error`."""

    g: Rationals
    g_error: fmpq
    square: fmpq
    square_error: fmpq

    @property
    def square_below(self) -> fmpq:
        return self.square - self.square_error

    @property
    def square_above(self) -> fmpq:
        return self.square + self.square_error

    def scaled(self, factor: fmpq) -> BoundedVector:
        """For a factor above 0."""
        return BoundedVector(
            self.g * factor,
            self.g_error * factor,
            self.square * factor**2,
            self.square_error * factor**2,
        )

    def plus(self, u: Rationals, other: BoundedVector) -> BoundedVector:
        """This vector plus `other`, which is Σ u_i φ_i."""
        return BoundedVector(
            self.g + other.g,
            self.g_error + other.g_error,
            self.square + 2 * total(u * self.g) + other.square,
            self.square_error + 2 * total(abs(u)) * self.g_error + other.square_error,
        )
