"""The standard form of a convex problem, and what a solver can claim about one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

from scipy import sparse

from svmqp.linalg.arrays import Floats

ConeKind: TypeAlias = Literal["zero", "nonneg", "soc", "exp"]


@dataclass(frozen=True, eq=False)
class ConicProblem:
    """Minimise ½xᵀPx + qᵀx + offset, subject to b − Ax in `cones`.

    At an optimum, Px + q + Aᵀy = 0 for multipliers y in the dual cones. So a row of the cone
    "nonneg" reads Ax ≤ b, and has y ≥ 0.

    Attributes
    ----------
    P : sparse array
        Symmetric, with both triangles stored.
    b : ndarray
        An inequality that bounds nothing has b = ∞.
    cones : tuple of (kind, rows)
        In the order of the rows: one "zero" cone (the equalities), one "nonneg" cone, then each
        second-order cone ‖s[1:]‖ ≤ s[0], then each exponential cone s[1]·exp(s[0]/s[1]) ≤ s[2].
        The first two are always listed, even with no rows.
    maximised : bool
        Whether the user maximises the negative of this objective.
    """

    P: sparse.csr_array
    q: Floats
    offset: float
    A: sparse.csr_array
    b: Floats
    cones: tuple[tuple[ConeKind, int], ...]
    maximised: bool = False

    def rows_in(self, kind: ConeKind) -> int:
        """How many rows belong to cones of this kind."""
        return sum(rows for each, rows in self.cones if each == kind)

    def value(self, x: Floats) -> float:
        """The objective that is minimised, at x."""
        return float(x @ (self.P @ x) / 2 + self.q @ x + self.offset)


@dataclass(frozen=True, eq=False)
class ConicPoint:
    """Variables x and multipliers y that are claimed to be optimal for `problem`."""

    problem: ConicProblem
    x: Floats
    y: Floats


@dataclass(frozen=True, eq=False)
class FarkasRay:
    """A claim that `problem` is infeasible: y is in the dual cones, Aᵀy = 0 and b·y < 0."""

    problem: ConicProblem
    y: Floats


@dataclass(frozen=True, eq=False)
class UnboundedRay:
    """A claim that x + t·direction is feasible for all t ≥ 0, and the objective falls forever."""

    problem: ConicProblem
    x: Floats
    direction: Floats
