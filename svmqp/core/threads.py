"""Share independent pieces of work among as many threads as BLAS is allowed."""

from __future__ import annotations

import functools
import numbers
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

from svmqp.core.errors import InputError

#: Less work than this, in multiplications, does not pay for starting threads.
_WORTH_SHARING = 2e7

_Piece = TypeVar("_Piece")
_Result = TypeVar("_Result")


def each(
    function: Callable[[_Piece], _Result], pieces: Iterable[_Piece], work: float
) -> list[_Result]:
    """`function` of each piece, in order. It should spend its time outside the interpreter."""
    pieces = list(pieces)
    threads = min(allowed(), len(pieces)) if work >= _WORTH_SHARING else 1
    if threads <= 1:
        return [function(piece) for piece in pieces]
    with _blas().limit(limits=1):
        pool = ThreadPoolExecutor(threads)
        try:
            return list(pool.map(function, pieces))
        finally:
            pool.shutdown(cancel_futures=True)  # so that Ctrl-C waits for one piece only


def allowed() -> int:
    """BLAS's thread count, which follows threadpoolctl, OMP_NUM_THREADS and joblib."""
    return min((int(library.num_threads) for library in _blas().lib_controllers), default=1)


def limited(n_jobs: int | None) -> AbstractContextManager[Any]:
    """Allow this many threads inside a ``with`` block. None changes nothing."""
    if n_jobs is None:
        return nullcontext()
    from joblib import effective_n_jobs

    limiter: AbstractContextManager[Any] = _blas().limit(limits=effective_n_jobs(checked(n_jobs)))
    return limiter


def checked(n_jobs: object) -> int:
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, numbers.Integral) or n_jobs == 0:
        raise InputError(f"n_jobs is {n_jobs!r}; give how many cores to use, or -1 for every core.")
    return int(n_jobs)


@functools.cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that it is found too)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
