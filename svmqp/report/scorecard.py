"""A scorecard as one HTML page."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from svmqp.display.summary import figure
from svmqp.plots.accuracy import accuracy
from svmqp.report.page import Picture, Section, TextTable, render
from svmqp.scorecard import BaselineCheck, Scorecard, tables
from svmqp.scorecard.card import scores_of
from svmqp.scorecard.score import tol_text

_CAPTION = (
    "The true error in {}, from the median (marker) to the worst, among the solved and the wrong."
)


def page(
    card: Scorecard, check: BaselineCheck | None, command: str, reword: Callable[[str], str]
) -> str:
    """`reword` puts the library's messages in the terms of the command line."""
    summary, scores = card.summary().reworded(reword), scores_of(card)
    sections = [
        Section("Requested and delivered", [summary.facts, *_pictures(card)]),
        Section(
            f"The loosest tolerance that gives an accuracy of {card.accuracy:g}",
            [TextTable(tables.loosest(scores)), tables.LOOSEST_NOTE],
        ),
        Section(
            "Backends and tolerances", [TextTable(summary.table), *summary.notes, *_misses(card)]
        ),
        Section(f"Formulations: {tables.SHARES}", [TextTable(tables.by_formulation(scores))]),
    ]
    top = summary if check is None else check.summary().reworded(reword)
    if check is not None:
        worse = [TextTable(top.table, top.text_columns)] if top.table else []
        sections.insert(0, Section("Baseline", [{**top.facts, "This run": summary.title}, *worse]))
    return render("Solver scorecard", top.verdict, top.title, sections, command)


def _pictures(card: Scorecard) -> list[Picture]:
    return [
        Picture(partial(accuracy, card, "w"), _CAPTION.format("w")),
        Picture(partial(accuracy, card, "objective"), _CAPTION.format("the objective")),
    ]


def _misses(card: Scorecard) -> list[TextTable]:
    header = [
        "problem",
        "formulation",
        "backend",
        "result",
        "it said",
        "tol",
        "objective",
        "w",
        "a",
    ]
    rows = [
        [
            *(s.problem, s.formulation, s.backend, s.result, s.backend_status, tol_text(s.tol)),
            *map(figure, (s.objective_error, s.w_error, s.a_error)),
        ]
        for s in scores_of(card)
        if s.result != "solved"
    ]
    return [TextTable([header, *rows], 5, f"The {len(rows):,} solves that missed")] if rows else []
