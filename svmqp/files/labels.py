"""A column of labels: its classes, their spellings, and the same classes in another file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.core import limits
from svmqp.core.errors import InputError
from svmqp.display.words import listed, quoted
from svmqp.files.column import Column, categories, holds_classes, meaning
from svmqp.files.numerals import key, spelt
from svmqp.files.recipe import Labels
from svmqp.linalg.arrays import Indices

#: With more numeric labels than this, a new one is likelier a new target than a new class.
_FEW_CLASSES = 20


def learn_labels(
    column: Column, categorical: bool, positive: str | float | None, notices: list[str]
) -> tuple[NDArray[Any], Labels]:
    """The labels in a training column that has no missing cells."""
    y: NDArray[Any]
    if categorical or holds_classes(column):
        classes = categories(column, notices)
        _require_few(column, len(classes.names))
        _note_stray(column, classes.codes, notices)
        y, known = _spread(column, classes.names, classes.codes), Labels(False, classes.names)
    else:
        if column.position >= 0 and column.words.sum() > 1:
            remedy = f", use --categorical {column.position + 1}{column.remedy}"
            column = replace(column, remedy=remedy)
        y, known = column.numbers(), Labels(True)
        values = np.unique(y)
        if positive is not None:
            _require_few(column, len(values))
        whole = positive is not None or np.array_equal(values, values.round())
        if len(values) <= (limits.MAX_CLASSES if whole else _FEW_CLASSES):
            known = Labels(True, categories(column, notices).names, tuple(values.tolist()))
    if positive is not None:
        known = replace(known, positive=_positive(str(positive), known))
    return _coded(y, known), known


def match_labels(
    column: Column, known: Labels, required: bool, notices: list[str]
) -> NDArray[Any] | None:
    """Another file's labels, as training spelt them. None if some are absent and may be."""
    absent = column.missing
    if known.numeric and not required and np.isnan(column.values).all():
        return None
    if absent.any():
        row = int(absent.argmax())
        if required:
            raise column.error(row, "is a missing label; fill it in or delete the row")
        if not absent.all():
            notices.append(f"{column.place(row)} has no label, so all labels were ignored")
        return None
    y: NDArray[Any]
    if known.numeric:
        y = column.numbers()
        few = has_few_classes(known)
        new = [spelt(value) for value in np.setdiff1d(y, known.values).tolist()] if few else []
    else:
        found = categories(column, notices)
        spelling = {meaning(name, column.mark): name for name in known.classes}
        names = [spelling.get(meaning(name, column.mark), name) for name in found.names]
        y, new = _spread(column, names, found.codes), sorted(set(names) - set(known.classes))
    if new:
        notices.append(
            f"some labels are not among those of training: {listed([*map(quoted, new)])}"
        )
    return _coded(y, known)


def has_few_classes(known: Labels) -> bool:
    """Whether a label that training lacked would be a surprise."""
    return not known.numeric or known.positive is not None or 0 < len(known.values) <= _FEW_CLASSES


def _spread(column: Column, names: Sequence[str], codes: Indices) -> NDArray[np.str_]:
    # NumPy gives every row the room of the longest label.
    longest = int(np.argmax([len(name) for name in names]))
    if len(names[longest]) > limits.MAX_LABEL_LENGTH:
        fault = f"is longer than {limits.MAX_LABEL_LENGTH} characters; shorten it{column.remedy}"
        raise column.error(int((codes == longest).argmax()), fault)
    return np.take(names, codes)


def _note_stray(column: Column, codes: Indices, notices: list[str]) -> None:
    """A class of one row among large ones is likely a slip, or the end of a file cut short."""
    counts = np.bincount(codes)
    if len(counts) > 2 and counts.min() == 1 and np.sort(counts)[1] >= 10:
        row = int((codes == counts.argmin()).argmax())
        notices.append(str(column.error(row, "is a class of one row; check its spelling")))


def _require_few(column: Column, count: int) -> None:
    if count > limits.MAX_CLASSES:
        raise InputError(
            f"{column.title} has {count:,} different labels such as {quoted(column.text(0))}, and "
            f"the limit is {limits.MAX_CLASSES:,} classes; group them, or choose another --label"
        )


def _positive(wanted: str, known: Labels) -> str:
    meanings: list[Any] = [*known.values] or [meaning(name, ".") for name in known.classes]
    matches = [
        name
        for name, value in zip(known.classes, meanings, strict=True)
        if key(name) == key(wanted) or value == meaning(wanted, ".")
    ]
    if not matches:
        shown = listed([name[:40] for name in known.classes], 12)
        raise InputError(f"--positive is {quoted(wanted)}, which no row has; choose from {shown}")
    if len(known.classes) == 1:
        raise InputError(
            f"every row has the class {quoted(wanted)}; a classifier needs rows of two"
        )
    return matches[0]


def _coded(y: NDArray[Any], known: Labels) -> NDArray[Any]:
    if known.positive is None:
        return y
    chosen = (known.values or known.classes)[known.classes.index(known.positive)]
    return np.where(y == chosen, 1.0, -1.0)
