"""Models as a user might write them in CVXPY, each a function from the data to a `Program`."""

import cvxpy as cp
import numpy as np
from conic_problems import linear_model
from scipy import sparse

from svmqp import Program

#: Those that come down to w, b and at most one more variable.
SPELLINGS = {}
#: Of those, the ones in which each term on w reads one row of the data.
ON_ROWS = []


def spelling(on_rows):
    def register(build):
        SPELLINGS[build.__name__] = build
        if on_rows:
            ON_ROWS.append(build.__name__)
        return build

    return register


def margins(data):
    w, f = linear_model(data)
    return w, cp.multiply(data.signs, f)


def residuals(data):
    w, f = linear_model(data)
    return w, data.targets - f


def penalised(w, loss, *unnamed, **named):
    return Program(cp.Minimize(cp.sum_squares(w) / 2 + loss), *unnamed, **named)


def hinge(m):
    return cp.sum(cp.pos(1 - m))


@spelling(on_rows=True)
def hinge_with_slacks(data):
    (w, m), xi = margins(data), cp.Variable(len(data), name="xi")
    return penalised(w, 2 * cp.sum(xi), margin=m >= 1 - xi, floor=xi >= 0)


@spelling(on_rows=True)
def hinge_with_pos(data):
    w, m = margins(data)
    return penalised(w, hinge(m))


@spelling(on_rows=True)
def hinge_as_a_mean(data):
    w, m = margins(data)
    return Program(cp.Minimize(0.03 * cp.sum_squares(w) + cp.mean(cp.maximum(0, 1 - m))))


@spelling(on_rows=True)
def penalised_intercept(data):
    w, b = cp.Variable(data.features.shape[1], name="w"), cp.Variable(name="b")
    return penalised(w, 3 * b**2 + hinge(cp.multiply(data.signs, data.features @ w + b)))


@spelling(on_rows=True)
def nu_svm(data):
    (w, m), xi = margins(data), cp.Variable(len(data), name="xi", nonneg=True)
    rho = cp.Variable(name="rho")
    return penalised(w, cp.mean(xi) - 0.7 * rho, margin=m >= rho - xi, positive=rho >= 0)


@spelling(on_rows=True)
def squared_hinge_with_slacks(data):
    (w, m), xi = margins(data), cp.Variable(len(data), name="xi")
    return penalised(w, cp.sum_squares(xi), margin=m >= 1 - xi, floor=xi >= 0)


@spelling(on_rows=True)
def squared_hinge_with_pos(data):
    w, m = margins(data)
    return penalised(w, cp.sum_squares(cp.pos(1 - m)))


@spelling(on_rows=True)
def huber_hinge(data):
    w, m = margins(data)
    return penalised(w, cp.sum(cp.huber(cp.pos(1 - m), 0.5)))


@spelling(on_rows=True)
def pinball(data):
    w, m = margins(data)
    return penalised(w, cp.sum(cp.maximum(1 - m, 0.3 * (m - 1))))


@spelling(on_rows=True)
def least_squares_with_equalities(data):
    (w, m), e = margins(data), cp.Variable(len(data), name="e")
    return penalised(w, cp.sum_squares(e), margin=m == 1 - e)


@spelling(on_rows=True)
def least_squares(data):
    w, r = residuals(data)
    return penalised(w, cp.sum_squares(r))


@spelling(on_rows=True)
def quantile(data):
    w, r = residuals(data)
    return penalised(w, cp.sum(cp.maximum(0.3 * r, -0.7 * r)))


@spelling(on_rows=False)
def least_absolute_deviations(data):
    return Program(cp.Minimize(cp.norm1(residuals(data)[1])))


@spelling(on_rows=True)
def huber(data):
    w, r = residuals(data)
    return penalised(w, cp.sum(cp.huber(r, 0.5)))


@spelling(on_rows=True)
def tube_with_pos(data):
    w, r = residuals(data)
    return penalised(w, cp.sum(cp.pos(cp.abs(r) - 0.2)))


@spelling(on_rows=True)
def tube_with_a_shared_slack(data):
    (w, r), xi = residuals(data), cp.Variable(len(data), name="xi", nonneg=True)
    return penalised(w, cp.sum(xi), below=r <= 0.2 + xi, above=-r <= 0.2 + xi)


@spelling(on_rows=False)
def l1_svm(data):
    w, m = margins(data)
    return Program(cp.Minimize(cp.norm1(w) + hinge(m)))


@spelling(on_rows=False)
def elastic_net(data):
    w, m = margins(data)
    return penalised(w, cp.norm1(w) + hinge(m))


@spelling(on_rows=False)
def lasso(data):
    w, r = residuals(data)
    return Program(cp.Minimize(cp.sum_squares(r) + 2 * cp.norm1(w)))


@spelling(on_rows=False)
def nonnegative_weights(data):
    w, m = margins(data)
    return penalised(w, hinge(m), positive=w >= 0)


@spelling(on_rows=False)
def fairness(data):
    w, m = margins(data)
    group = np.arange(len(data)) % 4 == 1
    covariance = (group - group.mean()) @ data.features / len(data)
    return penalised(w, hinge(m), fair=cp.abs(covariance @ w) <= 0.01)


