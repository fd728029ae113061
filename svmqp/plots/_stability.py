"""The solvers' numerical error as ε nears 1."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from svmqp.comparator.threshold import NuThreshold, measure
from svmqp.core.errors import InputError
from svmqp.core.solution import Solution, has_model
from svmqp.plots import _style
from svmqp.plots._labels import solution_title
from svmqp.plots._partners import relative_distance, with_settings

_DASHES = "solid", "dashed", "dotted", "dashdot"


def stability(
    classifier: Solution, regressors: Iterable[Solution], *, ax: Axes | None = None
) -> Axes:
    """Each solver's error against 1 − ε, with a line for each backend and formulation.

    From a on, every regressor is the classifier rescaled, so any distance between them is
    numerical error. The value of (R) shrinks like (1 − ε)² until a solver's tolerances swamp it,
    while that of (R″) stays put.

    Parameters
    ----------
    classifier : Solution
        An accurate solution of (C), which serves as the truth.
    regressors : iterable of Solution
        Its partners, such as (R) and (R″), on any backends, at values of ε from a on.
    ax : Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    Axes
    """
    pairs = _beyond_a(classifier, regressors)
    lines: dict[tuple[str, str], list[tuple[float, float]]] = {}
    for epsilon, solution in pairs:
        point = 1 - epsilon, relative_distance(classifier, solution)
        lines.setdefault((solution.backend, solution.formulation.label), []).append(point)
    backends = list(dict.fromkeys(backend for backend, _ in lines))
    labels = list(dict.fromkeys(label for _, label in lines))

    ax = _style.axes(ax)
    for (backend, label), points in lines.items():
        x, error = np.array(sorted(points)).T
        style = _style.series(backends.index(backend)) | _stroke(labels.index(label))
        name = f"{_style.primed(label)} on {_style.literal(backend)}"
        ax.loglog(x, np.maximum(error, _style.ROUNDING), label=name, **style)
        _style.mark_along_top(ax, x[np.isnan(error)], "no answer", style["color"])
    ax.set_ylim(_style.ROUNDING / 5, max(100, ax.get_ylim()[1]))
    ax.xaxis.set_inverted(True)
    ax.minorticks_off()
    ax.grid(axis="y", alpha=0.25, linewidth=0.5)
    entries = _legend_entries(backends, labels)
    if not all(has_model(solution) for _, solution in pairs):
        entries.append(Line2D([], [], label="no answer", color=_style.ink(), ls="", marker="x"))
    _style.legend(ax, entries, columns=4)
    title = f"Numerical error as ε nears 1\n{solution_title(classifier)}"
    return _style.finish(ax, "1 − ε", "relative error", title)


def _beyond_a(classifier: Solution, regressors: Iterable[Solution]) -> list[tuple[float, Solution]]:
    """Each regressor with its ε, which must be one at which the theorem applies."""
    found, pairs = measure(classifier), with_settings(classifier, regressors)
    if isinstance(found, NuThreshold):
        raise InputError(
            "stability varies ε, which a ν regressor finds itself; use plots.distance."
        )
    least = min(epsilon for epsilon, _ in pairs)
    if least < found.a_min - found.a_error:
        raise InputError(
            f"ε = {least:.8g} is below a = {found.a_min:.8g}, where a difference is no error; "
            "leave it out, or use plots.distance."
        )
    return pairs


def _stroke(index: int) -> dict[str, Any]:
    fill = "none" if index else "full"
    return {"ls": _DASHES[index % len(_DASHES)], "lw": 1.2, "ms": 4.5, "fillstyle": fill}


def _legend_entries(backends: list[str], labels: list[str]) -> list[Line2D]:
    """Backends by colour and formulations by stroke, which is shorter than every pair."""
    colours = [
        Line2D([], [], label=_style.literal(name), ls="", ms=5, **_style.series(i))
        for i, name in enumerate(backends)
    ]
    strokes = [
        Line2D([], [], label=f"({_style.primed(label)})", color=_style.ink(), **_stroke(i))
        for i, label in enumerate(labels)
    ]
    return colours + strokes
