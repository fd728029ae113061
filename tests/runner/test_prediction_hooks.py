"""`decision_values`, and `name_variables` for terms that a formulation states."""

from dataclasses import dataclass, replace

import cvxpy as cp
import numpy as np
import pytest
from conic_problems import Written, solve
from scipy import sparse
from spellings import SPELLINGS, hinge, penalised
from support import blobs

import svmqp
from svmqp import Loss, Terms
from svmqp import formulations as fm
from svmqp.core.solution import has_model

KERNELS = [None, svmqp.RBF(0.3), svmqp.Polynomial(2), svmqp.Polynomial(5)]


class MinusOffset(svmqp.Formulation):
    def build(self, data):
        v, offset = cp.Variable(data.features.shape[1], name="v"), cp.Variable(name="offset")
        return penalised(v, hinge(cp.multiply(data.signs, data.features @ v - offset)))

    def decision_values(self, variables, features):
        return features @ variables["v"] - variables["offset"]


class Squashed(MinusOffset):
    def decision_values(self, variables, features):
        return np.tanh(super().decision_values(variables, features))


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_formulation_can_say_how_it_predicts(kernel):
    data = blobs(kernel=kernel)
    new = data.X[:7] + 0.2
    right = svmqp.solve(fm.Classification(), data).decision_function(new)
    for formulation in (MinusOffset(), MinusOffset().dual()):
        linear = svmqp.solve(formulation, data)
        assert has_model(linear)
        np.testing.assert_allclose(linear.decision_function(new), right, atol=1e-5)
    squashed = svmqp.solve(Squashed(), data)
    assert not has_model(squashed)
    np.testing.assert_allclose(squashed.decision_function(new), np.tanh(right), atol=1e-5)


def test_a_hyperplane_is_found_on_sparse_features():
    data = blobs()
    mine = svmqp.solve(MinusOffset(), svmqp.Dataset(sparse.csr_array(data.X), data.y))
    right = svmqp.solve(fm.Classification(), data)
    np.testing.assert_allclose([*mine.w, mine.b], [*right.w, right.b], atol=1e-7)


@dataclass(frozen=True)
class StatedL1(svmqp.Formulation):
    """The weights are unpenalised variables, each with a term of its own."""

    def build(self, data):
        return SPELLINGS["l1_svm"](data)

    def terms(self, data):
        rows, width = data.X.shape
        y, none = data.signs, np.zeros(rows + width)
        return Terms(
            row=np.full(rows + width, -1),
            target=np.pad(y, (0, width)),
            offset=none,
            lower=np.append(np.minimum(y, 0), -np.ones(width)),
            upper=np.append(np.maximum(y, 0), np.ones(width)),
            ridge=none,
            weight=none + 1,
            E=np.block([[data.X, np.ones((rows, 1))], [np.eye(width, width + 1)]]),
            q=np.zeros(width + 1),
            names=(*(f"w{j}" for j in range(width)), "b"),
        )

    def name_variables(self, data, w, z, u):
        return {"w": z[:-1], "b": z[-1]}


@pytest.mark.parametrize("backend", ["native", "clarabel"])
@pytest.mark.parametrize("formulation", [StatedL1(), StatedL1().dual()], ids=repr)
def test_stated_terms_can_name_weights_that_lie_in_z(formulation, backend):
    solution, right = svmqp.solve(formulation, blobs(), backend=backend), solve(SPELLINGS["l1_svm"])
    assert solution.status == "optimal", solution.reason
    np.testing.assert_allclose([*solution.w, solution.b], [*right.w, right.b], atol=1e-6)
    assert (solution.w_error, solution.dual_coef) == (np.inf, None)


@pytest.mark.parametrize("backend", ["native", "osqp"])
def test_stated_terms_need_no_named_multipliers_and_may_have_a_scale(backend):
    class Stated(Written):
        def terms(self, data):
            loss = Loss.hinge(data.signs, data.signs, 1 / (0.06 * len(data)))
            return replace(Terms.of(data, loss), scale=0.06)

    build = SPELLINGS["hinge_as_a_mean"]
    solution, right = svmqp.solve(Stated(build), blobs(), backend=backend), solve(build)
    assert (solution.status, solution.objective) == ("optimal", pytest.approx(right.objective))
    assert solution.w_error < 1e-3
    np.testing.assert_allclose(solution.dual_coef, right.dual_coef, atol=1e-5)
