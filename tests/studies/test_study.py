import dataclasses
import itertools
import math

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from support import EXACT, blobs, exact_problem, line

import svmqp
from svmqp import formulations as fm
from svmqp.core.formulation import program_of
from svmqp.studies import backend_selection, builder_check, claim_tests, claims, geometry

CLASSIFIERS = [name for name, case in EXACT.items() if case["params"]["problem"] == "C"]


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_the_paper_holds_on_every_exact_case(name):
    classifier, data = exact_problem(name)
    study = svmqp.study(data, classifier.C, slack=classifier.slack, backends=["native", "clarabel"])
    frame = study.to_frame()
    assert study.verdict == "holds"
    assert set(frame[frame.backend == "native"].verdict) == {"holds"}


def test_every_claim_and_formulation_is_covered():
    steps = []
    study = svmqp.study(svmqp.load("paper-separable"), 5, progress=lambda *step: steps.append(step))
    frame, a = study.to_frame(), 12 / 19
    assert set(frame.claim) == set(claims.CLAIMS) - {"votes", "above C*", "link"}
    assert set(frame.left) | set(frame.right) == set(fm.LABELS)
    assert set(frame.backend) | set(study.left_out) == {"osqp", "ecos", "clarabel", "native"}
    assert frame[frame.claim == "below a"].epsilon.max() < a
    assert frame[frame.claim == "theorem"].epsilon.min() > a
    assert [step[:2] for step in steps] == [(i, len(frame)) for i in range(len(frame))]
    assert "one solve serves a primal and its dual" in str(study)


@pytest.mark.parametrize("slack", ["linear", "squared"])
def test_a_chosen_epsilon_is_held_to_what_the_theory_predicts_there(slack):
    study = svmqp.study(blobs(), slack=slack, epsilon=[0, 0.99, 2], backends="native")
    kinds = study.to_frame().groupby("epsilon").claim.agg(set).to_dict()
    assert study.verdict == "holds"
    assert kinds == {
        0: {"below a", "substitution", "duality"},
        0.99: {"theorem", "far slack", "duality"},
        2: {"wide tube"},
    }


@pytest.mark.parametrize("p", [1.5, 3])
def test_any_power_holds_with_the_defaults(p):
    study = svmqp.study(blobs(16, apart=3), slack=p)
    assert (study.verdict, study.classifier.backend) == ("holds", "clarabel")
    assert set(study.backends) <= {"ecos", "clarabel"}
    assert {"theorem", "below a", "duality"} <= set(study.to_frame().claim)
    assert f"slack to the power {p}" in str(study)


def test_a_wrong_cost_for_another_power_is_a_contradiction(monkeypatch):
    as_for_linear = property(lambda self: self.C / (1 - self.epsilon))
    monkeypatch.setattr(fm.ScaledRegression, "scaled_cost", as_for_linear)
    study = svmqp.study(blobs(16), slack=1.5, epsilon=0.9, backends="auto")
    assert {check.right for check in study.checks if check.verdict == "fails"} == {"R''"}


def test_a_proof_is_rounded_up_and_comes_last():
    study = svmqp.study(svmqp.load("paper-separable"), 5, prove=True, backends="native")
    assert (study.verdict, study.proof.proven_from) == ("holds", 0.6316)
    assert str(study).endswith("the correspondence is proven on this data for every ε ≥ 0.6316")
    (certificate,) = study.to_dict()["proof"]["certificates"]
    assert certificate["a"][0] <= 12 / 19 <= certificate["a"][1]


def test_without_the_proof_that_was_asked_for_a_study_is_inconclusive():
    class Own(svmqp.RBF):
        pass

    study = svmqp.study(blobs(kernel=Own(0.3)), epsilon=0.99, prove=True, backends="native")
    assert {check.verdict for check in study.checks} == {"holds"}
    assert (study.verdict, study.proof.proven_from) == ("inconclusive", None)
    assert "not proven: no proof covers the kernel Own" in study.proof.conclusion


