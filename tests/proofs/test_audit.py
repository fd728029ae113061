"""Audits of scikit-learn's estimators."""

import json
import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_svmlight_file
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, SVR, LinearSVC, NuSVC

import svmqp
from svmqp import formulations as fm
from svmqp.proofs import audit, solve_exact

RANDOM = np.random.default_rng(0)
X, NEW = RANDOM.normal(size=(45, 3)), RANDOM.normal(size=(150, 3))
TARGETS = X[:, 0] + np.sin(2 * X[:, 1]) + RANDOM.normal(size=45) / 2
TWO = np.where(TARGETS > 0, "yes", "no")
FOUR = np.array(["d", "b", "a", "c"])[np.digitize(TARGETS, [-1, 0, 1])]
WEIGHTS = RANDOM.choice([0, 0.5, 1, 3], 45)
LABELS = {"two": TWO, "four": FOUR, "real": TARGETS}


def cubic(A, B):
    return (A @ B.T / 3 + 1) ** 3


def frame(points):
    return pd.DataFrame(points, columns=list("uvw"))


SETTINGS = {
    "scale": ({}, np.asarray, None),
    "auto, float32": ({"gamma": "auto"}, np.float32, None),
    "sparse, weighted": ({"kernel": "linear"}, sparse.csr_matrix, WEIGHTS),
    "frame, weighted": ({"kernel": "poly", "coef0": 1, "C": 0.3}, frame, WEIGHTS),
    "function": ({"kernel": cubic}, np.asarray, WEIGHTS + 1),
    "precomputed": ({"kernel": "precomputed"}, lambda points: cubic(points, X), None),
}


def fitted(y, settings, points=X, weight=None, **more):
    if y is TARGETS:
        return SVR(**settings, **more).fit(points, y, weight)
    estimator = SVC(class_weight="balanced", decision_function_shape="ovo", **settings, **more)
    return estimator.fit(points, y, weight)


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("name", SETTINGS)
def test_a_loose_fit_is_held_against_a_tight_one(name, labels):
    (settings, form, weight), y = SETTINGS[name], LABELS[labels]
    loose, tight = (fitted(y, settings, form(X), weight, tol=tol) for tol in (0.9, 1e-9))
    report = audit(loose, form(X), y, weight)
    assert report.verdict == "suboptimal"
    assert audit(tight, form(X), y, weight, tol=1e-4).verdict == "optimal"

    diagonal = cubic(NEW, NEW).diagonal() if name == "precomputed" else None
    lower, upper = report.decision_bounds(form(NEW), diagonal=diagonal)
    best = (tight.predict if y is TARGETS else tight.decision_function)(form(NEW))
    assert lower.shape == best.shape
    assert ((lower - 1e-3 < best) & (best < upper + 1e-3)).all()
    assert np.median(upper - lower) < 1e-3

    for points, given in ((X, {}), (NEW, {"X": form(NEW), "diagonal": diagonal})):
        before, after = loose.predict(form(points)), tight.predict(form(points))
        changed = abs(before - after) > 0.1 if y is TARGETS else before != after
        given |= {"atol": 0.1} if y is TARGETS else {}
        will, could = set(report.will_change(**given)), set(report.could_change(**given))
        assert will <= set(np.flatnonzero(changed)) <= could
        assert len(could - will) <= 4
    assert will


def test_the_numbers_are_the_exact_ones():
    estimator = SVC(kernel="linear", tol=0.5).fit(X, TWO)
    exact, report = (
        solve_exact(fm.Classification(), svmqp.Dataset(X, TWO)),
        audit(estimator, X, TWO),
    )
    w, z = estimator.coef_[0], np.where(TWO == "yes", 1, -1) * estimator.decision_function(X)
    objective = w @ w / 2 + np.maximum(1 - z, 0).sum()
    assert report.optimum[0] <= exact.objective <= report.optimum[1]
    assert report.objective == pytest.approx((objective,) * 2, rel=1e-13)
    assert report.excess == pytest.approx((1 - float(exact.objective) / objective,) * 2, abs=1e-12)
    distance = np.linalg.norm(w - exact.w.astype(float))
    assert distance - 1e-6 < report.distance[0] <= distance <= report.distance[1] < distance + 1e-6
    lower, upper = report.decision_bounds(NEW)
    f = exact.decision_function(NEW)
    assert all(Fraction(a) <= b <= Fraction(c) for a, b, c in zip(lower, f, upper, strict=True))


def test_where_b_is_an_interval_a_prediction_could_change_and_need_not():
    points, y = [[-1], [1]], [0, 1]
    report = audit(SVC(kernel="linear", C=0.25).fit(points, y), points, y)
    assert (report.verdict, report.excess) == ("optimal", (0, 0))
    assert report.could_change([[-2], [0.5], [2]]).tolist() == [1]
    assert report.will_change([[-2], [0.5], [2]]).tolist() == []


def test_a_tied_vote_could_go_either_way_only_with_break_ties():
    grid = np.random.default_rng(1).normal(size=(600, 3))
    plain, broken = (SVC(kernel="linear", break_ties=b).fit(X, FOUR) for b in (False, True))
    tied = np.flatnonzero(plain.predict(grid) != broken.predict(grid))
    assert len(tied)
    assert audit(plain, X, FOUR).could_change(grid[tied]).tolist() == []
    assert len(audit(broken, X, FOUR).could_change(grid[tied])) == len(tied)


