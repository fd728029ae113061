"""The normal form that the checks, the native solver and everything above them read."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.feature_space import Space, centred, uncentred
from svmqp.core.groups import Groups, groups_of
from svmqp.core.loss import Loss, PerRow
from svmqp.display.primal_dual import PrimalAndDual
from svmqp.display.term_groups import TermArrays
from svmqp.linalg.arrays import Floats, Indices, Mask, Matrix, dense, max_where, rows_of

#: The `row` of a term that reads no data, such as ε ≥ 0.
NO_ROW = -1
_MOST_LSQR_STEPS = 500
_PER_TERM = "row", "target", "offset", "lower", "upper", "ridge", "weight", "E"
_DISPLAYED = "target", "offset", "lower", "upper", "ridge", "E", "q", "names", "constant", "power"


@dataclass(frozen=True, eq=False)
class Block:
    """A run of terms, with the names that their `Loss` gave them."""

    span: slice
    multipliers: tuple[str, ...] = ()
    slacks: tuple[str, ...] = ()
    sign: PerRow = 1.0


class Intercept(NamedTuple):
    """b is sign × z[column], and is part of f in these `terms`."""

    column: int
    sign: float
    terms: Mask


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Terms:
    """A model as a sum of losses, each on one linear function of the variables.

    ::

        primal   minimise  ½‖w‖² + q·z + constant + Σ_r L_r(t_r − f_r),  f_r = w·φ_row(r) + E_r·z
        dual     maximise  constant + t·u − ½Σ ridge_r u_r² − ½‖Σ u_r φ_row(r)‖²
                 with      lower ≤ u ≤ upper  and  Eᵀu = q

    w is penalised, and z holds the few variables that are not. L_r is a `Loss`, and t is `target`
    plus `offset`. At the optimum w = Σ u_r φ_row(r). Use `Terms.of` to state a model.
    Printing it shows both problems, with each loss in its familiar form.

    Attributes
    ----------
    row : ndarray
        The row of the data that each term reads, or −1 for none.
    weight : ndarray
        The sample weights, which `lower`, `upper` and `ridge` already allow for.
    E : ndarray or sparse matrix
        A row for each term, and a column for each of `names`.
    power : float
        See `Loss`.
    features : ndarray or sparse matrix, optional
        The rows φ, where they are not those of the data.
    scale : float
        The formulation's objective over this one. It is negative if the two have opposite senses.
    """

    row: Indices
    target: Floats
    offset: Floats
    lower: Floats
    upper: Floats
    ridge: Floats
    weight: Floats
    E: Matrix
    q: Floats
    names: tuple[str, ...]
    constant: float = 0.0
    power: float = 2.0
    blocks: tuple[Block, ...] = ()
    features: Matrix | None = None
    scale: float = 1.0

    @classmethod
    def of(
        cls,
        data: Dataset,
        *losses: Loss,
        prices: Mapping[str, float] | None = None,
        nonnegative: Sequence[str] = (),
    ) -> Terms:
        """½‖w‖² plus each loss on each row, times the row's sample weight.

        Parameters
        ----------
        prices : mapping, optional
            The objective's coefficient on each unpenalised variable that has one.
        nonnegative : sequence of str
            The unpenalised variables that must be at least 0.
        """
        prices = prices or {}
        names = tuple(dict.fromkeys(name for loss in losses for name in loss.variables))
        powers = {loss.power for loss in losses if np.count_nonzero(loss.ridge)} or {2.0}
        if not losses or len(powers) > 1:
            raise InputError("give Terms.of at least one Loss, and only one power among them.")
        for name in (*prices, *nonnegative):
            if name not in names:
                raise InputError(f"no Loss has a variable {name!r}; they have {list(names)}.")

        rows = np.flatnonzero(data.sample_weight > 0)
        parts = [_loss_arrays(loss, data, rows, names) for loss in losses]
        parts += [_bound_arrays(names, name) for name in nonnegative]
        blocks = [
            Block(
                slice(i * len(rows), (i + 1) * len(rows)),
                loss.multipliers,
                loss.slacks,
                _on_rows("sign", loss.sign, data, rows),
            )
            for i, loss in enumerate(losses)
        ]
        arrays = parts[0]
        if len(parts) > 1:
            arrays = {name: np.concatenate([part[name] for part in parts]) for name in _PER_TERM}
        q = np.array([prices.get(name, 0.0) for name in names], dtype=np.float64)
        return cls(**arrays, q=q, names=names, power=float(powers.pop()), blocks=tuple(blocks))

    def __len__(self) -> int:
        return len(self.row)

    def __init_subclass__(cls) -> None:
        # Unless a subclass has its own repr, `dataclass` gives it one that lists every array.
        if "__repr__" not in vars(cls):
            cls.__repr__ = Terms.__repr__  # type: ignore[method-assign]

    def __repr__(self) -> str:
        return self._display().text()

    def _repr_latex_(self) -> str:
        return self._display().latex()

    def _display(self) -> PrimalAndDual:
        shape = None if self.features is None else self.features.shape
        arrays = TermArrays(
            **{name: getattr(self, name) for name in _DISPLAYED},
            row=self.row,
            reads_w=self.has_row & (shape is None or shape[1] > 0),
            blocks=[(block.span, block.multipliers, block.sign) for block in self.blocks],
            features=shape,
            scale=self.scale,
        )
        return PrimalAndDual(arrays)

    def take(self, positions: Indices) -> Terms:
        """Some of the terms, with the same variables and q."""
        arrays = {name: rows_of(getattr(self, name), positions) for name in _PER_TERM}
        return replace(self, **arrays, blocks=())

    # What the arrays are like.

    @cached_property
    def has_row(self) -> Mask:
        return np.asarray(self.row != NO_ROW)

    @cached_property
    def is_constraint(self) -> Mask:
        """The terms whose loss is infinite on one side, or on both."""
        return np.asarray((self.ridge == 0) & np.isinf(self.upper - self.lower))

    @cached_property
    def hard(self) -> bool:
        """Whether every term is a constraint."""
        return bool(self.is_constraint.all())

    @cached_property
    def groups(self) -> Groups | None:
        return groups_of(self.E, self.has_row)

    @cached_property
    def intercept(self) -> Intercept | None:
        """The variable ``b``. Failing that, a lone variable that shifts f, as ρ with one class."""
        if "b" not in self.names and len(self.names) != 1:
            return None
        column = self.names.index("b") if "b" in self.names else 0
        values = (
            dense(self.E[:, [column]]).ravel() if sparse.issparse(self.E) else self.E[:, column]
        )
        present = values != 0
        sign = float(values[present.argmax()])
        if abs(sign) != 1 or (values != sign * present).any():
            return None
        return Intercept(column, sign, present)

    @property
    def sums_to_zero(self) -> bool:
        """Whether a free intercept makes the coefficients of the data's rows sum to 0."""
        if self.intercept is None or self.features is not None:
            return False
        in_every_f = np.array_equal(self.intercept.terms, self.has_row)
        return in_every_f and not self.q[self.intercept.column]

    @cached_property
    def centre(self) -> float:
        """The intercept at which w = 0 misses the targets by least."""
        ends = self._extreme_terms
        return sum(float(self.target[r] + self.offset[r]) for r in ends) / max(len(ends), 1)

    @cached_property
    def unit(self) -> float:
        """How far w = 0 must miss a target: 1 for (C), and 1 − ε for (R) on labels ±1."""
        with_b = self.intercept.terms if self.intercept else np.zeros(len(self), dtype=bool)
        misses = [-math.inf]
        ends = self._extreme_terms
        if len(ends) == 2:
            high, low = ends
            parts = self.target[high], -self.target[low], self.offset[high], -self.offset[low]
            misses.append(math.fsum(parts) / 2)
        elif ends:
            misses.append(0.0)
        if not with_b.all():
            t = self.target + self.offset
            misses.append(max_where(t, ~with_b & (self.upper > 0)))
            misses.append(max_where(-t, ~with_b & (self.lower < 0)))
        return float(max(misses))

    @cached_property
    def trivial(self) -> bool:
        """Whether w = 0 has no loss at all, and is optimal."""
        if self.unit > 0 or (self.lower > 0).any() or (self.upper < 0).any():
            return False
        if not self.q.any():
            return True
        if np.count_nonzero(~self.has_row) > len(self.q) or sparse.issparse(self.E):
            return False
        u = self.completed(np.zeros(len(self)))  # bounds such as ε ≥ 0 may bear the whole of q
        return np.array_equal(u @ self.E, self.q) and not (u * (self.target + self.offset)).any()

    @cached_property
    def _extreme_terms(self) -> list[int]:
        """Among the terms with b, the one that pushes f highest, and the one that pushes lowest."""
        if self.intercept is None:
            return []
        t, ends = (self.target - self.target[0]) + self.offset, []
        for pushes, reach in ((self.upper > 0, t), (self.lower < 0, -t)):
            pushes &= self.intercept.terms
            if pushes.any():
                ends.append(int(np.where(pushes, reach, -np.inf).argmax()))
        return ends

    # Between the terms and the rows of the data.

    def space(self, data: Dataset) -> Space:
        """The points φ. They are centred only if b is in every f, and so can absorb the shift."""
        absorbs = self.intercept is not None and np.array_equal(self.intercept.terms, self.has_row)
        if self.features is None:
            return data.space if absorbs else data.uncentred_space
        if absorbs:
            return centred(self.features, np.ones(self.features.shape[0]))
        return uncentred(self.features)

    def by_row(self, u: Floats, rows: int) -> Floats:
        """The sum of each row's u, which is that row's coefficient in w."""
        if self._in_order and rows == len(self):
            return u.copy()
        return np.bincount(self.row + 1, u, rows + 1)[1:].astype(np.float64, copy=False)

    def by_term(self, values: Floats) -> Floats:
        """Each term's entry of `values`, which has one for each row; 0 for a term with no row."""
        if self._in_order and len(values) == len(self):
            return values
        return np.concatenate([values, [0.0]]).take(self.row)

    @cached_property
    def _in_order(self) -> bool:
        """Whether term r reads row r, as in a classifier."""
        return bool(self.row[-1] == len(self) - 1 and (self.row == np.arange(len(self))).all())

    @cached_property
    def rows_determine_u(self) -> bool:
        """Whether `split` undoes `by_row`: no row has two terms that push the same way."""
        pushing = (
            self.row[self.has_row & (self.upper > 0)],
            self.row[self.has_row & (self.lower < 0)],
        )
        return all(np.bincount(rows).max(initial=0) <= 1 for rows in pushing)

    def split(self, coefficients: Floats) -> Floats:
        """u from each row's coefficient, which goes to the term that pushes its way."""
        return self.completed(np.clip(self.by_term(coefficients), self.lower, self.upper))

    def completed(self, u: Floats) -> Floats:
        """u with the terms that have no row set to what Eᵀu = q leaves for them."""
        if self.has_row.all():
            return u
        others, u = np.flatnonzero(~self.has_row), np.where(self.has_row, u, 0.0)
        E, left = self.E[others], self.q - self.E.T @ u
        if not left.any():
            wanted = np.zeros(len(others))
        elif sparse.issparse(E):
            from scipy.sparse.linalg import lsqr

            wanted = lsqr(E.T, left, atol=0, btol=0, conlim=0, iter_lim=_MOST_LSQR_STEPS)[0]
        else:
            wanted = np.linalg.lstsq(E.T, left)[0]
        u[others] = np.clip(wanted, self.lower[others], self.upper[others])
        return u


