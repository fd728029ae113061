"""The ``svmqp`` command: arguments and exit codes only."""

from __future__ import annotations

import errno
import sys
import traceback
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any

import typer

import svmqp
from svmqp.cli import (
    atlas,
    compare,
    groups,
    libsvm_commands,
    match,
    path,
    predict,
    scorecard,
    solve,
    terminal,
    train,
    user_code,
)

_BAD_INPUT, _BUG, _CTRL_C, _CLOSED_PIPE = 2, 70, 130, 141

app = typer.Typer(
    help="Support vector machines as convex programs, with every answer checked.",
    epilog="Exit codes: 0 holds or optimal, 1 fails, 2 bad input, 3 inconclusive or not optimal.",
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    compare.compare,
    atlas.atlas,
    solve.solve,
    solve.show,
    match.match,
    path.path,
    train.train,
    predict.predict,
    scorecard.scorecard,
):
    app.command()(groups.flattened(command))


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if version or context.invoked_subcommand is None:
        terminal.write(f"svmqp {svmqp.__version__}" if version else context.get_help())
        raise typer.Exit


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit code."""
    terminal.use_lossless_streams()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", svmqp.Notice)
            warnings.showwarning = partial(_note_once, set())
            code = int(app(arguments, prog_name="svmqp", standalone_mode=False) or 0)
            return _interrupted() if code == _CTRL_C else code  # Typer catches it first
    except svmqp.InputError as error:
        return _refuse(str(error))
    except typer.TyperException as error:
        return _refuse(_usage_message(error, sys.argv[1:] if arguments is None else arguments))
    except MemoryError:
        return _refuse("there is not enough memory; use fewer rows, or --backend native.")
    except KeyboardInterrupt:  # not typer.Abort: with no prompts, that only wraps an EOFError
        return _interrupted()
    except Exception as error:
        return _unexpected(error)


def _usage_message(error: Exception, arguments: Sequence[str]) -> str:
    """For a command line that could not be parsed."""
    message = getattr(error, "format_message", error.__str__)().replace("Value error, ", "")
    names_a_class = any(".py:" in word for word in arguments)
    if names_a_class and arguments[0] == "train" and "--formulation" not in " ".join(arguments):
        return f"{message.rstrip('.')}; put --formulation before the formulation."
    return libsvm_commands.advice(arguments) or f"{message.rstrip('.')}; see svmqp --help."


def _unexpected(error: Exception) -> int:
    """Report an exception that is no `InputError`. Exit code 1 is kept for contradictions."""
    disk_full = isinstance(error, OSError) and error.errno == errno.ENOSPC  # as Typer writes help
    if disk_full or isinstance(error, terminal.OutputError):
        terminal.discard(sys.stdout)
        if isinstance(error.__cause__, BrokenPipeError):
            return _CLOSED_PIPE
        return _refuse("the disk is full." if disk_full else str(error))
    users_fault = user_code.fault(error)
    if users_fault:
        return _refuse(users_fault)
    traceback.print_exc()
    return _BUG


def _interrupted() -> int:
    terminal.say("svmqp: interrupted.")
    return _CTRL_C


def _refuse(message: str) -> int:
    terminal.say(f"svmqp: error: {message}")
    return _BAD_INPUT


def _note_once(shown: set[str], message: Warning | str, *_: Any, **__: Any) -> None:
    """Each fold and each pair of classes may give the same notice."""
    if str(message) not in shown:
        shown.add(str(message))
        terminal.note(str(message))
