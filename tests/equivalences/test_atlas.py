"""The atlas holds on all kinds of data, and notices a formulation that is wrong."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from stated_terms import noisy

import svmqp
from svmqp import formulations as fm
from svmqp.equivalences.solver import Solver
from svmqp.equivalences.statements import EQUIVALENCES

PLAIN = noisy(50, 4)
RBF = noisy(40, 4, kernel=svmqp.RBF(0.3))
WEIGHTS = np.append([1, 1], np.random.default_rng(2).integers(0, 4, size=48))
WORDS = np.where(PLAIN.y > 0, "yes", "no")
REAL = PLAIN.X @ [1, -2, 0, 0.5] + np.random.default_rng(4).normal(size=50)


def check(number, data, C=1.0):
    return EQUIVALENCES[number - 1].check(Solver(data, C, "auto", 1e-8, 1e-5, None))


@pytest.mark.parametrize(
    ("data", "left_out"),
    [
        (svmqp.Dataset(sparse.csr_array(PLAIN.X), WORDS, sample_weight=WEIGHTS), {9}),
        (svmqp.Dataset(PLAIN.X / np.linalg.norm(PLAIN.X, axis=1)[:, None], PLAIN.y), set()),
        (svmqp.Dataset(PLAIN.X, PLAIN.y, svmqp.RBF(0.3), WEIGHTS), {13}),
        (svmqp.Dataset(PLAIN.X, PLAIN.y, svmqp.Polynomial(2, 0.3, 1)), {9, 13}),
        (svmqp.load("paper-separable"), {9}),
        (svmqp.Dataset(PLAIN.X, REAL), set(range(1, 15)) - {7, 12, 13}),
    ],
    ids=["sparse", "unit rows", "rbf", "polynomial", "separable", "real targets"],
)
def test_every_equivalence_holds_or_is_left_out(data, left_out):
    result = svmqp.atlas(data, C=2)
    assert set(result.left_out) == left_out, result
    frame = result.to_frame()
    assert set(frame["number"]) == set(range(1, 15)) - left_out
    assert (frame["verdict"] == "holds").all(), result
    assert (frame["error"] <= 1e-5).all()
    assert result.verdict == "holds"
    assert len(json.loads(json.dumps(result.to_dict()))["left_out"]) == len(left_out)


def test_each_check_uses_every_part_of_its_problems():
    classifier = check(2, PLAIN).comparisons[0].first
    slack, delta = classifier.variables["xi"], classifier.formulation.delta
    assert (slack > delta).any()
    assert ((slack > 0) & (slack < delta)).any()

    regressor = check(12, PLAIN).comparisons[0].second
    assert 0 < len(regressor.support) < len(PLAIN)

    net = check(13, PLAIN).comparisons[0].first
    assert np.abs(net.w).sum() == pytest.approx(net.formulation.radius)


#: For each equivalence, a formulation on one side, and a parameter of it that is then misread.
MISREAD = {
    1: (fm.Regression, "C"),
    2: (fm.HuberRegression, "delta"),
    3: (fm.LeastSquaresClassification, "C"),
    4: (fm.LeastSquaresClassification, "C"),
    5: (fm.Classification, "C"),
    6: (fm.PinballClassification, "C"),
    7: (fm.QuantileRegression, "tau"),
    8: (fm.ReducedHulls, "mu"),
    9: (fm.EnclosingBall, "nu"),
    10: (fm.CrammerSinger, "C"),
    11: (fm.NormPenaltyClassification, "penalty"),
    12: (fm.Regression, "epsilon"),
    13: (fm.ElasticNetRegression, "ridge"),
    14: (fm.NuRegression, "nu"),
}


@pytest.mark.parametrize("number", MISREAD)
def test_a_wrong_constant_fails(number, monkeypatch):
    kind, name = MISREAD[number]

    def misreading(method):
        return lambda self, data: method(replace(self, **{name: 1.5 * getattr(self, name)}), data)

    for method in ("build", "terms"):
        monkeypatch.setattr(kind, method, misreading(getattr(kind, method)))
    assert check(number, RBF if number == 9 else PLAIN).verdict == "fails"


def test_those_that_need_a_margin_are_left_out_without_one():
    result = svmqp.atlas(svmqp.Dataset([-1, 1, -1, 1], [1, 1, -1, -1]))
    assert all("w ≠ 0" in result.left_out[number] for number in (4, 8, 11, 14))
    assert result.verdict == "holds", result


def test_the_norm_penalty_may_have_more_optima_than_the_classifier():
    found = check(11, svmqp.Dataset([-1, 1], [-1, 1]), C=0.1)
    assert found.verdict == "holds"
    assert found.parameters["penalty"] == pytest.approx(2)


def test_a_solve_that_is_cut_short_is_inconclusive():
    result = svmqp.atlas(RBF, time_limit=1e-9)
    assert result.verdict == result.evidence[1].verdict == "inconclusive"
    assert "time limit" in str(result)


def test_nothing_to_check_is_inconclusive():
    result = svmqp.atlas(svmqp.Dataset(PLAIN.X[:3], ["a", "b", "c"]))
    assert (result.verdict, len(result.left_out)) == ("inconclusive", 14)
    assert result.to_frame().empty


@pytest.mark.parametrize(
    "bad", [{"C": 0}, {"C": np.inf}, {"tol": -1}, {"rtol": 0}, {"backend": "x"}, {"time_limit": 0}]
)
def test_a_bad_argument_is_an_error_and_not_a_reason_to_leave_out(bad):
    with pytest.raises(svmqp.InputError, match=f"{next(iter(bad))} is"):
        svmqp.atlas(PLAIN, **bad)
