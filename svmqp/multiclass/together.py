"""Solve and check a fit's small subproblems as one `Batch`.

This is for (C) with an RBF kernel, and subproblems of up to `batch_smo.MAX_TERMS` rows. One that
the batch does not bring within the tolerance is then solved on its own.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from time import perf_counter

import numpy as np

from svmqp.backends.native import batch_smo
from svmqp.checks.batch_gap import batch_gaps
from svmqp.core.batch import Batch
from svmqp.core.feature_space import InnerProducts
from svmqp.core.formulation import Formulation
from svmqp.core.kernels import RBF
from svmqp.core.solution import Solution
from svmqp.formulations import Classification
from svmqp.linalg.arrays import Floats
from svmqp.multiclass.solutions import Checked, results_of
from svmqp.multiclass.subproblems import Split, stacked

#: With more rows than this, a lone problem gains nothing from a batch.
_MOST_ALONE = 300
#: The terms in one batch, which bounds its memory.
_MOST_TERMS = 500_000


def solve_together(
    formulation: Formulation,
    parts: Split,
    tol: float,
    seconds: float,
    start: Sequence[Solution] | None,
) -> dict[int, Checked]:
    """By position, the subproblems that are brought within `tol`. Ask `suits_a_batch` first."""
    small = [p for p, part in enumerate(parts.subproblems) if len(part.rows) <= batch_smo.MAX_TERMS]
    earlier = {}
    if start is not None:  # what was solved on its own last time is so again
        earlier = {p: each for p, each in enumerate(results_of(start)) if isinstance(each, Checked)}
        small = [p for p in small if p in earlier]
    largest = max((len(parts.subproblems[p].rows) for p in small), default=1)
    count = _MOST_TERMS // largest
    solved: dict[int, Checked] = {}
    for first in range(0, len(small), count):
        positions = small[first : first + count]
        share = seconds * len(positions) / len(small)
        solved |= _solve(formulation, parts, positions, tol, share, earlier)
    return solved


def batch_of(formulation: Formulation, parts: Split, positions: list[int]) -> Batch:
    """The terms of these subproblems, from one call on all their rows end to end."""
    subproblems = [parts.subproblems[position] for position in positions]
    together, space = stacked(parts, subproblems), parts.data.space
    terms = formulation.terms(together.data)
    assert terms is not None
    assert isinstance(space, InnerProducts)
    starts = np.searchsorted(terms.row, np.cumsum([0, *(len(part.rows) for part in subproblems)]))
    return Batch(replace(terms, row=together.rows[terms.row]), starts, space, parts.codes)


def suits_a_batch(formulation: Formulation, parts: Split) -> bool:
    # In (C) a row's term does not depend on the other rows. In a subclass it might.
    if type(formulation) is not Classification or parts.classes is None:
        return False
    if len(parts.subproblems) == 1 and len(parts.data) > _MOST_ALONE:
        return False
    if math.isinf(formulation.C) or formulation.power not in (1, 2):
        return False
    return isinstance(parts.data.kernel, RBF) and batch_smo.suits(parts.data.space.points)


def _solve(
    formulation: Formulation,
    parts: Split,
    positions: list[int],
    tol: float,
    seconds: float,
    earlier: dict[int, Checked],
) -> dict[int, Checked]:
    started = perf_counter()
    batch = batch_of(formulation, parts, positions)
    start = _start(batch, [earlier[p] for p in positions]) if earlier else None
    built = perf_counter()
    with np.errstate(all="ignore"):  # the check catches whatever an overflow spoils
        u, b, steps = batch_smo.solve_batch(batch, seconds, start)
    if np.isnan(b).all():
        return {}
    answered = perf_counter()
    checks = batch_gaps(batch, u, b)
    spent = {
        "build": built - started,
        "solve": answered - built,
        "check": perf_counter() - answered,
    }
    timings = {name: total / len(batch) for name, total in spent.items()}
    typical = batch.sums(np.abs(checks.fitted)) / np.diff(batch.starts)
    starts, solved = batch.starts.tolist(), {}
    for p in np.flatnonzero(checks.gap <= tol).tolist():
        own = slice(starts[p], starts[p + 1])
        solved[positions[p]] = Checked(
            formulation=formulation,
            subproblem=parts.subproblems[positions[p]],
            tol=tol,
            rows=batch.terms.row[own],
            u=u[own],
            b=float(b[p]),
            gap=float(checks.gap[p]),
            typical_f=float(typical[p]),
            iterations=int(steps[p]),
            timings=timings,
        )
    return solved


def _start(batch: Batch, earlier: list[Checked]) -> Floats | None:
    """The earlier u, if it was for the same rows and still pushes each the right way."""
    rows = np.concatenate([each.rows for each in earlier])
    if not np.array_equal(rows, batch.terms.row):
        return None
    u = np.concatenate([each.u for each in earlier])
    return u if (u * batch.terms.target >= 0).all() else None
