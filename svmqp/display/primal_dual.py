"""The primal and the dual that a `Terms` stands for, as text or LaTeX.

The terms are shown in groups: those of one block that have one kind of loss. Each group is one sum
or one line of constraints, and has one multiplier. Arrays appear as symbols, with their ranges.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svmqp.display import losses
from svmqp.display.algebra import Product, Symbols, bracketed, number, sum_of, symbol_for
from svmqp.display.notation import to_latex
from svmqp.display.words import plural

_Floats = NDArray[np.float64]

#: With more unpenalised variables than this, all but b are shown as one vector.
_MOST_VARIABLES = 4
#: With more blocks than this, the terms are grouped by their kind of loss alone.
_MOST_BLOCKS = 10
#: How many sums go on one line of the dual's objective.
_PER_LINE = 3
_RELATIONS = {"constraint": "≥", "equality": "="}


@dataclass(frozen=True, eq=False)
class TermArrays:
    """What is shown of a `Terms`, under the names that it has there."""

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


class _Line(NamedTuple):
    formula: str
    multiplier: str = ""
    note: str = ""


@dataclass(frozen=True, eq=False)
class _Group:
    kind: str
    positions: NDArray[np.intp]
    #: The symbol that stands for `sign` × u, and the user's names for it.
    multiplier: str
    names: Sequence[str]
    sign: _Floats

    def summed(self, product: Product) -> Product:
        if len(self.positions) == 1:
            return product
        return Product(product.factor, f"Σ {product.symbols}".strip())


class PrimalAndDual:
    def __init__(self, terms: TermArrays) -> None:
        self._terms, self._E = terms, sparse.csc_array(terms.E)
        few = len(terms.names) <= _MOST_VARIABLES
        #: The variables that are shown by name, and the columns of the rest.
        self._named = {j: symbol_for(n) for j, n in enumerate(terms.names) if few or n == "b"}
        self._others = [j for j in range(len(terms.names)) if j not in self._named]
        self._symbols = Symbols(["w", "φ", *self._named.values()])
        self._z, self._e = (self._symbols.unused(c) if self._others else "" for c in "ze")
        self._groups = list(self._find_groups())
        self._problems = {"primal": self._primal(), "dual": self._dual()}

    def text(self) -> str:
        lines = []
        for label, heading, line in self._rows():
            if label:
                lines.append(f"({label})")
            multiplier = f"[{line.multiplier}]" if line.multiplier else ""
            cells = [cell for cell in (line.formula, multiplier, line.note) if cell]
            lines.append(f"  {heading:12}" + "    ".join(cells))
        return "\n".join(lines)

    def latex(self) -> str:
        """Display mathematics, for MathJax or KaTeX."""
        rows = []
        for label, heading, line in self._rows():
            formula = to_latex(line.formula)
            if not line.formula.startswith(("+ ", "− ")):
                formula = f"{{{formula}}}"  # or a leading minus would be spaced as a subtraction
            if line.multiplier:
                formula += rf"\qquad [{to_latex(line.multiplier)}]"
            if line.note:
                formula += rf"\qquad {{\small\text{{{line.note}}}}}"
            if label and rows:
                rows.append("")
            words = rf"\textbf{{{label}}}\quad && \text{{{heading}}}\quad"
            rows.append(rf"& {words} && \textstyle {formula}")
        body = " \\\\\n".join(rows)
        return f"$$\\begin{{alignedat}}{{3}}\n{body}\n\\end{{alignedat}}$$"

    def _rows(self) -> Iterator[tuple[str, str, _Line]]:
        """Each line, with the problem's label and the section's heading where these begin."""
        for label, sections in self._problems.items():
            for heading, lines in sections.items():
                for line in lines:
                    yield label, heading, line
                    label = heading = ""

    # The groups.

    def _find_groups(self) -> Iterator[_Group]:
        terms = self._terms
        everything = np.arange(len(terms.target))
        direction = np.where(terms.upper >= -terms.lower, 1.0, -1.0)
        kinds = losses.kinds(*self._box(everything, direction), terms.power)
        given = terms.blocks if len(terms.blocks) <= _MOST_BLOCKS else ()
        in_no_block = np.ones(len(everything), dtype=bool)
        for span, _, _ in given:
            in_no_block[span] = False
        reserved = {symbol_for(name) for _, names, _ in given for name in names}
        spare_letters = [letter for letter in "αβγλμηθκζω" if letter not in reserved] or ["u"]

        for span, names, sign in [*given, (in_no_block, (), 1.0)]:
            members = everything[span]
            signs = np.broadcast_to(sign, len(members))
            for kind, reads_w in dict.fromkeys(zip(kinds[span], terms.reads_w[span], strict=True)):
                chosen = (kinds[span] == kind) & (terms.reads_w[span] == reads_w)
                positions = members[chosen]
                choices = [symbol_for(names[0])] if len(names) == 1 else spare_letters
                symbol = self._symbols.unused(*choices)
                if len(positions) > 1:
                    symbol += "_i"
                own_sign = signs[chosen] if names else self._direction(positions, signs[chosen])
                yield _Group(str(kind), positions, symbol, names, own_sign)

    def _direction(self, positions: NDArray[np.intp], if_symmetric: _Floats) -> _Floats:
        """The sign for each term that gives all these terms' losses the same, familiar, form."""
        lower, upper = self._terms.lower[positions], self._terms.upper[positions]
        if np.allclose(lower, -upper, rtol=1e-12, atol=0):
            return if_symmetric
        direction = np.where(upper >= -lower, 1.0, -1.0)
        if (direction < 0).all() and upper.all():  # a two-sided loss needs no turning
            return -direction
        return direction

    def _box(self, positions: NDArray[np.intp], sign: _Floats) -> tuple[_Floats, _Floats, _Floats]:
        """The lower bound, the upper bound and the ridge of sign × u."""
        lower, upper = sign * self._terms.lower[positions], sign * self._terms.upper[positions]
        return np.minimum(lower, upper), np.maximum(lower, upper), self._terms.ridge[positions]

    # A group's t and f, each multiplied by a sign.

    def _target(self, group: _Group, sign: _Floats) -> list[Product]:
        target = sign * self._terms.target[group.positions]
        offset = sign * self._terms.offset[group.positions]
        if np.ptp(target) == 0 or np.ptp(offset) > 0:
            return [self._symbols.of(target + offset, "t")]
        if np.ptp(sign) == 0:  # so that the same t serves both sides of a tube
            given = self._symbols.of(self._terms.target[group.positions], "t")
            return [given.times("", sign[0]), Product(offset[0])]
        return [self._symbols.of(target, "t"), Product(offset[0])]

    def _function(self, group: _Group, sign: _Floats) -> list[Product]:
        """sign × f. What the sign multiplies alike is bracketed, as in y_i (w·φ_i + b) − ρ."""
        inside, outside = [], []
        if self._terms.reads_w[group.positions[0]]:
            inside.append(Product(1.0, "w·φ_i"))
        for column, variable in self._named.items():
            values = self._column(group, column)
            if np.ptp(values) == 0:
                inside.append(Product(values[0], variable))
            else:
                outside.append(self._symbols.of(sign * values, "a").times(variable))
        if self._reads_others(group):
            inside.append(Product(1.0, f"{self._e}_i·{self._z}"))
        if np.ptp(sign) == 0:
            return [product.times("", sign[0]) for product in inside] + outside
        whole = bracketed(inside)
        return [self._symbols.of(sign, "y").times(whole.symbols, whole.factor), *outside]

    def _column(self, group: _Group, column: int) -> _Floats:
        return np.asarray(self._E[:, [column]].toarray()[group.positions, 0])

    def _reads_others(self, group: _Group) -> bool:
        return bool(self._others) and self._E[:, self._others][group.positions].count_nonzero() > 0

    # The two problems.

    def _primal(self) -> dict[str, list[_Line]]:
        terms, q = self._terms, self._terms.q
        head = [Product(1.0, "½‖w‖²")] if terms.reads_w.any() else []
        head += [Product(q[column], variable) for column, variable in self._named.items()]
        if q[self._others].any():
            head.append(Product(1.0, f"q·{self._z}"))
        head.append(Product(terms.constant))
        objective, constraints = [(head, "", "")], []
        for group in self._groups:
            sign = self._direction(group.positions, group.sign)
            f, t = self._function(group, sign), self._target(group, sign)
            note = f"{group.kind}, {plural(len(group.positions), 'term')}"
            if group.kind in _RELATIONS:
                formula = f"{sum_of(f)} {_RELATIONS[group.kind]} {sum_of(t)}"
                constraints.append(_Line(formula, group.multiplier, note))
                continue
            parts = t + [product.times("", -1) for product in f]
            parts.sort(key=lambda product: product.factor < 0)  # f − t, and not −t + f
            box = self._box(group.positions, sign)
            loss = losses.loss_formula(group.kind, sum_of(parts), box, terms.power, self._symbols)
            objective.append(([group.summed(loss)], group.multiplier, note))
        where = self._definitions()
        return {"minimise": _long_sum(objective), "subject to": constraints, "where": where}

    def _definitions(self) -> list[_Line]:
        terms, lines = self._terms, [_Line(text) for text in self._symbols.ranges().values()]
        meanings = (losses.DEFINITIONS.get(group.kind) for group in self._groups)
        lines += [_Line(meaning) for meaning in dict.fromkeys(meanings) if meaning]
        if terms.features and terms.reads_w.any():
            rows, columns = terms.features
            note = f"a row of the features, of which there are {rows:,}"
            lines.append(_Line(f"φ_i ∈ ℝ^{columns}", note=note))
        if self._others:
            first, last = (symbol_for(terms.names[self._others[i]]) for i in (0, -1))
            note = plural(len(self._others), "unpenalised variable")
            lines.append(_Line(f"{self._z} = ({first}, …, {last})", note=note))
            lines.append(_Line(f"{self._e}_i", note="a term's coefficients on them"))
        if terms.scale != 1:
            note = "the formulation's objective over this one"
            lines.append(_Line(f"scale = {number(terms.scale)}", note=note))
        return lines

    def _dual(self) -> dict[str, list[_Line]]:
        terms, symbols, shown = self._terms, self._symbols, set(self._symbols.ranges())
        products, boxes, w, names = [], [], [], []
        for group in self._groups:
            u, (lower, upper, ridge) = group.multiplier, self._box(group.positions, group.sign)
            linear = bracketed(self._target(group, group.sign)).times(u)
            quadratic = losses.ridge_formula(u, ridge, terms.power, symbols)
            products += [group.summed(linear), group.summed(quadratic)]
            boxes.append(_Line(losses.box_formula(u, lower, upper, symbols)))
            if terms.reads_w[group.positions[0]]:
                w.append(group.summed(symbols.of(group.sign, "y").times(f"{u} φ_i")))
            if len(group.names) == 2:
                positive, negative = map(symbol_for, group.names)
                names.append(_Line(f"{u} = {positive}_i − {negative}_i"))
        if w:
            products.append(Product(-1.0, "½‖w‖²"))
        products = [p for p in (*products, Product(terms.constant)) if p.factor != 0]
        starts = range(0, len(products), _PER_LINE)
        objective = [(products[start : start + _PER_LINE], "", "") for start in starts]
        constraints = [*self._equalities(), *boxes]
        where = [_Line(f"w = {sum_of(w)}")] if w else []
        where += [_Line(text) for name, text in symbols.ranges().items() if name not in shown]
        return {"maximise": _long_sum(objective), "subject to": constraints, "where": where + names}

    def _equalities(self) -> Iterator[_Line]:
        """Eᵀu = q, whose multipliers are the unpenalised variables."""
        q = self._terms.q
        for column, variable in self._named.items():
            parts = []
            for group in self._groups:
                coefficient = self._symbols.of(group.sign * self._column(group, column), "a")
                parts.append(group.summed(coefficient.times(group.multiplier)))
            total = q[column]
            if all(part.factor <= 0 for part in parts):
                parts, total = [part.times("", -1) for part in parts], -total
            yield _Line(f"{sum_of(parts)} = {number(total)}", variable)
        if self._others:
            parts = []
            for group in filter(self._reads_others, self._groups):
                sign = self._symbols.of(group.sign, "y")
                parts.append(group.summed(sign.times(f"{group.multiplier} {self._e}_i")))
            right = "q" if q[self._others].any() else "0"
            yield _Line(
                f"{sum_of(parts)} = {right}", self._z, plural(len(self._others), "equation")
            )


def _long_sum(rows: Sequence[tuple[list[Product], str, str]]) -> list[_Line]:
    """A sum over several lines. Each row has its products, a multiplier and a note."""
    lines: list[_Line] = []
    for products, multiplier, note in rows:
        if any(product.factor for product in products):
            lines.append(_Line(sum_of(products, continued=bool(lines)), multiplier, note))
    return lines or [_Line("0")]
