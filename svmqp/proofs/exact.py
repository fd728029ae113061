"""The optimum in fractions."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from decimal import Context
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from svmqp.core import validation
from svmqp.core.dataset import Dataset, describe_data
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.core.frozen import freeze
from svmqp.core.kernels import Linear, Polynomial, Precomputed, describe
from svmqp.display.summary import Displayed, Summary
from svmqp.display.words import plural
from svmqp.linalg.arrays import Indices, frozen
from svmqp.runner.solve import solve

if TYPE_CHECKING:
    from flint import fmpq

    from svmqp.core.terms import Block
    from svmqp.proofs.exact_terms import ExactTerms
    from svmqp.proofs.kernels import RationalGram
    from svmqp.proofs.pivoting import PivotResult
    from svmqp.proofs.rationals import Rationals

Fractions: TypeAlias = NDArray[Any]

_LONGEST_SHOWN = 10**12


@dataclass(frozen=True, eq=False, kw_only=True)
class ExactSolution(Displayed):
    """A `Solution` whose numbers are `Fraction`s. They are None unless the status is "optimal".

    Attributes
    ----------
    status : {"optimal", "infeasible", "unbounded", "limit"}
        "optimal" only when the KKT conditions hold exactly. "infeasible" ("unbounded" for a dual)
        only with an exact `witness`.
    reason : str
    objective, squared_norm : Fraction
        The optimal value, and ‖w‖².
    w : ndarray of Fraction
        The weights, for the linear kernel.
    b, b_interval : Fraction, (Fraction, Fraction)
        The optimal intercepts, and their middle.
    dual_coef : ndarray of Fraction
        An optimal u, with w = Σ u_i φ(x_i). It need not be the only one.
    variables, multipliers : mapping
        By the paper's names.
    m, a, m_min, a_min : Fraction
        For a classifier, as in `Threshold`.
    witness : ndarray of Fraction
        Coefficients v with Σ v_i = 0 and Σ v_i φ(x_i) = 0 that show that no f meets the
        constraints.
    iterations : int
        The exact steps taken. It is at most 1 where floating point found the right active set.
    """

    formulation: Formulation
    data: Dataset
    status: Literal["optimal", "infeasible", "unbounded", "limit"]
    reason: str
    iterations: int
    objective: Fraction | None = None
    squared_norm: Fraction | None = None
    w: Fractions | None = None
    b: Fraction | None = None
    b_interval: tuple[Fraction, Fraction] | None = None
    dual_coef: Fractions | None = None
    variables: Mapping[str, Any] = field(default_factory=dict)
    multipliers: Mapping[str, Any] = field(default_factory=dict)
    m: Fraction | None = None
    a: Fraction | None = None
    m_min: Fraction | None = None
    a_min: Fraction | None = None
    witness: Fractions | None = None

    def __post_init__(self) -> None:
        vars(self).update({name: freeze(value) for name, value in vars(self).items()})

    def __repr__(self) -> str:
        detail = self.reason if self.objective is None else f"objective {_shown(self.objective)}"
        return f"ExactSolution({self.formulation.label}: {self.status}, {detail})"

    @property
    def support(self) -> Indices:
        """The rows whose `dual_coef` is not 0."""
        return frozen(np.flatnonzero(() if self.dual_coef is None else self.dual_coef))

    def decision_function(self, X: Any) -> Fractions:
        """f(x) for each row of floats in X. With a precomputed kernel, X is K(new, training)."""
        from svmqp.proofs.kernels import gram_at
        from svmqp.proofs.rationals import fractions, rationals

        if self.dual_coef is None:
            raise InputError(f"{self.formulation.label} has no decision function: {self.reason}.")
        points = validation.points("X", X, self.data.X.shape[1], self.data.feature_names)
        g = gram_at(self.data, points).times(rationals(self.dual_coef))[0]
        return np.asarray(fractions(g) + self.b)

    def to_dict(self) -> dict[str, Any]:
        """The formulation's label and the fields, with each fraction as text such as "2/7"."""
        names = "objective squared_norm w b b_interval dual_coef m a m_min a_min witness"
        return {
            "formulation": self.formulation.label,
            **{name: getattr(self, name) for name in ("status", "reason", "iterations")},
            **{name: _as_text(getattr(self, name)) for name in names.split()},
        }

    def summary(self) -> Summary:
        facts = {"Data": describe_data(self.data)}
        if self.objective is not None and self.b_interval:
            low, high = map(_shown, self.b_interval)
            facts["Objective"] = _shown(self.objective)
            facts["b"] = low if len(set(self.b_interval)) == 1 else f"any in [{low}, {high}]"
            if self.w is not None:
                facts["w"] = "  ".join(map(_shown, self.w[:4]))
                if len(self.w) > 4:
                    facts["w"] += "  …"
            facts["Support"] = f"{len(self.support):,} of {plural(len(self.data), 'row')}"
        if self.m is not None and self.a is not None and self.a_min is not None:
            facts |= {"m": _shown(self.m), "a": _shown(self.a)}
            if self.a_min != self.a:
                facts["a_min"] = _shown(self.a_min)
        notes = [f"{self.reason[0].upper()}{self.reason[1:]}."]
        return Summary(self.status, repr(self.formulation), facts, notes=notes)


