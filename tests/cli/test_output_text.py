"""What a command prints loses no character, and shows flags only in svmqp's own words."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import svmqp
from svmqp.cli import main
from svmqp.cli.terminal import with_flags


def train(folder, monkeypatch, labels):
    monkeypatch.chdir(folder)
    rows = [f"{10 * i + j},{label}\n" for i, label in enumerate(labels) for j in range(2)]
    Path("d.csv").write_text("x,y\n" + "".join(rows), encoding="utf-8")
    assert main(["train", "d.csv", "-o", "m"]) == 0


def test_labels_outside_the_code_page_reach_a_file_whole(tmp_path, monkeypatch):
    train(tmp_path, monkeypatch, labels := ["猫", "犬", "é"])
    command = [sys.executable, "-m", "svmqp", "predict", "m", "d.csv"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(command, capture_output=True, env=environment, check=True)
    assert done.stdout.decode("utf-8").split()[::2] == labels


def test_labels_that_look_like_arguments_are_left_alone(tmp_path, monkeypatch, capsys):
    train(tmp_path, monkeypatch, labels := ["`a=1`", "`b=2`"])
    for line in ("predict m d.csv", "predict m d.csv --json", "solve C d.csv", "train d.csv -o m"):
        capsys.readouterr()
        assert main(line.split()) == 0
        out = capsys.readouterr().out
        assert all(label in out for label in labels)


def test_a_reason_shows_flags(monkeypatch, capsys):
    solve, reason = svmqp.solve, "use `scale='standard'`"
    monkeypatch.setattr(
        svmqp, "solve", lambda *a, **k: replace(solve(*a, **k), status="limit", reason=reason)
    )
    main(["solve", "C", "paper-separable"])
    assert "use --scale standard" in capsys.readouterr().out
    main(["solve", "C", "paper-separable", "--json"])
    assert json.loads(capsys.readouterr().out)["reason"] == "use --scale standard"


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (
            "R'' and the row's cell; use `missing='drop'`",
            "R'' and the row's cell; use --missing drop",
        ),
        ("'`a=1`' is text; give `label=...`, or 'b'", "'`a=1`' is text; give --label, or 'b'"),
        ("it is 'cut sho; use `missing='drop'`", "it is 'cut sho; use --missing drop"),
    ],
)
def test_quoted_words_are_the_users(message, shown):
    assert with_flags(message) == shown
