"""The one palette, and what every plot does to its axes.

The colours are Okabe and Ito's, which the colour-blind can tell apart. Even so, colour never
works alone: a marker, a dash or a word goes with it.
"""

from __future__ import annotations

from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes

from svmqp.core import validation
from svmqp.core.display import printable

BLUE, VERMILION, GREEN, PURPLE = "#0072b2", "#d55e00", "#009e73", "#cc79a7"
ORANGE, SKY, GREY, BROWN = "#e69f00", "#56b4e9", "#808080", "#8c6d31"

VERDICTS = {"holds": BLUE, "inconclusive": GREY, "fails": VERMILION}

#: Inches. A figure of this size is still legible at the width of a phone.
SIZE = (5.4, 3.9)

_COLOURS = BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, GREY, BROWN
_MARKERS = "osD^vPX*"
_LONGEST_NAME = 28


def series(index: int) -> dict[str, Any]:
    """The colour and marker of the `index`-th line in a plot."""
    return {"color": _COLOURS[index % len(_COLOURS)], "marker": _MARKERS[index % len(_MARKERS)]}


def ink() -> Any:
    """The colour of text, so that lines drawn in it follow a dark style."""
    return mpl.rcParams["text.color"]


def axes(ax: Axes | None, size: tuple[float, float] = SIZE) -> Axes:
    """The caller's axes, or those of a new figure."""
    if ax is None:
        import matplotlib.pyplot as plt

        return plt.subplots(figsize=size, layout="constrained")[1]
    validation.instance("ax", ax, Axes, "plt.subplots()[1]")
    return ax


def finish(ax: Axes, xlabel: str, ylabel: str, title: str = "") -> Axes:
    """Label the axes, and drop the half of the frame that carries no ticks."""
    ax.set_xlabel(xlabel)
    ax.set_ylabel(ylabel)
    ax.set_title(title, fontsize="medium")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def legend(ax: Axes, handles: list[Any] | None = None, columns: int = 3) -> None:
    """A legend under the axes, where it cannot hide data."""
    from matplotlib.transforms import ScaledTranslation

    below = ax.transAxes + ScaledTranslation(0, -0.45, ax.figure.dpi_scale_trans)
    ax.legend(
        handles=handles or ax.get_legend_handles_labels()[0],
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=below,
        ncols=columns,
        frameon=False,
        fontsize="small",
        handlelength=1.8,
        handletextpad=0.5,
        columnspacing=1.2,
        borderaxespad=0,
    )


def literal(name: str) -> str:
    """A user's words, shortened to fit, and kept from being read as mathematics."""
    name = printable(name)
    if len(name) > _LONGEST_NAME:
        name = name[: _LONGEST_NAME - 1] + "…"
    return name.replace("$", r"\$")


def primed(label: str) -> str:
    """A formulation's label as the paper prints it."""
    return literal(label.replace("''", "″").replace("'", "′"))
