"""A path: its radius-margin quantity, and its error on held-out rows."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from svmqp.core import validation
from svmqp.core.errors import InputError
from svmqp.linalg.arrays import Floats
from svmqp.paths import CostPath, EpsilonPath, SolutionPath, Validation
from svmqp.plots import _style

#: ‖w‖² is quadratic between breakpoints, so the curve also passes through an even grid.
_GRID = 400


def path(result: SolutionPath, *, ax: Axes | None = None) -> Axes:
    """The radius-margin quantity along a path, beside the held-out error if the path has one.

    Ticks along the bottom are the breakpoints. With held-out rows, the error is on `ax` and the
    radius-margin quantity on a second scale at its right.

    Parameters
    ----------
    result : SolutionPath
        From `epsilon_path` or `cost_path`.
    ax : Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    Axes
    """
    validation.instance("result", result, SolutionPath, "the result of svmqp.epsilon_path")
    if result.status in {"limit", "failed"} and not len(result.breakpoints):
        raise InputError(f"the path has no points to draw: {result.reason}.")
    ax, points = _style.axes(ax), result.breakpoints
    if isinstance(result, EpsilonPath):
        grid, title, name = _epsilon_axis(ax, result), "The regressor", "D²‖w‖² / (1 − ε)²"
    else:
        assert isinstance(result, CostPath)
        grid, title, name = _cost_axis(ax, result), "The classifier", "D²‖w‖²"
    rug: dict[str, Any] = {"color": _style.GREY, "transform": ax.get_xaxis_transform()}
    ax.plot(points, np.full(len(points), 0.015), "|", mew=0.5, label="breakpoints", **rug)

    curve_ax = ax
    if result.validation:
        _draw_held_out_error(ax, result.validation, result.symbol, grid[-1])
        curve_ax = ax.twinx()
        curve_ax.spines[["top", "left", "bottom"]].set_visible(False)
        curve_ax.set_ylabel(name, color=_style.VERMILION)
    values = np.union1d(grid, points)
    curve = result.radius_margin(values)
    curve_ax.plot(values, curve, color=_style.VERMILION, ls="dashdot", label="radius-margin")
    if isinstance(result, CostPath) and (curve > 0).all():
        curve_ax.set_yscale("log")
    else:
        curve_ax.set_ylim(0, 1.08 * np.nanmax(curve, initial=0) or 1)

    layers = dict.fromkeys((ax, curve_ax))
    _style.legend(ax, [line for layer in layers for line in layer.get_legend_handles_labels()[0]])
    title += f" along its path in {result.symbol}"
    if result.status != "complete":
        title += ": not complete"
    return _style.finish(ax, result.symbol, "held-out error" if result.validation else name, title)


def _epsilon_axis(ax: Axes, result: EpsilonPath) -> Floats:
    ax.set_xlim(0, 1)
    ax.axvspan(
        result.a, 1, label=f"the classifier: ε ≥ {result.a:.4g}", **_style.wash(_style.GREEN)
    )
    least = result.infeasible_below
    if least:
        ax.axvspan(0, least, label=f"no tube fits: ε < {least:.4g}", **_style.wash(_style.GREY))
    return np.linspace(0, 1 - 1e-9, _GRID)


def _cost_axis(ax: Axes, result: CostPath) -> Floats:
    first, last = result.breakpoints[[0, -1]] if len(result.breakpoints) else (1.0, 1.0)
    left = first / 10
    right = min(result.C_max, 10 * last) if result.status == "complete" else last
    ax.set(xscale="log", xlim=(left, right))
    if result.hard_from is not None and result.hard_from < right:
        label = f"hard margin: C ≥ {result.hard_from:.4g}"
        ax.axvspan(result.hard_from, right, label=label, **_style.wash(_style.GREEN))
    return np.geomspace(left, right, _GRID)


def _draw_held_out_error(ax: Axes, found: Validation, symbol: str, right: float) -> None:
    """The held-out error, which is constant between one of `found.edges` and the next."""
    x, y = np.repeat(found.edges, 2)[1:-1], np.repeat(found.errors, 2)
    baseline = found.classifier_error
    if baseline is None:
        x, y = np.append(x, right), np.append(y, y[-1])
    else:
        x, y = np.append([right, x[0]], x), np.append([baseline, baseline], y)
        ax.axhline(baseline, color=_style.BLUE, ls="dotted", lw=1)
    ax.plot(x, y, color=_style.BLUE, label="held-out error")
    # The scale takes in the standard error, so that a gain of one row does not look like a cliff.
    reach = np.clip(found.best_error + found.standard_error * np.array([-1, 1]), 0, 1)
    if baseline is None or found.beats_classifier:
        label = f"least: {found.best_error:.2%} at {symbol} = {found.best:.3g}"
        ax.plot(found.best, found.best_error, "o", color=_style.BLUE, mfc="none", ms=9, label=label)
        ax.vlines(found.best, *reach, color=_style.BLUE, lw=3, alpha=0.3, label="standard error")
    shown = np.append(y, reach)
    room = 0.15 * np.ptp(shown)
    ax.set_ylim(shown.min() - room, shown.max() + room)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.yaxis.label.set_color(_style.BLUE)
