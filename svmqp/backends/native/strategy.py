"""Choose which methods to run, and in what order, from the problem's shape and from progress.

Most routes find an approximate solution, and then "polish" it: an active-set method makes it exact.

- Few features: Newton's method, a smoothed loss or the interior-point method, in coordinates.
- Many sparse features and many points: coordinate descent first.
- Otherwise: SMO on the kernel matrix, or a low-rank factor of it if SMO is slow.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from svmqp.backends.native.coordinate_descent import coordinate_descent
from svmqp.backends.native.decomposition import decompose
from svmqp.backends.native.design_matrix import DesignMatrix
from svmqp.backends.native.interior_point import interior_iterates, near_optimum
from svmqp.backends.native.low_rank import low_rank_features
from svmqp.backends.native.newton import newton
from svmqp.backends.native.optimality import is_free, violations
from svmqp.backends.native.polish import polish
from svmqp.backends.native.problem import Iterate, Problem
from svmqp.backends.native.smoothed_start import few_terms, is_piecewise_linear, smoothed_start
from svmqp.backends.native.solve_limits import SolveLimits
from svmqp.linalg.arrays import Floats

#: Up to this many features, the normal equations are cheap whatever the number of terms.
_FEW_FEATURES = 200
#: Beyond this many, they are not worth forming if decomposition can be used.
_MANY_FEATURES = 2_000
#: Coordinate descent is for more points than this, with at most this many columns in E.
_FEW_POINTS, _FEW_UNPENALISED = 1_000, 8
#: The violation at which SMO hands over to polishing, if there are many free terms.
_HANDOVER = 1e-3
#: A warm start is polished directly if at most this many terms violate the optimality conditions.
#: Otherwise it only gives the next method its first (w, z).
_WARM_TERMS = 8
#: If the terms near their kinks have up to this many matrix entries in all, smoothing and then
#: polishing is faster than the interior-point method.
_FEW_ENTRIES = 4_500
#: With many ties, each round of polishing gains little. So a first try stops after this many.
_FEW_ROUNDS = 8
#: Two attempts on a kernel, the second with a larger budget. Each is (SMO's steps for each point,
#: the n·rank² that a low-rank factor of K may cost if SMO has not converged by then).
_KERNEL_BUDGETS = (50, 3e8), (600, 3e9)
#: This many free terms are factored however small the cache is.
_ALWAYS_FREE = 2_000
#: Polishing needs at most this many entries in its QR factor, and this many columns in E.
_MAX_QR, _MAX_UNPENALISED = 5e7, 150


@dataclass(frozen=True)
class Strategy:
    problem: Problem
    limits: SolveLimits
    cache_bytes: float
    tol: float

    def iterates(self, start: Iterate | None) -> Iterator[Iterate]:
        """Candidates, cheapest first. The next is computed only if the last was not enough."""
        problem = self.problem
        if problem.constrained and (ray := problem.contradiction()) is not None:
            yield Iterate(np.zeros(problem.size), ray=ray)
        if self._has_few_shared_terms:
            yield from interior_iterates(problem, self.limits)
            return
        if self._suits_coordinate_descent:
            u = None if start is None else start.u
            for last in coordinate_descent(problem, u, self.limits, self.tol):
                yield last
            start = Iterate(problem.balanced(last.u))
        if start is not None:
            yield from self._polished(start)
        # Start again from nothing, so that a bad warm start cannot make a solve fail.
        if len(problem.terms.q) <= _MAX_UNPENALISED or not self._has_few_columns:
            yield from self._polished(None)
        if self._has_few_columns:
            yield from interior_iterates(problem, self.limits)

    @property
    def _has_few_columns(self) -> bool:
        problem, features = self.problem, self.problem.points.features
        if features is None:
            return False
        most = max(_FEW_FEATURES, min(len(problem.points), _MANY_FEATURES))
        return bool(features.shape[1] <= most)

    @property
    def _has_few_shared_terms(self) -> bool:
        """Whether only a few terms involve several variables, which makes Newton steps cheap."""
        problem = self.problem
        if problem.points.features is None:
            return False
        return problem.design.few_shared is not None

    @property
    def _suits_coordinate_descent(self) -> bool:
        problem, terms = self.problem, self.problem.terms
        if self._has_few_columns or not sparse.issparse(problem.points.features):
            return False
        if problem.constrained or sparse.issparse(terms.E) or len(terms.q) > _FEW_UNPENALISED:
            return False
        return len(problem.points) > _FEW_POINTS

    def _polished(self, start: Iterate | None) -> Iterator[Iterate]:
        """Each method's result, and then the last one polished again to reduce rounding error.

        It is polished in coordinates, if it was found from inner products, and then with its
        targets moved off the kinks: see `inset` in `polish`.
        """
        problem, limits = self.problem, self.limits
        if self._has_few_columns:
            candidates = self._on_normal_equations(None if start is None else start.u)
        else:
            candidates = self._on_kernel(start)
        for last in candidates:
            yield last
        if last.w is None and problem.points.features is not None:
            last = Iterate(last.u, problem.design.transposed(last.u)[: problem.design.weights])
            if not self._can_polish(last):
                return
            last = polish(problem, last, limits)
            yield last
        if not problem.terms.ridge.all() and last.converged and self._can_polish(last):
            for inset in (8, 64):
                yield polish(problem, last, limits, inset=inset)

    def _on_normal_equations(self, start: Floats | None) -> Iterator[Iterate]:
        problem, limits, terms = self.problem, self.limits, self.problem.terms
        design, u = problem.design, np.zeros(problem.size) if start is None else start
        if terms.ridge.all():
            guess = newton(problem, design, limits, u)
            yield guess
            if self._can_polish(guess):
                yield polish(problem, guess, limits)
        elif terms.hard and not terms.q.any():
            # With no bounds to reach, the active-set method needs few steps for each feature.
            yield polish(problem, Iterate(u, design.transposed(u)[: design.weights]), limits)
            # If that was not enough, look for a proof of infeasibility on better-scaled features.
            cold = Iterate(np.zeros(problem.size), np.zeros(design.weights))
            scaled = polish(problem.equilibrated(), cold, limits)
            if scaled.ray is not None:
                yield scaled
        else:
            yield from self._with_kinks(start)

    def _with_kinks(self, start: Floats | None) -> Iterator[Iterate]:
        """For losses such as the hinge. Polish a warm start, a smoothed one, or an interior point.

        x is w and z in one vector.
        """
        problem, limits, terms = self.problem, self.limits, self.problem.terms
        design, x = problem.design, None
        if start is not None:
            w = design.transposed(start)[: design.weights]
            g = design.times(np.append(w, np.zeros(len(terms.q)))) + terms.ridge * start
            z = problem.variables(start, g)
            if np.count_nonzero(violations(terms, start, g, z) > _HANDOVER) <= _WARM_TERMS:
                warm = self._try_polishing(Iterate(start, w, z), max_steps=4 * _WARM_TERMS)
                if warm.converged or limits.overrun:
                    yield warm
            x = np.append(w, z)
        near_kinks = few_terms(problem.size, design.width)
        not_linear = np.count_nonzero(~is_piecewise_linear(terms))
        mostly_linear = not_linear < min(near_kinks, problem.size)
        if near_kinks * (design.width - 1) <= _FEW_ENTRIES and mostly_linear:
            smoothed = smoothed_start(terms, design, problem.floor, limits, x)
            guess = Iterate(smoothed.u, smoothed.x[: design.weights], smoothed.x[design.weights :])
            if limits.overrun:  # polishing may begin with a linear program, which is slow
                yield guess
            quick = self._try_polishing(guess, max_steps=8 * near_kinks)
            if quick.converged or limits.overrun:
                yield quick
        guess = near_optimum(problem, design, limits, x)
        if not mostly_linear:  # many terms are then free, and polishing is slow
            yield guess
        yield polish(problem, guess, limits) if self._can_polish(guess) else guess

    def _try_polishing(self, guess: Iterate, max_steps: int) -> Iterate:
        """Polish briefly, where another method will take over if that is not enough."""
        return polish(self.problem, guess, self.limits, max_steps=max_steps, max_rounds=_FEW_ROUNDS)

    def _on_kernel(self, start: Iterate | None) -> Iterator[Iterate]:
        problem, limits = self.problem, self.limits
        if problem.groups is None:  # SMO cannot keep Eᵀu = q
            features, _ = low_rank_features(problem, limits, _KERNEL_BUDGETS[-1][1])
            yield polish(problem, self._on_features(features), limits)
            return
        guess = start or Iterate(np.clip(0, problem.terms.lower, problem.terms.upper))
        if start is None and guess.u.any():
            guess = Iterate(problem.balanced(guess.u))
        for steps_per_point, work in _KERNEL_BUDGETS:
            guess = self._decompose(guess, _HANDOVER, steps_per_point)
            if start is not None and guess.converged and not limits.iterations:
                yield guess  # the warm start needed no step, so it may be optimal already
            if guess.converged or problem.terms.hard or limits.overrun:
                break
            guess = Iterate(guess.u)  # drop its g, in which rounding errors have built up
            features, enough = low_rank_features(problem, limits, work)
            if enough:
                guess = Iterate(problem.balanced(self._on_features(features).u))
                break
        for tolerance in (1e-6, 1e-9, 1e-12):
            if self._can_polish(guess):
                exact = polish(problem, guess, limits)
                yield exact
                if exact.converged:  # once more, with every term recomputed
                    yield polish(problem, exact, limits)
                return
            # So many free terms make a well-conditioned K, on which SMO converges by itself.
            guess = self._decompose(guess, tolerance, 500)
            yield guess

    def _decompose(self, start: Iterate, tolerance: float, steps_per_point: int) -> Iterate:
        steps = steps_per_point * len(self.problem.points)
        return decompose(self.problem, start, self.limits, tolerance, steps, self.cache_bytes)

    def _on_features(self, features: Floats) -> Iterate:
        """Near the optimum of the problem with these features in place of the kernel."""
        problem, design = self.problem, DesignMatrix.of(self.problem.terms, features)
        if problem.terms.ridge.all():
            found = newton(problem, design, self.limits, np.zeros(problem.size))
        else:
            found = near_optimum(problem, design, self.limits)
        return Iterate(found.u, z=found.z)

    def _can_polish(self, guess: Iterate) -> bool:
        terms = self.problem.terms
        free = int(is_free(terms, guess.u).sum())
        if len(terms.q) > _MAX_UNPENALISED:
            return False
        if guess.w is None:
            # Four matrices of 8-byte floats: the kernel block, its factor and two temporary copies.
            return free <= _ALWAYS_FREE or 4 * 8 * free**2 <= self.cache_bytes
        working = min(len(terms), free + 2_000)
        width = len(guess.w) + min(working, int(np.count_nonzero(terms.ridge)))
        return width * min(working, width) <= _MAX_QR
