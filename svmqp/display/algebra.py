"""Write arrays as short formulas, such as 5, −y_i or 2 s_i, in the notation of `notation`."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from svmqp.display.summary import printable

_GREEK = {
    **{"alpha": "α", "beta": "β", "gamma": "γ", "delta": "δ", "epsilon": "ε", "eta": "η"},
    **{"theta": "θ", "lam": "λ", "lambda": "λ", "mu": "μ", "nu": "ν", "xi": "ξ", "rho": "ρ"},
    **{"sigma": "σ", "tau": "τ"},
}
_LONGEST_NAME = 20
#: Arrays that agree to this share differ only by rounding.
_SAME = 1e-12


class Product(NamedTuple):
    """A number times some symbols, of which there may be none."""

    factor: float
    symbols: str = ""

    def times(self, symbols: str, factor: float = 1.0) -> Product:
        return Product(self.factor * factor, f"{self.symbols} {symbols}".strip())


class ArraySymbols:
    """Gives each array a symbol, unless it is constant or a multiple of one that has a symbol."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = set(taken)
        self._arrays: dict[str, NDArray[np.float64]] = {}

    def unused(self, *letters: str) -> str:
        """The first of the letters that is new. If none is, the first with primes."""
        letter = next((each for each in letters if each not in self._taken), letters[0])
        while letter in self._taken:
            letter = (letter + "′").replace("′′", "″")
        self._taken.add(letter)
        return letter

    def of(self, values: NDArray[np.float64], letter: str) -> Product:
        """The values as a product. If they need a new symbol, it is `letter`, or y for signs."""
        if _close(values, values[0]):
            return Product(float(values[0]))
        largest = np.abs(values).argmax()
        for symbol, known in self._arrays.items():
            if len(known) == len(values) and known[largest] != 0 and np.isfinite(values).all():
                factor = float(values[largest] / known[largest])
                if np.isfinite(known).all() and _close(values, factor * known):
                    return Product(factor, symbol)
        size = 1.0
        if _close(np.abs(values), abs(values[0])):
            letter, size = "y", abs(float(values[0]))
        symbol = f"{self.unused(letter)}_i"
        self._arrays[symbol] = values / size
        return Product(size, symbol)

    def with_shift(self, values: NDArray[np.float64], letter: str) -> list[Product]:
        """Like `of`, but the values may also be a known symbol plus a number."""
        for symbol, known in self._arrays.items():
            if len(known) == len(values) and np.isfinite(known).all():
                rounding = _SAME * np.abs(known).max()
                shift = values - known
                if np.ptp(shift) <= rounding < abs(shift[0]):
                    return [Product(1.0, symbol), Product(float(shift[0]))]
        return [self.of(values, letter)]

    def ranges(self) -> dict[str, str]:
        """For each symbol, a formula that gives the range of its values."""
        ranges = {}
        for symbol, values in self._arrays.items():
            if _close(np.abs(values), 1.0):
                ranges[symbol] = f"{symbol} = ±1"
            else:
                ranges[symbol] = f"{number(values.min())} ≤ {symbol} ≤ {number(values.max())}"
        return ranges


def symbol_for(name: str) -> str:
    """A variable's name as mathematics: "lam_star" is λ*."""
    stem = name.removesuffix("_star")
    symbol = _GREEK.get(stem) or re.sub(r"[_^\s]", "", printable(stem))[:_LONGEST_NAME]
    return symbol if stem == name else f"{symbol}*"


def number(value: float) -> str:
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    return f"−{-value:.6g}" if value < 0 else f"{abs(value):.6g}"


def sum_of(products: Iterable[Product], *, continued: bool = False) -> str:
    """The products added up, without those that are 0. A `continued` sum starts with + or −."""
    parts = []
    for factor, symbols in products:
        if factor != 0:
            size = number(abs(factor))
            text = symbols if size == "1" and symbols else f"{size} {symbols}".strip()
            parts.append(f"+ {text}" if factor > 0 else f"− {text}")
    text = " ".join(parts)
    if continued:
        return text
    if text.startswith("− "):
        return "−" + text[2:]
    return text.removeprefix("+ ") or "0"


def bracketed(products: Iterable[Product]) -> Product:
    """A sum as one product, in brackets if it needs them."""
    nonzero = [product for product in products if product.factor != 0]
    if len(nonzero) > 1:
        return Product(1.0, f"({sum_of(nonzero)})")
    return nonzero[0] if nonzero else Product(0.0)


def _close(values: NDArray[np.float64], other: NDArray[np.float64] | float) -> bool:
    return bool(np.allclose(values, other, rtol=_SAME, atol=0))
