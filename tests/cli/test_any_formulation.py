"""Every command takes a label, a built-in class or a user's own class."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from svmqp import RBF, Formulation, load, solve
from svmqp import formulations as fm
from svmqp.cli import formulation_flags, main
from svmqp.models import Model

SOURCE = '''\
from __future__ import annotations
from dataclasses import dataclass
import cvxpy as cp
import svmqp

print("loading")

@dataclass
class Pinball(svmqp.Formulation):
    """::

        minimise    ½‖w‖² + C Σ max(1 − m_i, τ (m_i − 1))
    """
    C: float
    tau: float

    def build(self, data):
        w, b = cp.Variable(data.features.shape[1], name="w"), cp.Variable(name="b")
        short = 1 - cp.multiply(data.signs, data.features @ w + b)
        loss = data.sample_weight @ cp.maximum(short, -self.tau * short)
        return svmqp.Program(cp.Minimize(cp.sum_squares(w) / 2 + self.C * loss))

class Absolute(svmqp.Formulation):
    def __init__(self, C=1.0):
        self._cost = C

    def build(self, data):
        w, b = cp.Variable(data.features.shape[1], name="w"), cp.Variable(name="b")
        loss = data.sample_weight @ cp.abs(data.y - data.features @ w - b)
        return svmqp.Program(cp.Minimize(cp.sum_squares(w) / 2 + self._cost * loss))

class Broken(svmqp.Formulation):
    def build(self, data):
        return undefined

class Unfinished(svmqp.Formulation):
    pass

class Noisy(Absolute):
    def build(self, data):
        import ctypes, os
        print("from Python")
        os.write(1, b"from a descriptor")
        ctypes.CDLL(None).printf(b"from C")
        return super().build(data)
'''
BROKEN_LINE = SOURCE.splitlines().index("        return undefined") + 1


def write(name, X, y):
    rows = [",".join(map(str, [*x, label])) for x, label in zip(X, y, strict=True)]
    Path(name).write_text("\n".join(["u,v,y", *rows]) + "\n")


@pytest.fixture
def svmqp(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("mine.py").write_text(SOURCE, encoding="utf-8")
    noise, codes = np.random.default_rng(0).standard_normal((30, 2)), np.arange(30)
    write("two.csv", noise + (codes % 2)[:, None], np.array(["no", "yes"])[codes % 2])
    write("three.csv", noise + (codes % 3)[:, None], np.array(["a", "b", "c"])[codes % 3])
    write("real.csv", noise, noise @ [1, 2] + np.sin(codes))

    def call(line):
        return main(line.split()), *capsys.readouterr()

    return call


def result(svmqp, line):
    code, out, err = svmqp(f"{line} --json")
    assert code == 0, err
    return json.loads(out)


@pytest.mark.parametrize(
    "chosen", ["Classification --C 2", "C --set C=2", "mine.py:Pinball --C 2 --set tau=0"]
)
def test_one_problem_by_three_names(svmqp, chosen):
    expected = result(svmqp, "solve C two.csv --C 2")["objective"]
    assert result(svmqp, f"solve {chosen} two.csv")["objective"] == pytest.approx(expected)


def test_a_class_that_is_added_to_the_catalogue_is_found(monkeypatch):
    class Newcomer(fm.Classification):
        pass

    monkeypatch.setattr(fm, "Newcomer", Newcomer, raising=False)
    monkeypatch.setattr(fm, "__all__", [*fm.__all__, "Newcomer"])
    assert formulation_flags.find("Newcomer")(C=3) == Newcomer(3)


@pytest.mark.parametrize("name", fm.__all__)
def test_every_exported_class_is_found(name):
    kind = getattr(fm, name)
    if isinstance(kind, type) and issubclass(kind, Formulation):
        assert formulation_flags.find(name).make is kind


def test_values_are_numbers_words_and_lists():
    texts = ["a=2", "b=1e-3,inf", "c=True", "d=huber", "e=[1, 2]", "f='1,2'"]
    assert formulation_flags.with_assignments({}, texts) == {
        "a": [2],
        "b": [0.001, np.inf],
        "c": [True],
        "d": ["huber"],
        "e": [[1, 2]],
        "f": ["1,2"],
    }


@pytest.mark.parametrize(
    "command",
    [
        "solve {} two.csv",
        "show {} two.csv",
        "train two.csv -o m --formulation {}",
        "scorecard two.csv --backend clarabel --formulation {}",
    ],
)
@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        ("absent.py:Pinball", "absent.py: no such file"),
        ("mine.py:Pinbal", "has no class 'Pinbal'; write mine.py:CLASS, with one of Pinball, "),
        ("mine.py", "no class of mine.py is named"),
        ("mine.py:cp", "cp in mine.py is not a formulation"),
        ("mine.py:Unfinished", "give it the method build"),
        ("Pinbal", "there is no formulation 'Pinbal'"),
        ("mine.py:Broken", f"mine.py, line {BROKEN_LINE}: NameError"),
        ("raises.py:A", "raises.py, line 2: ZeroDivisionError"),
        ("syntax.py:A", "syntax.py: SyntaxError"),
        ("exits.py:A", "exits.py, line 1: SystemExit"),
        ("mine.py:Pinball --C 1", "Pinball needs a value for tau; add --set tau=VALUE."),
        ("mine.py:Pinball --set tau=1", "add --C VALUE."),
        ("mine.py:Absolute --set tau=1", "'tau' is not a parameter of Absolute"),
        ("C --set tau=1", "'tau' is not a parameter of C"),
        ("Classification --nu 0.5", "'nu' is not a parameter of Classification; choose from C, "),
        ("nuC --slack squared", "only linear"),
        ("C --C 1 --set C=2", "C is given twice"),
        ("C --set C", "give NAME=VALUE"),
        ("C --set C=1,2", "C has 2 values"),
        ("C --set C=[1", "write a list as Python does"),
    ],
)
def test_every_command_refuses_alike(svmqp, command, chosen, message):
    Path("raises.py").write_text("x = 1\n1 / 0\n")
    Path("syntax.py").write_text("class A(:\n")
    Path("exits.py").write_text("raise SystemExit(0)\n")
    code, out, err = svmqp(command.format(chosen))
    assert (code, out) == (2, "")
    assert message in err.splitlines()[-1]
    assert "Traceback" not in err


def test_a_label_only_notes_a_flag_that_it_has_no_use_for(svmqp):
    code, _, err = svmqp("show C --epsilon 0.3")
    assert (code, err) == (0, "svmqp: note: C takes no epsilon, so --epsilon has no effect.\n")


def test_show_gives_the_statement_and_with_data_the_terms(svmqp):
    alone = svmqp("show mine.py:Pinball --C 2 --set tau=0.5")[1]
    assert "τ (m_i − 1)" in alone
    assert "maximise" not in alone
    with_data = svmqp("show mine.py:Pinball two.csv --C 2 --set tau=0.5")[1]
    assert with_data.startswith(alone)
    assert "maximise" in with_data
    assert "Add a data file" in svmqp("show mine.py:Absolute")[1]
    assert "--kernel applies to a file" in svmqp("show C --kernel rbf")[2]


@pytest.mark.parametrize(
    ("file", "own", "built_in"),
    [
        ("three.csv", "mine.py:Pinball --set tau=0", ""),
        ("three.csv --multiclass ovr --kernel rbf", "mine.py:Pinball --set tau=0", ""),
        ("real.csv --scale standard", "mine.py:Absolute", "--epsilon 0"),
        ("three.csv", "CD", ""),
    ],
)
def test_a_trained_model_predicts_without_the_users_file(svmqp, file, own, built_in):
    result(svmqp, f"train {file} -o own --C 2 --formulation {own}")
    result(svmqp, f"train {file} -o built-in --C 2 {built_in}")
    Path("mine.py").unlink()
    data = file.split()[0]
    found, expected = (Model.load(name).decision_function(data) for name in ("own", "built-in"))
    assert found == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("file", ["two.csv", "three.csv", "three.csv --kernel rbf"])
def test_a_formulation_may_take_all_classes_at_once(svmqp, file):
    trained = result(svmqp, f"train {file} -o m --formulation CrammerSinger --cv 2 --probability")
    assert trained["subproblems"] == 1
    name = file.split()[0]
    data = load(name, kernel=RBF() if "rbf" in file else None)
    expected = solve(fm.CrammerSinger(), data).decision_function(data.X)
    if name == "two.csv":
        expected = expected[:, 1] - expected[:, 0]
    assert Model.load("m").decision_function(name) == pytest.approx(expected, abs=1e-4)


def test_values_are_recorded_even_if_the_class_does_not_keep_them(svmqp):
    line = "train real.csv --search --cv 2 --kernel linear --formulation mine.py:Absolute"
    found = result(svmqp, f"{line} --C 0.001,10")
    assert [trial["parameters"]["C"] for trial in found["search"]] == [0.001, 10]
    assert found["parameters"] == {"C": 10, "kernel": "linear"}


def test_a_search_covers_C_and_any_listed_values(svmqp):
    line = "train two.csv --search --cv 2 --kernel linear --formulation mine.py:Pinball"
    trials = result(svmqp, f"{line} --set tau=0.5,0")["search"]
    tried = [(trial["parameters"]["tau"], trial["parameters"]["C"]) for trial in trials]
    assert tried == [(tau, 2.0**power) for tau in (0, 0.5) for power in range(-10, 7, 2)]
    out = svmqp(f"{line} --set tau=0.5 --C 4")[1]
    assert "--formulation mine.py:Pinball --C 4 --set tau=0.5 --kernel linear" in out


@pytest.mark.parametrize(
    ("name", "task"),
    [("Regression", "regression"), ("Rpp --epsilon 0.5", "classification"), ("O", "one-class")],
)
def test_a_formulation_that_states_its_targets_sets_the_task(svmqp, name, task):
    write("signs.csv", [[0, 1], [1, 1], [3, 2], [4, 2]], [-1, -1, 1, 1])
    assert result(svmqp, f"train signs.csv -o m --formulation {name}")["task"] == task
    assert Model.load("m").task == task


def test_a_users_class_and_its_neighbour_reach_the_solver_processes(svmqp):
    Path("sub").mkdir()
    Path("sub/my_losses.py").write_text(SOURCE, encoding="utf-8")
    Path("sub/uses.py").write_text("from my_losses import Absolute\nclass Mine(Absolute): pass\n")
    chosen = "--formulation mine.py:Pinball,sub/uses.py:Mine,C --C 2 --set tau=0.5"
    card = result(svmqp, f"scorecard two.csv --backend clarabel --tol 1e-9 {chosen}")
    found = [(row["formulation"], row["result"]) for row in card["cases"]]
    assert found == [("Pinball", "solved"), ("Mine", "solved"), ("C", "solved")]


@pytest.mark.skipif(sys.platform == "win32", reason="the class prints through the C library")
def test_only_the_json_reaches_standard_output(svmqp):
    command = [sys.executable, "-m", "svmqp", "solve", "mine.py:Noisy", "real.csv", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["status"] == "optimal"
    for words in ("loading", "from Python", "from a descriptor", "from C"):
        assert words in done.stderr


@pytest.mark.parametrize("command", ["solve C two.csv", "train two.csv -o m", "path two.csv"])
def test_gamma_auto_is_one_over_the_features(svmqp, command):
    auto, half = (result(svmqp, f"{command} --kernel rbf --gamma {g}") for g in ("auto", 0.5))
    for timing in ("timings", "seconds"):
        auto.pop(timing, None), half.pop(timing, None)
    assert auto == half


@pytest.mark.parametrize(
    ("typed", "advised"),
    [
        (
            "train -s 0 -t 2 two.csv m",
            "train two.csv -o m --task classification --kernel rbf --gamma auto",
        ),
        (
            "train -q -t 0 -c 4 -wyes 3 -b 1 -e 0.01 -h 0 two.csv",
            "train two.csv -o two.csv.model --task classification --C 4 --kernel linear "
            "--class-weight yes=3 --probability",
        ),
        (
            "train -s 4 -t 1 -d 2 -p 0.3 -v 2 real.csv",
            "train real.csv --cv 2 --task regression --nu 0.5 --kernel poly --gamma auto "
            "--degree 2",
        ),
        (
            "train -s 2 -g 0.1 real.csv -o m",
            "train real.csv -o m --formulation OneClass --nu 0.5 --kernel rbf --gamma 0.1",
        ),
    ],
)
def test_svm_trains_arguments_get_a_command_that_works(svmqp, typed, advised):
    code, _, err = svmqp(typed)
    assert (code, err.partition("; type ")[2]) == (2, f"svmqp {advised}\n")
    assert svmqp(advised)[0] == 0


def test_other_habits_from_libsvm(svmqp):
    assert "type svmqp predict m test --probability > out" in svmqp("predict -b 1 test m out")[2]
    assert "put --formulation before" in svmqp("train mine.py:Absolute real.csv -o m")[2]
    assert "sigmoid" in svmqp("train -t 3 two.csv m")[2]
    assert "No such option" in svmqp("train -z 3 two.csv m")[2]
