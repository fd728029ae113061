"""Class probabilities: Platt's sigmoid for each subproblem, and Wu, Lin and Weng's coupling."""

from __future__ import annotations

import contextlib
from collections.abc import Callable

import numpy as np
from scipy import optimize, sparse, special

from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.feature_space import Coordinates, Rows, blocks
from svmqp.linalg.arrays import Floats, Indices, Mask
from svmqp.multiclass.predictor import Predictor
from svmqp.multiclass.subproblems import Split, split
from svmqp.multiclass.voting import Sides

_FOLDS = 5
#: The least probability of either side, which keeps the coupling solvable and logarithms finite.
LEAST = 1e-7


def sigmoids(
    parts: Split,
    predictor: Predictor,
    weight: Floats,
    refit: Callable[[Split], Predictor],
    rng: np.random.RandomState,
) -> Floats:
    """Each subproblem's slope and offset, fitted to decision values on rows that were held out.

    A fold that cannot be held out keeps the values of `predictor`. So does a class with fewer rows
    than there are folds: without one of so few rows, the fit would usually misclassify it.
    """
    data, f = parts.data, _decisions(predictor, parts.data, slice(None))
    folds = _assign_folds(parts, rng)
    for fold in np.unique(folds[folds >= 0]):
        rest = data.with_weights(data.sample_weight * (folds != fold))
        with contextlib.suppress(InputError):  # ν can leave its range when rows are taken away
            held = np.flatnonzero(folds == fold)
            f[held] = _decisions(refit(split(rest, parts.scheme)), data, held)
    weight = weight * (data.sample_weight > 0)
    # Platt's targets count the rows. Weights that sum to 1 would make it seem that there is one.
    weight = weight / min(weight[weight > 0].mean(), 1.0)
    return np.array(
        [
            _platt(f[part.rows, column], part.data.y > 0, weight[part.rows])
            for column, part in enumerate(parts.subproblems)
        ]
    )


def of_classes(decisions: Floats, sigmoids: Floats, sides: Sides) -> Floats:
    """The probability of each class, for each row of the subproblems' decision values."""
    positive = special.expit(decisions * sigmoids[:, 0] + sigmoids[:, 1]).clip(LEAST, 1 - LEAST)
    if sides[0][0] is None:
        return np.asarray(positive / positive.sum(axis=1, keepdims=True))
    cuts = blocks(len(positive), 2 * len(sides))
    return np.concatenate([_coupled(positive[rows], np.array(sides)) for rows in cuts])


def _decisions(predictor: Predictor, data: Dataset, rows: Rows) -> Floats:
    """On training rows. Where K is at hand, the kernel is not called again."""
    if isinstance(data.space, Coordinates) or data.space.matrix is None:
        return predictor.decisions(data.X[rows])
    return predictor.precomputed(len(data)).decisions(data.space.uncentred_rows(rows))


def _assign_folds(parts: Split, rng: np.random.RandomState) -> Indices:
    """Each row's fold, with every class spread evenly, or −1 for a row that is never held out.

    Equal rows share a fold, so that two copies of a row act like a weight of 2. They are found
    by their product with a random vector.
    """
    data = parts.data
    keys = sparse.csr_array(data.X) @ rng.standard_normal(data.X.shape[1])
    folds = np.full(len(data), -1)
    for code in range(parts.codes.max() + 1):
        rows = np.flatnonzero((parts.codes == code) & (data.sample_weight > 0))
        distinct, copy_of = np.unique(keys[rows], return_inverse=True)
        if len(distinct) >= _FOLDS:
            folds[rows] = rng.permutation(len(distinct))[copy_of] % _FOLDS
    return folds


def _platt(f: Floats, positive: Mask, weight: Floats) -> Floats:
    """Platt scaling: the slope and offset with P(positive) = expit(slope·f + offset).

    This is logistic regression on f alone, with Platt's targets, which lie just inside 0 and 1.
    f is standardised first. The slope is kept at 0 or more, so that it cannot reverse f.
    """
    above, below = weight @ positive, weight @ ~positive
    target = np.where(positive, (above + 1) / (above + 2), 1 / (below + 2))
    share = weight / weight.sum()
    middle = share @ f
    spread = np.sqrt(share @ (f - middle) ** 2) or 1.0
    design = np.column_stack([(f - middle) / spread, np.ones(len(f))])

    def loss(line: Floats) -> tuple[float, Floats]:
        z = design @ line
        gradient = (share * (special.expit(z) - target)) @ design
        return float(share @ (np.logaddexp(0, z) - target * z)), gradient

    bounds = (0, None), (None, None)
    slope, offset = optimize.minimize(loss, [1.0, 0.0], jac=True, bounds=bounds, tol=1e-12).x
    return np.array([slope / spread, offset - slope * middle / spread])


def _coupled(later: Floats, pairs: Indices) -> Floats:
    """Pairwise coupling, by the second method of Wu, Lin and Weng.

    With r_ij = P(i | i or j), it finds the p with Σp = 1 that minimises Σ (r_ji p_i − r_ij p_j)².
    The optimality conditions are one linear system for each row. `later` holds the probability of
    the later class of each of `pairs`.
    """
    i, j = pairs.T
    k = pairs.max() + 1
    r = np.zeros((len(later), k, k))
    r[:, j, i], r[:, i, j] = later, 1 - later
    system = np.ones((len(later), k + 1, k + 1))
    system[:, :k, :k] = -r * r.transpose(0, 2, 1)
    system[:, k, k] = 0
    system[:, range(k), range(k)] = (r**2).sum(axis=1)
    p = np.linalg.solve(system, np.eye(k + 1)[k])[:, :k].clip(min=LEAST**2)
    return np.asarray(p / p.sum(axis=1, keepdims=True))
