"""From columns to a matrix: missing cells and one-hot coding."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.core import limits
from svmqp.core.errors import InputError
from svmqp.display.words import plural, quoted
from svmqp.files.column import Column
from svmqp.files.recipe import Field
from svmqp.files.table import Missing
from svmqp.linalg.arrays import Floats, Mask

#: In place of the index of a category.
MISSING_CODE, UNSEEN_CODE = -1, -2


def complete(
    columns: list[Column], missing: Missing, remedy: str, notices: list[str]
) -> list[Column]:
    """The columns under a policy for missing cells. Under "mean" their gaps remain to be filled."""
    gappy = [column for column in columns if column.missing.any()]
    if not gappy:
        return columns
    incomplete: Mask = np.zeros(len(gappy[0].cells), np.bool_)
    for column in gappy:
        incomplete |= column.missing
    row, counts = int(incomplete.argmax()), [int(column.missing.sum()) for column in gappy]
    first = next(column for column in gappy if column.missing[row])
    extent = f"{plural(sum(counts), 'missing cell')} in {plural(int(incomplete.sum()), 'row')}"
    if missing == "error":
        raise first.error(row, f"is missing ({extent}); use {remedy}")
    if missing == "mean":
        notices.append(f"filled {extent} with training means, the first on {first.place(row)}")
        return columns
    if incomplete.all():
        worst = gappy[int(np.argmax(counts))]
        raise InputError(
            f"every row has a missing cell, most often in {worst.title}; "
            f"use --missing mean{worst.remedy}"
        )
    notices.append(
        f"dropped {incomplete.sum():,} of {len(incomplete):,} rows for missing cells, "
        f"the first on {first.place(row)}"
    )
    return [column.select(~incomplete) for column in columns]


def require_labels(column: Column) -> None:
    if column.missing.any():
        fault = "is a missing label, which no mean can replace; use --missing drop"
        raise column.error(int(column.missing.argmax()), fault)


def encode(columns: list[Column], fields: list[Field], values: Sequence[NDArray[Any]]) -> Floats:
    """Numbers and the indices of categories side by side, with the gaps filled."""
    widths = [len(field.means) for field in fields]
    rows = len(values[0])
    if rows * sum(widths) > limits.MAX_DENSE_CELLS:
        widest = columns[int(np.argmax(widths))]
        raise InputError(
            f"one-hot coding would make {rows:,} × {sum(widths):,} cells (the limit is "
            f"{limits.MAX_DENSE_CELLS:,}), most for {widest.title} with values such as "
            f"{quoted(widest.text(0))}; use fewer rows or categories{widest.remedy}"
        )
    X = np.zeros((rows, sum(widths)))
    starts = np.cumsum([0, *widths[:-1]]).tolist()
    # A band of rows at a time stays in the cache while every column is written.
    for band in (slice(top, top + 4096) for top in range(0, rows, 4096)):
        for start, field, column in zip(starts, fields, values, strict=True):
            block, cells = X[band, start : start + len(field.means)], column[band]
            if field.categories:
                known = np.flatnonzero(cells >= 0)
                block[known, cells[known]] = 1
                block[cells == MISSING_CODE] = field.means
            else:
                block[:, 0] = np.where(np.isnan(cells), field.means[0], cells)
    return X
