"""Models that exercise every kind of value in the arrays of `Terms`, and an outside optimum."""

import math
from dataclasses import replace

import cvxpy as cp
import numpy as np
from scipy import sparse

import svmqp
from svmqp import Loss, Terms


def _covariates(data):
    """Three unpenalised variables beside b, in very different units."""
    columns = np.random.default_rng(1).normal(size=(3, len(data))) * [[1], [1e-6], [1e4]]
    return {"b": 1, "first": columns[0], "second": columns[1], "third": columns[2]}


def _in_z(data):
    """The features as unpenalised variables, so that nothing is penalised."""
    Phi = sparse.csr_array(data.features).toarray()
    return {"b": 1} | {f"w{j}": column for j, column in enumerate(Phi.T)}


def _with_more(terms, **arrays):
    """The terms with some more after them. Arrays that are not given are 0."""
    count = len(arrays["row"])
    defaults = dict.fromkeys(("target", "offset", "lower", "upper", "ridge"), 0.0) | {"weight": 1.0}
    arrays = {name: np.broadcast_to(value, count) for name, value in defaults.items()} | {
        name: value if name == "E" else np.broadcast_to(value, count)
        for name, value in arrays.items()
    }
    joined = {name: np.concatenate([getattr(terms, name), arrays[name]]) for name in arrays}
    return replace(terms, **joined)


def _unpenalised(terms):
    return replace(terms, row=np.full(len(terms), -1), blocks=())


def _l1_svm(data, C):
    terms = _unpenalised(
        Terms.of(data, Loss.hinge(data.signs, data.signs, C, variables=_in_z(data)))
    )
    E = np.eye(len(terms.q))[1:]
    return _with_more(terms, row=np.full(len(E), -1), lower=-1.0, upper=1.0, E=E)


def _on_weights(data, C, lower, upper, power=1):
    """The classifier with a term on each weight."""
    Phi = sparse.csr_array(data.features)
    terms, width = Terms.of(data, Loss.hinge(data.signs, data.signs, C, power)), Phi.shape[1]
    rows = len(data) + np.arange(width)
    terms = _with_more(terms, row=rows, lower=lower, upper=upper, E=np.zeros((width, 1)))
    features = sparse.vstack([Phi, sparse.eye_array(width)], format="csr")
    return replace(terms, features=features if sparse.issparse(data.X) else features.toarray())


def _huber_tube(data, C):
    below = Loss(data.targets, 0, C / 2, 1 / C, offset=-0.2)
    return Terms.of(data, below, Loss(data.targets, -C / 2, 0, 1 / C, offset=0.2))


def _no_intercept(data, C, power=1):
    return Terms.of(data, Loss.hinge(data.signs, data.signs, C, power, variables={}))


def _sparse_e(data, C):
    terms = _l1_svm(data, C)
    return replace(terms, E=sparse.csr_array(terms.E))


def _one_slack_a_row(data, C):
    """Crammer and Singer's classifier, whose slacks are sparse columns of E."""
    _, label = np.unique(data.y, return_inverse=True)
    rows, classes = len(data), label.max() + 1
    row, other = np.divmod(np.arange(rows * classes), classes)
    Phi, indicator = sparse.csr_array(data.features)[row], np.eye(classes)
    signs = indicator[label[row]] - indicator[other]
    features = sparse.hstack([Phi.multiply(column[:, None]) for column in signs.T], format="csr")
    features.eliminate_zeros()
    zeros = np.zeros(len(row))
    return Terms(
        row=np.arange(len(row)), target=1.0 * (other != label[row]), offset=zeros, lower=zeros,
        upper=zeros + math.inf, ridge=zeros, weight=zeros + 1, features=features,
        E=sparse.eye_array(rows, format="csr")[row], q=C * data.sample_weight,
        names=tuple(f"xi{i}" for i in range(rows)),
    )  # fmt: skip


#: Each takes the data and a cost.
WITH_ANY_KERNEL = {
    "quantile": lambda d, C: Terms.of(d, Loss(d.targets, -0.7 * C, 0.3 * C)),
    "huber": lambda d, C: Terms.of(d, Loss(d.targets, -C / 2, C / 2, 1 / C)),
    "huber tube": _huber_tube,
    "least squares": lambda d, C: Terms.of(d, Loss(d.targets, -math.inf, math.inf, 1 / C)),
    "box without 0": lambda d, C: Terms.of(d, Loss(d.signs, C / 10, C, variables={})),
    "no intercept": _no_intercept,
    "squared, no intercept": lambda d, C: _no_intercept(d, C, 2),
    "hinge and square": lambda d, C: Terms.of(
        d, Loss.hinge(d.signs, d.signs, C), Loss(d.targets, -math.inf, math.inf, 10 / C)
    ),
    "covariates": lambda d, C: Terms.of(d, Loss(d.targets, -C, C, variables=_covariates(d))),
    "squared, covariates": lambda d, C: Terms.of(
        d, Loss.hinge(d.signs, d.signs, C, 2, variables=_covariates(d))
    ),
    "b at least 0": lambda d, C: Terms.of(d, Loss(d.targets - 1, -C, C), nonnegative=["b"]),
    "three intercepts": lambda d, C: Terms.of(
        d, Loss(d.targets, -C, C, variables={f"b{j}": np.arange(len(d)) % 3 == j for j in range(3)})
    ),
}
LINEAR_ONLY = {
    "no penalty": lambda d, C: _unpenalised(
        Terms.of(d, Loss(d.targets, -C, C, variables=_in_z(d)))
    ),
    "one slack a row": _one_slack_a_row,
    "l1": _l1_svm,
    "l1, sparse E": _sparse_e,
    "elastic net": lambda d, C: _on_weights(d, C, -1.0, 1.0),
    "squared elastic net": lambda d, C: _on_weights(d, C, -1.0, 1.0, 2),
    "w at least 0": lambda d, C: _on_weights(d, C, 0.0, math.inf),
}
MODELS = WITH_ANY_KERNEL | LINEAR_ONLY


def outside_optimum(terms, data):
    """The dual, solved by Clarabel on the kernel's own factor."""
    Phi = data.features if terms.features is None else terms.features
    Phi = sparse.vstack([sparse.csr_array(Phi), np.zeros((1, Phi.shape[1]))], format="csr")
    u = cp.Variable(len(terms))
    value = (terms.target + terms.offset) @ u - cp.sum_squares(Phi[terms.row].T @ u) / 2
    low, high = np.isfinite(terms.lower), np.isfinite(terms.upper)
    rules = [u[low] >= terms.lower[low]] if low.any() else []
    rules += [u[high] <= terms.upper[high]] if high.any() else []
    if len(terms.q):
        size = np.maximum(abs(sparse.csr_array(terms.E)).max(axis=0).toarray().ravel(), 1e-300)
        rules.append((terms.E.T @ u) / size == terms.q / size)
    problem = cp.Problem(cp.Maximize(value - terms.ridge @ u**2 / 2), rules)
    return problem.solve(solver="CLARABEL", tol_gap_abs=1e-10, tol_gap_rel=1e-10, tol_feas=1e-10)


def noisy(rows, width, seed=0, **settings):
    """Labels ±1 that a hyperplane mostly gives."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, width))
    y = np.where(X @ rng.normal(size=width) + rng.normal(size=rows) > 0.3, 1.0, -1.0)
    y[:2] = 1, -1
    return svmqp.Dataset(X + 0.5, y, **settings)
