"""Two rules that remove a variable with no square in its cost, by adding one term to others."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from svmqp.linalg.arrays import EPS, Floats, Indices
from svmqp.recognition.parallel_rows import multiples
from svmqp.recognition.separable import Separable, Step, best_multipliers, canonical, disjoint

#: An equality is substituted into at most this many losses, each of which gets its entries.
_MOST_SUBSTITUTIONS = 4


@dataclass(frozen=True, eq=False)
class Merge(Step):
    """A variable in exactly two terms forces c₁u₁ + c₂u₂ = q, so the two become one.

    With u₂ = m + k·u₁, the longer term gains k times the shorter, and the linear cost loses m times
    it. If the two are parallel, as in max(τr, (τ − 1)r), the merged term takes that cost back: its
    multiplier is then u₁ + shift.
    """

    variables: Indices
    #: Two rows each: the terms that stay, and those that go.
    terms: Indices
    c: Floats
    shift: Floats

    @classmethod
    def find(cls, form: Separable) -> Step | None:
        variables = np.flatnonzero((form.uses == 2) & (form.p == 0) & ~form.protected)
        terms, c = form.entries(variables, 2)
        swapped = form.length[terms[0]] < form.length[terms[1]]
        terms, c = np.where(swapped, terms[::-1], terms), np.where(swapped, c[::-1], c)
        lower, upper = _common_box(form, variables, terms, c)
        usable = np.flatnonzero(lower <= upper)  # otherwise the problem has no optimum
        chosen = usable[disjoint(terms[:, usable], len(form.t))]
        if not len(chosen):
            return None
        variables, terms, c = variables[chosen], terms[:, chosen], c[:, chosen]
        after, shift = _merged(form, variables, terms, c, lower[chosen], upper[chosen])
        return cls(form, after, variables, terms, c, shift)

    def forward(self, x: Floats, u: Floats) -> tuple[Floats, Floats]:
        u = u.copy()
        u[self.terms[0]] += self.shift
        return x, u

    def back(self, x: Floats, u: Floats) -> tuple[Floats, Floats]:
        form, (first, second) = self.before, self.terms
        m, k = _relation(form, self.variables, self.c)
        x[self.variables] = self._best_values(x)
        u[first] = np.clip(u[first] - self.shift, form.lower[first], form.upper[first])
        u[second] = np.clip(m + k * u[first], form.lower[second], form.upper[second])
        return x, u

    def _best_values(self, x: Floats) -> Floats:
        """The removed variables at their best, given the others.

        A term asks for s = ridge·u, or where u is at a bound, for any s beyond that. Take what the
        first term asks for, and move it into the range that the second allows.
        """
        form, (first, second) = self.before, self.terms
        m, k = _relation(form, self.variables, self.c)
        s = form.residuals(x)[self.terms]
        best = best_multipliers(self.after, first, self.after.residuals(x)[first])
        at_lower, at_upper = np.isfinite(best) & (best == _ends(form, second, m, k) + self.shift)
        u1 = np.where(np.isfinite(best), best - self.shift, 0)  # infinite at a missed constraint
        asked = (s - form.ridge[self.terms] * np.stack([u1, m + k * u1])) / self.c
        positive = self.c[1] > 0
        may_rise, may_fall = np.where(positive, [at_lower, at_upper], [at_upper, at_lower])
        least, most = np.where(may_fall, -np.inf, asked[1]), np.where(may_rise, np.inf, asked[1])
        return np.asarray(np.clip(asked[0], least, most))


@dataclass(frozen=True, eq=False)
class Substitute(Step):
    """A variable that an equality defines, as in r = y − f, is replaced in its own losses."""

    variables: Indices
    equalities: Indices
    c: Floats

    @classmethod
    def find(cls, form: Separable) -> Step | None:
        is_equality = form.has_no_bounds & (form.ridge == 0)
        if not is_equality.any():
            return None
        for count in range(3, _MOST_SUBSTITUTIONS + 2):
            variables = np.flatnonzero((form.uses == count) & (form.p == 0) & ~form.protected)
            terms, c = form.entries(variables, count)
            order = np.argsort(form.length[terms] == 1, axis=0, kind="stable")
            terms, c = np.take_along_axis(terms, order, 0), np.take_along_axis(c, order, 0)
            usable = is_equality[terms[0]] & (form.length[terms[1:]] == 1).all(axis=0)
            # An equality with many such variables, as Σα = 1, defines none of them.
            usable &= np.bincount(terms[0], usable)[terms[0]] == 1
            if usable.any():
                return cls._of(form, variables[usable], terms[:, usable], c[:, usable])
        return None

    @classmethod
    def _of(cls, form: Separable, variables: Indices, terms: Indices, c: Floats) -> Step:
        """The first row of `terms` holds the equalities."""
        equalities, others = terms[0], terms[1:]
        m, k = form.q[variables] / c[0], -c[1:] / c[0]
        t = form.t.copy()
        t[others] += k * t[equalities]
        rest = form.without_variables(variables)
        sources = np.broadcast_to(equalities, others.shape)
        after = replace(
            rest,
            A=_with_rows_added(rest.A, others.ravel(), k.ravel(), sources.ravel()),
            t=t,
            q=rest.q - m @ rest.A[equalities],
            constant=form.constant + float(m @ form.t[equalities]),
        )
        return cls(form, after.without_terms(equalities), variables, equalities, c[0])

    def back(self, x: Floats, u: Floats) -> tuple[Floats, Floats]:
        form = self.before
        x[self.variables] = form.residuals(x)[self.equalities] / self.c
        u[self.equalities] = (form.q - u @ form.A)[self.variables] / self.c
        return x, u


def _relation(form: Separable, variables: Indices, c: Floats) -> tuple[Floats, Floats]:
    """m and k in u₂ = m + k·u₁."""
    return form.q[variables] / c[1], -c[0] / c[1]


def _ends(form: Separable, second: Indices, m: Floats, k: Floats) -> Floats:
    """The u₁ that puts u₂ at its lower bound, above the one that puts it at its upper."""
    return (np.stack([form.lower[second], form.upper[second]]) - m) / k


def _common_box(
    form: Separable, variables: Indices, terms: Indices, c: Floats
) -> tuple[Floats, Floats]:
    """The u₁ that keep both multipliers within their bounds."""
    ends = _ends(form, terms[1], *_relation(form, variables, c))
    lower = np.maximum(form.lower[terms[0]], ends.min(axis=0))
    return lower, np.minimum(form.upper[terms[0]], ends.max(axis=0))


def _merged(
    form: Separable, variables: Indices, terms: Indices, c: Floats, low: Floats, high: Floats
) -> tuple[Separable, Floats]:
    """The form after the merge, and each merged multiplier's shift."""
    first, second = terms
    m, k = _relation(form, variables, c)
    rest = form.without_variables(variables)
    ratio = multiples(rest.A, second, rest.A, first)
    growth = 1 + k * ratio
    parallel = np.abs(growth) > 16 * EPS
    shift = np.where(parallel, m * ratio, 0) / np.where(parallel, growth, 1)

    t, lower, upper, ridge = form.copied("t", "lower", "upper", "ridge")
    t2, ridge2 = form.t[second], form.ridge[second]
    t1, ridge1 = t[first] + k * (t2 - ridge2 * m), ridge[first] + ridge2 * k * k
    gained = m * (t2 - ridge2 * m / 2) - shift * (t1 + ridge1 * shift / 2)
    t[first], ridge[first] = t1 + ridge1 * shift, ridge1
    lower[first], upper[first] = low + shift, high + shift

    A, q = rest.A, rest.q
    if rest.length[second].any():
        q = q - np.bincount(second, m * ~parallel, len(t)) @ A
        A = _with_rows_added(A, first, k, second)
    constant = form.constant + float(gained.sum())
    after = replace(rest, A=A, q=q, t=t, lower=lower, upper=upper, ridge=ridge, constant=constant)
    return after.without_terms(second), shift


def _with_rows_added(
    A: sparse.csr_array, rows: Indices, factors: Floats, sources: Indices
) -> sparse.csr_array:
    """A, with each factor times its source added to its row, and the sources emptied."""
    count = A.shape[0]
    stay = np.flatnonzero(np.bincount(sources, minlength=count) == 0)
    places = np.concatenate([stay, rows]), np.concatenate([stay, sources])
    entries = np.concatenate([np.ones(len(stay)), factors])
    return canonical(sparse.csr_array((entries, places), shape=(count, count)) @ A)
