import pytest
from matplotlib.figure import Figure
from support import blobs

import svmqp
from svmqp import formulations as fm
from svmqp import plots


def test_the_matching_values_are_shaded_from_the_threshold_on():
    svc = svmqp.solve(fm.Classification(5), blobs())
    along = svmqp.match_along(svc, svc.formulation.as_regression, "epsilon", (0, 1.2))
    ax = plots.matches(along, ax=Figure().subplots())
    (shaded,) = ax.patches
    assert shaded.get_x() == pytest.approx(svmqp.threshold(svc).a_min, abs=1e-3)
    labels = [text.get_text().split(",")[0] for text in ax.get_legend().get_texts()]
    assert labels == ["nearest miss", "match", "no f to compare"]


def test_it_takes_only_the_result_of_match_along():
    with pytest.raises(svmqp.InputError, match="match_along"):
        plots.matches(svmqp.solve(fm.Classification(5), blobs()))
