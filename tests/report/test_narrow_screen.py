"""The pages in a real browser, as wide as a phone."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

import svmqp
from svmqp import formulations as fm
from svmqp.cli import main

BROWSER = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
pytestmark = pytest.mark.skipif(BROWSER is None, reason="there is no Chromium on the PATH")

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --dump-dom"
)
#: A report runs no script, so another page holds it in a frame and measures it there.
MEASURE = r"""
function measure(frame) {
  const page = frame.contentDocument, faults = [];
  page.querySelectorAll("details").forEach(folded => folded.open = true);
  const width = page.documentElement.clientWidth;
  for (const element of page.querySelectorAll("html, body, body *"))
    if (element.clientWidth && element.scrollWidth > element.clientWidth + 1)
      faults.push("overflows: " + element.tagName + " " + element.textContent.slice(0, 40));
  const texts = page.createTreeWalker(page.body, NodeFilter.SHOW_TEXT);
  let numbers = 0;
  while (texts.nextNode())
    for (const found of texts.currentNode.data.matchAll(/\b\d[\d.]*(e[-+]\d+)?\b/g)) {
      const range = page.createRange();
      range.setStart(texts.currentNode, found.index);
      range.setEnd(texts.currentNode, found.index + found[0].length);
      const pieces = [...range.getClientRects()];
      numbers += pieces.length;
      if (pieces.length > 1 || pieces.some(piece => piece.left < 0 || piece.right > width))
        faults.push("cut: " + found[0]);
    }
  document.body.textContent = JSON.stringify({faults, numbers});
}
"""


def measured(page, folder):
    frame = f'<iframe width="390" onload="measure(this)" srcdoc="{html.escape(page)}"></iframe>'
    holder = folder / "holder.html"
    holder.write_text(f'<meta charset="utf-8"><script>{MEASURE}</script>{frame}', encoding="utf-8")
    command = [BROWSER, *FLAGS.split(), f"--user-data-dir={folder / 'profile'}", holder.as_uri()]
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # as root, Chromium starts only so
        command.append("--no-sandbox")
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=180)
    return json.loads(html.unescape(re.search(r"<body>(.*)</body>", done.stdout)[1]))


@pytest.mark.parametrize(
    "command",
    [
        "compare paper-separable --C 5",
        "atlas paper-nonseparable",
        "compare iris --prove --backend native",
        "scorecard paper-separable --backend osqp,clarabel --tol 1e-2,1e-6",
    ],
)
def test_nothing_is_cut_and_nothing_scrolls_sideways(command, tmp_path):
    main([*command.split(), "--html", str(tmp_path / "page.html")])
    found = measured((tmp_path / "page.html").read_text(encoding="utf-8"), tmp_path)
    assert found["faults"] == []
    assert found["numbers"] > 50


def test_a_comparison_and_a_path_fit_too(tmp_path):
    """These have no report of their own, so what is measured is their display in a notebook."""
    data, classifier = svmqp.load("paper-separable"), fm.Classification(C=5)
    svc, svr = (svmqp.solve(each, data) for each in (classifier, classifier.as_regression(0.2)))
    results = svmqp.compare(svc, svr), svmqp.epsilon_path(data, C=5), svmqp.cost_path(data, 5)
    displays = "".join(result._repr_html_() for result in results)
    found = measured(f'<body style="font: 14px sans-serif">{displays}', tmp_path)
    assert found["faults"] == []
    assert found["numbers"] > 50


def test_the_measure_finds_both_faults(tmp_path):
    page = '<p style="width: 4ch">1e-06</p><div style="overflow: auto"><p style="width: 900px">x'
    faults = measured(page, tmp_path)["faults"]
    assert {"cut: 1e-06", "overflows: DIV x"} <= set(faults)
