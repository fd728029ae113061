"""Which plots a study gets in its report, and their captions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from matplotlib.axes import Axes

from svmqp import plots
from svmqp.core.kernels import Precomputed
from svmqp.core.solution import Solution
from svmqp.plots._labels import axis_names
from svmqp.plots._style import SIZE
from svmqp.report.curves import Curves, checked_setting
from svmqp.report.page import Picture
from svmqp.studies.findings import claims_of, names_of
from svmqp.studies.result import Study
from svmqp.studies.scope import scope_of


def pictures(study: Study, curves: Curves) -> Iterator[Picture]:
    svc, factor = study.classifier, names_of(study).factor
    regressor, matches = _regressor(study)
    if matches:
        in_space = (
            f"{regressor}: the classifier's f times {factor}, with the margin as the near edge of "
            "its tube."
        )
        far_edge = (
            "No point lies beyond the far edge of the tube, so that edge exerts no force and the "
            "regressor meets the classifier's conditions."
        )
    else:
        # Only the optimal values are sure to differ: w and b may still be the classifier's.
        in_space = f"{regressor}, where the theorem does not apply."
        far_edge = "The classifier's solution would leave points beyond the tube's far edge."
    yield from _in_space(study, curves.tubes, in_space)
    if curves.tubes:
        yield Picture(
            lambda ax: plots.margins(curves.tubes[0], ax=ax),
            f"{regressor}: each point's margin and multiplier. {far_edge}",
        )
    else:
        yield Picture(
            lambda ax: plots.margins(svc, ax=ax),
            "The classifier: each point's margin and multiplier.",
        )
    if curves.across:
        yield Picture(
            lambda ax: plots.distance(svc, curves.across, ax=ax),
            f"How far the regressor's f / {factor} is from the classifier's f at the "
            "training points. Each dot is a separate solve.",
        )
    if curves.near_one:
        yield Picture(
            lambda ax: plots.stability(svc, curves.near_one, ax=ax),
            "The same distance beyond a, where it is all numerical error, with each solver at its "
            "default settings. (R) is the harder form: its optimum shrinks towards 0.",
        )
    if any(check.left != check.right for check in study.checks):
        aside = ""
        if "substitution" in claims_of(study):
            aside = " (below a, against the form that it restates)"
        yield Picture(
            lambda ax: plots.errors(study, ax=ax),
            f"Each primal against the classifier{aside}, and each dual against its primal. "
            "A question mark stands for an inconclusive check.",
        )


def _regressor(study: Study) -> tuple[str, bool]:
    """The regressor that is drawn, in words; and whether the theorem applies to it."""
    setting, scope = checked_setting(study), scope_of(study.threshold)
    side = "above" if setting > scope.threshold else "below"
    if scope.is_near_threshold(setting) or setting == scope.threshold:
        side = "at"
    names = scope.names
    words = f"The regressor at {names.parameter} = {setting:.10g}, {side} {names.threshold}"
    return words, setting in scope


def _in_space(study: Study, tubes: Sequence[Solution], tube_caption: str) -> Iterator[Picture]:
    """The data itself, where it has few enough features to be drawn."""
    features = 0 if isinstance(study.data.kernel, Precomputed) else study.data.X.shape[1]
    if features == 1:
        size, caption = SIZE, "The classifier, and its margin."
    elif features == 2:
        size = SIZE[0], 4.6
        caption = "The classifier. A point costs nothing in the region of its own colour."
    else:
        return
    names = axis_names(study.data)  # a subproblem's rows alone do not show that they were scaled
    yield Picture(partial(_draw, study.classifier, names), caption, size)
    for regressor in tubes:
        yield Picture(partial(_draw, regressor, names), tube_caption, size)


def _draw(solution: Solution, names: list[str], ax: Axes) -> None:
    plot: Any = plots.fit if solution.data.X.shape[1] == 1 else plots.boundary
    plot(solution, ax=ax).set(**dict(zip(("xlabel", "ylabel"), names, strict=False)))
