"""Gather the solutions of a data set's subproblems into one `Predictor`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from svmqp.comparator.nu import margin
from svmqp.core.dataset import Dataset
from svmqp.core.embedding import centre_of, narrowed, used_columns, widened
from svmqp.core.errors import InputError
from svmqp.core.feature_space import Coordinates
from svmqp.core.formulation import author_of
from svmqp.core.kernels import Linear, Precomputed
from svmqp.core.solution import Solution, has_model, model_of
from svmqp.linalg.arrays import Floats, Indices, Matrix
from svmqp.multiclass.predictor import Predictor
from svmqp.multiclass.solutions import Checked, results_of
from svmqp.multiclass.subproblems import Split, Subproblem, naming, sides


def assemble(parts: Split, solutions: Sequence[Solution]) -> Predictor:
    """The predictor of one solution for each subproblem, of any formulation."""
    require_models(parts, solutions)
    data = parts.data
    support, coefficients = _support_and_coefficients(parts, solutions)
    vectors = data.X[support]
    if isinstance(data.kernel, Precomputed):
        vectors = vectors[:, :0].copy()
    groups = 1 if parts.classes is None else len(parts.classes)
    formulation = author_of(results_of(solutions)[0].formulation)
    return Predictor(
        kernel=data.kernel,
        scheme=parts.scheme,
        classes=parts.classes,
        support=support,
        support_counts=np.bincount(parts.codes[support], minlength=groups),
        support_vectors=vectors,
        coefficients=coefficients,
        centre=_centre(data),
        weights=_weights(data, solutions),
        intercepts=_intercepts(data, solutions),
        diagonal_coefficient=formulation.diagonal_coefficient(data),
    )


def assemble_with_unit_margin(parts: Split, solutions: Sequence[Solution]) -> Predictor:
    """Like `assemble`, but a classifier whose margin is a variable `rho` predicts with f/ρ.

    Every subproblem then has the margin 1, so that their decision values can be added.
    """
    predictor, first = assemble(parts, solutions), results_of(solutions)[0]
    if parts.classes is None or isinstance(first, Checked):
        return predictor
    if "rho" not in {*first.variables, *first.multipliers}:
        return predictor
    margins = []
    for subproblem, solution in zip(parts.subproblems, solutions, strict=True):
        with naming(parts, subproblem):
            margins.append(margin(solution))
    return predictor.scaled(1 / np.array(margins))


def require_models(parts: Split, solutions: Sequence[Solution]) -> None:
    """Raise `InputError`, with the reason, if some solution has nothing to predict with."""
    for subproblem, solution in zip(parts.subproblems, results_of(solutions), strict=True):
        if isinstance(solution, Checked):
            continue
        with naming(parts, subproblem):
            if solution.witness is not None:  # of a hard margin that cannot be met, or of w = 0
                raise InputError(f"{solution.reason}.")
            if not has_model(solution) and not solution.variables:
                raise InputError(f"there is no model, as {solution.reason}.")
            model_of(solution)  # which explains why a solved problem has no decision function


def _support_and_coefficients(
    parts: Split, solutions: Sequence[Solution]
) -> tuple[Indices, Floats]:
    """Those two attributes of `Predictor`."""
    pairs = zip(parts.subproblems, results_of(solutions), strict=True)
    each_rows, each_u = zip(*(_expansion(parts.data, *pair) for pair in pairs), strict=True)
    u = np.concatenate(each_u)
    nonzero = np.flatnonzero(u)
    rows = np.concatenate(each_rows)[nonzero]
    lines = np.repeat(np.arange(len(each_u)), [len(own) for own in each_u])[nonzero]
    support = np.flatnonzero(np.bincount(rows))
    support = support[np.argsort(parts.codes[support], kind="stable")]
    column_of = np.empty(len(parts.data), dtype=np.intp)
    column_of[support] = np.arange(len(support))

    count = len(each_u)
    if parts.classes is not None and parts.scheme == "ovo":
        # A vector has a line for each other class, so the classes after its own move up by one.
        earlier, later = np.array(sides(len(parts.classes), "ovo"))[lines].T
        lines = np.where(parts.codes[rows] == later, earlier, later - 1)
        count = len(parts.classes) - 1
    coefficients = np.zeros((count, len(support)))
    coefficients[lines, column_of[rows]] = u[nonzero]
    return support, coefficients


def _expansion(
    data: Dataset, subproblem: Subproblem, result: Solution | Checked
) -> tuple[Indices, Floats]:
    """Rows, and the u with w = Σ u_i φ(x_i). Both are empty if w has only its coordinates."""
    if isinstance(result, Checked):
        return result.rows, result.u
    if not isinstance(data.space, Coordinates):
        return subproblem.rows, model_of(result).vector
    if result.dual_coef is None:
        return subproblem.rows[:0], np.zeros(0)
    return subproblem.rows, result.dual_coef


def _weights(data: Dataset, solutions: Sequence[Solution]) -> Matrix | None:
    if not isinstance(data.space, Coordinates):
        return None
    weights = np.array([model_of(solution).vector for solution in solutions])
    if data.space.columns is None:
        return weights
    return widened(weights, data.space.columns, data.X.shape[1])


def _intercepts(data: Dataset, solutions: Sequence[Solution]) -> Floats:
    """Coordinates predict about their centre, and a kernel as it was given."""
    if isinstance(data.space, Coordinates):
        return np.array([model_of(solution).intercept for solution in solutions])
    return np.array([result.b for result in results_of(solutions)])


def _centre(data: Dataset) -> Floats:
    """The point about which the data's feature space was made, with an entry for every column."""
    used = used_columns(data.X)
    if isinstance(data.space, Coordinates) and isinstance(data.kernel, Linear):
        entries = data.space.origin
    else:
        entries = centre_of(data.X if used is None else narrowed(data.X, used), data.sample_weight)
    centre = np.zeros(data.X.shape[1])
    centre[slice(None) if used is None else used] = entries
    return centre
