"""Centre the targets, and place the intercept, without losing digits to a large offset."""

from __future__ import annotations

import numpy as np

from svmqp.core.terms import Terms
from svmqp.linalg.arrays import Floats

#: Multiplying by this splits a float into halves whose products are exact (Dekker's method).
_SPLITTER = 2.0**27 + 1


def centred_targets(terms: Terms) -> tuple[Floats, Floats]:
    """target − centre + offset, rounded once, and the size of that rounding."""
    if terms.centre == 0 and not terms.offset.any():
        return terms.target, terms.offset
    if terms.intercept is None or terms.centre == 0:
        total, lost = _two_sum(terms.target, terms.offset)
        return total, np.abs(lost)
    shifted, lost_first = _two_sum(
        terms.target, np.where(terms.intercept.terms, -terms.centre, 0.0)
    )
    total, lost_second = _two_sum(shifted, terms.offset)
    total, lost = _two_sum(total, lost_first + lost_second)
    return total, np.abs(lost)


def exact_products(a: Floats, b: Floats) -> list[float]:
    """Floats whose exact sum is a·b, for `math.fsum`."""
    used = (a != 0) & (b != 0)
    a_high, a_low = _halves(a[used])
    b_high, b_low = _halves(b[used])
    halves = [a_high * b_high, a_high * b_low, a_low * b_high, a_low * b_low]
    products: list[float] = np.concatenate(halves).tolist()
    return products


def _two_sum(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """a + b, and exactly what its rounding lost (Knuth's method)."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def _halves(a: Floats) -> tuple[Floats, Floats]:
    scaled = _SPLITTER * a
    high = scaled - (scaled - a)
    return high, a - high
