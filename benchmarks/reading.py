"""Reading files of one and of ten times the size, beside pandas and scikit-learn."""

from __future__ import annotations

import gzip
import tempfile
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import report
from measure import measure
from sklearn.datasets import load_svmlight_file

import svmqp


def _numbers(path: Path) -> Any:
    return pd.read_csv(path, header=None).to_numpy(float)


def _categories(path: Path) -> Any:
    frame = pd.read_csv(path, header=None, skipinitialspace=True, na_values="?").dropna()
    return pd.get_dummies(frame.iloc[:, :-1]).to_numpy(float)


#: Each file, its peer, and how the peer gets the matrix.
FILES: dict[str, tuple[str, Callable[[Path], Any]]] = {
    "spambase.csv.gz": ("pandas", _numbers),
    "skin.csv.gz": ("pandas", _numbers),
    "adult-train.csv.gz": ("pandas", _categories),
    "a9a.gz": ("scikit-learn", load_svmlight_file),
    "svmguide3": ("scikit-learn", load_svmlight_file),
}


def reading(folder: Path) -> None:
    if not all((folder / name).is_file() for name in FILES):
        report.say(f"\nReading is left out: it needs {', '.join(FILES)} in {folder}.")
        return
    report.heading("Reading")
    ratios = []
    # From version 3.1, pandas reads a large file on every core, whatever threadpoolctl allows.
    can_thread = hasattr(pd.options.mode, "max_threads")
    one_thread = pd.option_context("mode.max_threads", 1) if can_thread else nullcontext()
    with one_thread, tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "data"
        for name, (peer, read) in FILES.items():
            text = (folder / name).read_bytes()
            text = (gzip.decompress(text) if name.endswith(".gz") else text).rstrip() + b"\n"
            text = text.partition(b"\n")[2]  # so that no copy begins with a header
            for copies in (1, 10):
                path.write_bytes(text * copies)
                title = f"{name.partition('.')[0]} × {copies}, {len(text) * copies / 1e6:.1f} MB"
                ours = measure(partial(svmqp.load, path, missing="drop"))
                report.row(title, "svmqp", ours, ours)
                ratios.append(report.row(title, peer, measure(partial(read, path)), ours))
    report.mean("The peer", ratios)
