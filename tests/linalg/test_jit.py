"""Whatever is wrong with Numba's cache, a compiled function still runs."""

import errno
import importlib.util
import os
import re
import sys
import time

import numba
import pytest
from support import ROOT

import svmqp
from svmqp import formulations as fm
from svmqp.linalg import jit

SOURCE = """
from svmqp.linalg.jit import njit

@njit(cache=True, nogil=True)
def double(x):
    return 2 * x
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Import a module anew and call its function. Says whether that was "compiled" or "cached"."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    path = tmp_path / "doubling.py"
    path.write_text(SOURCE)

    def call():
        spec = importlib.util.spec_from_file_location("doubling", path)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "doubling", module)
        spec.loader.exec_module(module)
        assert module.double(21) == 42
        assert module.double.targetoptions["nogil"]
        return "cached" if module.double.stats.cache_hits else "compiled"

    return call


def refuse(number):
    def raise_error(*_, **__):
        raise OSError(number, os.strerror(number))

    return raise_error


def zero_the_code(content):
    """The file still unpickles, as after a power cut that lost one block."""
    middle = len(content) // 4
    return content[:middle] + bytes(200) + content[middle + 200 :]


def test_the_second_run_uses_the_cache(run):
    assert [run(), run()] == ["compiled", "cached"]


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc", "*.nb[ic]"])
@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda content: content[:-20], lambda _: b"not a pickle", zero_the_code],
    ids=["empty", "cut short", "other content", "zeroed"],
)
def test_a_damaged_file_is_compiled_again_and_replaced(run, tmp_path, pattern, damage):
    run()
    for file in tmp_path.rglob(pattern):
        file.write_bytes(damage(file.read_bytes()))
    assert [run(), run()] == ["compiled", "cached"]


def test_no_folder_can_be_written_to(run, monkeypatch):
    monkeypatch.setattr(os, "makedirs", refuse(errno.EROFS))
    assert [run(), run()] == ["compiled", "compiled"]


def test_the_disk_is_full(run, monkeypatch):
    monkeypatch.setattr(os, "replace", refuse(errno.ENOSPC))
    assert [run(), run()] == ["compiled", "compiled"]


def test_a_damaged_index_cannot_be_replaced(run, tmp_path, monkeypatch):
    run()
    (index,) = tmp_path.rglob("*.nbi")
    index.write_bytes(b"")
    monkeypatch.setattr(os, "replace", refuse(errno.EACCES))
    assert [run(), run()] == ["compiled", "compiled"]


def test_compiling_does_not_count_against_a_time_limit(monkeypatch):
    class SlowToCompile(svmqp.backends.Backend):
        def answers(self, task):
            now = time.perf_counter
            with jit._counted_as_compiling():
                monkeypatch.setattr(time, "perf_counter", lambda: now() + 1_000)
            assert 0 < task.seconds_left <= 500
            yield from svmqp.backends.get("native").answers(task)

    monkeypatch.setattr(jit, "_SPENT", jit._Seconds())
    data = svmqp.Dataset([0, 1, 2, 3], [0, 1, 0, 1])
    solution = svmqp.solve(fm.Classification(), data, backend=SlowToCompile(), time_limit=500)
    assert solution.status == "optimal"


def test_a_first_call_is_counted_as_compiling_and_a_second_is_not():
    double = jit.njit(lambda x: 2 * x)
    double(1)
    before = jit.seconds_compiling()
    double(1.5)
    after = jit.seconds_compiling()
    double(2.5)
    assert before < after == jit.seconds_compiling()


def test_no_other_file_takes_numbas_own_decorator():
    direct = re.compile(r"numba\.n?jit|from numba import .*jit")
    files = (ROOT / "svmqp").rglob("*.py")
    found = [file.name for file in files if direct.search(file.read_text(encoding="utf-8"))]
    assert found == ["jit.py"]
