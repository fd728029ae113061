"""How a training file became a matrix, so that other data can be treated alike."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from itertools import pairwise
from types import UnionType
from typing import Any, Literal, NoReturn, TypeAlias, Union, get_args, get_origin, get_type_hints

import numpy as np
from scipy import sparse

from svmqp.core import limits
from svmqp.core.embedding import narrowed
from svmqp.core.errors import InputError
from svmqp.files.column import Mark, meaning, spelt
from svmqp.linalg.arrays import Floats, Matrix, dense

Missing: TypeAlias = Literal["error", "drop", "mean"]
Scale: TypeAlias = Literal["none", "standard", "range"]
Role: TypeAlias = Literal["number", "category", "label", "dropped"]

#: With more numeric labels than this, a new one is likelier a new target than a new class.
FEW_CLASSES = 20
_VERSION = 1


@dataclass(frozen=True)
class Field:
    """One column of a training table.

    A number becomes one feature, and a category one feature for each of `categories`. `means`
    has the mean of each of those, which stands in for a missing cell.
    """

    name: str | None
    role: Role
    categories: tuple[str, ...] = ()
    means: tuple[float, ...] = ()


@dataclass(frozen=True)
class Labels:
    """What the training labels were."""

    numeric: bool
    #: Each class as the file spells it, in sort order. Empty for a real-valued target.
    classes: tuple[str, ...] = ()
    #: The number that each class is, if they are numeric.
    values: tuple[float, ...] = ()
    #: The class that was coded +1, with all others −1, if one was chosen.
    positive: str | None = None

    def meanings(self, mark: Mark) -> list[float | str]:
        """What a cell must mean, whatever its spelling, to be of each class."""
        return list(self.values) or [meaning(name, mark) for name in self.classes]

    @property
    def are_few(self) -> bool:
        """Whether a label that training lacked would be a surprise."""
        return not self.numeric or self.positive is not None or 0 < len(self.values) <= FEW_CLASSES


@dataclass(frozen=True)
class FeatureScaling:
    """Each of `features` becomes (x − centre) / size. The rest were constant, and become 0."""

    method: Literal["standard", "range"]
    features: tuple[int, ...]
    centres: tuple[float, ...]
    sizes: tuple[float, ...]

    def apply(self, X: Matrix) -> Matrix:
        """X scaled. It stays sparse only if most of its features become 0."""
        features = np.array(self.features, dtype=np.int32)
        block = _dense_columns(X, features)
        # Halving first keeps the difference of two very large values finite.
        block /= 2
        block -= np.array(self.centres) / 2
        with np.errstate(over="ignore"):
            block /= self.sizes
            block *= 2
        if not np.isfinite(block).all():
            row, j = np.argwhere(~np.isfinite(block))[0]
            raise InputError(
                f"row {row + 1:,}, feature {features[j] + 1:,} overflows when it is scaled; "
                "correct the value"
            )
        if len(features) == X.shape[1]:
            return block
        if sparse.issparse(X) and 2 * len(features) < X.shape[1]:
            kept = sparse.csr_array(block)
            return sparse.csr_array((kept.data, features[kept.indices], kept.indptr), shape=X.shape)
        result = np.zeros(X.shape)
        result[:, features] = block
        return result


def fit_scaling(X: Matrix, method: Scale) -> FeatureScaling | None:
    if method == "none":
        return None
    used = np.unique(X.indices) if sparse.issparse(X) else np.arange(X.shape[1])
    block = _dense_columns(X, used)
    low, high = block.min(axis=0), block.max(axis=0)
    # A power of two changes no digit, and keeps the sums from overflowing.
    unit = 2.0 ** np.frexp(np.maximum(-low, high) / 2)[1].clip(max=1023)
    block /= unit
    low, high = low / unit, high / unit
    if method == "standard":
        centres, sizes = block.mean(axis=0) * unit, block.std(axis=0) * unit
    else:
        centres, sizes = (low + high) / 2 * unit, (high - low) / 2 * unit
    varies = (high > low) & (sizes > 0)
    return FeatureScaling(
        method,
        features=tuple(used[varies].tolist()),
        centres=tuple(centres[varies].tolist()),
        sizes=tuple(sizes[varies].tolist()),
    )


def _dense_columns(X: Matrix, features: np.ndarray) -> Floats:
    """A copy of some columns, in increasing order."""
    rows = X.shape[0]
    if not sparse.issparse(X):
        return np.asarray(X.take(features, axis=1))
    if rows * len(features) > limits.MAX_DENSE_CELLS:
        raise InputError(
            f"scaling would make {rows:,} × {len(features):,} cells dense (the limit is "
            f"{limits.MAX_DENSE_CELLS:,}); use `scale='none'`"
        )
    return dense(narrowed(X, features))


@dataclass(frozen=True)
class Recipe:
    """How a training file became a matrix of `width` columns."""

    format: Literal["table", "libsvm"]
    width: int
    labels: Labels
    #: Whether the matrix is a kernel, with a column for each training row.
    precomputed: bool = False
    #: Every column of a table, in the file's order.
    fields: tuple[Field, ...] = ()
    missing: Missing = "error"
    decimal: Mark = None
    #: The LIBSVM index of the first feature.
    index_base: int = 1
    #: For a kernel in LIBSVM text, the index that stands for each training row.
    points: tuple[int, ...] = ()
    scaling: FeatureScaling | None = None

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """A name for each column of the matrix, if the file had a header."""
        if self.precomputed or all(field.name is None for field in self.fields):
            return None
        names: list[str] = []
        for position, field in enumerate(self.fields, 1):
            stem = field.name or f"column {position}"
            names += [stem] if field.role == "number" else [f"{stem}={c}" for c in field.categories]
        return tuple(names)

    def spell(self, y: Iterable[Any]) -> list[str]:
        """Labels such as a table's `y` holds, written as the training file writes them."""
        labels = self.labels
        spellings = dict(zip(labels.values, labels.classes, strict=False))
        if labels.positive is not None:
            others = [name for name in labels.classes if name != labels.positive]
            spellings = {1.0: labels.positive, -1.0: others[0] if len(others) == 1 else "the rest"}
        return [
            str(label) if isinstance(label, str) else spellings.get(label) or spelt(label)
            for label in y
        ]

    def to_dict(self) -> dict[str, Any]:
        """The recipe in plain JSON values."""
        return {"version": _VERSION, **json.loads(json.dumps(asdict(self)))}

    @classmethod
    def from_dict(cls, stored: object) -> Recipe:
        """The inverse of `to_dict`. Raises `InputError` for anything that it could not give."""
        if not isinstance(stored, dict) or "version" not in stored:
            _refuse("the recipe has no version")
        parts = dict(stored)
        version = parts.pop("version")
        if type(version) is not int or version != _VERSION:
            raise InputError(
                f"the recipe has version {version!r:.40}, and this svmqp reads "
                f"version {_VERSION}; upgrade svmqp."
            )
        recipe: Recipe = _restore(cls, parts, "recipe")
        for fault, holds in _consistency(recipe):
            if not holds:
                _refuse(f"the recipe's {fault}")
        return recipe


