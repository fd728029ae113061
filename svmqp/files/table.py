"""What the readers are asked (`ReadOptions`), what they find (`Grid`) and give (`Table`)."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

from numpy.typing import NDArray

from svmqp.core import limits, validation
from svmqp.core.errors import InputError
from svmqp.display.words import column_title, listed, quoted
from svmqp.files.column import Column, Mark, folded, squeezed
from svmqp.files.scaling import Scale
from svmqp.linalg.arrays import Floats, Matrix

Missing: TypeAlias = Literal["error", "drop", "mean"]

_DELIMITER_NAMES = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_DELIMITERS = frozenset("\t !$%&*,/:;=@\\^_`|~")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The arguments of `load`."""

    precomputed: bool = False
    label: str | int | None = None
    positive: str | float | None = None
    drop: Any = ()
    categorical: Any = ()
    missing: Missing = "error"
    scale: Scale = "none"
    header: bool | None = None
    delimiter: str | None = None
    decimal: Mark = None
    encoding: str | None = None
    sheet: str | int | None = None
    index_base: int | None = None

    def __post_init__(self) -> None:
        validation.choice("scale", self.scale, get_args(Scale))
        validation.choice("missing", self.missing, get_args(Missing))
        if self.precomputed and self.scale != "none":
            raise InputError("a kernel matrix has no features to scale; leave out `scale=...`.")
        if not isinstance(self.header, bool | None):
            raise InputError(f"header is {self.header!r}; give True, False or None.")
        if self.decimal not in (".", ",", None):
            raise InputError(f"`decimal=...` is {self.decimal!r}; give '.' or ','.")
        if self.index_base not in (0, 1, None):
            raise InputError(f"`index_base=...` is {self.index_base!r}; give 0 or 1.")
        if self.separator is not None and self.separator not in _DELIMITERS:
            raise InputError(
                f"`delimiter=...` is {self.delimiter!r}; give tab, space or one mark such as ';'."
            )
        try:
            "1".encode("utf-8" if self.encoding is None else self.encoding)
        except (LookupError, TypeError, ValueError):
            raise InputError(
                f"`encoding=...` is {self.encoding!r}; give a name such as utf-8 or cp1252."
            ) from None

    @property
    def separator(self) -> str | None:
        """The character that `delimiter` stands for."""
        if self.delimiter is None:
            return None
        return _DELIMITER_NAMES.get(str(self.delimiter).lower(), str(self.delimiter))

    def refuse(self, kind: str, names: Iterable[str]) -> None:
        """Refuse the arguments that this kind of file has no use for, if any was given."""
        for name in names:
            if _as_list(getattr(self, name)):
                raise InputError(f"{kind} has no use for `{name}=...`; leave it out")


@dataclass(frozen=True)
class Grid:
    """A table whose columns have been found, but not yet converted.

    Attributes
    ----------
    names
        The name of each column, or None for each if there is no header.
    read
        Gives the columns at some positions. Those in its second argument keep their spellings,
        even if they hold numbers.
    has_row_names
        Whether the header is one cell short, which is how R marks a first column of row names.
    in_memory
        Whether this is an array or a DataFrame, and not a file.
    """

    names: Sequence[str | None]
    read: Callable[[Sequence[int], Collection[int]], list[Column]]
    has_row_names: bool = False
    in_memory: bool = False

    @property
    def width(self) -> int:
        return len(self.names)

    @property
    def has_header(self) -> bool:
        return self.names[0] is not None

    def title(self, position: int) -> str:
        return column_title(position, self.names[position])

    def find_all(self, given: Any, argument: str, notices: list[str]) -> set[int]:
        """`find`, for one column or several. Commas part columns, unless they are in a name."""
        with_commas = {folded(name) for name in self.names if name and "," in name}
        found: set[int] = set()
        for text in map(str, _as_list(given)):
            parts = [text] if folded(text) in with_commas else text.split(",")
            found.update(self.find(part, argument, notices) for part in parts)
        return found

    def find(self, given: str | int, argument: str, notices: list[str]) -> int:
        """The column that a name or a position stands for. A position wins over a numeric name."""
        text, names = squeezed(str(given)), [name or "" for name in self.names]
        named = [j for j, name in enumerate(names) if text and name == text]
        named = named or [
            j for j, name in enumerate(names) if text and folded(name) == folded(text)
        ]
        if text in map(str, range(1, self.width + 1)):
            if named and int(text) - 1 not in named:
                other = self.title(named[0])
                notices.append(f"`{argument}={text}` was taken as a position, not as {other}")
            return int(text) - 1
        if not named and text in map(str, range(-self.width, 0)):
            return self.width + int(text)
        if len(named) == 1:
            return named[0]
        subject = f"`{argument}=...` {quoted(text)}"
        if named:
            positions = listed([str(j + 1) for j in named])
            raise InputError(f"{subject} names columns {positions}; give one position")
        remedy = f"give a position from 1 to {self.width}, as no header was found, or `header=True`"
        if self.has_header:
            known = listed([*map(quoted, names)], 12)
            remedy = f"give a position from 1 to {self.width}, or one of {known}"
        raise InputError(f"{subject} is not a column; {remedy}")


@dataclass(frozen=True)
class Table:
    """The features and labels of a file.

    Attributes
    ----------
    X
        Float64, with the recipe's width: a ``csr_array`` for LIBSVM features, otherwise dense.
    y
        ±1 if a positive class was chosen; otherwise float64 if the training labels are numbers;
        otherwise strings, with one spelling for each class. None if the file has no labels.
    beyond
        For each row, the sum of squares of its LIBSVM features that `X` has no column for, or
        None if there are none. They add to its squared distance from every training row, so an
        RBF kernel's values for the row are multiplied by exp(−γ · beyond).
    """

    X: Matrix
    y: NDArray[Any] | None
    beyond: Floats | None = None


def require_cells(rows: int, columns: int) -> None:
    if rows * columns > limits.MAX_DENSE_CELLS or columns > limits.MAX_COLUMNS:
        raise InputError(
            f"the table has {rows:,} × {columns:,} cells (the limits are {limits.MAX_DENSE_CELLS:,}"
            f" cells and {limits.MAX_COLUMNS:,} columns); use fewer, or save it as LIBSVM text"
        )


def _as_list(given: Any) -> list[Any]:
    if given is None:
        return []
    return [*given] if isinstance(given, Iterable) and not isinstance(given, str) else [given]
