"""``svmqp path``."""

from __future__ import annotations

import io
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import svmqp
from svmqp import paths
from svmqp.cli import destinations, flags, terminal
from svmqp.cli.file_flags import File, FileFlags
from svmqp.cli.flags import flag
from svmqp.core import atomic
from svmqp.files.read import to_dataset
from svmqp.paths.held_out import checked_held_out, signs_like, split

_PATH = "Path"
_FORMATS = "png", "svg", "pdf"

CostMax = Annotated[
    float | None, flag(_PATH, "Follow the classifier in C up to this value instead.", "--C-max")
]
HeldOut = Annotated[
    str | None,
    flag(_PATH, "Rows to measure the error on: a file, or a share such as 0.25.", metavar="<rows>"),
]
Seed = Annotated[int, flag(_PATH, "Chooses the share that is held out.")]
TimeLimit = Annotated[float | None, flag("Solver", "Seconds for the whole path.")]
Plot = Annotated[
    str | None, Option(metavar="<path>", help="Draw the path to a .png, .svg or .pdf file.")
]


def path(
    file: File,
    C: flags.Cost = None,
    slack: flags.Slack = "linear",
    C_max: CostMax = None,
    held_out: HeldOut = None,
    seed: Seed = 0,
    *,
    kernel: flags.KernelFlags,
    tol: flags.Tol = 1e-8,
    time_limit: TimeLimit = None,
    reading: FileFlags,
    plot: Plot = None,
    json: flags.Json = False,
) -> int:
    """Follow the regressor from ε = a down to 0, or the classifier in C."""
    if C is not None and C_max is not None:
        raise svmqp.InputError("--C is for the path in ε and --C-max for the path in C; give one.")
    if plot is not None:
        _format(plot)
        destinations.require_free(
            {"--plot": plot}, {"the data": file, "the held-out rows": held_out or file}
        )
    with terminal.progress("following the path"):
        data, held = _read(file, held_out, seed, reading, kernel)
        settings: dict[str, Any] = {
            "slack": slack,
            "held_out": held,
            "tol": tol,
            "time_limit": time_limit,
        }
        result: paths.SolutionPath
        if C_max is None:
            result = paths.epsilon_path(data, 1.0 if C is None else C, **settings)
        else:
            result = paths.cost_path(data, C_max, **settings)
    terminal.write_result(result, as_json=json)
    if plot is not None and (len(result.breakpoints) or result.status == "complete"):
        _draw(result, plot)
    return 0 if result.status == "complete" else 3


def _read(
    file: str, held_out: str | None, seed: int, reading: FileFlags, kernel: flags.KernelFlags
) -> tuple[svmqp.Dataset, Any]:
    table, recipe = reading.read(file, kernel.chosen())
    data = to_dataset(table, recipe, kernel.chosen(recipe.width)).signed()
    if held_out is None:
        return data, None
    share = _share(held_out)
    if share is not None:
        return split(data, share, seed)
    other = reading.read_held_out(held_out, recipe)
    held = checked_held_out((other.X, signs_like(other.y, table.y)), data)
    return data, held and replace(held, beyond=other.beyond)


def _share(text: str) -> float | None:
    """The number that the text spells, unless a file has that name."""
    try:
        return None if Path(text).exists() else float(text)
    except (ValueError, OSError):
        return None


def _format(plot: str) -> str:
    ending = Path(plot).suffix[1:].lower()
    if ending not in _FORMATS:
        raise svmqp.InputError(f"--plot is {plot!r}; end its name in .png, .svg or .pdf.")
    return ending


def _draw(result: paths.SolutionPath, plot: str) -> None:
    from matplotlib.figure import Figure

    from svmqp import plots

    figure = Figure((6.4, 4.4), layout="constrained")
    plots.path(result, ax=figure.subplots())
    picture = io.BytesIO()
    figure.savefig(picture, format=_format(plot), dpi=150)
    atomic.write_bytes(plot, picture.getvalue())
    terminal.say(f"svmqp: wrote {plot}")
