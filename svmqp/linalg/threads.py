"""Share independent pieces of work among as many threads as BLAS is allowed."""

from __future__ import annotations

import contextlib
import functools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any, TypeVar

#: Less work than this, in multiplications, does not pay for waking threads.
_WORTH_SHARING = 1e7

_Piece = TypeVar("_Piece")
_Result = TypeVar("_Result")

#: The enclosing `team` block's pool, if it has one, and its size.
_TEAM: ContextVar[tuple[ThreadPoolExecutor | None, int] | None] = ContextVar("team", default=None)


def each(
    function: Callable[[_Piece], _Result], pieces: Iterable[_Piece], work: float
) -> list[_Result]:
    """`function` of each piece, in order. It should spend its time outside the interpreter."""
    pieces, present = list(pieces), _TEAM.get()
    if len(pieces) > 1 and work >= _WORTH_SHARING:
        if present is None:
            with team():
                return each(function, pieces, work)
        if present[0]:
            return _shared(function, pieces, present[0], helpers=present[1] - 1)
    return [function(piece) for piece in pieces]


def _shared(
    function: Callable[[_Piece], _Result], pieces: list[_Piece], pool: Executor, helpers: int
) -> list[_Result]:
    """The caller works too, so a helper that is slow to wake costs nothing."""
    waiting, results = deque(enumerate(pieces)), {}

    def work() -> None:
        token = _TEAM.set((None, 1))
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

    futures = [pool.submit(work) for _ in range(helpers)]
    work()
    for future in futures:
        if not future.cancel():
            future.result()
    return [results[position] for position in range(len(pieces))]


def count() -> int:
    """How many threads `each` would use. It follows threadpoolctl and OMP_NUM_THREADS."""
    if present := _TEAM.get():
        return present[1]
    # Some solvers bring a BLAS of their own that is built for one thread.
    return max((int(library.num_threads) for library in _blas().lib_controllers), default=1)


@contextlib.contextmanager
def team() -> Iterator[None]:
    """Give BLAS's threads to `each`. Idle BLAS threads spin, so the two cannot take turns."""
    size, pool = count(), None
    with contextlib.ExitStack() as stack:
        if size > 1:
            stack.enter_context(_blas().limit(limits=1))
            pool = stack.enter_context(ThreadPoolExecutor(size - 1))
        stack.callback(_TEAM.reset, _TEAM.set((pool, size)))
        yield


def lent(work: float) -> contextlib.AbstractContextManager[Any]:
    """Give a team's threads back to BLAS for one call, if it outlasts their spinning afterwards."""
    size = count() if work >= 100 * _WORTH_SHARING else 1
    limiter: contextlib.AbstractContextManager[Any] = (
        _blas().limit(limits=size) if size > 1 else contextlib.nullcontext()
    )
    return limiter


def limited(n_jobs: int | None) -> contextlib.AbstractContextManager[Any]:
    """Allow this many threads inside a ``with`` block. None changes nothing."""
    if n_jobs is None:
        return contextlib.nullcontext()
    from joblib import effective_n_jobs

    size = effective_n_jobs(n_jobs)
    limiter: contextlib.AbstractContextManager[Any] = _blas().limit(limits=size)
    return limiter


@functools.cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that it is found too)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
