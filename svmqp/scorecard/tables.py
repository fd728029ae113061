"""A scorecard's three tables, as rows of text under a header."""

from __future__ import annotations

from collections.abc import Sequence

from svmqp.display.summary import figure, printable
from svmqp.display.words import duration
from svmqp.scorecard import totals
from svmqp.scorecard.score import GRADES, QUANTITIES, Score, tol_text

SETTINGS_NOTE = (
    "Wrong: the solver said optimal, but an error is above the accuracy. Failed: it missed the "
    "accuracy and did not claim otherwise. Errors are median / worst, over the solved and the "
    "wrong: relative for the objective and w, absolute for a. Time is the median."
)
SHARES = "the share solved, over all problems and tolerances"
LOOSEST_NOTE = "Where no tolerance solves every case, the best count is given with its tolerance."


def by_setting(scores: Sequence[Score]) -> list[list[str]]:
    rows = [["backend", "tol", *GRADES, *QUANTITIES, "time"]]
    for record in totals.settings(scores):
        row = [record["backend"], tol_text(record["tol"])]
        row += [str(record[grade]) for grade in GRADES]
        for quantity in QUANTITIES:
            median, worst = record[f"{quantity}_median"], record[f"{quantity}_worst"]
            row.append(f"{figure(median):>5} / {figure(worst):>5}")
        rows.append([*row, duration(record["time_median"])])
    return rows


def loosest(scores: Sequence[Score]) -> list[list[str]]:
    groups = list(totals.grouped(scores, "group"))
    rows = [["backend", *map(printable, groups), "all"]]
    for backend, of_backend in totals.grouped(scores, "backend").items():
        by_group = totals.grouped(of_backend, "group")
        cells = [_best_setting(by_group.get(group, [])) for group in groups]
        rows.append([backend, *cells, _best_setting(of_backend)])
    if len(groups) == 1:  # "all" would repeat the one group's column
        return [row[:-1] for row in rows]
    return rows


def by_formulation(scores: Sequence[Score]) -> list[list[str]]:
    backends = list(totals.grouped(scores, "backend"))
    rows = [["formulation", *backends]]
    for label, of_formulation in totals.grouped(scores, "formulation").items():
        by_backend = totals.grouped(of_formulation, "backend")
        cells = [_share_solved(by_backend.get(backend, [])) for backend in backends]
        rows.append([printable(label), *cells])
    return rows


def _best_setting(scores: Sequence[Score]) -> str:
    if not scores:
        return "-"
    tol, solved, total = totals.best_setting(scores)
    if solved == total:
        return tol_text(tol)
    return f"{solved}/{total} at {tol_text(tol)}" if solved else f"0/{total}"


def _share_solved(scores: Sequence[Score]) -> str:
    """Rounded down, so that 100% means all."""
    if not scores:
        return "-"
    return f"{100 * totals.count(scores, 'solved') // len(scores)}%"
