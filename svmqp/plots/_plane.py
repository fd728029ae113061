"""Data with two features: where f is 0, and where it meets the margin or the tube."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from svmqp.core import validation
from svmqp.core.solution import Solution
from svmqp.linalg.arrays import Floats
from svmqp.plots import _points, _style
from svmqp.plots._reading import Reading, read, span

_STEPS = 150
#: The two coordinates of a grid, and f on it.
_Surface = tuple[Floats, Floats, Floats]


def boundary(solution: Solution, *, ax: Axes | None = None) -> Axes:
    """Data with two features, with the boundary f = 0, the support vectors, and margin or tube.

    Each class's colour tints the region in which its points cost nothing: beyond a classifier's
    margin, or between the near and far edges of a regressor's tube. A regressor on real targets
    is drawn as a map of f. With one class, the region f ≥ 0 is tinted.

    Parameters
    ----------
    solution : Solution
        With any kernel but a precomputed one.
    ax : Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    Axes
    """
    validation.instance("solution", solution, Solution, "the result of svmqp.solve")
    reading = read(solution)
    x1, x2 = reading.coordinates("boundary", 2).T
    ax = _style.axes(ax, (_style.SIZE[0], 4.6))
    across, up = np.meshgrid(*(np.linspace(*span(x, 0.12), _STEPS) for x in (x1, x2)))
    f = solution.decision_function(np.c_[across.ravel(), up.ravel()]).reshape(across.shape)
    if reading.signs is None and not reading.one_class:
        lines, colours = [], _heights(ax, reading, (across, up, f))
    else:
        lines, colours = _regions(ax, reading, (across, up, f)), {}
    _points.scatter(ax, reading, x1, x2, **colours)
    _points.ring_support(ax, reading, x1, x2)
    ax.set(xlim=(across.min(), across.max()), ylim=(up.min(), up.max()))
    _style.legend(ax, ax.get_legend_handles_labels()[0] + lines, columns=2)
    return _style.finish(ax, "x₁", "x₂", reading.title)


def _regions(ax: Axes, reading: Reading, surface: _Surface) -> list[Line2D]:
    """Tint each class's region and draw its edges. Returns the lines for the legend."""
    across, up, f = surface
    lines = [("f = 0", [0.0], "solid", 1.4)]
    if reading.one_class and f.max() > 0:
        ax.contourf(*surface, [0, 2 * f.max()], colors=[_style.BLUE], alpha=0.16)
    if reading.edges is not None:
        near, far = reading.edges
        top = min(far, 2 * max(np.abs(f).max(), near))
        for sign, colour, _ in _points.CLASSES:
            if near < top:
                ax.contourf(across, up, sign * f, [near, top], colors=[colour], alpha=0.16)
        name = "margin" if reading.half_width is None else "near edge"
        lines.append((f"{name}, f = ±{abs(near):.3g}", [-near, near], "dashed", 0.9))
        lines.append((f"far edge, f = ±{far:.3g}", [-far, far], "dotted", 1.2))
    # Where w = 0, f is level but for rounding, whose contours would be noise.
    varies = np.ptp(f) > 1e-9 * np.abs(f).max()
    drawn = []
    for label, wanted, dashes, width in lines:
        if varies and (levels := sorted({v for v in wanted if f.min() < v < f.max()})):
            ax.contour(*surface, levels, colors=[_style.ink()], linestyles=dashes, linewidths=width)
            drawn.append(Line2D([], [], color=_style.ink(), ls=dashes, lw=width, label=label))
    return drawn


def _heights(ax: Axes, reading: Reading, surface: _Surface) -> dict[str, Any]:
    """Map f. Returns the colours that put the targets on the same scale."""
    low, high = span(np.r_[reading.targets, surface[2].ravel()], padding=0.01)
    levels = np.asarray(MaxNLocator(12).tick_values(low, high))
    scale: dict[str, Any] = {"cmap": _style.HEIGHTS, "norm": Normalize(levels[0], levels[-1])}
    bands = ax.contourf(*surface, levels, **scale)
    ax.figure.colorbar(bands, ax=ax, label="f(x) behind, and y in the points")
    return {"c": reading.targets, "edgecolors": "white", "linewidths": 0.5, **scale}