def test_a_tube_that_holds_every_point_has_no_support():
    report = audit(SVR(epsilon=50).fit(X, TARGETS), X, TARGETS)
    assert (report.verdict, report.optimum) == ("optimal", (0, 0))


def test_an_unfinished_fit_and_an_unfinished_audit():
    with pytest.warns(ConvergenceWarning):
        estimator = SVC(max_iter=3).fit(X, FOUR)
    report, hurried = audit(estimator, X, FOUR), audit(estimator, X, FOUR, time_limit=1e-9)
    assert report.excess[0] > 0.01
    assert hurried.optimum[0] <= report.optimum[0] <= report.optimum[1] <= hurried.optimum[1]
    assert set(report.could_change()) <= set(hurried.could_change())
    assert "max_iter" in str(report)
    assert "a and b" in report._repr_html_()
    assert json.loads(json.dumps(report.to_dict()))["pairs"][0]["classes"] == ["a", "b"]
    assert sum(part.optimum[0] for part in report.pairs.values()) == pytest.approx(
        report.optimum[0]
    )


def test_a_fit_that_libsvms_own_rounding_spoiled_is_audited_and_not_refused():
    report = audit(SVC(tol=1e-9).fit(X + 1e8, TWO), X + 1e8, TWO)
    assert report.excess[0] > 1e-3


def test_fitting_again_does_not_change_an_audit():
    estimator = SVC(tol=0.9).fit(X, TWO)
    report = audit(estimator, X, TWO)
    before = report.could_change(NEW).tolist()
    estimator.fit(-X, TWO)
    assert report.could_change(NEW).tolist() == before


REFUSED = {
    "not fitted": lambda: (SVC(), X, TWO),
    "is LinearSVC": lambda: (LinearSVC(), X, TWO),
    "is NuSVC": lambda: (NuSVC().fit(X, TWO), X, TWO),
    "is Pipeline": lambda: (make_pipeline(SVC()).fit(X, TWO), X, TWO),
    "sigmoid": lambda: (SVC(kernel="sigmoid").fit(X, TWO), X, TWO),
    "C = inf": lambda: (SVC(C=math.inf).fit(X, TWO), X, TWO),
    "X has shape": lambda: (SVC().fit(X, TWO), X[1:], TWO[1:]),
    "not in these rows": lambda: (SVC().fit(X, TWO), X[::-1], TWO[::-1]),
    "its 2 classes": lambda: (SVC().fit(X, TWO), X, FOUR),
    "another class": lambda: (SVC().fit(X, TWO), X, TWO[::-1]),
    "larger than C": lambda: (SVC().fit(X, TWO, WEIGHTS + 1), X, TWO),
    "optimality condition": lambda: (SVR().fit(X, TARGETS), X, TARGETS + 1),
    "cannot explain": lambda: (SVC().fit(X, TWO).set_params(C=5), X, TWO),
    "class a has no": lambda: (SVC().fit(X, FOUR), X, FOUR, FOUR != "a"),
    "misnumbers": lambda: (SVC(kernel=cubic).fit(X, TWO, WEIGHTS), X, TWO, WEIGHTS),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_cannot_be_audited_is_refused(message):
    with pytest.raises(svmqp.InputError, match=message):
        audit(*REFUSED[message]())


def test_bad_new_rows_are_refused():
    K = cubic(X, X)
    report = audit(SVC(kernel="precomputed").fit(K, TWO), K, TWO)
    for message, given in {
        "as diagonal": {"X": cubic(NEW, X)},
        "3 columns": {"X": NEW},
        "predicts labels": {"atol": 1},
    }.items():
        with pytest.raises(svmqp.InputError, match=message):
            report.could_change(**given)


def test_libsvm_misses_the_optimum_on_raw_svmguide1(shared):
    points, y = load_svmlight_file(shared / "svmguide1")
    report = audit(SVC(kernel="linear", C=1).fit(points.toarray(), y), points.toarray(), y)
    assert report.verdict == "suboptimal"
    assert report.objective[0] > report.optimum[1] + 1e-3
    assert report.optimum == pytest.approx((376.376526589417,) * 2, rel=1e-12)


def test_bounds_are_not_given_for_rows_that_would_be_misread():
    report = audit(SVC().fit(frame(X), TWO), frame(X), TWO)
    with pytest.raises(svmqp.InputError, match="'v' where the training data has 'u'"):
        report.decision_bounds(frame(NEW)[list("vuw")])
    with pytest.raises(svmqp.InputError, match="at least one row"):
        report.could_change(frame(NEW[:0]))
    with pytest.raises(svmqp.InputError, match="only for new rows of a precomputed kernel"):
        report.decision_bounds(frame(NEW), diagonal=np.ones(len(NEW)))


def test_svmqps_own_estimator_is_told_apart_from_scikit_learns():
    with pytest.raises(svmqp.InputError, match="svmqp's own SVC"):
        audit(svmqp.estimators.SVC(), X, TWO)
