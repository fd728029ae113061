"""Two rules for a slack: a variable that only relaxes inequalities, at a cost of its own.

Its own cost is ½px² + qx, or else qx plus one term on it alone.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from svmqp.linalg.arrays import Floats, Indices
from svmqp.recognition.parallel_rows import multiples
from svmqp.recognition.separable import PER_TERM, Separable, Step, canonical, disjoint


@dataclass(frozen=True, eq=False)
class _Slacks:
    """Slacks that are in the same numbers of terms. Each has a column in `terms` and in `c`."""

    variables: Indices
    #: The inequalities, and then the terms on the slack alone.
    terms: Indices
    c: Floats
    #: +1 where raising the slack relaxes its inequalities, and −1 where lowering it does.
    way: Floats

    def take(self, chosen: Indices) -> _Slacks:
        terms, c = self.terms[:, chosen], self.c[:, chosen]
        return _Slacks(self.variables[chosen], terms, c, self.way[chosen])


@dataclass(frozen=True, eq=False)
class IdleBound(Step):
    """A bound such as ξ ≥ 0 is dropped if the slack's own cost is least at a point within it."""

    variables: Indices
    bound: Floats
    way: Floats

    @classmethod
    def find(cls, form: Separable) -> Step | None:
        for inequalities, own_terms in ((1, 0), (1, 1), (2, 0), (2, 1)):
            for slacks in _with_bound_last(form, inequalities, own_terms):
                bound = form.t[slacks.terms[-1]] / slacks.c[-1]
                own = slice(inequalities, -1)
                best, _ = _least_cost(form, slacks.variables, slacks.terms[own], slacks.c[own])
                idle = np.flatnonzero(slacks.way * (best - bound) >= 0)
                if len(idle):
                    after = form.without_terms(slacks.terms[-1, idle])
                    return cls(form, after, slacks.variables[idle], bound[idle], slacks.way[idle])
        return None

    def back(self, x: Floats, u: Floats) -> tuple[Floats, Floats]:
        x[self.variables] = _further(self.way, x[self.variables], self.bound)
        return x, u


@dataclass(frozen=True, eq=False)
class SplitSlack(Step):
    """A slack that two mirror-image inequalities share, as in |y − f| ≤ ε + ξ, becomes two.

    This keeps the optimum if they cannot both push the slack past the point where its cost is
    least. The copies of the slacks, and of their own terms, are added at the end.
    """

    slacks: _Slacks

    @classmethod
    def find(cls, form: Separable) -> Step | None:
        for own_terms in (0, 1):
            slacks = _slacks(form, 2, own_terms)
            slacks = slacks.take(np.flatnonzero(disjoint(slacks.terms, len(form.t))))
            if not len(slacks.variables):
                continue
            (first, second), (c1, c2) = slacks.terms[:2], slacks.c[:2]
            rest = form.without_variables(slacks.variables).A
            ratio = multiples(rest, second, rest, first)
            ratio[ratio * c1 / c2 > 0] = np.nan
            crossing = (form.t[second] - ratio * form.t[first]) / (c2 - ratio * c1)
            best, cost = _least_cost(form, slacks.variables, slacks.terms[2:], slacks.c[2:])
            chosen = np.flatnonzero(slacks.way * (best - crossing) >= 0)
            if len(chosen):
                slacks = slacks.take(chosen)
                return cls(form, _with_copies(form, slacks, float(cost[chosen].sum())), slacks)
        return None

    def forward(self, x: Floats, u: Floats) -> tuple[Floats, Floats]:
        variables, terms, c = self.slacks.variables, self.slacks.terms, self.slacks.c
        x = np.concatenate([x, x[variables]])
        if len(terms) == 2:
            return x, u
        own, copy = (self.before.q[variables] - c[:2] * u[terms[:2]]) / c[2]
        u = np.concatenate([u, copy])
        u[terms[2]] = own
        return x, u

    def back(self, x: Floats, u: Floats) -> tuple[Floats, Floats]:
        form, slacks = self.before, self.slacks
        variables, terms, c = slacks.variables, slacks.terms, slacks.c
        x, copies, u = x[: len(form.q)], x[len(form.q) :], u[: len(form.t)]
        x[variables] = _further(slacks.way, x[variables], copies)
        if len(terms) == 3:
            own = (form.q[variables] - (c[:2] * u[terms[:2]]).sum(axis=0)) / c[2]
            u[terms[2]] = np.clip(own, form.lower[terms[2]], form.upper[terms[2]])
        return x, u


