"""How the rows of a data set look, the same in every plot."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from svmqp.linalg.arrays import Floats
from svmqp.plots._plot_data import PlotData
from svmqp.plots._style import BLUE, VERMILION, ink, literal

#: Each class's sign, colour and marker.
CLASSES = (1, BLUE, "o"), (-1, VERMILION, "s")
#: Lines with this z-order are drawn over the points.
ON_TOP = 4
#: From this many points on, a vector file holds them as one image.
_MANY = 600
#: With more points than this, they shrink and fade so that their density shows.
_TOO_MANY = 2_000


def scatter(ax: Axes, shown: PlotData, x: Floats, y: Floats, **colours: Any) -> None:
    """Draw the rows, class by class. `colours` applies where there are no classes."""
    style = marker_style(len(x))
    if shown.signs is None:
        ax.scatter(x, y, label="data", **(style | (colours or {"color": BLUE})))
        return
    names = shown.data.class_names or ("-1", "1")
    for sign, colour, marker in CLASSES:
        name, rows = names[sign > 0], shown.signs == sign
        label = "y = +1" if sign > 0 else "y = −1"
        if name.removeprefix("+") != str(sign):
            label += f": “{literal(name)}”"
        ax.scatter(x[rows], y[rows], color=colour, marker=marker, label=label, **style)


def ring_support(ax: Axes, shown: PlotData, x: Floats, y: Floats) -> None:
    """Ring the support vectors, unless the rings would only hide the data."""
    if shown.solution is None:
        return
    rows = np.isin(np.flatnonzero(shown.kept), shown.solution.support)
    low, high = shown.free_range or (-np.inf, np.inf)
    if low == high:  # with no flat part to the loss, every row is a support vector
        return
    if 0 < rows.sum() <= _TOO_MANY:
        style = marker_style(len(x))
        style |= {"s": 3.6 * style["s"], "linewidths": 0.15 * np.sqrt(style["s"]), "alpha": 1}
        ax.scatter(x[rows], y[rows], fc="none", ec=ink(), label="support vector", **style)


def marker_style(count: int) -> dict[str, Any]:
    """Markers that suit a plot of this many points."""
    size, alpha = float(np.clip(160 / np.sqrt(count), 5, 26)), 1.0
    if count > _TOO_MANY:
        size, alpha = 2.5, max(0.25, float(np.sqrt(_TOO_MANY / count)))
    return {"s": size, "alpha": alpha, "linewidths": 0, "zorder": 3, "rasterized": count >= _MANY}
