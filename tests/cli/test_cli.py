import gzip
import json
import os
import subprocess
import sys

import pytest

from svmqp import formulations as fm
from svmqp.cli import main
from svmqp.studies import run

X = [-9, -6, -4, -2, 5, 8, 12, 17]
CSV = "x,side\n" + "".join(f"{x},{'left' if x < 0 else 'right'}\n" for x in X)
LIBSVM = "".join(f"{2 if x < 0 else 4} 1:{x}\n" for x in X)


@pytest.fixture
def svmqp(capsys):
    def call(*arguments):
        code = main([str(argument) for argument in arguments])
        return code, *capsys.readouterr()

    return call


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "line.csv").write_text(CSV)
    return path


@pytest.mark.parametrize("text", [CSV, LIBSVM], ids=["csv", "libsvm"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_compare_prints_one_json_object(svmqp, tmp_path, text, pack):
    (path := tmp_path / "data").write_bytes(pack(text.encode()))
    code, out, _ = svmqp("compare", path, "--C", 5, "--backend", "native,clarabel", "--json")
    result = json.loads(out, parse_constant=pytest.fail)
    assert (code, result["verdict"], result["rows"], result["features"]) == (0, "holds", 8, 1)
    expected = {"objective": 2 / 49, "b": -3 / 7, "n_support": 2, "m": 31 / 7, "a": 12 / 19}
    assert {key: result["classifier"][key] for key in expected} == pytest.approx(expected)
    assert result["checks"][0].keys() >= {"left", "right", "backend", "epsilon", "verdict"}
    assert {check["backend"] for check in result["checks"]} == {"native", "clarabel"}


def test_compare_leads_with_the_verdict_and_fits_a_screen(svmqp, file):
    code, out, _ = svmqp("compare", file, "--C", 5)
    lines = out.splitlines()
    assert code == 0
    assert lines[0].startswith("holds: ")
    assert "a = 0.631579" in out
    assert "'right' (+1) against 'left' (−1)" in out
    assert len(lines) <= 40
    assert max(map(len, lines)) <= 100


def test_with_no_file_it_runs_three_examples(svmqp):
    code, out, _ = svmqp("compare", "--backend", "native")
    assert code == 0
    assert all(text in out for text in ("reconstructed", "0.631579", "0.083333", "breast cancer"))
    result = json.loads(svmqp("compare", "--backend", "native", "--json")[1])
    assert [study["rows"] for study in result["studies"]] == [8, 9, 569]


def test_each_example_ends_in_its_proof(svmqp):
    code, out, _ = svmqp("compare", "--backend", "native", "--epsilon", 0.99, "--prove")
    ends = [block.splitlines()[-1] for block in out.split("\n\n")[1:]]
    assert code == 0
    assert all("the correspondence is proven on this data for every ε ≥" in end for end in ends)
    assert [end.split()[-1] for end in ends[:2]] == ["0.6316", "0.0834"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("paper-separable --nu 0.5 --C 0.001,1", {"nu": 0.5, "C": None}),
        ("paper-separable --slack 1.5 --epsilon 0.7", {"slack": 1.5, "C": 1}),
        ("paper-separable --slack 2", {"slack": "squared"}),
        ("iris --multiclass ovr --prove", {"multiclass": "ovr", "rows": 150}),
        ("wine", {"multiclass": "ovo", "rows": 178, "features": 13}),
    ],
)
def test_every_kind_of_study_has_the_same_keys(svmqp, arguments, expected):
    code, out, _ = svmqp("compare", *arguments.split(), "--backend", "auto", "--json")
    result = json.loads(out, parse_constant=pytest.fail)
    assert (code, result["verdict"]) == (0, "holds")
    assert result.items() >= expected.items()
    assert result["classifier"].keys() >= {"objective", "b", "n_support", "m", "a"}
    assert result["checks"][0].keys() >= {"left", "right", "backend", "epsilon", "verdict"}
    assert (result["proof"] is not None) == ("--prove" in arguments)


def test_exit_codes_tell_inconclusive_from_a_contradiction(svmqp, file, monkeypatch):
    code, out, _ = svmqp(
        "compare", "iris", "--positive", "virginica", "--backend", "libsvm", "--epsilon", 1 - 1e-9
    )
    assert (code, out.split(":")[0]) == (3, "inconclusive")
    assert "use the native backend" in " ".join(out.split())
    monkeypatch.setattr(
        fm.SignedRegression, "terms", lambda self, data: fm.Classification(1).terms(data)
    )
    code, out, _ = svmqp("compare", file, "--backend", "native")
    assert (code, out.split(":")[0]) == (1, "fails")


def test_a_bug_does_not_pass_for_a_contradiction(svmqp, file, monkeypatch):
    monkeypatch.setattr(run, "plan_checks", None)
    code, _, err = svmqp("compare", file)
    assert code == 70
    assert "Traceback" in err


def test_solve(svmqp, file):
    code, out, _ = svmqp("solve", "RDpp", file, "--C", 0.5, "--epsilon", 0.9, "--json")
    result = json.loads(out)
    assert (code, result["formulation"], result["status"]) == (0, "RD''", "optimal")
    assert (result["objective"], *result["w"]) == pytest.approx((2 / 49, 2 / 7))
    code, out, _ = svmqp("solve", "C", "paper-nonseparable", "--C", "inf")
    assert (code, out.split(":")[0]) == (3, "infeasible")


def test_kernel_flags_reach_the_kernel(svmqp, file):
    flags = "--kernel", "poly", "--degree", 2, "--gamma", 0.5, "--coef0", 1
    assert "polynomial kernel (degree 2, γ 0.5, coef0 1)" in svmqp("solve", "C", file, *flags)[1]


@pytest.mark.parametrize(
    ("arguments", "present", "absent"),
    [
        (["C"], "½‖w‖² + Σ C_i ξ_i\n", "^p"),
        (["R′", "--slack", "squared"], "Σ C_i (η_i² + η*_i²)", "^p"),
        (["CD"], "α_i ≤ C_i", "H("),
        (["CD", "--slack", "squared"], "− H(α)", "≤"),
        (["Rpp", "--C", "inf"], "y_i (w·φ_i + b) ≤ t ", "η"),
    ],
)
def test_show_states_the_problem_for_its_slack(svmqp, arguments, present, absent):
    code, out, _ = svmqp("show", *arguments)
    assert code == 0
    assert present in out
    assert absent not in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("compare no-such-file", "no-such-file: no such file"),
        ("compare diabetes", "look like a regression's targets"),
        ("compare iris --positive rose", "'rose'"),
        ("compare wine --multiclass all", "--multiclass"),
        ("compare iris --C inf", "for virginica against versicolor, there is no classifier"),
        ("compare paper-separable --C 1,2", "C has 2 values"),
        ("compare paper-separable --slack cubic", "slack is 'cubic'"),
        ("compare paper-nonseparable --nu 0.3", "give 0.686869 < nu ≤ 0.888888."),
        ("compare paper-nonseparable --nu 0.9", "give 0.686869 < nu ≤ 0.888888."),
        ("compare --nu 0.3 --backend native", "on the example paper-nonseparable, nu is 0.3"),
        ("compare paper-separable --nu 0.5 --epsilon 0.9", "leave out --epsilon"),
        ("compare paper-separable --nu 0.5 --slack squared", "only linear"),
        ("compare paper-separable --nu 0.5 --C inf", "C is inf"),
        ("compare paper-separable --nu 0.5 --prove", "no proof covers the ν forms"),
        ("compare paper-separable --C 0", "C is 0"),
        ("compare paper-separable --C much", "--C"),
        ("compare paper-separable --epsilon 0.5,x", "--epsilon is 'x'"),
        ("compare paper-separable --backend gurobi", "backend is 'gurobi'"),
        ("compare paper-separable --gamma 2", "linear kernel has no --gamma"),
        ("compare paper-separable --kernel rbf --gamma -1", "gamma is -1"),
        ("compare paper-separable --nonsense", "--nonsense"),
        ("compare paper-nonseparable --C inf", "not separable"),
        ("solve Q paper-separable", "no formulation 'Q'"),
        ("solve C", "file"),
        ("show Rp --epsilon 1", "epsilon is 1"),
    ],
)
def test_bad_input_is_one_line_and_exit_code_2(svmqp, arguments, message):
    code, out, err = svmqp(*arguments.split())
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_notices_go_to_standard_error(svmqp, file):
    file.write_text(CSV + "?,left\n")
    code, out, err = svmqp("solve", "C", file, "--missing", "drop", "--json")
    assert (code, json.loads(out)["rows"]) == (0, 8)
    assert err.startswith("svmqp: note: ")


def test_a_closed_pipe_and_a_plain_terminal():
    command = [sys.executable, "-m", "svmqp", "show", "R"]
    read, write = os.pipe()
    os.close(read)
    closed = subprocess.run(command, stdout=write, stderr=subprocess.PIPE)
    os.close(write)
    assert (closed.returncode, closed.stderr) == (141, b"")
    plain = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert (plain.returncode, plain.stderr) == (0, b"")


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"cvxpy", "numba", "pandas", "matplotlib"}),
        (["solve", "C", "paper-separable"], {"cvxpy"}),
    ],
)
def test_heavy_libraries_are_imported_only_when_needed(arguments, unwanted):
    script = f"import sys; from svmqp.cli import main; main({arguments}); print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert not unwanted & set(modules.stdout.splitlines()[-1].split())


@pytest.mark.parametrize(
    "name", ["heart_scale --kernel rbf", "sonar.csv", "svmguide1", "dexter", "magic04.csv.gz"]
)
def test_public_data_holds(svmqp, shared, name):
    file, *flags = name.split()
    code, out, _ = svmqp("compare", shared / file, *flags, "--backend", "native")
    assert (code, out.split(":")[0]) == (0, "holds")
    assert "?" not in out.split("Cells")[0]
