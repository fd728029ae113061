"""Data with two features: where f is 0, and where it meets the margin or the tube."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from svmqp.core.solution import Solution
from svmqp.linalg.arrays import Floats
from svmqp.plots import _points, _style
from svmqp.plots._labels import axis_names
from svmqp.plots._plot_data import PlotData, of_solution

_STEPS = 150
_TINT = 0.16
#: A map of f shows at most this many rows, since more would cover it.
_MOST_ON_MAP = 600


class _Surface(NamedTuple):
    """The two coordinates of a grid, and f on it."""

    across: Floats
    up: Floats
    f: Floats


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
    shown = of_solution(solution)
    x1, x2 = shown.coordinates("boundary", 2).T
    ax = _style.axes(ax, _style.TALL)
    across, up = np.meshgrid(*(np.linspace(*_style.limits(x, 0.12), _STEPS) for x in (x1, x2)))
    f = solution.decision_function(np.c_[across.ravel(), up.ravel()]).reshape(across.shape)
    surface = _Surface(across, up, f)

    lines = []
    if shown.targets is None:
        _tint_free_regions(ax, shown, surface)
        lines = _draw_contours(ax, shown, surface)
        _points.scatter(ax, shown, x1, x2)
    else:
        _draw_map(ax, surface, x1, x2, shown.targets)
    if shown.targets is None or len(x1) <= _MOST_ON_MAP:
        _points.ring_support(ax, shown, x1, x2)
    ax.set(xlim=(across.min(), across.max()), ylim=(up.min(), up.max()))
    _style.legend(ax, ax.get_legend_handles_labels()[0] + lines, columns=2)
    xlabel, ylabel = axis_names(shown.data)
    return _style.finish(ax, xlabel, ylabel, shown.title)


def _tint_free_regions(ax: Axes, shown: PlotData, surface: _Surface) -> None:
    """Tint where each class costs nothing or, if there is no such region, where it is predicted."""
    near, far = shown.free_range or (0.0, 0.0)
    if near == far:
        near, far = 0.0, math.inf
    beyond_all = 2 * np.abs(surface.f).max()  # contour levels must be finite
    near, far = max(near, -beyond_all), min(far, beyond_all)
    if near >= far:
        return
    classes = _points.CLASSES[:1] if shown.signs is None else _points.CLASSES
    for sign, colour, _ in classes:
        margins = sign * surface.f
        ax.contourf(surface.across, surface.up, margins, [near, far], colors=[colour], alpha=_TINT)


def _draw_contours(ax: Axes, shown: PlotData, surface: _Surface) -> list[Line2D]:
    """Draw f = 0 and the edges that are in view. Returns their entries for the legend."""
    f = surface.f
    if np.ptp(f) <= 1e-9 * np.abs(f).max():  # w is 0, so contours would only show rounding
        return []
    contours = [("f = 0", 0.0, "solid", 1.4)]
    if shown.signs is not None and shown.free_range is not None:
        near, far = shown.free_range
        name = "near edge" if shown.has_tube else "margin"
        contours.append((f"{name}, f = ±{abs(near):.3g}", near, "dashed", 0.9))
        if shown.has_tube:
            contours.append((f"far edge, f = ±{far:.3g}", far, "dotted", 1.2))
    entries = []
    for label, value, dashes, width in contours:
        levels = sorted(level for level in {value, -value} if f.min() < level < f.max())
        if levels:
            style: dict[str, Any] = {"linestyles": dashes, "linewidths": width}
            ax.contour(*surface, levels, colors=[_style.ink()], zorder=_points.ON_TOP, **style)
            entries.append(Line2D([], [], color=_style.ink(), ls=dashes, lw=width, label=label))
    return entries


def _draw_map(ax: Axes, surface: _Surface, x1: Floats, x2: Floats, targets: Floats) -> None:
    """f in colour, and over it the rows, with their targets in the same colours."""
    rows, label = np.arange(len(targets)), "data"
    if len(rows) > _MOST_ON_MAP:
        rows = np.random.default_rng(0).choice(rows, _MOST_ON_MAP, replace=False)
        label = f"{len(rows):,} of the {len(targets):,} rows, at random"
    low, high = _style.limits(np.r_[targets[rows], surface.f.ravel()], padding=0.01)
    levels = np.asarray(MaxNLocator(12).tick_values(low, high))
    colours: dict[str, Any] = {"cmap": _style.HEIGHTS, "norm": Normalize(levels[0], levels[-1])}
    filled = ax.contourf(*surface, levels, **colours)
    ax.figure.colorbar(filled, ax=ax, label="f(x) behind, and y in the points")
    style = _points.marker_style(len(rows))
    style.update(edgecolors="white", linewidths=0.5)
    ax.scatter(x1[rows], x2[rows], c=targets[rows], label=label, **colours, **style)
