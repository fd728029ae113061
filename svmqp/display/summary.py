"""How a result shows itself: one summary, drawn as text or as HTML."""

from __future__ import annotations

import math
import re
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from html import escape

_WIDTH = 100

#: Backgrounds that carry white text on a light or a dark page.
_GOOD, _BAD, _UNSURE = "#0072b2", "#b84a00", "#6b6b6b"
_BADGES = {
    **dict.fromkeys(("holds", "optimal", "proven", "complete"), _GOOD),
    **dict.fromkeys(("fails", "failed"), _BAD),
}
_CELL = "padding:.15em .5em;border:0;background:none;vertical-align:top;white-space:normal"
_RULE = "border-bottom:1px solid rgba(128,128,128,.5)"
#: A browser may end a line at the hyphen in a number such as 1e-06.
_WITH_EXPONENT = re.compile(r"\b[0-9.]+e[-+][0-9]+")


@dataclass(frozen=True)
class Summary:
    """A verdict, a few facts, a table whose first row is its header, and notes."""

    verdict: str
    title: str
    facts: Mapping[str, str] = field(default_factory=dict)
    table: Sequence[Sequence[str]] = ()
    notes: Sequence[str] = ()
    #: How many of the table's columns hold words. The rest hold numbers, and align right.
    text_columns: int = 1

    def text(self) -> str:
        lines = _wrapped(f"{self.verdict}: ", self.title, indent=2)
        width = max(map(len, self.facts), default=0)
        for name, fact in self.facts.items():
            lines += _wrapped(f"  {name:{width}}  ", fact, indent=width + 4)
        if self.table:
            lines += ["", *self._table_lines()]
            if self.notes:
                lines.append("")
        for note in self.notes:
            lines += _wrapped("  ", note, indent=4)
        return "\n".join(lines)

    def html(self) -> str:
        """Text inherits the page's colour. The class names keep MathJax off the user's labels."""
        parts = [f'<p style="margin:.3em 0">{badge(self.verdict)} {as_html(self.title)}</p>']
        facts = [
            _row([_cell("th", name, "left"), _cell("td", fact, "left")])
            for name, fact in self.facts.items()
        ]
        rows = [
            _row([self._table_cell(cell, r, c) for c, cell in enumerate(row)])
            for r, row in enumerate(self.table)
        ]
        parts += [_table(table) for table in (facts, rows) if table]
        parts += [f'<p style="margin:.3em 0;font-size:.9em">{as_html(n)}</p>' for n in self.notes]
        return f'<div class="svmqp tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'

    def reworded(self, reword: Callable[[str], str]) -> Summary:
        """With `reword` applied to the title, the facts and the notes."""
        facts = {name: reword(fact) for name, fact in self.facts.items()}
        notes = [reword(note) for note in self.notes]
        return replace(self, title=reword(self.title), facts=facts, notes=notes)

    def _table_lines(self) -> list[str]:
        widths = [max(map(len, column)) for column in zip(*self.table, strict=True)]
        lines = []
        for row in self.table:
            cells = [
                cell.ljust(width) if i < self.text_columns else cell.rjust(width)
                for i, (cell, width) in enumerate(zip(row, widths, strict=True))
            ]
            lines.append("  " + "  ".join(cells).rstrip())
        return lines

    def _table_cell(self, text: str, row: int, column: int) -> str:
        style = "left" if column < self.text_columns else "right"
        if row == 0:
            style += f";{_RULE}"
        if text.lower().startswith("fails"):
            style += f";background:{_BAD};color:#fff"
        return _cell("td" if row else "th", text, style)


class Displayed(ABC):
    """Prints as its summary, and shows as it in Jupyter."""

    @abstractmethod
    def summary(self) -> Summary:
        """What `print` and Jupyter show."""

    def __str__(self) -> str:
        return self.summary().text()

    def _repr_html_(self) -> str:
        return self.summary().html()


def figure(value: float) -> str:
    """An error or a bound, to one digit."""
    if math.isnan(value):
        return "-"
    if math.isinf(value):
        return "∞"
    return "0" if value == 0 else f"{value:.0e}"


def badge(verdict: str) -> str:
    style = f"background:{_BADGES.get(verdict, _UNSURE)};color:#fff;font-weight:600"
    return f'<span style="{style};padding:.1em .55em;border-radius:.3em">{escape(verdict)}</span>'


def as_html(text: str) -> str:
    """The text escaped, and marked so that no number is split between two lines."""
    return _WITH_EXPONENT.sub(r'<span style="white-space:nowrap">\g<0></span>', escape(text))


def printable(text: str) -> str:
    """Text with its control characters spelled out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _wrapped(head: str, text: str, indent: int) -> list[str]:
    return textwrap.wrap(
        printable(text),
        _WIDTH,
        initial_indent=head,
        subsequent_indent=" " * indent,
        break_on_hyphens=False,
    )


def _cell(tag: str, text: str, align: str) -> str:
    return f'<{tag} style="{_CELL};text-align:{align}">{as_html(text)}</{tag}>'


def _row(cells: list[str]) -> str:
    return f'<tr style="background:none">{"".join(cells)}</tr>'


def _table(rows: list[str]) -> str:
    style = "border-collapse:collapse;margin:.4em 0;table-layout:auto;color:inherit"
    return f'<div style="overflow-x:auto"><table style="{style}">{"".join(rows)}</table></div>'
