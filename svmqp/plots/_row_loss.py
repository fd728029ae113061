"""The loss that a solution's `Terms` put on each row, as a function of one number x.

x is sign·(f − origin): the margin y·f with two classes, and the residual f − y with real targets.
The unpenalised variables other than b, such as ρ or ε, are held at their values in the solution.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from svmqp.core.solution import Solution
from svmqp.core.terms import Terms
from svmqp.linalg.arrays import EPS, Floats


@dataclass(frozen=True, eq=False)
class RowLoss:
    """Each array has a row for each row of the data, and a column for each of its terms.

    A term's residual is `edge` − x. `lower`, `upper`, `ridge` and `power` are as in `Loss`.
    """

    edge: Floats
    lower: Floats
    upper: Floats
    ridge: Floats
    power: float

    @property
    def free_range(self) -> tuple[float, float] | None:
        """The range of x in which a row costs nothing, if it is the same for every row.

        It is one point for a loss with no flat part, such as the square or the pinball.
        """
        low = np.max(self.edge, axis=1, where=self.upper > 0, initial=-np.inf)
        high = np.min(self.edge, axis=1, where=self.lower < 0, initial=np.inf)
        if _rows_agree(low) and _rows_agree(high) and low[0] <= high[0]:
            return float(low[0]), float(high[0])
        return None

    @property
    def same_on_every_row(self) -> bool:
        return all(map(_rows_agree, (self.edge, self.lower, self.upper, self.ridge)))

    def optimal_multiplier(self, x: Floats) -> Floats:
        """What the KKT conditions ask of the first row at each x: minus the slope of its loss."""
        s, ridge = self.edge[0] - x[:, None], self.ridge[0]
        slope = np.full(s.shape, np.inf)
        np.divide(np.abs(s) ** (self.power - 1), ridge, out=slope, where=ridge > 0)
        u = np.clip(np.copysign(slope, s), self.lower[0], self.upper[0])
        return np.asarray(u.sum(axis=1))


def terms_on_rows(solution: Solution) -> Terms | None:
    """The solution's terms, if they read the data's own rows, and as many read each row."""
    data = solution.data
    terms = solution.formulation.terms(data)
    if terms is None or terms.features is not None:
        return None
    counts = terms.by_row(np.ones(len(terms)), len(data))
    kept = data.sample_weight > 0
    if counts[kept].min() == 0 or np.ptp(counts[kept]) > 0 or counts[~kept].any():
        return None
    return terms


def row_loss(solution: Solution, terms: Terms, signs: Floats, origins: Floats) -> RowLoss | None:
    """`signs` and `origins` define x on each row of positive weight."""
    values = {**solution.variables, **solution.multipliers}
    if any(name not in values for name in terms.names):
        return None
    z = np.array([values[name] for name in terms.names], dtype=np.float64)
    # The decision function includes b, whether or not a term does.
    missing_b = np.full(len(terms), solution.b)
    if terms.intercept:
        z[terms.intercept.column] = 0
        missing_b[terms.intercept.terms] = 0
    shift = terms.offset - terms.E @ z + missing_b

    positions = np.flatnonzero(terms.has_row)
    table = positions[np.argsort(terms.row[positions])].reshape(len(signs), -1)
    sign = signs[:, None]
    edge = sign * (terms.target[table] - origins[:, None] + shift[table])
    edge[np.abs(edge) <= 64 * EPS * np.abs(origins[:, None])] = 0  # a recognised t is y, rounded
    lower = np.where(sign > 0, terms.lower[table], -terms.upper[table])
    upper = np.where(sign > 0, terms.upper[table], -terms.lower[table])

    order = np.lexsort((upper, edge))  # so that like terms share a column
    arrays = (np.take_along_axis(a, order, 1) for a in (edge, lower, upper, terms.ridge[table]))
    edge, lower, upper, ridge = arrays
    return RowLoss(edge, lower, upper, ridge, terms.power)


def _rows_agree(values: Floats) -> bool:
    return bool(np.allclose(values, values[0], rtol=1e-6, atol=0))
