"""The plots that show the rows themselves: fit, panels, boundary and margins."""

import io
import math
from collections.abc import Callable, Iterator
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.axes import Axes
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from scipy import sparse

import svmqp
from svmqp import Dataset, InputError, plots, solve
from svmqp import formulations as fm

SVC = fm.Classification(C=5)
LINE = svmqp.load("paper-separable")
POINTS = np.random.default_rng(0).normal(size=(30, 2))
SIGNS = np.sign(POINTS[:, 0] + POINTS[:, 1] ** 2 - 0.7)


@pytest.fixture
def ax() -> Axes:
    return Figure(layout="constrained").subplots()


@pytest.fixture
def _pyplot() -> Iterator[None]:
    plt.switch_backend("agg")
    yield
    plt.close("all")


def drawn(ax: Axes, label: str) -> Any:
    (artist,) = [a for a in ax.get_children() if str(a.get_label()).startswith(label)]
    return artist


def offsets(ax: Axes, label: str) -> Any:
    return np.asarray(drawn(ax, label).get_offsets())


@pytest.mark.usefixtures("_pyplot")
def test_panels_are_the_papers_first_figure() -> None:
    tubes = [solve(SVC.as_regression(epsilon), LINE) for epsilon in (0.65, 0.9)]
    grid = plots.panels(solve(SVC, LINE), tubes)
    assert grid.shape == (2, 2)
    assert grid[0, 1].get_title("left").endswith("a = 0.632")
    assert offsets(grid[0, 0], "y = +1").tolist() == [[5, 1], [8, 1], [12, 1], [17, 1]]
    for panel, k in zip(grid.flat[1:], (1, 0.35, 0.1), strict=True):
        x, f = drawn(panel, "f(x)").get_data()
        assert f == pytest.approx(k * (2 * x - 3) / 7)
        assert offsets(panel, "support").tolist() == [[-2, -1], [5, 1]]
    x, edge = drawn(grid[1, 0], "ε-tube").get_paths()[0].vertices.T
    assert np.abs(edge - 0.35 * (2 * x - 3) / 7) == pytest.approx(0.65)


def test_panels_use_the_axes_given() -> None:
    svc, svr, given = solve(SVC, LINE), solve(SVC.as_regression(0.7), LINE), Figure().subplots(3)
    assert list(plots.panels(svc, [svr], ax=given)) == list(given)
    with pytest.raises(InputError, match="give 4 Axes"):
        plots.panels(svc, [svr, svr], ax=given)
    with pytest.raises(InputError, match="different points"):
        plots.panels(solve(SVC, svmqp.load("paper-nonseparable")), [svr])


@pytest.mark.parametrize("label", fm.LABELS)
def test_support_vectors_sit_on_the_edge_in_every_unit(ax: Axes, label: str) -> None:
    solution = solve(fm.get(label, C=5, epsilon=0.75), LINE)
    assert plots.fit(solution, ax=ax) is ax
    x, y = offsets(ax, "support").T
    half = 0 if label.startswith("C") else 3 if label.endswith("''") else 0.75
    assert np.abs(solution.decision_function(x) - y) == pytest.approx(half, abs=1e-7)


def test_a_regressor_shows_its_own_targets_without_rows_of_no_weight(ax: Axes) -> None:
    data = Dataset([0, 1, 2, 99], [0, 0, 3, 3], sample_weight=[1, 1, 1, 0])
    plots.fit(solve(fm.Regression(), data), ax=ax)
    assert offsets(ax, "data").tolist() == [[0, 0], [1, 0], [2, 3]]


