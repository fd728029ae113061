"""Restate the terms so that they are quick to solve, and carry the answer back."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.core.feature_space import Coordinates, Space
from svmqp.core.groups import NO_GROUP, Groups
from svmqp.core.terms import NO_ROW, Terms
from svmqp.linalg.arrays import Floats, Indices, Matrix, dense
from svmqp.linalg.duplicate_rows import first_equal_rows

#: Below this, a size is taken to have underflowed.
TINY = 1e-200


class ScaledTerms:
    """`given` restated as `terms`, which have the same optimum.

    - The targets are centred, and in units of the margin. So regression on labels ±1 has a
      margin of 1 whatever ε is, and no tolerance in the solver depends on scale.
    - Repeated points are merged, and so are terms that differ only in their weights. A term's `row`
      is then its place in `rows`.
    - If the terms form groups, each is a slice in `groups`, and z holds their intercepts. Otherwise
      `groups` is None, and each column of E has size 1.
    """

    def __init__(self, given: Terms, space: Space) -> None:
        self.given, self._space = given, space
        self.unit = given.unit if given.unit > 0 else _likely_margin(given, space)
        self.rows, point = _distinct_points(given, space)
        t = given.target
        if given.centre and given.intercept:
            t = t - given.centre * given.intercept.terms
        t = t + given.offset
        #: What centring the points takes off w: Σu times their origin. It is None if Σu = 0,
        #: which is usual, but does not hold in a one-class SVM.
        self._w_offset: Floats | None = None
        if given.intercept:
            total = given.intercept.sign * given.q[given.intercept.column]
            if total and isinstance(space, Coordinates):
                self._w_offset = total * space.origin
                t -= given.by_term(space.points @ self._w_offset)
        self._to_z, E = _restated_variables(given)
        scaled = replace(
            given,
            row=point,
            target=t / self.unit,
            offset=np.zeros(len(t)),
            lower=given.lower / self.unit,
            upper=given.upper / self.unit,
            E=E,
            q=self._to_z.T @ given.q / self.unit,
        )
        #: The index in `terms` of each given term. None if no term was merged or moved.
        self._place = _places(scaled, given, len(self.rows))
        self.terms = scaled if self._place is None else _merged(scaled, self._place)
        self.groups = None if given.groups is None else _slices(self.terms)

    def scaled_u(self, u: Floats) -> Floats:
        """Convert u from `given` to `terms`. A value within rounding of a bound is set to it."""
        u = u / self.unit
        if self._place is not None:
            u = np.bincount(self._place, u).astype(np.float64, copy=False)
        for bound in (self.terms.lower, self.terms.upper):
            u = np.where(np.abs(u - bound) <= 1e-12 * np.abs(u), bound, u)
        return u

    def given_u(self, u: Floats) -> Floats:
        """Convert u from `terms` back to `given`. A value at a bound stays exactly at it."""
        given, terms, place = self.given, self.terms, self._place
        shares, at_lower, at_upper = self.unit * u, u == terms.lower, u == terms.upper
        if place is not None:
            shares, at_lower, at_upper = (each.take(place) for each in (shares, at_lower, at_upper))
            if len(terms) < len(given):
                merged = np.flatnonzero(np.bincount(place).take(place) > 1)
                shares[merged] = _split(given.take(merged), shares[merged], place[merged])
        return np.where(at_lower, given.lower, np.where(at_upper, given.upper, shares))

    def given_w(self, w: Floats) -> Floats:
        return self.unit * w if self._w_offset is None else self.unit * w + self._w_offset

    def given_z(self, z: Floats, given_w: Floats | None) -> Floats:
        result: Floats = self.unit * (self._to_z @ z)
        if self.given.intercept:
            column, sign, _ = self.given.intercept
            result[column] += sign * self.intercept_shift(given_w)
        return result

    def intercept_shift(self, given_w: Floats | None) -> float:
        """What centring the targets and the points took off b."""
        if given_w is None or not isinstance(self._space, Coordinates):
            return self.given.centre
        return self.given.centre - float(self._space.origin @ given_w)


def _likely_margin(terms: Terms, space: Space) -> float:
    """A generous estimate of the margin ρ, for a ν or one-class SVM, whose targets are all 0.

    The size of f is then about Σ|u| times ‖φ‖², and Σ|u| is set by q or by the bounds on u.
    """
    totals = terms.q if terms.groups is None else terms.groups.totals(terms.q)
    forced = np.abs(np.clip(0, terms.lower, terms.upper)).sum()
    total = max(np.abs(totals).max(initial=0), forced)
    radius = math.sqrt(np.average(terms.by_term(space.diagonal), weights=terms.weight))
    one_class = not (terms.lower.any() and terms.upper.any())
    shift = np.linalg.norm(space.origin) if one_class and isinstance(space, Coordinates) else 0
    margin = float(total * radius * (radius + shift) / 10)
    return margin if margin > TINY else 1.0


def _distinct_points(terms: Terms, space: Space) -> tuple[Indices, Indices]:
    """One row for each distinct point that the terms read, and each term's place among those."""
    count, row = len(space.diagonal), terms.row
    if terms.has_row.any() and space.first_equal is not None:
        row = np.append(space.first_equal, NO_ROW).take(row)
    is_used = np.zeros(count + 1, dtype=bool)
    is_used[row] = True  # NO_ROW is the last entry
    used = np.flatnonzero(is_used[:count])
    if len(used) == count:
        return used, row
    places = np.full(count + 1, NO_ROW)
    places[used] = np.arange(len(used))
    return used, places.take(row)


