"""A formulation's problem in mathematics, as text, LaTeX or HTML.

It is read from the ``::`` block of the class's docstring, so that there is one copy of it.
"""

from __future__ import annotations

import inspect
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from html import escape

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
    "\\": r"\backslash ",
    **{character: "\\" + character for character in "#$%&"},
}
#: A number such as 1e-06; a word; or a letter or closing bracket with its marks and scripts.
_TERM = re.compile(
    r"(?P<mantissa>\d+(?:\.\d+)?)e(?P<exponent>[+-]\d+)"
    r"|(?P<word>[A-Za-z]{3,})"
    r"|(?P<base>[A-Za-zα-ω‖)])(?P<marks>[′″*]*)(?:_(?P<index>[a-z0-9]+))?(?P<power>²|\^[a-z0-9])?"
)
_SERIF = "font:1.1em/1.7 'STIX Two Text',Cambria,'Times New Roman',serif"
_NU = re.compile("^nu(?=[A-Z])")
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
        """Display mathematics, for MathJax or KaTeX."""
        name, primes = re.sub(r"[^A-Za-z0-9]", "", self.label), "'" * self.label.count("'")
        rows = []
        for heading, formula, dual in self._rows():
            words = rf"\text{{{heading}}}\quad " * bool(heading)
            note = rf"\qquad [{_latex(dual)}]" * bool(dual)
            rows.append(rf"& {words}&& \textstyle {_latex(formula)}{note}")
        name = _NU.sub(r"\\nu ", name)
        body = rf"(\mathrm{{{name}}}{primes})\quad " + " \\\\\n".join(rows)
        return f"$$\\begin{{alignedat}}{{2}}\n{body}\n\\end{{alignedat}}$$"

    def html(self) -> str:
        """Typeset with the reader's own fonts, for a page that has no script."""
        name = escape(_NU.sub("ν", self.label).replace("''", "″").replace("'", "′"))
        rows = []
        for heading, formula, dual in self._rows():
            note = f'<span style="margin-left:1.2em;opacity:.7">[{_html(dual)}]</span>' * bool(dual)
            rows.append(f"<span>{heading}</span><span>{_html(formula)} {note}</span>")
        grid = "display:grid;grid-template-columns:max-content 1fr;column-gap:.9em"
        return (
            f'<div style="{_SERIF}"><b>({name})</b><div style="{grid}">{"".join(rows)}</div></div>'
        )

    def _rows(self) -> list[tuple[str, str, str]]:
        """A heading, a formula and a multiplier for each line."""
        rows = [(self.sense, self.objective, "")]
        rows += [("subject to" * (i == 0), *rule) for i, rule in enumerate(self.constraints)]
        return rows + [("where" * (i == 0), text, "") for i, text in enumerate(self.definitions)]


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
    if isinstance(nu := getattr(formulation, "nu", None), float):
        definitions = ["S = Σ s_i", f"ν = {nu:g}" + f", C = {C or 0:g}" * (C is not None)]
    elif isinstance(C, float) and (slack in {"linear", "squared"} or isinstance(slack, float)):
        objective, lines = _specialised(objective, lines, "hard" if math.isinf(C) else slack)
        definitions = _definitions(formulation, " ".join([objective, *lines]), C, slack)
    rules = [re.fullmatch(r"(.+?)(?: {2,}\[(.+)\].*)?", line) for line in lines]
    constraints = tuple((rule[1], rule[2] or "") for rule in rules if rule)
    label = getattr(formulation, "label", "")
    return Statement(label, block[1], objective, constraints, tuple(definitions))