@pytest.mark.parametrize("kernel", [svmqp.Linear(), svmqp.Polynomial(2, 1, 1), svmqp.RBF(0.5)])
@pytest.mark.parametrize(
    ("formulation", "levels"), [(SVC, {0, 1}), (SVC.as_regression(0.1), {0, 0.9, 1.1})]
)
def test_contours_lie_where_f_has_their_value(
    ax: Axes, kernel: Any, formulation: svmqp.Formulation, levels: set[float]
) -> None:
    solution = solve(formulation, Dataset(sparse.csr_array(POINTS), SIGNS, kernel))
    assert plots.boundary(solution, ax=ax) is ax
    contours = [c for c in ax.collections if isinstance(c, ContourSet) and not c.filled]
    assert {abs(level) for contour in contours for level in contour.levels} == levels
    for contour in contours:
        for level, path in zip(contour.levels, contour.get_paths(), strict=True):
            assert solution.decision_function(path.vertices) == pytest.approx(level, abs=0.01)
    assert offsets(ax, "support") == pytest.approx(POINTS[solution.support])


def test_real_targets_colour_the_points(ax: Axes) -> None:
    plots.boundary(solve(fm.Regression(), Dataset(POINTS, POINTS[:, 0])), ax=ax)
    assert np.asarray(drawn(ax, "data").get_array()) == pytest.approx(POINTS[:, 0])


def test_a_level_f_has_no_boundary(ax: Axes) -> None:
    plots.boundary(solve(fm.Regression(epsilon=1), Dataset(POINTS, SIGNS)), ax=ax)
    assert not [c for c in ax.collections if isinstance(c, ContourSet) and not c.filled]


@pytest.mark.parametrize("C", [5, math.inf])
def test_margins_of_a_classifier(ax: Axes, C: float) -> None:
    plots.margins(solve(fm.Classification(C), LINE), ax=ax)
    expected = np.array([[1, 2 / 49], [13 / 7, 0], [3, 0], [31 / 7, 0]])
    assert offsets(ax, "y = +1") == pytest.approx(expected)
    assert drawn(ax, "near edge").get_xdata()[0] == 1
    assert drawn(ax, "far edge").get_xdata()[0] == pytest.approx(31 / 7)


def test_points_lie_on_the_curve_of_the_kkt_conditions(ax: Axes) -> None:
    plots.margins(solve(fm.Regression(2, 0.1, "squared"), LINE), ax=ax)
    margin, multiplier = np.r_[offsets(ax, "y = +1"), offsets(ax, "y = −1")].T
    assert multiplier.min() < 0 < multiplier.max()
    assert np.interp(margin, *drawn(ax, "KKT").get_data()) == pytest.approx(multiplier, abs=1e-7)


def test_class_names_stay_text(ax: Axes) -> None:
    plots.margins(solve(SVC, Dataset([0, 1], ["$x^$", "_<b>\x07"])), ax=ax)
    with plt.rc_context({"svg.fonttype": "none"}):
        ax.figure.figure.savefig(svg := io.StringIO(), format="svg")
    assert "y = −1: “$x^$”" in svg.getvalue()
    assert r"y = +1: “_&lt;b&gt;\x07”" in svg.getvalue()


@pytest.mark.parametrize(
    ("plot", "data", "message"),
    [
        (plots.fit, Dataset(POINTS, SIGNS), "2 features .* use plots.boundary"),
        (plots.boundary, LINE, "1 feature .* use plots.fit"),
        (plots.boundary, Dataset(np.eye(3), [1, 1, -1]), "3 features .* use plots.margins"),
        (plots.boundary, Dataset(np.eye(2), [1, -1], svmqp.Precomputed()), "precomputed"),
        (plots.margins, Dataset([0, 1, 2], [1, -1, 1]), "not separable.* give a finite C"),
    ],
)
@pytest.mark.usefixtures("_pyplot")
def test_refusals_leave_no_figure(plot: Callable[..., Axes], data: Dataset, message: str) -> None:
    C = math.inf if plot is plots.margins else 1
    with pytest.raises(InputError, match=message):
        plot(solve(fm.Classification(C), data))
    with pytest.raises(InputError, match="give a Solution"):
        plot(SVC)
    assert plt.get_fignums() == []
