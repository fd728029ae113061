"""The equivalences: what each says, whose it is, and how it is checked."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from svmqp.equivalences import classifiers, fisher, regressors
from svmqp.equivalences.solver import Evidence, Solver


@dataclass(frozen=True)
class Equivalence:
    number: int
    #: The statement in a few words, for a table.
    name: str
    statement: str
    source: str
    #: The pairs of problems that it joins.
    edges: tuple[tuple[str, str], ...]
    check: Callable[[Solver], Evidence] = field(repr=False)


EQUIVALENCES = (
    Equivalence(
        1,
        "the classifier is a regressor",
        "For ε ≥ a, (C) at C is (R) at (1 − ε)C, scaled by 1 − ε.",
        "Pontil, Rifkin and Evgeniou",
        (("Classification", "Regression"),),
        regressors.theorem,
    ),
    Equivalence(
        2,
        "Huber's classifier is a regressor",
        "For ε ≥ a, Huber's classifier is Huber's regressor with the same C and (1 − ε)δ for δ, "
        "scaled by 1 − ε.",
        "the proof of 1, carried over",
        (("HuberClassification", "HuberRegression"),),
        regressors.huber_theorem,
    ),
    Equivalence(
        3,
        "least squares is ridge regression",
        "The least-squares classifier is (R) on the labels, with ε = 0, squared slack and the "
        "same C.",
        "Suykens and Vandewalle",
        (("LeastSquaresClassification", "Regression"),),
        regressors.least_squares_is_ridge,
    ),
    Equivalence(
        4,
        "least squares has Fisher's direction",
        "The least-squares classifier's w is parallel to (W + I/(2C))⁻¹(mean₊ − mean₋), where W is "
        "the within-class scatter.",
        "Van Gestel and others",
        (("LeastSquaresClassification", "Fisher"),),
        fisher.least_squares_is_fisher,
    ),
    Equivalence(
        5,
        "squared slack is a hard margin",
        "(C) with squared slack is the hard margin on the kernel K + I/(2C).",
        "Cortes and Vapnik",
        (("Classification", "HardMargin"),),
        classifiers.squared_is_hard_margin,
    ),
    Equivalence(
        6,
        "pinball runs from (C) to (R)",
        "The pinball classifier is (C) at τ = 0, and (R) on the labels with ε = 0 at τ = 1.",
        "Huang, Shi and Suykens",
        (("PinballClassification", "Classification"), ("PinballClassification", "Regression")),
        regressors.pinball_ends,
    ),
    Equivalence(
        7,
        "the median is (R) with no tube",
        "Quantile regression at τ = ½ and 2C is (R) at C with ε = 0.",
        "Takeuchi and others",
        (("QuantileRegression", "Regression"),),
        regressors.median_has_no_tube,
    ),
    Equivalence(
        8,
        "ν finds the hulls' nearest points",
        "The ν classifier's w is νS/2 times the difference of the nearest points of the hulls "
        "reduced by μ = 2/(νS).",
        "Crisp and Burges; Bennett and Bredensteiner",
        (("NuClassification", "ReducedHulls"),),
        classifiers.nu_is_nearest_points,
    ),
    Equivalence(
        9,
        "the enclosing ball is one class",
        "If K(x, x) is constant, the enclosing ball's centre is the one-class SVM's w over νS.",
        "Schölkopf and others; Tax and Duin",
        (("EnclosingBall", "OneClass"),),
        classifiers.ball_is_one_class,
    ),
    Equivalence(
        10,
        "Crammer–Singer has one w for two classes",
        "For two classes, Crammer–Singer's w₊ − w₋ at C is the classifier with no intercept at 2C.",
        "Crammer and Singer",
        (("CrammerSinger", "NoInterceptClassification"),),
        classifiers.two_classes_need_one_w,
    ),
    Equivalence(
        11,
        "‖w‖ can stand for its square",
        "The solution w of (C) is optimal under the norm penalty ‖w‖/C, and has the least hinge "
        "loss under the bound ‖w‖.",
        "Xu, Caramanis and Mannor",
        (("Classification", "NormPenaltyClassification"), ("Classification", "NormBound")),
        classifiers.norm_for_its_square,
    ),
    Equivalence(
        12,
        "the regressor is a classifier",
        "If (C) at C parts (φ, y + h) from (φ, y − h) with (v, δ, b), and δh ≥ 1, then −(v, b)/δ "
        "solves (R) at C/δ with ε = h − 1/δ.",
        "Bi and Bennett",
        (("Regression", "Classification"),),
        regressors.converse,
    ),
    Equivalence(
        13,
        "the elastic net is a classifier",
        "Where its bound binds, the elastic net's w is radius·(α₊ − α₋)/Σα. α is from the "
        "classifier of the columns X − y/radius against X + y/radius, with squared slack, no "
        "intercept and C = 1/(2·ridge).",
        "Jaggi; Zhou and others",
        (("ElasticNetRegression", "NoInterceptClassification"),),
        regressors.elastic_net_is_classifier,
    ),
    Equivalence(
        14,
        "the ν classifier is (C), and ν regression",
        "The ν classifier is (C) at 1/ρ, scaled by ρ. For C ≤ C*, the ν regressor is the ν "
        "classifier times C.",
        "Schölkopf and others, for the first half",
        (("NuClassification", "Classification"), ("NuClassification", "NuRegression")),
        classifiers.nu_forms,
    ),
)
