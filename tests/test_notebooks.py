"""Every notebook runs from any folder, and is committed small and with its outputs."""

import json
import re
import sys
from importlib import import_module
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat import NotebookNode

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
LARGEST = 600_000

pytestmark = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def outputs(notebook: NotebookNode) -> list[NotebookNode]:
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


def assert_clean_with_a_picture(notebook: NotebookNode) -> None:
    shown = outputs(notebook)
    assert [o for o in shown if o.output_type == "error" or o.get("name") == "stderr"] == []
    assert any("image/png" in output.get("data", {}) for output in shown)


@pytest.fixture
def kernel(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> str:
    """A kernel on this interpreter, whatever else the machine has registered as python3."""
    import_module("matplotlib.font_manager")  # or the kernel may say that it builds the font cache
    folder = tmp_path / "jupyter" / "kernels" / "under-test"
    folder.mkdir(parents=True)
    argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    spec = {"argv": argv, "display_name": folder.name, "language": "python"}
    (folder / "kernel.json").write_text(json.dumps(spec))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    return folder.name


def test_runs_from_an_empty_folder(path: Path, kernel: str, tmp_path: Path) -> None:
    folder = tmp_path / "empty"
    folder.mkdir()
    notebook = nbformat.read(path, as_version=4)
    resources = {"metadata": {"path": str(folder)}}
    NotebookClient(notebook, kernel_name=kernel, timeout=120, resources=resources).execute()
    assert_clean_with_a_picture(notebook)
    # A widget shows what its callback raises inside itself, and the cell still succeeds.
    assert '"ename"' not in json.dumps(notebook.metadata.get("widgets", {}))
    assert list(folder.iterdir()) == []


def test_is_committed_with_its_outputs(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1))
    assert_clean_with_a_picture(notebook)


def test_is_small_and_names_no_local_path(path: Path) -> None:
    assert path.stat().st_size < LARGEST
    text = path.read_text(encoding="utf-8")
    assert not re.findall(r"""[\s"'(]/(?:home|Users|root|tmp|work)/|site-packages""", text)


def test_stores_no_widget_that_needs_a_kernel(path: Path) -> None:
    """A stored widget cannot be drawn. Clear its output, or keep only a plain sentence."""
    for output in outputs(nbformat.read(path, as_version=4)):
        shown = output.get("data", {})
        assert "application/vnd.jupyter.widget-view+json" not in shown
        assert "children=(" not in shown.get("text/plain", "")
