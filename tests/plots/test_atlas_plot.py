"""The graph of the formulations."""

import itertools
from dataclasses import replace

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import svmqp
from svmqp import plots
from svmqp.plots._atlas import WIDE
from svmqp.plots._style import BLUE, GREY, ORANGE, VERMILION


@pytest.fixture(scope="module")
def ax():
    result = svmqp.atlas(svmqp.load("paper-nonseparable"))
    changed = {
        3: replace(result.evidence[3], verdict="fails"),
        5: replace(result.evidence[5], verdict="inconclusive"),
    }
    figure = Figure(WIDE, layout="constrained")
    ax = plots.atlas(replace(result, evidence={**result.evidence, **changed}), figure.subplots())
    FigureCanvasAgg(figure).draw()
    return ax


def test_each_edge_has_its_number_and_its_verdicts_colour(ax):
    numbers = [int(text.get_text()) for text in ax.texts if text.get_text().isdigit()]
    colours = dict(zip(numbers, (line.get_color() for line in ax.lines), strict=True))
    assert colours == dict.fromkeys(range(1, 15), BLUE) | {3: VERMILION, 5: ORANGE, 9: GREY}


def test_no_label_covers_another(ax):
    boxes = [text.get_bbox_patch().get_window_extent() for text in ax.texts]
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))
