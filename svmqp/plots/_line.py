"""Data with one feature: f against x, and the paper's four panels."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from string import ascii_lowercase
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from svmqp.comparator.threshold import NuThreshold, measure
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.solution import Solution
from svmqp.plots import _points, _style
from svmqp.plots._reading import Reading, read, span, with_settings

_STEPS = 801
#: How far beyond the labels a classifier's f is followed, in margins.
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
    reading = read(solution)
    reading.coordinates("fit", 1)
    ax = _draw(_style.axes(ax), reading)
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
    readings = [read(classifier.data), *map(read, solutions)]
    readings[0].coordinates("panels", 1)
    grid = _grid(ax, len(readings))
    mark = f"C* = {found.C_star:.3g}" if isinstance(found, NuThreshold) else f"a = {found.a:.3g}"
    entries: dict[object, Any] = {}
    for i, (panel, reading) in enumerate(zip(grid.flat, readings, strict=True)):
        _draw(panel, reading)
        title = f"{reading.title}: {mark}" if i == 1 else reading.title
        panel.set_title("")
        panel.set_title(f"{ascii_lowercase[i % 26]}.  {title}", loc="left", fontsize="medium")
        entries |= {h.get_label(): h for h in panel.get_legend_handles_labels()[0]}
    _style.shared_legend(list(grid.flat), list(entries.values()))
    return grid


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
            f"ax has {grid.size} item{'s' * (grid.size != 1)} and there are {count} panels; "
            f"give {count} Axes, or leave it out."
        )
    return grid


def _draw(ax: Axes, reading: Reading) -> Axes:
    x, y = reading.coordinates("fit", 1)[:, 0], reading.targets
    _points.scatter(ax, reading, x, y)
    _points.ring_support(ax, reading, x, y)
    ax.set_xlim(span(x))
    if reading.solution is not None:
        _curve(ax, reading, reading.solution)
    scaled = False
    if reading.signs is not None:
        # One window for a problem's data, classifier and tubes, so that slopes can be compared.
        reach = _HEADROOM * max(float(np.abs(y).max()), (reading.half_width or 0) / 1.1)
        ax.set_ylim(-reach, reach)
        ax.axhline(0, color=_style.GREY, linewidth=0.5, zorder=1)
        scaled = not np.allclose(y, reading.signs)
    label = "y" if not scaled else "ρy" if reading.half_width is None else "y / (1 − ε)"
    label = "f(x)" if reading.one_class else label + " and f(x)" * (reading.solution is not None)
    return _style.finish(ax, "x", label, reading.title)


def _curve(ax: Axes, reading: Reading, solution: Solution) -> None:
    x = np.linspace(*ax.get_xlim(), _STEPS)
    f = solution.decision_function(x[:, None])
    ax.plot(x, f, color=_style.ink(), linewidth=1.4, label="f(x)")
    if (half := reading.half_width) is not None:
        ax.fill_between(x, f - half, f + half, label="ε-tube", **_style.wash(_style.GREEN))
        for edge in (f - half, f + half):
            ax.plot(x, edge, color=_style.GREEN, linewidth=0.9, linestyle="--")
    elif reading.edges is not None:
        ax.fill_between(
            x,
            0,
            1,
            where=list(np.abs(f) <= reading.edges[0]),
            transform=ax.get_xaxis_transform(),
            label=f"margin, |f| ≤ {reading.edges[0]:.3g}",
            **_style.wash(_style.GREY),
        )
