"""Accept the result of exact pivoting only if it proves optimality or infeasibility."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from flint import fmpq

from svmqp.core.dataset import Dataset
from svmqp.core.formulation import Formulation
from svmqp.core.terms import Block
from svmqp.proofs.exact_solution import ExactSolution, Fractions
from svmqp.proofs.exact_terms import ExactTerms
from svmqp.proofs.intercepts import best_intercepts, largest_margins, threshold_of
from svmqp.proofs.kernels import LinearGram, RationalGram
from svmqp.proofs.pivoting import PivotResult
from svmqp.proofs.primal_bound import primal_value
from svmqp.proofs.rationals import ZERO, Rationals, fraction, fractions, total, zeros


def accepted(
    formulation: Formulation,
    data: Dataset,
    terms: ExactTerms,
    gram: RationalGram,
    outcome: PivotResult,
) -> ExactSolution:
    """Check the outcome of pivoting from scratch. One that is wrong is a bug, and raises."""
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
    """Fill in the solution from the optimal u, with g = Ku."""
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
    by_row = zeros(terms.rows)
    by_row[terms.row[block.span]] = np.maximum(values[block.span], 0) + ZERO
    return fractions(by_row)