def _loss_arrays(loss: Loss, data: Dataset, rows: Indices, names: Sequence[str]) -> dict[str, Any]:
    values = {
        name: _on_rows(name, getattr(loss, name), data, rows)
        for name in ("target", "offset", "lower", "upper", "ridge")
    }
    if not all(map(_is_finite, (loss.target, loss.offset, loss.ridge))):
        raise InputError("a Loss has a target, offset or ridge that is not finite; give numbers.")
    if not (np.less_equal(loss.lower, loss.upper).all() and np.asarray(loss.ridge).min() >= 0):
        raise InputError("a Loss is not convex; give lower ≤ upper, and a ridge of at least 0.")
    weight = data.sample_weight[rows]
    E = np.zeros((len(rows), len(names)))
    for name, coefficient in loss.variables.items():
        E[:, names.index(name)] = _on_rows(name, coefficient, data, rows)
    return {
        "row": rows,
        "target": values["target"],
        "offset": values["offset"],
        "lower": values["lower"] * weight,
        "upper": values["upper"] * weight,
        "ridge": values["ridge"] / weight if np.count_nonzero(loss.ridge) else values["ridge"],
        "weight": weight,
        "E": E,
    }


def _is_finite(value: PerRow) -> bool:
    return math.isfinite(value) if isinstance(value, float) else bool(np.isfinite(value).all())


def _bound_arrays(names: Sequence[str], name: str) -> dict[str, Any]:
    """The one term that keeps a variable at 0 or above."""
    arrays = {key: np.zeros(1) for key in _PER_TERM}
    E = np.array([[float(other == name) for other in names]])
    return arrays | {
        "row": np.array([NO_ROW]),
        "upper": np.array([np.inf]),
        "weight": np.ones(1),
        "E": E,
    }


def _on_rows(name: str, value: PerRow, data: Dataset, rows: Indices) -> Floats:
    array = np.asarray(value, dtype=np.float64)
    if array.ndim == 0:
        return np.full(len(rows), array) if array else np.zeros(len(rows))  # which takes no memory
    if array.shape != (len(data),):
        raise InputError(
            f"a Loss's {name} has shape {array.shape}; give one number, or {len(data):,}: one for "
            "each row."
        )
    return array if len(rows) == len(data) else array[rows]
