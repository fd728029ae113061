"""The three assertions."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from svmqp.comparator.comparison import Comparison, compare
from svmqp.core import validation
from svmqp.core.errors import InputError
from svmqp.core.maps import Map
from svmqp.core.solution import Solution
from svmqp.scorecard.baseline import MARGIN
from svmqp.scorecard.card import Scorecard

if TYPE_CHECKING:
    import pandas as pd

_MOST_ROWS = 40
_COLUMNS_NOT_SHOWN = "reason", "w_error", "b", "iterations", "build_time", "solve_time"


def assert_optimal(
    solved: Solution | Iterable[Solution] | pd.DataFrame, tol: float | None = None
) -> None:
    """Fail unless every solve is optimal by its recomputed gap.

    Parameters
    ----------
    solved : Solution, iterable of Solution, or the DataFrame of a sweep
    tol : float, optional
        The gap to accept, in place of the one that each solve was asked for.
    """
    __tracebackhide__ = True
    frame = _frame(solved)
    if tol is None:
        good = frame["status"] == "optimal"
        wanted = "optimal"
    else:
        good = frame["gap"] <= validation.positive("tol", tol)
        wanted = f"within a gap of {tol:g}"
    if not good.all():
        bad = frame[~good]
        raise AssertionError(f"{len(bad)} of {len(frame)} solves are not {wanted}:\n{_table(bad)}")


def assert_corresponds(
    first: Solution, second: Solution, rtol: float = 1e-5, *, via: Map | None = None
) -> Comparison:
    """Fail unless `svmqp.compare` says "holds", and return its result. "Inconclusive" fails too."""
    __tracebackhide__ = True
    comparison = compare(first, second, rtol, via=via)
    if comparison.verdict != "holds":
        raise AssertionError(str(comparison))
    return comparison


def assert_no_regression(
    scorecard: Scorecard, baseline: str | os.PathLike[str], margin: float = MARGIN
) -> None:
    """Fail if a case's error has grown by more than `margin` times since a baseline.

    A case that can no longer be scored, such as one that has become infeasible, fails too.

    Parameters
    ----------
    scorecard : Scorecard
        The result of `svmqp.scorecard.run`.
    baseline : path
        A file written by `Scorecard.save`, or by the ``scorecard`` command.
    """
    __tracebackhide__ = True
    validation.instance("scorecard", scorecard, Scorecard, "the result of svmqp.scorecard.run")
    check = scorecard.against(baseline, margin)
    if check.regressions:
        raise AssertionError(str(check))


def _frame(solved: Any) -> pd.DataFrame:
    import pandas as pd

    if not isinstance(solved, pd.DataFrame):
        items = solved if isinstance(solved, Iterable) else [solved]
        solved = pd.DataFrame([_row(solution) for solution in items])
    if solved.empty:
        raise InputError("there are no solves, so nothing would be tested; give at least one.")
    for column in ("gap", "status"):
        if column not in solved.columns:
            raise InputError(f"the table has no column {column!r}; give the result of a sweep.")
    return solved


def _row(solution: Solution) -> dict[str, Any]:
    validation.instance("solved", solution, Solution, "the result of svmqp.solve")
    names = "backend", "tol", "status", "backend_status", "objective", "gap", "reason"
    return {"formulation": repr(solution.formulation), **{n: getattr(solution, n) for n in names}}


def _table(bad: pd.DataFrame) -> str:
    shown = bad.head(_MOST_ROWS)
    table = shown.drop(columns=list(_COLUMNS_NOT_SHOWN), errors="ignore").dropna(axis=1, how="all")
    lines = [table.to_string(float_format="{:.6g}".format, na_rep="-")]
    if "reason" in shown:
        reasons = shown.loc[shown["status"] != "optimal", "reason"]
        lines += [f"row {index}: {reason}" for index, reason in reasons.items()]
    if len(bad) > len(shown):
        lines.append(f"and {len(bad) - len(shown)} more")
    return "\n".join(lines)
