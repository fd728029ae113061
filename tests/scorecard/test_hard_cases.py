"""svmqp on the scorecard's problems, through its own fixtures and assertions."""

from pathlib import Path

import pytest

import svmqp
from svmqp import formulations as fm
from svmqp.testing import assert_corresponds, assert_no_regression, assert_optimal


def test_the_regressor_is_the_classifier(svm_case):
    pair = [svmqp.solve(f, svm_case.data) for f in (svm_case.classifier, svm_case.regressor)]
    assert_optimal(pair, tol=1e-11)
    assert_corresponds(*pair)


def test_every_backend_reaches_every_tolerance(svm_backend, svm_tol):
    data = svmqp.load("paper-nonseparable")
    solution = svmqp.solve(fm.Classification(5), data, backend=svm_backend, tol=svm_tol)
    assert_optimal(solution)
    assert solution.objective == pytest.approx(3742 / 121, rel=svm_tol)


def test_no_backend_has_got_worse(svm_backend):
    """To accept a change: svmqp scorecard --tol 1e-8 --save tests/regression/baseline.json."""
    card = svmqp.scorecard.run(backends=svm_backend, tols=1e-8, isolate=False)
    assert_no_regression(card, Path(__file__).with_name("baseline.json"))
