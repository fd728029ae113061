"""Carry an optimum from one event to the next as the parameter s rises.

This is the parametric active-set method, which Hastie, Rosset, Tibshirani and Zhu applied to the
SVM ("The entire regularization path for the support vector machine", 2004). Each step:

1. Solves the free terms' linear system for the rates at which u and f change.
2. Finds by a ratio test the first term that must change its state, and moves there.
3. Changes that state, and updates the system's factor.

A term that becomes free may depend linearly on the free terms. A *singular step* then holds s, and
moves u along the null vector until one of them reaches a bound.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from svmqp.linalg.arrays import EPS, Floats
from svmqp.paths import loops
from svmqp.paths.parametric_problem import (
    AT_UPPER,
    FREE,
    LOWER,
    NO_TERM,
    TARGET,
    UPPER,
    ParametricProblem,
    States,
    at_bounds,
    partners,
)
from svmqp.paths.record import Cause, NormPiece, StateChange
from svmqp.paths.systems import FreeSystem, SystemSolution

#: How far an f may be from where its state says it is, beyond rounding.
_MAX_DRIFT = 1e-7


class BreakdownError(Exception):
    """The method cannot go on from here. The message says why."""


class UnboundedStepError(BreakdownError):
    """A singular step met no bound. Its `ray` suggests that no f meets the constraints."""

    def __init__(self, ray: Floats) -> None:
        super().__init__("a singular step met no bound")
        self.ray = ray


@dataclass(frozen=True, eq=False)
class PathPiece:
    """At s + τ the optimum is u + τ·du and f + τ·df, for 0 ≤ τ ≤ `length`."""

    s: float
    length: float
    u: Floats
    du: Floats
    f: Floats
    df: Floats


class Homotopy:
    """An optimum at `s`. Call `follow`, and then `step` until it returns False.

    Attributes
    ----------
    states, u : ndarray
        For each term.
    f : ndarray
        For each tracked row. On a free term's row it includes ridge·u, and so equals the target.
    changes, norms : list
        The log, for a `PathRecord`.
    """

    def __init__(self, system: FreeSystem, states: States, u: Floats, f: Floats) -> None:
        self.system, self.states, self.u, self.f = system, states, u, f
        self.changes: list[StateChange] = []
        self.norms: list[NormPiece] = []
        self.on_piece: Callable[[PathPiece], None] | None = None

    def follow(self, problem: ParametricProblem, s: float, excess: float = 0.0) -> None:
        """Take the present point as `problem`'s optimum at `s`. Σu falls at the rate `excess`."""
        self.problem, self.s, self._excess = problem, s, excess
        self._values = problem.values_at(s)
        self._visited: set[int] = set()

        terms, training = problem.terms, self.system.rows.training
        self._row, self._partner = terms.row, partners(terms)
        self._target_rates = problem.rates[TARGET]
        free = np.flatnonzero(self.states == FREE)
        self._free_term_of_row = np.full(training, NO_TERM)
        self._free_term_of_row[terms.row[free]] = free

        self._bound_rates = at_bounds(self.states, problem.rates[LOWER], problem.rates[UPPER])
        self.system.set_fixed(terms.by_row(self._bound_rates, training))

    def step(self) -> bool:
        """Go to the next event and act on it. False once the problem's end is reached."""
        problem, free = self.problem, self._free_term_of_row[self.system.free]
        rates = self.system.solve(self._target_rates[free], self._excess)
        du = self._bound_rates.copy()
        du[free] = rates.u
        length, term, state, drift = loops.next_event(
            self.states, self._values, problem.rates, self._row, self._partner,
            self.u, du, self.f, rates.f, rates.noise, problem.end - self.s,
        )  # fmt: skip
        if drift > _MAX_DRIFT and drift > self._explicable_drift():
            raise BreakdownError("it drifted from the optimum")
        if length > 0 or not self.norms:
            self._advance(length, du, rates.f)
        if term == NO_TERM:
            self.s = problem.end
            return False

        self._refuse_cycles()
        if state == FREE:
            self.make_free(term, "step", -int(self.states[term]))
        else:
            self._hold(term, state, "step")
            if not len(self.system.free):
                self.move_intercept(-state)
        return True

    def make_free(self, term: int, cause: Cause, sign: int, *, either_way: bool = False) -> None:
        """Add a term to the system, after singular steps that move its u with this `sign`.

        If such a step meets no bound and `either_way` is set, it is taken with the other sign.
        """
        before, logged = int(self.states[term]), len(self.changes)
        self._set_state(term, FREE, cause)
        while self.states[term] == FREE:
            null_vector = self.system.add(self._row[term])
            if null_vector is None:
                return
            try:
                self._singular_step(term, null_vector, sign)
            except UnboundedStepError:
                if not either_way:
                    self.states[term] = before
                    del self.changes[logged]
                    raise
                self._singular_step(term, null_vector, -sign)

    def move_intercept(self, sign: int) -> None:
        """With no free term, nothing fixes b. Move it until some f reaches a target."""
        df = np.full(len(self.f), float(sign))
        length, term, _ = self._ratio_test_at_fixed_s(np.zeros(len(self.u)), df)
        if term == NO_TERM:
            raise BreakdownError("no row could hold the intercept")
        self.f += length * df
        self.make_free(term, "singular", -int(self.states[term]))

    def _advance(self, length: float, du: Floats, df: Floats) -> None:
        ridge = self.problem.terms.ridge
        norm = loops.norm_coefficients(self._row, ridge, self.u, du, self.f, df)
        self.norms.append((self.s, *norm))
        if math.isinf(length):
            return
        if self.on_piece:
            self.on_piece(PathPiece(self.s, length, self.u, du, self.f, df))
        loops.move(length, self.u, du, self.f, df)
        if self.s + length > self.s:
            self._visited.clear()
        self.s += length
        self._values = self.problem.values_at(self.s)

    def _singular_step(self, term: int, null_vector: SystemSolution, sign: int) -> None:
        du = np.zeros(len(self.u))
        du[self._free_term_of_row[self.system.free]] = sign * null_vector.u
        du[term] = sign
        length, stopped, state = self._ratio_test_at_fixed_s(du, np.zeros(len(self.f)))
        if stopped == NO_TERM:
            raise UnboundedStepError(du)
        loops.move(length, self.u, du, self.f, sign * null_vector.f)
        if stopped == term:  # it is not in the system yet
            self._set_state(term, state, "singular")
        else:
            self._hold(stopped, state, "singular")

    def _ratio_test_at_fixed_s(self, du: Floats, df: Floats) -> tuple[float, int, int]:
        return loops.next_event(
            self.states, self._values, np.zeros(self._values.shape), self._row, self._partner,
            self.u, du, self.f, df, 0.0, math.inf,
        )[:3]  # fmt: skip

    def _hold(self, term: int, state: int, cause: Cause) -> None:
        """Take a free term out of the system, and hold it at a bound."""
        position = int((self.system.free == self._row[term]).argmax())
        self.system.remove(position)
        self._set_state(term, state, cause)

    def _set_state(self, term: int, state: int, cause: Cause) -> None:
        self.changes.append(StateChange(self.s, term, int(self.states[term]), state, cause))
        self.states[term] = state
        row, rate = self._row[term], 0.0
        if state == FREE:
            self._free_term_of_row[row] = term
        else:
            bound = UPPER if state == AT_UPPER else LOWER
            self.u[term], rate = self._values[bound, term], self.problem.rates[bound, term]
        if rate != self._bound_rates[term]:
            self._bound_rates[term] = rate
            self.system.change_fixed(row, rate)
        if state != FREE:
            self.system.forget(row)

    def _refuse_cycles(self) -> None:
        key = hash(self.states.tobytes())
        if key in self._visited:
            raise BreakdownError("it cycled among tied rows")
        self._visited.add(key)

    def _explicable_drift(self) -> float:
        """The drift that the size of f, and rounding in Ku, can account for."""
        rows = self.system.rows
        rounding = 256 * EPS * rows.largest * np.abs(self.u).sum()
        return float(_MAX_DRIFT * np.abs(self.f[: rows.training]).max() + min(rounding, 1e-4))
