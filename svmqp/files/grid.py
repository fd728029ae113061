"""A table whose cells have been found but not yet understood."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp.core import limits
from svmqp.core.errors import InputError
from svmqp.display.words import column_title, listed, quoted
from svmqp.files.column import Column
from svmqp.files.numerals import Mark, key, spelt, squeezed
from svmqp.linalg.arrays import Indices


@dataclass(frozen=True)
class Grid:
    """Rows and columns.

    Attributes
    ----------
    names
        The name of each column, or None for each if there is no header.
    lines
        The line on which each row began.
    read
        Gives the columns at some positions. Those in its second argument keep their spellings.
    peek
        Gives some columns for a look, with no notices.
    """

    names: Sequence[str | None]
    lines: Indices
    read: Callable[[Sequence[int], Collection[int]], list[Column]]
    peek: Callable[[Sequence[int]], list[Column]]

    def __post_init__(self) -> None:
        require_cells(len(self.lines), self.width)

    @property
    def width(self) -> int:
        return len(self.names)

    @property
    def has_header(self) -> bool:
        return self.names[0] is not None

    def title(self, j: int) -> str:
        return column_title(j, self.names[j])

    def find_each(self, given: Sequence[str | int], flag: str, notices: list[str]) -> set[int]:
        """Commas part several columns, unless they are in a column's name."""
        whole = {key(name) for name in self.names if name and "," in name}
        texts = [[text] if key(text) in whole else text.split(",") for text in map(str, given)]
        return {self.find(text, flag, notices) for several in texts for text in several}

    def find(self, given: str | int, flag: str, notices: list[str]) -> int:
        """The column that a name or a position stands for. A position wins over a numeric name."""
        text, names = squeezed(str(given)), [name or "" for name in self.names]
        named = [j for j, name in enumerate(names) if text and name == text]
        named = named or [j for j, name in enumerate(names) if text and key(name) == key(text)]
        if text in map(str, range(1, self.width + 1)):
            if named and int(text) - 1 not in named:
                notices.append(
                    f"{flag} {text} was taken as a position, not as {self.title(named[0])}"
                )
            return int(text) - 1
        if not named and text in map(str, range(-self.width, 0)):
            return self.width + int(text)
        if len(named) == 1:
            return named[0]
        if named:
            positions = listed([str(j + 1) for j in named])
            raise InputError(f"{flag} {quoted(text)} names columns {positions}; give one position")
        known = f"or one of {listed([*map(quoted, names)], 12)}"
        raise InputError(
            f"{flag} {quoted(text)} is not a column; give a position from 1 to {self.width}, "
            + (known if self.has_header else "as no header was found, or say --header yes")
        )


def require_cells(rows: int, columns: int) -> None:
    if rows * columns > limits.MAX_DENSE_CELLS or columns > limits.MAX_COLUMNS:
        raise InputError(
            f"the table has {rows:,} × {columns:,} cells (the limits are {limits.MAX_DENSE_CELLS:,}"
            f" cells and {limits.MAX_COLUMNS:,} columns); use fewer, or save it as LIBSVM text"
        )


def frame_grid(frame: Any, names: Sequence[str | None], mark: Mark = None) -> Grid:
    """The grid of a DataFrame. `mark` is for numbers that it holds as text."""
    if 0 in frame.shape:
        raise InputError(f"the table has shape {frame.shape}; give at least one row and column")
    rows = np.arange(1, len(frame) + 1)

    def read(positions: Sequence[int], spelled: Collection[int]) -> list[Column]:
        chosen = zip(positions, frame.iloc[:, list(positions)].items(), strict=True)
        columns = []
        for j, (_, series) in chosen:
            try:
                columns.append(Column(j, names[j], *cells_of(series, mark), rows, mark, "row"))
            except TypeError:
                raise InputError(
                    f"{column_title(j, names[j])} holds lists or records; give each value a "
                    f"column, or leave it out with --drop {j + 1}"
                ) from None
        return columns

    return Grid(names, rows, read, lambda positions: read(positions, ()))


def cells_of(series: Any, mark: Mark) -> tuple[Any, list[str] | None]:
    """The cells and the spellings of a `Column`."""
    if series.dtype.kind in "iuf":
        plain = isinstance(series.dtype, np.dtype)
        return np.asarray(series.values if plain else series.astype(float), np.float64), None
    codes, distinct = series.factorize()
    spellings = [spelt(v, mark) if isinstance(v, float) else str(v) for v in distinct.tolist()]
    return (codes % (len(spellings) + 1)).astype(np.int32), [*spellings, ""]
