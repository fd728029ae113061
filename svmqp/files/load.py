"""From a file or a built-in name to a `Dataset`."""

from __future__ import annotations

import contextlib
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from svmqp.core import validation
from svmqp.core.arrays import Matrix, dense
from svmqp.core.dataset import Dataset, label_name, sorted_labels
from svmqp.core.errors import InputError, Notice
from svmqp.core.kernels import Kernel, Precomputed
from svmqp.files.builtin import BUILT_IN
from svmqp.files.read import read_table
from svmqp.files.table import Missing

Scale: TypeAlias = Literal["none", "standard", "range"]

#: Scaling shifts every column, which makes sparse data dense. This many cells is 4 GB.
_MAX_DENSE_CELLS = 500_000_000


def load(
    source: str | os.PathLike[str],
    *,
    kernel: Kernel | None = None,
    label: str | int | None = None,
    positive: str | float | None = None,
    drop: Sequence[str | int] = (),
    missing: Missing = "error",
    scale: Scale = "none",
) -> Dataset:
    """Read a delimited or LIBSVM file, compressed or not, or a built-in data set.

    Two classes are coded as ±1, and their names kept in `class_names`. Anything else that is done
    to the data is reported as a `Notice`.

    Parameters
    ----------
    source : path or str
        A file, "-" for standard input, or one of "paper-separable", "paper-nonseparable",
        "breast-cancer", "iris", "wine" and "diabetes".
    kernel : optional
        As for `Dataset`. With `Precomputed()`, the file holds the kernel matrix.
    label : str or int, optional
        The label's column, by name or by position from 1. The default is the last.
    positive : str or float, optional
        The class to code as +1, against all the others.
    drop : sequence of str or int
        Columns to leave out.
    missing : {"error", "drop", "mean"}
        Whether a missing cell is an error, drops its row, or takes its column's mean.
    scale : {"none", "standard", "range"}
        Bring each column to mean 0 and variance 1, or to [−1, 1].
    """
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"source is {type(source).__name__}; give a path, or use svmqp.Dataset.")
    validation.choice("scale", scale, get_args(Scale))
    precomputed = isinstance(kernel, Precomputed)
    if precomputed and scale != "none":
        raise InputError(f"scale is {scale!r}, but a kernel matrix has no features; leave it out.")
    built_in = BUILT_IN.get(os.fspath(source).replace("_", "-"))
    if built_in and not Path(source).is_file():
        if label is not None or drop:
            raise InputError(f"{source} is built in, with its own label; leave out label and drop.")
        table = built_in()
    else:
        table = read_table(source, label=label, drop=drop, missing=missing, precomputed=precomputed)
    for notice in table.notices:
        warnings.warn(notice, Notice, stacklevel=2)
    y, names = (table.y, None) if positive is None else _one_against_rest(table.y, positive)
    columns = None if precomputed else table.feature_names
    data = Dataset(_scaled(table.X, scale), y, kernel, class_names=names, feature_names=columns)
    return data.signed() if data.class_names else data


def _one_against_rest(
    y: NDArray[Any], positive: str | float
) -> tuple[NDArray[Any], tuple[str, str]]:
    classes = sorted_labels(y)
    wanted = str(positive).strip()
    matches = [c for c in classes if label_name(c).casefold() == wanted.casefold()]
    with contextlib.suppress(ValueError):
        matches += [c for c in classes if c == float(wanted)]
    if not matches:
        shown = ", ".join(map(label_name, classes[:12])) + ", …" * (len(classes) > 12)
        raise InputError(f"--positive is {wanted!r}, which no row has; choose from {shown}.")
    others = [label_name(c) for c in classes if c != matches[0]]
    if not others:
        raise InputError(f"every row has the class {wanted!r}; a classifier needs rows of two.")
    rest = others[0] if len(others) == 1 else "the rest"
    return np.where(y == matches[0], 1.0, -1.0), (rest, label_name(matches[0]))


def _scaled(X: Matrix, scale: Scale) -> Matrix:
    if scale == "none":
        return X
    if X.shape[0] * X.shape[1] > _MAX_DENSE_CELLS:
        raise InputError(
            f"scaling would make {X.shape[0]:,} × {X.shape[1]:,} cells dense; use --scale none."
        )
    X = dense(X)
    X = X / np.where(X.any(axis=0), 2.0 ** np.frexp(np.abs(X).max(axis=0) / 2)[1], 1)  # no overflow
    low, high = X.min(axis=0), X.max(axis=0)
    if scale == "standard":
        centre, size = X.mean(axis=0), X.std(axis=0)
    else:
        centre, size = (low + high) / 2, (high - low) / 2
    return np.divide(X - centre, size, out=np.zeros_like(X), where=high > low)
