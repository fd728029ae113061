"""Bounds in words. A printed bound is rounded outward, so that it is still true."""

from __future__ import annotations

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import TypeAlias

from svmqp.core.dataset import Dataset

Bounds: TypeAlias = tuple[float, float]


def above(value: float, digits: int = 2) -> str:
    """The value rounded up to this many significant digits."""
    return _rounded(value, digits, ROUND_CEILING)


def below(value: float, digits: int = 2) -> str:
    """The value rounded down to this many significant digits."""
    return _rounded(value, digits, ROUND_FLOOR)


def interval(bounds: Bounds, most: int = 17) -> str:
    """The two ends, with the digits that they share and two more, but no more than `most`."""
    lower, upper = bounds
    digits, width = most, upper - lower
    if width:
        shared = math.log10(max(map(abs, bounds)) / width) if math.isfinite(width) else 4
        digits = min(max(math.ceil(shared) + 2, 4), most)
    return f"[{below(lower, digits)}, {above(upper, digits)}]"


def kernel_note(data: Dataset, shift: float) -> tuple[str, ...]:
    """A note on which kernel the bounds are for, unless that is simply its formula."""
    from svmqp.proofs.kernels import is_matrix_kernel

    subject = "The bounds are for the kernel matrix"
    if is_matrix_kernel(data):
        subject += " as floats, made symmetric"
    if shift:
        return (
            f"{subject}, with about {shift:.1e} added to its diagonal: without that it could not "
            "be proven positive semidefinite.",
        )
    if is_matrix_kernel(data):
        return (f"{subject}, which is proven positive semidefinite.",)
    return ()


def _rounded(value: float, digits: int, direction: str) -> str:
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    number = Context(digits, direction).normalize(Decimal(value))
    return format(number, "f" if -4 <= number.adjusted() < max(digits, 6) else "e")
