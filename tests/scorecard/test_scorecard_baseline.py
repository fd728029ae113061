"""What trips a baseline, what does not, and the command that does both."""

import json
import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import svmqp
from svmqp import formulations as fm
from svmqp import scorecard
from svmqp.backends import Answer, Backend
from svmqp.cli import main
from svmqp.scorecard.baseline_file import Baseline
from svmqp.testing import assert_no_regression

SAMPLE = Path(__file__).parents[1] / "formats" / "baseline-1.json"
LINE = svmqp.Dataset([-1, 1, 3], [-1, 1, 1])


@dataclass(frozen=True)
class Errs(Backend):
    """Off in w by `error` on LINE itself, and by `otherwise` if a bit of it has changed."""

    error: float
    otherwise: float | None = None

    def answers(self, task):
        exact = self.otherwise is None or np.array_equal(task.data.X, LINE.X)
        w = np.array([1 + (self.error if exact else self.otherwise)])
        yield Answer(dual_coef=np.array([-0.5, 0.5, 0]), w=w) if w < 1e9 else Answer()


def card(*errors, tols=1e-8, C=1):
    return scorecard.run(
        LINE, fm.Classification(C), backends=Errs(*errors), tols=tols, isolate=False
    )


@pytest.fixture
def path(tmp_path):
    return tmp_path / "baseline.json"


@pytest.mark.parametrize(
    ("before", "after", "margin", "verdict"),
    [
        ([3e-5], [3e-5], 1, "holds"),
        ([3e-5], [4e-4], 10, "holds"),
        ([3e-5], [4e-4], 2, "fails"),
        ([3e-5], [2e-3], 10, "fails"),
        ([3e-5], [0], 10, "holds"),
        ([0], [1e-8], 10, "holds"),
        ([3e-5], [np.inf], 1e6, "fails"),
        ([np.inf], [1], 10, "holds"),
        # Rounding decides: the baseline was lucky, or this run is unlucky, or neither is enough.
        ([1e-12, 0.3], [0.3], 10, "holds"),
        ([1e-12], [0.3, 1e-12], 10, "holds"),
        ([1e-12], [0.3, 0.1], 10, "fails"),
    ],
)
def test_what_counts_as_worse(path, before, after, margin, verdict):
    card(*before).save(path)
    assert card(*after).against(path, margin).verdict == verdict


def test_the_assertion_prints_the_offending_case(path):
    card(3e-5).save(path)
    assert_no_regression(card(3e-5), path)
    with pytest.raises(AssertionError, match=r"data +C +Errs +solved +objective +1e-08 +1e-04"):
        assert_no_regression(card(0.1), path)


def test_cases_in_only_one_of_the_two_are_counted(path):
    card(0, tols=[1e-4, 1e-5, 1e-6]).save(path)
    check = card(0, tols=[1e-6, 1.5e-6]).against(path)
    assert (check.compared, check.new, check.not_run) == (1, 1, 2)
    with pytest.raises(svmqp.InputError, match="none of this run's cases"):
        card(0, tols=1e-7).against(path)
    with pytest.raises(svmqp.InputError, match="the optimum of C on data is"):
        card(0, tols=1e-6, C=0.1).against(path)


@dataclass(frozen=True)
class Picky(Errs):
    """Refuses the formulations that have these labels."""

    refused: tuple[str, ...] = ()

    def objection(self, task):
        return "it is no longer supported" if task.formulation.label in self.refused else None


def two_formulations(*backends):
    formulations = [fm.Classification(), fm.Classification().dual()]
    return scorecard.run(LINE, formulations, backends=backends, tols=1e-8, isolate=False)


def test_a_formulation_that_has_become_infeasible_is_a_regression(path):
    def run(C):
        overlapping = svmqp.Dataset([0, 1, 2, 3], [-1, 1, -1, 1])
        formulations = [fm.Regression(), fm.Classification(C)]
        return scorecard.run(overlapping, formulations, backends="native", tols=1e-8, isolate=False)

    run(1).save(path)
    with pytest.warns(svmqp.Notice, match="C on data cannot be scored"):
        now = run(np.inf)
    check = now.against(path)
    assert [(case.formulation, case.error) for case in check.regressions] == [("C", np.inf)]
    assert (check.compared, check.new, check.not_run) == (2, 0, 0)
    with pytest.raises(AssertionError, match=r"(?s)1 of 2 cases.*C on data: .*not\s+separable"):
        assert_no_regression(now, path)


