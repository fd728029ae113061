"""Find the optimum in fractions: guess it in floating point, pivot exactly, and check."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

import numpy as np

from svmqp.core import validation
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.core.kernels import Linear, Polynomial, Precomputed, describe
from svmqp.proofs.exact_solution import ExactSolution
from svmqp.runner.solve import solve

if TYPE_CHECKING:
    from svmqp.proofs.kernels import RationalGram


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
    from svmqp.proofs.exact_check import accepted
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
