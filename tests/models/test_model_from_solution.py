"""Any solution with a decision function is saved, and predicts without its formulation."""

import json
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

from svmqp import (
    RBF,
    Dataset,
    Formulation,
    InputError,
    Linear,
    Loss,
    Polynomial,
    Precomputed,
    Program,
    Terms,
    solve,
)
from svmqp import formulations as fm
from svmqp.models import Model

pytestmark = pytest.mark.filterwarnings("ignore::svmqp.Notice")


@dataclass(frozen=True)
class Quantile(Formulation):
    tau: float = 0.3
    name: str = "w"

    def build(self, data):
        w, b = cp.Variable(data.features.shape[1], name=self.name), cp.Variable(name="b")
        s = data.targets - data.features @ w - b
        loss = cp.sum(cp.maximum(self.tau * s, (self.tau - 1) * s))
        return Program(cp.Minimize(cp.sum_squares(w) / 2 + loss))


class QuantileWithTerms(Quantile):
    def terms(self, data):
        return Terms.of(data, Loss(data.targets, self.tau - 1, self.tau))


def reloaded(solution, folder, **options):
    Model.from_solution(solution, **options).save(folder / "m")
    assert json.loads((folder / "m").read_text())["version"] == 1
    return Model.load(folder / "m")


@pytest.mark.parametrize("form", [np.array, sparse.csr_array], ids=["dense", "sparse"])
@pytest.mark.parametrize(
    "kernel", [Linear(), RBF(), Polynomial(2, coef0=1), Precomputed()], ids=str
)
@pytest.mark.parametrize("kind", [Quantile, QuantileWithTerms])
def test_a_users_regression(tmp_path, blobs, kind, kernel, form):
    (X, y), new = blobs(0, 30), blobs(0, seed=1)[0]
    if kernel == Precomputed():
        X, new = X @ X.T, new @ X.T
    solution = solve(kind(), Dataset(form(X), y, kernel))
    model = reloaded(solution, tmp_path)
    assert model.predict(form(new)) == pytest.approx(solution.decision_function(new), abs=1e-9)
    assert (model.training["formulation"], model.training["parameters"]["tau"]) == (
        kind.__name__,
        0.3,
    )


@pytest.mark.parametrize("labels", [["no", "yes"], [2, 10], [-1, 1], [0.5, 1.5]], ids=str)
@pytest.mark.parametrize("formulation", [fm.Classification(2).dual(), fm.NuClassification(0.6)])
def test_a_classifier_predicts_its_labels(tmp_path, blobs, formulation, labels):
    X, y = blobs()
    solution = solve(formulation, Dataset(X, np.array(labels)[y], RBF()))
    model, f = reloaded(solution, tmp_path), solution.decision_function(X)
    assert model.decision_function(X) == pytest.approx(f, abs=1e-9)
    assert model.predict(X).tolist() == np.where(f > 0, labels[1], labels[0]).tolist()


def test_one_class_counts_its_boundary_as_inside(tmp_path, blobs):
    X, y = blobs()
    solution = solve(fm.OneClass(0.3), Dataset(X, y, RBF()))
    inside = solution.decision_function(X) > -1e-9
    assert np.array_equal(reloaded(solution, tmp_path).predict(X) == 1, inside)


def test_two_values_that_could_be_either_need_a_task(tmp_path, blobs):
    X, y = blobs()
    solution = solve(Quantile(), Dataset(X, y))
    with pytest.raises(InputError, match="task='regression'"):
        Model.from_solution(solution)
    model = reloaded(solution, tmp_path, task="regression")
    assert model.predict(X) == pytest.approx(solution.decision_function(X))


def test_what_cannot_predict_on_its_own_is_refused(blobs):
    X, y = blobs(0, 20)
    for solution, message in [
        (solve(Quantile(name="v"), Dataset(X, y)), "no decision function"),
        (solve(fm.Classification(np.inf), Dataset([0, 1, 2], [1, -1, 1])), "not separable"),
        (solve(fm.Regression(), Dataset(X, y, lambda A, B: A @ B.T)), "is code"),
        (fm.Regression(), "give a Solution"),
    ]:
        with pytest.raises(InputError, match=message):
            Model.from_solution(solution)
