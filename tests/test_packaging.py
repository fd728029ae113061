"""The package as users get it."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter

import pytest
from support import ROOT


def run(*command, **settings):
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, **settings)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "source"
    for name in ("svmqp", "formulations"):
        junk = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=junk)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    return folder


def install(requirement, site):
    flags = "--no-deps", "--no-index", "--no-build-isolation", "--target", site
    run(sys.executable, "-m", "pip", "install", *flags, requirement)
    assert {path.name for path in site.iterdir() if "dist-info" not in path.name} == {
        "bin",
        "svmqp",
    }
    wanted = {
        path.relative_to(ROOT).as_posix().removeprefix("svmqp/")
        for pattern in ("svmqp/**/*.py", "svmqp/**/*.jinja", "svmqp/py.typed", "formulations/*.py")
        for path in ROOT.glob(pattern)
    }
    assert {name for name in wanted if not (site / "svmqp" / name).is_file()} == set()
    return {"cwd": site.parent, "env": os.environ | {"PYTHONPATH": str(site)}}


def test_the_wheel_built_from_the_sdist_runs_the_main_job(source, tmp_path):
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path / "dist", source)
    shutil.rmtree(source)
    site = tmp_path / "site"
    elsewhere = install(next((tmp_path / "dist").glob("*.whl")), site)
    where = run(
        sys.executable, "-c", "import svmqp; print(svmqp.formulations.__file__)", **elsewhere
    )
    assert where.startswith(str(site))
    arguments = "compare", "paper-separable", "--C", 5, "--backend", "clarabel", "--json"
    result = json.loads(run(sys.executable, site / "bin" / "svmqp", *arguments, **elsewhere))
    assert (result["verdict"], result["classifier"]["a"]) == ("holds", pytest.approx(12 / 19))


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_a_git_url_installs(source, tmp_path):
    identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for command in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "Copy"]):
        run("git", *command, cwd=source)
    elsewhere = install(f"git+{source.as_uri()}", tmp_path / "site")
    assert run(sys.executable, "-m", "svmqp", "show", "Rpp", **elsewhere).startswith("(R'')")


def test_each_class_name_is_defined_once():
    files = {
        path.resolve() for name in ("svmqp", "formulations") for path in (ROOT / name).rglob("*.py")
    }
    text = "\n".join(path.read_text(encoding="utf-8") for path in files)
    counts = Counter(re.findall(r"^class (\w+)", text, flags=re.MULTILINE))
    assert counts["Terms"] == 1
    assert [name for name, count in counts.items() if count > 1] == []