def test_below_a_a_hard_tube_may_hold_nothing():
    study = svmqp.study(svmqp.load("paper-separable"), math.inf, backends="native")
    assert study.verdict == "holds"
    assert [c.error for c in study.checks if c.claim == "below a"] == [math.inf]


def test_a_wrong_map_is_a_contradiction(monkeypatch):
    terms = fm.ScaledRegression.terms

    def halved(self, data):
        return terms(dataclasses.replace(self, C=self.C / 2), data)

    monkeypatch.setattr(fm.ScaledRegression, "terms", halved)
    study = svmqp.study(blobs(), backends="native")
    assert study.verdict == "fails"
    assert {check.right for check in study.checks if check.verdict == "fails"} == {"R''"}
    assert "FAILS" in str(study)


@pytest.mark.parametrize("kernel", [None, svmqp.RBF(0.3)])
@pytest.mark.parametrize("mistake", [{"epsilon": 0.45}, {"epsilon": 0.95}, {"C": 0.3}])
def test_a_wrong_builder_under_right_terms_is_a_contradiction(monkeypatch, mistake, kernel):
    build = fm.Regression.build
    monkeypatch.setattr(
        fm.Regression, "build", lambda self, data: build(dataclasses.replace(self, **mistake), data)
    )
    study = svmqp.study(blobs(kernel=kernel), epsilon=0.9, backends=["clarabel", "native"])
    assert study.verdict == "fails"
    assert "R as built is off its own terms" in " ".join(str(study).split())


@pytest.mark.parametrize("C", [1e-3, 1, 1e6, math.inf])
@pytest.mark.parametrize("kernel", [None, svmqp.RBF(), svmqp.Polynomial(2, coef0=1)])
@pytest.mark.parametrize("offset", [0, 1e5])
def test_a_right_builder_is_never_accused(C, kernel, offset):
    X = blobs(apart=3).X * [1, 100, 0.01] + offset
    data = svmqp.Dataset(X, blobs().y, kernel, np.resize([1, 0, 2.5], 30))
    for label, slack in itertools.product(fm.LABELS, ("linear", "squared")):
        optimum = svmqp.solve(fm.get(label, C=C, epsilon=0.6, slack=slack), data)
        assert builder_check.check_builder(optimum).error < 1e-5


def test_an_unsolved_classifier_cannot_make_the_theorem_fail():
    data, svc = svmqp.load("paper-separable"), fm.Classification(5)
    unsure = dataclasses.replace(svmqp.threshold(svmqp.solve(svc, data)), a_min=0, a_error=0.9)
    verdicts = {
        claim.test(svmqp.solve(claim.left, data), svmqp.solve(claim.right, data), rtol=1e-5).verdict
        for claim in claims.paper_claims(svc, unsure, (0.01,))
    }
    assert verdicts == {"holds", "inconclusive"}


def test_each_special_claim_can_fail():
    data, svc = blobs(), fm.Classification()
    classifier, low = svmqp.solve(svc, data), svmqp.solve(svc.as_regression(0.1), data)
    assert claim_tests.differ(classifier, low, 1e-5).verdict == "holds"
    for factor in (0.5, 5):
        wrong = dataclasses.replace(low, objective=low.objective * factor)
        assert claim_tests.differ(classifier, wrong, 1e-5).verdict == "fails"
    above = svmqp.solve(svc.as_regression(0.9), data)
    assert claim_tests.differ(classifier, above, 1e-5).verdict == "inconclusive"
    narrow = svmqp.solve(fm.SignedRegression(1, 0.1), data)
    assert claim_tests.no_far_slack(narrow, narrow, 1e-5).verdict == "fails"
    assert claim_tests.w_is_zero(low, low, 1e-5).verdict == "fails"
    too_far = dataclasses.replace(svmqp.threshold(classifier), m_max=100)
    assert geometry.bounds(classifier, too_far, 1e-5, None).verdict == "fails"


