"""The libraries of the ``files`` extra, which may be absent and may fail in any way."""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from svmqp.core.errors import InputError
from svmqp.display.words import quoted


def require(module: str, kind: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise InputError(
            f"reading {kind} needs {module.partition('.')[0]}; "
            "run pip install 'svmqp[files]', or save the data as CSV"
        ) from None


@contextmanager
def unreadable(kind: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # A damaged file gives errors of a dozen unrelated types.
        raise InputError(
            f"the {kind} is cut short or damaged ({quoted(str(error), 60)}); save it again"
        ) from None
