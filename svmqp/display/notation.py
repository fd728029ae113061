"""Typeset a formula written in plain text, such as ``½‖w‖² + C Σ_i ξ_i^2``, as LaTeX or HTML.

A formula is a row of symbols, each with its own subscript and superscript. Any character can be a
symbol, so that any text gives well-formed output.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

#: Other ways to write a symbol.
_SPELLINGS = {">=": "≥", "<=": "≤", "==": "=", "!=": "≠", "||": "‖", "**": "^", "∑": "Σ", "∥": "‖"}
_SUM = re.compile(r"\bsum(?=_)")

_SYMBOL = re.compile(
    r"""
    \d+(?:\.\d+)?(?:e[+-]?\d+)?     # a number, such as 1e-06
    | [A-Za-z]{3,}                  # a word; fewer letters are a product
    | .
    """,
    re.VERBOSE | re.DOTALL,
)
_SCRIPT = re.compile(
    r"""
    _ (?P<below> \{[^{}]*\} | \([^()]*\) | [^\W_²³¹⁰-ⁿᵀ]+ | [+∞] )
    | \^ (?P<above> \{[^{}]*\} | \([^()]*\) | [-−]?(?:\d+(?:\.\d+)?|[^\W_]) | [*+⊤] )
    | (?P<lowered> [₀-₎ᵢⱼₐ-ₜ]+ )
    | (?P<raised> [²³¹⁰-ⁿᵀ]+ )
    | (?P<mark> [′″] | \*(?![^\W_]|[(‖]) )      # a star before a symbol multiplies
    """,
    re.VERBOSE,
)
_SCIENTIFIC = re.compile(r"([\d.]+)e([+-]?\d+)")

_LATEX = {
    "½": r"\tfrac{1}{2}",
    "‖": r"\|",
    "Σ": r"\sum ",
    "·": r"\cdot ",
    "×": r"\times ",
    "−": "-",
    "≥": r"\ge ",
    "≤": r"\le ",
    "≠": r"\ne ",
    "∈": r"\in ",
    "∞": r"\infty ",
    "⊤": r"\top ",
    "′": r"\prime ",
    "″": r"\prime \prime ",
    "ε": r"\varepsilon ",
    "λ": r"\lambda ",
    "Λ": r"\Lambda ",
    "\\": r"\backslash ",
    "^": r"\wedge ",
    "~": r"\sim ",
    **{character: "\\" + character for character in "#$%&_{}"},
    **{c: f"\\{unicodedata.name(c).split()[-1].lower()} " for c in "αβγδζηθικμνξπρστυφχψω"},
    **{c: f"\\{unicodedata.name(c).split()[-1].title()} " for c in "ΓΔΘΞΠΦΨΩ"},
}


@dataclass(frozen=True)
class _Symbol:
    base: str
    above: str = ""
    below: str = ""


def to_latex(formula: str) -> str:
    return "".join(_latex_of(symbol) for symbol in _symbols(formula)).replace(", ", r",\; ")


def to_html(formula: str) -> str:
    return "".join(_html_of(symbol) for symbol in _symbols(formula))


def _symbols(formula: str) -> Iterator[_Symbol]:
    for spelling, symbol in _SPELLINGS.items():
        formula = formula.replace(spelling, symbol)
    formula = _SUM.sub("Σ", formula)
    position = 0
    while match := _SYMBOL.match(formula, position):
        base, position = match[0], match.end()
        if number := _SCIENTIFIC.fullmatch(base):
            yield from (_Symbol(number[1]), _Symbol("×"))
            yield _Symbol("10", above=str(int(number[2])).replace("-", "−"))
        elif base.isspace():
            yield _Symbol(base)
        else:
            above, below, position = _scripts(formula, position)
            yield _Symbol(base, above, below)


def _scripts(formula: str, position: int) -> tuple[str, str, int]:
    """The superscript and the subscript that start at `position`, and where they end."""
    above = below = ""
    while script := _SCRIPT.match(formula, position):
        kind, position = str(script.lastgroup), script.end()
        text = script[kind]
        if kind in {"raised", "lowered"}:
            text = unicodedata.normalize("NFKC", text)  # ² becomes 2
        elif text[0] in "{(":
            text = text[1:-1]
        if kind in {"below", "lowered"}:
            below += text
        else:
            above += text
    return above, below, position


def _is_word(text: str) -> bool:
    return len(text) > 1 and text.isalpha()


def _latex_of(symbol: _Symbol) -> str:
    if symbol == _Symbol("Σ"):
        return r"\sum_i "
    if _is_word(symbol.base):
        latex = rf"\operatorname{{{symbol.base}}}"
    else:
        latex = _LATEX.get(symbol.base, symbol.base)
    for operator, script in (("^", symbol.above), ("_", symbol.below)):
        if script:
            latex += f"{operator}{{{_script_latex(script)}}}"
    return latex


def _script_latex(script: str) -> str:
    """Within a script, primes and stars are ordinary symbols, and are not raised again."""
    return "".join(
        _LATEX.get(part, part) if part in {"′", "″", "*"} else to_latex(part)
        for part in re.split("([′″*])", script)
    )


def _html_of(symbol: _Symbol) -> str:
    if symbol.base == "Σ":
        base = '<span style="font-size:1.25em;line-height:1">Σ</span>'
    elif symbol.base.isalpha() and not _is_word(symbol.base):
        base = f"<i>{symbol.base}</i>"
    else:
        base = escape(symbol.base)
    if not (symbol.above or symbol.below):
        return base
    # The two scripts share one column. An empty one keeps its line with a zero-width space.
    above, below = (_script_html(script) or "&#8203;" for script in (symbol.above, symbol.below))
    column = "display:inline-grid;font-size:.7em;line-height:1;vertical-align:.65em"
    scripts = f'<span style="{column}"><span>{above}</span><span>{below}</span></span>'
    return f'<span style="white-space:nowrap">{base}{scripts}</span>'


def _script_html(script: str) -> str:
    """Fonts draw primes and stars raised already, so within a script they are lowered."""
    return "".join(
        f'<span style="position:relative;top:.25em">{part}</span>'
        if part in {"′", "″", "*"}
        else to_html(part)
        for part in re.split("([′″*])", script)
    )
