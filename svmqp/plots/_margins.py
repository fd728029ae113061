"""Each point's margin against its multiplier: the KKT conditions as a picture."""

from __future__ import annotations

import math

import numpy as np
from matplotlib.axes import Axes

from svmqp.comparator.threshold import NuThreshold, measure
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
    if reading.one_class:
        x, y, labels = f, u, ("f(x)", "multiplier u")
        near, far, marks = 0.0, math.inf, {"edge": 0.0}
    elif reading.signs is None or reading.edges is None:
        x, y, labels = f - reading.targets, u, ("residual f(x) − y", "multiplier u")
        near, far = -(reading.half_width or 0.0), reading.half_width or 0.0
        marks = {"lower edge": near, "upper edge": far}
    else:
        x, y, labels = reading.signs * f, reading.signs * u, ("margin y·f(x)", "multiplier y·u")
        near, far = reading.edges
        last = _far_edge(solution, float(x.max())) if math.isinf(far) else {"far edge": far}
        marks = {"near edge": near, **last}

    ax = _style.axes(ax)
    _points.scatter(ax, reading, x, y)
    ax.set(xlim=span(np.r_[x, [*marks.values()]]), ylim=span(np.r_[y, 0.0]))
    if not reading.one_class:
        ax.axvspan(*marks.values(), label="ε-tube", **_style.wash(_style.GREEN))
    for (name, edge), dashes in zip(marks.items(), ("dashed", "dotted"), strict=False):
        ax.axvline(edge, color=_style.ink(), ls=dashes, lw=1, label=f"{name}, {edge:.3g}")
    _optimality_curve(ax, band, near, far)
    _style.legend(ax)
    return _style.finish(ax, *labels, reading.title)


def _far_edge(classifier: Solution, largest: float) -> dict[str, float]:
    """That of the narrowest tube that reproduces the classifier, whose `largest` margin this is."""
    found = measure(classifier)
    if not isinstance(found, NuThreshold):
        return {"far edge at ε = a": max(found.m, 1.0)}
    far = max(largest, found.rho)  # C* itself may belong to another optimal b and ρ than these
    return {f"far edge at C = {2 / (found.rho + far):.3g}": far}


def _optimality_curve(ax: Axes, band: Band, near: float, far: float) -> None:
    costs = band.cost[band.weight > 0]
    if costs.min() != costs.max():
        return
    (left, right), cost = ax.get_xlim(), float(costs[0])
    end = min(far, right)
    if (p := band.power) > 1:
        steps = np.union1d(np.linspace(left, right, 2 if p == 2 else 200), [near, end])
        pushes = (np.maximum(miss, 0) ** (p - 1) for miss in (near - steps, steps - end))
        x, y = steps.tolist(), (p * cost * np.subtract(*pushes)).tolist()
    else:
        cost = min(cost, 2 * max(np.abs(ax.get_ylim())))  # a hard step leaves the picture
        x, y = [left, near, near, end], [cost, cost, 0, 0]
        if far < right:
            x, y = [*x, far, right], [*y, -cost, -cost]
    ax.plot(x, y, color=_style.GREY, alpha=0.5, linewidth=2.5, zorder=1, label="KKT conditions")
