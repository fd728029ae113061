"""LIBSVM and SVMlight text: a label, then ``index:value`` pairs, for features or for a kernel.

scikit-learn's loader is not used: it gives no line numbers, and lets NaN and infinity through.
"""

from __future__ import annotations

import io
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
from scipy import sparse

from svmqp.core import limits
from svmqp.core.embedding import narrowed
from svmqp.core.errors import InputError
from svmqp.display.words import plural, quoted
from svmqp.files.column import Column, is_number
from svmqp.files.frames import read_csv
from svmqp.files.labels import code_labels, fit_labels
from svmqp.files.recipe import Recipe
from svmqp.files.table import Reading, Table
from svmqp.linalg.arrays import Floats, Indices, Matrix, dense

_VALUE = r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_PAIR_LIKE = re.compile(r"(?:qid|-?[\d.]*):[^:;,|]*(,\d*)?")
_ANY_KEY_AND_VALUE = re.compile(rf"\w+[:=]{_VALUE}(?::{_VALUE})?")
_TIME_OF_DAY = re.compile(r"[012]?\d:[0-5]\d(:[0-5]\d)?")
_ONE_PAIR_A_LINE = bytes.maketrans(b" \t\v", b"\n\n\n")
# scikit-learn writes this if it is given a comment to write.
_DECLARED_ZERO_BASED = re.compile(rb"(?:#.*\n)*?# Column indices are zero-based")
_LINE = re.compile(
    rb"[ \t\v\f]*([^\s:#]+(?=[\s#])|)"  # the label, if any
    rb"[ \t\v\f]*(?:qid:[^\s#]+)?([^#\n]*)"  # the pairs, after the query's id
    rb"(.*)\n"  # the comment
)


def is_libsvm(data: bytes) -> bool:
    """Whether the text is LIBSVM's, or so nearly that to read it as a table would be a mistake."""
    if b":" not in data and b"=" not in data[: 2**20]:
        return False
    lines = (line.partition(b"#")[0].decode() for line in io.BytesIO(data))
    starts = (" ".join(line.split(None, 100)[:100]) for line in lines)
    # Rows with only a label tell nothing, and many may come first.
    rows = [*islice((row for row in starts if re.search("[ ,;|:]", row)), 50)]
    rows = [row.replace(" :", ":").replace(": ", ":") for row in rows]
    return _has_mostly_pairs(rows) or _has_pairs_in_other_marks(rows)


def _has_mostly_pairs(rows: list[str]) -> bool:
    """Whether more of the tokens are ``index:value`` pairs than are not."""
    votes = 0
    for label, *tokens in (row.split(" ") for row in rows):
        if re.fullmatch(f"[0-9]+:{_VALUE}", label):  # a row with no label
            votes += 1
        elif not tokens:
            votes -= 1
        for match in map(_PAIR_LIKE.fullmatch, tokens):
            # "1 2:0,5" is LIBSVM with a wrong decimal mark, but "2024-05-01 12:30,5" is CSV.
            votes += 1 if match and (not match[1] or is_number(label)) else -1
    return votes > 0


def _has_pairs_in_other_marks(rows: list[str]) -> bool:
    """Whether most rows are like ``+1,1:3,2:5`` or ``+1 age=3 size=5``, below no header."""
    tokens = [re.findall(r'[^ ,;|"]+', row) for row in rows]
    pair_rows = [
        row
        for row in tokens
        if len(row) > 1
        and all(map(_ANY_KEY_AND_VALUE.fullmatch, row[1:]))
        and not all(map(_TIME_OF_DAY.fullmatch, row[1:]))
    ]
    if not pair_rows or 2 * len(pair_rows) < len(rows):
        return False
    has_header = tokens[0] not in pair_rows and {*map(len, pair_rows)} == {len(tokens[0])}
    return not has_header


def read_libsvm(data: bytes, reading: Reading) -> tuple[Table, Recipe]:
    """In a file other than training's, each index means what it did in training."""
    recipe = reading.recipe
    if recipe and recipe.precomputed:  # What follows "0:" may be anything.
        data = re.sub(rb"(?<!\S)0:\S+", b"0:0", data)
    X, label = _parse(data, reading)
    if recipe is None:
        if reading.index_base is None and _DECLARED_ZERO_BASED.match(data):
            reading = replace(reading, index_base=0)
        recipe = _fit_recipe(X, label, reading)
    y = code_labels(label, recipe.labels, reading)
    if recipe.precomputed:
        return Table(_kernel(X, recipe.points or range(1, recipe.width + 1)), y), recipe
    base = recipe.index_base
    if reading.index_base is not None or recipe.format == "table":
        base = _index_base(X, label, reading)
    elif base == 1 and (X.indices == 0).any():
        reading.notice(
            "index 0 occurs, which training did not use; if only this file counts from 0, "
            "use `index_base=0`"
        )
    return replace(code_sparse(X, base, recipe, reading), y=y), recipe


