"""The built-in problems. Baselines refer to them by name, so a name never changes its problem."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np

from svmqp import formulations as fm
from svmqp.core import validation
from svmqp.core.dataset import Dataset
from svmqp.core.formulation import Formulation
from svmqp.core.kernels import RBF
from svmqp.files.read import load
from svmqp.linalg.arrays import Floats

Suite: TypeAlias = Literal["quick", "full"]

#: The groups of problems.
WELL_SCALED = "well-scaled"
BADLY_SCALED = "badly scaled"
DEGENERATE = "degenerate"
EPSILON_NEAR_1 = "ε → 1"

#: Each suite's formulations, and its tolerances.
LABELS = {"quick": ("C", "CD", "R", "R''"), "full": fm.LABELS}
TOLS = {"quick": (1e-4, 1e-6, 1e-8), "full": (1e-2, 1e-4, 1e-6, 1e-8, 1e-10)}


@dataclass(frozen=True, eq=False)
class Case:
    """A small two-class problem, with an ε at which the regressor is the classifier.

    Attributes
    ----------
    name : str
    group : {"well-scaled", "badly scaled", "degenerate", "ε → 1"}
    data : Dataset
        With labels ±1.
    classifier : Classification
    epsilon : float
    """

    name: str
    group: str
    data: Dataset
    classifier: fm.Classification
    epsilon: float

    @property
    def regressor(self) -> fm.Regression:
        """The classifier's partner under the theorem."""
        return self.classifier.as_regression(self.epsilon)


def cases(suite: Suite = "quick") -> tuple[Case, ...]:
    """The problems of a suite. "quick" has one of each group, and "full" has those and more."""
    validation.choice("suite", suite, get_args(Suite))
    if suite == "full":
        return (*_quick_cases(), *_further_cases())
    return tuple(_quick_cases())


def family(
    classifier: fm.Classification, epsilon: float, labels: tuple[str, ...] = fm.LABELS
) -> list[Formulation]:
    """The formulations with these labels, each at the cost that makes it match the classifier."""
    regressor = classifier.as_regression(epsilon)
    formulations = []
    for label in labels:
        C = classifier.C if label in {"C", "CD"} else regressor.C
        formulations.append(fm.get(label, C=C, epsilon=epsilon, slack=classifier.slack))
    return formulations


def _quick_cases() -> Iterator[Case]:
    X, y = _blobs(30, 2)
    usual = fm.Classification(1)
    yield Case("blobs", WELL_SCALED, Dataset(X, y), usual, 0.9)
    yield Case("hundreds", BADLY_SCALED, Dataset(100 * X, y), usual, 0.9)
    # Every multiplier is at its bound, so that b is an interval.
    line = Dataset([0, 1, 2, 6], [-1, -1, 1, 1])
    yield Case("intercept-interval", DEGENERATE, line, fm.Classification(1 / 32), 0.5)
    yield Case("epsilon-0.9999", EPSILON_NEAR_1, Dataset(X, y), usual, 0.9999)


def _further_cases() -> Iterator[Case]:
    X, y = _blobs(30, 2)
    usual, squared = fm.Classification(1), fm.Classification(1, "squared")
    yield Case(
        "paper-nonseparable", WELL_SCALED, load("paper-nonseparable"), fm.Classification(5), 0.5
    )
    iris = load("iris", positive="versicolor", scale="standard")
    yield Case("iris-rbf", WELL_SCALED, Dataset(iris.X[::3], iris.y[::3], RBF(0.25)), usual, 0.9)
    wine = load("wine", positive="class_1", scale="standard")
    yield Case("wine-squared", WELL_SCALED, Dataset(wine.X[::3], wine.y[::3]), squared, 0.9)

    cancer = load("breast-cancer")
    yield Case(
        "breast-cancer-raw", BADLY_SCALED, Dataset(cancer.X[::10], cancer.y[::10]), usual, 0.99
    )
    yield Case("far-from-origin", BADLY_SCALED, Dataset(X + 1e5, y), usual, 0.9)
    yield Case("large-cost", BADLY_SCALED, Dataset(X, y), fm.Classification(1e4), 0.9)
    apart = Dataset(100 * (X + 2 * y[:, None]), y)
    yield Case("separable-hundreds", BADLY_SCALED, apart, usual, 0.9)
    thin = Dataset([[0, 0], [0, 1], [2**-10, 0], [2**-10, 1], [-(2**-9), 0.5]], [-1, -1, 1, 1, -1])
    yield Case("thin-hard-margin", BADLY_SCALED, thin, fm.Classification(math.inf), 0.9)

    # Six points on the margin, where three would do: the multipliers are not unique.
    face = Dataset([[side, t] for side in (-1, 1) for t in range(3)], np.repeat([-1, 1], 3))
    yield Case("crowded-margin", DEGENERATE, face, fm.Classification(10), 0.5)
    repeats = Dataset(np.tile(X[:10], (3, 2)), np.r_[y[:10], y[:10], -y[:2], y[2:10]])
    yield Case("repeated-rows", DEGENERATE, repeats, usual, 0.9)
    yield Case("zero-w", DEGENERATE, Dataset([-1, 0, 1], [1, -1, 1]), usual, 0.5)

    yield Case("epsilon-0.999999", EPSILON_NEAR_1, Dataset(X, y), usual, 0.999999)
    yield Case("epsilon-0.999-squared", EPSILON_NEAR_1, Dataset(*_blobs(40, 5)), squared, 0.999)


def _blobs(rows: int, features: int) -> tuple[Floats, Floats]:
    """Two overlapping Gaussians. NumPy promises never to change `RandomState`'s stream."""
    y = np.resize([1.0, -1.0], rows)
    noise = np.random.RandomState(7).standard_normal((rows, features))
    return np.round(noise + y[:, None] / math.sqrt(features), 2), y
