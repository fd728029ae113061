"""Between floats and FLINT's exact numbers. Every float is the rational that it stands for."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from flint import arb, fmpq, fmpz, fmpz_mat
from numpy.typing import NDArray

from svmqp.linalg.arrays import Floats, Indices

#: Arrays of objects: `fmpq`, and `int` or `fmpz`. An `fmpq` refuses to mix with a float.
Rationals: TypeAlias = NDArray[Any]
Integers: TypeAlias = NDArray[Any]

ZERO, ONE = fmpq(0), fmpq(1)


def rational(value: float | Fraction) -> fmpq:
    return fmpq(*value.as_integer_ratio())


def fraction(value: fmpq) -> Fraction:
    return Fraction(int(value.p), int(value.q))


def objects(values: Iterable[Any]) -> NDArray[Any]:
    """An array that holds the values as they are."""
    return np.fromiter(values, dtype=object)


def rationals(values: NDArray[Any]) -> Rationals:
    return objects(map(rational, values.tolist()))


def fractions(values: Rationals) -> NDArray[Any]:
    return objects(map(fraction, values))


def zeros(size: int) -> Rationals:
    return np.full(size, ZERO, dtype=object)


def total(values: Rationals) -> fmpq:
    return sum(values.tolist(), ZERO)


def nearest(value: fmpq) -> float:
    """The nearest finite float."""
    try:
        return int(value.p) / int(value.q)
    except OverflowError:
        return sys.float_info.max if value > 0 else -sys.float_info.max


def floats(values: Rationals) -> Floats:
    return np.fromiter(map(nearest, values), dtype=np.float64)


def ascending(values: Rationals) -> Indices:
    """The exact order. Rationals are slow to compare, so floats do nearly all of the sorting."""
    rough = np.argsort(floats(values))
    return rough[np.argsort(values[rough], kind="stable")]


def up(value: fmpq) -> float:
    """The least float at or above the value."""
    near = nearest(value)
    return near if rational(near) >= value else math.nextafter(near, math.inf)


def down(value: fmpq) -> float:
    """The greatest float at or below the value."""
    return 0.0 - up(-value)


def outward(lower: fmpq, upper: fmpq) -> tuple[float, float]:
    """An interval of floats that holds this one."""
    return down(lower), up(upper)


def upper_end(ball: arb) -> fmpq:
    mantissa, exponent = ball.upper().man_exp()
    return fmpq(2) ** int(exponent) * mantissa


def root_above(value: fmpq) -> fmpq:
    """A rational just above √value."""
    return upper_end(arb(value).sqrt()) if value > 0 else ZERO


def root_below(value: fmpq) -> fmpq:
    """A rational just below √value."""
    return value / root_above(value) if value > 0 else ZERO


def common_exponent(*arrays: Floats) -> int:
    """The exponent of the largest power of 2 of which every entry is a whole multiple."""
    return min((int(_split(a[a != 0])[1].min()) for a in arrays if a.any()), default=0)


def integers(values: Floats, exponent: int) -> Integers:
    """values / 2^exponent, for an exponent no larger than `common_exponent(values)`."""
    odd, own = _split(values)
    return np.asarray(odd.astype(object) << np.maximum(own - exponent, 0).astype(object))


def over_common_denominator(values: Rationals) -> tuple[Integers, fmpz]:
    """Numerators over one common denominator."""
    denominator = fmpz(1)
    for value in values:
        denominator = denominator.lcm(value.q)
    return objects(value.p * (denominator // value.q) for value in values), denominator


def matrix(entries: Integers) -> fmpz_mat:
    rows, columns = entries.shape
    return fmpz_mat(rows, columns, entries.ravel().tolist())


def array(entries: Any) -> NDArray[Any]:
    """The entries of one of FLINT's matrices."""
    return objects(entries.entries()).reshape(entries.nrows(), entries.ncols())


def _split(values: Floats) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each float as odd × 2^exponent."""
    significand, exponent = np.frexp(values)
    whole = np.ldexp(significand, 53).astype(np.int64)
    lowest_bit = whole & -whole
    trailing = np.maximum(np.frexp(lowest_bit)[1] - 1, 0).astype(np.int64)
    return whole >> trailing, exponent + trailing - 53
