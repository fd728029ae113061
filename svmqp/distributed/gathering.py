"""Gather the terms nearest their kinks, and solve for them exactly with the native solver.

The other terms are held at their smoothed u. They enter as two terms, their u-weighted means on the
side that pushes f up and on the side that pushes it down, as in Portnoy and Koenker's preprocessing
for quantile regression. The multiplier of a mean scales the u of all its terms. So the gathered
dual is the whole dual restricted to a subspace, and its solution gives a feasible u for every term.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from svmqp import backends
from svmqp.core.backend import Task
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.core.program import Program
from svmqp.core.solution import terms_point
from svmqp.core.terms import NO_ROW, Terms
from svmqp.distributed.chunks import Chunk, Chunks
from svmqp.distributed.problem import ChunkedProblem, TermRows
from svmqp.distributed.smoothing import RADII, SmoothedPoint
from svmqp.linalg.arrays import Floats, Indices, Mask
from svmqp.runner.solve import run

#: The gathered problem is solved to this gap, or as near as rounding allows.
_TOL = 1e-12
_MAX_STEPS = 20_000


@dataclass(frozen=True, eq=False)
class Selection:
    """A random `share` of the terms that are within `radius` of being curved at `point`."""

    point: SmoothedPoint
    radius: float
    share: float

    @classmethod
    def of(cls, point: SmoothedPoint, counts: Indices, most: int) -> Selection:
        """About `most` terms or fewer: the nearest, or a sample if too many are as near."""
        # One radius further, so that rounding cannot part terms that are equally near.
        nearest = min(int(np.argmax(counts[:-1] > 0)) + 1, len(RADII) - 1)
        last = max(int(np.count_nonzero(counts[:-1] <= most)) - 1, nearest)
        return cls(point, float(RADII[last]), most / max(int(counts[last]), 1))

    def split(self, rows: TermRows, number: int) -> tuple[Mask, Floats]:
        """Which terms of chunk `number` are gathered, and the u of the others."""
        u, distance = self.point.multipliers(rows)
        drawn = np.random.default_rng(number).random(len(u)) < self.share
        chosen = drawn & (distance <= self.radius)
        return chosen, np.where(chosen, 0.0, u)


class Gathered(NamedTuple):
    rows: TermRows
    #: The chunk that each of `rows` came from.
    numbers: Indices
    #: For the held terms that push up, and then down: Σ u·(1, ridge·u, t, A).
    held: Floats
    #: For each side, the largest factor on u that keeps it in its box.
    room: Floats


@dataclass(frozen=True, eq=False)
class GatheredAnswer:
    """x = (w, z), and what a worker needs to work out the u of its chunk."""

    x: Floats
    selection: Selection
    numbers: Indices
    gathered_u: Floats
    #: On the held u that are positive, and on those that are negative.
    factors: Floats
    bounds_u: Floats

    def multipliers(self, rows: TermRows, number: int) -> Floats:
        chosen, u = self.selection.split(rows, number)
        u *= np.where(u > 0, *self.factors)
        # Workers that round differently may disagree on a term. The check then finds u wanting.
        u[chosen] = np.resize(self.gathered_u[self.numbers == number], chosen.sum())
        return u


def solve_gathered(
    chunks: Chunks, problem: ChunkedProblem, selection: Selection
) -> GatheredAnswer | None:
    """One pass, and one native solve. None if that solve finds no point."""
    gathered = chunks.reduce(partial(_gather, problem, selection), _combined)
    sides = np.flatnonzero(gathered.held[:, 0])
    means, bounds = _means(gathered.held[sides], gathered.room[sides]), problem.bounds()
    rows = _stacked([gathered.rows, means, bounds])
    first_mean, first_bound = len(gathered.numbers), len(rows.t) - len(bounds.t)
    found = _solve_natively(problem, rows, first_bound) if first_bound else None
    if found is None:
        return None
    x, u = found
    factors = np.zeros(2)
    factors[sides] = u[first_mean:first_bound] / gathered.held[sides, 0]
    return GatheredAnswer(
        problem.rounded(x), selection, gathered.numbers, u[:first_mean], factors, u[first_bound:]
    )


def _gather(problem: ChunkedProblem, selection: Selection, chunk: Chunk) -> Gathered:
    rows = problem.rows(chunk)
    chosen, u = selection.split(rows, chunk.number)
    columns = np.column_stack([np.ones(len(u)), rows.ridge * u, rows.t, rows.A])
    held, room = [], []
    for side, bound in ((u > 0, rows.upper), (u < 0, rows.lower)):
        # Every column is added in the same order, so that a column of ones has a mean of exactly 1.
        held.append(np.asfortranarray(u[side, None] * columns[side]).sum(axis=0))
        room.append(np.min(bound[side] / u[side], initial=np.inf))
    near = TermRows(*(array[chosen] for array in rows))
    return Gathered(near, np.full(len(near.t), chunk.number), np.array(held), np.array(room))


def _combined(parts: Sequence[Gathered]) -> Gathered:
    rows, numbers, held, room = zip(*parts, strict=True)
    total, least = np.sum(held, axis=0), np.min(room, axis=0)
    return Gathered(_stacked(rows), np.concatenate(numbers), total, least)


def _stacked(parts: Sequence[TermRows]) -> TermRows:
    return TermRows(*map(np.concatenate, zip(*parts, strict=True)))


def _means(held: Floats, room: Floats) -> TermRows:
    total = held[:, 0]
    means, reach = held / total[:, None], total * room
    return TermRows(
        A=means[:, 3:],
        t=means[:, 2],
        lower=np.minimum(reach, 0),
        upper=np.maximum(reach, 0),
        ridge=means[:, 1] / total,
        weight=np.ones(len(total)),
    )


@dataclass(frozen=True, eq=False)
class _GivenTerms(Formulation):
    given: Terms

    def terms(self, data: Dataset) -> Terms:
        return self.given

    def build(self, data: Dataset) -> Program:
        raise InputError("the gathered terms have no builder; use the native backend.")


def _solve_natively(
    problem: ChunkedProblem, rows: TermRows, with_row: int
) -> tuple[Floats, Floats] | None:
    """x and u for `rows`, of which the first `with_row` read the data."""
    features, positions = len(problem.centre), np.arange(len(rows.t))
    terms = Terms(
        row=np.where(positions < with_row, positions, NO_ROW),
        target=rows.t,
        offset=np.zeros(len(rows.t)),
        lower=rows.lower,
        upper=rows.upper,
        ridge=rows.ridge,
        weight=rows.weight,
        E=rows.A[:, features:].copy(),
        q=problem.outline.q,
        names=problem.outline.names,
    )
    data = Dataset(rows.A[:with_row, :features], np.zeros(with_row))
    task = Task.of(_GivenTerms(terms), data, tol=_TOL, options={"max_iter": _MAX_STEPS})
    solution = run(task, backends.get("native"))
    # A witness among the gathered terms is one for all of them.
    if solution.status == "infeasible":
        raise InputError("no hyperplane meets every row's constraint; give a finite `C`.")
    if solution.witness is not None:
        raise InputError(
            "the optimum has w = 0, and so no margin; raise `nu`, or for one class move the data "
            "away from the origin."
        )
    point = terms_point(solution)
    return None if point is None else (np.append(point.w, point.z), point.u)