def test_a_claim_that_no_backend_settles_is_inconclusive():
    study = svmqp.study(blobs(), epsilon=1 - 1e-9, backends="libsvm")
    assert study.verdict == "inconclusive"
    assert all("use " in c.reason for c in study.checks if c.verdict == "inconclusive")


def test_a_backend_is_tightened_before_a_check_is_given_up():
    study = svmqp.study(blobs(), epsilon=0.9, backends="clarabel", tol=1e-3, rtol=1e-6)
    assert study.verdict == "holds"


def test_backends_are_left_out_by_name(monkeypatch):
    monkeypatch.setattr(backend_selection, "_MOST_WORK", 0)
    study = svmqp.study(blobs())
    assert study.backends == ("native",)
    assert "Left out osqp, ecos, clarabel: the data is too big" in str(study)
    assert (
        "no squared slack" in svmqp.study(blobs(), backends=["libsvm", "auto"]).left_out["libsvm"]
    )


def test_a_backend_out_of_time_costs_only_its_own_checks(monkeypatch):
    monkeypatch.setattr(backend_selection, "_SECONDS", 0.0)
    study = svmqp.study(blobs())
    assert study.verdict == "holds"
    assert "the backend osqp lifts the limit" in " ".join(str(study).split())


@pytest.mark.parametrize("kernel", [None, svmqp.RBF(0.3)])
def test_the_enclosing_ball(kernel):
    data = blobs(kernel=kernel, sample_weight=np.resize([0, 1, 3], 30))
    bounds = svmqp.study(data, epsilon=1, backends="native").bounds
    half_square = program_of(geometry.BoundingSphere(), data).problem.solve("CLARABEL")
    classes = [data.features[(data.y == y) & (data.sample_weight > 0)] for y in (-1, 1)]
    assert bounds.delta == pytest.approx(max(pdist(points).max() for points in classes))
    assert pytest.approx(2 * math.sqrt(2 * half_square), rel=1e-6) == bounds.D


def test_the_ball_of_a_triangle_is_wider_than_any_side():
    data = svmqp.Dataset([[0, 0], [1, 0], [0.5, 3**0.5 / 2]], [1, 1, -1])
    assert pytest.approx(2 / 3**0.5) == svmqp.study(data, backends="native").bounds.D


def test_the_papers_bound_can_be_false_where_the_corrected_one_is_attained():
    study = svmqp.study(line([0, 1, 1, 2], "-+++"), 0.25, backends="native")
    bounds = study.bounds
    assert (bounds.paper, study.threshold.m, bounds.corrected) == pytest.approx((0.5, 1.25, 1.25))
    assert (bounds.paper_is_true, bounds.verdict, study.verdict) == (False, "holds", "holds")