def solve_exact(
    formulation: Formulation, data: Dataset, *, time_limit: float | None = None
) -> ExactSolution:
    """Solve in rational arithmetic, and accept the answer only if it is exactly optimal.

    A float is the rational that it stands for, so 0.1 is not 1/10. C and epsilon may be fractions.

    Parameters
    ----------
    formulation : Formulation
        (C), (R), (R′), (R″), (C′) or a dual, with linear or squared slack or none.
    data : Dataset
        With a linear, polynomial or precomputed kernel.
    time_limit : float, optional
        Seconds, after which no further step starts and the status is "limit".

    Returns
    -------
    ExactSolution

    Raises
    ------
    InputError
        For any other formulation or kernel, or a matrix not proven positive semidefinite.
    """
    from svmqp.proofs.exact_terms import exact_terms
    from svmqp.proofs.pivoting import pivot

    seconds = validation.time_limit(time_limit)
    deadline = time.perf_counter() + seconds
    validation.instance("formulation", formulation, Formulation, "fm.Classification(C=1)")
    validation.instance("data", data, Dataset, "svmqp.Dataset(X, y)")
    terms, gram = exact_terms(formulation, data), _rational_gram(data)
    rough = solve(formulation, data, tol=1e-13, time_limit=seconds / 2)
    guess = rough.witness if rough.dual_coef is None else rough.dual_coef
    start = terms.repaired(np.zeros(len(data)) if guess is None else guess, snap=True)
    return accepted(formulation, data, terms, gram, pivot(terms, gram, start, deadline))


def accepted(
    formulation: Formulation,
    data: Dataset,
    terms: ExactTerms,
    gram: RationalGram,
    outcome: PivotResult,
) -> ExactSolution:
    """Check the outcome of pivoting from scratch. One that is wrong is a bug, and raises."""
    from svmqp.proofs.primal_bound import primal_value
    from svmqp.proofs.rationals import fractions, total

    result = ExactSolution(
        formulation=formulation,
        data=data,
        status="limit",
        reason="the time limit passed; allow more time, or use certify for bounds",
        iterations=outcome.steps,
    )
    if outcome.kind == "limit":
        return result
    alpha = outcome.alpha
    u = terms.coefficients(alpha)
    w, gain = gram.vector(u), terms.gain(alpha)
    feasible = terms.is_dual_feasible(alpha)
    if feasible and primal_value(terms, w) == gain - w.square / 2:
        # P − D is a sum of terms ≥ 0, one for each KKT condition.
        return _optimal(result, terms, gram, u, w.g, gain)
    if feasible and terms.hard and w.square == 0 and gain > 0:
        what = "the classes are not separable" if terms.is_classifier else "no f fits the tube"
        return replace(
            result,
            status="unbounded" if formulation.is_dual else "infeasible",
            reason=f"{what}, as the witness proves; give a finite C",
            witness=fractions(u / total(u[u > 0])),
        )
    raise ArithmeticError("exact pivoting ended at a point that fails the KKT conditions")


