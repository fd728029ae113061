"""Find out in single precision which terms of a `Batch` matter, and which problems are too hard.

Most terms end with u = 0, far from their kinks. Once SMO has solved a problem roughly, they can be
left out. The check still covers them, so a wrong guess costs only time.
"""

from __future__ import annotations

import numpy as np

from svmqp.backends.native.kernel_sources import uncached_source
from svmqp.backends.native.points import DistinctPoints
from svmqp.backends.native.smo import smo
from svmqp.core.batch import Batch
from svmqp.linalg.arrays import Floats, Mask, max_where, min_where
from svmqp.linalg.loops import add_rows

#: The violation at which SMO stops, and how near its kink a term must then be to be kept.
_TOLERANCE, _NEAR = 2e-3, 0.03
#: SMO gives up at one step for each term, or at this many steps × terms if that comes first.
#: It has then spent less than a batch saves on a solve.
_MOST_WORK = 1e6


class RoughSolver:
    """SMO on one problem of a batch at a time."""

    def __init__(self, batch: Batch) -> None:
        self._terms = batch.terms
        self._source = uncached_source(DistinctPoints(batch.space, np.arange(len(batch.labels))))

    def solve(self, own: slice, u: Floats) -> tuple[Mask, int]:
        """Improve these terms' u in place. Returns the terms to keep, and the steps taken.

        If SMO gives up, no term is kept, and the batch then leaves the problem unsolved.
        """
        terms = self._terms
        row, lower, upper = terms.row[own], terms.lower[own], terms.upper[own]
        s = terms.target[own] + terms.offset[own] - terms.ridge[own] * u
        support, before = np.flatnonzero(u != 0), u.copy()
        if len(support):
            s -= self._source.product_with(row)(row[support], u[support])
        block = self._source.block(row, terms.ridge[own], sum_is_fixed=True)
        ends, most = np.array([0, len(u)]), min(int(_MOST_WORK / len(u)), len(u) - 1)
        steps = smo(block, s, u, lower, upper, ends, _TOLERANCE, most)
        if steps == most:
            return np.zeros(len(u), dtype=bool), steps

        moved = np.flatnonzero(u != before)  # SMO does not update s
        change = (block.scale * (u - before)[moved]).astype(np.float32)
        s -= add_rows(block.rows, block.slots[moved], change, (0, len(u)))
        can_rise, can_fall = u < upper, u > lower
        # These are the ends of the interval of optimal b, so the terms that set them must stay.
        low, high = max_where(s, can_rise), min_where(s, can_fall)
        low, high = min(low, high), max(low, high)
        is_near = (can_rise & (s > low - _NEAR)) | (can_fall & (s < high + _NEAR))
        return (u != 0) | is_near, steps
