"""The plots of a formulation that the package does not know."""

import math
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import pytest
from matplotlib.figure import Figure

import svmqp
from svmqp import formulations as fm
from svmqp import plots
from svmqp.core.loss import Loss
from svmqp.core.terms import Terms

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 2))
Y = X[:, 0] + 0.5 * RNG.normal(size=40)


@dataclass(frozen=True)
class Quantile(svmqp.Formulation):
    tau: float = 0.8

    def build(self, data):
        w, b = cp.Variable(data.features.shape[1], name="w"), cp.Variable(name="b")
        s = data.targets - data.features @ w - b
        loss = cp.sum(cp.maximum(self.tau * s, (self.tau - 1) * s))
        return svmqp.Program(cp.Minimize(cp.sum_squares(w) / 2 + loss))


class StatedQuantile(Quantile):
    def terms(self, data):
        return Terms.of(data, Loss(data.targets, self.tau - 1, self.tau))


class Huber(svmqp.Formulation):
    def build(self, data):
        w, b = cp.Variable(data.features.shape[1], name="w"), cp.Variable(name="b")
        loss = cp.sum(cp.huber(data.targets - data.features @ w - b, 0.3))
        return svmqp.Program(cp.Minimize((cp.sum_squares(w) + loss) / 2))

    def terms(self, data):
        return Terms.of(data, Loss(data.targets, -0.3, 0.3, 1))


class NoIntercept(svmqp.Formulation):
    def build(self, data):
        w = cp.Variable(data.features.shape[1], name="w")
        loss = cp.sum_squares(cp.pos(1 - cp.multiply(data.signs, data.features @ w)))
        return svmqp.Program(cp.Minimize(cp.sum_squares(w) / 2 + loss))

    def terms(self, data):
        return Terms.of(data, Loss.hinge(data.signs, data.signs, 1, 2, variables={}))


def draw(plot, formulation, data):
    return plot(svmqp.solve(formulation, data), ax=Figure().subplots())


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize(
    ("formulation", "y"),
    [(Quantile(), Y), (StatedQuantile(), Y), (Huber(), Y), (NoIntercept(), np.sign(Y))],
)
def test_the_points_lie_on_the_kkt_curve(formulation, y):
    ax = draw(plots.margins, formulation, svmqp.Dataset(X + 1, y))
    curve = next(line for line in ax.lines if line.get_label() == "KKT conditions").get_data()
    x, u = np.concatenate([points.get_offsets() for points in ax.collections]).T
    assert (u <= np.interp(x - 1e-6, *curve) + 5e-3).all()
    assert (u >= np.interp(x + 1e-6, *curve) - 5e-3).all()


@pytest.mark.parametrize("y", [Y, 3.0 * (Y > 0)], ids=["real", "two values"])
def test_a_loss_with_no_flat_part_has_no_tube_and_no_rings(y):
    ax = draw(plots.fit, StatedQuantile(), svmqp.Dataset(X[:, 0], y, svmqp.RBF(1)))
    assert legend(ax) == ["data", "f(x)"]
    assert ax.collections[0].get_offsets()[:, 1].tolist() == y.tolist()
    assert ax.get_title() == "StatedQuantile with τ = 0.8"


def test_a_classifier_with_no_intercept_has_its_margin():
    ax = draw(plots.boundary, NoIntercept(), svmqp.Dataset(X + 1, np.sign(Y)))
    assert legend(ax)[-2:] == ["f = 0", "margin, f = ±1"]


def test_a_map_of_many_rows_shows_a_sample_and_says_so():
    points = np.random.default_rng(1).normal(size=(700, 2))
    ax = draw(plots.boundary, Huber(), svmqp.Dataset(points, points[:, 0]))
    assert legend(ax) == ["600 of the 700 rows, at random"]


def test_titles_give_the_parameters():
    data = svmqp.Dataset(X, np.sign(Y))
    titles = [
        draw(plots.margins, formulation, data).get_title()
        for formulation in (fm.Regression(2, 0.5, "squared").dual(), fm.Regression(math.inf, 5))
    ]
    assert titles == ["(RD) with C = 2, ε = 0.5, squared slack", "(R) with no slack, ε = 5"]


def test_a_named_axis_says_if_it_is_scaled():
    mass = (X[:, 0] - X[:, 0].mean()) / X[:, 0].std()
    data = svmqp.Dataset(np.c_[mass, X[:, 1]], np.sign(Y), feature_names=["mass", "width"])
    ax = draw(plots.boundary, fm.Classification(), data)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("mass (standardised)", "width")


def test_panels_show_a_min_where_b_is_an_interval():
    svc, data = fm.Classification(0.25), svmqp.Dataset([-1, 1, 4], [-1, 1, 1])
    regressor = svmqp.solve(svc.as_regression(0.3), data)
    grid = plots.panels(svmqp.solve(svc, data), [regressor], ax=Figure().subplots(3))
    assert grid[1].get_title("left").endswith("a_min = 0.2, a = 0.429")
