"""Which of the methods run, in what order, chosen from the arrays and from progress."""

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
#: The violation at which SMO hands over to polishing.
_HANDOVER = 1e-3
#: A start with more terms wrong than this is only a guess at (w, z).
_WARM_TERMS = 8
#: With up to this many entries in the doubtful terms, polishing beats the interior-point method.
_FEW_ENTRIES = 1_500
#: SMO's steps for each point, then the n·rank² that a low-rank factor may cost if SMO is not done.
_EFFORTS = (50, 3e8), (600, 3e9)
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
        # A start must never be the reason that a solve falls short.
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
        """Each method's point, and then the last of them with ever more care over rounding."""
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
            cold = Iterate(np.zeros(problem.size), np.zeros(design.weights))
            scaled = polish(problem.equilibrated(), cold, limits)
            if scaled.ray is not None:
                yield scaled
        else:
            yield from self._with_kinks(start)

    def _with_kinks(self, start: Floats | None) -> Iterator[Iterate]:
        problem, limits, terms = self.problem, self.limits, self.problem.terms
        design, x = problem.design, None
        if start is not None:
            w = design.transposed(start)[: design.weights]
            g = design.times(np.append(w, np.zeros(len(terms.q)))) + terms.ridge * start
            z = problem.variables(start, g)
            if np.count_nonzero(violations(terms, start, g, z) > _HANDOVER) <= _WARM_TERMS:
                warm = polish(problem, Iterate(start, w, z), limits, max_steps=4 * _WARM_TERMS)
                if warm.converged or limits.overrun:
                    yield warm
            x = np.append(w, z)
        few = few_terms(problem.size, design.width)
        mostly_linear = np.count_nonzero(~is_piecewise_linear(terms)) < min(few, problem.size)
        if few * (design.width - 1) <= _FEW_ENTRIES and mostly_linear:
            smoothed = smoothed_start(terms, design, problem.floor, limits, x)
            guess = Iterate(smoothed.u, smoothed.x[: design.weights], smoothed.x[design.weights :])
            quick = polish(problem, guess, limits, max_steps=8 * few)
            if quick.converged or limits.overrun:
                yield quick
        guess = near_optimum(problem, design, limits, x)
        if not mostly_linear:  # many terms are then free, and polishing is dear
            yield guess
        yield polish(problem, guess, limits) if self._can_polish(guess) else guess

    def _on_kernel(self, start: Iterate | None) -> Iterator[Iterate]:
        problem, limits = self.problem, self.limits
        if problem.groups is None:  # SMO cannot keep Eᵀu = q
            features, _ = low_rank_features(problem, limits, _EFFORTS[-1][1])
            yield polish(problem, self._on_features(features), limits)
            return
        guess = start or Iterate(np.clip(0, problem.terms.lower, problem.terms.upper))
        if start is None and guess.u.any():
            guess = Iterate(problem.balanced(guess.u))
        for steps_per_point, work in _EFFORTS:
            guess = self._decompose(guess, _HANDOVER, steps_per_point)
            if start is not None and guess.converged and not limits.iterations:
                yield guess  # from ε = a on, the last optimum is this one too
            if guess.converged or problem.terms.hard or limits.overrun:
                break
            guess = Iterate(guess.u)  # its g has drifted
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
            # The block, its factor and two copies on the way.
            return free <= _ALWAYS_FREE or 4 * 8 * free**2 <= self.cache_bytes
        working = min(len(terms), free + 2_000)
        width = len(guess.w) + min(working, int(np.count_nonzero(terms.ridge)))
        return width * min(working, width) <= _MAX_QR
