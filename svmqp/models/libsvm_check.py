"""Check an export: predict from its text as LIBSVM would, and compare with the model.

LIBSVM sums u_j K(x_j, x) about the true origin. Where features lie far from 0, the terms are huge
and cancel, so a file with every digit right can still predict wrongly. The check reads the text
afresh, and so also catches a mistake in writing it.
"""

from __future__ import annotations

import itertools

import numpy as np
from scipy import sparse

from svmqp.core import limits
from svmqp.core.embedding import narrowed, widened
from svmqp.core.errors import InputError
from svmqp.core.kernels import Linear
from svmqp.files.recipe import Recipe
from svmqp.linalg.arrays import Floats, Indices, Matrix, dense, squared_norms
from svmqp.models import libsvm_import
from svmqp.models.libsvm_predictor import by_libsvm_index
from svmqp.models.tasks import Task
from svmqp.multiclass import Predictor

#: The error allowed in f, as a share of its size. A class depends only on the sign of f.
_TOLERANCE = {"classification": 1e-4, "one-class": 1e-4, "regression": 1e-6}
#: Any f is also allowed this relative error, which is the rounding of its own value.
_ROUNDING = 1e-12
#: The check evaluates about this many kernel values, on 10 to 1,000 rows.
_KERNEL_VALUES = 2_000_000


def require_same_predictions(text: str, task: Task, recipe: Recipe, predictor: Predictor) -> None:
    """Raise `InputError` unless the text gives the predictor's f on rows like the training data."""
    rows = _raw(_sample_rows(task, predictor, recipe.precomputed), recipe)
    ours = predictor.decisions(recipe.scaling.apply(rows) if recipe.scaling else rows)
    with np.errstate(over="ignore", invalid="ignore"):
        theirs = decision_values(text, by_libsvm_index(rows, recipe))
        error = np.abs(theirs - ours[:, libsvm_order(predictor)]).max(axis=0)
    largest = np.abs(ours).max(axis=0)
    size = np.ptp(ours, axis=0) if task == "regression" else largest
    allowed = _TOLERANCE[task] * size + _ROUNDING * (largest + np.abs(predictor.intercepts))
    agrees = (error <= allowed[libsvm_order(predictor)]).all()
    if task == "one-class":  # its support vectors lie on the boundary, where a tiny error counts
        agrees &= np.array_equal(theirs > 0, ours > 0)
    if not agrees:
        raise InputError(
            "LIBSVM would predict otherwise with this model: its sums lose so many digits that "
            f"f is off by {error.max():.2g}. Centre and scale the features in the files, as "
            "svm-scale does, and train again; or predict with svmqp, which keeps those digits."
        )


def libsvm_order(predictor: Predictor) -> list[int]:
    """The predictor's subproblems, in the order of an export.

    LIBSVM's f is positive for the earlier class of a pair, so an export reverses the classes.
    """
    if predictor.classes is None:
        return [0]
    place = {pair: position for position, pair in enumerate(predictor.sides)}
    reversed_classes = reversed(range(len(predictor.classes)))
    return [place[j, i] for i, j in itertools.combinations(reversed_classes, 2)]


def decision_values(text: str, X: Matrix) -> Floats:
    """What LIBSVM's `svm_predict_values` computes. Column j of the sparse X has the index j."""
    return libsvm_import.parse(text).libsvm_values(X)


def _sample_rows(task: Task, predictor: Predictor, precomputed: bool) -> Matrix:
    """Rows like the training data, in the predictor's units. A model does not keep that data."""
    count = len(predictor.support)
    most = int(np.clip(_KERNEL_VALUES // max(count, len(predictor.intercepts)), 10, 1_000))
    chosen = _evenly(count, most)
    rows = [sparse.csr_array(predictor.centre[None, :])]
    if precomputed:
        rows.append(widened(np.eye(len(chosen)), predictor.support[chosen], len(predictor.centre)))
    elif count > 0:
        rows.append(sparse.csr_array(predictor.support_vectors[chosen]))
    elif isinstance(predictor.kernel, Linear):
        rows += _along_weights(task, predictor, rows[0])
    return sparse.vstack(rows, format="csr")


def _along_weights(task: Task, predictor: Predictor, centre: Matrix) -> list[Matrix]:
    """Points on either side of the centre, for a linear model that has kept no support vectors.

    A classifier's margin says how far its data reaches. Nothing says so for the other tasks, so
    their points also move by a thousandth of their distance from the origin.
    """
    weights = sparse.csr_array(predictor.weights)
    rows = []
    for position in _evenly(weights.shape[0], 5):
        w = weights[[position]]
        if w.count_nonzero() == 0:
            continue
        change_in_f = 1.0
        if task != "classification":
            change_in_f += 1e-3 * abs(w.multiply(centre)).sum()
        step = w * (change_in_f / squared_norms(w)[0])
        rows += [centre + share * step for share in (-1.0, -0.3, 0.7, 1.0)]
    return rows


def _raw(rows: Matrix, recipe: Recipe) -> Matrix:
    """The rows with the recipe's scaling undone."""
    if recipe.scaling is None:
        return rows
    features = np.array(recipe.scaling.features, dtype=np.intp)
    rows = rows[_evenly(rows.shape[0], limits.MAX_DENSE_CELLS // max(len(features), 1))]
    block = dense(narrowed(rows, features)) * recipe.scaling.sizes + recipe.scaling.centres
    return widened(block, features, recipe.width)


def _evenly(count: int, most: int) -> Indices:
    """At most `most` of `count` positions, evenly spaced."""
    return np.linspace(0, count - 1, min(count, most)).astype(np.intp)
