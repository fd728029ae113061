"""The label column of a table or of LIBSVM text: its classes, and the vector y."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.core import limits
from svmqp.core.errors import InputError
from svmqp.display.words import listed, quoted
from svmqp.files.column import Column, folded, meaning, spelt
from svmqp.files.column_kinds import holds_categories
from svmqp.files.recipe import FEW_CLASSES, Labels
from svmqp.files.table import Reading


def fit_labels(column: Column, categorical: bool, reading: Reading) -> Labels:
    """The classes of a training column that has no missing cells, if it is not a target."""
    if categorical or holds_categories(column, is_label=True):
        counts = column.categories(reading.notice)
        labels = Labels(False, tuple(counts))
        _note_class_of_one_row(column, counts, reading)
    else:
        values = np.unique(column.numbers(may_be_categories=True))
        most = limits.MAX_CLASSES if np.array_equal(values, values.round()) else FEW_CLASSES
        if len(values) > most and reading.positive is None:
            return Labels(True)
        if column.spellings:
            names = list(column.categories(reading.notice))
        else:
            names = [spelt(value, column.mark) for value in values]
        labels = Labels(True, tuple(names), tuple(values.tolist()))
    column.require_few(len(labels.classes), limits.MAX_CLASSES, "classes")
    if reading.positive is None:
        return labels
    return replace(labels, positive=_positive_class(labels, str(reading.positive)))


def _note_class_of_one_row(column: Column, counts: dict[str, int], reading: Reading) -> None:
    """Among large classes, it is likely a typo, or the end of a file that was cut short."""
    rarest, *others = sorted(counts, key=counts.__getitem__)
    if counts[rarest] == 1 and len(others) > 1 and counts[others[0]] >= 10:
        row = column.codes([meaning(rarest, column.mark)]) == 0
        reading.notice(column.describe(row, "is a class of one row; check its spelling"))


def _positive_class(labels: Labels, wanted: str) -> str:
    """The class that `positive=...` names, as the file spells it."""
    for name, value in zip(labels.classes, labels.meanings("."), strict=True):
        if folded(name) == folded(wanted) or value == meaning(wanted, "."):
            if len(labels.classes) == 1:
                raise InputError(f"every row has the class {quoted(name)}; a classifier needs two")
            return name
    shown = listed([name[:40] for name in labels.classes], 12)
    raise InputError(f"`positive=...` is {quoted(wanted)}, which no row has; choose from {shown}")


def code_labels(column: Column, known: Labels, reading: Reading) -> NDArray[Any] | None:
    """The labels, as training spelt them. None if some are absent and may be."""
    if reading.needs_labels:
        column.refuse(column.missing, "is a missing label; fill it in or delete the row")
    elif column.is_empty or (known.numeric and np.isnan(column.values).all()):
        return None
    elif column.missing_count:
        reading.notice(f"{column.place(column.missing)} has no label, so all labels were ignored")
        return None
    y: NDArray[Any]
    new: list[str] = []
    if known.numeric:
        y = column.numbers()
        if reading.recipe and known.are_few:
            new = [spelt(value) for value in np.setdiff1d(y, known.values)]
    else:
        y, new = _word_labels(column, known, reading)
    if new:
        shown = listed([quoted(name) for name in new])
        reading.notice(f"some labels are not among those of training: {shown}")
    if known.positive is None:
        return y
    chosen = (known.values or known.classes)[known.classes.index(known.positive)]
    return np.where(y == chosen, 1.0, -1.0)


def _word_labels(column: Column, known: Labels, reading: Reading) -> tuple[NDArray[Any], list[str]]:
    """Each row's class, and the classes that training lacked."""
    spelling = dict(zip(known.meanings(column.mark), known.classes, strict=True))
    for name in column.categories(reading.notice):
        spelling.setdefault(meaning(name, column.mark), name)
    # NumPy gives every row the room of the longest label.
    most = limits.MAX_LABEL_LENGTH
    too_long = column.map(lambda cell: len(cell) > most)
    column.refuse(too_long, f"is longer than {most} characters; shorten it{column.remedy}")
    names = list(spelling.values())
    new = [name for name in names if name not in known.classes]
    return np.take(names, column.codes(list(spelling))), new
