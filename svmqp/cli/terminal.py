"""Results go to standard output; progress and notices to standard error."""

from __future__ import annotations

import contextlib
import json
import math
import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from svmqp.core.errors import InputError

#: Where there is no terminal to draw a bar on, progress is a line this often, in seconds.
_LOG_EVERY = 5.0
_ARGUMENT = re.compile(r"`([a-zA-Z_]\w*)=([^`]+)`")


class OutputError(Exception):
    """Standard output cannot be written to."""


def with_flags(message: str) -> str:
    """The library names its arguments in backticks, as `missing='drop'`. Show them as flags."""
    return _ARGUMENT.sub(_as_flag, message)


def _as_flag(argument: re.Match[str]) -> str:
    flag, value = "--" + argument[1].replace("_", "-"), argument[2]
    if value in {"...", "True"}:
        return flag
    if re.fullmatch(r"'[\w.+-]+'", value):  # the shell needs no quotes round a word
        value = value[1:-1]
    return f"{flag} {value}"


def write(text: str) -> None:
    if sys.stdout is None:
        raise InputError("standard output is closed; send it to a file, or to /dev/null.")
    try:
        sys.stdout.write(text + "\n")
        sys.stdout.flush()
    except OSError as error:
        raise OutputError(f"cannot write the output: {error.strerror}.") from error


def write_json(value: Any) -> None:
    write(json.dumps(_plain(value), indent=2, allow_nan=False))


def say(line: str) -> None:
    """A line that cannot be shown changes neither the result nor the exit code."""
    if sys.stderr is None:
        return
    try:
        sys.stderr.write(" ".join(with_flags(line).split()) + "\n")
    except OSError:  # Python would try to flush it again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


@contextlib.contextmanager
def progress(first: str) -> Iterator[Callable[[int, int, str], None]]:
    """A callback that takes the steps done, the steps in all, and what comes next."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield _logger()
        return
    from rich import progress as bar
    from rich.console import Console

    columns = bar.SpinnerColumn(), bar.BarColumn(), bar.TimeElapsedColumn()
    text = bar.TextColumn("{task.description}", markup=False)
    with bar.Progress(*columns, text, console=Console(stderr=True), transient=True) as display:
        task = display.add_task(first, total=None)
        yield lambda done, total, text: display.update(
            task, completed=done, total=total, description=text
        )


def _logger() -> Callable[[int, int, str], None]:
    last = time.monotonic()

    def log(done: int, total: int, text: str) -> None:
        nonlocal last
        if time.monotonic() - last >= _LOG_EVERY:
            last = time.monotonic()
            say(f"svmqp: {done} of {total} done; {text}")

    return log


def _plain(value: Any) -> Any:
    """JSON has no infinity or NaN: they become null."""
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
