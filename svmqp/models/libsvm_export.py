"""A model in LIBSVM's text format, or the reason why that cannot hold it."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svmqp.core.embedding import narrowed, widened
from svmqp.core.errors import InputError, Notice
from svmqp.core.kernels import Kernel, Linear
from svmqp.display.words import quoted
from svmqp.files.recipe import Recipe
from svmqp.linalg.arrays import Floats, Indices, Matrix, dense
from svmqp.models.libsvm_check import libsvm_order, require_same_predictions
from svmqp.models.predictor_record import kernel_record
from svmqp.models.tasks import Task
from svmqp.multiclass import Predictor, Scheme

#: These differ from LIBSVM's other types in training alone.
_TYPES = {"classification": "c_svc", "regression": "epsilon_svr", "one-class": "one_class"}


class _Expansion(NamedTuple):
    """f = Σ u_j K(x_j, x) + b for each subproblem, with each vector as LIBSVM's text."""

    vectors: list[str]
    coefficients: Floats
    #: How many of the vectors each class has.
    counts: Indices
    b: Floats


def require_exportable(
    recipe: Recipe, kernel: Kernel, scheme: Scheme | None, classes: NDArray[Any] | None
) -> None:
    """Raise `InputError` if the format has no place for such a model. It can run before a fit."""
    why = next(_objections(recipe, kernel, scheme, classes), None)
    if why is not None:
        raise InputError(f"LIBSVM's format cannot hold this model: {why}.")


def text(task: Task, recipe: Recipe, predictor: Predictor, sigmoids: Floats | None) -> str:
    """The file's content, once it has been checked against the predictor."""
    require_exportable(recipe, predictor.kernel, predictor.scheme, predictor.classes)
    if predictor.diagonal_coefficient:
        raise InputError(
            "LIBSVM's format cannot hold this model, whose f has a term in K(x, x); "
            "use the RBF kernel."
        )
    if isinstance(predictor.kernel, Linear):
        expansion = _weights(recipe, predictor)
    else:
        expansion = _support_vectors(recipe, predictor)
    content = "\n".join(_lines(task, recipe, predictor, expansion, sigmoids)) + "\n"
    require_same_predictions(content, task, recipe, predictor)
    for caveat in _caveats(recipe, predictor):
        warnings.warn(caveat, Notice, stacklevel=3)
    return content


def _lines(
    task: Task, recipe: Recipe, predictor: Predictor, expansion: _Expansion, sigmoids: Floats | None
) -> Iterator[str]:
    """LIBSVM's f is positive for the earlier class of a pair, so everything is in reverse order."""
    kernel = kernel_record(predictor.kernel)
    yield f"svm_type {_TYPES[task]}"
    yield f"kernel_type {kernel.pop('name')}"
    for name, value in kernel.items():
        yield f"{name} {value!r}"
    yield f"nr_class {max(len(expansion.counts), 2)}"
    yield f"total_sv {len(expansion.vectors)}"
    yield f"rho {_numbers(-expansion.b[libsvm_order(predictor)])}"
    if predictor.classes is not None:
        yield f"label {_numbers(_labels(recipe, predictor.classes)[::-1])}"
        if sigmoids is not None:
            slopes, offsets = sigmoids[libsvm_order(predictor)].T
            yield f"probA {_numbers(-slopes)}"
            yield f"probB {_numbers(-offsets)}"
        yield f"nr_sv {_numbers(expansion.counts[::-1])}"
    yield "SV"
    for u, vector in zip(np.flip(expansion.coefficients.T), expansion.vectors[::-1], strict=True):
        yield f"{_numbers(u)} {vector}"


