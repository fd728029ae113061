"""The syntax of LIBSVM and SVMlight text: a label, then ``index:value`` pairs.

scikit-learn's loader is not used: it gives no line numbers, and lets NaN and infinity through.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy import sparse

from svmqp.core import limits
from svmqp.core.errors import InputError
from svmqp.display.words import quoted
from svmqp.files.column import Column
from svmqp.files.numerals import is_number
from svmqp.files.text import blocks
from svmqp.linalg.arrays import Floats, Mask, Matrix

_PAIR = r"[0-9]++:[-+]?+(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?+[0-9]++)?+"
_ROW = re.compile(
    r"(?m)^ *+(?:([^ :,#\n]++)(?![:,]))?+(?: *+qid:[^ #\n]++)?+"
    rf"((?:(?: ++|^|(?<= )){_PAIR})*+) *+(#.*+)?\n"
)
_PAIR_LIKE = re.compile(r"(?:qid|-?[\d.]*+):[^:;,|]*+(,\d*+)?")
_TWO_TOKENS = re.compile(rb"(?m)^[ \t]*+[^\s#]++[ \t]++[^\s#][^#\n]{0,2000}")
_SERIAL = re.compile(r"(?<!\S)0:\S++")
_SPACES = str.maketrans("\t\v\f\xa0−", "    -")


@dataclass(frozen=True)
class Rows:
    """A sparse matrix whose column j holds the file's index j, and the labels, "" where absent."""

    X: Matrix
    labels: Column


def is_libsvm(data: bytes) -> bool:
    """Whether most of what follows the labels, in the first rows, looks like pairs."""
    if b":" not in data:
        return False
    votes = 0
    # Many rows with only a label may come first.
    start = data.rfind(b"\n", 0, max(0, data.find(b":") - 2**16)) + 1
    head = data[start : start + 2**20]
    for row in islice(_TWO_TOKENS.finditer(head), 100):
        label, *tokens = row[0].decode(errors="ignore").split()[:100] or [""]
        for match in map(_PAIR_LIKE.fullmatch, tokens):
            # "1 2:0,5" is LIBSVM with a wrong decimal mark, but "2024-05-01 12:30,5" is CSV.
            votes += 1 if match and (not match[1] or is_number(label)) else -1
    return votes > 0 or (votes == 0 and bool(re.match(rf"\s*+{_PAIR}\s".encode(), data)))


def parse_rows(data: bytes, *, blank_rows: bool = False, serials: bool = True) -> Rows:
    """The rows of normalised text.

    With `blank_rows`, an empty line between rows is a row of zeros. Without `serials`, whatever
    follows ``0:`` is ignored.
    """
    most, spellings = data.count(b":"), {"": 0}
    # scikit-learn's SVMs refuse 64-bit indices. The limits on size and index keep these in range.
    indices, values = np.empty(most, np.int32), np.empty(most)
    parts, line, filled = [], 1, 0
    for block in blocks(data):
        text = data[block].decode().translate(_SPACES)
        rows = _split(text if serials else _SERIAL.sub("0:0", text), line)
        kept = [i for i, row in enumerate(rows) if row[0] or row[1] or (blank_rows and not row[2])]
        lines, pairs = line + np.array(kept, np.intp), [rows[i][1] for i in kept]
        counts = np.array([row.count(":") for row in pairs], np.intp)
        codes = [spellings.setdefault(rows[i][0], len(spellings)) for i in kept]
        end = filled + int(counts.sum())
        indices[filled:end], values[filled:end] = _convert(pairs, counts, lines)
        parts.append((lines, counts, np.array(codes, np.intp)))
        line, filled = line + len(rows), end
    lines, counts, cells = map(np.concatenate, zip(*parts, strict=True))
    present = np.flatnonzero(counts | cells)
    if not len(present):
        raise InputError("there are no rows; check that the file was saved in full")
    span = slice(present[0], present[-1] + 1)
    starts = np.cumsum(np.r_[0, counts[span]]).astype(np.int32)
    shape = len(starts) - 1, int(indices[:filled].max(initial=0)) + 1
    X = sparse.csr_array((values[:filled], indices[:filled], starts), shape=shape)
    return Rows(X, Column(-1, None, cells[span], [*spellings], lines[span]))


def _split(text: str, line: int) -> list[tuple[str, str, str]]:
    """The label, the pairs and the comment of each line."""
    rows = _ROW.findall(text)
    if len(rows) < text.count("\n"):
        for number, row in enumerate(text.split("\n"), line):
            if not _ROW.match(row + "\n"):
                raise InputError(f"line {number}: {_fault(row.partition('#')[0])}")
    return rows


def _fault(row: str) -> str:
    """What is wrong with a row that does not match `_ROW`."""
    tokens = [token for token in row.split(" ") if token]
    if ":" not in tokens[0]:
        if "," in tokens[0]:
            return f"{quoted(tokens[0])} is a multilabel row; give each row one label"
        del tokens[0]
    if re.fullmatch("qid:.+", tokens[0]):
        del tokens[0]
    token = next(token for token in tokens if not re.fullmatch(_PAIR, token))
    if re.fullmatch("[0-9]+:.+", token):
        return f"the value in {quoted(token)} is not a finite number; write it as in 3:0.5"
    return f"{quoted(token)} is not an index:value pair; write it as in 3:0.5"


def _convert(pairs: list[str], counts: np.ndarray, lines: np.ndarray) -> tuple[Floats, Floats]:
    """The indices and the values of rows whose syntax is right."""
    indices, values = (
        np.fromstring(" ".join(pairs).replace(":", " ").strip(), sep=" ").reshape(-1, 2).T
    )
    starts = np.cumsum(counts) - counts

    def refuse(wrong: Mask, fault: str) -> None:
        if wrong.any():
            entry = int(wrong.argmax())
            row = int(np.searchsorted(starts, entry, side="right")) - 1
            pair = pairs[row].split()[entry - starts[row]]
            raise InputError(f"line {lines[row]}: {quoted(pair)} {fault}")

    limit = limits.MAX_INDEX
    refuse(indices > limit, f"has an index above {limit:,}; renumber the features from 1")
    refuse(np.isinf(values), "is too large for a float64; correct it or rescale the feature")
    unordered = np.diff(indices, prepend=-1) <= 0
    unordered[starts[counts > 0]] = False
    refuse(unordered, "is out of order or repeated; list each index once, in increasing order")
    return indices, values
