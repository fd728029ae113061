"""The assertions, and the pytest plugin as a user's suite sees it."""

import pandas as pd
import pytest
from sweep_fakes import blobs

import svmqp
from svmqp import formulations as fm
from svmqp.testing import assert_corresponds, assert_no_regression, assert_optimal


def stopped():
    return svmqp.solve(fm.Classification(2), blobs(), backend="clarabel", options={"max_iter": 2})


def test_assert_optimal_prints_only_the_offending_rows():
    good = svmqp.solve(fm.Classification(1), blobs())
    assert_optimal(good)
    with pytest.raises(AssertionError, match=r"(?s)1 of 2 solves.*C=2.*MaxIter.*row 1: ") as caught:
        assert_optimal([good, stopped()])
    assert "native " not in str(caught.value).splitlines()[2]


def test_assert_optimal_takes_a_sweep_and_its_own_tolerance():
    frame = svmqp.sweep(fm.Classification(), blobs(), ["native", "clarabel"], 1e-2, isolate=False)
    assert_optimal(frame)
    with pytest.raises(AssertionError, match=r"1 of 2 solves are not within.*\n.*\n1 .*clarabel"):
        assert_optimal(frame, tol=1e-12)


@pytest.mark.parametrize("solved", [[], pd.DataFrame({"x": [1]}), "optimal", None])
def test_assert_optimal_does_not_pass_on_nothing(solved):
    with pytest.raises(svmqp.InputError):
        assert_optimal(solved)


def test_assert_corresponds_fails_below_the_threshold_and_on_a_poor_solve():
    data, classifier = svmqp.load("paper-separable"), fm.Classification(5)
    svc = svmqp.solve(classifier, data)
    above, below = (svmqp.solve(classifier.as_regression(e), data) for e in (0.65, 0.3))
    assert assert_corresponds(svc, above).verdict == "holds"
    with pytest.raises(AssertionError, match=r"objective +fails"):
        assert_corresponds(svc, below)
    with pytest.raises(AssertionError, match="inconclusive"):
        assert_corresponds(stopped(), stopped())


def test_assert_no_regression_needs_a_scorecard():
    with pytest.raises(svmqp.InputError, match="give a Scorecard"):
        assert_no_regression(pd.DataFrame(), "baseline.json")


USERS_TESTS = """
import pytest
import svmqp
from svmqp.testing import assert_optimal

def test_grid(svm_backend, svm_tol):
    assert svm_backend in svmqp.backends.installed() and 0 < svm_tol < 1

def test_stopped_early(svm_case):
    how = {"backend": "clarabel", "options": {"max_iter": 1}} if svm_case.name == "hundreds" else {}
    assert_optimal(svmqp.solve(svm_case.classifier, svm_case.data, **how))

@pytest.mark.parametrize("svm_backend", ["mine"])
def test_own_values(svm_backend):
    assert svm_backend == "mine"
"""


@pytest.fixture
def suite(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytester.makepyfile(test_user=USERS_TESTS)
    pytester.makeconftest('pytest_plugins = ["svmqp.testing.plugin"]')
    stopped()  # pytester unloads what a run imports, and compiled modules cannot be loaded twice
    svmqp.scorecard.cases("full")
    return pytester


def test_the_fixtures_cover_backends_tolerances_and_cases(suite):
    result = suite.runpytest()
    total = 3 * len(svmqp.backends.installed()) + len(svmqp.scorecard.cases("full")) + 1
    result.assert_outcomes(passed=total - 1, failed=1)
    result.stdout.fnmatch_lines(["*test_stopped_early?hundreds?*", "E *clarabel*MaxIterations*"])


def test_flags_narrow_the_fixtures(suite):
    flags = "--svmqp-backend=osqp,native", "--svmqp-tol=1e-3", "--svmqp-suite=quick"
    result = suite.runpytest("-v", *flags)
    result.assert_outcomes(passed=6, failed=1)
    result.stdout.fnmatch_lines(["*test_grid?native-1e-03? PASSED*"])


@pytest.mark.parametrize("flag", ["--svmqp-backend=gurobi", "--svmqp-tol=tight", "--svmqp-tol=0"])
def test_a_bad_flag_is_a_usage_error(suite, flag):
    assert suite.runpytest(flag).ret == pytest.ExitCode.USAGE_ERROR


def test_the_plugin_is_opt_in(pytester):
    pytester.makepyfile("def test_it(svm_tol): pass")
    pytester.runpytest_subprocess().assert_outcomes(errors=1)


def test_a_backend_that_cannot_take_the_formulation_is_skipped(suite):
    suite.makepyfile(
        test_user="""
        import svmqp
        DATA, CONIC = svmqp.Dataset([0, 1, 2], [-1, 1, 1]), svmqp.formulations.Classification(1, 3)

        def test_each(svm_backend):
            svmqp.solve(CONIC, DATA, backend=svm_backend)

        def test_another(svm_backend):
            svmqp.solve(CONIC, DATA, backend="libsvm")
        """
    )
    result = suite.runpytest("--svmqp-backend=osqp,native,clarabel")
    result.assert_outcomes(passed=1, skipped=2, failed=3)
