"""The plots that measure solutions against each other: distance, stability and errors."""

import math
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

import svmqp
from svmqp import Dataset, InputError, Solution, plots, solve
from svmqp import formulations as fm

SVC = fm.Classification(C=5)
LINE = svmqp.load("paper-separable")


@pytest.fixture
def ax() -> Axes:
    return Figure(layout="constrained").subplots()


def lines(ax: Axes) -> dict[str, Line2D]:
    ax.figure.figure.draw_without_rendering()
    return {str(line.get_label()): line for line in ax.lines}


def partners(svc: fm.Classification, data: Dataset, *epsilons: float) -> list[Solution]:
    return [solve(svc.as_regression(epsilon), data) for epsilon in epsilons]


def test_the_distance_vanishes_from_a_on(ax: Axes) -> None:
    regressors = partners(SVC, LINE, 0.9, 0.4, 0.64)
    assert plots.distance(solve(SVC, LINE), regressors, ax=ax) is ax
    epsilon, distance = lines(ax)["distance"].get_xydata().T
    apart = regressors[1].decision_function(LINE.X) / 0.6 - (2 * LINE.X[:, 0] - 3) / 7
    assert epsilon.tolist() == [0.4, 0.64, 0.9]
    assert distance == pytest.approx([np.abs(apart).max() / (31 / 7), 0, 0])
    assert lines(ax)["a = 0.632"].get_xdata()[0] == pytest.approx(12 / 19)


def test_intercepts_that_overlap_are_no_distance(ax: Axes) -> None:
    svc, data = fm.Classification(0.25), Dataset([-1, 1, 4], [-1, 1, 1])
    plots.distance(solve(svc, data), partners(svc, data, 0.3), ax=ax)
    assert lines(ax)["distance"].get_ydata() == pytest.approx([0], abs=1e-9)
    assert {"a = 0.429", "for some b, from 0.200"} <= set(lines(ax))


def test_a_hard_tube_that_is_too_thin_is_marked(ax: Axes) -> None:
    svc = fm.Classification(math.inf)
    plots.distance(solve(svc, LINE), partners(svc, LINE, 0.1, 0.7), ax=ax)
    assert list(lines(ax)["no tube fits"].get_xdata()) == [0.1]


def test_a_threshold_near_one_gets_an_axis_of_nines(ax: Axes) -> None:
    data = Dataset([-1, 1, 500], [-1, 1, 1])
    plots.distance(solve(SVC, data), partners(SVC, data, 0, 0.998), ax=ax)
    assert "a = 0.99601" in lines(ax)
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["0", "0.9", "0.99", "0.999"]


def test_the_regressor_falls_apart_and_its_scaled_form_does_not(ax: Axes) -> None:
    regressors = [
        solve(fm.get(label, C=5 * k, epsilon=1 - k), LINE, backend="clarabel", options={})
        for label in ("R", "R''")
        for k in (1e-1, 1e-6)
    ]
    assert plots.stability(solve(SVC, LINE), regressors, ax=ax) is ax
    plain, scaled = (lines(ax)[f"{name} on clarabel"].get_xydata() for name in ("R", "R″"))
    assert plain[:, 0] == pytest.approx([1e-6, 1e-1])
    assert plain[0, 1] > 1e-2
    assert max(plain[1, 1], *scaled[:, 1]) < 1e-4


def test_refusals() -> None:
    svc = solve(SVC, LINE)
    with pytest.raises(InputError, match=r"ε = 0.5 is below a.*plots.distance"):
        plots.stability(svc, partners(SVC, LINE, 0.5))
    with pytest.raises(InputError, match="matching costs"):
        plots.distance(svc, [solve(fm.Regression(5, 0.7), LINE)])
    with pytest.raises(InputError, match="regressors is empty"):
        plots.distance(svc, [])
    with pytest.raises(InputError, match="C has no ε"):
        plots.distance(svc, [svc])
    with pytest.raises(InputError, match="give a Study"):
        plots.errors(svc)


def test_the_grid_has_each_formulations_worst_check(ax: Axes) -> None:
    study = svmqp.study(LINE, C=5, backends="native")
    agreed = study.checks[0]
    extra = (
        replace(agreed, backend="other", right="R", verdict="fails", error=0.25),
        replace(agreed, backend="other", right="R'", verdict="inconclusive", error=math.nan),
    )
    assert plots.errors(replace(study, checks=study.checks + extra), ax=ax) is ax
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["native", "other"]
    assert [tick.get_text() for tick in ax.get_yticklabels()][:4] == ["R", "R′", "R″", "C′"]
    cells = [text.get_text() for text in ax.texts]
    assert cells[1:6:2] == ["2e-01 fails", "?", "-"]
    # Below a the values differ as predicted, which is not an error.
    assert max(map(float, cells[::2])) < 1e-8
