"""Formulations as LaTeX and HTML, and results as HTML."""

import math
import re
from xml.etree import ElementTree

import pytest

import svmqp
from svmqp import formulations as fm
from svmqp.display.statement import Statement


@pytest.mark.parametrize("label", fm.LABELS)
@pytest.mark.parametrize(("C", "slack"), [(5, "linear"), (5, "squared"), (math.inf, "linear")])
def test_every_statement_is_well_formed(label: str, C: float, slack: fm.Slack) -> None:
    statement = fm.get(label, C=C, epsilon=0.5, slack=slack).statement()
    assert statement is not None
    latex = statement.latex()
    assert latex.isascii()
    assert latex.count("{") == latex.count("}")
    assert not re.search(r"\^\{[^}]*\}\s*\^", latex)
    assert not {"_", "^"} & set("".join(ElementTree.fromstring(statement.html()).itertext()))


def test_marks_and_powers_share_a_superscript() -> None:
    latex = fm.get("R''", C=1e-6, slack="squared")._repr_latex_()
    assert latex is not None
    assert r"C^{\prime \prime }_{i} (\eta ^{2}_{i} + \eta ^{*2}_{i})" in latex
    assert r"C = 1\times 10^{-6}" in latex


def test_a_users_statement_keeps_words_upright_and_markup_out() -> None:
    statement = Statement("<b>", "minimise", "max(0, z_i) <s> 5%", (), ())
    assert r"\operatorname{max}" in statement.latex()
    assert r"5\%" in statement.latex()
    assert "(<b>)minimisemax(0, " in "".join(ElementTree.fromstring(statement.html()).itertext())


def test_a_result_leads_with_its_verdict_and_keeps_names_as_text() -> None:
    solution = svmqp.solve(fm.Classification(), svmqp.Dataset([0, 1], ["<b>", "$x^$"]))
    root = ElementTree.fromstring(solution._repr_html_())
    text = "".join(root.itertext())
    assert text.startswith("optimal")
    assert "'<b>' (+1) against '$x^$' (−1)" in text
    assert "mathjax_ignore" in root.attrib["class"]
