"""Read a data file of either format."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import get_args

from svmqp.core.errors import InputError
from svmqp.files.delimited import read_delimited
from svmqp.files.libsvm import is_libsvm, read_libsvm
from svmqp.files.table import Missing, Table
from svmqp.files.text import read_lines


def read_table(
    path: str | os.PathLike[str],
    *,
    label: str | int | None = None,
    drop: Sequence[str | int] = (),
    missing: Missing = "error",
    precomputed: bool = False,
) -> Table:
    """Read delimited or LIBSVM text. The content, not the name, tells format and compression.

    Parameters
    ----------
    path
        The file, or ``"-"`` for standard input.
    label
        The label's column: a name in any letter case, or a position from 1. The default is the
        last column that is not dropped.
    drop
        Columns to leave out, given in the same way.
    missing
        Whether a missing cell is an error, drops its row, or takes its column's mean.
    precomputed
        Whether the file holds a kernel matrix, which is returned dense and square.

    Raises
    ------
    InputError
        With one line that names the file, the place, the value and the remedy.
    """
    if missing not in get_args(Missing):
        raise InputError(f"--missing must be error, drop or mean, not {missing!r}")
    if isinstance(drop, str | int):
        drop = [drop]
    path = os.fspath(path)
    name = "standard input" if path == "-" else path if path.isprintable() and path else repr(path)
    notices: list[str] = []
    try:
        lines = read_lines(path, notices)
        if not is_libsvm(lines):
            return read_delimited(
                lines, notices, label=label, drop=drop, missing=missing, precomputed=precomputed
            )
        if label is not None or drop:
            raise InputError("LIBSVM text has no columns to choose; leave out --label and --drop")
        return read_libsvm(lines, notices, precomputed=precomputed)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except MemoryError:
        raise InputError(f"{name}: there is not enough memory to read it; use fewer rows") from None