def _specialised(objective: str, lines: list[str], slack: object) -> tuple[str, list[str]]:
    """The docstring covers every kind of slack. Keep what applies to this one."""
    if isinstance(slack, str):
        objective = objective.replace("^p", "²" if slack == "squared" else "")
    if slack in {"linear", "hard"}:
        objective = re.sub(r" − H\(.+?\)", "", objective)
    if slack != "linear":
        lines = [line for line in lines if not line.endswith(_LINEAR_ONLY)]
    if slack == "hard":
        objective = re.sub(r" \+ Σ C.*", "", objective)
        lines = [re.sub(r" [−+] [ξη]\*?_i", "", line) for line in lines if line[0] not in "ξη"]
    return objective, lines


def _definitions(formulation: object, text: str, C: float, slack: object) -> list[str]:
    scaled = "''" in getattr(formulation, "label", "") or "C″" in text
    cost = "C″_i" if scaled else "C_i"
    H, divisor, values = f"Σ v_i² / (4{cost})", " / (1 − ε)" * (slack == "linear"), []
    if isinstance(slack, float) and math.isfinite(C):
        H = f"(p − 1) Σ {cost} (v_i / p{cost})^q, q = p / (p − 1)"
        divisor, values = " (1 − ε)^p / (1 − ε)²", [f"p = {slack:g}"]
    definitions = [f"H(v) = {H}"] * ("H(" in text)
    if math.isfinite(C):
        definitions.append(f"{cost} = C s_i" + divisor * scaled)
        values.append(f"C = {C:g}")
    if re.search(r"\bt\b", text):
        definitions.append("t = (1 + ε) / (1 − ε)")
    if (epsilon := getattr(formulation, "epsilon", None)) is not None:
        values.append(f"ε = {epsilon:.10g}")
    return [*definitions, ", ".join(values)] if values else definitions


def _scripts(term: re.Match[str]) -> tuple[str, str]:
    """What is written above and below a term's base."""
    power = (term["power"] or "").replace("²", "2").removeprefix("^")
    return term["marks"] + power, term["index"] or ""


def _latex(text: str) -> str:
    def typeset(term: re.Match[str]) -> str:
        if term["mantissa"]:
            return rf"{term['mantissa']}\times 10^{{{int(term['exponent'])}}}"
        if term["word"]:
            return rf"\operatorname{{{term['word']}}}"
        above, below = _scripts(term)
        above = above.replace("″", "′′").replace("′", r"\prime ")
        return (
            _symbols(term["base"]) + f"^{{{above}}}" * bool(above) + f"_{{{below}}}" * bool(below)
        )

    return _typeset(text, typeset, _symbols)


def _symbols(text: str) -> str:
    return text.translate(str.maketrans(_LATEX)).replace(", ", r",\; ")


def _html(text: str) -> str:
    def typeset(term: re.Match[str]) -> str:
        if term["mantissa"]:
            power = str(int(term["exponent"])).replace("-", "−")
            return f"{term['mantissa']}×10<sup>{power}</sup>"
        if term["word"]:
            return term["word"]
        above, below = _scripts(term)
        base = f"<i>{term['base']}</i>" if term["base"].isalpha() else term["base"]
        if not (above or below):
            return base
        # Both scripts share one column. Primes and stars are drawn raised, so they are lowered.
        above = re.sub("[′″*]", r'<span style="position:relative;top:.25em">\g<0></span>', above)
        stack = "display:inline-grid;font-size:.7em;line-height:1;vertical-align:.65em"
        scripts = f'<span style="{stack}"><span>{above or "&#8203;"}</span><i>{below}</i></span>'
        return f'<span style="white-space:nowrap">{base}{scripts}</span>'

    def plain(text: str) -> str:
        return escape(text).replace(
            "Σ ", '<span style="font-size:1.25em;line-height:1">Σ</span>&#160;'
        )

    return _typeset(text, typeset, plain)


def _typeset(text: str, term: Callable[[re.Match[str]], str], plain: Callable[[str], str]) -> str:
    parts, done = [], 0
    for match in _TERM.finditer(text):
        parts += [plain(text[done : match.start()]), term(match)]
        done = match.end()
    return "".join(parts) + plain(text[done:])
