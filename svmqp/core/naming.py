"""Between the terms' u and s, and the multipliers and slacks that a builder names."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from svmqp.core.terms import Block, Terms
from svmqp.linalg.arrays import Floats, frozen


def named_multipliers(terms: Terms, u: Floats, rows: int) -> dict[str, Floats]:
    """Each named multiplier, with an entry for each of the data's rows."""
    named: dict[str, Floats] = {}
    for block in terms.blocks:
        values = _on_all_rows(terms, block, u, rows)
        if len(block.multipliers) == 1:  # that of an equality may be negative
            named[block.multipliers[0]] = frozen(values)
        else:
            named |= _parts(block.multipliers, values)
    return named


def named_slacks(terms: Terms, s: Floats, rows: int) -> dict[str, Floats]:
    """Each named slack, given the residuals s."""
    named: dict[str, Floats] = {}
    for block in terms.blocks:
        values = _on_all_rows(terms, block, s, rows)
        is_two_sided = (terms.lower[block.span] < 0) & (terms.upper[block.span] > 0)
        if len(block.slacks) == 1 and is_two_sided.all():  # as in least squares
            named[block.slacks[0]] = frozen(values)
        else:
            named |= _parts(block.slacks, values)
    return named


def gives_u(terms: Terms, values: Mapping[str, Any]) -> bool:
    """Whether every term's multiplier has a name, and is among these values."""
    named = bool(terms.blocks) and all(block.multipliers for block in terms.blocks)
    return named and all(name in values for block in terms.blocks for name in block.multipliers)


def u_from_names(terms: Terms, values: Mapping[str, Any]) -> Floats:
    """u from the multipliers, each of which has an entry for every row, or for every term."""
    u = np.zeros(len(terms))
    for block in terms.blocks:
        rows = terms.row[block.span]
        for name, part in zip(block.multipliers, (1, -1), strict=False):
            given = np.ravel(values[name])
            u[block.span] += part * block.sign * (given if len(given) == len(rows) else given[rows])
    return terms.completed(u / abs(terms.scale))


def _on_all_rows(terms: Terms, block: Block, values: Floats, rows: int) -> Floats:
    """With `features` of their own, the terms have no rows of the data, and keep their order."""
    if terms.features is not None or not terms.has_row[block.span].all():
        return np.asarray(block.sign * values[block.span] + 0.0)
    result = np.zeros(rows)
    result[terms.row[block.span]] = block.sign * values[block.span]
    return result + 0.0  # which turns −0 into 0


def _parts(names: tuple[str, ...], values: Floats) -> dict[str, Floats]:
    """The positive part under the first name, and the negative under the second."""
    pairs = zip(names, (1, -1), strict=False)
    return {name: frozen(np.maximum(part * values, 0) + 0.0) for name, part in pairs}
