"""Data with two features and any number of classes: where each class is predicted."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from svmqp.core.errors import InputError
from svmqp.core.kernels import Precomputed
from svmqp.display.words import plural
from svmqp.linalg.arrays import Floats, Indices, Mask, dense
from svmqp.multiclass import Predictor, Split, voting
from svmqp.plots import _points, _style
from svmqp.plots._labels import axis_names

if TYPE_CHECKING:
    from svmqp.estimators import SVC, NuSVC

#: Votes jump, so their edges cannot be interpolated and need a finer grid than f does.
_STEPS = 500
_HATCH = "////"


def regions(classifier: SVC | NuSVC, *, ax: Axes | None = None) -> Axes:
    """Data with two features, over the region in which each class is predicted.

    With one subproblem for each pair of classes, the area where the vote is tied is hatched.
    The summed margins decide there.

    Parameters
    ----------
    classifier : svmqp.estimators.SVC or NuSVC
        Fitted, with any kernel but a precomputed one.
    ax : Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    Axes
    """
    predictor, parts = _fitted(classifier)
    data = parts.data
    kept = data.sample_weight > 0
    points, codes = dense(data.X[kept]), parts.codes[kept]
    ax = _style.axes(ax, _style.TALL)
    across, up = np.meshgrid(*(np.linspace(*_style.limits(x, 0.12), _STEPS) for x in points.T))
    winners, tied = _outcomes(predictor, np.stack([across, up], axis=-1))

    handles: list[Any] = []
    for code, label in enumerate(classifier.classes_):
        style = _style.series(code) | _points.marker_style(len(points))
        # There are eight colours. A class that repeats one takes another marker.
        style["marker"] = _style.series(code + code // 8)["marker"]
        ax.contourf(across, up, winners == code, [0.5, 1.5], colors=[style["color"]], alpha=0.2)
        name = _style.literal(str(label))
        handles.append(ax.scatter(*points[codes == code].T, label=name, **style))
    if tied.any():
        area = ax.contourf(across, up, tied, [0.5, 1.5], colors="none", hatches=[_HATCH])
        area.set(edgecolor=_style.ink(), linewidth=0.5, antialiased=True)
        handles.append(Patch(fill=False, hatch=_HATCH, ec=_style.ink(), lw=0.5, label="tied vote"))
    _style.legend(ax, handles, columns=6)
    title = type(classifier).__name__
    if len(classifier.classes_) > 2:
        title += ", one against one" if predictor.scheme == "ovo" else ", one against the rest"
    xlabel, ylabel = axis_names(data)
    return _style.finish(ax, xlabel, ylabel, title)


def _fitted(classifier: Any) -> tuple[Predictor, Split]:
    from svmqp.estimators import SVC, NuSVC

    if not isinstance(classifier, SVC | NuSVC):
        kind = type(classifier)
        raise InputError(
            f"classifier is {kind.__module__.partition('.')[0]}'s {kind.__name__}; "
            "give a fitted SVC or NuSVC of svmqp.estimators."
        )
    if not classifier.__sklearn_is_fitted__():
        raise InputError(f"the {type(classifier).__name__} is not fitted; call its fit first.")
    if isinstance(classifier._predictor.kernel, Precomputed):
        raise InputError("regions needs coordinates and a precomputed kernel has none; fit on X.")
    features = classifier.n_features_in_
    if features != 2:
        raise InputError(
            f"the data has {plural(features, 'feature')} and regions draws 2; "
            "fit on two columns, or on two principal components."
        )
    return classifier._predictor, classifier._parts


def _outcomes(predictor: Predictor, grid: Floats) -> tuple[Indices, Mask]:
    """The winner at each point of the grid, and whether a pairwise vote is tied there."""
    sides, winners, tied = predictor.sides, [], []
    for strip in np.array_split(grid, 20):  # many classes make many decision values
        decisions = predictor.decisions(strip.reshape(-1, 2))
        winners.append(voting.winners(decisions, sides))
        tied.append(voting.tied(decisions, sides) & (predictor.scheme == "ovo"))
    shape = grid.shape[:2]
    return np.concatenate(winners).reshape(shape), np.concatenate(tied).reshape(shape)
