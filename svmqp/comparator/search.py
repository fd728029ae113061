"""Search for the parameters at which a formulation's f is a multiple of a given one.

The distance between the two has plateaus, kinks and local minima, so a descent alone often misses.
This is the Gauss–Newton method with several starts, in SciPy's dogleg form:

1. Scan a grid, with three points a decade where a range is logarithmic.
2. From the best points, run Gauss–Newton on the vector of differences: first those in the terms,
   which vary more smoothly, and then those in f, which are all that a match needs.
3. If none reaches a match, scan a finer grid around the best point and repeat, twice at most.
4. If the best point is beside values that the formulation refuses, bisect to their edge.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from svmqp.comparator.family import Family, Trial
from svmqp.core import validation
from svmqp.core.errors import InputError
from svmqp.linalg.arrays import Floats

#: A position from 0 to 1 along each range.
Position: TypeAlias = tuple[float, ...]
Differences: TypeAlias = Callable[[Trial], Floats]

_POINTS_PER_DECADE, _LEAST_POINTS, _LARGEST_GRID = 3, 11, 150
_REFINEMENTS = 2
#: A descent ends at 0, or once a step gains less than a hundredth.
_STOPPING = {"ftol": 1e-2, "xtol": 1e-11, "gtol": 1e-13, "max_nfev": 15}
#: For the Jacobian. It is small against a range, and large against a solver's noise.
_STEP = 1e-5


@dataclass(frozen=True)
class SearchRange:
    """Where a parameter may be. A positive range of a decade or more is searched by ratios."""

    name: str
    low: float
    high: float

    @classmethod
    def of(cls, name: str, ends: object) -> SearchRange:
        if not isinstance(ends, tuple | list) or len(ends) != 2:
            raise InputError(f"the range of {name} is {ends!r}; give (low, high).")
        low, high = (float(validation.number(f"an end of {name}'s range", end)) for end in ends)
        if not -math.inf < low < high < math.inf:
            raise InputError(f"the range of {name} is {ends!r}; give finite ends, the lower first.")
        return cls(name, low, high)

    @property
    def logarithmic(self) -> bool:
        return self.low > 0 and self.high >= 10 * self.low

    @property
    def points(self) -> int:
        decades = math.log10(self.high) - math.log10(self.low) if self.logarithmic else 0
        return max(math.ceil(_POINTS_PER_DECADE * decades) + 1, _LEAST_POINTS)

    def value(self, position: float) -> float:
        if self.logarithmic:
            value = self.low ** (1 - position) * self.high**position
        else:
            value = self.low * (1 - position) + self.high * position
        return float(min(max(value, self.low), self.high))

    def position(self, value: float) -> float:
        low, high = self.low, self.high
        if self.logarithmic:
            low, high, value = math.log(low), math.log(high), math.log(value)
        return min(max((value - low) / (high - low), 0.0), 1.0)


def grid_sizes(ranges: Sequence[SearchRange]) -> list[int]:
    """Points along each range, thinned where there are several ranges."""
    sizes = [each.points for each in ranges]
    if len(sizes) < 2:
        return sizes
    thinning = min(_LARGEST_GRID / math.prod(sizes), 1) ** (1 / len(sizes))
    return [max(round(size * thinning), 3) for size in sizes]


class Search:
    """One search, with the `fixed` parameters held. `accepts` has the last word on a match."""

    def __init__(
        self,
        family: Family,
        ranges: Sequence[SearchRange],
        fixed: Mapping[str, float],
        accepts: Callable[[Trial], bool],
    ) -> None:
        self._family, self._ranges, self._fixed, self._accepts = family, ranges, fixed, accepts
        self._trials: dict[Position, Trial] = {}
        self._guess: Trial | None = None

    def best(self, guess: Trial | None = None, *, scan: bool = True) -> Trial:
        """A match, or the nearest miss. A `guess` is tried first, and alone if not `scan`."""
        self._guess = guess
        if not self._ranges:
            return self._at(())
        found = None
        if guess is not None:
            start = tuple(each.position(guess.parameters[each.name]) for each in self._ranges)
            found = self._descend(start, _in_terms) or self._descend(start, _in_f)
        if found is None and scan:
            found = self._scan()
        return found or self._trials[self._nearest(self._trials, _in_f)[0]]

    def _scan(self) -> Trial | None:
        count = len(self._ranges)
        low, high, sizes = np.zeros(count), np.ones(count), np.array(grid_sizes(self._ranges))
        for _ in range(1 + _REFINEMENTS):
            axes = [np.linspace(*axis).tolist() for axis in zip(low, high, sizes, strict=True)]
            grid = list(itertools.product(*axes))
            for position in grid:
                self._at(position)
            spacing = (high - low) / (sizes - 1)
            # With one parameter, the neighbours of a low point bracket a minimum.
            reach = spacing[0] if count == 1 else 1.0
            for differences in (_in_terms, _in_f):
                for start in self._starts(grid, differences)[: 1 + count]:
                    found = self._descend(start, differences, reach)
                    if found is not None:
                        return found
            centre = np.array(self._nearest(self._trials, _in_f)[0])
            low, high = np.maximum(centre - spacing, 0), np.minimum(centre + spacing, 1)
            sizes = np.full(count, _LEAST_POINTS if count == 1 else 4)
        return self._last_allowed(
            self._nearest(self._trials, _in_f)[0], 1 / min(grid_sizes(self._ranges))
        )

    def _last_allowed(self, inside: Position, reach: float) -> Trial | None:
        """The match at the edge of what the formulation allows, such as the largest ν, if any."""
        refused = [at for at, trial in self._trials.items() if trial.solution is None]
        outside = min(refused, key=lambda at: math.dist(at, inside), default=None)
        if outside is None or math.dist(outside, inside) > 2 * reach:
            return None
        while math.dist(inside, outside) > 1e-13:
            middle = tuple((np.add(inside, outside) / 2).tolist())
            if self._at(middle).solution is None:
                outside = middle
            else:
                inside = middle
        return self._trials[inside] if self._accepts(self._trials[inside]) else None

    def _starts(self, grid: list[Position], differences: Differences) -> list[Position]:
        """The best points first. Those on a plateau are all alike, so they count as one."""
        starts, before = [], math.nan
        for position in self._nearest(grid, differences):
            trial = self._trials[position]
            distance = float(np.linalg.norm(differences(trial)))
            if math.isfinite(trial.scale) and not math.isclose(distance, before, rel_tol=1e-6):
                starts.append(position)
            before = distance
        return starts

    def _descend(self, start: Position, differences: Differences, reach: float = 1) -> Trial | None:
        """The match that Gauss–Newton ends at, if it ends at one."""
        from scipy.optimize import least_squares

        def residuals(position: Floats) -> Floats:
            return differences(self._at(tuple(position.tolist())))

        def jacobian(position: Floats) -> Floats:
            steps = np.where(position < 0.5, _STEP, -_STEP)
            moved = [residuals(position + step) for step in np.diag(steps)]
            return np.asarray((np.array(moved) - residuals(position)).T / steps)

        bounds = np.maximum(np.subtract(start, reach), 0), np.minimum(np.add(start, reach), 1)
        end = least_squares(residuals, start, jacobian, bounds, method="dogbox", **_STOPPING).x
        trial = self._at(tuple(end.tolist()))
        return trial if self._accepts(trial) else None

    def _nearest(self, positions: Iterable[Position], differences: Differences) -> list[Position]:
        return sorted(positions, key=lambda at: np.linalg.norm(differences(self._trials[at])))

    def _at(self, position: Position) -> Trial:
        """Solve there, once, starting from the closest solution so far."""
        if position not in self._trials:
            solved = [other for other, trial in self._trials.items() if math.isfinite(trial.scale)]
            closest = self._guess
            if solved:
                closest = self._trials[min(solved, key=lambda other: math.dist(other, position))]
            pairs = zip(self._ranges, position, strict=True)
            parameters = {**self._fixed, **{each.name: each.value(at) for each, at in pairs}}
            start = closest.solution if closest else None
            self._trials[position] = self._family.trial(parameters, start)
        return self._trials[position]


def _in_f(trial: Trial) -> Floats:
    return trial.differences


def _in_terms(trial: Trial) -> Floats:
    return trial.term_differences
