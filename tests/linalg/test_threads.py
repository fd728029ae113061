"""How many threads work gets, and that BLAS is left as it was found."""

import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
from threadpoolctl import ThreadpoolController

from svmqp.linalg import threads


def blas_threads():
    return [library.num_threads for library in threads._blas().lib_controllers]


@pytest.fixture
def no_blas(monkeypatch):
    monkeypatch.setattr(threads, "_blas", lambda: ThreadpoolController().select(user_api="none"))


@pytest.fixture
def three_blas_threads():
    """Not in a ``with`` block, inside which threadpoolctl may ignore the other Python threads."""
    libraries, before = threads._blas().lib_controllers, blas_threads()

    def set_threads(numbers):
        for library, number in zip(libraries, numbers, strict=True):
            library.set_num_threads(number)

    with ThreadPoolExecutor(1) as thread:
        thread.submit(set_threads, [3] * len(libraries)).result()
    yield
    with ThreadPoolExecutor(1) as thread:
        thread.submit(set_threads, before).result()


def test_n_jobs_is_followed_where_no_blas_is_seen(no_blas):
    meeting = threading.Barrier(4, timeout=60)

    def meet(_):
        meeting.wait()
        return threading.get_ident()

    with threads.limited(4):
        assert len(set(threads.each(meet, range(4), work=1e9))) == 4


@pytest.mark.parametrize(("variable", "expected"), [("3", 3), ("", 5), ("0", 5), ("many", 5)])
def test_the_default_where_no_blas_is_seen(no_blas, monkeypatch, variable, expected):
    monkeypatch.setenv("OMP_NUM_THREADS", variable)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 5)
    assert threads.count() == expected


def test_blocks_that_overlap_keep_their_own_counts_and_restore_blas(three_blas_threads):
    """The first to start is the first to end, which is the order that nested blocks never take."""
    before = blas_threads()
    first_in, second_in, first_out = (threading.Event() for _ in range(3))

    def first():
        with threads.limited(2), threads.team():
            first_in.set()
            assert second_in.wait(60)
            count = threads.count()
        first_out.set()
        return count

    def second():
        assert first_in.wait(60)
        with threads.limited(4), threads.team():
            second_in.set()
            assert first_out.wait(60)
            return threads.count()

    with ThreadPoolExecutor(2) as pool:
        futures = [pool.submit(first), pool.submit(second)]
        assert [future.result() for future in futures] == [2, 4]
    assert blas_threads() == before