def _restated_variables(terms: Terms) -> tuple[Matrix, Matrix]:
    """The matrix that takes our z to the given one, and our E."""
    if terms.groups is not None:
        to_z = terms.groups.inverse
        E = terms.E.dot(to_z)
        if len(to_z) > 1:  # so that a group's column holds exactly 0 and 1
            grouped = terms.groups.label != NO_GROUP
            E[grouped] = np.round(E[grouped])
        return to_z, E
    size = dense(abs(terms.E).max(axis=0)).ravel()
    to_z = sparse.diags_array(1 / np.where(size > 0, size, 1), format="csr")
    return to_z, terms.E @ to_z


def _places(scaled: Terms, given: Terms, points: int) -> Indices | None:
    """Give equal terms the same place, and put the groups first. None if nothing moves."""
    count = len(scaled)
    first = _first_equal_terms(scaled) if count > points and not sparse.issparse(scaled.E) else None
    label = None if given.groups is None else _sort_keys(given, given.groups)
    if first is None and label is None:
        return None
    kept = np.arange(count)
    if first is not None:
        kept = np.flatnonzero(first == kept)
    if label is not None:
        kept = kept[np.argsort(label[kept], kind="stable")]
    place = np.empty(count, dtype=np.intp)
    place[kept] = np.arange(len(kept))
    return place if first is None else place.take(first)


def _first_equal_terms(terms: Terms) -> Indices | None:
    """For each term, the first that differs from it only in weight. None if all of them differ."""
    # Two terms with a ridge can be merged only if one's loss is a multiple of the other's.
    # That is so if bound × ridge is the same for both, so it is part of the key.
    shapes: list[Floats] = []
    if terms.ridge.any():
        shapes = [np.sign(terms.ridge)]
        for bound in (terms.lower, terms.upper):
            shapes.append(np.where(terms.ridge > 0, bound, 0) * terms.ridge)
    keys = np.column_stack([terms.row, terms.target, terms.E, *shapes])
    keys += 0.0  # which turns −0.0 into 0.0, so that the two count as equal
    return first_equal_rows(keys)


def _sort_keys(terms: Terms, groups: Groups) -> Any:
    """By group; then the terms in no group; then those that read no point. None if in order."""
    label = groups.label.astype(np.int8)
    label[label == NO_GROUP] = len(groups)
    label[~terms.has_row] = len(groups) + 1
    return None if (label[:-1] <= label[1:]).all() else label


def _merged(terms: Terms, place: Indices) -> Terms:
    one_of_each = np.empty(place.max() + 1, dtype=np.intp)
    one_of_each[place] = np.arange(len(place))
    merged = terms.take(one_of_each)
    if len(merged) == len(terms):
        return merged
    sums = {name: np.bincount(place, getattr(terms, name)) for name in ("lower", "upper", "weight")}
    ridge = 1 / np.bincount(place, 1 / terms.ridge) if terms.ridge.any() else merged.ridge
    return replace(merged, ridge=ridge, **sums)  # type: ignore[arg-type]


def _split(terms: Terms, totals: Floats, place: Indices) -> Floats:
    """Divide each merged term's u among the terms that it stands for, which share a `place`.

    Each starts at its feasible value nearest to 0. The rest is divided in proportion to 1/ridge if
    there is a ridge, to the weight if there is no bound, and else to the room left.
    """
    nearest_zero = np.minimum(np.maximum(terms.lower, 0), terms.upper)
    rest = totals - np.bincount(place, nearest_zero)[place]
    room = np.abs(np.where(rest > 0, terms.upper, terms.lower) - nearest_zero)
    unlimited = np.isinf(room)
    room = np.where(np.bincount(place, unlimited)[place] > 0, unlimited * terms.weight, room)
    room = np.divide(1, terms.ridge, out=room, where=terms.ridge > 0)
    total_room = np.bincount(place, room)[place]
    return np.asarray(nearest_zero + rest * (room / np.where(total_room > 0, total_room, 1)))


def _slices(terms: Terms) -> list[slice]:
    sizes = [int(np.count_nonzero((column == 1) & terms.has_row)) for column in terms.E.T]
    ends = np.cumsum(sizes, dtype=np.intp).tolist()
    return [slice(end - size, end) for end, size in zip(ends, sizes, strict=True)]
