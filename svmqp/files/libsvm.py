"""LIBSVM and SVMlight text: a label, then ``index:value`` pairs.

scikit-learn's loader is not used: it gives no line numbers, and lets NaN and infinity through.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy import sparse

from svmqp.core.arrays import Floats, Mask, Matrix, squared_norms
from svmqp.core.errors import InputError
from svmqp.files.column import Column, parse
from svmqp.files.labels import learn_labels, match_labels
from svmqp.files.numerals import is_number
from svmqp.files.recipe import Recipe
from svmqp.files.table import Table
from svmqp.files.wording import quoted

MAX_INDEX = 100_000_000
MAX_KERNEL_ROWS = 30_000

_PAIR = r"[0-9]++:[-+]?+(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?+[0-9]++)?+"
_ROW = re.compile(rf"([^ :,]++)(?: qid:[^ ]++)?+((?: {_PAIR})*+)")
_PAIR_LIKE = re.compile(r"(?:qid|-?[\d.]*):[^:;,|]*(,\d*)?")


def is_libsvm(lines: list[str]) -> bool:
    """Whether most of what follows the labels, in the first rows, looks like pairs."""
    if not any(":" in line for line in lines):
        return False
    rows = (row.split(" ", 100)[:100] for _, row in _rows(lines) if " " in row)
    votes = 0
    for label, *tokens in islice(rows, 100):
        for match in map(_PAIR_LIKE.fullmatch, tokens):
            # "1 2:0,5" is LIBSVM with a wrong decimal mark, but "2024-05-01 12:30,5" is CSV.
            votes += 1 if match and (not match[1] or is_number(label)) else -1
    return votes > 0


def learn_libsvm(
    lines: list[str], notices: list[str], *, positive: str | float | None, precomputed: bool
) -> tuple[Table, Recipe]:
    """Read the lines of a LIBSVM file, adding to `notices`."""
    X, column, numbers = _parse(lines)
    values = parse(column, None, notices)
    if values.missing.any():
        raise column.error(int(values.missing.argmax()), "is missing; fill it in or delete the row")
    y, known = learn_labels(column, values, positive, notices)
    if precomputed:
        K, points = _kernel(X, numbers), tuple(map(int, X[:, :1].toarray().ravel()))
        return Table(K, y), Recipe("libsvm", len(K), known, True, points=points)
    kept = _features(X, notices)
    base = X.shape[1] - kept.shape[1]
    return Table(kept, y), Recipe("libsvm", kept.shape[1], known, index_base=base)


def libsvm_like(lines: list[str], recipe: Recipe, notices: list[str]) -> Table:
    """Read LIBSVM text as the training file was."""
    X, column, _ = _parse([line.replace(" 0:?", " 0:0") for line in lines])
    y = match_labels(column, recipe.labels, None, notices)
    if recipe.precomputed:
        return Table(X[:, list(recipe.points)].toarray(), y)
    first, end = recipe.index_base, recipe.index_base + recipe.width
    X.resize(X.shape[0], max(X.shape[1], end))
    beyond = squared_norms(X[:, :first]) + squared_norms(X[:, end:])
    return Table(X[:, first:end], y, beyond if beyond.any() else None)


def _parse(lines: list[str]) -> tuple[Matrix, Column, list[int]]:
    numbers, label_cells, pairs = [], [], []
    for number, row in _rows(lines):
        match = _ROW.fullmatch(row)
        if match is None:
            raise InputError(f"line {number}: {_fault(row)}")
        numbers.append(number)
        label_cells.append(match[1])
        pairs.append(match[2])

    return _matrix(pairs, numbers), Column("label", label_cells, numbers), numbers


def _rows(lines: list[str]) -> Iterator[tuple[int, str]]:
    """The lines that hold data, numbered, without comments and with single spaces."""
    for number, line in enumerate(lines, 1):
        if tokens := line.partition("#")[0].replace("−", "-").split():
            yield number, " ".join(tokens)


def _fault(row: str) -> str:
    """What is wrong with a row that does not match `_ROW`."""
    label, *tokens = row.split()
    if ":" in label:
        return f"the label is missing before {quoted(label)}; begin each line with its label"
    if "," in label:
        return f"{quoted(label)} is a multilabel row; give each row one label"
    if re.fullmatch("qid:.+", tokens[0]):
        del tokens[0]
    token = next(token for token in tokens if not re.fullmatch(_PAIR, token))
    if re.fullmatch("[0-9]+:.+", token):
        return f"the value in {quoted(token)} is not a finite number; write it as in 3:0.5"
    return f"{quoted(token)} is not an index:value pair; write it as in 3:0.5"


def _matrix(pairs: list[str], lines: list[int]) -> Matrix:
    """The rows as a sparse matrix whose column j holds the file's index j."""
    starts = np.cumsum([0, *(row.count(":") for row in pairs)])
    indices, values = np.fromstring("".join(pairs).replace(":", " "), sep=" ").reshape(-1, 2).T

    def refuse(wrong: Mask, fault: str) -> None:
        if wrong.any():
            entry = int(wrong.argmax())
            row = int(np.searchsorted(starts, entry, side="right")) - 1
            pair = pairs[row].split()[entry - starts[row]]
            raise InputError(f"line {lines[row]}: {quoted(pair)} {fault}")

    refuse(indices > MAX_INDEX, f"has an index above {MAX_INDEX:,}; renumber the features from 1")
    refuse(np.isinf(values), "is too large for a float64; correct it or rescale the feature")
    unordered = np.diff(indices, prepend=-1) <= 0
    unordered[starts[starts < len(indices)]] = False
    refuse(unordered, "is out of order or repeated; list each index once, in increasing order")

    # scikit-learn's SVMs refuse 64-bit indices. The limits on size and index keep these in range.
    parts = values.copy(), indices.astype(np.int32), starts.astype(np.int32)
    return sparse.csr_array(parts, shape=(len(pairs), int(indices.max(initial=0)) + 1))


def _features(X: Matrix, notices: list[str]) -> Matrix:
    if X.nnz == 0:
        raise InputError("no row has a feature; write index:value pairs after each label")
    if X.indices.min() > 0:
        X = X[:, 1:]
    elif np.array_equal(X[:, :1].toarray().ravel(), np.arange(1, X.shape[0] + 1)):
        notices.append(
            "index 0 numbers the rows, as in a kernel matrix; if this is one, "
            "use --kernel precomputed"
        )
    else:
        notices.append("index 0 occurs, so features are counted from 0")
    X.eliminate_zeros()
    return X


def _kernel(X: Matrix, lines: list[int]) -> Floats:
    """The square matrix of the rows present. Index 0 names the column of each row's own point."""
    if len(lines) > MAX_KERNEL_ROWS:
        raise InputError(
            f"a kernel matrix may have {MAX_KERNEL_ROWS:,} rows, not {len(lines):,}; use fewer"
        )
    serials = X[:, :1].toarray().ravel()
    wrong = (serials < 1) | (serials >= X.shape[1]) | (serials != serials.round())
    if wrong.any():
        raise InputError(
            f"line {lines[wrong.argmax()]}: a row of a precomputed kernel must begin with 0:N, "
            f"where N is its number from 1 to {X.shape[1] - 1}; add that or choose another --kernel"
        )
    return np.asarray(X[:, serials.astype(np.intp)].toarray())