def _refuse(fault: str) -> NoReturn:
    raise InputError(f"{fault}; the model is damaged, so train it again.")


def _restore(kind: Any, value: Any, path: str) -> Any:
    """A JSON value as the type that a field of the recipe is annotated with."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):  # Each union here is of one type and None.
        return None if value is None else _restore(arguments[0], value, path)
    if origin is Literal and value in arguments:
        return value
    if origin is tuple and type(value) is list:
        return tuple(_restore(arguments[0], item, f"{path}[{i}]") for i, item in enumerate(value))
    if kind in _FIELDS and type(value) is dict and value.keys() == _FIELDS[kind].keys():
        return kind(**{k: _restore(t, value[k], f"{path}.{k}") for k, t in _FIELDS[kind].items()})
    if kind is float and type(value) in (int, float) and abs(value) <= sys.float_info.max:
        return float(value)
    if kind is int and type(value) is int and 0 <= value <= limits.MAX_INDEX + 1:
        return value
    if kind in (str, bool) and type(value) is kind:
        return value
    _refuse(f"{path} cannot be {value!r:.40}")


_FIELDS = {kind: get_type_hints(kind) for kind in (Recipe, Labels, Field, FeatureScaling)}


def _consistency(recipe: Recipe) -> Iterable[tuple[str, bool]]:
    """What must hold between a recipe's parts, each with the fault if it does not."""
    fields, labels, width = recipe.fields, recipe.labels, recipe.width
    yield "width is 0", width > 0
    yield "classes repeat", len(set(labels.classes)) == len(labels.classes)
    yield "classes are missing", labels.numeric or bool(labels.classes)
    numeric_classes = labels.classes if labels.numeric else ()
    yield "classes and values differ", len(labels.values) == len(numeric_classes)
    yield "index_base is neither 0 nor 1", recipe.index_base in (0, 1)
    yield "class values are out of order", all(a < b for a, b in pairwise(labels.values))
    yield "positive class is not a class", labels.positive in (None, *labels.classes)
    if recipe.format == "table":
        yield "table has not one label", sum(field.role == "label" for field in fields) == 1
        yield "width is not that of its fields", sum(len(f.means) for f in fields) == width
        yield "names are incomplete", len({field.name is None for field in fields}) == 1
    else:
        yield "fields do not belong to LIBSVM text", not fields
    for field in fields:
        count = len(set(field.categories))
        fits = (count > 0) == (field.role == "category") and count == len(field.categories)
        yield "categories do not fit their field", fits and not (count and recipe.precomputed)
        features = 1 if field.role == "number" else count
        yield "means do not fit their field", len(field.means) == features
    numbered = recipe.precomputed and recipe.format == "libsvm"
    yield "points do not fit its width", len(recipe.points) == (width if numbered else 0)
    yield "points include 0", 0 not in recipe.points
    if scaling := recipe.scaling:
        yield "kernel matrix is scaled", not recipe.precomputed
        lengths = {len(scaling.features), len(scaling.centres), len(scaling.sizes)}
        yield "scaling has lists of different lengths", len(lengths) == 1
        ordered = all(a < b for a, b in pairwise((*scaling.features, width)))
        yield "scaled features are out of order or range", ordered
        yield "scaling has a size that is not positive", all(size > 0 for size in scaling.sizes)
