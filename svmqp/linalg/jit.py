"""The one place where Numba is asked to compile. It is not imported until it is needed."""

# mypy: allow-untyped-calls

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property, partial, update_wrapper
from typing import Any, TypeVar, overload

_Function = TypeVar("_Function", bound=Callable[..., Any])

#: Starting Numba takes about this many seconds, even when it has nothing to compile.
_START_UP = 0.4
_INTERPRETING = ContextVar("interpreting", default=False)


@dataclass
class _Seconds:
    """What this process has spent on compiling, and on doing without it."""

    compiling: float = 0.0
    interpreting: float = 0.0


_SPENT = _Seconds()


@overload
def njit(function: _Function, **options: Any) -> _Function: ...
@overload
def njit(**options: Any) -> Callable[[_Function], _Function]: ...
def njit(function: Any = None, *, cache: bool = False, **options: Any) -> Any:
    """`numba.njit`, with the same keywords, and with a cache that never fails a call."""
    if function is None:
        return partial(njit, cache=cache, **options)
    return _LazyFunction(function, cache, options)


def seconds_compiling() -> float:
    """The time spent so far on compiling code or loading it. Time limits leave it out."""
    return _SPENT.compiling


def clock() -> float:
    """`time.perf_counter`, but it stands still during compilation."""
    return time.perf_counter() - _SPENT.compiling


@contextlib.contextmanager
def interpreted_at_first() -> Iterator[None]:
    """Run a little work as plain Python, until that has cost as much as starting Numba would.

    Functions that are called here must not use `fastmath`, so that both ways give the same digits.
    """
    if _SPENT.compiling or _SPENT.interpreting > _START_UP:
        yield
        return
    started, token = time.perf_counter(), _INTERPRETING.set(True)
    try:
        yield
    finally:
        _INTERPRETING.reset(token)
        _SPENT.interpreting += time.perf_counter() - started


class _LazyFunction:
    """Stands for Numba's dispatcher, in Python and in compiled code, and makes it on first use."""

    def __init__(self, function: Callable[..., Any], cache: bool, options: dict[str, Any]) -> None:
        update_wrapper(self, function)
        self.py_func, self._wants_cache, self._options = function, cache, options

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        function = self.py_func if _INTERPRETING.get() else self._dispatcher
        return function(*arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # whatever inspects a module must not start Numba
            raise AttributeError(name)
        return getattr(self._dispatcher, name)

    @cached_property
    def _dispatcher(self) -> Any:
        with _counted_as_compiling():
            import numba

            from svmqp.linalg.numba_cache import OptionalCache

            dispatcher = numba.njit(**self._options)(self.py_func)
            if self._wants_cache:
                with contextlib.suppress(RuntimeError, OSError):  # there is no folder to write to
                    dispatcher._cache = OptionalCache(self.py_func)
            dispatcher.compile = _counted_as_compiling()(dispatcher.compile)
        return dispatcher


@contextlib.contextmanager
def _counted_as_compiling() -> Iterator[None]:
    """Blocks may be nested or on several threads, so each sets the total and does not add to it."""
    started, before = time.perf_counter(), _SPENT.compiling
    try:
        yield
    finally:
        _SPENT.compiling = max(_SPENT.compiling, before + time.perf_counter() - started)
