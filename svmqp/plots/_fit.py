"""Data with one feature: f against x, and the paper's four panels."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from string import ascii_lowercase
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from svmqp.comparator.threshold import NuThreshold, Threshold, measure
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.solution import Solution
from svmqp.display.words import plural
from svmqp.linalg.arrays import Floats
from svmqp.plots import _points, _style
from svmqp.plots._labels import axis_names
from svmqp.plots._partners import with_settings
from svmqp.plots._plot_data import PlotData, of_data, of_solution

_STEPS = 801
#: With two classes, the vertical axis runs to this many times the labels.
_HEADROOM = 2.4


def fit(solution: Solution | Dataset, *, ax: Axes | None = None) -> Axes:
    """Data with one feature, and f against it: a classifier's margin or a regressor's tube.

    Parameters
    ----------
    solution : Solution or Dataset
        With any kernel, and with two classes or real targets. A `Dataset` is drawn alone.
    ax : Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    Axes
    """
    shown = of_data(solution) if isinstance(solution, Dataset) else of_solution(solution)
    x = shown.coordinates("fit", 1)[:, 0]
    ax = _draw(_style.axes(ax), shown, x)
    _style.legend(ax)
    return ax


def panels(
    classifier: Solution,
    regressors: Iterable[Solution],
    *,
    ax: Sequence[Axes] | NDArray[Any] | None = None,
) -> NDArray[Any]:
    """The layout of the paper's figures: the data, the classifier, then each regressor's tube.

    Parameters
    ----------
    classifier : Solution
        Of (C), (νC) or a dual, on data with one feature.
    regressors : iterable of Solution
        On the same data. The paper shows two.
    ax : array of Axes, optional
        One for each panel; by default a new figure, two panels wide.

    Returns
    -------
    ndarray of Axes
    """
    found = measure(classifier)
    solutions = [classifier, *(solution for _, solution in with_settings(classifier, regressors))]
    for solution in solutions:
        if what := solution.data.difference(classifier.data):
            raise InputError(f"the solutions have different {what}; solve all on the same data.")
    contents = [of_data(classifier.data), *map(of_solution, solutions)]
    x = contents[0].coordinates("panels", 1)[:, 0]
    titles = [shown.title for shown in contents]
    titles[1] += f":{_threshold_text(found)}"

    grid = _grid(ax, len(contents))
    legend: dict[object, Any] = {}
    for i, panel in enumerate(grid.flat):
        _draw(panel, contents[i], x)
        panel.set_title("")
        panel.set_title(f"{ascii_lowercase[i % 26]}.  {titles[i]}", loc="left", fontsize="medium")
        handles, labels = panel.get_legend_handles_labels()
        legend.update(zip(labels, handles, strict=True))
    _style.shared_legend(list(grid.flat), list(legend.values()))
    return grid


def _threshold_text(found: Threshold) -> str:
    """What follows the colon in the classifier's title. Two values need a line of their own."""
    if isinstance(found, NuThreshold):
        return f" C* = {found.C_star:.3g}"
    if found.a - found.a_min > max(2 * found.a_error, 1e-3):  # b is an interval
        return f"\na_min = {found.a_min:.3g}, a = {found.a:.3g}"
    return f" a = {found.a:.3g}"


def _grid(ax: Sequence[Axes] | NDArray[Any] | None, count: int) -> NDArray[Any]:
    if ax is None:
        import matplotlib.pyplot as plt

        rows, columns = (1, 3) if count == 3 else (math.ceil(count / 2), 2)
        figure = plt.figure(figsize=(3.8 * columns, 2.6 * rows + 0.4), layout="constrained")
        made = np.array([figure.add_subplot(rows, columns, i + 1) for i in range(count)])
        return made.reshape(rows, columns) if count % 2 == 0 else made
    grid = np.asarray(ax, dtype=object)
    if grid.size != count or not all(isinstance(panel, Axes) for panel in grid.flat):
        raise InputError(
            f"ax has {plural(grid.size, 'item')} and there are {count} panels; "
            f"give {count} Axes, or leave it out."
        )
    return grid


def _draw(ax: Axes, shown: PlotData, x: Floats) -> Axes:
    size = _label_size(shown)
    if shown.signs is not None:
        y, name = size * shown.signs, "y" if math.isclose(size, 1) else f"{size:.3g}·y"
    elif shown.targets is not None:
        y, name = shown.targets, "y"
    else:
        y, name = np.zeros(len(x)), ""
    _points.scatter(ax, shown, x, y)
    _points.ring_support(ax, shown, x, y)
    ax.set_xlim(_style.limits(x))
    if shown.solution is not None:
        _draw_function(ax, shown, shown.solution)
        name = f"{name} and f(x)" if name else "f(x)"
    if shown.signs is not None:
        # One window for a problem's data, classifier and tubes, so that slopes can be compared.
        below, _ = _tube(shown) if shown.has_tube else (0.0, 0.0)
        reach = _HEADROOM * max(size, below / 1.1)
        ax.set_ylim(-reach, reach)
        ax.axhline(0, color=_style.GREY, linewidth=0.5, zorder=1)
    return _style.finish(ax, axis_names(shown.data)[0], name, shown.title)


def _label_size(shown: PlotData) -> float:
    """The height at which to draw a label of +1: the middle of the tube, or else the margin."""
    near, far = shown.free_range or (1.0, 1.0)
    size = (near + far) / 2 if shown.has_tube else near
    return size if size > 0 else 1.0


def _tube(shown: PlotData) -> tuple[float, float]:
    """How far the tube reaches below f, and above it."""
    assert shown.free_range is not None
    low, high = shown.free_range
    if shown.signs is None:
        return high, -low
    return (high - low) / 2, (high - low) / 2


def _draw_function(ax: Axes, shown: PlotData, solution: Solution) -> None:
    x = np.linspace(*ax.get_xlim(), _STEPS)
    f = solution.decision_function(x[:, None])
    ax.plot(x, f, color=_style.ink(), linewidth=1.4, label="f(x)", zorder=_points.ON_TOP)
    if shown.has_tube:
        below, above = _tube(shown)
        ax.fill_between(x, f - below, f + above, label="ε-tube", **_style.wash(_style.GREEN))
        for edge in (f - below, f + above):
            ax.plot(x, edge, color=_style.GREEN, lw=0.9, ls="dashed", zorder=_points.ON_TOP)
    elif shown.signs is not None and shown.free_range is not None:
        margin = shown.free_range[0]
        ax.fill_between(
            x,
            0,
            1,
            where=list(np.abs(f) <= margin),
            transform=ax.get_xaxis_transform(),
            label=f"margin, |f| ≤ {margin:.3g}",
            **_style.wash(_style.GREY),
        )
