"""Find the row of the data that each term reads."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from svmqp.core.dataset import Dataset
from svmqp.core.terms import NO_ROW
from svmqp.linalg.arrays import Floats, Indices
from svmqp.recognition.parallel_rows import likely_partners, multiples
from svmqp.recognition.separable import NO_BLOCK, Separable, canonical


class DataRows(NamedTuple):
    """Each term's coefficients on w are `multiple` times this `row` of the features, or are 0."""

    row: Indices
    multiple: Floats

    def padded(self, count: int) -> DataRows:
        """With terms that read no row added, up to this many."""
        added = (0, count - len(self.row))
        return DataRows(
            np.pad(self.row, added, constant_values=NO_ROW), np.pad(self.multiple, added)
        )


def data_rows(form: Separable, data: Dataset, w: Indices, b: int | None) -> DataRows | None:
    """The rows, if w has an ordinary penalty ½p‖w‖², and every term on w reads one.

    Rows are first matched with b's coefficient included, which tells apart those that are multiples
    of each other, and finds those that are 0.
    """
    p = form.p[w]
    if len(w) != data.features.shape[1] or p[0] == 0 or (p != p[0]).any() or form.q[w].any():
        return None
    on_w, Phi = canonical(form.A[:, w]), canonical(sparse.csr_array(data.features, copy=True))
    reads_w = np.diff(on_w.indptr) > 0
    if b is not None:
        with_b = sparse.hstack([form.A[:, [b]], on_w], format="csr")
        for with_ones in _with_ones(Phi):
            found = _matched(with_b, with_ones, form, data)
            if (found.row[reads_w] != NO_ROW).all():
                return found
    found = _matched(on_w, Phi, form, data)
    return found if (found.row[reads_w] != NO_ROW).all() else None


def intercept_sign(A: sparse.csr_array, column: int, w: Indices, data: Dataset) -> int:
    """1 if A has w·φ plus this variable for most rows of the data, −1 for minus it, and else 0."""
    with_column = canonical(A[:, [column, *w]])
    rows = np.arange(A.shape[0])
    features = canonical(sparse.csr_array(data.features, copy=True))
    for sign, Phi in zip((1, -1), _with_ones(features), strict=True):
        partners = likely_partners(with_column, Phi)
        found = partners[~np.isnan(multiples(with_column, rows, Phi, partners))]
        if len(found) > 0.9 * np.count_nonzero(data.sample_weight):
            return sign
    return 0


def _with_ones(Phi: sparse.csr_array) -> Iterator[sparse.csr_array]:
    """The rows of w·φ + b, and then those of w·φ − b, with b first."""
    for sign in (1.0, -1.0):
        ones = sparse.csr_array(np.full((Phi.shape[0], 1), sign))
        yield sparse.hstack([ones, Phi], format="csr")


def _matched(
    A: sparse.csr_array, Phi: sparse.csr_array, form: Separable, data: Dataset
) -> DataRows:
    """Try the rows that the terms' positions suggest, and search for those that are left."""
    row, multiple = np.full(A.shape[0], NO_ROW), np.full(A.shape[0], np.nan)

    def try_rows(terms: Indices, guesses: Indices) -> None:
        multiple[terms] = multiples(A, terms, Phi, guesses)
        row[terms] = np.where(np.isnan(multiple[terms]), NO_ROW, guesses)

    filled, block = np.diff(A.indptr) > 0, form.block - NO_BLOCK
    block_size = np.zeros(block.max() + 1, dtype=np.intp)
    np.maximum.at(block_size, block, form.position + 1)
    # A constraint usually runs over all the rows, or over those of positive weight.
    for rows in (np.arange(len(data)), np.flatnonzero(data.sample_weight > 0)):
        terms = np.flatnonzero(filled & (row == NO_ROW) & (block_size[block] % len(rows) == 0))
        try_rows(terms, rows[form.position[terms] % len(rows)])
    terms = np.flatnonzero(filled & (row == NO_ROW))
    if len(terms):
        try_rows(terms, likely_partners(A[terms], Phi))
    return DataRows(row, multiple)
