"""Which plots a study gets in its report, and their captions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from matplotlib.axes import Axes

from svmqp import plots
from svmqp.comparator.threshold import NuThreshold
from svmqp.core.kernels import Precomputed
from svmqp.core.solution import Solution
from svmqp.plots._style import SIZE, literal
from svmqp.report.curves import Curves
from svmqp.report.page import Picture
from svmqp.studies.result import Study

#: The words in which the captions of the two theorems differ.
_PAPER = {"where": "from a on", "factor": "1 − ε", "divisor": "(1 − ε)"}
_NU = {"where": "up to C*", "factor": "C", "divisor": "C"}


def pictures(study: Study, curves: Curves, names: Sequence[str]) -> Iterator[Picture]:
    """`names` are those of the features, if they have any."""
    svc, words = study.classifier, _NU if isinstance(study.threshold, NuThreshold) else _PAPER
    yield from _in_space(svc, curves.tubes, [literal(name) for name in names[:2]], words)
    yield Picture(
        lambda ax: plots.margins((*curves.tubes, svc)[0], ax=ax),
        f"Each point's margin and multiplier. No point lies beyond the far edge of the tube "
        f"{words['where']}, so that edge exerts no force and the regressor meets the classifier's "
        "conditions.",
    )
    if curves.across:
        yield Picture(
            lambda ax: plots.distance(svc, curves.across, ax=ax),
            f"How far the regressor's f / {words['divisor']} is from the classifier's f at the "
            "training points. Each dot is a separate solve.",
        )
    if curves.near_one:
        yield Picture(
            lambda ax: plots.stability(svc, curves.near_one, ax=ax),
            "The same distance beyond a, where it is all numerical error, with each solver at its "
            "default settings. (R) is the harder form: its optimum shrinks towards 0.",
        )
    if any(check.left != check.right for check in study.checks):
        aside = " (below a, against the form that it restates)" if words is _PAPER else ""
        yield Picture(
            lambda ax: plots.errors(study, ax=ax),
            f"Each primal against the classifier{aside}, and each dual against its primal. "
            "A question mark stands for an inconclusive check.",
        )


def _in_space(
    svc: Solution, tubes: Sequence[Solution], names: list[str], words: Mapping[str, str]
) -> Iterator[Picture]:
    """The data itself, where it has few enough features to be drawn."""
    features = 0 if isinstance(svc.data.kernel, Precomputed) else svc.data.X.shape[1]
    if features == 1:
        captions = (
            "The classifier, and its margin.",
            "The regressor {where}: the same f, times {factor}, with the same points on the edge.",
        )
    elif features == 2:
        captions = (
            "The classifier. A point costs nothing in the region of its own colour.",
            "The regressor {where}: the same boundary, with the margin as the near edge of its "
            "tube.",
        )
    else:
        return
    size = SIZE if features == 1 else (SIZE[0], 4.6)
    for solution, caption in zip((svc, *tubes), captions, strict=False):
        yield Picture(partial(_draw, solution, names), caption.format(**words), size)


def _draw(solution: Solution, names: list[str], ax: Axes) -> None:
    plot: Any = plots.fit if solution.data.X.shape[1] == 1 else plots.boundary
    plot(solution, ax=ax).set(**dict(zip(("xlabel", "ylabel"), names, strict=False)))
