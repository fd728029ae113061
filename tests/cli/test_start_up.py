"""Ctrl-C is one line from the command's first moments on, and nothing else is taken for it."""

import subprocess
import sys

import pytest

from svmqp import backends
from svmqp.cli import main

#: Runs ``python -m svmqp``, and presses Ctrl-C at the moment when a given module is imported.
PROGRAM = """
import runpy, signal, sys

module, handler = sys.argv[1:]
signal.signal(signal.SIGINT, getattr(signal, handler))

def press_ctrl_c(event, details):
    if event == "import" and details[0] == module:
        signal.raise_signal(signal.SIGINT)

sys.addaudithook(press_ctrl_c)
sys.argv[1:] = ["--version"]
runpy.run_module("svmqp", run_name="__main__")
"""


def start(module, handler):
    command = [sys.executable, "-c", PROGRAM, module, handler]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode, done.stderr


@pytest.mark.parametrize("module", ["numpy", "scipy", "typer"])
def test_ctrl_c_while_the_command_loads(module):
    assert start(module, "default_int_handler") == (130, "svmqp: interrupted.\n")


def test_a_background_job_goes_on_ignoring_ctrl_c():
    assert start("typer", "SIG_IGN") == (0, "")


def test_an_eof_error_is_a_bug_and_no_interruption(monkeypatch, capsys):
    def run_out_of_input(*_):
        raise EOFError("Ran out of input")

    monkeypatch.setattr(type(backends.get("native")), "answers", run_out_of_input)
    assert main(["solve", "C", "paper-separable"]) == 70
    said = capsys.readouterr().err
    assert "EOFError: Ran out of input" in said
    assert "interrupted" not in said
