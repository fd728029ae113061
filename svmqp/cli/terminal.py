"""Results go to standard output; progress and notices to standard error."""

from __future__ import annotations

import contextlib
import ctypes
import io
import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TextIO

from svmqp.core.errors import InputError
from svmqp.display.plain import strict_json
from svmqp.display.summary import Summary

#: Where there is no terminal to draw a bar on, progress is a line this often, in seconds.
_LOG_EVERY = 5.0
_ARGUMENT = r"`(?P<name>[a-zA-Z_]\w*)=(?P<value>[^`]+)`"
#: Messages put the user's own words in quotes. An apostrophe or a prime does not open one.
_QUOTATION = r"""(?<![\w'])(?P<quote>['"])(?:\\.|(?!(?P=quote))[^\\\n])*(?P=quote)(?!\w)|“[^”]*”"""
_ARGUMENT_OR_QUOTATION = re.compile(f"{_ARGUMENT}|{_QUOTATION}")
#: The arguments whose values are spelt differently on the command line.
_RESPELT = {
    "`header=True`": "--header yes",
    "`header=False`": "--header no",
    "`kernel=Precomputed()`": "--kernel precomputed",
}
#: The keys of a result under which the text is svmqp's own, and not the user's data.
_MESSAGES = {"reason", "notes", "conclusion", "left_out"}


class OutputError(Exception):
    """Standard output cannot be written to."""


def use_lossless_streams() -> None:
    """Make sure that no character is dropped from the output.

    A file or a pipe gets UTF-8, where Windows would use a code page that lacks most scripts.
    A terminal keeps its encoding, and shows an escape such as \\u732b for what that lacks.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    if isinstance(sys.stderr, io.TextIOWrapper):
        sys.stderr.reconfigure(errors="backslashreplace")


def with_flags(message: str) -> str:
    """The library names its arguments in backticks, as `missing='drop'`. Show them as flags."""
    return _ARGUMENT_OR_QUOTATION.sub(_as_flag, message)


def _as_flag(found: re.Match[str]) -> str:
    if found["name"] is None:  # a quotation
        return found[0]
    if found[0] in _RESPELT:
        return _RESPELT[found[0]]
    flag, value = "--" + found["name"].replace("_", "-"), found["value"]
    if value in {"...", "True"}:
        return flag
    if re.fullmatch(r"'[\w.,+-]+'", value):  # the shell needs no quotes round a word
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


def write_summary(summary: Summary) -> None:
    write(summary.reworded(with_flags).text())


def write_json(values: Mapping[str, Any]) -> None:
    write(json.dumps(_messages_with_flags(strict_json(values)), indent=2, allow_nan=False))


def write_result(result: Any, *, as_json: bool) -> None:
    """Print a result that has `to_dict` and `summary`."""
    if as_json:
        write_json(result.to_dict())
    else:
        write_summary(result.summary())


def say(line: str) -> None:
    """A line that cannot be shown changes neither the result nor the exit code."""
    if sys.stderr is None:
        return
    try:
        sys.stderr.write(" ".join(with_flags(line).split()) + "\n")
    except OSError:
        discard(sys.stderr)


def note(message: str) -> None:
    say(f"svmqp: note: {message}")


def discard(stream: TextIO) -> None:
    """Send a broken stream to the null device, as Python will try to flush it again on exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextlib.contextmanager
def progress(first: str) -> Iterator[Callable[[int, int, str], None]]:
    """Do a command's work in this block. What a solver or the user's code prints is no result.

    It gives a callback that takes the steps done, the steps in all, and what comes next.
    """
    with _output_to_standard_error(), _progress_display(first) as callback:
        yield callback


@contextlib.contextmanager
def _output_to_standard_error() -> Iterator[None]:
    """Redirect Python's standard output, and the descriptor to which compiled solvers write."""
    with contextlib.ExitStack() as undo:
        undo.enter_context(contextlib.redirect_stdout(sys.stderr))
        with contextlib.suppress(OSError):  # one of the two streams is closed
            original = os.dup(1)
            undo.callback(os.close, original)
            os.dup2(2, 1)
            undo.callback(os.dup2, original, 1)
            c_library = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
            undo.callback(c_library.fflush, None)  # C holds back what it prints to a pipe
        yield


@contextlib.contextmanager
def _progress_display(first: str) -> Iterator[Callable[[int, int, str], None]]:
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


def _messages_with_flags(value: Any, is_message: bool = False) -> Any:
    if isinstance(value, Mapping):
        return {
            key: _messages_with_flags(item, is_message or key in _MESSAGES)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_messages_with_flags(item, is_message) for item in value]
    return with_flags(value) if is_message and isinstance(value, str) else value
