"""A column of labels: its classes, their spellings, and the same classes in another file."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.core import limits
from svmqp.core.errors import InputError
from svmqp.files.column import Column, Values, labels, parse
from svmqp.files.numerals import Mark, squeezed, to_number
from svmqp.files.recipe import Labels
from svmqp.files.wording import listed, quoted


def learn_labels(
    column: Column, values: Values, positive: str | float | None, notices: list[str]
) -> tuple[NDArray[Any], Labels]:
    y = labels(column, values, notices)
    if values.categories is not None:
        known = Labels(False, values.categories)
    else:
        distinct = np.unique(y)
        whole = np.array_equal(distinct, distinct.round())
        known = Labels(True)
        if len(distinct) <= (limits.MAX_CLASSES if whole or positive is not None else 2):
            pairs = Counter(zip(y.tolist(), column.cells, strict=True)).most_common()
            spelling = {value: squeezed(cell) for (value, cell), _ in reversed(pairs)}
            known = Labels(True, tuple(spelling[v] for v in distinct), tuple(distinct.tolist()))
    if positive is not None:
        wanted = squeezed(str(positive))
        keys: list[Any] = [*known.values] or [name.casefold() for name in known.classes]
        key = to_number(wanted, ".") if known.numeric else wanted.casefold()
        if key not in keys:
            shown = listed(known.classes, 12)
            raise InputError(f"--positive is {wanted!r}, which no row has; choose from {shown}")
        if len(keys) == 1:
            raise InputError(f"every row has the class {wanted!r}; a classifier needs rows of two")
        known = replace(known, positive=known.classes[keys.index(key)])
    return _coded(y, known), known


def match_labels(column: Column, known: Labels, mark: Mark, notices: list[str]) -> NDArray[Any]:
    if known.numeric:
        return _coded(parse(column, mark, notices).numbers, known)
    spelling = {name.casefold().rstrip("."): name for name in known.classes}
    spelling |= {name.casefold(): name for name in known.classes}
    cells = [squeezed(cell) for cell in column.cells]
    y = [spelling.get(c.casefold()) or spelling.get(c.casefold().rstrip("."), c) for c in cells]
    if new := sorted(set(y) - set(known.classes)):
        notices.append(f"labels that training did not have: {listed([*map(quoted, new)])}")
    return _coded(np.array(y), known)


def _coded(y: NDArray[Any], known: Labels) -> NDArray[Any]:
    if known.positive is None:
        return y
    chosen = (known.values or known.classes)[known.classes.index(known.positive)]
    return np.where(y == chosen, 1.0, -1.0)
