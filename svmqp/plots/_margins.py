"""Each point's margin against its multiplier: the KKT conditions as a picture."""

from __future__ import annotations

import math

import numpy as np
from matplotlib.axes import Axes

from svmqp.comparator.threshold import NuThreshold, measure
from svmqp.core.errors import InputError
from svmqp.core.solution import Solution, model_of
from svmqp.plots import _points, _style
from svmqp.plots._labels import is_built_in
from svmqp.plots._plot_data import PlotData, of_solution
from svmqp.plots._row_loss import RowLoss

_STEPS = 400


def margins(solution: Solution, *, ax: Axes | None = None) -> Axes:
    """Each point's margin y·f(x) against its multiplier, in any dimension and with any kernel.

    The tube's near and far edges are marked; for a built-in classifier, those of the narrowest
    tube that reproduces it. At the optimum every point lies on the grey curve, which is drawn if
    all rows have the same loss and weight. Real targets show f(x) − y in place of the margin.

    Parameters
    ----------
    solution : Solution
        Of any formulation whose solution has `dual_coef`. The plot is in its own units.
    ax : Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    Axes
    """
    shown = of_solution(solution)
    if solution.dual_coef is None or len(solution.dual_coef) != len(solution.data):
        raise InputError(
            f"{solution.formulation.label} has no multiplier for each point; "
            "give a solution that has dual_coef."
        )
    f, u = model_of(solution).fitted[shown.kept], solution.dual_coef[shown.kept]
    if shown.signs is not None:
        x, y, labels = shown.signs * f, shown.signs * u, ("margin y·f(x)", "multiplier y·u")
    elif shown.targets is not None:
        x, y, labels = f - shown.targets, u, ("residual f(x) − y", "multiplier u")
    else:
        x, y, labels = f, u, ("f(x)", "multiplier u")
    edges = _edges(shown, solution, float(x.max()))

    ax = _style.axes(ax)
    _points.scatter(ax, shown, x, y)
    ax.set(xlim=_style.limits(np.r_[x, [*edges.values()]]), ylim=_style.limits(np.r_[y, 0.0]))
    if len(edges) == 2:
        ax.axvspan(*edges.values(), label="ε-tube", **_style.wash(_style.GREEN))
    for (name, edge), dashes in zip(edges.items(), ("dashed", "dotted"), strict=False):
        ax.axvline(edge, color=_style.ink(), ls=dashes, lw=1, label=f"{name}, {edge:.3g}")
    if shown.loss and shown.loss.same_on_every_row:
        _draw_kkt_curve(ax, shown.loss)
    _style.legend(ax)
    return _style.finish(ax, *labels, shown.title)


def _edges(shown: PlotData, solution: Solution, largest_margin: float) -> dict[str, float]:
    """The finite ends of the range in which a row costs nothing, by name."""
    if shown.free_range is None:
        return {}
    low, high = shown.free_range
    if low == high:
        return {"no loss": low}
    if shown.has_tube and shown.signs is None:
        return {"lower edge": low, "upper edge": high}
    if shown.has_tube:
        return {"near edge": low, "far edge": high}
    if shown.signs is not None and is_built_in(solution.formulation):
        return {"near edge": low, **_far_edge_of_partner(solution, largest_margin)}
    return {"edge": low if math.isfinite(low) else high}


def _far_edge_of_partner(classifier: Solution, largest_margin: float) -> dict[str, float]:
    """The far edge of the narrowest tube that reproduces the classifier."""
    found = measure(classifier)
    if not isinstance(found, NuThreshold):
        return {"far edge at ε = a": max(found.m, 1.0)}
    far = max(largest_margin, found.rho)  # C* itself may belong to another optimal b and ρ
    return {f"far edge at C = {2 / (found.rho + far):.3g}": far}


def _draw_kkt_curve(ax: Axes, loss: RowLoss) -> None:
    left, right = ax.get_xlim()
    # A point on each side of an edge makes the step there vertical.
    hair = 1e-12 * (right - left)
    x = np.sort(np.r_[np.linspace(left, right, _STEPS), loss.edge[0] - hair, loss.edge[0] + hair])
    out_of_view = 2 * max(np.abs(ax.get_ylim()))  # a constraint's step has no end
    y = np.nan_to_num(loss.optimal_multiplier(x), posinf=out_of_view, neginf=-out_of_view)
    ax.plot(x, y, color=_style.GREY, alpha=0.5, linewidth=2.5, zorder=1, label="KKT conditions")
