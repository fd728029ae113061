"""Rules that move a square between a variable's cost and a term."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.linalg.arrays import Floats, Indices
from svmqp.recognition.separable import NO_BLOCK, Separable, Step, best_multipliers


@dataclass(frozen=True, eq=False)
class OwnSquare(Step):
    """A term (t − c·x)²/(2·ridge), on one variable alone, joins that variable's cost."""

    terms: Indices

    @classmethod
    def find(cls, form: Separable) -> Step | None:
        squares = form.has_no_bounds & (form.ridge > 0)
        alone = squares & (form.length == 1)
        if not alone.any():
            return None
        # Among longer squares, it is a row of the data that happens to have one entry.
        mixed = np.bincount(form.block - NO_BLOCK, squares & (form.length > 1)) > 0
        terms = np.flatnonzero(alone & ~mixed[form.block - NO_BLOCK])
        if not len(terms):
            return None
        places = form.A.indptr[terms]
        variables, c = form.A.indices[places], form.A.data[places]
        t, ridge, count = form.t[terms], form.ridge[terms], len(form.q)
        after = replace(
            form.without_terms(terms),
            p=form.p + np.bincount(variables, c * c / ridge, count),
            q=form.q - np.bincount(variables, c * t / ridge, count),
            constant=form.constant + float(np.sum(t * t / ridge)) / 2,
        )
        return cls(form, after, terms)

    def back(self, x: Floats, u: Floats) -> tuple[Floats, Floats]:
        form, terms = self.before, self.terms
        places = form.A.indptr[terms]
        f = form.A.data[places] * x[form.A.indices[places]]
        u[terms] = (form.t[terms] - f) / form.ridge[terms]
        return x, u


@dataclass(frozen=True, eq=False)
class Ridge(Step):
    """A penalised variable that is in only one term becomes that term's ridge."""

    variables: Indices
    terms: Indices
    c: Floats

    @classmethod
    def find(cls, form: Separable) -> Step | None:
        variables = np.flatnonzero((form.uses == 1) & (form.p > 0) & ~form.protected)
        if not len(variables):
            return None
        (terms,), (c,) = form.entries(variables, 1)
        p, q, count = form.p[variables], form.q[variables], len(form.t)
        after = replace(
            form.without_variables(variables),
            ridge=form.ridge + np.bincount(terms, c * c / p, count),
            t=form.t + np.bincount(terms, c * q / p, count),
            constant=form.constant - float(np.sum(q * q / p)) / 2,
        )
        return cls(form, after, variables, terms, c)

    def back(self, x: Floats, u: Floats) -> tuple[Floats, Floats]:
        # x follows from the residual and not from u, so that it is at its best given the rest.
        best = best_multipliers(self.after, self.terms, self.after.residuals(x)[self.terms])
        p, q = self.before.p[self.variables], self.before.q[self.variables]
        x[self.variables] = (self.c * best - q) / p
        return x, u


@dataclass(frozen=True, eq=False)
class SquareAsTerm(Step):
    """The reverse of `OwnSquare`, for variables that must count as unpenalised."""

    variables: Indices

    @classmethod
    def of(cls, form: Separable, variables: Indices) -> Step:
        count = len(variables)
        added = {
            "t": np.zeros(count),
            "lower": np.full(count, -np.inf),
            "upper": np.full(count, np.inf),
            "ridge": 1 / form.p[variables],
            "block": np.full(count, NO_BLOCK),
            "position": np.arange(count),
        }
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(form, name), added[name]]) for name in added
        }
        rows = sparse.eye_array(len(form.q), format="csr")[variables]
        p = form.p.copy()
        p[variables] = 0
        after = replace(form, A=sparse.vstack([form.A, rows], format="csr"), p=p, **arrays)
        return cls(form, after, variables)

    def forward(self, x: Floats, u: Floats) -> tuple[Floats, Floats]:
        return x, np.concatenate([u, -(self.before.p * x)[self.variables]])

    def back(self, x: Floats, u: Floats) -> tuple[Floats, Floats]:
        return x, u[: len(self.before.t)]
