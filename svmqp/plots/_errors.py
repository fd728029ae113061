"""A study's errors, by formulation and backend."""

from __future__ import annotations

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.patches import Rectangle

from svmqp.comparator.comparison import worst
from svmqp.core import validation
from svmqp.core.errors import InputError
from svmqp.display.summary import figure
from svmqp.formulations import LABELS, NU_LABELS
from svmqp.plots import _style
from svmqp.plots._labels import solution_title
from svmqp.studies.findings import Check, grouped
from svmqp.studies.result import Study

#: The claims that two solutions agree. The rest are about one, or predict a difference.
_AGREEMENTS = {"theorem", "squared slack", "substitution", "duality", "link"}
#: A cell with a larger error than this is dark enough to need white text.
_DARK = 1e-5


def errors(study: Study, *, ax: Axes | None = None) -> Axes:
    """A grid of each formulation's largest error on each backend.

    A primal is measured against (C), or below a against the formulation that it restates, and a
    dual against its primal. In a ν study, (νC) stands for (C). A cell has a question mark if one of
    its checks was inconclusive, and a frame and the word "fails" if one failed.

    Parameters
    ----------
    study : Study
    ax : Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    Axes
    """
    validation.instance("study", study, Study, "the result of svmqp.study")
    checks = [check for check in study.checks if check.claim in _AGREEMENTS]
    cells = grouped(checks, lambda check: (check.right, check.backend))
    labels = [
        label for label in (*NU_LABELS, *LABELS) if any(check.right == label for check in checks)
    ]
    if not labels:
        raise InputError("the study compares no two solutions; give it an epsilon below 1.")
    backends = study.backends
    values = np.array([[_largest_error(cells.get((f, b), [])) for b in backends] for f in labels])

    ax = _style.axes(ax)
    shown = np.ma.masked_invalid(np.clip(values, _style.ROUNDING, 1))
    norm = LogNorm(_style.ROUNDING, 1)
    mesh = ax.pcolormesh(shown, norm=norm, cmap=_style.ERRORS, edgecolors=ax.get_facecolor(), lw=1)
    for (row, column), value in np.ndenumerate(values):
        _label_cell(ax, column, row, cells.get((labels[row], backends[column]), []), value)
    ax.set_xticks(np.arange(len(backends)) + 0.5, map(_style.literal, backends))
    ax.set_yticks(np.arange(len(labels)) + 0.5, map(_style.primed, labels))
    ax.set_ylim(len(labels), 0)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    bar = ax.figure.colorbar(mesh, ax=ax, label="relative error", ticks=np.logspace(-16, 0, 5))
    bar.minorticks_off()
    bar.ax.spines[:].set_visible(False)
    title = f"Largest error in the checks\n{solution_title(study.classifier)}"
    return _style.finish(ax, "backend", "formulation", title)


def _largest_error(checks: list[Check]) -> float:
    return max((c.error for c in checks if not math.isnan(c.error)), default=math.nan)


def _label_cell(ax: Axes, column: int, row: int, checks: list[Check], value: float) -> None:
    verdict = worst(check.verdict for check in checks)
    mark = {"holds": "", "inconclusive": "?", "fails": "fails"}[verdict]
    if math.isnan(value):
        text, colour = mark or "-", _style.ink()
    else:
        text = f"{figure(value)} {mark}".strip()
        colour = "white" if value > _DARK else "black"
    ax.text(column + 0.5, row + 0.5, text, color=colour, ha="center", va="center", size="small")
    if verdict == "fails":
        ax.add_patch(Rectangle((column, row), 1, 1, fill=False, ec=_style.VERMILION, lw=2.5))
