"""How a training file became a matrix, so that other data can be treated alike."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Any, Literal, NoReturn, TypeAlias, get_args

from svmqp.core import limits
from svmqp.core.errors import InputError
from svmqp.files.numerals import spelt
from svmqp.files.scaling import Scaling
from svmqp.files.table import Missing

Role: TypeAlias = Literal["number", "category", "label", "dropped"]

_VERSION = 1
_LARGEST = 1.7976931348623157e308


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
    """What the training labels were.

    Attributes
    ----------
    numeric
        Whether they were all numbers.
    classes
        Each class as the file spells it, in sort order. Empty for a real-valued target.
    values
        The number that each class is, if they are numeric.
    positive
        The class that was coded +1, with all others −1, if one was chosen.
    """

    numeric: bool
    classes: tuple[str, ...] = ()
    values: tuple[float, ...] = ()
    positive: str | None = None


@dataclass(frozen=True)
class Recipe:
    """How a training file became a matrix.

    Attributes
    ----------
    format
        "libsvm", or "table" for anything with columns.
    width
        The number of columns of the matrix.
    labels
        The classes and their spellings.
    precomputed
        Whether the matrix is a kernel, with a column for each training row.
    fields
        Every column of a table, in the file's order.
    missing
        What was done about missing cells.
    decimal
        A table's decimal mark, if it showed one.
    index_base
        The LIBSVM index of the first feature.
    points
        For a kernel in LIBSVM text, the index that stands for each training row.
    scaling
        What was done to the features last.
    """

    format: Literal["table", "libsvm"]
    width: int
    labels: Labels
    precomputed: bool = False
    fields: tuple[Field, ...] = ()
    missing: Missing = "error"
    decimal: Literal[".", ","] | None = None
    index_base: int = 1
    points: tuple[int, ...] = ()
    scaling: Scaling | None = None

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
        return {"version": _VERSION, **_plain(asdict(self))}

    @classmethod
    def from_dict(cls, stored: object) -> Recipe:
        """The inverse of `to_dict`. Raises `InputError` for anything that it could not give."""
        if isinstance(stored, dict) and stored.get("version", _VERSION) != _VERSION:
            raise InputError(
                f"the recipe has version {stored['version']!r:.40}, and this svmqp reads "
                f"version {_VERSION}; upgrade svmqp."
            )
        recipe: Recipe = _RECIPE("recipe", stored)
        for fault, holds in _consistency(recipe):
            if not holds:
                _refuse(f"the recipe's {fault}")
        return recipe


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, tuple) else value


def _refuse(fault: str) -> NoReturn:
    raise InputError(f"{fault}; the model is damaged, so train it again.")


def _scalar(kind: str, test: Any, convert: Any = lambda value: value) -> Any:
    def read(path: str, value: Any) -> Any:
        if not test(value):
            _refuse(f"{path} is {value!r:.40}, not {kind}")
        return convert(value)

    return read


def _one_of(*allowed: Any) -> Any:
    kind = " or ".join(map(repr, allowed))
    return _scalar(kind, lambda v: any(type(v) is type(a) and v == a for a in allowed))


def _optional(read: Any) -> Any:
    return lambda path, value: None if value is None else read(path, value)


def _list(item: Any) -> Any:
    whole = _scalar("a list", lambda value: type(value) is list)
    return lambda path, value: tuple(
        item(f"{path}[{i}]", entry) for i, entry in enumerate(whole(path, value))
    )


def _record(build: Any, **parts: Any) -> Any:
    kind = f"an object with the keys {', '.join(parts)}"
    whole = _scalar(kind, lambda value: type(value) is dict and value.keys() == parts.keys())

    def read(path: str, value: Any) -> Any:
        whole(path, value)
        return build(**{key: part(f"{path}.{key}", value[key]) for key, part in parts.items()})

    return read


_TEXT = _scalar("text", lambda v: type(v) is str)
_REAL = _scalar("a finite number", lambda v: type(v) in (int, float) and abs(v) <= _LARGEST, float)
_INDEX = _scalar("an index", lambda v: type(v) is int and 0 <= v <= limits.MAX_INDEX + 1)
_FLAG = _one_of(True, False)
_RECIPE = _record(
    lambda version, **parts: Recipe(**parts),
    version=_one_of(_VERSION),
    format=_one_of("table", "libsvm"),
    width=_INDEX,
    labels=_record(
        Labels, numeric=_FLAG, classes=_list(_TEXT), values=_list(_REAL), positive=_optional(_TEXT)
    ),
    precomputed=_FLAG,
    fields=_list(
        _record(
            Field,
            name=_optional(_TEXT),
            role=_one_of(*get_args(Role)),
            categories=_list(_TEXT),
            means=_list(_REAL),
        )
    ),
    missing=_one_of(*get_args(Missing)),
    decimal=_one_of(".", ",", None),
    index_base=_one_of(0, 1),
    points=_list(_INDEX),
    scaling=_optional(
        _record(
            Scaling,
            method=_one_of("standard", "range"),
            features=_list(_INDEX),
            centres=_list(_REAL),
            sizes=_list(_REAL),
        )
    ),
)


def _consistency(recipe: Recipe) -> Iterable[tuple[str, bool]]:
    """What must hold between a recipe's parts, each with the fault if it does not."""
    fields, labels, width = recipe.fields, recipe.labels, recipe.width
    yield "width is 0", width > 0
    yield "classes repeat", len(set(labels.classes)) == len(labels.classes)
    yield "classes are missing", labels.numeric or bool(labels.classes)
    yield "classes and values differ", len(labels.values) == len(labels.classes) * labels.numeric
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
        yield "means do not fit their field", len(field.means) == count + (field.role == "number")
    numbered = recipe.precomputed and recipe.format == "libsvm"
    yield "points do not fit its width", len(recipe.points) == width * numbered
    yield "points include 0", 0 not in recipe.points
    if scaling := recipe.scaling:
        yield "kernel matrix is scaled", not recipe.precomputed
        lengths = {len(scaling.features), len(scaling.centres), len(scaling.sizes)}
        yield "scaling has lists of different lengths", len(lengths) == 1
        ordered = all(a < b for a, b in pairwise((*scaling.features, width)))
        yield "scaled features are out of order or range", ordered
        yield "scaling has a size that is not positive", all(size > 0 for size in scaling.sizes)
