"""A column of labels: its classes in training, and the same classes in another file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.core import limits
from svmqp.core.errors import InputError
from svmqp.display.words import listed, quoted
from svmqp.files.column import Column, folded, meaning, spelt
from svmqp.files.column_kinds import holds_classes, with_categorical_remedy
from svmqp.files.recipe import FEW_CLASSES, Labels
from svmqp.linalg.arrays import Indices


def fit_labels(
    column: Column, categorical: bool, positive: str | float | None, notices: list[str]
) -> tuple[NDArray[Any], Labels]:
    """The labels in a training column that has no missing cells."""
    y: NDArray[Any]
    if categorical or holds_classes(column):
        names, codes = column.categories(notices)
        _require_few(column, len(names))
        counts = np.bincount(codes)
        # A class of one row among large ones is likely a slip, or the end of a file cut short.
        if len(counts) > 2 and counts.min() == 1 and np.sort(counts)[1] >= 10:
            fault = "is a class of one row; check its spelling"
            notices.append(str(column.error(codes == counts.argmin(), fault)))
        y, known = _named(column, names, codes), Labels(False, names)
    else:
        y, known = with_categorical_remedy(column).numbers(), Labels(True)
        values = np.unique(y)
        if positive is not None:
            _require_few(column, len(values))
        whole = positive is not None or np.array_equal(values, values.round())
        if len(values) <= (limits.MAX_CLASSES if whole else FEW_CLASSES):
            names = tuple(spelt(value, column.mark) for value in values)
            if column.spellings is not None:
                names, _ = column.categories(notices)
            known = Labels(True, names, tuple(values.tolist()))
    if positive is not None:
        known = replace(known, positive=_find_class(str(positive), known))
    return _coded(y, known), known


def apply_labels(
    column: Column, known: Labels, required: bool, notices: list[str]
) -> NDArray[Any] | None:
    """Another file's labels, as training spelt them. None if some are absent and may be."""
    if known.numeric and not required and np.isnan(column.values).all():
        return None
    if column.missing.any():
        if required:
            raise column.error(column.missing, "is a missing label; fill it in or delete the row")
        if not column.missing.all():
            place = column.place(int(column.missing.argmax()))
            notices.append(f"{place} has no label, so all labels were ignored")
        return None
    y: NDArray[Any]
    if known.numeric:
        y = column.numbers()
        new = [*map(spelt, np.setdiff1d(y, known.values))] if known.are_few else []
    else:
        found, codes = column.categories(notices)
        spelling = {meaning(name, column.mark): name for name in known.classes}
        names = [spelling.get(meaning(name, column.mark), name) for name in found]
        y, new = _named(column, names, codes), sorted(set(names) - set(known.classes))
    if new:
        shown = listed([*map(quoted, new)])
        notices.append(f"some labels are not among those of training: {shown}")
    return _coded(y, known)


def _named(column: Column, names: Sequence[str], codes: Indices) -> NDArray[np.str_]:
    # NumPy gives every row the room of the longest label.
    longest = int(np.argmax([len(name) for name in names]))
    if len(names[longest]) > limits.MAX_LABEL_LENGTH:
        fault = f"is longer than {limits.MAX_LABEL_LENGTH} characters; shorten it{column.remedy}"
        raise column.error(codes == longest, fault)
    return np.take(names, codes)


def _require_few(column: Column, count: int) -> None:
    if count > limits.MAX_CLASSES:
        raise InputError(
            f"{column.title} has {count:,} different labels such as {quoted(column.text(0))}, and "
            f"the limit is {limits.MAX_CLASSES:,} classes; group them{column.remedy}"
        )


def _find_class(wanted: str, known: Labels) -> str:
    meanings: list[Any] = [*known.values] or [meaning(name, ".") for name in known.classes]
    for name, value in zip(known.classes, meanings, strict=True):
        if folded(name) == folded(wanted) or value == meaning(wanted, "."):
            if len(known.classes) == 1:
                raise InputError(f"every row has the class {quoted(name)}; a classifier needs two")
            return name
    shown = listed([name[:40] for name in known.classes], 12)
    raise InputError(f"`positive=...` is {quoted(wanted)}, which no row has; choose from {shown}")


def _coded(y: NDArray[Any], known: Labels) -> NDArray[Any]:
    if known.positive is None:
        return y
    chosen = (known.values or known.classes)[known.classes.index(known.positive)]
    return np.where(y == chosen, 1.0, -1.0)