def code_sparse(X: Matrix, base: int, recipe: Recipe, reading: Reading) -> Table:
    """Training's columns, from `base` on, and the sums of squares outside. X is overwritten."""
    if any(field.categories for field in recipe.fields):
        raise InputError("these rows are sparse, but training had categories; give a table like it")
    if recipe.precomputed and X.shape[1] != recipe.width:
        raise InputError(f"there are {X.shape[1]:,} columns; give one for each training row")
    X.indices -= base
    outside = np.flatnonzero((X.indices < 0) | (X.indices >= recipe.width))
    with np.errstate(over="ignore"):
        squares = X.data[outside] ** 2
    their_rows = np.searchsorted(X.indptr, outside, side="right") - 1
    beyond = np.bincount(their_rows, weights=squares, minlength=X.shape[0])
    X.data[outside], X.indices[outside] = 0, 0
    X.eliminate_zeros()
    inside = sparse.csr_array((X.data, X.indices, X.indptr), shape=(X.shape[0], recipe.width))
    if not beyond.any():
        return Table(inside, None)
    count = plural(int(np.count_nonzero(beyond)), "row")
    reading.notice(f"features outside the {recipe.width:,} of training occur in {count}")
    return Table(inside, None, beyond.astype(np.float64))


def _fit_recipe(X: Matrix, label: Column, reading: Reading) -> Recipe:
    unlabelled = label.map(lambda cell: cell == "")
    if unlabelled.any():
        raise InputError(f"{label.place(unlabelled)}: the label is missing; begin the line with it")
    label.refuse(label.missing, "is missing; fill it in or delete the row")
    labels = fit_labels(label, False, reading)
    if reading.precomputed:  # Index 0 names the column of each row's own point.
        points = dense(narrowed(X, np.array([0]))).ravel()
        last = X.shape[1] - 1
        wrong = (points < 1) | (points > last) | (points != points.round())
        if wrong.any():
            raise InputError(
                f"{label.place(wrong)}: a row of a precomputed kernel must begin with 0:N, where N "
                f"is its number from 1 to {last}; add that or choose another `kernel=...`"
            )
        numbers = tuple(map(int, points))
        return Recipe("libsvm", len(points), labels, precomputed=True, points=numbers)
    if X.nnz == 0:
        raise InputError("no row has a feature; write index:value pairs after each label")
    base = _index_base(X, label, reading)
    return Recipe("libsvm", X.shape[1] - base, labels, index_base=base)


def _index_base(X: Matrix, label: Column, reading: Reading) -> int:
    zeros, given = X.indices == 0, reading.index_base
    if not zeros.any():
        return 1 if given is None else given
    if given == 1:
        place = label.place(X.indptr[1:] > zeros.argmax())
        raise InputError(f"{place} has index 0; use `index_base=0`")
    if given is None and np.array_equal(X.data[zeros], np.arange(1, X.shape[0] + 1)):
        reading.notice(
            "index 0 numbers the rows, as in a kernel matrix; if this is one, "
            "use `kernel=Precomputed()`"
        )
    elif given is None:
        reading.notice("index 0 occurs, so features are counted from 0")
    return 0


def _kernel(X: Matrix, points: Sequence[int]) -> Floats:
    """Each row's kernel values against the training points."""
    rows, most = X.shape[0], limits.MAX_KERNEL_ROWS
    if rows * len(points) > most**2:
        raise InputError(
            f"the kernel matrix would be {rows:,} × {len(points):,}, and the limit is "
            f"{most:,} × {most:,}; use fewer rows, or features with a built-in kernel"
        )
    if max(points) >= X.shape[1]:
        raise InputError(
            f"no row has index {max(points):,}, a training point; give each row's kernel value "
            "against every training point, zeros included"
        )
    columns, order = np.unique(points, return_inverse=True)
    return dense(narrowed(X, columns)[:, order])


