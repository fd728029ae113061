"""Predict from a model that LIBSVM wrote, with LIBSVM's arithmetic and its rules for ties.

Probabilities are LIBSVM's for two classes and for one. For more they can differ in the third
decimal place, because LIBSVM stops its pairwise coupling early, and svmqp solves it exactly.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from svmqp.core.embedding import narrowed, widened
from svmqp.core.feature_space import blocks
from svmqp.core.kernels import Kernel, Precomputed
from svmqp.files.recipe import Labels, Recipe
from svmqp.linalg.arrays import Floats, Indices, Matrix, dense, is_dense_enough
from svmqp.models.tasks import Task
from svmqp.multiclass import voting


@dataclass(frozen=True, eq=False, kw_only=True)
class LibsvmPredictor:
    """The contents of a LIBSVM model file, offered as a `Predictor` offers its own.

    The fields are in the file's terms, where f is positive for the class that is listed first.
    `classes`, `intercepts`, `sigmoids` and `decisions` are in svmqp's: the classes are sorted, and
    f is positive for the later of two.

    Attributes
    ----------
    labels : (classes,) array or None
    vectors : CSR matrix
        The support vectors, with the file's index j in column j.
    coefficients : CSR matrix
        A row for each pair of `labels`, or one row, and a column for each vector.
    rho, probA, probB : array
        An entry for each of those rows. The last two are None in a model without probabilities.
    density_marks : array or None
        The values of f that divide a one-class model's probabilities into tenths.
    """

    text: str
    task: Task
    kernel: Kernel
    labels: Floats | None
    vectors: Matrix
    coefficients: Matrix
    rho: Floats
    probA: Floats | None = None
    probB: Floats | None = None
    density_marks: Floats | None = None

    @cached_property
    def recipe(self) -> Recipe:
        """The file does not say how wide the data was, so its last index stands in for that."""
        values = () if self.classes is None else tuple(self.classes.tolist())
        labels = Labels(True, tuple(f"{value:.0f}" for value in values), values)
        if isinstance(self.kernel, Precomputed):
            points = tuple(range(1, int(self.vectors.data.max(initial=1)) + 1))
            return Recipe("libsvm", len(points), labels, precomputed=True, points=points)
        base = 0 if (self.vectors.indices == 0).any() else 1
        return Recipe("libsvm", max(self.vectors.shape[1] - base, 1), labels, index_base=base)

    @property
    def classes(self) -> Floats | None:
        return None if self.labels is None else np.sort(self.labels)

    @property
    def sides(self) -> list[tuple[int, int]]:
        return list(itertools.combinations(range(len(self._place_in_file)), 2))

    @property
    def intercepts(self) -> Floats:
        rows, signs = self._rows_and_signs
        return -self.rho[rows] * signs

    @property
    def sigmoids(self) -> Floats | None:
        """LIBSVM's P(the first class) is 1 / (1 + exp(probA·f + probB))."""
        if self.probA is None or self.probB is None:
            return None
        rows, signs = self._rows_and_signs
        return np.column_stack([-self.probA[rows], -self.probB[rows] * signs])

    def decisions(self, X: Matrix) -> Floats:
        """f(x) for each row of X, as `recipe` codes it, in one column for each of `sides`."""
        rows, signs = self._rows_and_signs
        values = self.libsvm_values(by_libsvm_index(sparse.csr_array(X), self.recipe))
        return values[:, rows] * signs + 0.0  # adding 0 turns −0 into 0

    def libsvm_values(self, X: Matrix) -> Floats:
        """What LIBSVM's `svm_predict_values` computes. Column j of the sparse X has the index j."""
        count = self.vectors.shape[0]
        if count == 0:
            return np.tile(-self.rho, (X.shape[0], 1))
        # A sparse product adds its terms one after another, as LIBSVM does.
        sums = [
            self.coefficients @ self._kernel_values(X[rows]) for rows in blocks(X.shape[0], count)
        ]
        return np.asarray(np.hstack(sums).T - self.rho)

    def scores(self, decisions: Floats) -> Floats:
        """Each class's votes, less a fraction that gives a tie to the one that is listed first.

        Where f is exactly 0, the vote goes to the class that is listed later.
        """
        place = self._place_in_file
        if len(place) == 1:
            return np.zeros((len(decisions), 1))
        _, signs = self._rows_and_signs
        votes = voting.votes(np.where(decisions == 0, -signs, decisions), self.sides)
        return np.asarray(votes - place / (3 * len(place)))

    def inlier_probabilities(self, f: Floats) -> Floats:
        """For a one-class model: the share of `density_marks` up to f, kept off 0 and 1."""
        assert self.density_marks is not None
        share = np.searchsorted(self.density_marks, f, side="right") / len(self.density_marks)
        return np.asarray(np.clip(share, 0.001, 0.999))

    @cached_property
    def _place_in_file(self) -> Indices:
        """For each of `classes`, its position among `labels`."""
        assert self.labels is not None
        return np.argsort(self.labels)

    @cached_property
    def _rows_and_signs(self) -> tuple[Indices, Floats]:
        """For each of svmqp's decision functions, the file's, and the sign between the two."""
        if self.labels is None:
            return np.zeros(1, dtype=np.intp), np.ones(1)
        place = self._place_in_file
        earlier, later = (place[side] for side in np.triu_indices(len(place), 1))
        return _pair_numbers(len(place))[earlier, later], np.where(later < earlier, 1.0, -1.0)

    def _kernel_values(self, X: Matrix) -> Floats:
        """K(v, x), with a row for each support vector."""
        if isinstance(self.kernel, Precomputed):  # a vector is then the number of its column
            return dense(X[:, self.vectors.data.astype(np.intp)]).T
        used = np.union1d([0], np.concatenate([self.vectors.indices, X.indices]))
        vectors, rows = narrowed(self.vectors, used), narrowed(X, used)
        return np.asarray(self.kernel(vectors, dense(rows) if is_dense_enough(rows) else rows))


def by_pair(coefficients: Floats, counts: list[int]) -> Matrix:
    """From a row for each vector and a column for each other class, to a row for each pair."""
    classes = len(counts)
    vector, column = np.nonzero(coefficients)
    own = np.repeat(np.arange(classes), counts)[vector]
    other = np.where(column < own, column, column + 1)
    entries = coefficients[vector, column], (_pair_numbers(classes)[own, other], vector)
    return sparse.csr_array(entries, shape=(math.comb(classes, 2), len(coefficients)))


def _pair_numbers(classes: int) -> Indices:
    """Entry (i, j) is the position of that pair in the order (0, 1), (0, 2), …, (1, 2), …"""
    earlier, later = np.triu_indices(classes, 1)
    numbers = np.zeros((classes, classes), dtype=np.intp)
    numbers[earlier, later] = numbers[later, earlier] = np.arange(len(earlier))
    return numbers


def by_libsvm_index(rows: Matrix, recipe: Recipe) -> Matrix:
    """Sparse rows, with each entry in the column of the index that it has in a LIBSVM file."""
    if recipe.points:
        return widened(rows, np.array(recipe.points), max(recipe.points) + 1)
    first = 1 if recipe.precomputed else recipe.index_base
    parts = rows.data, rows.indices.astype(np.int64) + first, rows.indptr
    return sparse.csr_array(parts, shape=(rows.shape[0], recipe.width + first))
