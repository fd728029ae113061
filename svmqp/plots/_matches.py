"""Where `match_along` found a match, and how near it came elsewhere."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from svmqp.comparator.match_along import MatchAlong
from svmqp.comparator.search import SearchRange
from svmqp.core import validation
from svmqp.plots import _style


def matches(along: MatchAlong, *, ax: Axes | None = None) -> Axes:
    """The distance to the nearest match at each value tried, with the matching values shaded.

    Parameters
    ----------
    along : MatchAlong
        The result of `svmqp.match_along`.
    ax : Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    Axes
    """
    validation.instance("along", along, MatchAlong, "the result of svmqp.match_along")
    x = np.array([each.parameters[along.name] for each in along.matches])
    distance = np.array([each.distance for each in along.matches])
    holds = np.array([each.verdict == "holds" for each in along.matches])
    measured = np.isfinite(distance)
    misses = measured & ~holds

    ax = _style.axes(ax)
    ax.plot(x, np.where(measured, distance, np.nan), color=_style.GREY, linewidth=0.8)
    if misses.any():
        ax.plot(
            x[misses],
            distance[misses],
            "s",
            c=_style.VERMILION,
            mfc="none",
            ms=4,
            label="nearest miss",
        )
    for low, high in along.intervals:
        ax.axvspan(low, high, **_style.wash(_style.BLUE))
        inside = (low <= x) & (x <= high)
        label = f"match, from {low:.4g} to {high:.4g}"
        ax.plot(x[inside], distance[inside], "o", color=_style.BLUE, markersize=4, label=label)
    _style.mark_along_top(ax, x[~measured], "no f to compare", _style.GREY)

    # Without a least height, a distance that is all rounding would fill the picture.
    top = max(float(distance[measured].max(initial=0)), 0.01)
    ax.set_ylim(-0.05 * top, 1.15 * top)
    if SearchRange(along.name, x[0], x[-1]).logarithmic:
        ax.set_xscale("log")
    _style.legend(ax)
    name = "ε" if along.name == "epsilon" else _style.literal(along.name)
    title = f"Matches for the solution of {_style.primed(along.matches[0].given.formulation.label)}"
    return _style.finish(ax, name, "relative distance", title)
