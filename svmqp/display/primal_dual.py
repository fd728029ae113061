"""The primal and the dual that a `Terms` stands for, as text or LaTeX.

Arrays appear only as symbols, with their ranges, so the length does not grow with the data.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from svmqp.display import losses
from svmqp.display.algebra import Product, bracketed, number, sum_of, symbol_for
from svmqp.display.notation import to_latex
from svmqp.display.term_groups import GroupedTerms, TermArrays
from svmqp.display.words import plural

#: How many sums go on one line of the dual's objective.
_PER_LINE = 3
_RELATIONS = {"constraint": "≥", "equality": "="}


class _Line(NamedTuple):
    formula: str
    multiplier: str = ""
    note: str = ""


class PrimalAndDual:
    def __init__(self, terms: TermArrays) -> None:
        self._terms, self._grouped = terms, GroupedTerms(terms)
        self._symbols = self._grouped.symbols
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
        rows: list[str] = []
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

    # The two problems.

    def _primal(self) -> dict[str, list[_Line]]:
        terms, q = self._terms, self._terms.q
        head = [Product(1.0, "½‖w‖²")] if terms.reads_w.any() else []
        head += [Product(q[column], variable) for column, variable in self._grouped.named.items()]
        if q[self._grouped.others].any():
            head.append(Product(1.0, f"q·{self._grouped.z}"))
        head.append(Product(terms.shown_constant))
        objective, constraints = [(head, "", "")], []
        for group in self._grouped.groups:
            sign = self._grouped.direction(group.positions, group.sign)
            f, t = self._grouped.function(group, sign), self._grouped.target(group, sign)
            note = f"{group.kind}, {plural(len(group.positions), 'term')}"
            if group.kind in _RELATIONS:
                formula = f"{sum_of(f)} {_RELATIONS[group.kind]} {sum_of(t)}"
                constraints.append(_Line(formula, group.multiplier, note))
                continue
            parts = t + [product.times("", -1) for product in f]
            parts.sort(key=lambda product: product.factor < 0)  # f − t, and not −t + f
            box = self._grouped.box(group.positions, sign)
            loss = losses.loss_formula(group.kind, sum_of(parts), box, terms.power, self._symbols)
            objective.append(([group.summed(loss)], group.multiplier, note))
        where = self._definitions()
        return {"minimise": _long_sum(objective), "subject to": constraints, "where": where}

    def _definitions(self) -> list[_Line]:
        terms, lines = self._terms, [_Line(text) for text in self._symbols.ranges().values()]
        meanings = (losses.DEFINITIONS.get(group.kind) for group in self._grouped.groups)
        lines += [_Line(meaning) for meaning in dict.fromkeys(meanings) if meaning]
        if terms.features and self._grouped.points:
            points = ", ".join(self._grouped.points.values())
            lines.append(_Line(f"{points} ∈ ℝ^{terms.features[1]}", note="rows of the features"))
        if self._grouped.others:
            entries = [symbol_for(terms.names[column]) for column in self._grouped.others]
            if len(entries) > 3:
                entries = [entries[0], "…", entries[-1]]
            note = plural(len(self._grouped.others), "unpenalised variable")
            lines.append(_Line(f"{self._grouped.z} = ({', '.join(entries)})", note=note))
        if coefficients := [group.e for group in self._grouped.groups if group.e]:
            lines.append(_Line(", ".join(coefficients), note="a term's coefficients on them"))
        if terms.scale != 1:
            note = "the formulation's objective over this one"
            lines.append(_Line(f"scale = {number(terms.scale)}", note=note))
        return lines

    def _dual(self) -> dict[str, list[_Line]]:
        terms, symbols, shown = self._terms, self._symbols, set(self._symbols.ranges())
        products, boxes, w, names = [], [], [], []
        for group in self._grouped.groups:
            u, (lower, upper, ridge) = (
                group.multiplier,
                self._grouped.box(group.positions, group.sign),
            )
            linear = bracketed(self._grouped.target(group, group.sign)).times(u)
            quadratic = losses.ridge_formula(u, ridge, terms.power, symbols)
            products += [group.summed(linear), group.summed(quadratic)]
            boxes.append(_Line(losses.box_formula(u, lower, upper, symbols)))
            if group.phi:
                w.append(group.summed(symbols.of(group.sign, "y").times(f"{u} {group.phi}")))
            if len(group.names) == 2:
                positive, negative = map(symbol_for, group.names)
                names.append(_Line(f"{u} = {positive}_i − {negative}_i"))
        if w:
            products.append(Product(-1.0, "½‖w‖²"))
        products = [p for p in (*products, Product(terms.shown_constant)) if p.factor != 0]
        starts = range(0, len(products), _PER_LINE)
        objective = [(products[start : start + _PER_LINE], "", "") for start in starts]
        constraints = [*self._equalities(), *boxes]
        where = [_Line(f"w = {sum_of(w)}")] if w else []
        where += [_Line(text) for name, text in symbols.ranges().items() if name not in shown]
        return {"maximise": _long_sum(objective), "subject to": constraints, "where": where + names}

    def _equalities(self) -> Iterator[_Line]:
        """Eᵀu = q, whose multipliers are the unpenalised variables."""
        q = self._terms.q
        for column, variable in self._grouped.named.items():
            parts = []
            for group in self._grouped.groups:
                coefficient = self._symbols.of(
                    group.sign * self._grouped.column(group, column), "a"
                )
                parts.append(group.summed(coefficient.times(group.multiplier)))
            total = q[column]
            if all(part.factor <= 0 for part in parts):
                parts, total = [part.times("", -1) for part in parts], -total
            yield _Line(f"{sum_of(parts)} = {number(total)}", variable)
        if self._grouped.others:
            parts = []
            for group in self._grouped.groups:
                if group.e:
                    sign = self._symbols.of(group.sign, "y")
                    parts.append(group.summed(sign.times(f"{group.multiplier} {group.e}")))
            right = "q" if q[self._grouped.others].any() else "0"
            yield _Line(
                f"{sum_of(parts)} = {right}",
                self._grouped.z,
                plural(len(self._grouped.others), "equation"),
            )


def _long_sum(rows: Sequence[tuple[list[Product], str, str]]) -> list[_Line]:
    """A sum over several lines. Each row has its products, a multiplier and a note."""
    lines: list[_Line] = []
    for products, multiplier, note in rows:
        if any(product.factor for product in products):
            lines.append(_Line(sum_of(products, continued=bool(lines)), multiplier, note))
    return lines or [_Line("0")]
