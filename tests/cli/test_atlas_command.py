"""``svmqp atlas``: its table, its JSON, its page and its exit codes."""

import json
from dataclasses import replace

import pytest

from svmqp import formulations as fm
from svmqp.cli import main


def test_it_prints_a_row_for_each_equivalence_and_a_reason_for_the_rest(capsys):
    assert main(["atlas", "paper-nonseparable", "--C", "5"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "holds: 13 equivalences checked, 1 left out"
    assert sum(" holds " in line for line in lines) == 13
    assert any(line.startswith("  Left out 9: K(x, x) is not constant") for line in lines)
    assert max(map(len, lines)) <= 100


def test_json_and_the_page(capsys, tmp_path):
    page = tmp_path / "atlas.html"
    arguments = ["atlas", "paper-nonseparable", "--kernel", "rbf", "--json", "--html", str(page)]
    assert main(arguments) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["verdict"] == "holds"
    assert [each["number"] for each in result["left_out"]] == [13]
    assert result["equivalences"][0]["parameters"]["C"] == 1
    html = page.read_text(encoding="utf-8")
    assert "data:image/svg+xml" in html
    assert "Bi and Bennett" in html
    assert "svmqp atlas paper-nonseparable --kernel rbf" in html


def test_a_contradiction_ends_with_1(monkeypatch, capsys):
    terms = fm.LeastSquaresClassification.terms
    monkeypatch.setattr(
        fm.LeastSquaresClassification, "terms", lambda self, data: terms(replace(self, C=0.1), data)
    )
    assert main(["atlas", "paper-nonseparable"]) == 1
    assert "3, fails: the solutions differ" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "code"), [(["--time-limit", "1e-9"], 3), (["--C", "0"], 2), (["--html", "-"], 2)]
)
def test_other_exit_codes(flags, code):
    assert main(["atlas", "paper-nonseparable", *flags]) == code
