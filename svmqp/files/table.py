"""What the readers are asked (`Reading`), what they find (`Grid`) and give (`Table`)."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

from numpy.typing import NDArray

from svmqp.core import limits, validation
from svmqp.core.errors import InputError
from svmqp.display.words import column_title, listed, quoted
from svmqp.files.column import Column, Mark, folded, squeezed
from svmqp.files.recipe import Missing, Recipe, Scale
from svmqp.linalg.arrays import Floats, Matrix

_DELIMITER_NAMES = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_DELIMITERS = frozenset("\t !$%&*,/:;=@\\^_`|~")


@dataclass(frozen=True, kw_only=True)
class Reading:
    """One reading of one file: the arguments of `load`, and the notices so far."""

    #: How the training file was read, or None if this is the training file.
    recipe: Recipe | None = None
    #: Training and held-out files must have labels, and only they may lose incomplete rows.
    needs_labels: bool = True
    notices: list[str] = field(default_factory=list)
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

    def notice(self, text: str) -> None:
        if text not in self.notices:
            self.notices.append(text)

    def refuse(self, kind: str, names: Iterable[str]) -> None:
        """Refuse the arguments that this kind of file has no use for, if any was given."""
        for name in names:
            if _as_list(getattr(self, name)):
                raise InputError(f"{kind} has no use for `{name}=...`; leave it out")


@dataclass(frozen=True)
class Grid:
    """A table whose columns have been found, but not yet converted."""

    #: The name of each column, or None for each if there is no header.
    names: Sequence[str | None]
    #: Gives the columns at some positions. Those in its second argument keep their spellings.
    read: Callable[[Sequence[int], Collection[int]], list[Column]]
    #: Whether the header is one cell short, which is how R marks a first column of row names.
    has_row_names: bool = False
    in_memory: bool = False

    @property
    def width(self) -> int:
        return len(self.names)

    def title(self, position: int) -> str:
        return column_title(position, self.names[position])

    def find_all(self, reading: Reading, argument: str) -> set[int]:
        """The columns that an argument names. Commas separate them, unless they are in a name."""
        found: set[int] = set()
        for text in map(str, _as_list(getattr(reading, argument))):
            parts = [text] if self._named(text) else text.split(",")
            found.update(self.find(part, reading, argument) for part in parts)
        return found

    def find(self, given: str | int, reading: Reading, argument: str) -> int:
        """The column that a name or a position stands for. A position wins over a numeric name."""
        text = squeezed(str(given))
        named = self._named(text)
        if text in map(str, range(1, self.width + 1)):
            if named and int(text) - 1 not in named:
                other = self.title(named[0])
                reading.notice(f"`{argument}={text}` was taken as a position, not as {other}")
            return int(text) - 1
        if len(named) == 1:
            return named[0]
        subject = f"`{argument}=...` {quoted(text)}"
        if named:
            positions = listed([str(j + 1) for j in named])
            raise InputError(f"{subject} names columns {positions}; give one position")
        if text in map(str, range(-self.width, 0)):
            return self.width + int(text)
        names = listed([quoted(name) for name in self.names if name], 12)
        other = f"or one of {names}" if names else "as no header was found, or `header=True`"
        raise InputError(
            f"{subject} is not a column; give a position from 1 to {self.width}, {other}"
        )

    def _named(self, text: str) -> list[int]:
        loosely = [j for j, name in enumerate(self.names) if name and folded(name) == folded(text)]
        return [j for j in loosely if self.names[j] == text] or loosely


@dataclass(frozen=True)
class Table:
    """The features and labels of a file."""

    #: Float64, with the recipe's width: a ``csr_array`` for LIBSVM features, otherwise dense.
    X: Matrix
    #: ±1 if a positive class was chosen, else numbers or strings as in training. None if absent.
    y: NDArray[Any] | None
    #: Each row's sum of squares of the LIBSVM features that `X` has no column for, if there are
    #: any. An RBF kernel's values for the row are multiplied by exp(−γ · beyond).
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
