"""A scorecard's three tables, as rows of text under a header."""

from __future__ import annotations

from collections.abc import Sequence

from svmqp.display.summary import figure, printable
from svmqp.scorecard import tally
from svmqp.scorecard.score import QUANTITIES, RESULTS, Score, tol_text

SETTINGS_NOTE = (
    "Wrong: the solver said optimal, but an error is above the accuracy. Failed: it missed the "
    "accuracy and did not claim otherwise. Errors are median / worst, over the solved and the "
    "wrong: relative for the objective and w, absolute for a. Time is the median."
)
SHARES = "the share solved, over all problems and tolerances"
LOOSEST_NOTE = "Where no tolerance solves every case, the best count is given with its tolerance."


def by_setting(scores: Sequence[Score]) -> list[list[str]]:
    return [["backend", "tol", *RESULTS, *QUANTITIES, "time"]] + [
        [
            row["backend"],
            tol_text(row["tol"]),
            *(str(row[result]) for result in RESULTS),
            *(
                f"{figure(row[f'{q}_median']):>5} / {figure(row[f'{q}_worst']):>5}"
                for q in QUANTITIES
            ),
            _duration(row["time_median"]),
        ]
        for row in tally.settings(scores)
    ]


def loosest(scores: Sequence[Score]) -> list[list[str]]:
    groups = list(tally.split(scores, "group"))
    rows = [["backend", *map(printable, groups), "all"]]
    for backend, own in tally.split(scores, "backend").items():
        parts = tally.split(own, "group")
        rows.append([backend, *(_setting(parts.get(group, [])) for group in groups), _setting(own)])
    return rows if len(groups) > 1 else [row[:-1] for row in rows]


def by_formulation(scores: Sequence[Score]) -> list[list[str]]:
    backends = list(tally.split(scores, "backend"))
    rows = [["formulation", *backends]]
    for label, own in tally.split(scores, "formulation").items():
        parts = tally.split(own, "backend")
        rows.append([printable(label), *(_share(parts.get(name, [])) for name in backends)])
    return rows


def _setting(scores: Sequence[Score]) -> str:
    if not scores:
        return "-"
    tol, solved, count = tally.best_setting(scores)
    if solved == count:
        return tol_text(tol)
    return f"{solved}/{count} at {tol_text(tol)}" if solved else f"0/{count}"


def _share(scores: Sequence[Score]) -> str:
    """Rounded down, so that 100% means all."""
    solved = sum(score.result == "solved" for score in scores)
    return f"{100 * solved // len(scores)}%" if scores else "-"


def _duration(seconds: float) -> str:
    return f"{1000 * seconds:.1f} ms" if seconds < 1 else f"{seconds:.1f} s"
