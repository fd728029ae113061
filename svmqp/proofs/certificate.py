"""Rigorous bounds on the optimum, from any answer."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from decimal import ROUND_CEILING, Context, Decimal
from typing import TYPE_CHECKING, Any

import numpy as np

from svmqp.core import validation
from svmqp.core.dataset import describe_data
from svmqp.core.solution import Solution
from svmqp.display.plain import plain
from svmqp.display.summary import Displayed, Summary
from svmqp.linalg.arrays import Floats, Indices, frozen
from svmqp.proofs.wording import Bounds, above, interval, kernel_note
from svmqp.runner.advice import scale_or

if TYPE_CHECKING:
    from flint import fmpq

    from svmqp.proofs.enclosure import Enclosure


def _no_rows() -> Indices:
    return frozen(np.empty(0, dtype=np.intp))


@dataclass(frozen=True, eq=False, kw_only=True)
class Certificate(Displayed):
    """What is proven about the true optimum. Each pair is (lower, upper), rounded outward.

    Attributes
    ----------
    objective : (float, float)
        Holds the optimal value, which is infinite for an infeasible hard problem.
    radius : float
        ‖w − w*‖ is at most this, for the solution's `w`, or else its Σ `dual_coef`_i φ_i.
    b : (float, float)
        Holds every optimal intercept.
    m, a, m_min, a_min : (float, float) or None
        For a classifier, these hold the numbers of the same names in `Threshold`.
    inside, outside : ndarray
        The rows that lie strictly inside, or strictly outside, the margin or the tube at every
        optimum. No row on an edge is in either, and no row of weight 0.
    kernel_shift : float
        The bounds are for K + `kernel_shift`·I. It is 0 unless K, as given in floats, could not be
        proven positive semidefinite.
    notes : tuple of str
        What the bounds do not cover.
    """

    solution: Solution
    objective: Bounds
    radius: float = math.inf
    b: Bounds = (-math.inf, math.inf)
    m: Bounds | None = None
    a: Bounds | None = None
    m_min: Bounds | None = None
    a_min: Bounds | None = None
    inside: Indices = field(default_factory=_no_rows)
    outside: Indices = field(default_factory=_no_rows)
    kernel_shift: float = 0.0
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        label = self.solution.formulation.label
        a = f", a in {interval(self.a)}" if self.a else ""
        return f"Certificate({label}: objective in {interval(self.objective)}{a})"

    @property
    def proven_from(self) -> float | None:
        """The upper end of `a`, rounded up to a few digits. None if it proves nothing."""
        return None if self._least_epsilon is None else float(self._least_epsilon)

    @property
    def conclusion(self) -> str:
        """For which ε the regressor is proven to be this classifier, or why for none."""
        if self._least_epsilon is not None:
            where = "on this data"
            if self.kernel_shift:
                where += f", with about {self.kernel_shift:.1e} added to the kernel's diagonal,"
            return f"the correspondence is proven {where} for every ε ≥ {self._least_epsilon:f}"
        if self.a is None:
            why = (
                f"{self.solution.formulation.label} is not a classifier; certify fm.Classification"
            )
        elif self.objective[0] == math.inf:
            why = "the classes are not separable, so there is no classifier; give a finite C"
        elif self.objective[1] == math.inf:
            why = "no w was found that separates the classes; give a finite C"
        else:
            remedy = scale_or(self.solution.data, "solve to a smaller gap")
            why = f"the bound on a reaches 1; {remedy}"
        return f"the correspondence is not proven: {why}"

    def to_dict(self) -> dict[str, Any]:
        """The bounds, the rows and the conclusion, as plain values."""
        names = "objective radius b m a m_min a_min kernel_shift notes proven_from conclusion"
        values = {
            "formulation": self.solution.formulation.label,
            **{name: getattr(self, name) for name in names.split()},
            "inside": self.inside.tolist(),
            "outside": self.outside.tolist(),
        }
        return plain(values)

    def summary(self) -> Summary:
        data = self.solution.data
        facts = {"Data": describe_data(data), "Objective": interval(self.objective)}
        if math.isfinite(self.radius):
            facts |= {"‖w − w*‖": f"at most {above(self.radius)}", "b": interval(self.b)}
            if self.m and self.a and self.a_min:
                facts |= {"m": interval(self.m), "a": interval(self.a)}
                if self.a_min[1] < self.a[0]:
                    facts["a_min"] = interval(self.a_min)
            undecided = np.count_nonzero(data.sample_weight) - len(self.inside) - len(self.outside)
            facts["Rows"] = (
                f"{len(self.inside):,} inside the {'margin' if self.a else 'tube'}, "
                f"{len(self.outside):,} outside, {undecided:,} on its edge or undecided"
            )
        closing = [f"T{self.conclusion[1:]}."] if self.a else []
        verdict = "proven" if math.isfinite(self.radius) else "partly proven"
        if self.objective[0] == math.inf:
            verdict = "infeasible"
        title = f"{self.solution.formulation!r}, from the answer of {self.solution.backend}"
        return Summary(verdict, title, facts, notes=[*self.notes, *closing])

    @property
    def _least_epsilon(self) -> Decimal | None:
        if self.a is None or self.a[1] >= 1:
            return None
        # Near 1, it is 1 − ε that must keep its digits.
        places = max(4, 1 - Decimal(1 - self.a[1]).adjusted())
        context = Context(rounding=ROUND_CEILING, prec=30)
        return context.normalize(context.quantize(Decimal(self.a[1]), Decimal(f"1e-{places}")))


def certify(solution: Solution) -> Certificate:
    """Prove bounds on the true optimum, in exact and ball arithmetic.

    The bounds hold whatever the solution's status. The poorer the answer, the wider they are.

    Parameters
    ----------
    solution : Solution
        Of (C), (R), (R′), (R″), (C′) or a dual, with linear or squared slack or none.

    Returns
    -------
    Certificate

    Raises
    ------
    InputError
        For any other formulation, including the ν forms and any subclass.
    """
    from svmqp.proofs.enclosure import Enclosure, enclose, ray_bound
    from svmqp.proofs.exact_terms import exact_terms
    from svmqp.proofs.kernels import gram_of
    from svmqp.proofs.rationals import down

    validation.instance("solution", solution, Solution, "the result of svmqp.solve")
    data = solution.data
    terms, gram = exact_terms(solution.formulation, data), gram_of(data)
    u = np.zeros(len(data)) if solution.dual_coef is None else solution.dual_coef
    blank = Certificate(  # with the bounds that hold for any problem
        solution=solution,
        objective=(0.0, math.inf),
        kernel_shift=gram.shift,
        notes=kernel_note(data, gram.shift),
    )
    if terms.is_classifier:
        blank = replace(
            blank, m=(0.0, math.inf), m_min=(0.0, math.inf), a=(0.0, 1.0), a_min=(0.0, 1.0)
        )

    found: Enclosure | fmpq | None
    if solution.witness is not None and terms.hard:
        found = ray_bound(terms, gram, solution.witness)
    else:
        found = enclose(terms, gram, data.space, u, solution.w)
    if isinstance(found, Enclosure):
        return _with_bounds(blank, found, u)
    if found is None:
        return replace(blank, objective=(math.inf, math.inf))
    note = (
        "No w was found that meets every hard edge exactly, and there may be none. Give a finite C "
        "or, unless the kernel is the RBF, let solve_exact decide."
    )
    return replace(blank, objective=(max(down(found), 0.0), math.inf), notes=(*blank.notes, note))


def _with_bounds(blank: Certificate, found: Enclosure, u: Floats) -> Certificate:
    """Round the enclosure's bounds outward to floats, and put them in the certificate."""
    from svmqp.proofs.intercepts import threshold_of
    from svmqp.proofs.rationals import ZERO, outward, up

    with_slack, clear = map(frozen, found.decided_rows())
    result = replace(
        blank,
        objective=outward(max(found.lower, ZERO), found.upper),
        radius=up(found.distance(u, blank.solution.w)),
        b=outward(*found.b),
        inside=clear,
        outside=with_slack,
    )
    if not found.terms.is_classifier:
        return result
    m_min, m = ((max(lower, ZERO), upper) for lower, upper in found.margin_bounds())
    return replace(
        result,
        m=outward(*m),
        m_min=outward(*m_min),
        a=outward(*map(threshold_of, m)),
        a_min=outward(*map(threshold_of, m_min)),
        inside=with_slack,
        outside=clear,
    )
