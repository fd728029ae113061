"""A formulation's problem in mathematics, as text or LaTeX.

It is read from the ``::`` block of the class's docstring, so that there is one copy of it.
"""

from __future__ import annotations

import inspect
import math
import re
from dataclasses import dataclass

_LATEX = {
    "½": r"\tfrac{1}{2}",
    "‖": r"\|",
    "Σ": r"\sum_i ",
    "·": r"\cdot ",
    "−": "-",
    "≥": r"\ge ",
    "≤": r"\le ",
    "²": "^2",
    "′": "'",
    "″": "''",
    "∞": r"\infty ",
    "α": r"\alpha ",
    "β": r"\beta ",
    "γ": r"\gamma ",
    "ε": r"\varepsilon ",
    "η": r"\eta ",
    "λ": r"\lambda ",
    "ν": r"\nu ",
    "ξ": r"\xi ",
    "ρ": r"\rho ",
    "φ": r"\phi ",
}
_LINEAR_ONLY = "for linear slack"


@dataclass(frozen=True)
class Statement:
    label: str
    sense: str
    objective: str
    #: Each constraint, and its multiplier or "".
    constraints: tuple[tuple[str, str], ...]
    definitions: tuple[str, ...]

    def __str__(self) -> str:
        width = max((len(rule) for rule, _ in self.constraints), default=0)
        rules = [f"{rule:{width}}    [{dual}]" if dual else rule for rule, dual in self.constraints]
        lines = [f"({self.label})", f"  {self.sense:12}{self.objective}"]
        for heading, items in (("subject to", rules), ("where", self.definitions)):
            lines += [f"  {'' if i else heading:12}{item}" for i, item in enumerate(items)]
        return "\n".join(lines)

    def latex(self) -> str:
        name, primes = re.sub(r"[^A-Za-z0-9]", "", self.label), "'" * self.label.count("'")
        head = rf"(\mathrm{{{name}}}{primes})\quad \text{{{self.sense}}}"
        rows = [rf"{head}\quad & {_latex(self.objective)}"]
        for i, (rule, dual) in enumerate(self.constraints):
            heading = "" if i else r"\text{subject to}\quad "
            rows.append(rf"{heading}& {_latex(rule)}" + rf"\qquad [{_latex(dual)}]" * bool(dual))
        for i, definition in enumerate(self.definitions):
            rows.append(("" if i else r"\text{where}\quad ") + f"& {_latex(definition)}")
        return "$$\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}$$"


def statement_of(formulation: object) -> Statement | None:
    doc = inspect.cleandoc(type(formulation).__doc__ or "")
    block = re.search(
        r"::\n\n +(m..imi[sz]e) +(.+?)(?:\n +subject to +(.+?))?(?:\n\n|\Z)", doc, re.S
    )
    if block is None:
        return None
    objective = " ".join(block[2].split())
    lines = [line.strip() for line in (block[3] or "").splitlines()]
    C, slack = getattr(formulation, "C", None), getattr(formulation, "slack", None)
    definitions: list[str] = []
    if isinstance(C, float) and slack in {"linear", "squared"}:
        objective, lines = _specialised(objective, lines, "hard" if math.isinf(C) else slack)
        definitions = _definitions(formulation, " ".join([objective, *lines]), C, slack)
    rules = [re.fullmatch(r"(.+?)(?: {2,}\[(.+)\].*)?", line) for line in lines]
    constraints = tuple((rule[1], rule[2] or "") for rule in rules if rule)
    label = getattr(formulation, "label", "")
    return Statement(label, block[1], objective, constraints, tuple(definitions))


def _specialised(objective: str, lines: list[str], slack: str) -> tuple[str, list[str]]:
    """The docstring covers every kind of slack. Keep what applies to this one."""
    objective = objective.replace("^p", "²" if slack == "squared" else "")
    if slack != "squared":
        objective = re.sub(r" − H\(.+?\)", "", objective)
    if slack != "linear":
        lines = [line for line in lines if not line.endswith(_LINEAR_ONLY)]
    if slack == "hard":
        objective = re.sub(r" \+ Σ C.*", "", objective)
        lines = [re.sub(r" [−+] [ξη]\*?_i", "", line) for line in lines if line[0] not in "ξη"]
    return objective, lines


def _definitions(formulation: object, text: str, C: float, slack: str) -> list[str]:
    scaled = "''" in getattr(formulation, "label", "") or "C″" in text
    cost = "C″_i" if scaled else "C_i"
    definitions = [f"H(v) = Σ v_i² / 4{cost}"] * ("H(" in text)
    values = []
    if math.isfinite(C):
        definitions.append(f"{cost} = C s_i" + " / (1 − ε)" * (scaled and slack == "linear"))
        values.append(f"C = {C:g}")
    if re.search(r"\bt\b", text):
        definitions.append("t = (1 + ε) / (1 − ε)")
    if (epsilon := getattr(formulation, "epsilon", None)) is not None:
        values.append(f"ε = {epsilon:.10g}")
    return [*definitions, ", ".join(values)] if values else definitions


def _latex(text: str) -> str:
    text = re.sub(r"\*(_i)?(²)?", lambda m: f"^{{*{'2' * bool(m[2])}}}{m[1] or ''}", text)
    text = re.sub(r"(\d)e([+-]\d+)", lambda m: rf"{m[1]}\times 10^{{{int(m[2])}}}", text)
    return text.replace(", ", r",\; ").translate(str.maketrans(_LATEX))
