"""A study of more than two classes."""

import dataclasses
import pickle

import numpy as np
import pytest
from sklearn.svm import SVC

import svmqp
from svmqp import formulations as fm
from svmqp.multiclass import solve_each, split
from svmqp.studies import classifiers, proof
from svmqp.studies.votes import same_votes

Y = np.resize([0, 1, 2], 24)
X = np.random.default_rng(0).normal(size=(24, 2)) + np.array([[0, 0], [3, 0], [0, 4]])[Y]
THREE = svmqp.Dataset(X, np.array(["a", "b", "c"])[Y])


def both_sides(data, svc, svr):
    parts = split(data, "ovo")
    pairs = zip(solve_each(svc, parts), solve_each(svr, parts), strict=True)
    return parts, [solution for pair in pairs for solution in pair]


def test_the_common_threshold_is_the_largest_and_is_sharp():
    study = svmqp.study(THREE, backends=["native", "clarabel"])
    expected = {}
    for first, second in ("ab", "ac", "bc"):
        rows = np.isin(THREE.y, [first, second])
        m = np.abs(SVC(kernel="linear", tol=1e-9).fit(X[rows], Y[rows]).decision_function(X[rows]))
        expected[f"{second} against {first}"] = (m.max() - 1) / (m.max() + 1)
    found = {part.name: part.threshold.a for part in study.subproblems}
    assert found == pytest.approx(expected, abs=1e-5)
    assert (study.verdict, study.threshold.a) == ("holds", max(found.values()))

    frame = study.to_frame()
    assert set(frame.query("claim == 'theorem' and right == 'R'").subproblem) == set(found)
    assert set(frame.query("claim == 'below a'").subproblem) == {max(found, key=found.get)}
    assert frame.query("claim == 'votes'").verdict.tolist() == ["holds"] * 4
    assert "agree on all 24 rows" in str(study)
    assert study.to_dict()["classes"] == ("a", "b", "c")
    assert pickle.loads(pickle.dumps(study)).to_dict()["subproblems"][0]["name"] == "b against a"


@pytest.mark.parametrize("multiclass", ["ovo", "ovr"])
@pytest.mark.parametrize(
    "settings", [{"slack": "squared"}, {"C": 1e-3}, {"nu": 0.5}], ids=["squared", "tiny", "nu"]
)
@pytest.mark.parametrize("kernel", ["linear", "rbf", "precomputed"])
def test_the_votes_agree(kernel, settings, multiclass):
    kernels = {"linear": svmqp.Linear(), "rbf": svmqp.RBF(0.2), "precomputed": svmqp.Precomputed()}
    points = X @ X.T if kernel == "precomputed" else X
    data = svmqp.Dataset(points, Y, kernels[kernel], np.resize([1, 1, 1, 0], 24))
    study = svmqp.study(data, multiclass=multiclass, backends="native", **settings)
    assert {check.verdict for check in study.checks} == {"holds"}
    assert sum(check.claim == "votes" for check in study.checks) == 2
    if "nu" in settings:
        assert study.threshold.C_star == min(p.threshold.C_star for p in study.subproblems)


def test_intercepts_that_are_not_unique_are_chosen_alike():
    """At ε = 1/5 only b = −½ maps for the first pair. Its middle, 0, votes otherwise at x = ½."""
    data = svmqp.Dataset([-1, 1, 4, 0.5], [0, 1, 1, 2])
    svc = fm.Classification(0.25)
    parts, solutions = both_sides(data, svc, svc.as_regression(0.2))
    assert solutions[0].decision_function([[0.5]]) > 0 > solutions[1].decision_function([[0.5]])
    assert same_votes(parts, *solutions, rtol=1e-5)[:2] == ("holds", 0)


def test_other_votes_are_a_contradiction_only_from_good_solutions():
    svc = fm.Classification(1)
    far = svmqp.Dataset([0, 1, 2, 3, 9, 10, 11, 20], [0, 0, 1, 1, 1, 1, 1, 2])
    parts, solutions = both_sides(far, svc, svc.as_regression(0))
    finding = same_votes(parts, *solutions, rtol=1e-5)
    assert (finding.verdict, finding.error > 0) == ("fails", True)
    solutions[1::2] = [dataclasses.replace(svr, w_error=10.0) for svr in solutions[1::2]]
    assert same_votes(parts, *solutions, rtol=1e-5).verdict == "inconclusive"


def test_a_point_on_a_boundary_is_a_tie_and_no_contradiction():
    """The boundary between the classes at −1 and 1 passes through the third class."""
    svc = fm.Classification(100)
    parts, solutions = both_sides(svmqp.Dataset([-1, 1, 0], [0, 1, 2]), svc, svc.as_regression(0.5))
    nudged = dataclasses.replace(solutions[1]._model, intercept=1e-12)
    solutions[1] = dataclasses.replace(solutions[1], _model=nudged)
    finding = same_votes(parts, *solutions, rtol=1e-5)
    assert finding[:2] == ("holds", 0)
    assert finding.reason.endswith("2 rows that are not ties; rounding decides the other 1")


def test_below_the_common_threshold_no_votes_are_claimed():
    study = svmqp.study(THREE, epsilon=0.01, backends="native")
    assert study.verdict == "holds"
    assert "not compared" in str(study)


def test_the_proof_covers_every_subproblem():
    study = svmqp.study(THREE, epsilon=0.99, prove=True, backends="native")
    assert 0 <= study.proof.proven_from - study.threshold.a <= 1e-4
    first, *rest = study.proof.certificates
    weak = proof.proof_of([*rest, dataclasses.replace(first, a=(0.0, 1.0))], ["x", "y", "z"])
    assert weak.proven_from is None
    assert weak.conclusion.startswith("for z, the correspondence is not proven")


def test_the_range_of_nu_suits_every_subproblem():
    data = svmqp.load("iris")
    for nu in (0.3, 0.9):
        with pytest.raises(svmqp.InputError, match=r"some subproblem.*0\.554144 < nu ≤ 0\.666666"):
            svmqp.study(data, nu=nu, multiclass="ovr")


def test_real_targets_are_classes_only_on_request():
    data = svmqp.Dataset(X, Y / 2)
    with pytest.raises(svmqp.InputError, match="look like a regression's targets"):
        svmqp.study(data)
    assert len(classifiers.split_classes(data, "ovo").subproblems) == 3
    assert (
        len(classifiers.split_classes(svmqp.Dataset(range(52), [*range(26)] * 2), None).classes)
        == 26
    )
