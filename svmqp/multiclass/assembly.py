"""Gather the solutions of a data set's subproblems into one `Predictor`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from svmqp.comparator.nu import margin
from svmqp.core.dataset import Dataset
from svmqp.core.embedding import centre_of, narrowed, used_columns, widened
from svmqp.core.errors import InputError
from svmqp.core.feature_space import Coordinates
from svmqp.core.kernels import Linear, Precomputed
from svmqp.core.solution import Solution, has_model, model_of
from svmqp.linalg.arrays import Floats, Indices, Matrix
from svmqp.multiclass.predictor import Predictor
from svmqp.multiclass.subproblems import Split, naming, sides


def assemble(parts: Split, solutions: Sequence[Solution]) -> Predictor:
    """The predictor of one solution for each subproblem, of any formulation."""
    require_models(parts, solutions)
    data = parts.data
    support, coefficients = _support_and_coefficients(parts, solutions)
    vectors = data.X[support]
    if isinstance(data.kernel, Precomputed):
        vectors = vectors[:, :0].copy()
    groups = 1 if parts.classes is None else len(parts.classes)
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
    )


def assemble_with_unit_margin(parts: Split, solutions: Sequence[Solution]) -> Predictor:
    """Like `assemble`, but a classifier whose margin is a variable `rho` predicts with f/ρ.

    Every subproblem then has the margin 1, so that their decision values can be added.
    """
    predictor, first = assemble(parts, solutions), solutions[0]
    if parts.classes is None or "rho" not in {*first.variables, *first.multipliers}:
        return predictor
    margins = []
    for subproblem, solution in zip(parts.subproblems, solutions, strict=True):
        with naming(parts, subproblem):
            margins.append(margin(solution))
    return predictor.scaled(1 / np.array(margins))


def require_models(parts: Split, solutions: Sequence[Solution]) -> None:
    """Raise `InputError`, with the reason, if some solution has nothing to predict with."""
    for subproblem, solution in zip(parts.subproblems, solutions, strict=True):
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
    expansions = []
    is_support = np.zeros(len(parts.data), dtype=bool)
    for subproblem, solution in zip(parts.subproblems, solutions, strict=True):
        u = _row_coefficients(parts.data, solution)
        nonzero = np.flatnonzero(u)
        expansions.append((subproblem.rows[nonzero], u[nonzero]))
        is_support[subproblem.rows[nonzero]] = True
    support = np.flatnonzero(is_support)
    support = support[np.argsort(parts.codes[support], kind="stable")]
    column_of = np.empty(len(parts.data), dtype=np.intp)
    column_of[support] = np.arange(len(support))

    if parts.classes is None or parts.scheme != "ovo":
        coefficients = np.zeros((len(expansions), len(support)))
        for line, (rows, u) in enumerate(expansions):
            coefficients[line, column_of[rows]] = u
        return support, coefficients
    # A vector has a line for each other class, so the classes after its own move up by one.
    count = len(parts.classes)
    coefficients = np.zeros((count - 1, len(support)))
    for (earlier, later), (rows, u) in zip(sides(count, "ovo"), expansions, strict=True):
        assert earlier is not None
        lines = np.where(parts.codes[rows] == later, earlier, later - 1)
        coefficients[lines, column_of[rows]] = u
    return support, coefficients


def _row_coefficients(data: Dataset, solution: Solution) -> Floats:
    """The u with w = Σ u_i φ(x_i). It is empty if w is known only by its coordinates."""
    if not isinstance(data.space, Coordinates):
        return model_of(solution).vector
    return np.zeros(0) if solution.dual_coef is None else solution.dual_coef


def _weights(data: Dataset, solutions: Sequence[Solution]) -> Matrix | None:
    if not isinstance(data.space, Coordinates):
        return None
    weights = np.array([model_of(solution).vector for solution in solutions])
    if data.space.columns is None:
        return weights
    return widened(weights, data.space.columns, data.X.shape[1])


def _intercepts(data: Dataset, solutions: Sequence[Solution]) -> Floats:
    """Coordinates predict about their centre, and a kernel as it was given."""
    models = [model_of(solution) for solution in solutions]
    if isinstance(data.space, Coordinates):
        return np.array([model.intercept for model in models])
    return np.array([model.b for model in models])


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
