"""One HTML file that loads nothing: a verdict, then sections of text, tables and figures.

Every string is escaped by the template, so a caller passes a user's words as they are.
"""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import jinja2
import matplotlib.style
from markupsafe import Markup
from matplotlib.figure import Figure

from svmqp.core.versions import versions
from svmqp.display.statement import Statement
from svmqp.display.summary import as_html, badge
from svmqp.plots._style import SIZE

#: Text stays text, which the browser can draw in any script. The salt keeps the file repeatable.
_SVG: Any = {"svg.fonttype": "none", "svg.hashsalt": "svmqp"}


@dataclass(frozen=True)
class Picture:
    """A figure, drawn when the page is rendered. `draw` is given its axes."""

    draw: Callable[[Any], object]
    caption: str
    #: Inches.
    size: tuple[float, float] = SIZE

    @property
    def wide(self) -> bool:
        """A figure wider than the usual size takes a row to itself."""
        return self.size[0] > SIZE[0]

    def uri(self) -> str:
        svg = io.StringIO()
        with matplotlib.style.context(["default", _SVG]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            figure = Figure(self.size, layout="constrained")
            self.draw(figure.subplots())
            figure.savefig(svg, format="svg", dpi=150, metadata={"Date": None})
        # Exponents name only matplotlib's own font, which a reader may not have.
        text = svg.getvalue().replace("family: 'DejaVu Sans'\"", 'family: sans-serif"')
        return "data:image/svg+xml;base64," + base64.b64encode(text.encode()).decode()


@dataclass(frozen=True)
class TextTable:
    """Rows of text, the first of them the header."""

    rows: Sequence[Sequence[str]]
    #: How many of the columns hold words. The rest hold numbers, and align right.
    text_columns: int = 1
    #: If given, the table is folded away behind these words.
    folded: str = ""


@dataclass(frozen=True)
class VerdictLine:
    """A badge, and what it is about."""

    verdict: str
    subject: str


#: A string is a paragraph, and a mapping is a list of facts.
Block: TypeAlias = str | Mapping[str, str] | TextTable | Picture | Statement | VerdictLine


@dataclass(frozen=True)
class Section:
    heading: str
    blocks: Sequence[Block]


def render(
    title: str, verdict: str, headline: str, sections: Sequence[Section], command: str
) -> str:
    """The page, which opens with `verdict` and `headline` and ends with `command` and versions."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("svmqp.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["a"] = isinstance
    environment.filters |= {"badge": badge, "whole_numbers": lambda text: Markup(as_html(text))}
    return environment.get_template("page.html.jinja").render(
        title=title,
        headline=VerdictLine(verdict, headline),
        sections=sections,
        command=command,
        versions=versions(),
        TextTable=TextTable,
        Picture=Picture,
        Statement=Statement,
    )
