"""A parameter such as 1/3, which is a float to the solvers and a fraction to exact arithmetic."""

from __future__ import annotations

from fractions import Fraction


class Rational(float):
    """The float nearest to a fraction. ``Fraction(value)`` gives the fraction back."""

    _exact: Fraction

    def as_integer_ratio(self) -> tuple[int, int]:
        return self._exact.as_integer_ratio()


def rounded(value: Fraction) -> float:
    """`value` as a float, which remembers it if rounding changed it."""
    if (nearest := float(value)) == value:
        return nearest
    result = Rational(nearest)
    result._exact = value
    return result
