"""``svmqp match``, on the paper's separable example, where a = 12/19."""

import json
import sys
from pathlib import Path

import pytest

from svmqp.cli import main

SOURCE = """\
import cvxpy as cp
import svmqp

class Tube(svmqp.Formulation):
    def __init__(self, cost, width):
        self.cost, self.width = cost, width

    def build(self, data):
        print("building")
        w, b = cp.Variable(data.features.shape[1], name="w"), cp.Variable(name="b")
        loss = cp.pos(cp.abs(data.y - data.features @ w - b) - self.width)
        return svmqp.Program(cp.Minimize(cp.sum_squares(w) / 2 + self.cost * cp.sum(loss)))
"""


@pytest.fixture
def match(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("mine.py").write_text(SOURCE)

    def call(line):
        return main(["match", *line.split()]), *capsys.readouterr()

    return call


@pytest.mark.parametrize(
    ("second", "flags", "name"),
    [
        ("R", "--epsilon 0.9 --find C=1e-5:10", "C"),
        ("mine.py:Tube", "--set width=0.9 --find cost=1e-5:10", "cost"),
    ],
)
def test_it_finds_the_papers_cost_and_scale(match, second, flags, name):
    code, out, _ = match(f"C {second} paper-nonseparable --C 0.01 {flags} --json")
    found = json.loads(out)
    assert (code, found["verdict"]) == (0, "holds")
    assert (found["parameters"][name], found["scale"]) == pytest.approx((0.001, 0.1), rel=1e-4)


def test_along_finds_the_threshold(match):
    code, out, _ = match("C R paper-separable --C 5 --along epsilon=0:0.99 --json")
    assert code == 0
    assert json.loads(out)["intervals"] == [pytest.approx([12 / 19, 0.99], abs=1e-3)]


@pytest.mark.parametrize(
    ("flags", "code", "verdict"),
    [
        ("--epsilon 0.9 --second C=0.5", 0, "holds"),
        ("--epsilon 0.2 --second C=4", 1, "fails"),
        ("--epsilon 0.2 --find C=1:10", 3, "inconclusive"),
    ],
)
def test_the_exit_codes_are_those_of_compare(match, flags, code, verdict):
    found, out, _ = match(f"C R paper-separable --C 5 {flags}")
    assert (found, out.split(":")[0]) == (code, verdict)


@pytest.mark.parametrize(
    ("second", "flags", "message"),
    [
        ("R", "--find C", "give NAME=VALUE, such as C=1e-4:1e3"),
        ("R", "--find C=1", "give a range"),
        ("R", "--find C=1:x", "the end of C=1:x is 'x'"),
        ("R", "--find tau=0:1", "'tau' is not a parameter of R"),
        ("R", "--second tau=1", "'tau' is not a parameter of R"),
        ("R", "--set tau=1", "'tau' is not a parameter of C or R"),
        ("R", "--find C=1:2 --second C=1", "C is given twice for R"),
        ("mine.py:Tube", "--find cost=1:2", "add --second width=VALUE, or search for it"),
        ("mine.py:Tub", "", "has no class 'Tub'"),
    ],
)
def test_bad_input(match, second, flags, message):
    code, out, err = match(f"C {second} paper-separable {flags}")
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err
