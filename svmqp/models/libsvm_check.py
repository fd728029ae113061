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
from svmqp.core.kernels import RBF, Linear
from svmqp.files.recipe import Recipe
from svmqp.linalg.arrays import Floats, Indices, Matrix, dense, squared_norms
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
        theirs = decision_values(text, _by_libsvm_index(rows, recipe))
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
    head, _, body = text.partition("\nSV\n")
    header = {name: values for name, *values in map(str.split, head.splitlines())}
    coefficients, vectors = _parsed_vectors(body, int(header["nr_class"][0]) - 1, X.shape[1])
    K = _kernel_values(header, vectors, X)
    counts = [int(count) for count in header.get("nr_sv", [str(vectors.shape[0]), "0"])]
    # A sparse product adds its terms one after another, as LIBSVM does.
    sums = _by_pair(coefficients, counts) @ K
    return np.asarray(sums.T - np.array(header["rho"], dtype=float))


def _parsed_vectors(body: str, leading: int, width: int) -> tuple[Floats, Matrix]:
    """Each line has `leading` coefficients, and then a vector's entries as index:value."""
    coefficients: list[float] = []
    columns: list[int] = []
    values: list[float] = []
    starts = [0]
    for line in body.splitlines():
        numbers = line.replace(":", " ").split()
        coefficients += map(float, numbers[:leading])
        columns += map(int, numbers[leading::2])
        values += map(float, numbers[leading + 1 :: 2])
        starts.append(len(values))
    vectors = sparse.csr_array((values, columns, starts), (len(starts) - 1, width), dtype=float)
    return np.reshape(coefficients, (-1, leading)), vectors


def _kernel_values(header: dict[str, list[str]], vectors: Matrix, X: Matrix) -> Floats:
    """K(v, x), with a row for each vector."""
    name = header["kernel_type"][0]
    if name == "precomputed":
        return dense(X[:, vectors.data.astype(np.intp)]).T
    used = np.union1d([0], np.concatenate([vectors.indices, X.indices]))
    vectors, X = narrowed(vectors, used), narrowed(X, used)
    if name == "linear":
        return dense(vectors @ X.T)
    gamma = float(header["gamma"][0])
    if name == "rbf":  # LIBSVM subtracts the points, which loses no digits, and so does this
        return RBF(gamma)(vectors, X)
    base = gamma * dense(vectors @ X.T) + float(header["coef0"][0])
    return base ** int(header["degree"][0])


def _by_pair(coefficients: Floats, counts: list[int]) -> Matrix:
    """LIBSVM's coefficients, with a row for each pair of classes and a column for each vector."""
    classes = len(counts)
    earlier, later = np.triu_indices(classes, 1)
    pair_of = np.zeros((classes, classes), dtype=np.intp)
    pair_of[earlier, later] = pair_of[later, earlier] = np.arange(len(earlier))
    vector, column = np.nonzero(coefficients)
    own = np.repeat(np.arange(classes), counts)[vector]
    other = np.where(column < own, column, column + 1)
    entries = coefficients[vector, column], (pair_of[own, other], vector)
    return sparse.csr_array(entries, shape=(len(earlier), len(coefficients)))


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


def _by_libsvm_index(rows: Matrix, recipe: Recipe) -> Matrix:
    """The rows with each entry in the column of the index that it has in a LIBSVM file."""
    if recipe.points:
        return widened(rows, np.array(recipe.points), max(recipe.points) + 1)
    first = 1 if recipe.precomputed else recipe.index_base
    parts = rows.data, rows.indices.astype(np.int64) + first, rows.indptr
    return sparse.csr_array(parts, shape=(rows.shape[0], recipe.width + first))


def _evenly(count: int, most: int) -> Indices:
    """At most `most` of `count` positions, evenly spaced."""
    return np.linspace(0, count - 1, min(count, most)).astype(np.intp)
