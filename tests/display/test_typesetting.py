"""Formulations as LaTeX and HTML, and results as HTML."""

import math
import random
import re
from xml.etree import ElementTree

import pytest

import svmqp
from svmqp import formulations as fm
from svmqp.display.notation import to_html, to_latex
from svmqp.display.statement import Statement, statement_of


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


@pytest.mark.parametrize(
    ("formula", "latex"),
    [
        ("Σ ξ_i", r"\sum_i  \xi _{i}"),
        ("Σ_i x", r"\sum _{i} x"),
        ("∑_{j=1}^n x", r"\sum ^{n}_{j=1} x"),
        ("sum_i loss_i", r"\sum _{i} \operatorname{loss}_{i}"),
        ("||w||_2^2", r"\|w\|^{2}_{2}"),
        ("‖w‖₁ + τ|r|_+", r"\|w\|_{1} + \tau |r|_{+}"),
        ("x_i_j^-1 >= K_{i,j}", r"x^{-1}_{ij} \ge  K_{i,j}"),
        ("C*x_i**2", r"C*x^{2}_{i}"),
        ("_ {", r"\_ \{"),
    ],
)
def test_the_notation_is_forgiving(formula: str, latex: str) -> None:
    assert to_latex(formula) == latex


def test_any_text_is_typeset_well_formed() -> None:
    rng = random.Random(0)
    for _ in range(2000):
        formula = "".join(rng.choices("Σx_^{}()*′²₁ 1e-<&\\", k=8))
        ElementTree.fromstring(f"<p>{to_html(formula)}</p>")
        latex = re.sub(r"\\[_{}]", "x", to_latex(formula))
        groups = 1
        while groups:  # take out the groups, from the innermost
            assert not re.search(r"_G\s*_|\^G\s*\^|sum_i\s*[_^]", latex), formula
            latex, groups = re.subn(r"\{[^{}]*\}", "G", latex)
        assert not {"{", "}"} & set(latex), formula


def test_a_users_docstring_may_abbreviate_its_headings() -> None:
    class Mine:
        """Mine::

        min   Σ_i ξ_i
        s.t.  ξ_i >= 0    [μ_i]
        """

    assert statement_of(Mine()) == Statement("", "min", "Σ_i ξ_i", (("ξ_i >= 0", "μ_i"),), ())
