"""How the rows of a data set look, the same in every plot."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from svmqp.linalg.arrays import Floats
from svmqp.plots._reading import Reading
from svmqp.plots._style import BLUE, VERMILION, ink, literal

#: Each class's sign, colour and marker.
CLASSES = (1, BLUE, "o"), (-1, VERMILION, "s")
#: From this many points on, a vector file holds them as one image.
_CROWD = 600


def scatter(ax: Axes, reading: Reading, x: Floats, y: Floats, **colours: Any) -> None:
    """Draw each class. `colours` applies to real targets, which have none."""
    style = _style(len(x))
    if reading.signs is None:
        ax.scatter(x, y, label="data", **(colours or {"color": BLUE, "linewidths": 0}), **style)
        return
    names = reading.data.class_names or ("-1", "1")
    for sign, colour, marker in CLASSES:
        name, rows = names[sign > 0], reading.signs == sign
        label = "y = +1" if sign > 0 else "y = −1"
        label += f": “{literal(name)}”" * (name.removeprefix("+") != str(sign))
        ax.scatter(
            x[rows], y[rows], color=colour, marker=marker, linewidths=0, label=label, **style
        )


def ring_support(ax: Axes, reading: Reading, x: Floats, y: Floats) -> None:
    if (rows := reading.support).any():
        style = _style(len(x))
        width = 0.15 * np.sqrt(style["s"])
        style |= {"s": 3.6 * style["s"], "facecolors": "none", "edgecolors": ink()}
        ax.scatter(x[rows], y[rows], linewidths=width, label="support vector", **style)


def _style(count: int) -> dict[str, Any]:
    size = float(np.clip(160 / np.sqrt(count), 5, 26))
    return {"s": size, "zorder": 3, "rasterized": count >= _CROWD}
