"""From the standard form of a quadratic program to a form with few variables.

The standard form is already a sum of terms, one for each constraint, but it has thousands of slack
variables. Each rule removes some of them, all at once, and keeps the optimum. So a problem that the
rules reduce only in part is still solved and checked correctly.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import linalg, sparse

from svmqp.core import gram
from svmqp.core.conic import ConicProblem
from svmqp.linalg.arrays import Floats, Indices, Mask
from svmqp.recognition.duality import Dualise
from svmqp.recognition.linear_cost import LinearCost
from svmqp.recognition.merge import Merge, Substitute
from svmqp.recognition.separable import NO_BLOCK, Separable, Step, canonical
from svmqp.recognition.slacks import IdleBound, SplitSlack
from svmqp.recognition.squares import OwnSquare, Ridge

_RULES = OwnSquare.find, IdleBound.find, Merge.find, Ridge.find, SplitSlack.find, Substitute.find
#: Nested losses take about a dozen steps. Past this, each step is removing only a few variables.
_MOST_STEPS = 40
#: The most variables that the off-diagonal entries of P may join, since they are factored densely.
_MOST_COUPLED = 5_000
#: A part of P's diagonal counts as a penalty on w only if it is at least this share.
_LEAST_PENALTY = 1e-6
#: With up to this many unpenalised variables, a form's dual cannot be much easier.
_FEW_VARIABLES = 4
#: With more than this many, as in an L1 SVM on text, even w is given up for an easier dual.
_MANY_VARIABLES = 1_000


def is_recognisable(conic: ConicProblem) -> bool:
    """Whether it is a quadratic or linear program, with a P that can be factored."""
    linear_rows = conic.rows_in("zero") + conic.rows_in("nonneg")
    return linear_rows == len(conic.b) and len(_coupled(conic.P)) <= _MOST_COUPLED


def separable_form(conic: ConicProblem, sizes: Sequence[int], protected: Mask) -> Separable:
    """A term for each row, with u = −y, and then squares for what P has off its diagonal.

    `sizes` holds the number of rows in each constraint.
    """
    p, factor = split_squares(conic.P, protected)
    if not len(conic.b) + factor.shape[0]:  # Terms has at least one term, if only the square of 0
        factor = sparse.csr_array((1, len(p)))
    A = sparse.vstack([conic.A, factor], format="csr")
    equalities = conic.rows_in("zero")
    kinds = equalities, len(conic.b) - equalities, factor.shape[0]
    counts = np.array([*sizes, factor.shape[0]])
    form = Separable(
        A=canonical(A),
        t=np.pad(conic.b, (0, factor.shape[0])),
        lower=np.full(A.shape[0], -np.inf),
        upper=np.repeat([np.inf, 0, np.inf], kinds),
        ridge=np.repeat([0.0, 0.0, 1.0], kinds),
        block=np.repeat([*range(len(sizes)), NO_BLOCK], counts),
        position=np.arange(A.shape[0]) - np.repeat(np.cumsum(counts) - counts, counts),
        p=p,
        q=conic.q,
        protected=protected,
        constant=conic.offset,
    )
    always_met = (form.upper == 0) & (form.t == np.inf)
    return form.without_terms(np.flatnonzero(always_met)) if always_met.any() else form


def simplifying_steps(form: Separable) -> list[Step]:
    """The rules' steps, and then those through the dual if it has far fewer free variables."""
    steps = _by_rules(form)
    form = steps[-1].after if steps else form
    left = np.count_nonzero(_unpenalised(form))
    if left <= _MANY_VARIABLES:  # w and b are then worth keeping as they are
        left = np.count_nonzero(_unpenalised(form) & ~form.protected)
    if left <= _FEW_VARIABLES or left < np.count_nonzero(form.length > 1) / 2:
        return steps
    dual = Dualise.of(form)
    through_dual = [dual, *_by_rules(dual.after)]
    if 2 * _unpenalised(through_dual[-1].after).sum() <= _unpenalised(form).sum():
        return steps + through_dual
    return steps


def _by_rules(form: Separable) -> list[Step]:
    """Apply the first rule that fits, until none does."""
    steps: list[Step] = []
    while len(steps) < _MOST_STEPS:
        step = next(filter(None, (rule(form) for rule in _RULES)), None)
        if step is None:
            break
        steps.append(step)
        form = step.after
    last = LinearCost.find(form)
    return steps if last is None else [*steps, last]


def _unpenalised(form: Separable) -> Mask:
    return np.asarray(form.live_variables & (form.p == 0))


def _coupled(P: sparse.csr_array) -> Indices:
    """The variables that have an entry off P's diagonal."""
    rows, columns = P.nonzero()
    return np.unique(rows[rows != columns])


def split_squares(P: sparse.csr_array, protected: Mask) -> tuple[Floats, sparse.csr_array]:
    """p and F with P = diag(p) + FᵀF, by a pivoted Cholesky factor of the coupled variables.

    If those are the protected ones, p keeps most of what it can, so that w stays penalised.
    """
    p, coupled = P.diagonal(), _coupled(P)
    if not len(coupled):
        return p, sparse.csr_array((0, len(p)))
    size = np.sqrt(np.where(p[coupled] > 0, p[coupled], 1))
    scaled = P[coupled][:, coupled].toarray() / size / size[:, None]
    share = 0.0
    if protected[coupled].all():
        least = float(linalg.eigvalsh(scaled, subset_by_index=(0, 0))[0])
        share = least / 2 if least > _LEAST_PENALTY else 0.0
    root, _ = gram.factor(scaled - share * np.eye(len(coupled)))
    p[coupled] *= share
    identity = sparse.eye_array(len(p), format="csr")
    return p, sparse.csr_array(root.T * size) @ identity[coupled]
