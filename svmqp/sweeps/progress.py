"""How far a sweep has come, on standard error."""

from __future__ import annotations

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import TypeAlias

from svmqp.core.errors import InputError

#: Takes the solves done, the solves in all, and a few words on the latest.
Callback: TypeAlias = Callable[[int, int, str], None]

_BAR = 24


@contextlib.contextmanager
def reporter(progress: bool | Callback | None) -> Iterator[Callback]:
    if callable(progress):
        yield progress
        return
    if progress not in (None, True, False):
        raise InputError(f"progress is {progress!r}; give True, False or a function.")
    interactive = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if progress or (progress is None and interactive):
        with contextlib.closing(_Line(redraws=interactive)) as line:
            yield line.show
    else:
        yield lambda done, total, text: None


class _Line:
    """One line that is drawn over itself. A log gets a new line now and then."""

    def __init__(self, *, redraws: bool) -> None:
        self._redraws, self._started = redraws, time.monotonic()
        self._drawn: float | None = None

    def show(self, done: int, total: int, text: str) -> None:
        now, pause = time.monotonic(), 0.2 if self._redraws else 5
        if self._drawn is None or done == total or now - self._drawn >= pause:
            self._drawn = now
            line = f"{done:,} of {total:,} solves, {now - self._started:.0f} s"
            bar = ("#" * (_BAR * done // total)).ljust(_BAR, ".")
            sys.stderr.write(f"\r[{bar}] {line}" if self._redraws else f"svmqp: {line}\n")
            sys.stderr.flush()

    def close(self) -> None:
        if self._redraws and self._drawn is not None:
            sys.stderr.write("\n")
