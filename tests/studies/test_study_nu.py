"""A study of the ν theorem."""

import dataclasses

import numpy as np
import pytest
from support import blobs, line

import svmqp
from svmqp import formulations as fm
from svmqp.studies import builder_check, claim_tests, claims

FIVE = line([-3, -1, 1, 2, 6], "--+++")
C_STAR = 8 / 117


def failing(study):
    return {(check.claim, check.right) for check in study.checks if check.verdict == "fails"}


def test_the_theorem_is_checked_below_at_and_above_the_threshold():
    study = svmqp.study(FIVE, nu=0.5)
    frame = study.to_frame()
    assert study.verdict == "holds"
    assert study.threshold.C_star == pytest.approx(C_STAR)
    assert set(frame.backend) | set(study.left_out) == {"osqp", "ecos", "clarabel", "native"}
    assert set(frame.left) | set(frame.right) == {"nuC", "nuCD", "nuR", "nuRD", "C"}
    assert set(frame.claim) == {"theorem", "above C*", "link", "duality"}
    assert sorted(set(frame[frame.claim == "theorem"].C)) == pytest.approx([0.034, C_STAR])
    assert set(frame[frame.claim == "above C*"].verdict) == {"holds"}
    assert "C* = 0.068376 " in str(study)
    assert "the theory predicts a difference" in str(study)


def test_a_chosen_cost_is_held_to_what_the_theory_predicts_there():
    study = svmqp.study(FIVE, [0.068376, 0.07, 100], nu=0.5, backends="native")
    kinds = study.to_frame().query("claim != 'duality'").groupby("C").claim.agg(set).to_dict()
    assert study.verdict == "holds"
    assert kinds == {0.068376: {"theorem"}, 0.07: {"above C*"}, 100: {"above C*"}}


@pytest.mark.parametrize("seed", range(12))
def test_it_holds_where_b_and_rho_are_not_unique(seed):
    rng = np.random.default_rng(seed)
    y = np.resize([1.0, -1.0], 8)
    data = svmqp.Dataset(rng.integers(-2, 3, (8, 2)) + 2 * y[:, None], y)
    study = svmqp.study(data, nu=rng.choice([0.5, 0.75, 1]), backends="native")
    assert {check.verdict for check in study.checks} == {"holds"}


def test_a_wrong_regressor_contradicts_both_sides_of_the_threshold(monkeypatch):
    terms = fm.NuRegression.terms
    monkeypatch.setattr(
        fm.NuRegression, "terms", lambda self, data: terms(dataclasses.replace(self, nu=0.3), data)
    )
    study = svmqp.study(FIVE, nu=0.5, backends="native")
    assert study.verdict == "fails"
    assert failing(study) == {("theorem", "nuR"), ("theorem", "nuRD"), ("above C*", "nuR")}
    assert "FAILS native at C = 0.034" in str(study)


def test_a_wrong_plain_classifier_breaks_the_link(monkeypatch):
    terms = fm.Classification.terms
    monkeypatch.setattr(
        fm.Classification, "terms", lambda self, data: terms(fm.Classification(self.C / 3), data)
    )
    assert failing(svmqp.study(FIVE, nu=0.5, backends="native")) == {("link", "C")}


@pytest.mark.parametrize("form", [fm.NuClassification(0.5), fm.NuRegression(0.5)], ids=repr)
def test_a_wrong_dual_builder_breaks_duality(monkeypatch, form):
    kind = type(form.dual())
    build = kind.build

    def wrong(self, data):
        return build(dataclasses.replace(self.primal, nu=0.7).dual(), data)

    monkeypatch.setattr(kind, "build", wrong)
    study = svmqp.study(FIVE, 0.03, nu=0.5, backends="clarabel")
    assert ("duality", form.dual().label) in failing(study)


@pytest.mark.parametrize("kernel", [None, svmqp.RBF()], ids=["linear", "rbf"])
@pytest.mark.parametrize("label", ["nuC", "nuCD", "nuR", "nuRD"])
def test_a_right_builder_is_never_accused(label, kernel):
    X = blobs(apart=3).X * [1, 100, 0.01] + 50
    data = svmqp.Dataset(X, blobs().y, kernel, np.resize([1, 0, 2.5], 30))
    for C in (1e-3, 1, 100):
        assert (
            builder_check.check_builder(svmqp.solve(fm.get(label, C=C, nu=0.7), data)).error < 1e-5
        )


def test_the_difference_above_the_threshold_is_bounded_on_both_sides():
    svc, svr = (svmqp.solve(f, FIVE) for f in (fm.NuClassification(0.5), fm.NuRegression(0.5, 0.1)))
    assert claim_tests.differ(svc, svr, 1e-5).verdict == "holds"
    for factor in (0.5, 2):
        wrong = dataclasses.replace(svr, objective=svr.objective * factor)
        assert claim_tests.differ(svc, wrong, 1e-5).verdict == "fails"
    below = svmqp.solve(fm.NuRegression(0.5, 0.05), FIVE)
    assert claim_tests.differ(svc, below, 1e-5).verdict == "inconclusive"


def test_an_unsure_threshold_cannot_make_a_claim_fail():
    svc = fm.NuClassification(0.5)
    found = svmqp.threshold(svmqp.solve(svc, FIVE))
    for error, verdict in ((1, "inconclusive"), (0, "fails")):
        wrong = dataclasses.replace(found, C_star=0.2, C_error=error, rho=1)
        verdicts = {
            c.name: c.test(svmqp.solve(c.left, FIVE), svmqp.solve(c.right, FIVE), rtol=1e-5)[0]
            for c in claims.nu_claims(svc, wrong, (0.15,))
        }
        assert verdicts == {"duality": "holds", "link": "inconclusive", "theorem": verdict}


@pytest.mark.parametrize("nu", [-1, 0, 0.3, 0.9, 2])
def test_a_nu_out_of_range_gets_both_ends_of_the_range(nu):
    data = svmqp.load("paper-nonseparable")
    with pytest.raises(svmqp.InputError, match=r"give 0\.686869 < nu ≤ 0\.888888\."):
        svmqp.study(data, nu=nu)


def test_where_no_nu_will_do_the_remedy_is_a_kernel():
    with pytest.raises(svmqp.InputError, match="use another kernel"):
        svmqp.study(line([-1, 0, 0, 1], "+--+"), nu=0.5)


@pytest.mark.parametrize(("smaller", "larger"), [(4, 5), (1, 2), (1, 12), (3, 14), (1, 186)])
def test_the_limit_that_solve_prints_is_accepted(smaller, larger):
    data = line([*range(-smaller, 0), *range(1, larger + 1)], "-" * smaller + "+" * larger)
    with pytest.raises(svmqp.InputError) as refusal:
        svmqp.solve(fm.NuClassification(1), data)
    printed = float(str(refusal.value).split("≤ ")[-1].rstrip("."))
    assert svmqp.study(data, nu=printed, backends="native").verdict == "holds"
    with pytest.raises(svmqp.InputError, match="more than twice"):
        svmqp.study(data, nu=printed * (1 + 1e-9))
