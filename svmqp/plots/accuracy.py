"""The tolerance that was asked for, against the error that was delivered."""

from __future__ import annotations

from typing import Literal

import numpy as np
from matplotlib.axes import Axes

from svmqp import backends
from svmqp.core import validation
from svmqp.plots import _style
from svmqp.scorecard import Scorecard, tally
from svmqp.scorecard.card import scores_of
from svmqp.scorecard.score import QUANTITIES, tol_text

_NAMES = {
    "objective": "relative error in the objective",
    "w": "relative error in w",
    "a": "error in a",
}
#: Errors beyond these are drawn at them. Below the first, there is only rounding.
_LEAST, _MOST = 1e-16, 1e3
#: How much of the way from one tolerance to the next the backends are spread over.
_SPREAD = 0.7


def accuracy(
    scorecard: Scorecard, quantity: Literal["objective", "w", "a"] = "w", ax: Axes | None = None
) -> Axes:
    """Each backend's true errors at each tolerance, among the answers that it stood by.

    A marker is the median and its line runs up to the worst. Solves that failed are left out.

    Parameters
    ----------
    scorecard : Scorecard
        The result of `svmqp.scorecard.run`.
    quantity : {"objective", "w", "a"}
    ax : matplotlib.axes.Axes, optional
    """
    validation.instance("scorecard", scorecard, Scorecard, "the result of svmqp.scorecard.run")
    validation.choice("quantity", quantity, QUANTITIES)
    ax, rows = _style.axes(ax), tally.settings(scores_of(scorecard))
    names = list(dict.fromkeys(row["backend"] for row in rows))
    tols = np.unique([row["tol"] for row in rows])
    step = min(np.diff(np.log10(tols)), default=1.0)
    # A built-in backend keeps its colour and marker, whichever others are shown.
    order = list(dict.fromkeys([*backends.NAMES, *names]))
    for place, name in enumerate(names):
        columns = "tol", f"{quantity}_median", f"{quantity}_worst"
        tol, *errors = np.array([[r[c] for c in columns] for r in rows if r["backend"] == name]).T
        median, worst = np.clip(errors, _LEAST, _MOST)
        x = tol * 10 ** (step * _SPREAD * (0.5 - (place + 0.5) / len(names)))
        style = _style.series(order.index(name))
        ax.vlines(x, median, worst, color=style["color"], linewidth=1.2)
        ax.plot(x, worst, "_", color=style["color"], markersize=5)
        ax.plot(x, median, linestyle="", markersize=5, label=_style.literal(name), **style)

    ends = np.array([tols[-1] * 10 ** (step / 2), tols[0] / 10 ** (step / 2)])
    guide = {"color": _style.ink(), "linewidth": 0.8, "zorder": 0}
    ax.plot(ends, ends, ":", label="as requested", **guide)
    ax.axhline(scorecard.accuracy, linestyle="--", label="solved below", **guide)
    ax.set(xscale="log", yscale="log", xlim=ends)
    ax.set_xticks(tols, [tol_text(tol) for tol in tols])
    ax.minorticks_off()
    _style.legend(ax, columns=5)
    return _style.finish(ax, "requested tolerance", _NAMES[quantity], "Median to worst error")
