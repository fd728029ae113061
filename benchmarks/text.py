"""Wide, sparse text: the paragraphs of installed packages' docstrings, by the package they are in.

Real text has near-duplicates with different labels, which is what makes linear slack hard.
"""

from __future__ import annotations

import ast
import sysconfig
import zlib
from functools import partial
from pathlib import Path

import numpy as np
import report
from measure import measure
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

import svmqp
from svmqp import formulations as fm

_DOCUMENTED = ast.Module, ast.ClassDef, ast.FunctionDef


def paragraphs(rows: int) -> tuple[list[str], list[str]]:
    """Up to this many paragraphs of a dozen words or more, and the module that each is from."""
    root = Path(sysconfig.get_path("purelib"))
    files = sorted(root.rglob("*.py"))
    texts, modules = [], []
    for position in np.random.default_rng(0).permutation(len(files)):
        try:
            tree = ast.parse(files[position].read_bytes())
        except (SyntaxError, ValueError):
            continue
        for node in ast.walk(tree):
            docstring = ast.get_docstring(node) if isinstance(node, _DOCUMENTED) else None
            long = [part for part in (docstring or "").split("\n\n") if len(part.split()) >= 12]
            texts += long
            modules += ["/".join(files[position].relative_to(root).parts[:2])] * len(long)
        if len(texts) >= rows:
            break
    return texts[:rows], modules[:rows]


def tfidf(rows: int = 54_000) -> tuple[sparse.csr_matrix, np.ndarray]:
    """Words and pairs of words. The label splits the subpackages in two."""
    texts, modules = paragraphs(rows)
    X = TfidfVectorizer(ngram_range=(1, 2), min_df=2).fit_transform(texts)
    return X, np.array([1.0 if zlib.crc32(name.encode()) % 2 else -1.0 for name in modules])


def text(folder: Path) -> None:
    report.heading("TF-IDF text, C = 1, to a gap of 1e-8")
    X, y = tfidf()
    for slack, loss in (("squared", "squared_hinge"), ("linear", "hinge")):
        for rows in (len(y) // 10, len(y)):
            title = f"{rows:,} × {X.shape[1]:,}, {X[:rows].nnz:,} non-zeros, {slack} slack"
            ours = measure(partial(_ours, slack, X[:rows], y[:rows]))
            report.row(title, "svmqp", ours, ours, ours.result.gap)
            theirs = measure(partial(LinearSVC(loss=loss).fit, X[:rows], y[:rows]))
            report.row(title, "LinearSVC", theirs, ours)


def _ours(slack: str, X: sparse.csr_matrix, y: np.ndarray) -> svmqp.Solution:
    solution = svmqp.solve(fm.Classification(1, slack), svmqp.Dataset(X, y))
    assert solution.status == "optimal", solution.reason
    return solution