def _objections(
    recipe: Recipe, kernel: Kernel, scheme: Scheme | None, classes: NDArray[Any] | None
) -> Iterator[str]:
    if any(field.categories for field in recipe.fields):
        yield "it has no place for the coding of categories; code them as numbers in the file"
    if recipe.scaling and not isinstance(kernel, Linear):
        yield (
            "it has no place for the scaling, which only a linear kernel can absorb; "
            "scale the files with svm-scale, and train with `scale='none'`"
        )
    if classes is None:
        return
    if scheme == "ovr" and len(classes) > 2:
        yield "LIBSVM votes between pairs of classes; use `multiclass='ovo'`"
    for label, name in zip(_labels(recipe, classes).tolist(), recipe.spell(classes), strict=True):
        if isinstance(label, str) or not label.is_integer() or abs(label) >= 2**31:
            yield (
                f"its labels are 32-bit whole numbers, unlike {quoted(name)}; "
                "number the classes in the file, or code one as +1 with `positive=...`"
            )


def _caveats(recipe: Recipe, predictor: Predictor) -> Iterator[str]:
    if predictor.classes is not None and len(predictor.classes) > 2:
        yield (
            "where the vote between classes is tied, LIBSVM takes the latest class and svmqp "
            "the one with the larger margins; on all other rows they predict the same."
        )
    if predictor.classes is not None and recipe.labels.positive and not _keeps_labels(recipe):
        yield f"LIBSVM will predict 1 for {quoted(recipe.labels.positive)}, and -1 for the rest."
    if any(field.role == "dropped" for field in recipe.fields):
        yield "LIBSVM's features are the columns that were used, numbered from 1 with no gaps."


def _keeps_labels(recipe: Recipe) -> bool:
    """Whether two classes that were coded as ±1 have labels of their own that LIBSVM takes."""
    values = recipe.labels.values
    return len(values) == 2 and all(v.is_integer() and abs(v) < 2**31 for v in values)


def _labels(recipe: Recipe, classes: NDArray[Any]) -> NDArray[Any]:
    """The label that LIBSVM is to print for each of the predictor's classes."""
    labels = recipe.labels
    if labels.positive is None or not _keeps_labels(recipe):
        return classes
    low, high = labels.values
    return np.array([low, high] if labels.positive == labels.classes[1] else [high, low])


def _support_vectors(recipe: Recipe, predictor: Predictor) -> _Expansion:
    if len(predictor.support) == 0 and predictor.weights is not None and predictor.weights.any():
        raise InputError(
            "LIBSVM's format cannot hold this model: its solution has weights but no support "
            "vectors; predict with svmqp."
        )
    if recipe.precomputed:
        serials = recipe.points or range(1, recipe.width + 1)
        vectors = [f"0:{serials[row]}" for row in predictor.support]
    else:
        vectors = _rows(predictor.support_vectors, recipe.index_base)
    return _Expansion(vectors, predictor.coefficients, predictor.support_counts, predictor.b)


def _weights(recipe: Recipe, predictor: Predictor) -> _Expansion:
    """With a linear kernel, each w is its subproblem's one vector, in the units of the raw data."""
    assert predictor.weights is not None
    w, b = predictor.weights, predictor.b
    scaling = recipe.scaling
    if scaling is not None:
        features = np.array(scaling.features, dtype=np.intp)
        raw = dense(narrowed(w, features)) / scaling.sizes
        w = widened(raw, features, w.shape[1])
        b = b - raw @ np.array(scaling.centres)
    # The w of a pair counts as a vector of its earlier class, with u = 1 against the later.
    earlier, later = np.array([(0, 1)] if predictor.classes is None else predictor.sides).T
    coefficients = np.zeros((len(predictor.coefficients), len(b)))
    coefficients[later - 1, np.arange(len(b))] = 1
    counts = np.bincount(earlier, minlength=len(predictor.support_counts))
    return _Expansion(_rows(w, recipe.index_base), coefficients, counts, b)


def _rows(matrix: Matrix, base: int) -> list[str]:
    rows = sparse.csr_array(matrix).sorted_indices()
    pairs = zip((rows.indices + base).tolist(), rows.data.tolist(), strict=True)
    cells = [f"{index}:{value!r}" for index, value in pairs]
    return [" ".join(cells[start:stop]) for start, stop in itertools.pairwise(rows.indptr)]


def _numbers(values: Iterable[Any]) -> str:
    """With every digit. Adding 0 turns −0 into 0."""
    return " ".join(repr(float(value) + 0.0).removesuffix(".0") for value in values)
