"""Share independent pieces of work among threads, and keep BLAS from competing with them."""

from __future__ import annotations

import contextlib
import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar

#: Less work than this, in multiplications, does not pay for waking threads.
_WORTH_SHARING = 1e7

_Piece = TypeVar("_Piece")
_Result = TypeVar("_Result")


class _Team(NamedTuple):
    """The calling thread, and a pool of `size` − 1 others."""

    size: int
    pool: Executor | None = None


#: Set inside a `team` block, and inside a `limited` block.
_TEAM: ContextVar[_Team | None] = ContextVar("team", default=None)
_LIMIT: ContextVar[int | None] = ContextVar("limit", default=None)
#: Held by the one Python thread that has changed BLAS's number of threads.
_BLAS_CHANGED = threading.RLock()


def each(
    function: Callable[[_Piece], _Result], pieces: Iterable[_Piece], work: float
) -> list[_Result]:
    """`function` of each piece, in order. It should spend its time outside the interpreter.

    `work` is roughly the number of multiplications in all the pieces together.
    """
    pieces = list(pieces)
    if len(pieces) > 1 and work >= _WORTH_SHARING:
        current = _TEAM.get()
        if current is None:
            with team():
                return each(function, pieces, work)
        if current.pool is not None:
            return _shared(function, pieces, current.pool, helpers=current.size - 1)
    return [function(piece) for piece in pieces]


def count() -> int:
    """How many threads `each` would use: by `limited`, or else as many as BLAS is allowed."""
    current = _TEAM.get()
    if current is not None:
        return current.size
    return _LIMIT.get() or _default_count()


@contextlib.contextmanager
def limited(n_jobs: int | None) -> Iterator[None]:
    """Allow this many threads inside a ``with`` block. None changes nothing."""
    if n_jobs is None:
        yield
        return
    from joblib import effective_n_jobs

    size = effective_n_jobs(n_jobs)
    with _set(_LIMIT, size), _blas_threads(size):
        yield


@contextlib.contextmanager
def team() -> Iterator[None]:
    """Keep a pool of threads for the calls of `each` inside a ``with`` block.

    BLAS gets one thread meanwhile, since its idle threads spin and would slow the pool's.
    """
    size = count()
    if size == 1:
        with _set(_TEAM, _Team(1)):
            yield
    else:
        with _blas_threads(1), ThreadPoolExecutor(size - 1) as pool, _set(_TEAM, _Team(size, pool)):
            yield


def lent(work: float) -> contextlib.AbstractContextManager[None]:
    """Inside a `team`, give BLAS its threads back for one call that is long enough to gain."""
    if work >= 100 * _WORTH_SHARING and count() > 1:
        return _blas_threads(count())
    return contextlib.nullcontext()


def _shared(
    function: Callable[[_Piece], _Result], pieces: list[_Piece], pool: Executor, helpers: int
) -> list[_Result]:
    """The caller takes pieces too, so a helper thread that is slow to wake costs nothing."""
    waiting = deque(enumerate(pieces))
    results = {}

    def take_pieces() -> None:
        token = _TEAM.set(_Team(1))  # a piece does not share its own work again
        try:
            while True:
                try:
                    position, piece = waiting.popleft()
                except IndexError:
                    return
                results[position] = function(piece)
        finally:
            waiting.clear()  # after an error or Ctrl-C, the others stop at their next piece
            _TEAM.reset(token)

    futures = [pool.submit(take_pieces) for _ in range(helpers)]
    take_pieces()
    for future in futures:
        if not future.cancel():
            future.result()
    return [results[position] for position in range(len(pieces))]


def _default_count() -> int:
    libraries = _blas().lib_controllers
    if libraries:
        # The most, since some solvers bring a BLAS of their own that is built for one thread.
        return max(int(library.num_threads) for library in libraries)
    # threadpoolctl does not see every BLAS: Apple's Accelerate, for one.
    from joblib import cpu_count

    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdecimal() and int(asked) > 0:
        return int(asked)
    return int(cpu_count())


@contextlib.contextmanager
def _blas_threads(size: int) -> Iterator[None]:
    """Set BLAS's number of threads inside a ``with`` block, unless another thread has set it.

    The number usually belongs to the whole process. If two Python threads both changed it, the
    second would take the first's value for the original, and might restore that one last.
    """
    if not _BLAS_CHANGED.acquire(blocking=False):
        yield
        return
    try:
        with _blas().limit(limits=size):
            yield
    finally:
        _BLAS_CHANGED.release()


@contextlib.contextmanager
def _set(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


@functools.cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that it is found too)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
