"""The picture of a classifier's regions."""

import numpy as np
import pytest
from fitted import ALL_TRAPS, clusters
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from sklearn import svm

import svmqp
from svmqp.estimators import SVC
from svmqp.plots._regions import regions

TIE = ALL_TRAPS["ovo-tie"]


def draw(model):
    ax = regions(model, ax=Figure().subplots())
    areas = [c.get_paths()[0] for c in ax.collections if isinstance(c, ContourSet)]
    return areas, [text.get_text() for text in ax.get_legend().get_texts()]


def test_each_class_has_its_area_and_the_tie_is_hatched():
    model = SVC(C=100, kernel="linear").fit(TIE["X"], np.array([*"abc"])[TIE["y"]])
    (*areas, tied), legend = draw(model)
    assert legend == ["a", "b", "c", "tied vote"]
    assert np.argmax([area.contains_points(TIE["X"]) for area in areas], 0).tolist() == TIE["y"]
    assert tied.contains_point(TIE["params"]["query"][0])
    assert not tied.contains_points(TIE["X"]).any()


@pytest.mark.parametrize(("classes", "multiclass"), [(2, "ovo"), (3, "ovr")])
def test_without_a_pairwise_vote_nothing_is_tied(classes, multiclass):
    areas, legend = draw(SVC(multiclass=multiclass).fit(*clusters(classes, width=2)))
    assert len(areas) == len(legend) == classes


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (svm.SVC, "sklearn's SVC"),
        (SVC, "not fitted"),
        (lambda: SVC().fit(*clusters()), "3 features"),
        (lambda: SVC(kernel="precomputed").fit(np.eye(2), [0, 1]), "precomputed"),
    ],
)
def test_says_what_it_cannot_draw(make, message):
    with pytest.raises(svmqp.InputError, match=message):
        regions(make())
