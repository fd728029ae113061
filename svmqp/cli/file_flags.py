"""The flags that say how to read a data file."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal

from typer import Argument, Context

import svmqp
from svmqp.cli import invocation
from svmqp.cli.flags import KernelFlags, flag
from svmqp.core.kernels import Kernel
from svmqp.files.read import read_like, read_training, to_dataset
from svmqp.files.recipe import Recipe
from svmqp.files.table import Table

_FILE, _FORMAT = "File", "File format (detected by default)"
FILE_HELP = "A CSV, LIBSVM, xlsx or Parquet file; - for standard input; or a built-in name."

File = Annotated[str, Argument(help=FILE_HELP)]
Drop = Annotated[list[str] | None, flag(_FILE, "Columns to leave out, with commas between.")]


@dataclass(frozen=True)
class FormatFlags:
    """How a file is written."""

    header: Annotated[
        Literal["yes", "no"] | None, flag(_FORMAT, "Whether the table begins with names.")
    ] = None
    delimiter: Annotated[
        str | None, flag(_FORMAT, "The mark between cells, or tab or space.", metavar="<mark>")
    ] = None
    decimal: Annotated[Literal[".", ","] | None, flag(_FORMAT, "The decimal mark.")] = None
    encoding: Annotated[
        str | None, flag(_FORMAT, "The text's encoding, such as cp1252.", metavar="<name>")
    ] = None
    sheet: Annotated[
        str | None, flag(_FORMAT, "A workbook's sheet, by name or position.", metavar="<name>")
    ] = None
    index_base: Annotated[
        int | None, flag(_FORMAT, "The first feature's index in LIBSVM text.", metavar="<0|1>")
    ] = None

    @property
    def _written(self) -> dict[str, Any]:
        given = {field.name: getattr(self, field.name) for field in fields(FormatFlags)}
        return given | {"header": None if self.header is None else self.header == "yes"}


@dataclass(frozen=True)
class PredictionFlags(FormatFlags):
    """How to read a file to predict."""

    label: Annotated[
        str | None, flag(_FILE, "The label's column, if it is not named or placed as in training.")
    ] = None
    drop: Drop = None
    missing: Annotated[
        Literal["error", "mean"] | None,
        flag(_FILE, "For missing cells: the training mean, if training allowed them."),
    ] = None

    def read(self, source: str, recipe: Recipe) -> Table:
        columns: dict[str, Any] = {"label": self.label, "drop": self.drop or ()}
        return read_like(source, recipe, missing=self.missing, **columns, **self._written)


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
    drop: Drop = None
    categorical: Annotated[list[str] | None, flag(_FILE, "Columns of numbers to one-hot code.")] = (
        None
    )
    missing: Annotated[
        Literal["error", "drop", "mean"], flag(_FILE, "What to do with missing cells.")
    ] = "error"
    scale: Annotated[
        Literal["none", "standard", "range"], flag(_FILE, "How to scale each feature.")
    ] = "none"

    def load(self, source: str, kernel: KernelFlags) -> svmqp.Dataset:
        table, recipe = self.read(source, kernel.chosen())
        return to_dataset(table, recipe, kernel.chosen(recipe.width))

    def read_held_out(self, source: str, recipe: Recipe) -> Table:
        """A file to score on: it has labels, and loses incomplete rows if training did."""
        return read_like(source, recipe, held_out=True, **self._written)

    def read(self, source: str, kernel: Kernel) -> tuple[Table, Recipe]:
        return read_training(
            source,
            precomputed=isinstance(kernel, svmqp.Precomputed),
            label=self.label,
            positive=self.positive,
            drop=self.drop or (),
            missing=self.missing,
            scale=self.scale,
            categorical=self.categorical or (),
            **self._written,
        )


def require_file(context: Context) -> None:
    """For a command that was given no file: refuse the flags that mean nothing without one."""
    changed = invocation.changed(context)
    for field in (*fields(KernelFlags), *fields(FileFlags)):
        if field.name in changed:
            unused = invocation.flag_name(context, field.name)
            raise svmqp.InputError(f"{unused} applies to a file; give one, or leave it out.")
