"""`Terms` shown as a primal and a dual."""

import dataclasses
import math

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

import svmqp
from svmqp import formulations as fm
from svmqp.core.loss import Loss
from svmqp.core.terms import Terms

CLASSES = svmqp.Dataset([[0, 1], [1, 3], [3, 1], [4, 2]], [-1, -1, 1, 1])
TARGETS = svmqp.Dataset(CLASSES.X, [0.5, 2, -1, 4])
R = "t_i − w·φ_i − b"


def flat(terms):
    latex = terms._repr_latex_()
    assert latex.count("{") == latex.count("}")
    return " ".join(str(terms).split())


def test_the_classifier_reads_as_in_a_textbook():
    terms = fm.Classification(5).terms(CLASSES)
    assert repr(terms) == str(terms)
    assert flat(terms) == (
        "(primal) minimise ½‖w‖² + 5 Σ max(0, 1 − y_i (w·φ_i + b)) [α_i] hinge, 4 terms "
        "where y_i = ±1 (dual) maximise Σ α_i − ½‖w‖² subject to Σ y_i α_i = 0 [b] 0 ≤ α_i ≤ 5 "
        "where w = Σ y_i α_i φ_i"
    )


@pytest.mark.parametrize(
    ("box", "primal", "dual"),
    [
        ((0, 3), f"3 Σ max(0, {R})", "0 ≤ α_i ≤ 3"),
        ((-3, 0), "3 Σ max(0, w·φ_i + b − t_i)", "maximise −Σ t_i α_i"),
        ((0, math.inf, 0.25), f"2 Σ max(0, {R})²", "− 0.125 Σ α_i²"),
        ((0, math.inf), "w·φ_i + b ≥ t_i", "α_i ≥ 0"),
        ((-math.inf, math.inf), "w·φ_i + b = t_i", "α_i ∈ ℝ"),
        ((-math.inf, math.inf, 0.25), f"2 Σ ({R})²", "− 0.125 Σ α_i²"),
        ((-1.4, 0.6), f"2 Σ pinball({R}, 0.3)", "−1.4 ≤ α_i ≤ 0.6"),
        ((-2, 2), f"2 Σ |{R}|", "−2 ≤ α_i ≤ 2"),
        ((-3, 3, 0.5), f"2 Σ huber({R}, 1.5)", "− 0.25 Σ α_i²"),
        ((0, 3, 0.5), f"2 Σ huber(max(0, {R}), 1.5)", "0 ≤ α_i ≤ 3"),
        ((-1, 2, 0.5), f"Σ max{{v ({R}) − 0.25 v² : −1 ≤ v ≤ 2}}", "−1 ≤ α_i ≤ 2"),
    ],
)
def test_each_loss_has_its_familiar_form(box, primal, dual):
    terms = Terms.of(TARGETS, Loss(TARGETS.y, *box))
    for shown in (terms, dataclasses.replace(terms, blocks=())):
        first, second = flat(shown).split("(dual)")
        assert primal in first
        assert dual in second


@pytest.mark.parametrize(
    ("formulation", "data", "parts"),
    [
        (fm.NuClassification(0.5), CLASSES, ["− 2 ρ", "ρ − y_i (w·φ_i + b)", "Σ α_i = 2 [ρ]"]),
        (fm.NuRegression(0.5, 3), TARGETS, ["ε ≥ 0", "Σ λ_i + Σ λ*_i + α = 6 [ε]"]),
        (fm.Regression(2, 0.1), TARGETS, ["w·φ_i + b − t_i − 0.1", "Σ (t_i − 0.1) λ_i"]),
        (fm.Regression(2, 0.1), CLASSES, ["w·φ_i + b − y_i − 0.1"]),
        (fm.Classification(1 / 3, 3), CLASSES, [")^3", "− 0.666667 Σ |α_i|^1.5"]),
    ],
)
def test_other_variables_tubes_and_powers(formulation, data, parts):
    text = flat(formulation.terms(data))
    assert [part for part in parts if part not in text] == []


def test_thousands_of_variables_and_no_penalty_take_a_few_lines():
    n = 3000
    ones, zeros = np.ones(n), np.zeros(n)
    terms = Terms(
        **{"row": np.full(n, -1), "target": np.arange(n) / 2, "offset": zeros, "weight": ones},
        **{"lower": -ones, "upper": ones, "ridge": zeros, "q": ones / 2},
        E=sparse.eye_array(n, format="csr"),
        names=tuple(f"x{i}" for i in range(n)),
    )
    text = flat(terms)
    assert "minimise q·z + Σ |t_i − e_i·z|" in text
    assert "Σ α_i e_i = q [z] 3,000 equations" in text
    assert "‖w‖" not in text
    assert len(text) < 400


def test_recognised_terms_keep_the_users_names_and_scale():
    class Positive(svmqp.Formulation):
        def build(self, data):
            w, b, xi = cp.Variable(2, name="w"), cp.Variable(name="b"), cp.Variable(4, nonneg=True)
            return svmqp.Program(
                cp.Minimize(cp.sum_squares(w) + cp.sum(xi)),
                margin=cp.multiply(data.signs, data.features @ w + b) >= 1 - xi,
                signs=w >= 0,
            )

    text = flat(Positive().terms(CLASSES))
    for part in ("[margin_i] hinge", "[signs_i] constraint", "rows of the features", "scale = 2"):
        assert part in text
    assert len(text) < 600
