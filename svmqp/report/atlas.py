"""The report of ``svmqp atlas``."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

from svmqp import plots
from svmqp.core.formulation import Formulation
from svmqp.display.summary import figure
from svmqp.equivalences.result import Atlas, parameters_text
from svmqp.equivalences.statements import EQUIVALENCES
from svmqp.plots._atlas import WIDE
from svmqp.report.page import Block, Picture, Section, TextTable, render

_CAPTION = "The formulations, and the equivalences that join them. The numbers are the table's."
_METHOD = (
    "The two sides of each equivalence are solved independently, and every answer is checked "
    "against the data. The error is the largest relative difference between the two, once one is "
    "carried to the other. (C) is the classifier and (R) the regressor. a is (m − 1)/(m + 1), "
    "where m is the classifier's largest margin, and S is the sum of the weights."
)


def page(
    result: Atlas, options: Mapping[str, str], command: str, reword: Callable[[str], str]
) -> str:
    """`reword` puts the library's messages in the terms of the command line."""
    summary = result.summary().reworded(reword)
    picture = Picture(partial(plots.atlas, result), _CAPTION, WIDE)
    flags = TextTable([("flag", "value"), *options.items()], 2, folded="Options")
    sections = [
        Section("The atlas", [summary.facts, picture]),
        Section("Equivalences", [_METHOD, *_table(result), *summary.notes]),
        Section("The problems that were solved", [*_statements(result), flags]),
    ]
    return render("Equivalences between SVMs", result.verdict, summary.title, sections, command)


def _table(result: Atlas) -> list[Block]:
    rows = [("equivalence", "statement", "parameters", "verdict", "error")]
    for each in EQUIVALENCES:
        found, cells = result.evidence.get(each.number), ("", "left out", "")
        if found is not None:
            cells = parameters_text(found.parameters), found.verdict, figure(found.error)
        rows.append((str(each.number), f"{each.statement} Source: {each.source}.", *cells))
    return [TextTable(rows, text_columns=4)]


def _statements(result: Atlas) -> list[Block]:
    """Each kind of problem once, with the parameters that it first had."""
    first: dict[type, Formulation] = {}
    for _, found in result.checked:
        for comparison in found.comparisons:
            for solution in (comparison.first, comparison.second):
                first.setdefault(type(solution.formulation), solution.formulation)
    statements = (formulation.statement() for formulation in first.values())
    return [statement for statement in statements if statement is not None]