def _parse(data: bytes, reading: Reading) -> tuple[Matrix, Column]:
    """A sparse matrix whose column j holds the file's index j, and the labels, "" where absent."""
    if not data.isascii():
        data = data.replace("\xa0".encode(), b" ").replace("−".encode(), b"-")
    found = _LINE.split(b"\n" + data)  # The extra line makes item n of each list that of line n.
    labels, pairs, comments = found[1::4], found[2::4], found[3::4]
    lines = [n for n, label in enumerate(labels) if label or pairs[n]]
    if not lines:
        raise InputError("there are no rows; check that the file was saved in full")
    empty = [n for n in range(lines[0], lines[-1]) if not (labels[n] or pairs[n] or comments[n])]
    if empty and reading.recipe and not any(labels):  # That is how a row of zeros is written.
        reading.notice(f"{plural(len(empty), 'empty line')} read as zeros, first line {empty[0]}")
        lines = sorted(lines + empty)
    step = 1 + len(lines) * 2**20 // len(data)  # about a megabyte
    blocks = (lines[start : start + step] for start in range(0, len(lines), step))
    parts = [_convert([pairs[n] for n in block], block) for block in blocks]
    counts, indices, values = map(np.concatenate, zip(*parts, strict=True))
    # scikit-learn's SVMs refuse 64-bit indices. The limits on size and index keep these in range.
    starts = np.cumsum(np.r_[0, counts]).astype(np.int32)
    X = sparse.csr_array((values, indices, starts), (len(lines), int(indices.max(initial=0)) + 1))

    codes: dict[bytes, int] = {}
    cells = np.array([codes.setdefault(labels[n], len(codes)) for n in lines])
    column = Column(-1, None, cells, [label.decode() for label in codes], np.array(lines))
    has_comma = column.map(lambda cell: "," in cell)
    column.refuse(has_comma, "makes a multilabel row; give each row one label")
    return X, column


def _convert(rows: list[bytes], lines: list[int]) -> tuple[Indices, Indices, Floats]:
    """The number of pairs in each row, and all their indices and values.

    With one pair on each line, the text is a table of two columns, which pandas converts.
    """
    counts = np.array([row.count(b":") for row in rows])
    text = b"\n".join(rows).translate(_ONE_PAIR_A_LINE)
    if not text or text.isspace():
        return counts, np.empty(0, np.int32), np.empty(0)
    try:
        frame = read_csv(text, sep=":", dtype={1: np.float64}, na_filter=False, low_memory=False)
        indices, values = (series.to_numpy() for _, series in frame.items())
    except ValueError:
        raise _first_fault(rows, lines) from None
    has_other_characters = bool(text.translate(None, b"0123456789+-.eE:\n"))
    if has_other_characters or indices.dtype != np.int64 or len(indices) != counts.sum():
        raise _first_fault(rows, lines)
    previous = np.roll(indices, 1)
    row_starts = np.cumsum(counts) - counts
    previous[row_starts[counts > 0]] = -1
    if (indices <= previous).any() or indices.max() > limits.MAX_INDEX or np.isinf(values).any():
        raise _first_fault(rows, lines)
    return counts, indices.astype(np.int32), values


def _first_fault(rows: list[bytes], lines: list[int]) -> InputError:
    """Go through rows that could not be converted, pair by pair."""
    for line, row in zip(lines, rows, strict=True):
        previous = -1.0
        for token in map(bytes.decode, row.split()):
            index, _, value = token.partition(":")
            if not (re.fullmatch("[0-9]+", index) and value):
                fault = "is not an index:value pair; write it as in 3:0.5, with no space inside"
                fault += ", or give the `delimiter=...` if this is a table"
            elif not re.fullmatch(_VALUE, value):
                fault = "is not a finite number with an index; write it as in 3:0.5"
            elif float(index) > limits.MAX_INDEX:
                fault = f"has an index above {limits.MAX_INDEX:,}; renumber the features from 1"
            elif math.isinf(float(value)):
                fault = "is too large for a float64; correct it or rescale the feature"
            elif float(index) <= previous:
                fault = "is out of order or repeated; list each index once, in increasing order"
            else:
                previous = float(index)
                continue
            return InputError(f"line {line}: {quoted(token)} {fault}")
    return InputError(f"lines {lines[0]} to {lines[-1]} cannot be read; write pairs as in 3:0.5")
