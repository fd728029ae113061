"""Sort the terms of a `Terms` into groups, and write each group's t and f in symbols.

A group is the terms of one block that have one kind of loss. It is shown as one sum or one line of
constraints, and has one multiplier.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svmqp.display import losses
from svmqp.display.algebra import ArraySymbols, Product, bracketed, symbol_for

_Floats = NDArray[np.float64]

#: With more unpenalised scalars than this, all but b are shown as one vector.
_MOST_VARIABLES = 4
#: With more blocks than this, the terms are grouped by their kind of loss alone.
_MOST_BLOCKS = 10


@dataclass(frozen=True, eq=False)
class TermArrays:
    """What is shown of a `Terms`, under the names that it has there."""

    row: NDArray[np.intp]
    target: _Floats
    offset: _Floats
    lower: _Floats
    upper: _Floats
    ridge: _Floats
    E: Any
    q: _Floats
    names: Sequence[str]
    constant: float
    power: float
    #: Whether w is part of each term's f.
    reads_w: NDArray[np.bool_]
    #: Each block's span, the names of its multipliers, and their sign.
    blocks: Sequence[tuple[slice, Sequence[str], _Floats | float]]
    #: The shape of `features`, if there are any.
    features: tuple[int, int] | None
    scale: float

    @property
    def shown_constant(self) -> float:
        """The constant, or 0 if it is only what rounding left of a sum over the targets."""
        return self.constant if abs(self.constant) > 1e-14 * np.abs(self.target).sum() else 0.0


@dataclass(frozen=True, eq=False)
class TermGroup:
    kind: str
    positions: NDArray[np.intp]
    #: The symbol that stands for `sign` × u, and the user's names for it.
    multiplier: str
    names: Sequence[str]
    sign: _Floats
    #: The symbols for a term's coefficients on w and on the unnamed variables; "" if it has none.
    phi: str
    e: str

    def summed(self, product: Product) -> Product:
        if len(self.positions) == 1:
            return product
        return Product(product.factor, f"Σ {product.symbols}".strip())


class GroupedTerms:
    def __init__(self, terms: TermArrays) -> None:
        self._terms, self._E = terms, sparse.csc_array(terms.E)
        scalars = [name for name in terms.names if "[" not in name]  # and not entries, as w[0] is
        shown = set(scalars) if len(scalars) <= _MOST_VARIABLES else {"b"}
        #: The variables that are shown by name, and the columns of the rest.
        self.named = {j: symbol_for(n) for j, n in enumerate(terms.names) if n in shown}
        self.others = [j for j in range(len(terms.names)) if j not in self.named]
        self.symbols = ArraySymbols(["w", *self.named.values()])
        self.z = self.symbols.unused("z")
        self.points: dict[bytes, str] = {}
        self.groups = list(self._find_groups())

    def _find_groups(self) -> Iterator[TermGroup]:
        terms = self._terms
        everything = np.arange(len(terms.target))
        direction = np.where(terms.upper >= -terms.lower, 1.0, -1.0)
        kinds = losses.kinds(*self.box(everything, direction), terms.power)
        given = terms.blocks if len(terms.blocks) <= _MOST_BLOCKS else ()
        in_no_block = np.ones(len(everything), dtype=bool)
        for span, _, _ in given:
            in_no_block[span] = False
        reserved = {symbol_for(name) for _, names, _ in given for name in names}
        spare_letters = [letter for letter in "αβγλμηθκζω" if letter not in reserved] or ["u"]

        blocks = [(everything[span], names, sign) for span, names, sign in given]
        blocks.append((everything[in_no_block], (), 1.0))
        for members, names, sign in blocks:
            signs = np.broadcast_to(sign, len(members))
            for kind, reads_w in dict.fromkeys(
                zip(kinds[members], terms.reads_w[members], strict=True)
            ):
                chosen = (kinds[members] == kind) & (terms.reads_w[members] == reads_w)
                positions = members[chosen]
                choices = [symbol_for(names[0])] if len(names) == 1 else spare_letters
                symbol = self.symbols.unused(*choices)
                if len(positions) > 1:
                    symbol += "_i"
                phi, e = self._phi(positions), self._e(positions)
                own_sign = signs[chosen] if names else self.direction(positions, signs[chosen])
                yield TermGroup(str(kind), positions, symbol, names, own_sign, phi, e)

    def _phi(self, positions: NDArray[np.intp]) -> str:
        """Groups share a symbol if they read the data's own rows, or the same rows of features."""
        if not self._terms.reads_w[positions[0]]:
            return ""
        key = self._terms.row[positions].tobytes() if self._terms.features else b""
        if key not in self.points:
            self.points[key] = self.symbols.unused("φ", "ψ", "χ") + "_i"
        return self.points[key]

    def _e(self, positions: NDArray[np.intp]) -> str:
        if self.others and self._E[:, self.others][positions].count_nonzero():
            return self.symbols.unused("e", "g", "k") + "_i"
        return ""

    def direction(self, positions: NDArray[np.intp], if_symmetric: _Floats) -> _Floats:
        """The sign for each term that gives all these terms' losses the same, familiar, form."""
        lower, upper = self._terms.lower[positions], self._terms.upper[positions]
        if np.allclose(lower, -upper, rtol=1e-12, atol=0):
            return if_symmetric
        direction = np.where(upper >= -lower, 1.0, -1.0)
        if (direction < 0).all() and upper.all():  # a two-sided loss needs no turning
            return -direction
        return direction

    def box(self, positions: NDArray[np.intp], sign: _Floats) -> tuple[_Floats, _Floats, _Floats]:
        """The lower bound, the upper bound and the ridge of sign × u."""
        lower, upper = sign * self._terms.lower[positions], sign * self._terms.upper[positions]
        return np.minimum(lower, upper), np.maximum(lower, upper), self._terms.ridge[positions]

    # A group's t and f, each multiplied by a sign.

    def target(self, group: TermGroup, sign: _Floats) -> list[Product]:
        target, offset = self._terms.target[group.positions], self._terms.offset[group.positions]
        if np.ptp(sign) > 0:
            return self.symbols.with_shift(sign * (target + offset), "t")
        parts = [*self.symbols.with_shift(target, "t"), self.symbols.of(offset, "ε")]
        if np.ptp(target) == 0 and np.ptp(offset) == 0:
            parts = [Product(target[0] + offset[0])]
        return [part.times("", sign[0]) for part in parts]

    def function(self, group: TermGroup, sign: _Floats) -> list[Product]:
        """sign × f. What the sign multiplies alike is bracketed, as in y_i (w·φ_i + b) − ρ."""
        inside, outside = [], []
        if group.phi:
            inside.append(Product(1.0, f"w·{group.phi}"))
        for column, variable in self.named.items():
            values = self.column(group, column)
            if np.ptp(values) == 0:
                inside.append(Product(values[0], variable))
            else:
                outside.append(self.symbols.of(sign * values, "a").times(variable))
        if group.e:
            inside.append(Product(1.0, f"{group.e}·{self.z}"))
        if np.ptp(sign) == 0:
            return [product.times("", sign[0]) for product in inside] + outside
        whole = bracketed(inside)
        return [self.symbols.of(sign, "y").times(whole.symbols, whole.factor), *outside]

    def column(self, group: TermGroup, column: int) -> _Floats:
        return np.asarray(self._E[:, [column]].toarray()[group.positions, 0])
