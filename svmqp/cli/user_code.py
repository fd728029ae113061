"""Load a class from the user's own Python file, and say where that file went wrong."""

from __future__ import annotations

import runpy
import sys
import traceback
from pathlib import Path
from typing import Any, TypeGuard

from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.display.words import listed, quoted

#: The `__name__` under which a file runs. No such module can be imported, so the file's classes
#: are sent to solver processes by value, as those of a notebook are.
_MODULE = "svmqp_user_file"


def formulation_class(file: str, name: str) -> type[Formulation]:
    """The subclass of `Formulation` that the file defines, or imports, under this name."""
    defined = _run(file)
    classes = {key: value for key, value in defined.items() if is_formulation_class(value)}
    if name in classes:
        return classes[name]
    if name in defined:
        raise InputError(f"{name} in {file} is not a formulation; subclass svmqp.Formulation.")
    own = [key for key, value in classes.items() if value.__module__ == _MODULE]
    remedy = f"write {file}:CLASS, with one of {listed(own)}"
    if not own:
        remedy = "define a subclass of svmqp.Formulation there"
    if not name:
        raise InputError(f"no class of {file} is named; {remedy}.")
    raise InputError(f"{file} has no class {quoted(name)}; {remedy}.")


def is_formulation_class(value: object) -> TypeGuard[type[Formulation]]:
    return isinstance(value, type) and issubclass(value, Formulation)


def fault(error: BaseException) -> str | None:
    """The error, with the last line of the user's file that it passed through. None if none did."""
    places = [
        f"{frame.f_code.co_filename}, line {line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__") == _MODULE
    ]
    return f"{places[-1]}: {type(error).__name__}: {error}" if places else None


def _run(file: str) -> dict[str, Any]:
    """The names that the file defines. As a script can, it may import the modules beside it."""
    path = Path(file).expanduser()
    if not path.is_file():
        raise InputError(f"{file}: no such file; give a formulation as FILE.py:CLASS.")
    folder = str(path.resolve().parent)
    if folder not in sys.path:
        sys.path.append(folder)
    try:
        return runpy.run_path(str(path), run_name=_MODULE)
    except SystemExit as error:
        remedy = "put the file's script under if __name__ == '__main__'"
        raise InputError(f"{fault(error)}; {remedy}.") from None
    except Exception as error:  # one with no line of the file, as a syntax error has, is its too
        raise InputError(fault(error) or f"{file}: {type(error).__name__}: {error}") from None
