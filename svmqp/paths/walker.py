"""Carry an optimum along a line of bands, from one event to the next."""

from __future__ import annotations

import math

import numpy as np

from svmqp.linalg.arrays import EPS, Floats
from svmqp.paths import compiled
from svmqp.paths.line import (
    ABOVE,
    BELOW,
    INSIDE,
    ON_HI,
    ON_LO,
    Cause,
    Line,
    Move,
    Piece,
    States,
    Watcher,
    pinned,
)
from svmqp.paths.systems import Response, System

#: How far an f may stray from where its state says it is, beyond rounding.
_DRIFT = 1e-7


class LostError(Exception):
    """The walk cannot go on from here. The message says why."""


class RayError(LostError):
    """A singular step met no bound: beyond this point, no f meets the hard band."""

    def __init__(self, ray: Floats) -> None:
        super().__init__("a singular step met no bound")
        self.ray = ray


class Walker:
    """An optimal (u, f) at `s`, the state of each row, and the members' system.

    It logs its `moves`, and in `norms` each piece's s and the coefficients of ‖w‖² in τ.
    """

    def __init__(self, system: System, ridge: Floats, states: States, u: Floats, f: Floats) -> None:
        self.system, self.ridge, self.states, self.u, self.f = system, ridge, states, u, f
        self.moves: list[Move] = []
        self.norms: list[tuple[float, float, float, float]] = []
        self.watcher: Watcher | None = None
        self._squared = bool(ridge.any())

    def follow(self, line: Line, s: float, excess: float = 0.0) -> None:
        """Stand at `s` on a line, along which Σu falls at the rate `excess`."""
        self.line, self.s, self._excess, self._now = line, s, excess, line.at(s)
        self._caps_move, self._still = bool(line.rates[2].any()), np.zeros_like(line.rates)
        self._pinned_rates = pinned(self.states, line.rates[2])
        self.system.set_load(self._pinned_rates)  # which keeps it up to date
        self._seen: set[int] = set()

    def step(self) -> bool:
        """Go to the next event and act on it. False once the end of the line is reached."""
        line, members, states = self.line, self.system.members, self.states
        rates = self.system.solve(line.rates[(states[members] + 1) >> 1, members], self._excess)
        du = self._pinned_rates.copy()
        du[members] = rates.u
        length, row, state, drift = compiled.next_event(
            states, self._now, line.rates, self.u, du, self.f, rates.f, rates.noise,
            line.end - self.s,
        )  # fmt: skip
        if drift > _DRIFT and drift > self._allowance():
            raise LostError("it drifted from the optimum")
        if length > 0 or not self.norms:
            self._advance(length, du, rates.f)
        if row < 0:
            self.s = line.end
            return False
        self._watch_for_cycles()
        if abs(state) == ON_HI:
            self.enter(row, state, "step")
        else:
            self._leave(row, state, "step")
        return True

    def enter(self, row: int, state: int, cause: Cause, *, either_way: bool = False) -> None:
        """Make a row on an edge a member, by singular steps for as long as it depends on others."""
        before, logged = int(self.states[row]), len(self.moves)
        sign = -state if either_way else before - state
        self._set(row, state, cause)
        while abs(self.states[row]) == ON_HI and (null := self.system.add(row)) is not None:
            try:
                self._singular_step(row, null, sign)
            except RayError:
                if not either_way:
                    self.states[row] = before
                    del self.moves[logged]
                    raise
                self._singular_step(row, null, -sign)

    def slide(self, way: int) -> None:
        """With no members b is free: move it until some row reaches an edge."""
        df = np.full(len(self.f), float(way))
        length, row, state = self._ratio(np.zeros(len(self.u)), df)
        if row < 0:
            raise LostError("no row could hold the intercept")
        self.f += length * df
        self.enter(row, state, "singular")

    def _advance(self, length: float, du: Floats, df: Floats) -> None:
        u, f, n = self.u, self.f, len(self.u)
        g, dg = f[:n], df[:n]
        if self._squared:
            g, dg = g - self.ridge * u, dg - self.ridge * du
        # ‖w‖² is u·f, because Σu = 0.
        self.norms.append((self.s, float(u @ g), 2 * float(u @ dg), float(du @ dg)))
        if math.isinf(length):
            return
        if self.watcher:
            self.watcher(Piece(self.s, length, f, df))
        u += length * du
        f += length * df
        if self.s + length > self.s:
            self._seen.clear()
        self.s += length
        self._now = self.line.at(self.s)

    def _singular_step(self, row: int, null: Response, sign: int) -> None:
        """Hold s, and move u along a null vector until some row reaches the end of its range."""
        du = np.zeros(len(self.u))
        du[self.system.members], du[row] = sign * null.u, sign
        length, leaving, state = self._ratio(du, np.zeros(len(self.f)))
        if leaving < 0:
            raise RayError(du)
        self.u += length * du
        self.f += length * sign * null.f
        if leaving == row:
            self._set(row, state, "singular")
        else:
            self._remove(leaving, state, "singular")

    def _ratio(self, du: Floats, df: Floats) -> tuple[float, int, int]:
        """The ratio test with s held."""
        here = self.states, self._now, self._still
        return compiled.next_event(*here, self.u, du, self.f, df, 0.0, math.inf)[:3]

    def _leave(self, row: int, state: int, cause: Cause) -> None:
        way = state - int(self.states[row])
        self._remove(row, state, cause)
        if not len(self.system.members):
            self.slide(way)

    def _remove(self, row: int, state: int, cause: Cause) -> None:
        self.system.remove(int((self.system.members == row).argmax()))
        self._set(row, state, cause)

    def _set(self, row: int, state: int, cause: Cause) -> None:
        before, sign = int(self.states[row]), (state == BELOW) - (state == ABOVE)
        self.moves.append((self.s, row, before, state, cause))
        self.states[row] = state
        if self._caps_move and ABOVE in (abs(before), abs(state)):
            self.system.change_load(row, sign * self.line.rates[2, row])
        if state not in (ON_LO, ON_HI):
            self.u[row] = 0.0 if state == INSIDE else sign * self._now[2, row]
            self.system.release(row)

    def _watch_for_cycles(self) -> None:
        key = hash(self.states.tobytes())
        if key in self._seen:
            raise LostError("it cycled among tied rows")
        self._seen.add(key)

    def _allowance(self) -> float:
        """The drift that the size of f, and rounding in Ku, can account for."""
        rounding = 256 * EPS * self.system.points.largest * np.abs(self.u).sum()
        return float(_DRIFT * np.abs(self.f[: len(self.u)]).max() + min(rounding, 1e-4))