def _optimal(
    blank: ExactSolution,
    terms: ExactTerms,
    gram: RationalGram,
    u: Rationals,
    g: Rationals,
    gain: fmpq,
) -> ExactSolution:
    from svmqp.proofs.intercepts import best_intercepts, largest_margins, threshold_of
    from svmqp.proofs.kernels import LinearGram
    from svmqp.proofs.rationals import fraction, fractions, total, zeros

    formulation, square = blank.formulation, total(u * g)
    low, high = best_intercepts(terms, g)
    b = (low + high) / 2
    primal: dict[str, Any] = {}
    w = None
    if isinstance(gram, LinearGram) and gram.training.index.shape == blank.data.X.shape:
        w = primal["w"] = fractions(gram.weights(u))
    primal["b"] = fraction(b)
    dual: dict[str, Any] = {}
    miss, alpha = terms.miss(g + b), terms.sign * u[terms.row]
    for block in terms.blocks:
        primal |= {name: _positive_part(terms, block, miss) for name in block.slacks}
        dual |= {name: _positive_part(terms, block, alpha) for name in block.multipliers}

    result = replace(
        blank,
        status="optimal",
        reason="the KKT conditions hold exactly",
        objective=fraction(gain - square / 2),
        squared_norm=fraction(square),
        w=w,
        b=fraction(b),
        b_interval=(fraction(low), fraction(high)),
        dual_coef=fractions(u),
        variables=dual if formulation.is_dual else primal,
        multipliers=primal if formulation.is_dual else dual,
    )
    if not terms.is_classifier:
        return result
    m_min, m = largest_margins(terms, g, zeros(len(g)))
    a_min, a = fraction(threshold_of(m_min)), fraction(threshold_of(m))
    return replace(result, m=fraction(m), m_min=fraction(m_min), a=a, a_min=a_min)


def _positive_part(terms: ExactTerms, block: Block, values: Rationals) -> Fractions:
    """max(values, 0) for a block's terms, with an entry for each of the data's rows."""
    from svmqp.proofs.rationals import ZERO, fractions, zeros

    by_row = zeros(terms.rows)
    by_row[terms.row[block.span]] = np.maximum(values[block.span], ZERO)
    return fractions(by_row)


def _rational_gram(data: Dataset) -> RationalGram:
    from svmqp.proofs.kernels import RationalGram, gram_of

    if type(data.kernel) not in (Linear, Polynomial, Precomputed):
        raise InputError(
            f"an exact solution needs a rational kernel, not the {describe(data.kernel)}; "
            "use certify for bounds, or give a linear, polynomial or precomputed kernel."
        )
    gram = gram_of(data)
    assert isinstance(gram, RationalGram)
    if gram.shift:
        raise InputError(
            f"the {describe(data.kernel)}, taken exactly, is not proven positive semidefinite, "
            f"so there may be no optimum; use certify, or add {4 * gram.shift:.0e} to its diagonal."
        )
    return gram


def _as_text(value: Any) -> Any:
    """A fraction, or each of several, as text such as "2/7"."""
    from svmqp.proofs.rationals import rational

    if isinstance(value, Fraction):
        return str(rational(value))  # Python itself refuses to write more than 4,300 digits
    return None if value is None else [_as_text(entry) for entry in value]


def _shown(value: Fraction) -> str:
    """A short fraction as it is, and a long one in decimals."""
    if max(abs(value.numerator), value.denominator) < _LONGEST_SHOWN:
        return str(value)
    return f"≈{Context(15).divide(value.numerator, value.denominator):g}"
