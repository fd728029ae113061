"""A model in LIBSVM's text format, or the reason why that cannot hold it."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svmqp.core.embedding import narrowed, widened
from svmqp.core.errors import InputError, Notice
from svmqp.core.kernels import Kernel, Linear
from svmqp.display.words import quoted
from svmqp.files.recipe import Recipe
from svmqp.linalg.arrays import Floats, Indices, Matrix, dense
from svmqp.models.document import kernel_record
from svmqp.models.tasks import Task
from svmqp.multiclass import Predictor, Scheme

#: These differ from LIBSVM's other types in training alone.
_TYPES = {"classification": "c_svc", "regression": "epsilon_svr", "one-class": "one_class"}


def require_exportable(
    recipe: Recipe, kernel: Kernel, scheme: Scheme | None, classes: NDArray[Any] | None
) -> None:
    """Needs nothing that training finds, so it can refuse beforehand."""
    if why := next(_objections(recipe, kernel, scheme, classes), None):
        raise InputError(f"LIBSVM's format cannot hold this model: {why}.")


def text(task: Task, recipe: Recipe, machine: Predictor) -> str:
    require_exportable(recipe, machine.kernel, machine.scheme, machine.classes)
    for caveat in _caveats(recipe, machine):
        warnings.warn(caveat, Notice, stacklevel=3)
    terms = _weights if isinstance(machine.kernel, Linear) else _support_vectors
    vectors, coefficients, counts, b = terms(recipe, machine)
    kernel, classes = kernel_record(machine.kernel), max(len(counts), 2)
    # LIBSVM's f is positive for the earlier class of a pair, so everything goes in reverse order.
    place = {pair: i for i, pair in enumerate(itertools.combinations(range(classes), 2))}
    order = [place[j, i] for i, j in itertools.combinations(reversed(range(classes)), 2)]
    lines = [
        f"svm_type {_TYPES[task]}",
        f"kernel_type {kernel.pop('name')}",
        *(f"{name} {value!r}" for name, value in kernel.items()),
        f"nr_class {classes}",
        f"total_sv {len(vectors)}",
        f"rho {_numbers(-b[order])}",
    ]
    if machine.classes is not None:
        lines.append(f"label {_numbers(_labels(recipe, machine.classes)[::-1])}")
        lines.append(f"nr_sv {_numbers(counts[::-1])}")
    rows = zip(coefficients.T[::-1, ::-1], vectors[::-1], strict=True)
    return "\n".join([*lines, "SV", *(f"{_numbers(u)} {vector}" for u, vector in rows)]) + "\n"


def _objections(
    recipe: Recipe, kernel: Kernel, scheme: Scheme | None, classes: NDArray[Any] | None
) -> Iterator[str]:
    if any(field.categories for field in recipe.fields):
        yield "it has no place for the coding of categories; code them as numbers in the file"
    if recipe.scaling and not isinstance(kernel, Linear):
        yield (
            "it has no place for the scaling, which only a linear kernel can absorb; "
            "scale the files with svm-scale, and train with --scale none"
        )
    if classes is None:
        return
    if scheme == "ovr" and len(classes) > 2:
        yield "LIBSVM votes between pairs of classes; use --multiclass ovo"
    for label, name in zip(_labels(recipe, classes).tolist(), recipe.spell(classes), strict=True):
        if isinstance(label, str) or not label.is_integer() or abs(label) >= 2**31:
            yield (
                f"its labels are 32-bit whole numbers, unlike {quoted(name)}; "
                "number the classes in the file, or code one as +1 with --positive"
            )


def _caveats(recipe: Recipe, machine: Predictor) -> Iterator[str]:
    if machine.classes is not None and len(machine.classes) > 2:
        yield (
            "where the vote between classes is tied, LIBSVM takes the latest class and svmqp "
            "the one with the larger margins; on all other rows they predict the same."
        )
    if machine.classes is not None and recipe.labels.positive and not _keeps_labels(recipe):
        yield f"LIBSVM will predict 1 for {quoted(recipe.labels.positive)}, and -1 for the rest."
    if any(field.role == "dropped" for field in recipe.fields):
        yield "LIBSVM's features are the columns that were used, numbered from 1 with no gaps."


def _keeps_labels(recipe: Recipe) -> bool:
    """Whether two classes that --positive coded as ±1 have own labels that LIBSVM takes."""
    values = recipe.labels.values
    return len(values) == 2 and all(v.is_integer() and abs(v) < 2**31 for v in values)


def _labels(recipe: Recipe, classes: NDArray[Any]) -> NDArray[Any]:
    labels = recipe.labels
    if labels.positive is None or not _keeps_labels(recipe):
        return classes
    return np.array(labels.values[:: 1 if labels.positive == labels.classes[1] else -1])


def _support_vectors(
    recipe: Recipe, machine: Predictor
) -> tuple[list[str], Floats, Indices, Floats]:
    """The vectors as text, their coefficients, how many each class has, and the intercepts."""
    if recipe.precomputed:
        serials = recipe.points or range(1, recipe.width + 1)
        vectors = [f"0:{serials[row]}" for row in machine.support]
    else:
        vectors = _rows(machine.support_vectors, recipe.index_base)
    return vectors, machine.coefficients, machine.support_counts, machine.b


def _weights(recipe: Recipe, machine: Predictor) -> tuple[list[str], Floats, Indices, Floats]:
    """Likewise, with each w as its subproblem's one vector, in the units of the raw data."""
    assert machine.weights is not None
    w, b = machine.weights, machine.b
    if scaling := recipe.scaling:
        features = np.array(scaling.features, dtype=np.intp)
        raw = dense(narrowed(w, features)) / scaling.sizes
        w, b = widened(raw, features, w.shape[1]), b - raw @ np.array(scaling.centres)
    # The w of a pair counts as a vector of its earlier class, with u = 1 against the later.
    earlier, later = np.array([(0, 1)] if machine.classes is None else machine.sides).T
    coefficients = np.zeros((len(machine.coefficients), len(b)))
    coefficients[later - 1, np.arange(len(b))] = 1
    counts = np.bincount(earlier, minlength=len(machine.support_counts))
    return _rows(w, recipe.index_base), coefficients, counts, b


def _rows(matrix: Matrix, base: int) -> list[str]:
    rows = sparse.csr_array(matrix).sorted_indices()
    pairs = zip((rows.indices + base).tolist(), rows.data.tolist(), strict=True)
    cells = [f"{index}:{value!r}" for index, value in pairs]
    return [" ".join(cells[start:stop]) for start, stop in itertools.pairwise(rows.indptr)]


def _numbers(values: Iterable[Any]) -> str:
    return " ".join(repr(float(value) + 0.0).removesuffix(".0") for value in values)
