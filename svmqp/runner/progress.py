"""How far a series of solves has come, on standard error."""

from __future__ import annotations

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import TypeAlias

from svmqp.core.errors import InputError

#: Takes the solves done, the solves in all, and a few words on the latest.
Callback: TypeAlias = Callable[[int, int, str], None]

_BAR_WIDTH = 24


@contextlib.contextmanager
def reporter(progress: bool | Callback | None) -> Iterator[Callback]:
    """The callback for the argument `progress` of `sweep` and `match`."""
    if callable(progress):
        yield progress
        return
    if progress not in (None, True, False):
        raise InputError(f"progress is {progress!r}; give True, False or a function.")
    interactive = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if progress or (progress is None and interactive):
        with contextlib.closing(_ProgressLine(interactive=interactive)) as line:
            yield line.show
    else:
        yield lambda done, total, text: None


class _ProgressLine:
    """A bar that is drawn over itself where someone is watching. A log gets a line now and then."""

    def __init__(self, *, interactive: bool) -> None:
        self._interactive = interactive
        self._pause = 0.2 if interactive else 5.0
        self._started = time.monotonic()
        self._last_shown: float | None = None

    def show(self, done: int, total: int, text: str) -> None:
        now = time.monotonic()
        too_soon = self._last_shown is not None and now - self._last_shown < self._pause
        if too_soon and done < total:
            return
        self._last_shown = now
        line = f"{done:,} of {total:,} solves, {now - self._started:.0f} s"
        if self._interactive:
            filled = "#" * (_BAR_WIDTH * done // total)
            sys.stderr.write(f"\r[{filled.ljust(_BAR_WIDTH, '.')}] {line}")
        else:
            sys.stderr.write(f"svmqp: {line}\n")
        sys.stderr.flush()

    def close(self) -> None:
        if self._interactive and self._last_shown is not None:
            sys.stderr.write("\n")