@spelling(on_rows=False)
def ranking(data):
    w = cp.Variable(data.features.shape[1], name="w")
    higher, lower = np.flatnonzero(data.signs > 0)[:12], np.flatnonzero(data.signs < 0)[:12]
    pairs = data.features[np.repeat(higher, 12)] - data.features[np.tile(lower, 12)]
    return penalised(w, hinge(pairs @ w) / 10)


@spelling(on_rows=True)
def maximised_with_a_parameter(data):
    (w, m), C = margins(data), cp.Parameter(nonneg=True, value=3.0)
    return Program(cp.Maximize(5 - cp.sum(w**2) - C * cp.sum(cp.neg(m - 1))))


@spelling(on_rows=True)
def one_constraint_for_each_class(data):
    (w, f), positive = linear_model(data), data.signs > 0
    return penalised(w, 2 * hinge(f[positive]) + hinge(-f[~positive]))


@spelling(on_rows=True)
def one_constraint_for_each_row(data):
    w, b = cp.Variable(data.features.shape[1], name="w"), cp.Variable(name="b")
    xi, Phi = cp.Variable(len(data), name="xi", nonneg=True), sparse.csr_array(data.features)
    rows = zip(Phi.toarray(), data.signs, xi, strict=False)
    return penalised(w, cp.sum(xi), [y * (x @ w + b) >= 1 - slack for x, y, slack in rows])


@spelling(on_rows=True)
def no_intercept(data):
    w = cp.Variable(data.features.shape[1], name="w")
    return penalised(w, cp.sum_squares(data.targets - data.features @ w))


@spelling(on_rows=True)
def quantile_with_abs(data):
    w, r = residuals(data)
    return penalised(w, cp.sum(0.5 * cp.abs(r) + (0.3 - 0.5) * r))


@spelling(on_rows=True)
def quantile_with_two_parts(data):
    w, r = residuals(data)
    over, under = (cp.Variable(len(data), name=name, nonneg=True) for name in ("over", "under"))
    return penalised(w, cp.sum(0.3 * over + 0.7 * under), parts=r == over - under)


@spelling(on_rows=True)
def quantile_with_named_residuals(data):
    (w, r), e = residuals(data), cp.Variable(len(data), name="e")
    return penalised(w, cp.sum(0.3 * cp.pos(e) + 0.7 * cp.neg(e)), residual=e == r)


@spelling(on_rows=True)
def tube_with_named_residuals(data):
    (w, r), e = residuals(data), cp.Variable(len(data), name="e")
    return penalised(w, cp.sum(cp.pos(cp.abs(e) - 0.2)), residual=e == r)


@spelling(on_rows=True)
def squared_tube(data):
    w, r = residuals(data)
    return penalised(w, cp.sum(cp.square(cp.pos(cp.abs(r) - 0.2))))


@spelling(on_rows=True)
def huber_tube(data):
    w, r = residuals(data)
    return penalised(w, cp.sum(cp.huber(cp.pos(cp.abs(r) - 0.2), 0.4)))


@spelling(on_rows=True)
def tube_with_one_maximum(data):
    w, r = residuals(data)
    return penalised(w, cp.sum(cp.maximum(r - 0.2, -r - 0.2, 0)))


@spelling(on_rows=True)
def slacks_in_a_norm(data):
    (w, m), xi = margins(data), cp.Variable(len(data), name="xi", nonneg=True)
    return penalised(w, cp.norm1(xi), margin=m >= 1 - xi)


@spelling(on_rows=True)
def chebyshev(data):
    w, r = residuals(data)
    return penalised(w, 30 * cp.norm_inf(r))


@spelling(on_rows=True)
def worst_margins(data):
    w, m = margins(data)
    return penalised(w, cp.sum_largest(1 - m, 2 * len(data) // 3))


@spelling(on_rows=False)
def correlated_penalty(data):
    w, m = margins(data)
    return Program(cp.Minimize(cp.quad_form(w, np.eye(w.size) + 0.5) + hinge(m)))


@spelling(on_rows=False)
def uneven_penalty_about_a_prior(data):
    w, m = margins(data)
    return Program(cp.Minimize(np.linspace(0.1, 4, w.size) @ cp.square(w - 0.3) + hinge(m)))


@spelling(on_rows=False)
def bounded_weights(data):
    w, b = cp.Variable(data.features.shape[1], name="w", bounds=[-0.2, 0.3]), cp.Variable(name="b")
    return penalised(w, hinge(cp.multiply(data.signs, data.features @ w + b)))


def kernel_dual(data):
    """The SVM's dual as most people write it, with a quadratic form in K."""
    Phi, y = sparse.csr_array(data.features).toarray(), data.signs
    alpha, Q = cp.Variable(len(y), name="alpha"), np.outer(y, y) * (Phi @ Phi.T)
    objective = cp.sum(alpha) - cp.quad_form(alpha, Q, assume_PSD=True) / 2
    return Program(cp.Maximize(objective), b=y @ alpha == 0, lower=alpha >= 0, xi=alpha <= 1)


def squared_norms(data):
    """To CVXPY, this is a conic problem."""
    w, m = margins(data)
    return Program(cp.Minimize(cp.norm(w, 2) ** 2 / 2 + cp.square(cp.norm(cp.pos(1 - m)))))
