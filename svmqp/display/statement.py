"""A formulation's problem in mathematics, as text, LaTeX or HTML.

It is read from the ``::`` block of the class's docstring, so that there is one copy of it.
"""

from __future__ import annotations

import inspect
import math
import re
import unicodedata
from dataclasses import dataclass, fields, is_dataclass
from html import escape

from svmqp.display.notation import to_html, to_latex

_BLOCK = re.compile(
    r"""
    ::\s*\n\ *(?P<sense>(?:min|max)(?:imi[sz]e)?):?\ +(?P<objective>.+?)
    (?:\n\ *(?:subject\ to|such\ that|s\.t\.):?\s+(?P<constraints>.+?))?
    (?:\n\ *where:?\s+(?P<definitions>.+?))?
    (?:\n\ *\n|\Z)
    """,
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
#: A constraint, and then perhaps its multiplier in brackets, after two spaces or more.
_CONSTRAINT = re.compile(r"(?P<formula>.+?)(?: {2,}\[(?P<multiplier>.+)\].*)?")
#: The start of a label such as "nuC".
_NU = re.compile("^nu(?=[A-Z])")
_LINEAR_ONLY = "for linear slack"
_SERIF = "font:1.1em/1.7 'STIX Two Text',Cambria,'Times New Roman',serif"


@dataclass(frozen=True)
class Statement:
    label: str
    sense: str
    objective: str
    #: Each constraint, and its multiplier or "".
    constraints: tuple[tuple[str, str], ...]
    definitions: tuple[str, ...]

    def __str__(self) -> str:
        width = max((len(formula) for formula, _ in self.constraints), default=0)
        lines = [f"({self.label})"]
        for heading, formula, multiplier in self._rows():
            if multiplier:
                lines.append(f"  {heading:12}{formula:{width}}    [{multiplier}]")
            else:
                lines.append(f"  {heading:12}{formula}")
        return "\n".join(lines)

    def latex(self) -> str:
        """Display mathematics, for MathJax or KaTeX."""
        rows = []
        for heading, formula, multiplier in self._rows():
            words = rf"\text{{{heading}}}\quad " if heading else ""
            note = rf"\qquad [{to_latex(multiplier)}]" if multiplier else ""
            rows.append(rf"& {words}&& \textstyle {to_latex(formula)}{note}")
        name = _NU.sub(r"\\nu ", re.sub(r"[^A-Za-z0-9]", "", self.label))
        primes = "'" * self.label.count("'")
        body = rf"(\mathrm{{{name}}}{primes})\quad " + " \\\\\n".join(rows)
        return f"$$\\begin{{alignedat}}{{2}}\n{body}\n\\end{{alignedat}}$$"

    def html(self) -> str:
        """Typeset with the reader's own fonts, for a page that has no script."""
        name = escape(_NU.sub("ν", self.label).replace("''", "″").replace("'", "′"))
        rows = []
        for heading, formula, multiplier in self._rows():
            note = ""
            if multiplier:
                note = f'<span style="margin-left:1.2em;opacity:.7">[{to_html(multiplier)}]</span>'
            rows.append(f"<span>{heading}</span><span>{to_html(formula)} {note}</span>")
        grid = "display:grid;grid-template-columns:max-content 1fr;column-gap:.9em"
        return (
            f'<div style="{_SERIF}"><b>({name})</b><div style="{grid}">{"".join(rows)}</div></div>'
        )

    def _rows(self) -> list[tuple[str, str, str]]:
        """A heading, a formula and a multiplier for each line."""
        rows = [(self.sense, self.objective, "")]
        for i, (formula, multiplier) in enumerate(self.constraints):
            rows.append(("subject to" if i == 0 else "", formula, multiplier))
        for i, definition in enumerate(self.definitions):
            rows.append(("where" if i == 0 else "", definition, ""))
        return rows


def statement_of(formulation: object) -> Statement | None:
    """The statement in the formulation's docstring, with the values of its parameters."""
    block = _BLOCK.search(inspect.cleandoc(type(formulation).__doc__ or ""))
    if block is None:
        return None
    objective = " ".join(block["objective"].split())
    lines = [line.strip() for line in (block["constraints"] or "").splitlines()]

    C, nu, slack = (getattr(formulation, name, None) for name in ("C", "nu", "slack"))
    definitions = [line.strip() for line in (block["definitions"] or "").splitlines()]
    values = _parameter_values(formulation)
    if isinstance(nu, float):
        definitions.append("S = Σ s_i")
    elif isinstance(C, float) and (slack in ("linear", "squared") or isinstance(slack, float)):
        objective, lines = _for_slack(objective, lines, "hard" if math.isinf(C) else slack)
        definitions += _definitions(formulation, " ".join([objective, *lines]), C, slack)
        if isinstance(slack, float) and math.isfinite(C):
            values.insert(0, f"p = {slack:g}")
    if values:
        definitions.append(", ".join(values))

    matches = (_CONSTRAINT.fullmatch(line) for line in lines)
    constraints = tuple((match["formula"], match["multiplier"] or "") for match in matches if match)
    label = getattr(formulation, "label", "")
    return Statement(label, block["sense"], objective, constraints, tuple(definitions))


def _for_slack(objective: str, lines: list[str], slack: object) -> tuple[str, list[str]]:
    """A built-in's docstring covers every kind of slack. Keep what applies to this kind."""
    if isinstance(slack, str):
        objective = objective.replace("^p", "²" if slack == "squared" else "")
    if slack in {"linear", "hard"}:  # the dual has no penalty H
        objective = re.sub(r" − H\(.+?\)", "", objective)
    if slack != "linear":
        lines = [line for line in lines if not line.endswith(_LINEAR_ONLY)]
    if slack == "hard":  # the slacks ξ and η go, with their cost and their own constraints
        objective = re.sub(r" \+ Σ C.*", "", objective)
        lines = [line for line in lines if not line.startswith(("ξ", "η"))]
        lines = [re.sub(r" [−+] [ξη]\*?_i", "", line) for line in lines]
    return objective, lines


def _definitions(formulation: object, text: str, C: float, slack: object) -> list[str]:
    """The lines after "where": the symbols that `text` uses."""
    scaled = "''" in getattr(formulation, "label", "") or "C″" in text
    cost = "C″_i" if scaled else "C_i"
    any_power = isinstance(slack, float) and math.isfinite(C)

    definitions = []
    if "H(" in text and any_power:
        definitions.append(f"H(v) = (p − 1) Σ {cost} (v_i / p{cost})^q, q = p / (p − 1)")
    elif "H(" in text:
        definitions.append(f"H(v) = Σ v_i² / (4{cost})")
    if math.isfinite(C):
        factor = _scaling_of_cost(slack) if scaled else ""
        definitions.append(f"{cost} = C s_i{factor}")
    if re.search(r"\bt\b", text):
        definitions.append("t = (1 + ε) / (1 − ε)")
    return definitions


def _parameter_values(formulation: object) -> list[str]:
    """Such as "τ = 0.3", for each field of a dataclass that is a finite number."""
    owner = getattr(formulation, "primal", formulation)  # a dual has its primal's parameters
    values = []
    for item in fields(owner) if is_dataclass(owner) else ():
        value = getattr(owner, item.name)
        if item.name != "slack" and type(value) in (int, float) and math.isfinite(value):
            digits = 10 if item.name == "epsilon" else 6  # what matters in ε is 1 − ε
            values.append(f"{symbol_for(item.name)} = {value:.{digits}g}")
    return values


def symbol_for(name: str) -> str:
    """τ for tau, and l₁ for l1."""
    try:
        return unicodedata.lookup(f"GREEK SMALL LETTER {name}")
    except KeyError:
        return name.translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"))


def _scaling_of_cost(slack: object) -> str:
    """What turns C into C″: (1 − ε)^(p − 2), as the paper writes it."""
    if slack == "linear":
        return " / (1 − ε)"
    if slack == "squared":
        return ""
    return " (1 − ε)^p / (1 − ε)²"
