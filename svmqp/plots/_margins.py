"""Each point's margin against its multiplier: the KKT conditions as a picture."""

from __future__ import annotations

import math

import numpy as np
from matplotlib.axes import Axes

from svmqp.comparator.threshold import measure
from svmqp.core import validation
from svmqp.core.band import Band
from svmqp.core.errors import InputError
from svmqp.core.solution import Solution, model_of
from svmqp.plots import _points, _style
from svmqp.plots._reading import read, span


def margins(solution: Solution, *, ax: Axes | None = None) -> Axes:
    """Each point's margin y·f(x) against its multiplier, in any dimension and with any kernel.

    The tube's near and far edges are marked; for a classifier, those of the narrowest tube that
    reproduces it, at ε = a. At the optimum every point lies on the grey curve, which is drawn
    where the rows have equal weights. Real targets show f(x) − y in place of the margin.

    Parameters
    ----------
    solution : Solution
        Of a built-in formulation. The plot is in its own units.
    ax : Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    Axes
    """
    validation.instance("solution", solution, Solution, "the result of svmqp.solve")
    reading, band = read(solution), solution.formulation.band(solution.data)
    if band is None or solution.dual_coef is None:
        raise InputError(
            f"{solution.formulation.label} has no band, and so no multiplier for each point; "
            "give a solution of a built-in formulation."
        )
    f, u = model_of(solution).fitted[reading.kept], solution.dual_coef[reading.kept]
    if reading.signs is None or reading.edges is None:
        x, y, labels = f - reading.targets, u, ("residual f(x) − y", "multiplier u")
        near, far = -(reading.half_width or 0.0), reading.half_width or 0.0
        marks = {"lower edge": near, "upper edge": far}
    else:
        x, y, labels = reading.signs * f, reading.signs * u, ("margin y·f(x)", "multiplier y·u")
        near, far = reading.edges
        marks = {"near edge": near, "far edge": far}
        if math.isinf(far):
            marks = {"near edge": near, "far edge at ε = a": max(measure(solution).m, near)}

    ax = _style.axes(ax)
    _points.scatter(ax, reading, x, y)
    ax.set(xlim=span(np.r_[x, [*marks.values()]]), ylim=span(np.r_[y, 0.0]))
    ax.axvspan(*marks.values(), label="ε-tube", **_style.wash(_style.GREEN))
    for (name, edge), dashes in zip(marks.items(), ("dashed", "dotted"), strict=True):
        ax.axvline(edge, color=_style.ink(), ls=dashes, lw=1, label=f"{name}, {edge:.3g}")
    _optimality_curve(ax, band, near, far)
    _style.legend(ax)
    return _style.finish(ax, *labels, reading.title)


def _optimality_curve(ax: Axes, band: Band, near: float, far: float) -> None:
    costs = band.cost[band.weight > 0]
    if costs.min() != costs.max():
        return
    (left, right), cost = ax.get_xlim(), float(costs[0])
    end = min(far, right)
    if band.power == 2:
        x = [left, near, end, right]
        y = [2 * cost * (near - left), 0, 0, -2 * cost * (right - end)]
    else:
        cost = min(cost, 2 * max(np.abs(ax.get_ylim())))  # a hard step leaves the picture
        x, y = [left, near, near, end], [cost, cost, 0, 0]
        if far < right:
            x, y = [*x, far, right], [*y, -cost, -cost]
    ax.plot(x, y, color=_style.GREY, alpha=0.5, linewidth=2.5, zorder=1, label="KKT conditions")
