"""The tolerance that was asked for, against the error that was delivered."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes

from svmqp import backends
from svmqp.core import validation
from svmqp.plots import _style
from svmqp.scorecard import Scorecard, totals
from svmqp.scorecard.card import scores_of
from svmqp.scorecard.score import QUANTITIES, tol_text

_NAMES = {
    "objective": "relative error in the objective",
    "w": "relative error in w",
    "a": "error in a",
}
#: How much of the way from one tolerance to the next the backends are spread over.
_SPREAD = 0.7
#: With more markers than this, the counts of failures are turned on their side to fit.
_MOST_UPRIGHT = 24


def accuracy(
    scorecard: Scorecard, quantity: Literal["objective", "w", "a"] = "w", ax: Axes | None = None
) -> Axes:
    """Each backend's true errors at each tolerance, among the answers that it called solved.

    A marker is the median and its line runs up to the worst. Solves that failed are only counted.

    Parameters
    ----------
    scorecard : Scorecard
        The result of `svmqp.scorecard.run`.
    quantity : {"objective", "w", "a"}
    ax : matplotlib.axes.Axes, optional
    """
    validation.instance("scorecard", scorecard, Scorecard, "the result of svmqp.scorecard.run")
    validation.choice("quantity", quantity, QUANTITIES)
    ax, rows = _style.axes(ax), totals.settings(scores_of(scorecard))
    names = list(dict.fromkeys(row["backend"] for row in rows))
    tols = np.unique([row["tol"] for row in rows])
    step = min(np.diff(np.log10(tols)), default=1.0)
    # A built-in backend keeps its colour and marker, whichever others are shown.
    order = list(dict.fromkeys([*backends.NAMES, *names]))
    texts_before = len(ax.texts)
    for place, name in enumerate(names):
        shift = 10 ** (step * _SPREAD * (0.5 - (place + 0.5) / len(names)))
        own = [row for row in rows if row["backend"] == name]
        _draw(ax, own, quantity, shift, _style.series(order.index(name)))
    if len(rows) > _MOST_UPRIGHT:
        for count in ax.texts[texts_before:]:
            count.set_rotation(90)

    ends = np.array([tols[-1] * 10 ** (step / 2), tols[0] / 10 ** (step / 2)])
    guide = {"color": _style.ink(), "linewidth": 0.8, "zorder": 0}
    ax.plot(ends, ends, ":", label="as requested", **guide)
    ax.axhline(scorecard.accuracy, linestyle="--", label="accuracy", **guide)
    ax.set(xscale="log", yscale="log", xlim=ends)
    ax.set_ylim(bottom=_style.ROUNDING / 10)
    ax.set_xticks(tols, [tol_text(tol) for tol in tols])
    ax.minorticks_off()
    _style.legend(ax, columns=5)
    _style.finish(ax, "requested tolerance", _NAMES[quantity])
    title = "Median to worst error"
    if any(row["failed"] for row in rows):
        title += "; on top, how many solves failed"
    ax.set_title(title, fontsize="medium", pad=16)
    return ax


def _draw(
    ax: Axes, rows: list[dict[str, Any]], quantity: str, shift: float, style: dict[str, Any]
) -> None:
    """One backend, moved sideways by the factor `shift` to stand clear of the others."""
    x, colour = [shift * row["tol"] for row in rows], style["color"]
    median, worst = (
        np.clip([row[f"{quantity}_{which}"] for row in rows], _style.ROUNDING, None)
        for which in ("median", "worst")
    )
    ax.vlines(x, median, worst, color=colour, linewidth=1.2)
    ax.plot(x, worst, "_", color=colour, markersize=5)
    ax.plot(
        x, median, linestyle="", markersize=5, label=_style.literal(rows[0]["backend"]), **style
    )
    above: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "ha": "center", "va": "bottom"}
    for place, row in zip(x, rows, strict=True):
        if row["failed"]:
            ax.text(place, 1, row["failed"], color=colour, fontsize="x-small", **above)
