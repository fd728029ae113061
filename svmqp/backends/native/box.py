"""What constrains the coefficients u: each row's edges and range, and each group's sum."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svmqp.linalg import loops
from svmqp.linalg.arrays import EPS, Floats, Indices, Mask

#: Of its totals, a method that needs an interior asks this much: the largest ν has none.
_JUST_SHORT = 1 - 1e-10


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
        group = np.zeros(len(self.lo), dtype=np.intp)
        group[self.cut :] = len(self.totals) - 1
        return group

    def pulls(self, u: Floats, g: Floats) -> tuple[Floats, Floats]:
        """The intercepts below which each u_i should rise, and above which it should fall.

        u is optimal when, in each group, some b is at least all of the first and at most all of
        the second.
        """
        return loops.pulls(self.lo, self.hi, self.lower, self.upper, u, g)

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
        return [loops.compensated_sum(u[part], -total) for part, total in pairs]

    def can_absorb(self, excess: list[float]) -> bool:
        """Whether these rows can take away each group's excess, with room to spare."""
        return all(
            self.lower[part].sum() < -own * _JUST_SHORT < self.upper[part].sum()
            for part, own in zip(self.parts, excess, strict=True)
        )

    def demand(self, width: int) -> Floats:
        """What Aᵀu must come to, less w, for the A of `design_of`."""
        first, last = self.totals[0], self.totals[-1]
        sums = [first] if len(self.totals) == 1 else [first - last, first + last]
        return np.array([0.0] * width + [_JUST_SHORT * total for total in sums])

    def balanced(self, u: Floats) -> Floats:
        """u inside the box, with each Σu restored by the free rows first."""
        u = np.minimum(np.maximum(u, self.lower), self.upper)
        for part, total, excess in zip(self.parts, self.totals, self.excess(u), strict=True):
            own = u[part]
            if abs(excess) > EPS * math.sqrt(own @ own):
                short = total * excess < 0
                end = (self.upper if total > 0 else self.lower)[part] if short else 0
                room = (own - end) * np.sign(excess)
                free = self.free(u)[part]
                enough = room[free].clip(min=0).sum() >= abs(excess)
                rows = np.flatnonzero((room > 0) & (free | ~enough))
                rows = rows[np.lexsort((-room[rows], ~free[rows]))]
                left = abs(excess) - (np.cumsum(room[rows]) - room[rows])
                own[rows] -= np.sign(excess) * np.clip(left, 0, room[rows])
        return u

    def narrowed(self, margin: Floats | float) -> Box:
        margin = np.minimum(margin, self._half_width)
        return Box(
            self.lo + margin, self.hi - margin, self.lower, self.upper, self.totals, self.cut
        )

    @cached_property
    def _half_width(self) -> Floats:
        return (self.hi - self.lo) / 2
