"""Which of the methods run, in what order, chosen from the problem's shape and progress."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from svmqp.backends.native.decomposition import decompose
from svmqp.backends.native.design_matrix import design_of
from svmqp.backends.native.interior_point import interior_point
from svmqp.backends.native.low_rank import low_rank_features
from svmqp.backends.native.newton import newton
from svmqp.backends.native.polish import finish
from svmqp.backends.native.problem import Iterate, Problem
from svmqp.backends.native.smoothed_start import few_rows, scout
from svmqp.backends.native.solve_limits import SolveLimits
from svmqp.linalg.arrays import Floats, Matrix

#: Up to this many features, the normal equations are cheap whatever the number of rows.
_FEW_FEATURES = 200
#: Beyond this many, they are not worth forming.
_MANY_FEATURES = 2_000
#: The violation at which SMO hands over to the finish.
_HANDOVER = 1e-3
#: A start with more rows wrong than this is only a guess at (w, b).
_WARM_ROWS = 8
#: With up to this many entries in the doubtful rows, the finish beats the interior-point method.
_TINY_CORNER = 1_500
#: SMO's steps for each row, then the n·rank² that a low-rank factor may cost if SMO is not done.
_EFFORTS = (50, 3e8), (600, 3e9)
#: This many free rows are factored however small the cache is.
_ALWAYS_FREE = 2_000
#: The most entries in the QR factor of a finish on coordinates.
_MAX_QR = 5e7


@dataclass(frozen=True)
class Strategy:
    problem: Problem
    limits: SolveLimits
    cache_bytes: float

    def iterates(self, start: Iterate | None) -> Iterator[Iterate]:
        """Candidates, cheapest first. The next is computed only if the last was not enough."""
        yield from self._from(start)
        if start is not None:  # a start must never be the reason that a solve falls short
            yield from self._from(None)

    def _from(self, start: Iterate | None) -> Iterator[Iterate]:
        problem = self.problem
        if problem.hard and (ray := problem.contradiction()) is not None:
            yield Iterate(np.zeros(problem.size), ray=ray)
        width = np.inf if problem.features is None else problem.features.shape[1]
        narrow = width <= max(_FEW_FEATURES, min(problem.size, _MANY_FEATURES))
        u = None if start is None else start.u
        for last in self._few_features(u) if narrow else self._many_features(start):
            yield last
        if last.w is None and problem.features is not None:
            last = Iterate(last.u, problem.features.T @ last.u)
            if not self._can_finish(last):
                return
            yield (last := finish(problem, last, self.limits))
        if problem.power == 1 and last.converged and self._can_finish(last):
            for inset in (8, 64):
                yield finish(problem, last, self.limits, inset=inset)

    def _few_features(self, start: Floats | None) -> Iterator[Iterate]:
        problem, limits, Phi = self.problem, self.limits, self.problem.features
        assert Phi is not None
        u = np.zeros(problem.size) if start is None else start
        if problem.power == 2:
            yield (guess := newton(problem, problem.design, limits, u))
            if self._can_finish(guess):
                yield finish(problem, guess, limits)
        elif problem.hard:  # with no bounds, the active set needs only a few steps for each feature
            yield finish(problem, Iterate(u, Phi.T @ u), limits)
            cold = Iterate(np.zeros(problem.size), np.zeros(Phi.shape[1]))
            if (scaled := finish(problem.equilibrated(), cold, limits)).ray is not None:
                yield scaled
        else:
            yield from self._linear_slack(Phi, start)

    def _linear_slack(self, Phi: Matrix, start: Floats | None) -> Iterator[Iterate]:
        problem, limits, box, x = self.problem, self.limits, self.problem.box, None
        size, width = Phi.shape
        if start is not None:
            x = problem.design.transposed(start)
            rising, falling = box.pulls(start, problem.design.times(x) - x[-1])
            b, w = box.intercepts(rising, falling, box.free(start)), x[:-1].copy()
            level = box.by_row(b)
            wrong = np.count_nonzero(np.maximum(rising - level, level - falling) > _HANDOVER)
            if wrong <= _WARM_ROWS:
                warm = finish(problem, Iterate(start, w), limits, patience=4 * _WARM_ROWS)
                if warm.converged or limits.overrun:
                    yield warm
            x = np.append(w, b if len(b) == 1 else [(b[0] - b[1]) / 2, sum(b) / 2])
        if (few := few_rows(size, width)) * width <= _TINY_CORNER:
            found = scout(Phi, problem.design_on(Phi), box, problem.cost, problem.floor, limits, x)
            quick = finish(problem, Iterate(found.u, found.x[:width]), limits, patience=8 * few)
            if quick.converged or limits.overrun:
                yield quick
        yield finish(problem, interior_point(problem, Phi, limits, x), limits)

    def _many_features(self, start: Iterate | None) -> Iterator[Iterate]:
        problem, limits = self.problem, self.limits
        guess = start or Iterate(np.zeros(problem.size))
        for steps_per_row, affordable in _EFFORTS:
            patience = steps_per_row * problem.size
            guess = decompose(problem, guess, limits, _HANDOVER, patience, self.cache_bytes)
            if start is not None and guess.converged and not limits.iterations:
                yield guess  # from ε = a on, the last optimum is this one too
            if guess.converged or problem.hard or limits.overrun:
                break
            guess = Iterate(guess.u)  # its g has drifted
            Phi = low_rank_features(problem, limits, affordable)
            if Phi is not None and not limits.overrun:
                guess = Iterate(problem.box.balanced(self._on_features(Phi).u))
                break
        for tolerance in (1e-6, 1e-9, 1e-12):
            if self._can_finish(guess):
                yield (exact := finish(problem, guess, limits))
                if exact.converged:  # once more, with every row recomputed
                    yield finish(problem, exact, limits)
                return
            # So many free rows make a well-conditioned K, on which SMO converges by itself.
            patience = 500 * problem.size
            guess = decompose(problem, guess, limits, tolerance, patience, self.cache_bytes)
            yield guess

    def _on_features(self, Phi: Matrix) -> Iterate:
        if self.problem.power == 1:
            return interior_point(self.problem, Phi, self.limits)
        return newton(self.problem, design_of(Phi), self.limits, np.zeros(self.problem.size))

    def _can_finish(self, guess: Iterate) -> bool:
        free = int(self.problem.box.free(guess.u).sum())
        if guess.w is None:
            # The block, its factor and two copies on the way.
            return free <= _ALWAYS_FREE or 4 * 8 * free**2 <= self.cache_bytes
        rows = min(self.problem.size, free + 2_000)
        width = len(guess.w) + rows * (self.problem.power == 2)
        return width * min(rows, width) <= _MAX_QR
