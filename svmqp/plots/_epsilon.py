"""How far the rescaled regressor is from the classifier as ε varies: in theory, and in floats."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from svmqp.comparator.comparison import compare
from svmqp.comparator.mapped_solution import MappedSolution
from svmqp.comparator.threshold import NuThreshold, Threshold, measure
from svmqp.core.errors import InputError
from svmqp.core.solution import Solution, has_model
from svmqp.linalg.arrays import Floats
from svmqp.plots import _style
from svmqp.plots._reading import with_settings
from svmqp.studies.wording import grouped

#: A logarithmic axis has no 0, so exact agreement is drawn at the rounding of a float.
_FLOOR = 1e-16
_DASHES = "solid", "dashed", "dotted", "dashdot"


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
    x = np.array([value for value, _ in pairs])
    apart = np.array([_apart(classifier, solution) for _, solution in pairs])
    optimal = np.array([solution.status == "optimal" for _, solution in pairs])
    infeasible = np.array([solution.witness is not None for _, solution in pairs])

    ax = _style.axes(ax)
    ax.plot(x[optimal], apart[optimal], "o-", color=_style.BLUE, ms=3.5, label="distance")
    if (rough := ~optimal & np.isfinite(apart)).any():
        ax.plot(x[rough], apart[rough], "o", c=_style.GREY, mfc="none", label="not optimal")
    _along_the_top(ax, x[infeasible], "no tube fits", color=_style.VERMILION, marker="^")
    _along_the_top(ax, x[np.isnan(apart) & ~infeasible], "no answer", color=_style.GREY)
    # Without a least height, a distance that is all rounding would fill the picture.
    top = max(float(np.nanmax(apart, initial=0.0)), 0.01)
    ax.set_ylim(-0.05 * top, 1.15 * top)
    if is_nu := isinstance(found, NuThreshold):
        _mark_cost(ax, found.C_star, x)
    else:
        _mark_threshold(ax, found, float(x[-1]))
    _style.legend(ax)
    title = "Classifier against rescaled regressor"
    return _style.finish(ax, "C" if is_nu else "ε", "relative distance", title)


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
    found, pairs = measure(classifier), with_settings(classifier, regressors)
    if isinstance(found, NuThreshold):
        raise InputError(
            "stability varies ε, which a ν regressor finds itself; use plots.distance."
        )
    if (least := min(value for value, _ in pairs)) < found.a_min - found.a_error:
        raise InputError(
            f"ε = {least:.8g} is below a = {found.a_min:.8g}, where a difference is no error; "
            "leave it out, or use plots.distance."
        )
    points = [(1 - value, _apart(classifier, solution), solution) for value, solution in pairs]
    backends = list(dict.fromkeys(solution.backend for _, solution in pairs))
    labels = list(dict.fromkeys(solution.formulation.label for _, solution in pairs))

    ax = _style.axes(ax)
    lines = grouped(points, lambda point: (point[2].backend, point[2].formulation.label))
    for (backend, label), line in lines.items():
        room, error = np.array(sorted(point[:2] for point in line)).T
        style = _style.series(backends.index(backend)) | _stroke(labels.index(label))
        name = f"{_style.primed(label)} on {_style.literal(backend)}"
        ax.loglog(room, np.maximum(error, _FLOOR), label=name, **style)
        _along_the_top(ax, room[np.isnan(error)], "no answer", color=style["color"])
    ax.set_ylim(_FLOOR / 5, max(100, ax.get_ylim()[1]))
    ax.xaxis.set_inverted(True)
    ax.minorticks_off()
    ax.grid(axis="y", alpha=0.25, linewidth=0.5)
    _style.legend(ax, _key(backends, labels, any(math.isnan(p[1]) for p in points)), columns=4)
    return _style.finish(ax, "1 − ε", "relative error", "Numerical error as ε nears 1")


def _apart(classifier: Solution, regressor: Solution) -> float:
    """NaN if the regressor has no point."""
    route = compare(regressor, classifier).map
    if not has_model(regressor):
        return math.nan
    first, second = MappedSolution(classifier), MappedSolution(regressor, route)
    f = first.f[first.kept]
    difference = second.f[first.kept] - f
    # Each f takes one b of its interval, and any other is as good.
    (low, high), (least, most) = (
        np.subtract(side.solution.b_interval, side.solution.b) * side.scale
        for side in (first, second)
    )
    shift = np.clip((difference.max() + difference.min()) / 2, low - most, high - least)
    return float(np.abs(difference - shift).max() / max(np.abs(f).max(), first.unit))


def _mark_cost(ax: Axes, C_star: float, costs: Floats) -> None:
    low, high = min(costs[0], C_star), max(costs[-1], C_star)
    if high > 100 * low:
        ax.set(xscale="log", xlim=(low / 1.3, high * 1.3))
    else:
        ax.set_xlim(0, high * 1.03)
        ax.locator_params(axis="x", nbins=5)
    ax.axvspan(ax.get_xlim()[0], C_star, label="the theorem applies", **_style.wash(_style.GREEN))
    ax.axvline(C_star, color=_style.ink(), ls="dashed", lw=1, label=f"C* = {C_star:.4g}")


def _mark_threshold(ax: Axes, found: Threshold, largest: float) -> None:
    end = 1.0
    if found.a > 0.9:
        # All that happens would be squeezed against 1, so give each further 9 the same room.
        nines = math.ceil(-math.log10(max(1 - max(found.a, largest), 1e-15)) + 0.05)
        ticks = 1 - 10.0 ** -np.arange(nines + 1)
        ax.set_xscale("function", functions=(_nines, lambda count: 1 - 10.0**-count))
        names = [f"{t:g}" if n < 5 else f"$1 - 10^{{-{n}}}$" for n, t in enumerate(ticks)]
        step = math.ceil(len(ticks) / 5)
        ax.set_xticks(ticks[::step], names[::step])
        end = float(ticks[-1])
    ax.set_xlim(-0.02, end)
    ax.axvspan(found.a, end, label="the theorem applies", **_style.wash(_style.GREEN))
    digits = 3 + int(_nines(found.a))
    ax.axvline(found.a, color=_style.ink(), ls="dashed", lw=1, label=f"a = {found.a:.{digits}f}")
    if found.a - found.a_min > max(2 * found.a_error, 10.0**-digits):
        label = f"for some b, from {found.a_min:.{digits}f}"
        ax.axvline(found.a_min, color=_style.ink(), ls="dotted", lw=1, label=label)


def _nines(epsilon: Any) -> Any:
    return -np.log10(np.maximum(1 - epsilon, _FLOOR))


def _along_the_top(ax: Axes, x: Floats, label: str, color: str, marker: str = "x") -> None:
    """Mark solves that have no value to draw."""
    if len(x):
        top, place = np.full(len(x), 0.96), ax.get_xaxis_transform()
        ax.plot(x, top, marker, transform=place, color=color, ms=5, label=label)


def _stroke(index: int) -> dict[str, Any]:
    fill = "none" if index else "full"
    return {"ls": _DASHES[index % len(_DASHES)], "lw": 1.2, "ms": 4.5, "fillstyle": fill}


def _key(backends: list[str], labels: list[str], lost: bool) -> list[Line2D]:
    """Backends by colour and formulations by stroke, which is shorter than every pair."""
    key = [
        Line2D([], [], label=_style.literal(name), ls="", ms=5, **_style.series(i))
        for i, name in enumerate(backends)
    ]
    key += [
        Line2D([], [], label=f"({_style.primed(label)})", color=_style.ink(), **_stroke(i))
        for i, label in enumerate(labels)
    ]
    return key + [Line2D([], [], label="no answer", color=_style.ink(), ls="", marker="x")] * lost
