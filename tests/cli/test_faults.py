"""Every command ends every fault with a line and an exit code, and damages no file."""

import errno
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from svmqp import backends
from svmqp.cli import main

DATA = "x,z,y\n0,1,-1\n1,0,-1\n3,0,1\n4,1,1\n"
#: Each reads the file d, and writes the file out.svg if it can write any.
COMMANDS = {
    "compare": "compare d --backend native --html out.svg",
    "solve": "solve C d",
    "show": "show C",
    "path": "path d --plot out.svg",
    "train": "train d -o out.svg",
    "predict": "predict model d -o out.svg",
    "scorecard": "scorecard d --backend native --tol 1e-3 --html out.svg",
}
READERS = [name for name in COMMANDS if name != "show"]
FITTERS = [name for name in READERS if name != "predict"]
WRITERS = [name for name, line in COMMANDS.items() if "out.svg" in line]


def cases(commands, fault, *values):
    return [pytest.param(name, *values, id=f"{name}-{fault}") for name in commands]


@pytest.fixture
def fail(tmp_path, monkeypatch, capsys):
    """Run a command that must leave the folder as it was. Gives its exit code and its one line."""
    monkeypatch.chdir(tmp_path)
    Path("d").write_text(DATA)
    Path("out.svg").write_text("old")
    assert main(["train", "d", "-o", "model"]) == 0
    capsys.readouterr()

    def call(line):
        before = {path: path.read_bytes() for path in Path().iterdir()}
        code = main(line.split())
        assert {path: path.read_bytes() for path in Path().iterdir()} == before
        lines = capsys.readouterr().err.splitlines()
        said = [line for line in lines if line and " done; " not in line]  # all but progress
        assert len(said) <= 1, said
        return code, "".join(said)

    return call


@pytest.mark.parametrize(
    ("command", "data", "flags", "message"),
    [
        *cases(READERS, "nan", DATA.replace("3", "NaN"), "", "line 4, column 1"),
        *cases(READERS, "inf", DATA.replace("3", "-inf"), "", "line 4, column 1"),
        *cases(READERS, "inf label", DATA + "5,0,inf\n", "", "line 6, column 3"),
        *cases(READERS, "sparse nan", "1 1:1\n-1 1:nan\n", "", "line 2"),
        *cases(READERS, "empty", "", "", "no rows"),
        *cases(READERS, "header alone", "x,z,y\n", "", "no rows"),
        *cases(READERS, "short row", DATA + "5,0\n", "", "line 6"),
        *cases(FITTERS, "one class", DATA.replace("-1", "1"), "", "one class"),
        *cases([*FITTERS, "show"], "C of 0", DATA, "--C 0", "C is 0"),
        *cases([*FITTERS, "show"], "C below 0", DATA, "--C -1", "C is -1"),
        *cases([*FITTERS, "show"], "C of nan", DATA, "--C nan", "C is nan"),
        *cases(FITTERS, "power", DATA, "--kernel poly --degree 400 --gamma 9", "overflows"),
        *cases(FITTERS, "square", DATA.replace("3", "1e200"), "", "overflows"),
    ],
)
def test_bad_input(fail, command, data, flags, message):
    Path("d").write_text(data)
    code, line = fail(f"{COMMANDS[command]} {flags}")
    assert code == 2
    assert line.startswith("svmqp: error: ")
    assert message in line


@pytest.mark.parametrize("command", WRITERS)
def test_an_output_that_cannot_be_written_or_is_the_data(fail, command):
    code, line = fail(COMMANDS[command].replace("out.svg", "absent/out.svg"))
    assert (code, "folder does not exist" in line) == (2, True)
    Path("out.svg").write_text(DATA)
    code, line = fail(COMMANDS[command].replace(" d ", " out.svg "))
    assert (code, "give another path" in line) == (2, True)


@pytest.mark.parametrize("command", WRITERS)
def test_a_disk_that_fills_halfway(fail, monkeypatch, command):
    def half(path, content):
        path.write_text("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Path, "write_bytes", half)
    code, line = fail(COMMANDS[command])
    assert (code, "no space left" in line) == (2, True)


def interrupt(*_, **__):
    raise KeyboardInterrupt


@pytest.mark.parametrize("command", FITTERS)
def test_ctrl_c_in_a_solve(fail, monkeypatch, command):
    monkeypatch.setattr(type(backends.get("native")), "answers", interrupt)
    assert fail(COMMANDS[command]) == (130, "svmqp: interrupted.")


@pytest.mark.parametrize("command", ["train", "predict"])
def test_ctrl_c_halfway_through_a_file(fail, monkeypatch, command):
    monkeypatch.setattr(Path, "write_bytes", lambda path, _: interrupt(path.write_text("half")))
    assert fail(COMMANDS[command]) == (130, "svmqp: interrupted.")


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(("number", "code"), [(errno.EPIPE, 141), (errno.ENOSPC, 2)])
def test_standard_output_is_closed_or_full(fail, monkeypatch, command, number, code):
    def refuse(_):
        raise OSError(number, os.strerror(number))

    line = re.sub(r"\S+ out.svg", "--cv 2" * (command == "train"), COMMANDS[command])
    with Path(os.devnull).open("w") as stream, monkeypatch.context() as patch:
        patch.setattr(stream, "write", refuse)
        patch.setattr(sys, "stdout", stream)
        found, line = fail(line)
    assert (found, "cannot write the output" in line) == (code, code == 2)


@pytest.mark.parametrize(("stream", "code"), [("stdout", 2), ("stderr", 0)])
def test_a_stream_that_was_never_open(fail, monkeypatch, stream, code):
    with monkeypatch.context() as patch:
        patch.setattr(sys, stream, None)
        assert fail("solve C d --epsilon 0.1" if code == 0 else "solve C d")[0] == code


@pytest.mark.parametrize(("closed", "code"), [("stdout", 141), ("stderr", 0)])
def test_a_real_pipe_with_no_reader(fail, closed, code):
    reader, writer = os.pipe()
    os.close(reader)
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, closed: writer}
    command = [sys.executable, "-m", "svmqp", "predict", "model", "-"]
    done = subprocess.run(command, input=DATA.encode(), **streams)
    os.close(writer)
    assert done.returncode == code
    assert (done.stdout or b"") + (done.stderr or b"") == b"-1\n-1\n1\n1\n" * (code == 0)
