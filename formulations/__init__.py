"""The formulations of Pontil, Rifkin and Evgeniou, and the maps between them.

Each builder is written out on its own: if one were generated from another, their agreement would
prove nothing. The formulations of other authors are in `catalogue`.
"""

from __future__ import annotations

from collections.abc import Callable

from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.core.maps import Map, Point, find_map
from svmqp.formulations.catalogue.crammer_singer import CrammerSinger
from svmqp.formulations.catalogue.data_maps import (
    classifier_as_regression,
    shifted_copies,
    squared_as_hard_margin,
)
from svmqp.formulations.catalogue.elastic_net_classification import ElasticNetClassification
from svmqp.formulations.catalogue.elastic_net_regression import ElasticNetRegression
from svmqp.formulations.catalogue.enclosing_ball import EnclosingBall
from svmqp.formulations.catalogue.huber_classification import HuberClassification
from svmqp.formulations.catalogue.huber_regression import HuberRegression
from svmqp.formulations.catalogue.least_squares import LeastSquaresClassification
from svmqp.formulations.catalogue.no_intercept import NoInterceptClassification
from svmqp.formulations.catalogue.norm_penalty import NormPenaltyClassification
from svmqp.formulations.catalogue.pinball import PinballClassification
from svmqp.formulations.catalogue.quantile import QuantileRegression
from svmqp.formulations.catalogue.reduced_hulls import ReducedHulls
from svmqp.formulations.classification import Classification
from svmqp.formulations.nu_classification import NuClassification
from svmqp.formulations.nu_regression import NuRegression
from svmqp.formulations.one_class import OneClass
from svmqp.formulations.parameters import Slack
from svmqp.formulations.regression import Regression
from svmqp.formulations.scaled_classification import ScaledClassification
from svmqp.formulations.scaled_regression import ScaledRegression
from svmqp.formulations.signed_regression import SignedRegression

__all__ = [
    "LABELS",
    "NU_LABELS",
    "Classification",
    "CrammerSinger",
    "ElasticNetClassification",
    "ElasticNetRegression",
    "EnclosingBall",
    "HuberClassification",
    "HuberRegression",
    "LeastSquaresClassification",
    "Map",
    "NoInterceptClassification",
    "NormPenaltyClassification",
    "NuClassification",
    "NuRegression",
    "OneClass",
    "PinballClassification",
    "Point",
    "QuantileRegression",
    "ReducedHulls",
    "Regression",
    "ScaledClassification",
    "ScaledRegression",
    "SignedRegression",
    "classifier_as_regression",
    "find_map",
    "get",
    "shifted_copies",
    "squared_as_hard_margin",
]

#: The five primals, then their duals in the same order.
LABELS = ("C", "R", "R'", "R''", "C'", "CD", "RD", "RD'", "RD''", "CD''")
#: Likewise the ν classifier, the ν regressor and the one-class SVM.
NU_LABELS = ("nuC", "nuR", "O", "nuCD", "nuRD", "OD")

_WITH_EPSILON: dict[str, Callable[..., Formulation]] = {
    "R": Regression,
    "R'": SignedRegression,
    "R''": ScaledRegression,
    "C'": ScaledClassification,
}
_PRIMAL_OF = {
    "CD": "C",
    "RD": "R",
    "RD'": "R'",
    "RD''": "R''",
    "CD''": "C'",
    "nuCD": "nuC",
    "nuRD": "nuR",
    "OD": "O",
}
_PRIMES = str.maketrans({"′": "'", "’": "'", "P": "'", "″": "''", "”": "''", '"': "''"})


def get(
    label: str,
    *,
    C: float = 1.0,
    epsilon: float | None = None,
    slack: Slack = "linear",
    nu: float = 0.5,
) -> Formulation:
    """A formulation by its label in the paper.

    Parameters
    ----------
    label : str
        One of `LABELS` or `NU_LABELS`. A prime may be typographic, or the letter p, as in "Rpp".
    C : float
        The classifier's cost for C and CD, and the regressor's for the others.
    epsilon : float, optional
        The tube's half-width, 0.1 by default. C and CD have no tube and make no use of it.
    slack : {"linear", "squared"} or float
        The ν forms have only linear slack.
    nu : float
        For the ν forms.
    """
    spelling = str(label).strip().strip("()").replace("ν", "nu").upper().translate(_PRIMES)
    spelling = spelling.replace("NU", "nu")
    if spelling in NU_LABELS and slack not in {"linear", 1}:
        raise InputError(f"slack is {slack!r}, but {spelling} has only linear; leave it out.")
    if spelling in _PRIMAL_OF:
        return get(_PRIMAL_OF[spelling], C=C, epsilon=epsilon, slack=slack, nu=nu).dual()
    if spelling in _WITH_EPSILON:
        return _WITH_EPSILON[spelling](C, 0.1 if epsilon is None else epsilon, slack)
    match spelling:
        case "C":
            return Classification(C, slack)
        case "nuC":
            return NuClassification(nu)
        case "nuR":
            return NuRegression(nu, C)
        case "O":
            return OneClass(nu)
    raise InputError(
        f"there is no formulation {label!r}; choose from {' '.join(LABELS + NU_LABELS)} "
        "(a prime may be written p, as in Rpp)."
    )
