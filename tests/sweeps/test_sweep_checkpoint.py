import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from sweep_fakes import HANGS, TWO_POINTS, Gated, blobs, ended, values, wait_until, waiting_solver

import svmqp
from svmqp import formulations as fm

SAMPLE = Path(__file__).parents[1] / "formats" / "checkpoint-1.jsonl"

KILLED = """
import sys
import svmqp
from sweep_fakes import HANGS, TWO_POINTS, Gated

formulations = [svmqp.formulations.Classification(C) for C in (1, 2, HANGS, 3)]
svmqp.sweep(formulations, TWO_POINTS, Gated(sys.argv[1]), checkpoint=sys.argv[2])
"""


def sample_sweep(path, **changes):
    """The sweep of the stored sample."""
    arguments = {
        "formulations": [fm.Classification(5), fm.Regression(1, 0.5, "squared").dual()],
        "data": {"line": svmqp.Dataset([0, 1, 3, 4], [-1, -1, 1, 1], svmqp.RBF(0.5))},
        "backends": ["native", "libsvm"],
        "tols": 1e-6,
    }
    return svmqp.sweep(**arguments | changes, checkpoint=path, isolate=False)


@pytest.fixture
def stored(tmp_path):
    return Path(shutil.copy(SAMPLE, tmp_path))


def test_a_killed_sweep_resumes_where_it_stopped(tmp_path):
    path = tmp_path / "sweep.jsonl"
    command = [sys.executable, "-c", KILLED, tmp_path, path]
    with subprocess.Popen(command, cwd=Path(__file__).parents[1]) as process:
        try:
            solver = waiting_solver(tmp_path)
        finally:
            process.kill()
    wait_until(lambda: ended(solver))
    (tmp_path / "open").touch()

    formulations = [fm.Classification(C) for C in (1, 2, HANGS, 3)]
    backend = Gated(str(tmp_path))
    frame = svmqp.sweep(formulations, TWO_POINTS, backend, checkpoint=path, isolate=False)
    assert list(frame.status) == ["optimal"] * 4
    assert (tmp_path / "solves").read_text().split() == ["1", "2", "13", "13", "3"]


def test_the_stored_sample_opens_and_nothing_is_solved(stored):
    calls = []
    frame = sample_sweep(stored, progress=lambda done, *_: calls.append(done))
    assert calls == [4]
    assert stored.read_bytes() == SAMPLE.read_bytes()
    fresh = sample_sweep(None)
    assert list(frame.status) == list(fresh.status) == [*["optimal"] * 3, "unsupported"]
    pd.testing.assert_series_equal(frame.objective, fresh.objective, rtol=1e-6)


def test_a_chain_of_warm_starts_cut_in_mid_row_ends_with_the_same_values(tmp_path):
    path, costs = tmp_path / "sweep.jsonl", [fm.Classification(1 + k / 4) for k in range(6)]

    def run():
        return svmqp.sweep(costs, blobs(), warm_start=True, checkpoint=path, isolate=False)

    whole = run()
    pd.testing.assert_frame_equal(run(), whole, check_exact=True)
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(lines[:4]) + lines[4][:30])
    pd.testing.assert_frame_equal(values(run()), values(whole), check_exact=True)
    assert len(path.read_text().splitlines()) == 7


@pytest.mark.parametrize(
    "change",
    [
        {"data": {"line": svmqp.Dataset([0, 1, 3, 5], [-1, -1, 1, 1], svmqp.RBF(0.5))}},
        {"data": {"line": svmqp.Dataset([0, 1, 3, 4], [-1, -1, 1, 1], svmqp.RBF(0.6))}},
        {"formulations": [fm.Classification(5), fm.Regression(1, 0.6, "squared").dual()]},
        {"backends": ["libsvm", "native"]},
        {"tols": 1e-7},
        {"time_limit": 5},
        {"options": {"max_iter": 5}},
        {"warm_start": True},
    ],
    ids=lambda change: next(iter(change)),
)
def test_another_sweeps_checkpoint_is_refused(stored, change):
    with pytest.raises(svmqp.InputError, match=f"differs in its {next(iter(change))}"):
        sample_sweep(stored, **change)
    assert stored.read_bytes() == SAMPLE.read_bytes()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:50], "cut short"),
        (lambda text: b"x,y\n1,2\n", "not a sweep's checkpoint"),
        (lambda text: b"\xff\xfe\x00" * 9, "not a sweep's checkpoint"),
        (lambda text: text.replace(b'"version": 1', b'"version": 2'), "version 2.*upgrade"),
        (lambda text: text.replace(b'"row": 0', b'"row": 9'), "line 2 .* is damaged"),
        (lambda text: text.replace(b'"gap"', b"gap", 1) + b'{"ro', "line 2 .* is damaged"),
    ],
)
def test_a_file_that_cannot_be_used_is_left_alone(stored, damage, message):
    stored.write_bytes(content := damage(stored.read_bytes()))
    with pytest.raises(svmqp.InputError, match=message) as caught:
        sample_sweep(stored)
    assert "\n" not in str(caught.value)
    assert stored.read_bytes() == content


def test_a_path_that_cannot_be_written_is_refused_at_once(tmp_path):
    for path in (tmp_path, tmp_path / "absent" / "sweep.jsonl"):
        with pytest.raises(svmqp.InputError, match="cannot write"):
            sample_sweep(path)
