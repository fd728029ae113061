"""The plots of the ν forms, of other slack powers, and of targets μ ± h."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import svmqp
from svmqp import formulations as fm
from svmqp import plots

FIVE = svmqp.Dataset([-3, -1, 1, 2, 6], [-1, -1, 1, 1, 1])
RHO, C_STAR = 65 / 8, 8 / 117


def axes():
    return Figure().subplots()


def drawn(ax, label):
    return next(line for line in ax.lines if line.get_label().startswith(label)).get_xydata()


@pytest.mark.parametrize(
    ("form", "near", "far"),
    [
        (fm.NuClassification(0.5), RHO, 2 / C_STAR - RHO),
        (fm.NuRegression(0.5, 0.05).dual(), 0.05 * RHO, 2 - 0.05 * RHO),
    ],
    ids=["nuC", "nuRD"],
)
def test_the_edges_are_those_that_the_solution_chose(form, near, far):
    ax = plots.margins(svmqp.solve(form, FIVE), ax=axes())
    edges = drawn(ax, "near edge")[0, 0], drawn(ax, "far edge")[0, 0]
    assert edges == pytest.approx((near, far))
    assert "ν = 0.5" in ax.get_title()


def test_a_nu_classifier_aims_at_rho():
    ax = plots.fit(svmqp.solve(fm.NuClassification(0.5), FIVE), ax=axes())
    assert ax.collections[0].get_offsets()[:, 1].tolist() == pytest.approx([RHO] * 3)
    assert ax.get_ylim()[1] > RHO


def test_one_class_has_no_labels_and_one_edge():
    X = np.random.default_rng(0).normal(size=(12, 2))
    solution = svmqp.solve(fm.OneClass(0.4), svmqp.Dataset(X, list("abc") * 4, svmqp.RBF(0.3)))
    legend = plots.boundary(solution, ax=axes()).get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["data", "support vector", "f = 0"]
    assert drawn(plots.margins(solution, ax=axes()), "edge")[0, 0] == 0


def test_the_distance_leaves_0_at_the_threshold():
    svc = svmqp.solve(fm.NuClassification(0.5), FIVE)
    svrs = [svmqp.solve(fm.NuRegression(0.5, share * C_STAR), FIVE) for share in (2, 1, 0.5)]
    ax = plots.distance(svc, svrs, ax=axes())
    (_, below), (C, at), (_, above) = drawn(ax, "distance")
    assert max(below, at) < 1e-12 < 0.1 < above
    assert drawn(ax, "C*")[0, 0] == pytest.approx(C)
    with pytest.raises(svmqp.InputError, match=r"use plots\.distance"):
        plots.stability(svc, svrs, ax=axes())
    with pytest.raises(svmqp.InputError, match="R is not this classifier's partner"):
        plots.distance(svc, [svmqp.solve(fm.Regression(), FIVE)], ax=axes())


def test_the_distance_allows_for_any_two_targets():
    svc = svmqp.solve(fm.Classification(5), FIVE)
    svr = svmqp.solve(svc.formulation.as_regression(2.7, 3), svmqp.Dataset(FIVE.X, 10 + 3 * FIVE.y))
    assert drawn(plots.distance(svc, [svr], ax=axes()), "distance")[0] == pytest.approx([0.9, 0])


def test_points_lie_on_the_curve_of_any_power():
    ax = plots.margins(svmqp.solve(fm.Regression(1, 0.1, 3), FIVE), ax=axes())
    x, y = np.concatenate([points.get_offsets() for points in ax.collections]).T
    np.testing.assert_allclose(np.interp(x, *drawn(ax, "KKT").T), y, atol=1e-3)