@pytest.mark.parametrize("refused", [("CD",), ("C", "CD")])
def test_a_formulation_that_a_backend_no_longer_takes_is_a_regression(path, refused):
    two_formulations("native", Picky(0)).save(path)
    check = two_formulations("native", Picky(0, refused=refused)).against(path)
    assert [(case.formulation, case.backend) for case in check.regressions] == [
        (label, "Picky") for label in refused
    ]
    assert "no longer supported" in check.regressions[0].backend_status


def test_a_refusal_is_no_regression_where_there_never_was_a_point(path):
    picky = Picky(0, refused=("CD",))
    for before in (picky, Picky(np.inf)):
        two_formulations(before).save(path)
        assert two_formulations(picky).against(path).verdict == "holds"


def test_the_stored_sample_opens_and_is_written_back_unchanged(path):
    Baseline.read(SAMPLE).write(path)
    assert path.read_bytes() == SAMPLE.read_bytes()
    assert_no_regression(scorecard.run(backends="native", tols=1e-8, isolate=False), SAMPLE)


def test_a_new_version_is_named(path):
    stored = json.loads(SAMPLE.read_text())
    stored["versions"]["osqp"] = "0.1"
    path.write_text(json.dumps(stored))
    check = scorecard.run(backends="native", tols=1e-8, isolate=False).against(path)
    assert "osqp 0.1 →" in str(check)


@pytest.mark.parametrize("flag", ["--baseline", "--save"])
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:900], "cut short"),
        (lambda text: b"x,y\n1,2\n", "not a scorecard's baseline"),
        (lambda text: b"[1]", "not a scorecard's baseline"),
        (lambda text: text.replace(b'"version": 1', b'"version": 2'), "upgrade svmqp"),
        (lambda text: text.replace(b'"w": -6', b'"w": "x"', 1), "damaged at 'blobs | C |"),
        (lambda text: text.replace(b'"cases"', b'"rows"'), "damaged at 'cases'"),
    ],
)
def test_a_file_that_cannot_be_used_is_left_alone(path, capsys, flag, damage, message):
    path.write_bytes(content := damage(SAMPLE.read_bytes()))
    assert main(["scorecard", flag, str(path)]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert path.read_bytes() == content


def test_a_baseline_passes_on_itself_and_fails_with_two_iterations(path, tmp_path, capsys):
    command = ["scorecard", "--backend", "clarabel", "--tol", "1e-8"]
    assert main([*command, "--save", str(path)]) == 0
    assert "loosest tolerance" in capsys.readouterr().out
    saved, page = path.read_bytes(), tmp_path / "card.html"
    command += ["--baseline", str(path)]

    assert main([*command, "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["baseline"]["verdict"] == "holds"
    assert printed["baseline"]["compared"] == len(printed["cases"]) == 16

    assert main([*command, "--option", "max_iter=2", "--save", str(path), "--html", str(page)]) == 1
    out = capsys.readouterr().out
    assert "fails: 16 of 16 cases got worse" in out
    assert out.count("MaxIterations") == 16
    assert path.read_bytes() == saved
    html = page.read_text(encoding="utf-8")
    assert "16 of 16 cases got worse" in html
    assert "--option max_iter=2" in html
    assert html.count("<img") == 2


def test_files_are_scored_under_their_own_names(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("svmqp.cli.scorecard.run", partial(scorecard.run, isolate=False))
    file, page = tmp_path / "a&b.csv", tmp_path / "card.html"
    file.write_text("x,class\n-1,no\n1,yes\n3,yes\n")
    flags = ["--backend", "native", "--C", "0.25", "--kernel", "linear", "--html", str(page)]
    assert main(["scorecard", str(file), "paper-separable", *flags, "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert list(printed["loosest_by_group"]) == ["a&b.csv", "paper-separable"]
    assert printed["references"][0]["objective"] == pytest.approx(3 / 8)
    assert "a&amp;b.csv" in page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--option max_iter", "give NAME=VALUE"),
        ("--backend clarabel --option max_itre=2", "max_itre"),
        ("--backend libsvm --option max_iter=many", "give a number"),
        ("--backend gurobi", "choose from"),
        ("--tol tight", "give a number"),
        ("--margin 0.5", "1 or more"),
        ("--scale standard", "applies to a file"),
        ("--C 2", "their own C"),
        ("--baseline absent.json", "cannot read the baseline"),
        ("--save absent/baseline.json", "cannot write"),
        ("--baseline baseline-1.json --html baseline-1.json", "would overwrite"),
        ("absent.csv", "absent.csv"),
    ],
)
def test_bad_input_is_one_line_and_exit_code_2(arguments, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAMPLE, tmp_path)
    assert main(["scorecard", *arguments.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
