"""The ``svmqp`` command: arguments and exit codes only."""

from __future__ import annotations

import errno
import os
import sys
import traceback
import warnings
from collections.abc import Sequence
from typing import Annotated, Any

import typer

import svmqp
from svmqp.cli import compare, groups, path, predict, scorecard, solve, terminal, train

_CTRL_C = 130

app = typer.Typer(
    help="Support vector machines as convex programs, with every answer checked.",
    epilog="Exit codes: 0 holds or optimal, 1 fails, 2 bad input, 3 inconclusive or not optimal.",
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    compare.compare,
    solve.solve,
    solve.show,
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
            warnings.showwarning = _notice
            code = int(app(arguments, prog_name="svmqp", standalone_mode=False) or 0)
            return _interrupted() if code == _CTRL_C else code  # Typer catches it first
    except svmqp.InputError as error:
        return _refuse(str(error))
    except typer.TyperException as error:
        message = getattr(error, "format_message", error.__str__)().replace("Value error, ", "")
        return _refuse(f"{message.rstrip('.')}; see svmqp --help.")
    except MemoryError:
        return _refuse("there is not enough memory; use fewer rows, or --backend native.")
    except KeyboardInterrupt:  # not typer.Abort: with no prompts, that only wraps an EOFError
        return _interrupted()
    except Exception as error:  # exit code 1 means a contradiction, so a bug must not end with it
        full = isinstance(error, OSError) and error.errno == errno.ENOSPC  # as Typer writes help
        if full or isinstance(error, terminal.OutputError):
            # Python would try to flush standard output again on exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            closed = isinstance(error.__cause__, BrokenPipeError)
            return 141 if closed else _refuse("the disk is full." if full else str(error))
        traceback.print_exc()
        return 70


def _interrupted() -> int:
    terminal.say("svmqp: interrupted.")
    return _CTRL_C


def _refuse(message: str) -> int:
    terminal.say(f"svmqp: error: {message}")
    return 2


def _notice(message: Warning | str, *_: Any, **__: Any) -> None:
    terminal.say(f"svmqp: note: {message}")
