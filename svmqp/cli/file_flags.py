"""The flags that say how to read a data file."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Literal

from typer import Argument

import svmqp
from svmqp.cli.flags import flag
from svmqp.core.kernels import Kernel

_FILE = "File"
FILE_HELP = "A CSV or LIBSVM file, compressed or not; - for standard input; or a built-in name."

File = Annotated[str, Argument(help=FILE_HELP)]


@dataclass(frozen=True)
class FileFlags:
    label: Annotated[
        str | None,
        flag(_FILE, "The label's column, by name or position from 1: the last by default."),
    ] = None
    positive: Annotated[
        str | None, flag(_FILE, "The class that is +1, against all the others.")
    ] = None
    drop: Annotated[list[str] | None, flag(_FILE, "A column to leave out; may be repeated.")] = None
    missing: Annotated[
        Literal["error", "drop", "mean"], flag(_FILE, "What to do with missing cells.")
    ] = "error"
    scale: Annotated[
        Literal["none", "standard", "range"], flag(_FILE, "How to scale each feature.")
    ] = "none"

    def load(self, source: str, kernel: Kernel) -> svmqp.Dataset:
        return svmqp.load(
            source,
            kernel=kernel,
            label=self.label,
            positive=self.positive,
            drop=self.drop or (),
            missing=self.missing,
            scale=self.scale,
        )
