"""Convert the cells of delimited text, with pandas."""

from __future__ import annotations

import re
import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from svmqp.core.errors import InputError
from svmqp.display.words import quoted
from svmqp.files.column import Column
from svmqp.files.grid import Grid, cells_of
from svmqp.files.layout import Layout, blank, misfit
from svmqp.files.numerals import MISSING, Mark, decimal_mark
from svmqp.files.records import Records

#: A label with more different cells than this in the sample is a target, whose spelling is moot.
_FEW_SPELLINGS = 100
_PLAIN = {mark: re.compile(rf"[-+]?+[\d{mark}]++(?:[eE][-+]?+\d++)?+") for mark in ".,"}
_EITHER_MARK = re.compile(r" *[-+]?[1-9]\d{0,2}[.,]\d{3} *")


def text_grid(
    records: Records, layout: Layout, given: Mark, usual: Mark, notices: list[str]
) -> Grid:
    """The decimal mark is `given`, or else the one that the text shows, or else `usual`."""
    if (usual, records.separator) in {(",", ","), (".", ";")}:
        usual = None  # The file was saved under other conventions than that one.
    reader = _Reader(records, layout, given, usual, notices)
    peek = partial(replace(reader, notices=[]).read, spelled=())
    return Grid(layout.names, records.lines[layout.body], reader.read, peek)


@dataclass(frozen=True)
class _Reader:
    records: Records
    layout: Layout
    given: Mark
    usual: Mark
    notices: list[str]

    def read(self, positions: Sequence[int], spelled: Collection[int]) -> list[Column]:
        sample = dict.fromkeys(cells[j] for cells in self.layout.sample for j in positions)
        mark = self.given or decimal_mark(sample)
        columns = self._columns(positions, spelled, mark or self.usual)
        if mark is None:
            later = chain.from_iterable(column.spellings or () for column in columns)
            mark = decimal_mark({*sample, *later})
            if mark and mark != (self.usual or "."):
                columns = self._columns(positions, spelled, mark)
        if not self.given:
            self._note_mark(mark, sample)
        return [replace(column, mark=mark or self.usual) for column in columns]

    def _columns(
        self, positions: Sequence[int], spelled: Collection[int], mark: Mark
    ) -> list[Column]:
        """pandas converts the columns of plain numbers, and gives each other's distinct cells."""
        layout = self.layout
        beyond = range(len(layout.names), layout.length)
        as_text = {*beyond, *(j for j in positions if self._is_text(j, j in spelled, mark))}
        series = self._series([*positions, *beyond], as_text, mark)
        if surprises := [
            j for j in positions if j not in as_text and series[j].dtype.kind not in "iuf"
        ]:
            series |= self._series(surprises, surprises, mark)
        for j in beyond:
            codes, cells = cells_of(series[j], mark)
            for row in np.flatnonzero(~np.take([*map(blank, cells or ())], codes))[:1]:
                raise misfit(self.records, layout.body[row], len(layout.names))
        lines = self.records.lines[layout.body]
        return [
            Column(j, layout.names[j], *cells_of(series.pop(j), mark), lines, mark)
            for j in positions
        ]

    def _is_text(self, j: int, spelled: bool, mark: Mark) -> bool:
        cells = {row[j].strip() for row in self.layout.sample} - MISSING
        if spelled and len(cells) <= _FEW_SPELLINGS:
            return True
        return not all(map(_PLAIN[mark or "."].fullmatch, cells))

    def _series(self, positions: list[int], as_text: Collection[int], mark: Mark) -> dict[int, Any]:
        records, layout = self.records, self.layout
        texts = {j: object for j in positions if j in as_text}
        try:
            frame = _read_csv(
                records.stream(layout.body, layout.length),
                sep=records.separator,
                quotechar=records.quote,
                skipinitialspace=True,
                skip_blank_lines=False,
                decimal="," if mark == "," else ".",
                usecols=None if len(positions) == layout.length else positions,
                nrows=len(layout.body),
                dtype=texts or None,
                na_values=MISSING,
            )
        except (ValueError, OverflowError) as error:
            if "Calling read(nbytes)" in str(error):  # how pandas 2 reports Ctrl-C
                raise KeyboardInterrupt from None
            raise InputError(
                f"the cells cannot be read ({quoted(str(error).strip(), 80)}); "
                "check the quotes and the --delimiter"
            ) from None
        return dict(frame.items())

    def _note_mark(self, shown: Mark, sample: Collection[str]) -> None:
        if shown == "," != self.usual:
            self.notices.append("numbers were read with a decimal comma, so 1,5 is one and a half")
        elif shown is None and (self.usual == "," or self.records.separator in ";\t"):
            taken, other = ("comma", ".") if self.usual == "," else ("point", ",")
            if cell := next(filter(_EITHER_MARK.fullmatch, sample), None):
                self.notices.append(
                    f"{quoted(cell.strip())} was read with the {taken} as the decimal mark; "
                    f"otherwise use --decimal {other}"
                )


def _read_csv(text: Any, **options: Any) -> Any:
    """pandas' reader, with every number correctly rounded."""
    import pandas as pd

    if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1):
        options["float_precision"] = "round_trip"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        return pd.read_csv(text, header=None, keep_default_na=False, engine="c", **options)
