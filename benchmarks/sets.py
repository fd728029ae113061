"""The benchmark's data: public sets from a folder, or generated stand-ins of the same shape."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

import svmqp

#: Each set's file, rows, features, and share of non-zero entries if it is sparse.
PUBLIC = {
    "svmguide1": ("svmguide1", 3_089, 4, None),
    "spambase": ("spambase.csv.gz", 4_601, 57, None),
    "phoneme": ("phoneme.csv", 5_404, 5, None),
    "magic04": ("magic04.csv.gz", 19_020, 10, None),
    "a9a": ("a9a.gz", 32_561, 123, 0.11),
    "w8a": ("w8a.gz", 49_749, 300, 0.04),
    "pendigits": ("pendigits.gz", 7_494, 16, None),
    "abalone": ("abalone.csv", 4_177, 10, None),
    "skin": ("skin.csv.gz", 245_056, 3, None),
}


def public(name: str, folder: Path) -> tuple[str, Any, Any]:
    """The name to report, X and y. Dense sets are standardised."""
    file, rows, width, density = PUBLIC[name]
    if not (folder / file).is_file():
        return f"like {name}", *generated(rows, width, density, real=name == "abalone")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", svmqp.Notice)
        data = svmqp.load(folder / file, scale="none" if density else "standard")
    y = np.where(data.y % 2, 1.0, -1.0) if name == "pendigits" else data.y.copy()
    return name, sparse.csr_matrix(data.X, copy=True) if density else data.X.copy(), y


def generated(
    rows: int, width: int, density: float | None = None, *, real: bool = False
) -> tuple[Any, Any]:
    """Features with a linear signal, and noise that flips about one label in seven."""
    rng = np.random.default_rng(0)
    X: Any = rng.standard_normal((rows, width))
    if density:
        X = sparse.csr_matrix(rng.random((rows, width)) < density, dtype=float)
    signal = X @ rng.standard_normal(width)
    signal = (signal - signal.mean()) / signal.std() + 0.5 * rng.standard_normal(rows)
    return X, 3 * signal if real else np.where(signal > 0, 1.0, -1.0)
