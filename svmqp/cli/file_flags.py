"""The flags that say how to read a data file."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Literal

from typer import Argument

import svmqp
from svmqp.cli.flags import flag
from svmqp.core.kernels import Kernel
from svmqp.files.load import to_dataset
from svmqp.files.read import read_like, read_training
from svmqp.files.recipe import Recipe
from svmqp.files.table import Missing, Table

_FILE = "File"
FILE_HELP = "A CSV or LIBSVM file, compressed or not; - for standard input; or a built-in name."

File = Annotated[str, Argument(help=FILE_HELP)]


@dataclass(frozen=True)
class FormatFlags:
    """How a file is written. All that a command needs if it has a recipe already."""

    def read_like(self, source: str, recipe: Recipe, missing: Missing | None = None) -> Table:
        """A file to predict: every row is kept, and labels are optional."""
        return read_like(source, recipe, missing=missing)

    def read_held_out(self, source: str, recipe: Recipe) -> Table:
        """A file to score on: it has labels, and loses incomplete rows if training did."""
        return read_like(source, recipe, held_out=True)


@dataclass(frozen=True)
class FileFlags(FormatFlags):
    """How to read a training file."""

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
        return to_dataset(*self.read(source, kernel), kernel)

    def read(self, source: str, kernel: Kernel) -> tuple[Table, Recipe]:
        return read_training(
            source,
            precomputed=isinstance(kernel, svmqp.Precomputed),
            label=self.label,
            positive=self.positive,
            drop=self.drop or (),
            missing=self.missing,
            scale=self.scale,
        )