def _slacks(form: Separable, inequalities: int, alone: int) -> _Slacks:
    """The slacks that relax this many inequalities, and are in this many terms alone."""
    count = inequalities + alone
    variables = np.flatnonzero((form.uses == count) & ~form.protected)
    terms, c = form.entries(variables, count)
    is_alone = form.length[terms] == 1
    ways = (_pushes(form, terms) * np.sign(c) * ~is_alone).sum(axis=0)
    chosen = np.flatnonzero((is_alone.sum(axis=0) == alone) & (np.abs(ways) == inequalities))
    order = np.argsort(is_alone[:, chosen], axis=0, kind="stable")
    terms = np.take_along_axis(terms[:, chosen], order, 0)
    c = np.take_along_axis(c[:, chosen], order, 0)
    return _Slacks(variables[chosen], terms, c, np.sign(ways[chosen]))


def _with_bound_last(form: Separable, inequalities: int, own_terms: int) -> Iterator[_Slacks]:
    """The slacks that also have a bound against their way, for each place that it can be in."""
    if not own_terms and not (form.p[~form.protected] > 0).any():
        return
    slacks = _slacks(form, inequalities, own_terms + 1)
    places = list(range(len(slacks.terms)))
    for place in places[inequalities:]:
        is_bound = _pushes(form, slacks.terms[place]) * np.sign(slacks.c[place]) == slacks.way
        order = [*places[:place], *places[place + 1 :], place]
        reordered = replace(slacks, terms=slacks.terms[order], c=slacks.c[order])
        yield reordered.take(np.flatnonzero(is_bound))


def _pushes(form: Separable, terms: Indices) -> Floats:
    """+1 for an inequality f ≥ t, −1 for f ≤ t, and 0 for any other term."""
    lower, upper = form.lower[terms], form.upper[terms]
    up, down = (lower == 0) & np.isinf(upper), (upper == 0) & np.isinf(lower)
    return np.where(form.ridge[terms] == 0, up.astype(np.float64) - down, 0)


def _least_cost(
    form: Separable, variables: Indices, own: Indices, c: Floats
) -> tuple[Floats, Floats]:
    """Where each variable's own cost is least, and that cost; NaN if it is not known to have one.

    `own` and `c` have one row if the variables have a term of their own, and otherwise none.
    """
    p, q = form.p[variables], form.q[variables]
    if not len(own):
        best = -q / np.where(p > 0, p, np.nan)
        return best, q * best / 2
    t, ridge, u = form.t[own[0]], form.ridge[own[0]], q / c[0]
    u = np.where((p == 0) & (form.lower[own[0]] <= u) & (u <= form.upper[own[0]]), u, np.nan)
    return (t - ridge * u) / c[0], u * (t - ridge * u / 2)


def _further(way: Floats, first: Floats, second: Floats) -> Floats:
    return np.where(way > 0, np.maximum(first, second), np.minimum(first, second))


def _with_copies(form: Separable, slacks: _Slacks, least_cost: float) -> Separable:
    """The form in which each slack's second inequality has a copy of the slack."""
    variables, second, own = slacks.variables, slacks.terms[1], slacks.terms[2:].ravel()
    height, width = form.A.shape
    copies = width + np.arange(len(variables))
    rows = np.concatenate([second, second, height + np.arange(len(own))])
    columns = np.concatenate([variables, copies, copies[: len(own)]])
    entries = np.concatenate([-slacks.c[1], slacks.c[1], slacks.c[2:].ravel()])
    shape = height + len(own), width + len(copies)
    A = form.A.copy()
    A.resize(shape)
    A = canonical(A + sparse.csr_array((entries, (rows, columns)), shape=shape))

    arrays = {}
    for names, copied in ((PER_TERM, own), (("p", "q", "protected"), variables)):
        for name in names:
            values = getattr(form, name)
            arrays[name] = np.concatenate([values, values[copied]])
    return Separable(A=A, constant=form.constant - least_cost, **arrays)
