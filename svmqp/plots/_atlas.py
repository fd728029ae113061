"""The formulations as a graph, whose edges are the equivalences between them."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from svmqp.core import validation
from svmqp.equivalences.result import Atlas
from svmqp.equivalences.statements import EQUIVALENCES
from svmqp.plots._style import BLUE, GREY, ORANGE, VERMILION, axes, ink

#: Inches.
WIDE = (8.6, 5.0)

#: Each problem's place, and its name in the picture.
_NODES = {
    "NormPenaltyClassification": (0, 4.2, "Norm penalty"),
    "NormBound": (1.2, 4.2, "Norm bound"),
    "PinballClassification": (2.4, 4.2, "Pinball"),
    "QuantileRegression": (4.8, 4.2, "Quantile\nregression"),
    "HardMargin": (0, 3, "Hard margin\non K + I/(2C)"),
    "Classification": (1.6, 3, "Classifier (C)"),
    "Regression": (3.2, 3, "Regressor (R)"),
    "LeastSquaresClassification": (4.8, 3, "Least-squares\nclassifier"),
    "ReducedHulls": (0, 1.8, "Reduced hulls"),
    "NuClassification": (1.6, 1.8, "ν classifier"),
    "NuRegression": (3.2, 1.8, "ν regressor"),
    "Fisher": (4.8, 1.8, "Fisher's\ndiscriminant"),
    "HuberClassification": (0, 0.85, "Huber classifier"),
    "HuberRegression": (1.6, 0.85, "Huber regressor"),
    "EnclosingBall": (3.2, 0.85, "Enclosing ball"),
    "OneClass": (4.8, 0.85, "One class"),
    "CrammerSinger": (0.8, 0, "Crammer–Singer"),
    "NoInterceptClassification": (2.4, 0, "No intercept"),
    "ElasticNetRegression": (4, 0, "Elastic net"),
}
#: The paper's two problems stand out.
_BOLD = {"Classification", "Regression"}
#: How far two edges between the same problems bow apart.
_BOW = 0.24
_LINES: dict[str, dict[str, Any]] = {
    "holds": {"color": BLUE, "linestyle": "-", "linewidth": 2},
    "fails": {"color": VERMILION, "linestyle": (0, (2, 0.7)), "linewidth": 3.5},
    "inconclusive": {"color": ORANGE, "linestyle": "-.", "linewidth": 2},
    "left out": {"color": GREY, "linestyle": ":", "linewidth": 1.3},
}


def atlas(result: Atlas, ax: Axes | None = None) -> Axes:
    """The formulations, joined by each equivalence's number and a line in its verdict's colour."""
    validation.instance("result", result, Atlas, "the result of svmqp.atlas")
    ax = axes(ax, WIDE)
    pairs = {edge for each in EQUIVALENCES for edge in each.edges}
    for each in EQUIVALENCES:
        found = result.evidence.get(each.number)
        style = _LINES["left out" if found is None else found.verdict]
        for start, end in each.edges:
            _edge(ax, start, end, str(each.number), style, bowed=(end, start) in pairs)
    for name, (x, y, words) in _NODES.items():
        weight = "bold" if name in _BOLD else "normal"
        box = {"boxstyle": "round,pad=0.45", "facecolor": ax.get_facecolor(), "edgecolor": ink()}
        ax.text(x, y, words, ha="center", va="center", weight=weight, bbox=box | {"linewidth": 0.7})
    handles = [Line2D([], [], label=verdict, **style) for verdict, style in _LINES.items()]
    ax.legend(handles=handles, loc="lower center", ncols=4, frameon=False, handlelength=3)
    ax.set(xlim=(-0.5, 5.3), ylim=(-0.85, 4.6))
    ax.set_axis_off()
    return ax


def _edge(ax: Axes, start: str, end: str, label: str, style: dict[str, Any], bowed: bool) -> None:
    """A bowed edge bends to its left, so that the one that comes back bends the other way."""
    first, last = np.array(_NODES[start][:2]), np.array(_NODES[end][:2])
    step, along = last - first, np.linspace(0, 1, 21)[:, None]
    points = first + along * step
    if bowed:
        left = np.array([-step[1], step[0]]) / np.linalg.norm(step)
        points += 4 * _BOW * along * (1 - along) * left
    ax.plot(*points.T, **style)
    disc = {"boxstyle": "circle,pad=0.25", "facecolor": ax.get_facecolor(), "linewidth": 1.3}
    x, y = points[len(points) // 2]
    disc["edgecolor"] = style["color"]
    ax.text(x, y, label, ha="center", va="center", fontsize="small", bbox=disc)
