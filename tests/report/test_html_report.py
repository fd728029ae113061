"""``svmqp compare --html``."""

import base64
import html
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import svmqp
from svmqp.cli import main
from svmqp.display.summary import badge
from svmqp.report import curves

NATIVE = ["--backend", "native", "--html", "out.html"]
TABLE = (
    "<u>len,$x^$ 温,id,kind\n0,1,1,<s>\n1,3,2,<s>\n3,0,3,$y^$\n4,2,4,$y^$\n9,1,5,$y^$\n,1,6,<s>\n"
)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def page() -> str:
    return Path("out.html").read_text(encoding="utf-8")


def figures() -> list[str]:
    """The text in each figure."""
    images = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)"', page())
    return [" ".join(ElementTree.fromstring(base64.b64decode(i)).itertext()) for i in images]


def test_a_report_of_awkward_names_and_its_command(capsys: pytest.CaptureFixture[str]) -> None:
    name = "<em> $z^$.csv"
    Path(name).write_text(TABLE, encoding="utf-8")
    arguments = [name, "-C", "2", "--drop", "id", "--missing", "drop", "--json", *NATIVE]
    assert main(["compare", *arguments]) == 0
    output = capsys.readouterr()
    assert json.loads(output.out)["verdict"] == "holds"

    assert not re.search(r"<(u|s|em|script|link)\b|https?:|url\(|src=\"(?!data:)", page())
    text = html.unescape(page())
    notice = output.err.splitlines()[0].removeprefix("svmqp: note: ")
    for fact in (name, "<u>len, $x^$ 温", "“<s>”, 2 rows", "“$y^$”, 3 rows", "(RD″)", notice):
        assert fact in text
    assert f"svmqp\xa0{svmqp.__version__}" in text
    assert len(figures()) == 6
    assert all(word in figures()[0] for word in ("<u>len", "$x^$ 温", "“<s>”", "“$y^$”"))

    (command,) = re.findall("<code>(.*)</code>", page())
    Path("out.html").unlink()
    assert main(shlex.split(html.unescape(command))[1:]) == 0
    assert json.loads(capsys.readouterr().out) == json.loads(output.out)
    assert command in page()


@pytest.mark.parametrize(
    ("flags", "word", "said", "drawn"),
    [
        ("--C 5 --epsilon 0.2", "theorem not tested", "below a = 0.631579, the regressor", "0.2"),
        ("--C 5 --epsilon 0.2,0.9", "holds", "nothing contradicts the theorem", "0.9"),
    ],
)
def test_the_heading_and_the_tube_are_of_what_was_checked(
    flags: str, word: str, said: str, drawn: str
) -> None:
    assert main(["compare", "paper-separable", *flags.split(), *NATIVE]) == 0
    (heading,) = re.findall(r"<header>(.*)</header>", page(), re.DOTALL)
    assert f">{word}</span>" in heading
    assert said in heading
    assert ("differs from the classifier, as predicted" in heading) == (word != "holds")
    assert f"C = 5, ε = {flags.split()[-1].replace(',', ' and ')}</title>" in page()
    assert f"The regressor at ε = {drawn}, " in page()
    assert f"ε = {drawn}" in figures()[1]
    assert ("where the theorem does not apply" in page()) == (word != "holds")
    assert "frame or JSON" not in page()


@pytest.mark.parametrize("word", ["proven", "complete"])
def test_a_proof_and_a_whole_path_have_the_badge_of_a_success(word: str) -> None:
    assert badge(word).replace(word, "holds") == badge("holds")
    assert badge(word).replace(word, "inconclusive") != badge("inconclusive")


@pytest.mark.parametrize(
    ("scale", "said"), [("standard", "(standardised)"), ("range", "(on a scale of −1 to 1)")]
)
def test_the_axes_state_the_scaling_even_for_one_pair_of_classes(scale: str, said: str) -> None:
    rows = "39,3700,a\n37,3500,a\n49,3800,b\n51,3600,b\n47,5000,c\n48,5400,c\n"
    Path("birds.csv").write_text(f"bill_mm,mass_g,species\n{rows}")
    assert main(["compare", "birds.csv", "--scale", scale, *NATIVE]) == 0
    for text in figures()[:2]:
        assert f"bill_mm {said}" in text
        assert f"mass_g {said}" in text


def test_with_no_file_it_has_the_three_examples() -> None:
    assert main(["compare", *NATIVE]) == 0
    headings = re.findall("<h2>(.*)</h2>", page())
    assert sum("reconstructed" in heading for heading in headings) == 2
    assert sum("Largest error" in text for text in figures()) == 3


@pytest.mark.parametrize("flags", [["--C", "inf"], ["--epsilon", "1"], ["--slack", "squared"]])
def test_other_studies_have_their_plots(flags: list[str]) -> None:
    assert main(["compare", "paper-separable", *flags, *NATIVE]) == 0
    assert len(figures()) == 6


@pytest.mark.parametrize(
    ("arguments", "count", "facts"),
    [
        ("paper-separable --nu 0.5", 5, ["C* = 0.00501253", "maximise", "--nu 0.5"]),
        ("iris --prove", 4, ["“setosa” (50 rows)", "for every ε ≥ 0.6511", "--prove --html"]),
        ("paper-separable --slack 1.5 --epsilon 0.7", 6, ["power 1.5", "--slack 1.5"]),
    ],
)
def test_every_kind_of_study_has_a_report(arguments: str, count: int, facts: list[str]) -> None:
    assert main(["compare", *arguments.split(), "--backend", "auto", "--html", "out.html"]) == 0
    assert len(figures()) == count
    assert [fact for fact in facts if fact not in html.unescape(page())] == []


@pytest.mark.parametrize(
    ("path", "why"),
    [("absent/out.html", "does not exist"), ("data.csv", "would overwrite the data")],
)
def test_a_bad_path_is_refused_before_the_file_is_read(
    path: str, why: str, capsys: pytest.CaptureFixture[str]
) -> None:
    Path("data.csv").write_text("no data")
    assert main(["compare", "data.csv", "--html", path]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert why in line
    assert Path("data.csv").read_text() == "no data"


def test_curves_stop_when_time_is_up() -> None:
    study = svmqp.study(svmqp.load("paper-separable"), C=5, backends="native")
    solved = curves.gather(study, seconds=0)
    assert solved.cut_short
    assert (len(solved.tubes), len(solved.across), len(solved.near_one)) == (1, 0, 0)
    assert not curves.gather(study, seconds=600).cut_short


def test_help_loads_no_heavy_library() -> None:
    code = (
        "import sys; from svmqp.cli import main; main(['compare', '--help']); "
        "sys.exit(any(name in sys.modules for name in ('matplotlib', 'cvxpy', 'numba')))"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
