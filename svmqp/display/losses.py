"""Recognise familiar losses in the arrays of `Terms`, and write them out.

A term's loss is L(r) = max over lower ≤ u ≤ upper of u·r − ½ ridge u². Each function here takes
terms that have been turned, by a change of sign, so that a one-sided loss has lower = 0.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from svmqp.display.algebra import ArraySymbols, Product, number, sum_of

_Floats = NDArray[np.float64]

_HUBER = "huber(r, δ) = ½r² − ½max(0, |r| − δ)²"
#: What the names in some losses' formulas mean.
DEFINITIONS = {
    "pinball": "pinball(r, τ) = max(τ r, (τ − 1) r)",
    "Huber": _HUBER,
    "Huber hinge": _HUBER,
}


def kinds(lower: _Floats, upper: _Floats, ridge: _Floats, power: float) -> NDArray[np.str_]:
    """The name of each term's loss."""
    one_sided, symmetric = lower == 0, np.isclose(lower, -upper, rtol=1e-12, atol=0)
    bounded, curved = np.isfinite(upper), ridge > 0
    huber = bounded & curved & (power == 2)
    cases = {
        "hinge": one_sided & bounded & ~curved,
        "constraint": one_sided & ~bounded & ~curved,
        "squared hinge" if power == 2 else "power of a hinge": one_sided & ~bounded & curved,
        "Huber hinge": one_sided & huber,
        "absolute value": symmetric & bounded & ~curved,
        "equality": symmetric & ~bounded & ~curved,
        "square" if power == 2 else "power": symmetric & ~bounded & curved,
        "Huber": symmetric & huber,
        "pinball": (lower < 0) & (upper > 0) & bounded & ~curved,
    }
    return np.select(list(cases.values()), list(cases), "general loss")


def loss_formula(
    kind: str, r: str, arrays: tuple[_Floats, _Floats, _Floats], power: float, symbols: ArraySymbols
) -> Product:
    """The loss of one term on the residual `r`. `arrays` are lower, upper and ridge."""
    lower, upper, ridge = arrays
    exponent = exponent_text(power)
    if kind == "hinge":
        return symbols.of(upper, "C").times(f"max(0, {r})")
    if kind == "absolute value":
        return symbols.of(upper, "C").times(f"|{r}|")
    if kind == "pinball":
        tau = sum_of([symbols.of(upper / (upper - lower), "τ")])
        return symbols.of(upper - lower, "C").times(f"pinball({r}, {tau})")
    if kind in {"squared hinge", "power of a hinge"}:
        return symbols.of(1 / (power * ridge), "C").times(f"max(0, {r}){exponent}")
    if kind in {"square", "power"}:
        base = f"({r})" if power == 2 else f"|{r}|"
        return symbols.of(1 / (power * ridge), "C").times(base + exponent)
    if kind in {"Huber", "Huber hinge"}:
        delta = sum_of([symbols.of(upper * ridge, "δ")])
        argument = r if kind == "Huber" else f"max(0, {r})"
        return symbols.of(1 / ridge, "C").times(f"huber({argument}, {delta})")
    value = sum_of([Product(1.0, f"v ({r})"), ridge_formula("v", ridge, power, symbols)])
    return Product(1.0, f"max{{{value} : {box_formula('v', lower, upper, symbols)}}}")


def ridge_formula(u: str, ridge: _Floats, power: float, symbols: ArraySymbols) -> Product:
    """What the ridge adds to the dual's objective for one term: −½ ridge u² for squares."""
    if not ridge.any():
        return Product(0.0)
    conjugate = power / (power - 1)
    base = u if power == 2 else f"|{u}|"
    size = symbols.of(ridge ** (conjugate - 1) / conjugate, "d")
    return size.times(base + exponent_text(conjugate), -1)


def box_formula(u: str, lower: _Floats, upper: _Floats, symbols: ArraySymbols) -> str:
    """The bounds on u, without those that are infinite."""
    if np.isinf(lower).all() and np.isinf(upper).all():
        return f"{u} ∈ ℝ"
    high = sum_of([symbols.of(upper, "h")])
    low = sum_of([symbols.of(lower, "l")])
    if np.isinf(upper).all():
        return f"{u} ≥ {low}"
    return f"{u} ≤ {high}" if np.isinf(lower).all() else f"{low} ≤ {u} ≤ {high}"


def exponent_text(power: float) -> str:
    return "²" if power == 2 else f"^{number(power)}"
