"""What constrains the coefficients u: each row's edges and range, and each group's sum."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from svmqp.backends.native import compiled
from svmqp.core.arrays import EPS, Floats, Indices, Mask


@dataclass(frozen=True, eq=False)
class Box:
    """Each row's edges lo ≤ f ≤ hi, and the range lower ≤ u ≤ upper of its coefficient.

    A group of rows has one intercept, and a fixed Σu. A plain band is one group, with Σu = 0. In a
    ν form, the lo edges are the first group, and any hi edges are a second, from row `cut` on.
    """

    lo: Floats
    hi: Floats
    lower: Floats
    upper: Floats
    totals: tuple[float, ...] = (0.0,)
    cut: int = 0

    def __getitem__(self, rows: Indices) -> Box:
        """These rows, which must be in order. `totals` stay those of the whole."""
        cut = int(np.searchsorted(rows, self.cut)) if self.cut else 0
        edges = self.lo[rows], self.hi[rows]
        return Box(*edges, self.lower[rows], self.upper[rows], self.totals, cut)

    @property
    def parts(self) -> tuple[slice, ...]:
        return (slice(0, self.cut), slice(self.cut, None))[-len(self.totals) :]

    @property
    def group(self) -> Indices:
        return ((np.arange(len(self.lo)) >= self.cut) * (len(self.totals) - 1)).astype(np.intp)

    def pulls(self, u: Floats, g: Floats) -> tuple[Floats, Floats]:
        """The intercepts below which each u_i should rise, and above which it should fall.

        u is optimal when, in each group, some b is at least all of the first and at most all of
        the second.
        """
        return compiled.pulls(self.lo, self.hi, self.lower, self.upper, u, g)

    def free(self, u: Floats) -> Mask:
        return np.asarray((u != 0) & (u > self.lower) & (u < self.upper))

    def intercepts(self, rising: Floats, falling: Floats, free: Mask | None = None) -> list[float]:
        """For each group, the b that its `free` rows ask for, or else the b that violates least."""
        found = []
        for part in self.parts:
            asked = np.sort(rising[part][free[part]]) if free is not None else rising[:0]
            if len(asked):
                found.append(float(asked[len(asked) // 2]))
                continue
            ends = rising[part].max(initial=-np.inf), falling[part].min(initial=np.inf)
            finite = [float(end) for end in ends if math.isfinite(end)]
            found.append(sum(finite) / max(len(finite), 1))
        return found

    def by_row(self, values: list[float]) -> Floats | float:
        """A value for each group, as one for each row."""
        if len(values) == 1:
            return values[0]
        return np.repeat(values, [self.cut, len(self.lo) - self.cut])

    def excess(self, u: Floats) -> list[float]:
        """How far each group's Σu is above its total."""
        pairs = zip(self.parts, self.totals, strict=True)
        return [compiled.compensated_sum(u[part], -total) for part, total in pairs]

    def balanced(self, u: Floats) -> Floats:
        """u inside the box, with each Σu restored by the free rows first."""
        u = np.clip(u, self.lower, self.upper)
        for part, total, excess in zip(self.parts, self.totals, self.excess(u), strict=True):
            own = u[part]
            if abs(excess) > EPS * math.sqrt(own @ own):
                short = total * excess < 0
                end = (self.upper if total > 0 else self.lower)[part] if short else 0
                room = (own - end) * np.sign(excess)
                rows = np.flatnonzero(room > 0)
                rows = rows[np.lexsort((-room[rows], ~self.free(u)[part][rows]))]
                left = abs(excess) - (np.cumsum(room[rows]) - room[rows])
                own[rows] -= np.sign(excess) * np.clip(left, 0, room[rows])
        return u

    def narrowed(self, margin: Floats | float) -> Box:
        margin = np.minimum(margin, (self.hi - self.lo) / 2)
        return replace(self, lo=self.lo + margin, hi=self.hi - margin)
