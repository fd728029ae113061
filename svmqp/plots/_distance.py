"""How far the rescaled regressor is from the classifier, on both sides of the threshold."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from svmqp.comparator.threshold import NuThreshold, Threshold, measure
from svmqp.core.solution import Solution
from svmqp.linalg.arrays import Floats
from svmqp.plots import _style
from svmqp.plots._labels import solution_title
from svmqp.plots._partners import relative_distance, with_settings

#: Without a least height, a distance that is all rounding would fill the picture.
_LEAST_HEIGHT = 0.01


def distance(
    classifier: Solution, regressors: Iterable[Solution], *, ax: Axes | None = None
) -> Axes:
    """The distance from the classifier's f to each regressor's f / (1 − ε), against ε.

    The threshold a is marked: from there on the theorem makes the distance 0. The distance is the
    largest difference at a training point, over the largest |f|. Where b is an interval, the
    nearest pair of intercepts counts. For a ν classifier it is f / C against C, with C* marked.
    On targets μ ± h, ε and C are in units of h.

    Parameters
    ----------
    classifier : Solution
        Of (C), (νC) or a dual.
    regressors : iterable of Solution
        Of ``classifier.formulation.as_regression(...)``, or of a restatement of it.
    ax : Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    Axes
    """
    found = measure(classifier)
    pairs = sorted(with_settings(classifier, regressors), key=lambda pair: pair[0])
    x = np.array([setting for setting, _ in pairs])
    y = np.array([relative_distance(classifier, solution) for _, solution in pairs])
    optimal = np.array([solution.status == "optimal" for _, solution in pairs])
    infeasible = np.array([solution.witness is not None for _, solution in pairs])
    inaccurate = ~optimal & np.isfinite(y)

    ax = _style.axes(ax)
    ax.plot(x[optimal], y[optimal], "o-", color=_style.BLUE, ms=3.5, label="distance")
    if inaccurate.any():
        ax.plot(x[inaccurate], y[inaccurate], "o", c=_style.GREY, mfc="none", label="not optimal")
    _style.mark_along_top(ax, x[infeasible], "no tube fits", _style.VERMILION, marker="^")
    _style.mark_along_top(ax, x[np.isnan(y) & ~infeasible], "no answer", _style.GREY)
    top = float(np.nanmax(y, initial=_LEAST_HEIGHT))
    ax.set_ylim(-0.05 * top, 1.15 * top)
    if isinstance(found, NuThreshold):
        parameter = "C"
        _mark_C_star(ax, found.C_star, x)
    else:
        parameter = "ε"
        _mark_a(ax, found, float(x[-1]))
    _style.legend(ax)
    title = f"Classifier against rescaled regressor\n{solution_title(classifier)}"
    return _style.finish(ax, parameter, "relative distance", title)


def _mark_C_star(ax: Axes, C_star: float, costs: Floats) -> None:
    low, high = min(costs[0], C_star), max(costs[-1], C_star)
    if high > 100 * low:
        ax.set(xscale="log", xlim=(low / 1.3, high * 1.3))
    else:
        ax.set_xlim(0, high * 1.03)
        ax.locator_params(axis="x", nbins=5)
    ax.axvspan(ax.get_xlim()[0], C_star, label="the theorem applies", **_style.wash(_style.GREEN))
    ax.axvline(C_star, color=_style.ink(), ls="dashed", lw=1, label=f"C* = {C_star:.4g}")


def _mark_a(ax: Axes, found: Threshold, largest_epsilon: float) -> None:
    end = 1.0
    if found.a > 0.9:
        end = _use_axis_of_nines(ax, max(found.a, largest_epsilon))
    ax.set_xlim(-0.02, end)
    ax.axvspan(found.a, end, label="the theorem applies", **_style.wash(_style.GREEN))
    digits = 3 + int(_nines(found.a))
    ax.axvline(found.a, color=_style.ink(), ls="dashed", lw=1, label=f"a = {found.a:.{digits}f}")
    if found.a - found.a_min > max(2 * found.a_error, 10.0**-digits):
        label = f"for some b, from {found.a_min:.{digits}f}"
        ax.axvline(found.a_min, color=_style.ink(), ls="dotted", lw=1, label=label)


def _use_axis_of_nines(ax: Axes, largest_epsilon: float) -> float:
    """Space 0, 0.9, 0.99, ... evenly, or all would be squeezed against 1. Returns the last tick."""
    count = math.ceil(min(_nines(largest_epsilon), 15) + 0.05)
    ticks = 1 - 10.0 ** -np.arange(count + 1)
    names = [f"{tick:g}" if n < 5 else f"$1 - 10^{{-{n}}}$" for n, tick in enumerate(ticks)]
    step = math.ceil(len(ticks) / 5)
    ax.set_xscale("function", functions=(_nines, lambda nines: 1 - 10.0**-nines))
    ax.set_xticks(ticks[::step], names[::step])
    return float(ticks[-1])


def _nines(epsilon: Any) -> Any:
    """How many nines follow the point: 2 for 0.99."""
    return -np.log10(np.maximum(1 - epsilon, _style.ROUNDING))
