"""The one palette, and what every plot does to its axes.

The colours are Okabe and Ito's, which the colour-blind can tell apart. Even so, colour never
works alone: a marker, a dash or a word goes with it.
"""

from __future__ import annotations

import math
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.transforms import ScaledTranslation

from svmqp.core import validation
from svmqp.display.summary import printable
from svmqp.linalg.arrays import Floats

BLUE, VERMILION, GREEN, PURPLE = "#0072b2", "#d55e00", "#009e73", "#cc79a7"
ORANGE, SKY, GREY, BROWN = "#e69f00", "#56b4e9", "#808080", "#8c6d31"

#: Colour maps whose lightness runs one way, for values of f and for errors.
HEIGHTS, ERRORS = "viridis", "Blues"

#: Inches. A figure of this size is still legible at the width of a phone.
SIZE = (5.4, 3.9)
#: For a plot of two features, which needs more height.
TALL = (5.4, 4.6)

#: A logarithmic axis has no 0, so smaller errors are drawn at the rounding error of a float.
ROUNDING = 1e-16

_COLOURS = BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, GREY, BROWN
_MARKERS = "osD^vPX*"
_LONGEST_NAME, _LEGEND_LETTERS = 20, 76
_LEGEND: dict[str, Any] = {
    "frameon": False,
    "fontsize": "small",
    "handlelength": 1.8,
    "handletextpad": 0.5,
    "columnspacing": 1.2,
    "borderaxespad": 0,
}


def series(index: int) -> dict[str, Any]:
    """The colour and marker of the `index`-th line in a plot."""
    return {"color": _COLOURS[index % len(_COLOURS)], "marker": _MARKERS[index % len(_MARKERS)]}


def ink() -> Any:
    """The colour of text, so that lines drawn in it follow a dark style."""
    return mpl.rcParams["text.color"]


def wash(colour: str) -> dict[str, Any]:
    """A pale fill, behind everything else."""
    return {"color": colour, "alpha": 0.14, "linewidth": 0, "zorder": 0}


def axes(ax: Axes | None, size: tuple[float, float] = SIZE) -> Axes:
    """The caller's axes, or those of a new figure."""
    if ax is None:
        import matplotlib.pyplot as plt

        return plt.subplots(figsize=size, layout="constrained")[1]
    validation.instance("ax", ax, Axes, "plt.subplots()[1]")
    return ax


def limits(values: Floats, padding: float = 0.08) -> tuple[float, float]:
    """Limits with some room around the values, even if these are all the same."""
    low, high = float(values.min()), float(values.max())
    room = padding * (high - low) or 0.1 * abs(low) or 1.0
    return low - room, high + room


def mark_along_top(ax: Axes, x: Floats, label: str, colour: str, marker: str = "x") -> None:
    """Mark solves that have no value to draw."""
    if len(x):
        top = np.full(len(x), 0.96)
        ax.plot(x, top, marker, transform=ax.get_xaxis_transform(), color=colour, ms=5, label=label)


def finish(ax: Axes, xlabel: str, ylabel: str, title: str = "") -> Axes:
    """Label the axes, and drop the half of the frame that carries no ticks."""
    ax.set_xlabel(xlabel)
    ax.set_ylabel(ylabel)
    ax.set_title(title, fontsize="medium")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def legend(ax: Axes, handles: list[Any] | None = None, columns: int = 3) -> None:
    """A legend under the axes, where it cannot hide data."""
    _legend(ax, handles or ax.get_legend_handles_labels()[0], columns)


def shared_legend(panels: list[Axes], handles: list[Any]) -> None:
    """One legend under all the panels if they fill their figure, else under the last of them."""
    figure = panels[-1].figure.figure
    if isinstance(figure.get_layout_engine(), ConstrainedLayoutEngine) and figure.axes == panels:
        figure.legend(handles=handles, loc="outside lower center", ncols=6, **_LEGEND)
    else:
        _legend(panels[-1], handles, 3)


def _legend(ax: Axes, handles: list[Any], columns: int) -> None:
    # Ticks and the label take a height that depends on the font, and not on the axes.
    inches = 3.4 * mpl.rcParams["font.size"] / 72
    below = ax.transAxes + ScaledTranslation(0, -inches, ax.figure.dpi_scale_trans)
    place: dict[str, Any] = {"bbox_to_anchor": (0.5, 0), "bbox_transform": below}
    columns = _columns_that_fit([handle.get_label() for handle in handles], columns)
    box = ax.legend(handles=handles, loc="upper center", ncols=columns, **place, **_LEGEND)
    for handle in box.legend_handles:
        if isinstance(handle, PathCollection):  # many points are drawn too faintly for a legend
            handle.set(sizes=np.maximum(handle.get_sizes(), 22), alpha=1)


def _columns_that_fit(labels: list[str], columns: int) -> int:
    """The most columns, up to `columns`, that keep a legend within the usual width."""
    lengths = np.array([len(label) + 6 for label in labels])
    for count in range(min(columns, len(labels)), 1, -1):
        if sum(part.max(initial=0) for part in np.array_split(lengths, count)) <= _LEGEND_LETTERS:
            rows = math.ceil(len(labels) / count)
            return math.ceil(len(labels) / rows)  # so that the rows are about equally full
    return 1


def literal(name: str) -> str:
    """A user's words, shortened to fit, and kept from being read as mathematics."""
    name = printable(name)
    if len(name) > _LONGEST_NAME:
        name = name[: _LONGEST_NAME - 1] + "…"
    return name.replace("$", r"\$")


def primed(label: str) -> str:
    """A formulation's label as the paper prints it."""
    for plain, typeset in (("''", "″"), ("'", "′"), ("nuC", "νC"), ("nuR", "νR")):
        label = label.replace(plain, typeset)
    return literal(label)