def test_identical_points_make_a_study_too():
    assert svmqp.study(line([1, 1, 1], "-++"), backends="native").verdict == "holds"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"C": math.inf}, "not separable"),
        ({"epsilon": -1}, "epsilon is -1"),
        ({"epsilon": []}, "epsilon is empty"),
        ({"C": [1, 2]}, "C has 2 values"),
        ({"slack": 0.5}, "slack is 0.5"),
        ({"slack": 3, "backends": "native"}, "native cannot take part.*conic"),
        ({"slack": 3, "backends": "osqp"}, "osqp cannot"),
        ({"slack": 3, "prove": True}, "proofs cover only linear and squared"),
        ({"multiclass": "all"}, "multiclass is 'all'"),
        ({"backends": []}, "backends is empty"),
        ({"backends": "libsvm", "slack": "squared"}, "libsvm cannot take part"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(svmqp.InputError, match=message):
        svmqp.study(blobs(), **settings)


def flat(text):
    return " ".join(str(text).split())


@pytest.mark.parametrize("label", ["R", "RD"])
def test_a_wrong_builder_of_an_infeasible_tube_is_found_by_the_witness(monkeypatch, label):
    formulation = fm.get(label, C=math.inf, epsilon=0.1)
    solution = svmqp.solve(formulation, svmqp.load("paper-separable"))
    assert solution.witness is not None
    assert builder_check.check_builder(solution).verdict == "agrees"
    build, other = type(formulation).build, fm.get(label, C=math.inf, epsilon=0.2)
    monkeypatch.setattr(type(formulation), "build", lambda self, data: build(other, data))
    assert builder_check.check_builder(solution).verdict == "differs"


def test_a_wrong_builder_of_a_wide_tube_is_found(monkeypatch):
    solution = svmqp.solve(fm.Regression(1, 1), blobs())
    assert builder_check.check_builder(solution).verdict == "agrees"
    build = fm.Regression.build
    monkeypatch.setattr(fm.Regression, "build", lambda _, data: build(fm.Regression(1, 0.9), data))
    assert builder_check.check_builder(solution).verdict == "differs"


def test_a_builder_that_was_not_checked_does_not_read_as_agreeing():
    study = svmqp.study(blobs(), epsilon=0.9, backends="clarabel")
    assert "10 of 10 CVXPY problems agree" in str(study)
    unchecked = builder_check.check_builder(dataclasses.replace(study.classifier, gap=1e-3))
    partial = dataclasses.replace(study, builders=(unchecked, *study.builders[1:]))
    for text in (partial, partial.digest("title").text()):
        assert "9 of 10 CVXPY problems agree" in flat(text)
        assert "1 not checked, as native found no optimum accurate enough" in flat(text)
    assert partial.to_dict()["builders"][0]["verdict"] == "not checked"


def test_a_false_bound_is_explained_and_its_symbols_defined():
    text = flat(svmqp.study(line([0, 1, 1, 2], "-+++"), 0.25, backends="native"))
    for words in ("where Δ is", "where D is", "theorem does not depend", "errata", "of 4 points"):
        assert words in text


def test_a_min_is_shown_where_b_is_an_interval():
    study = svmqp.study(line([-1, 1, 4], "-++"), 0.25, backends="native")
    assert "a_min = 0.200000" in flat(study)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"C": 5, "epsilon": 0.2}, "below a = 0.631579, the regressor differs"),
        ({"C": 5, "epsilon": 1.5}, "from ε = 1 on, w = 0"),
        ({"C": 1, "nu": 0.4}, "above C* = 0.0067069, the regressor differs"),
    ],
)
def test_a_study_outside_the_theorem_is_not_headed_holds(settings, said):
    study = svmqp.study(svmqp.load("paper-separable"), **settings, backends="native")
    assert study.verdict == "holds"
    assert str(study).startswith(f"theorem not tested: {said}")
    assert study.digest("title").text().startswith("theorem not tested: title")
    assert ">holds<" not in study._repr_html_()


def test_the_legend_explains_only_what_is_in_the_table():
    data = svmqp.load("paper-separable")
    below, above = (flat(svmqp.study(data, 5, epsilon=e, backends="native")) for e in (0.2, 0.9))
    assert "below a the theory predicts a difference" in below
    assert "predicts a difference" not in above
    assert "? n/m" not in above


def test_the_digest_gives_one_line_to_backends_that_fell_short(monkeypatch):
    monkeypatch.setattr(backend_selection, "_SECONDS", 0.0)
    digest = svmqp.study(blobs()).digest("title")
    assert digest.facts["Checked"].startswith("from a on, the regressor is the classifier")
    assert digest.facts["Confirmed"].startswith("27 of 27 checks, all of them on native;")
    assert digest.facts["Fell short"].startswith("osqp on 27")
    assert not [note for note in digest.notes if note.startswith("?")]


def test_a_claim_that_the_default_backends_leave_open_gets_another_try(monkeypatch):
    monkeypatch.setattr(backend_selection, "_SECONDS", 1e4)
    data = svmqp.load("breast-cancer", scale="standard")
    study = svmqp.study(data, slack=3, epsilon=0.9294)
    assert study.verdict == "holds"
    assert {check.verdict for check in study.builders} == {"agrees"}
